"""Targets on which applying changes would do harm."""
import pytest

from system.hints import follow_hint
from system.rig import BY_ZONE, ITEM_TABLE, ITEMS
from system.commands.test_check import refusal

DIVERSION = """create table aside (like item);
               create rule divert as on insert to item do instead insert into aside values (new.*);
               alter table item enable {} rule divert;"""


def point_at_source(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.config["spokes"]["n"].update(dsn=rig.source.dsn + " application_name=other", load="replace")


def test_a_spoke_in_its_sources_database_is_a_mistake(rig):
    point_at_source(rig)
    (error,) = refusal(rig, 2)["errors"]
    assert (error["kind"], error["spoke"]) == ("same_database", "n") and "source hq" in error["message"]


def test_two_spokes_in_one_database_are_a_mistake(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.config["spokes"]["s"]["dsn"] = rig.north.dsn
    (error,) = refusal(rig, 2)["errors"]
    assert (error["kind"], error["spoke"]) == ("same_database", "s") and "spoke n" in error["message"]


def test_a_spoke_writes_nothing_to_its_source(rig):
    point_at_source(rig)
    rig.prepare_unseen("n")
    rig.start_role("run")
    assert "the target is the database of source hq" in rig.wait("n", expect=1).stderr
    assert rig.source.value("select count(*) = 4 and to_regclass('trailhub.positions') is null from item")


def test_a_spoke_that_connected_before_prepare_leaves_the_sources_rows(rig):
    point_at_source(rig)
    rig.command("certs", "init")
    rig.start_role("hub", "spoke n")
    rig.wait_for_state("spokes", "n", "loading")
    rig.prepare_unseen("n")
    rig.start_role("capture hq")
    rig.wait_for_log("spoke n", "the target is the database of source hq")
    assert rig.source.value("select count(*) from item") == 4


def test_a_copy_of_the_source_may_be_a_target_and_the_source_of_another_name(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.prepare()
    copy = rig.new_database(rig.source_cluster, "copy")
    copy.script(ITEMS + "create schema trailhub; create table trailhub.prepared_slots ();")
    copy.query("select pg_create_logical_replication_slot('trailhub_onward_' || oid, 'pgoutput') from pg_database "
               "where datname = current_database()")
    rig.add_spoke("n", copy, {"zone": "n"}, load="replace")
    rig.replicate()
    rig.assert_exact()


@pytest.mark.parametrize("when", ["always", "replica"])
@pytest.mark.in_ci("replica")
def test_a_rule_that_fires_for_replicas_is_refused(rig, when):
    rig.define(ITEMS, item=BY_ZONE)
    rig.north.script(ITEM_TABLE + DIVERSION.format(when))
    assert "the rule divert of public.item" in refusal(rig, 1)["errors"][0]["message"]
    rig.prepare_unseen("n")
    rig.start_role("run")
    assert follow_hint(rig, rig.wait("n", expect=1).stderr, rig.north) == ["ALTER TABLE public.item ENABLE RULE divert"]
    rig.assert_exact()


def test_such_a_rule_that_is_added_while_changes_stream_diverts_nothing(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.source.query("insert into item values (5, 'n', 0)")
    rig.wait()
    rig.north.script(DIVERSION.format("always"))
    rig.source.query("insert into item values (6, 'n', 0)")
    assert "could divert changes" in rig.wait("n", expect=1).stderr
    assert not rig.north.query("table aside")
    follow_hint(rig, rig.command("check", expect=1).stdout, rig.north)
    rig.assert_exact()


def test_a_target_state_of_a_later_release_or_of_another_spoke_is_left_alone(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.roles["run"].stop()
    rig.north.query("update trailhub.ledger_format set version = version + 1")
    rig.south.query("update trailhub.positions set spoke = 'west'")
    rig.source.query("delete from item")
    rig.start_role("run")
    assert "has format 2, and this release reads 1" in rig.wait("n", expect=1).stderr
    message = rig.wait("s", expect=1).stderr
    assert "the target belongs to spoke west" in message
    assert [target.value("select count(*) from item") for target in rig.spokes.values()] == [2, 2]
    rig.north.query("update trailhub.ledger_format set version = version - 1")
    follow_hint(rig, message, rig.south)
    rig.restart()
    rig.assert_exact()


def test_a_load_fails_if_the_target_does_not_keep_every_row(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.north.script(ITEM_TABLE + """
        create function sift() returns trigger language plpgsql as
            'begin return case when new.id > 1 then new end; end';
        create trigger sift before insert on item for each row execute function sift();
        alter table item enable always trigger sift;""")
    rig.prepare_unseen("n")
    rig.start_role("run")
    assert "the target kept 1 of 2 rows" in rig.wait("n", expect=1).stderr
    assert not rig.north.query("table item")
    rig.north.query("drop trigger sift on item")
    rig.assert_exact()
