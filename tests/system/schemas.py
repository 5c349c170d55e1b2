"""What the tests of schema changes share."""
from system.rig import BY_ZONE, ITEMS

TRIPS = """
create table trip (id int, day date, zone text, primary key (id, day)) partition by range (day);
create table trip_29 partition of trip for values from (minvalue) to ('2030-01-01');
create table trip_30 partition of trip for values from ('2030-01-01') to ('2031-01-01');
create table trip_31 partition of trip for values from ('2031-01-01') to ('2032-01-01') partition by list (id);
create table trip_31_few partition of trip_31 for values in (-7, 5, null);
create table trip_31_rest partition of trip_31 default;
insert into trip values (1, '2029-12-31', 'n'), (2, '2030-01-01', 'n'), (3, '2030-12-31', 's'), (4, '2031-01-01', 'n'),
                        (5, '2031-01-01', 'n'), (-7, '2031-06-01', 's');
"""
PAINTS = """
create type hue as enum ('r', 'g');
create table paint (id int primary key, hue hue, hues hue[]);
create table swatch (id int primary key, hue hue);
insert into paint values (1, 'r', '{r,g}'); insert into swatch values (1, 'r');
"""
COLUMNS = """select attname, format_type(atttypid, atttypmod), attnotnull, attidentity, pg_get_expr(adbin, adrelid)
               from pg_attribute left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
              where attrelid = %s::regclass and attnum > 0 and not attisdropped order by 1"""
INDEXES = "select split_part(pg_get_indexdef(indexrelid), ' USING ', 2), indisunique, indisprimary from pg_index " \
          "where indrelid = %s::regclass order by 1, 2"


def assert_alike(rig, table):
    for query in (COLUMNS, INDEXES):
        assert rig.north.query(query, table) == rig.source.query(query, table)


def replicate_items(rig, wildcard=False, **settings):
    rig.source.script(ITEMS + "create table other (id int primary key, zone text); insert into other values (1, 'n');")
    rig.tables.update({"public.*": BY_ZONE | settings} if wildcard else
                      {"public.item": BY_ZONE | settings, "public.other": BY_ZONE})
    rig.replicate()
