"""Rows arrive as they are, however little the log says about them."""
import pytest

from system.rig import BY_ZONE, ITEMS, PINGS

BIG = "repeat('x', 9000)"
MEMOS = f"""create table memo (id int primary key, zone text, hits int, body text);
            alter table memo alter body set storage external;
            insert into memo values (1, 'n', 0, {BIG}), (2, 's', 0, {BIG});"""

either_rule = pytest.mark.parametrize("rule", [BY_ZONE, {}], ids=["routed", "shared"])


@either_rule
def test_an_update_keeps_an_out_of_line_value_that_it_does_not_touch(rig, rule):
    """The log has only a mark for such a value, which must not become NULL or a placeholder."""
    rig.define(MEMOS, memo=rule)
    rig.replicate()
    rig.source.query("update memo set hits = 1")
    rig.assert_exact()


def test_a_row_that_moves_takes_its_out_of_line_value_along(rig, mode):
    """The new spoke needs a whole row, which the update's new image is not; the source may have moved on since."""
    rig.define(MEMOS, memo=BY_ZONE)
    rig.replicate()
    rig.deliver("""update memo set zone = case zone when 'n' then 's' else 'n' end;
                   update memo set hits = 1 where id = 1;""", mode)
    rig.assert_exact()


@pytest.mark.parametrize("identity", ["full", "default"])
def test_an_old_row_fills_in_only_the_values_that_it_really_has(rig, identity):
    """A whole old row holds the untouched value. An old key has NULL in its place, which means only "not sent"."""
    rig.define(f"{MEMOS} alter table memo replica identity {identity};", memo={})
    rig.replicate()
    rig.source.script("update memo set hits = 2; update memo set id = 9 where id = 1;")
    rig.assert_exact()


@pytest.mark.parametrize("rule", [{"where": "k = spoke.slug"}, {}], ids=["routed", "shared"])
def test_an_out_of_line_key_still_finds_and_routes_its_row(rig, rule):
    """An untouched key that is stored out of line is in the old image only, although it has not changed."""
    rig.config["spokes"]["n"]["vars"]["slug"] = "n" * 2400
    rig.config["spokes"]["s"]["vars"]["slug"] = "s" * 2400
    rig.define("""create table slug (k text primary key, hits int);
                  alter table slug alter k set storage external;
                  insert into slug values (repeat('n', 2400), 0), (repeat('s', 2400), 0);""", slug=rule)
    rig.replicate()
    rig.source.script("update slug set hits = 1; delete from slug where k like 's%';")
    rig.assert_exact()


def test_moves_and_deletes_follow_a_routing_column_outside_the_key(rig):
    """By default the log has only the old key, not even its INCLUDE columns, so a row's old spoke would be unknown."""
    rig.define(f"""{ITEMS}
                   create unique index item_cover on item (id) include (zone);
                   alter table item replica identity using index item_cover;""", item=BY_ZONE)
    rig.replicate()
    rig.source.query("update item set zone = 's' where id = 1")
    rig.assert_exact()
    rig.source.query("delete from item where id in (1, 2)")
    rig.assert_exact()


def test_a_keyless_table_changes_one_row_for_each_change(rig, mode):
    """Equal rows cannot be told apart and NULL equals nothing, yet a delete must remove exactly one of them."""
    rig.define(PINGS + "insert into ping select 'n', null from generate_series(1, 6);", ping=BY_ZONE)
    rig.replicate()
    one = "where ctid = (select min(ctid) from ping where zone = 'n' and n is null);"
    rig.deliver(f"""delete from ping {one}
                    update ping set n = 1 {one}
                    update ping set zone = 's' {one}
                    insert into ping values ('s', null), ('n', 1);""", mode)
    rig.assert_exact()


@either_rule
def test_changes_to_one_key_in_a_batch_add_up_across_key_changes(rig, rule):
    """Merging a batch must track a row to its new key, keep untouched values, and let another row take the old key."""
    rig.define(MEMOS, memo=rule)
    rig.replicate()
    rig.deliver(f"""insert into memo values (5, 'n', 0, {BIG});
                    update memo set hits = 1 where id in (1, 5);
                    update memo set id = id + 10 where id in (1, 5);
                    insert into memo values (5, 'n', 0, 'new'), (1, 'n', 0, null);
                    update memo set hits = hits + 1;""", "backlog")
    rig.assert_exact()


def test_truncate_empties_the_listed_tables_in_its_place_and_no_others(rig, mode):
    """It concerns every spoke, must not overtake earlier rows, and must neither trip on nor cascade along the target's
    own foreign keys."""
    carts = """create table cart (id serial primary key, zone text);
               create table line (id int primary key, zone text, cart int references cart);"""
    rig.define(carts + "insert into cart values (7, 'n'), (8, 's'); insert into line values (1, 'n', 7);",
               cart=BY_ZONE, line=BY_ZONE)
    rig.on_targets(carts + "create table note (cart int references cart); insert into note values (null);")
    rig.replicate()
    rig.deliver("""begin;
                   insert into cart values (1, 'n');
                   truncate cart restart identity cascade;
                   insert into cart values (2, 's');
                   commit;""", mode)
    rig.assert_exact()
    assert rig.north.value("select count(*) from note") == 1


def test_values_survive_the_databases_own_formats(rig):
    """Text forms depend on a session's settings. Wrong ones turn 4 March into 3 April, and round floats."""
    sample = r"""insert into sample values ({}, '2030-03-04', '2030-03-04 05:06:07+00', '-1 day -2 hours',
                                            0.1::float8 + 0.2, '\x00ff5c', array[null, 'NULL', 'a\b'], 'a<b/>');"""
    rig.define("""create table sample (id int primary key, day date, moment timestamptz, span interval,
                                       ratio float8, raw bytea, words text[], page xml);""" + sample.format(1),
               sample={})
    rig.source.set_defaults(DateStyle="SQL, DMY", IntervalStyle="sql_standard", extra_float_digits=0,
                            bytea_output="escape", TimeZone="Asia/Kolkata")
    for target in rig.spokes.values():
        target.set_defaults(DateStyle="SQL, MDY", IntervalStyle="iso_8601", TimeZone="America/Lima",
                            array_nulls="off", xmloption="document", standard_conforming_strings="off")
    rig.replicate()
    rig.assert_exact()
    rig.source.script(sample.format(2) + sample.format(3))
    rig.assert_exact()
    rig.source.query("update sample set day = day + 1, span = span * 2, ratio = ratio / 7, words = words || words")
    rig.assert_exact()


def test_empty_stays_distinct_from_null(rig, mode):
    """An empty protobuf field unpacks to a null pointer, which libpq would send as NULL."""
    rig.define("""create table word (id int primary key, spelling text, raw bytea);
                  create table scrap (spelling text);
                  insert into word values (1, '', ''), (2, null, null);
                  insert into scrap values (''), (null);""", word={}, scrap={})
    rig.replicate()
    rig.assert_exact()
    rig.deliver("""insert into word values (3, '', ''), (4, null, null);
                   update word set spelling = null, raw = null where id = 1;
                   update word set spelling = '', raw = '' where id = 2;
                   delete from scrap where spelling = '';""", mode)
    rig.assert_exact()
