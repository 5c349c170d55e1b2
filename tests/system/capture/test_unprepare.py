"""Leaving a source as it was found."""
import re
import subprocess

import pytest

from support.host import wait_until
from system.hints import follow_hint
from system.lock_waits import run_unhindered
from system.rig import BY_ZONE, ITEMS, PINGS, ROLES, footprint, row_versions
from system.security.test_grants import grant

SHAPES = ITEMS + PINGS + """
    create table silent (id int primary key, zone text);  alter table silent replica identity nothing;
    create table whole (id int primary key, zone text);  alter table whole replica identity full;
    create table "Badge" (tag text not null, zone text);  create unique index "by tag" on "Badge" (tag);
    alter table "Badge" replica identity using index "by tag";
    create table coded (code int not null unique);
    create table trip (id int primary key, zone text) partition by range (id);
    create table early partition of trip for values from (0) to (10);
    create table late partition of trip default;  alter table late replica identity using index late_pkey;"""


def dump(database):
    text = subprocess.run([database.cluster.programs / "pg_dump", "-s", database.dsn], capture_output=True, text=True,
                          check=True).stdout
    return re.sub(r"^\\(un)?restrict .*", "", text, flags=re.MULTILINE), footprint(database)


def identities(rig, *tables):
    return "".join(rig.source.value("select relreplident from pg_class where oid = %s::regclass", table)
                   for table in tables)


@pytest.mark.parametrize("by_hand", [False, True], ids=["command", "script"])
def test_the_source_is_left_as_it_was_found(rig, by_hand):
    def perform(command):
        if by_hand:
            state = footprint(rig.source)
            script = rig.command(command, "--dry-run").stdout
            assert footprint(rig.source) == state
            rig.source.script(script)
        else:
            rig.command(command)

    rig.define(SHAPES, coded={})
    rig.tables["public.*"] = BY_ZONE
    before = dump(rig.source)
    perform("prepare")
    assert identities(rig, "item", "ping", "silent", '"Badge"', "early", "late", "coded") == "fffffff"
    perform("unprepare")
    assert dump(rig.source) == before
    assert "nothing to unprepare" in rig.command("unprepare").stdout


@pytest.mark.parametrize("has_trigger", [True, False])
def test_the_owners_later_choices_are_kept(rig, has_trigger):
    """The trigger puts FULL back at once, and notes the choice."""
    rig.config["sources"]["hq"]["event_trigger"] = has_trigger
    rig.define(SHAPES, item=BY_ZONE, silent=BY_ZONE, **{'"Badge"': BY_ZONE})
    rig.command("prepare")
    rig.source.query("alter table silent replica identity using index silent_pkey")
    rig.command("prepare")
    rig.source.query('alter table item replica identity using index item_pkey; drop index "by tag"')
    notes = rig.command("unprepare").stderr
    assert identities(rig, "item", "silent", '"Badge"') == "iid"
    assert ("public.item keeps its replica identity, which was changed" in notes) != has_trigger and '"by tag"' in notes


@pytest.mark.parametrize("since, publication, kept", [
    (14, "for all tables", "dfd"),
    (14, "for table item, ping with (publish = 'insert')", "ddd"),
    (15, "for tables in schema public", "dfd"),
    (15, "for table item where (zone = 'n'), trip where (id > 0) with (publish_via_partition_root)", "fdd"),
], ids=["all", "inserts", "schema", "filters"])
def test_an_identity_that_another_publication_needs_stays(rig, since, publication, kept):
    if rig.source_version < since:
        pytest.skip(f"needs PostgreSQL {since}")
    rig.define(SHAPES + "insert into ping values ('n', 1); insert into trip values (1, 'n');",
               item=BY_ZONE, ping=BY_ZONE, trip=BY_ZONE)
    rig.command("prepare")
    rig.source.query(f"create publication other {publication}")
    assert rig.command("unprepare").stderr.count("the publication other needs") == kept.count("f")
    assert identities(rig, "item", "ping", "early") == kept
    rig.source.query("update item set qty = 0; update ping set n = 2; update trip set zone = 's'")


def test_the_last_of_two_hubs_to_leave_restores_what_the_first_found(rig):
    rig.define(SHAPES, coded={})
    before = dump(rig.source)
    rig.command("prepare")
    first = rig.config["sources"].pop("hq")
    rig.add_source("second", rig.source, {"public.coded": {"where": "code > 0"}})
    rig.command("prepare")
    rig.config["sources"]["hq"] = first
    assert "publication trailhub_hq_" in rig.command("unprepare", "--source", "second").stderr
    assert identities(rig, "coded") == "f" and len(footprint(rig.source)["slots"]) == len(before[1]["slots"]) + 1
    rig.command("unprepare")
    assert dump(rig.source) == before


