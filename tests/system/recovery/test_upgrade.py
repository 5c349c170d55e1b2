"""What the released commit has stored is taken over as it is, without a load. TRAILHUB_RELEASED names its binary."""
import os
from pathlib import Path

import pytest

from support.host import wait_until
from system.hints import follow_hint
from system.rig import BY_ZONE, ROLES, commit_and_locate, footprint

pytestmark = pytest.mark.skipif("TRAILHUB_RELEASED" not in os.environ, reason="needs a build of the released commit")

SCHEMA = """
create type tier as enum ('basic', 'gold');
create table client (id serial primary key, zone text, tier tier, card text);
create table bill (id int primary key, client int references client, total int,
                   tax int generated always as (total / 5) stored);
create table visit (zone text, day int) partition by list (day);
create table visit_1 partition of visit for values in (1);
create table product (code text not null unique);
insert into client values (1, 'n', 'gold', 'x'), (2, 's', 'basic', 'y'); insert into bill values (1, 1, 5), (2, 2, 10);
insert into visit values ('n', 1); insert into product values ('a');
"""
TABLES = {"public.*": {}, "public.client": BY_ZONE, "public.visit": BY_ZONE, "public.bill": {"follow": "public.client"}}


def read_records(rig):
    return [rig.source.query(f"table trailhub.{name} order by 1, 2") for name in ("prepared_slots", "claims")]


def as_released(rig, steps):
    current, rig.binary = rig.binary, Path(os.environ["TRAILHUB_RELEASED"])
    steps()
    rig.binary = current


@pytest.mark.parametrize("polls", [False, True], ids=["trigger", "polling"])
@pytest.mark.parametrize("prepares", [False, True], ids=["started", "prepared"])
def test_trails_state_and_a_backlog_are_taken_over(rig, polls, prepares):
    def leave_a_backlog():
        rig.replicate()
        rig.command("pause", "n")
        rig.source.script("update client set zone = 'n' where id = 2;" + "alter table visit add door int" * (not polls))
        rig.wait("s")
        rig.roles["run"].stop()
        rig.source.script("update client set zone = 's' where id = 1; alter type tier add value 'lead';"
                          + "alter table visit rename door to gate; insert into visit values ('n', 1, 2)" * (not polls))

    rig.config["sources"]["hq"]["event_trigger"] = not polls
    rig.source.script(SCHEMA)
    rig.tables.update(TABLES)
    before = footprint(rig.source)["identities"]
    as_released(rig, leave_a_backlog)
    records = read_records(rig)
    copied = rig.copied_tables()
    if prepares:
        rig.command("prepare")
        rig.source.script("alter table client add note text" * (not polls))
    rig.start_role("run")
    rig.wait("s")
    rig.command("resume", "n")
    rig.assert_exact()
    assert rig.copied_tables() == copied and rig.command("verify").status == 0
    assert not rig.source.query("select from pg_tables where schemaname = 'trailhub'")
    assert read_records(rig) == records

    rig.roles["run"].stop()
    rig.command("unprepare")
    assert [row for row in footprint(rig.source)["identities"] if row in before] == before


def test_table_changes_that_are_only_in_captures_trail_are_routed_and_there_is_no_way_back(rig):
    def leave_a_backlog():
        rig.replicate(ROLES)
        rig.roles["hub"].stop()
        rig.source.script("""update client set zone = 'n' where id = 2; alter table client add note text default 'x';
                             alter table visit add door int; insert into visit values ('n', 1, 2)""")
        lsn = commit_and_locate(rig.source, "update client set zone = 's' where id = 1")
        wait_until(lambda: rig.slot_has_passed(lsn), "capture has stored the changes")
        for role in set(ROLES) - {"hub"}:
            rig.roles[role].stop()

    def refuse():
        assert "has format 2" in rig.command("trail", "dump", "spoke", "n", expect=1).stderr
        rig.start_role("run")
        rig.wait_for_log("run", "has format 2, and this release reads 1")
        rig.roles["run"].kill()

    rig.source.script(SCHEMA)
    rig.tables.update(TABLES)
    as_released(rig, leave_a_backlog)
    copied = rig.copied_tables()
    rig.start_role("run")
    rig.assert_exact()
    rig.roles["run"].stop()
    as_released(rig, refuse)
    rig.start_role("run")
    rig.source.query("update client set zone = 'n' where id = 1")
    rig.assert_exact()
    assert rig.copied_tables() == copied


def test_a_capture_that_only_reads_asks_for_prepare_and_keeps_its_grants(rig):
    def set_up():
        rig.prepare()
        rig.source.script("""alter role reader replication; grant usage on schema public, trailhub to reader;
                             grant insert, update, delete on trailhub.claims to reader;
                             grant select on all tables in schema public, trailhub to reader;
                             grant select on all sequences in schema public to reader""")

    rig.source_cluster.create_user("reader")
    rig.source.script(SCHEMA)
    rig.tables.update(TABLES)
    as_released(rig, set_up)
    source = rig.config["sources"]["hq"]
    source["dsn"] = rig.source.dsn_as("reader")
    rig.start_role("run")
    refusal = rig.wait(expect=1).stderr
    source["dsn"] = rig.source.dsn
    assert follow_hint(rig, refusal) == ["trailhub prepare"]
    rig.source.query("alter table client add note text; alter table visit rename to call")
    rig.source.query("alter table call rename to visit")
    rig.assert_exact()


def test_unprepare_undoes_what_the_release_has_prepared(rig):
    rig.source.script(SCHEMA)
    rig.tables.update(TABLES)
    before = footprint(rig.source)
    as_released(rig, rig.prepare)
    rig.command("unprepare")
    assert footprint(rig.source) == before and not rig.source.query("table pg_event_trigger")


@pytest.mark.parametrize("polls", [False, True], ids=["trigger", "polling"])
def test_open_tables_are_closed_and_overwritten_columns_stay_so(rig, polls):
    def leave_a_rename():
        rig.replicate()
        rig.roles["run"].stop()
        rig.source.script("alter table client rename card to token; update client set token = 'sesame'")

    rig.config["sources"]["hq"]["event_trigger"] = not polls
    rig.define(SCHEMA + "alter table product enable row level security; create policy p on product using (code > '')",
               client={"map": {"card": "'x'"}}, product={})
    as_released(rig, leave_a_rename)
    copied = rig.copied_tables()
    rig.start_role("run")
    assert "token was overwritten" in rig.wait(expect=1).stderr
    wait_until(lambda: rig.north.value("select relrowsecurity from pg_class where relname = 'product'"), "it is closed")
    assert rig.north.column("select polname from pg_policy") == ["p"]
    assert "sesame" not in str(rig.north.query("table client")) and rig.copied_tables() == copied


@pytest.mark.parametrize("prepares", [False, True], ids=["started", "prepared"])
@pytest.mark.in_ci("started")
def test_two_sources_on_one_database_are_upgraded_together(rig, prepares):
    def set_up():
        rig.replicate()
        rig.roles["run"].stop()

    rig.define(SCHEMA, client=BY_ZONE)
    rig.add_source("second", rig.source, {"public.product": {}})
    as_released(rig, set_up)
    copied = rig.copied_tables()
    if prepares:
        rig.command("prepare")
    rig.start_role("run")
    rig.wait()
    rig.source.script("""alter table client add note text; alter table product add note text;
                         insert into product values ('b')""")
    rig.assert_exact()
    assert rig.copied_tables() == copied
