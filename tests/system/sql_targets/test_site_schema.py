"""A schema change never drops what the site has made, and `ddl: stop` leaves each statement to the operator."""
import pytest

from support.host import LOOPBACK, wait_until
from system.hints import follow_hint
from system.kinds import kinds
from system.rig import BY_ZONE, ITEMS, PINGS
from system.sql_targets.migrations import assert_follows, indexes, replicate_to_north

OTHER = "create table other (id int primary key, zone text, n int); insert into other values (1, 'n', 1);"


def drop_index(database, name, table):
    database.query(f"drop index {name}" + f" on {table}" * (database.kind != "sqlite"))


def test_the_spoke_stops_for_what_the_site_has_put_in_the_way(rig):
    replicate_to_north(rig, OTHER)
    north = rig.north

    north.query("create index mine on item (qty)")
    rig.source.query("alter table item drop qty")
    assert "the target's own index mine is in the way" in rig.wait(expect=1).stderr
    drop_index(north, "mine", "item")
    assert_follows(rig)

    north.script("alter table item add note text; update item set note = 'ours'")
    rig.source.query("alter table item add note text")
    assert "the target's own column note is in the way" in rig.wait(expect=1).stderr
    north.query("alter table item rename column note to kept")
    rig.assert_exact()

    north.query("create table stock (n int)")
    rig.source.query("alter table item rename to stock")
    assert "the target's own table stock is in the way" in rig.wait(expect=1).stderr
    north.query("drop table stock")
    rig.assert_exact()

    rig.source.query("drop table stock")
    assert "the target's own column kept is in the way" in rig.wait(expect=1).stderr
    assert north.column("select kept from stock") == ["ours", "ours"]
    north.query("alter table stock drop column kept")
    assert_follows(rig)


@pytest.mark.in_ci("mariadb")
def test_a_table_with_additions_of_the_sites_is_not_replaced_by_a_load(rig):
    replicate_to_north(rig)
    rig.north.script("alter table item add mine int; create index by_mine on item (mine)")
    rig.source.query("alter table item alter qty type text")
    rig.assert_exact()
    assert rig.north.column_names("item") == ["id", "zone", "mine", "qty"] and indexes(rig.north, "item") == {"mine"}

    rig.source.query("alter table item drop constraint item_pkey, add primary key (id, qty)")
    message = rig.wait(expect=1).stderr
    assert "would lose the site's column mine" in message
    follow_hint(rig, message, rig.north)
    assert_follows(rig)


@pytest.mark.slow
def test_the_sites_view_and_foreign_key_outlive_a_change_of_type(rig):
    replicate_to_north(rig)
    rig.north.script("create view mine as select qty from item;"
                     "create table notes (item int, foreign key (item) references item (id))")
    rig.source.query("alter table item alter qty type text using qty + 1")
    rig.assert_exact()
    assert rig.north.column("select qty from mine order by 1") == ["11", "21"]
    rig.north.query("insert into notes values (1)")


@kinds("mariadb")
@pytest.mark.slow
def test_a_missing_privilege_stops_the_spoke_until_it_is_granted(rig):
    user = f"'lesser'@'{LOOPBACK}'"
    rig.north.script(f"drop user if exists {user}; create user {user} identified by 'secret';"
                     f"grant select, insert, update, delete, create, drop, alter, index on {rig.north.name}.* "
                     f"to {user}")
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(rig.target_cluster.port, "lesser", "secret")
    replicate_to_north(rig)
    rig.north.query(f"revoke alter, index on {rig.north.name}.* from {user}")
    rig.restart()
    rig.source.query("create index on item (qty)")
    rig.wait()
    assert "does without CREATE INDEX" in rig.roles["run"].stderr
    rig.source.query("alter table item add note text")
    assert "give the spoke's user the privilege for this statement" in rig.wait(expect=1).stderr
    rig.north.query(f"grant alter on {rig.north.name}.* to {user}")
    assert_follows(rig)


@pytest.mark.in_ci("sqlite")
def test_the_sites_table_keeps_its_columns_and_accepts_changes_that_are_there(rig):
    rig.north.query("create table other (id int primary key, zone text, n int)")
    replicate_to_north(rig, OTHER)
    first_load = rig.copied_tables()
    for change in ("alter table other add tier int default 3", "alter table other rename column tier to grade"):
        rig.north.query(change)
        rig.source.script(f"{change}; update other set zone = zone")
        rig.assert_exact()
    rig.source.script("create index on other (n); alter table other add brief int;"
                      "alter table other drop n, drop brief")
    rig.assert_exact()
    assert rig.north.query("select * from other") == [(1, "n", 1, 3)] and indexes(rig.north, "other") == set()
    assert rig.copied_tables() == first_load
    rig.source.query("drop table other")
    rig.wait()
    assert rig.north.has_table("other")


