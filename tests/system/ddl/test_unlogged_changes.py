"""Ways for source and target to drift apart without a row change in the log. None may go unnoticed."""
import shutil

import pytest

from system.rig import BY_ZONE, ITEM_TABLE, ITEMS, ROLES, row_versions


def test_a_rewrite_that_keeps_the_type_has_the_table_copied_again(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.source.query("alter table item alter qty type int using qty * 100")
    rig.assert_exact()


@pytest.mark.parametrize("chore", ["vacuum full item", "create index on item (qty)",
                                   "alter table item alter qty set default 1"])
def test_maintenance_needs_no_load(rig, chore):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    loaded = row_versions(rig.north, "item")
    rig.source.query(chore)
    rig.assert_exact()
    assert row_versions(rig.north, "item") == loaded


def test_a_vacuum_that_stores_an_added_default_stops_nothing(rig):
    rig.define(ITEMS + "alter table item add flag boolean default false;", item=BY_ZONE)
    rig.replicate()
    rig.source.query("vacuum full item")
    rig.assert_exact()


def test_a_publication_that_was_narrower_for_a_while_has_its_tables_copied_again(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.roles["run"].stop()
    publication = rig.source.value("select pubname from pg_publication")
    rig.source.script(f"""alter publication {publication} set (publish = 'insert');
                          delete from item where id = 3;
                          alter publication {publication} set (publish = 'insert, update, delete, truncate');""")
    rig.start_role("run")
    rig.assert_exact()


def test_a_partition_that_was_changed_while_detached_has_its_table_copied_again(rig):
    rig.define("""create table part (id int primary key, qty int) partition by range (id);
                  create table low partition of part for values from (0) to (10);
                  insert into part values (1, 1);""", part={})
    rig.replicate()
    rig.source.query("""alter table part detach partition low;
                        alter table low alter qty type int using qty * 100;
                        alter table part attach partition low for values from (0) to (10)""")
    rig.assert_exact()


def test_without_the_trigger_a_renamed_label_of_a_sites_enum_stops_the_spoke_until_it_is_renamed_there(rig):
    rig.config["sources"]["hq"]["event_trigger"] = False
    hue = "create type hue as enum ('r', 'g');"
    rig.on_targets(hue)
    rig.define(hue + "create table paint (id int primary key, hue hue); insert into paint values (1, 'r');", paint={})
    rig.replicate()
    rig.source.query("alter type hue rename value 'r' to 'red'")
    assert "public.paint" in rig.wait(expect=1).stderr
    rig.on_targets("alter type hue rename value 'r' to 'red'")
    rig.assert_exact()


def test_a_target_table_that_was_created_again_is_copied_again(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.north.script("drop table item;" + ITEM_TABLE)
    rig.assert_exact()


def test_a_target_table_that_was_replaced_by_one_with_rows_stops_its_spoke(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.north.script("drop table item;" + ITEM_TABLE + "insert into item values (9, 'n', 0);")
    assert "rows that trailhub did not put there" in rig.wait(expect=1).stderr
    assert rig.north.column("select id from item") == [9]


@pytest.mark.parametrize("source, target, value, cause", [
    ("create table t (v int)", "create unlogged table t (v int)", "1", "unlogged"),
    ("create table t (v numeric(12, 4))", "create table t (v numeric(12, 2))", "1.2345", "numeric(12,4)"),
    ("create domain d as numeric(12, 4); create table t (v d)",
     "create domain d as numeric(12, 2); create table t (v d)", "1.2345", "exactly"),
    ("create table t (v timestamp)", "create table t (v timestamp(0))", "now()", "exactly"),
    ("create table t (v text)", "create table t (v varchar(3))", "'abc   '", "too long"),
], ids=["unlogged", "scale", "domain", "precision", "spaces"])
@pytest.mark.in_ci("unlogged", "scale", "spaces")
def test_a_target_that_would_not_keep_a_value_stops_its_spoke(rig, source, target, value, cause):
    rig.define(source + ";", t={})
    rig.prepare()
    rig.north.script(target + ";")
    rig.start_role("run")
    rig.source.query(f"insert into t values ({value})")
    assert cause in rig.wait("n", expect=1).stderr
    assert rig.north.column("select v from t") == []


@pytest.mark.own_source
@pytest.mark.parametrize("restored", [["capture"], ["capture", "hub"]], ids=["capture", "capture-and-hub"])
@pytest.mark.in_ci("capture-and-hub")
def test_a_source_that_is_restored_with_its_trails_is_never_taken_for_the_original(rig, tmp_path, restored):
    """The same sequence numbers are then used again, for other transactions."""
    def while_down(action):
        for role in ("capture hq", "hub"):
            rig.roles[role].stop()
        rig.source_cluster.stop()
        action()
        rig.source_cluster.start()
        rig.start_role("capture hq", "hub")

    def back_up():
        rig.source_cluster.back_up()
        for name in restored:
            shutil.copytree(rig.data / name, tmp_path / name)

    def restore():
        rig.source_cluster.restore()
        for name in restored:
            shutil.rmtree(rig.data / name)
            shutil.copytree(tmp_path / name, rig.data / name)

    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate(ROLES)
    while_down(back_up)
    rig.source.script("insert into item values (100, 'n', 0); insert into item values (101, 'n', 0);")
    rig.wait()
    rig.restart("capture hq")  # the hub takes a checkpoint when it subscribes again
    rig.wait()
    while_down(restore)
    rig.source.script("".join(f"insert into item values ({200 + i}, 'n', 0);" for i in range(30)))

    if "hub" not in restored:
        assert "restored from a backup" in rig.wait(expect=1).stderr
        rig.roles["capture hq"].stop()
        shutil.rmtree(rig.data / "capture")
        rig.start_role("capture hq")
        rig.wait_for_log("hub", "a new epoch")
    rig.assert_exact()


SPOT = """create type place as ({}); create type visit as (day date, places place[]);
          create table spot (id int primary key, visit visit); insert into spot values (1, '(,"{{""(1,2)""}}")');"""


def test_load_none_refuses_a_composite_whose_attributes_are_in_another_order(rig):
    """The target would accept its text, and put the values into the wrong attributes."""
    rig.define(SPOT.format("x int, y int"), spot={})
    rig.north.script(SPOT.format("y int, x int"))
    rig.south.script(SPOT.format("x int, y int"))
    for spoke in rig.config["spokes"].values():
        spoke["load"] = "none"
    rig.prepare_unseen("n")
    rig.start_role("run")
    assert "y integer, x integer) on the target" in rig.wait(expect=1).stderr
    rig.assert_exact("s")


@pytest.mark.parametrize("is_running", [True, False], ids=["running", "away"])
def test_a_sites_composite_that_is_altered_on_the_target_stops_that_spoke(rig, is_running):
    rig.north.query("create type place as (x int, y int)")
    rig.define(SPOT.format("x int, y int"), spot={})
    rig.replicate()
    if not is_running:
        rig.roles["run"].stop()
    rig.north.query("alter type place drop attribute x, add attribute x int")
    if not is_running:
        rig.start_role("run")
    assert "public.place" in rig.wait("n", expect=1).stderr
    rig.north.query("alter type place drop attribute y, add attribute y int")
    rig.assert_exact()


def test_a_sites_composite_that_is_altered_on_the_source_stops_the_spokes(rig):
    rig.on_targets("create type place as (x int, y int)")
    rig.define(SPOT.format("x int, y int"), spot={})
    rig.replicate()
    rig.source.query("alter type place drop attribute x, add attribute z int")
    assert "public.place" in rig.wait(expect=1).stderr
