"""Schema changes leave a site's own objects alone, and a site may make the changes by hand."""
import pytest

from system.schemas import COLUMNS, assert_alike, replicate_items


@pytest.mark.parametrize("own, change, name, fix", [
    ("create view v as select qty from item", "alter table item drop qty", "view public.v", "drop view v"),
    ("create view v as select qty from item", "alter table item alter qty type text", "public.v", "drop view v"),
    ("create view v as table other", "drop table other", "view public.v", "drop view v"),
    ("create index mine on item (qty)", "alter table item drop qty", "public.mine", "drop index mine"),
    ("alter table item add note text default 'ours'", "alter table item add note text", "note",
     "alter table item rename note to own_note"),
    ("alter table item add amount int", "alter table item rename qty to amount", "amount",
     "alter table item drop amount"),
    ("alter table other add remark text", "drop table other", "column remark", "alter table other drop remark"),
    ("create index mine on other (zone)", "drop table other", "index public.mine", "drop index mine"),
], ids=["view-column", "view-type", "view-table", "index", "column", "rename", "column-table", "index-table"])
@pytest.mark.in_ci("view-column", "index", "column", "rename")
def test_a_sites_own_object_that_is_in_the_way_stops_that_spoke(rig, own, change, name, fix):
    replicate_items(rig, wildcard=True)
    rig.north.query(own)
    rig.source.script(f"{change}; update item set zone = 's' where id = 1")
    assert name in rig.wait(expect=1).stderr
    rig.assert_exact("s")
    rig.north.query(fix)
    rig.assert_exact()


def test_a_spoke_drops_only_what_it_created(rig):
    rig.north.script("create table item (id int primary key, zone text, qty int not null);"
                     "create table other (id int primary key, zone text)")
    replicate_items(rig, wildcard=True)
    rig.source.script("alter table item drop qty; insert into item values (5, 'n'); drop table other")
    rig.assert_exact()
    assert rig.north.query("select id, qty from item order by 1") == [(1, 10), (2, 20), (5, None)]
    assert rig.north.column("select id from other") == [1] and not rig.south.has_table("other")


BY_HAND = ["alter table item add note text default 'x'", "alter table item rename note to remark",
           "alter table item alter qty type bigint using qty * 2", "create index on item (qty)",
           "drop index item_qty_idx", "alter table item drop remark", "alter table other rename to another",
           "create table fresh (id int primary key, zone text)", "drop table another", "drop table fresh"]


def test_a_spoke_that_migrates_by_hand_halts_before_each_change_and_shows_it(rig):
    replicate_items(rig, wildcard=True)
    rig.config["spokes"]["n"]["ddl"] = "stop"
    rig.reload()
    for change in BY_HAND:
        before = rig.north.query(COLUMNS, "item")
        rig.source.script(f"{change}; update item set qty = qty + 1")
        statements = [line.partition("hint: ")[2] for line in rig.wait(expect=1).stderr.splitlines()
                      if line.endswith(";")]
        assert statements and rig.north.query(COLUMNS, "item") == before, change
        rig.north.script("\n".join(statements))
        rig.assert_exact()


@pytest.mark.parametrize("ddl", ["stop", "follow"])
def test_a_change_that_is_already_there_is_accepted(rig, ddl):
    replicate_items(rig)
    rig.config["spokes"]["n"]["ddl"] = ddl
    rig.reload()
    for change in ("alter table item add note text default 'x'", "create index on item (qty)",
                   "alter table item rename note to remark", "alter table item drop remark"):
        rig.north.query(change)
        rig.source.script(f"{change}; update item set qty = qty + 1")
        rig.assert_exact()
    assert_alike(rig, "item")


def test_a_table_that_the_site_has_created_again_is_its_own(rig):
    replicate_items(rig, wildcard=True)
    rig.north.query("drop table other; create table other (id int primary key, zone text)")
    rig.assert_exact()
    rig.source.query("drop table other")
    rig.wait()
    assert rig.north.has_table("other")


def test_a_sites_default_stays(rig):
    rig.north.query("create table item (id int primary key, zone text, qty int default 42)")
    replicate_items(rig)
    rig.source.script("alter table item alter qty set default 1; alter table item alter qty type bigint")
    rig.assert_exact()
    assert rig.north.value("insert into item (id) values (9) returning qty") == 42