BY_HAND = ["alter table item add note text default 'x'", "alter table item rename note to remark",
           "alter table item drop remark; alter table item add remark int default 5", "alter table other rename to t",
           "create table fresh (id int primary key, zone text)", "drop table t"]
MORE_BY_HAND = ["create unique index one on item (id, qty)", "drop index one",
                "alter table item add a int default 1, add b int default 2",
                "alter table item rename a to c; alter table item rename b to a; alter table item rename c to b",
                "alter table item add brief int; update item set brief = 1; alter table item drop brief",
                "alter table item alter qty type numeric(12, 2)", "drop table other"]


@pytest.mark.parametrize("changes", [BY_HAND, pytest.param(MORE_BY_HAND, marks=pytest.mark.slow)], ids=["some", "more"])
def test_with_ddl_stop_the_spoke_shows_each_statement_and_runs_none(rig, changes):
    def schema():
        return {name: (rig.north.column_names(name), indexes(rig.north, name)) for name in rig.north.table_names()}

    replicate_to_north(rig, OTHER)
    rig.config["spokes"]["n"]["ddl"] = "stop"
    rig.reload()
    for change in changes:
        before, stops = schema(), 0
        rig.source.query(f"update item set qty = qty + 1; {change}; update item set qty = qty + 1")
        while (waited := rig.start("wait", program=rig.routine_binary()).finish(expect=None)).status != 0:
            assert "this spoke has `ddl: stop`" in waited.stderr and schema() == before and stops < 5, change
            rig.north.script("".join(line.partition("hint: ")[2] for line in waited.stderr.splitlines()
                                     if line.endswith(";")))
            before, stops = schema(), stops + 1
        assert stops > 0 and schema() == before, change
        assert_follows(rig)


@pytest.mark.slow
@kinds("mariadb")
def test_with_ddl_stop_the_operator_can_change_a_type_in_place(rig):
    replicate_to_north(rig)
    rig.config["spokes"]["n"]["ddl"] = "stop"
    rig.reload()
    rig.source.query("alter table item alter id type bigint, alter qty type numeric(12, 2)")
    for change in ("id bigint", "qty decimal(11, 2)", "qty decimal(12, 2)"):
        assert "this spoke has `ddl: stop`" in rig.wait(expect=1).stderr
        rig.north.query(f"alter table item modify {change}")
    rig.source.query("insert into item values (5000000000, 'n', 1234567890.25)")
    assert_follows(rig)


@pytest.mark.slow
def test_without_ddl_stop_the_spoke_finishes_the_change_but_drops_nothing_of_the_sites(rig):
    rig.north.query("create table other (id int primary key, zone text, n int)")
    replicate_to_north(rig, OTHER)
    rig.config["spokes"]["n"]["ddl"] = "stop"
    rig.reload()
    rig.source.query("alter table other drop n; alter table item drop qty")
    assert "DROP COLUMN" in rig.wait(expect=1).stderr
    del rig.config["spokes"]["n"]["ddl"]
    rig.reload()
    rig.assert_exact()
    assert rig.north.column("select n from other") == [1] and rig.north.column_names("item") == ["id", "zone"]


@pytest.mark.slow
def test_a_table_that_the_target_refuses_to_alter_can_be_dropped_and_is_copied_again(rig):
    replicate_to_north(rig)
    rig.north.query("alter table item add twice int generated always as (qty * 2) virtual")
    rig.source.query("alter table item drop qty")
    follow_hint(rig, rig.wait(expect=1).stderr, rig.north, start="copies the table again")
    assert_follows(rig)


@pytest.mark.slow
def test_a_source_does_not_take_over_a_table_that_another_has_yet_to_rename(rig):
    depot = rig.new_database(rig.source_cluster, "depot")
    depot.script(PINGS)
    rig.add_source("depot", depot, {"public.*": BY_ZONE})
    rig.config["spokes"]["n"]["load"] = "replace"
    replicate_to_north(rig)
    rig.config["spokes"]["n"]["ddl"] = "stop"
    rig.reload()
    rig.source.query("alter table item rename to stock")
    assert "RENAME TO" in rig.wait(expect=1).stderr
    depot.script(ITEMS + "update item set qty = 0")
    rig.wait_for_log("run", "item on the target has yet to be renamed or dropped for source hq")
    del rig.config["spokes"]["n"]["ddl"]
    rig.reload()
    wait_until(lambda: rig.wait(expect=None).status == 0, "both sources have gone on")
    rig.assert_exact()