def test_named_tables_leave_while_the_others_stream_on(rig):
    rig.define(SHAPES + "insert into trip values (1, 'n');", item=BY_ZONE, trip=BY_ZONE, ping=BY_ZONE)
    rig.replicate()
    untouched = row_versions(rig.north, "item", "id = 2")
    assert "no table public.trips" in rig.command("unprepare", "public.trip", "public.trips", expect=2).stderr
    rig.command("unprepare", "public.trip")
    assert identities(rig, "early", "late", "item") == "dif"
    rig.source.query("update trip set zone = 's'")
    assert "public.early is not prepared" in rig.wait(expect=1).stderr and rig.status().exit_status == 1

    del rig.tables["public.ping"]
    rig.command("prepare")
    rig.restart()
    rig.command("unprepare", "public.ping")
    assert identities(rig, "ping") == "d"
    rig.source.query("update item set zone = 's' where id = 1")
    rig.assert_exact()
    assert row_versions(rig.north, "item", "id = 2") == untouched


def test_the_slot_of_a_running_capture_is_not_dropped_and_a_reset_restores_all(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate(ROLES)
    prepared = footprint(rig.source)
    assert "stop `trailhub capture hq`" in rig.command("unprepare", expect=1).stderr
    assert footprint(rig.source) == prepared

    rig.roles["capture hq"].stop()
    rig.command("unprepare")
    rig.source.query("update item set zone = 's'")
    rig.command("prepare")
    rig.start_role("capture hq")
    follow_hint(rig, rig.wait(expect=1).stderr, start="to start over")
    rig.assert_exact()


def test_the_session_of_a_capture_whose_host_is_gone_is_ended_as_the_hint_says(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.command("prepare")
    with rig.source.session() as orphan:
        orphan.query("set application_name = 'trailhub capture hq'")
        follow_hint(rig, rig.command("unprepare", expect=1).stderr, rig.source, start="if its host is gone")
        rig.command("unprepare")


def test_a_temporary_slot_that_has_outlived_its_capture_goes_too(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.command("prepare")
    with rig.source.session() as orphan:
        orphan.query("set application_name = 'trailhub capture hq'")
        orphan.query("select pg_create_logical_replication_slot('trailhub_cut_1', 'pgoutput', true)")
        rig.command("unprepare")
        assert not rig.source.query("select from pg_replication_slots where database = current_database()")


def test_the_application_continues_while_unprepare_waits_and_after_it_is_killed(rig):
    rig.define(SHAPES + "insert into ping values ('n', 1);", item=BY_ZONE, ping=BY_ZONE, trip=BY_ZONE)
    before = dump(rig.source)
    rig.command("prepare")
    with rig.source.session() as reader:
        reader.query("begin; select from ping")
        unprepare = rig.start("unprepare")
        wait_until(lambda: "waits for a lock on public.ping" in unprepare.stderr, "unprepare names the table")
        run_unhindered(rig.source, "update ping set n = 2; update item set qty = 0;")
        unprepare.kill()
    rig.command("unprepare")
    assert dump(rig.source) == before


@pytest.mark.parametrize("by_script", [False, True], ids=["as-owner", "by-script"])
def test_unprepare_needs_the_owner_and_no_superuser(rig, by_script):
    for user in ("shop_owner", "trailhub"):
        rig.source_cluster.create_user(user)
    rig.define("grant all on schema public to shop_owner; set role shop_owner;" + ITEMS, item=BY_ZONE)
    grant(rig.source, "One user for everything")
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn_as("trailhub")
    before = dump(rig.source)
    rig.command("prepare")
    prepared = footprint(rig.source)
    rig.source.query("revoke shop_owner from trailhub")
    message = rig.command("unprepare", expect=1).stderr
    assert "public.item belongs to shop_owner" in message and footprint(rig.source) == prepared
    if by_script:
        follow_hint(rig, message)
        rig.source.script(rig.processes[-1].stdout)
    else:
        rig.source.query("grant shop_owner to trailhub")
        rig.command("unprepare")
    assert dump(rig.source) == before


def test_a_slot_that_the_configuration_no_longer_names_is_reported(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.command("prepare")
    rig.config["sources"] = {"renamed": rig.config["sources"]["hq"]}
    assert "the slot trailhub_hq_" in rig.command("unprepare").stderr
