"""Linked tables: invoices follow customers, lines follow invoices, and tracks are referenced by lines."""
from system.rig import BY_ZONE

SHOP = """
create table track (id int primary key, title text);
create table customer (id int primary key, zone text, name text);
create table invoice (id int primary key, customer int references customer on delete cascade, note text);
create table line (id int primary key, invoice int references invoice on delete cascade, track int references track);
insert into track select g, 'track ' || g from generate_series(1, 9) g;
insert into customer values (1, 'n', 'a'), (2, 'n', 'b'), (3, 's', 'c'), (4, 'x', 'd');
insert into invoice select g, g % 4 + 1, 'note ' || g from generate_series(1, 8) g;
insert into line select g, g % 8 + 1, g % 8 + 1 from generate_series(1, 16) g;
"""
FAMILY = {"customer": BY_ZONE, "invoice": {"follow": "public.customer"}, "line": {"follow": "public.invoice"},
          "track": {"referenced_by": ["public.line"]}}
MOVE = "update customer set zone = case zone when 'n' then 's' else 'n' end where id in (1, 4)"


def open_shop(rig, **settings):
    rig.define(SHOP, **{table: rule | settings.get(table, {}) for table, rule in FAMILY.items()})


def snapshots(rig):
    """How many snapshots capture has copied, for any purpose."""
    return sum(process.stderr.count(" copied ") for process in rig.processes)
