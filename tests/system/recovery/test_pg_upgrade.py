"""pg_upgrade of a source or a target. $UPGRADE_TO_BIN names a newer server for the slow tests."""
import os
import shlex
import subprocess
from pathlib import Path

import psycopg2
import pytest

from support.docs import examples
from support.host import wait_until
from support.postgres import Cluster, memory_if_ample, program, source_programs
from system.conftest import SETTINGS, closed_afterwards
from system.hints import follow_hint
from system.rig import BY_ZONE, row_stamps

GUIDE = "docs/how-to/upgrade-postgresql.md"
SCHEMA = """
    create type mood as enum ('calm', 'busy');
    create function twice(int) returns int immutable language sql as 'select $1 * 2';
    create table client (id serial primary key, zone text, mood mood default 'calm', secret text);
    create index on client (lower(zone)) where id in (1, 2);
    create table line (id int primary key, double int generated always as (twice(qty)) stored, zone text, qty int);
    create table visit (id int primary key, client int references client);
    create table ping (zone text, half int generated always as (n / 2) stored, n int) partition by range (n);
    create table ping_low partition of ping for values from (0) to (100);
    create table note (text text);
    insert into client (zone) values ('n'), ('s'), ('n');
    insert into line (id, zone, qty) values (1, 'n', 1), (2, 's', 2), (3, 'n', 3);
    insert into visit values (1, 1), (2, 2), (3, 3);
    insert into ping (zone, n) values ('n', 1), ('s', 2), ('n', 3);"""
CHANGES = """
    update client set zone = case zone when 'n' then 's' else 'n' end, mood = 'busy' where id = 3;
    update line set qty = qty + 1 where id = 3;
    update ping set n = n + 1 where n >= 3;
    insert into line (id, zone, qty) select max(id) + 1, 'n', 5 from line;"""
UNCHANGED = {"client": "id = 1", "line": "id = 1", "visit": "id = 1", "ping": "n = 1"}
# Autovacuum commits at times of its own, and capture cannot tell what such a transaction has changed.
pytestmark = pytest.mark.own_source(autovacuum="off")


@pytest.fixture
def newer():
    if "UPGRADE_TO_BIN" not in os.environ:
        pytest.skip("needs $UPGRADE_TO_BIN")
    return Path(os.environ["UPGRADE_TO_BIN"]).absolute()


def replicate(rig):
    rig.on_targets("create function twice(int) returns int immutable language sql as 'select $1 * 2'")
    rig.define(SCHEMA, client={**BY_ZONE, "exclude": ["secret"]}, line=BY_ZONE, ping=BY_ZONE,
               visit={"follow": "public.client"})
    rig.replicate()
    run_guide(rig, "### 1.")
    return marks(rig)


def run_guide(rig, after):
    for line in examples(GUIDE, "sh", after)[0].splitlines():
        rig.command(*shlex.split(line)[1:])


def marks(rig):
    return {table: row_stamps(rig.north, table, condition) for table, condition in UNCHANGED.items()}


def assert_goes_on(rig, before):
    rig.source.script(CHANGES)
    run_guide(rig, "### 4.")
    rig.assert_exact()
    assert marks(rig) == before
    assert "already prepared" in rig.command("prepare").stdout


def assert_used_the_slot(rig):
    _, found, later = rig.logs(1000).partition("continues on the upgraded source, by its slot")
    assert found and " copied " not in later and not rig.load_reasons()


def test_an_upgrade_is_noticed_and_after_prepare_only_rows_that_differ_are_written(rig):
    before = replicate(rig)
    rig.source_cluster.upgrade(source_programs())
    rig.source.script(CHANGES)

    refusal = rig.command("check", expect=1).stdout
    assert "was upgraded from" in refusal and "--reset" not in refusal
    wait_until(lambda: "was upgraded from" in rig.command("status", expect=None).stdout, "status names the upgrade")
    follow_hint(rig, rig.command("wait", expect=1).stderr)
    assert_goes_on(rig, before)


@pytest.mark.slow
@pytest.mark.parametrize("polls", [False, True], ids=["trigger", "polling"])
@pytest.mark.parametrize("stops", [False, True], ids=["running", "stopped"])
def test_a_source_goes_on_after_an_upgrade(rig, newer, polls, stops):
    has_slot = rig.source_cluster.version >= 17
    rig.config["sources"]["hq"]["event_trigger"] = not polls
    before = replicate(rig)
    rig.source.script(CHANGES)
    if stops:
        rig.wait()
        rig.roles["run"].stop()
    rig.source_cluster.upgrade(newer)
    rig.source.query("insert into line (id, zone, qty) values (100, 'n', 1); delete from visit where id = 2")
    assert "was upgraded from" in rig.command("check", expect=1).stdout
    run_guide(rig, "### 3.")
    rig.source.script(CHANGES)
    if stops:
        rig.start_role("run")
    assert_goes_on(rig, before)
    if not polls:
        rig.source.script("alter table line add colour text default 'red'; alter type mood add value 'tired';"
                          "create table ping_high partition of ping for values from (100) to (200)")
    rig.restart()
    assert_goes_on(rig, before)
    if has_slot:
        assert_used_the_slot(rig)
    rig.command("verify")


@pytest.mark.slow
def test_capture_lets_updates_work_again_before_prepare_and_a_reset_sends_generated_columns(rig, newer):
    replicate(rig)
    rig.roles["run"].stop()
    rig.source_cluster.upgrade(newer)
    if rig.source_cluster.version != 18:
        pytest.skip("only the upgrade to PostgreSQL 18 makes updates fail")
    with pytest.raises(psycopg2.Error, match="cannot update table"):
        rig.source.query("update line set qty = 7")
    assert "updates fail" in rig.command("check", expect=1).stdout
    rig.start_role("run")
    rig.wait_for_log("run", "was upgraded from")
    rig.source.query("update line set qty = 7")

    rig.tables["public.line"]["where"] += " and double > 0"
    assert "generated" in rig.command("prepare", expect=2).stderr
    rig.tables["public.line"] = dict(BY_ZONE)
    rig.command("prepare", "--reset")
    rig.assert_exact()
    rig.tables["public.line"]["where"] += " and double > 0"
    rig.reload()
    rig.assert_exact()


@pytest.mark.slow
@pytest.mark.since(17)
def test_schema_changes_between_the_upgrade_and_prepare_arrive(rig, newer):
    before = replicate(rig)
    rig.source_cluster.upgrade(newer)
    publication = rig.source.value("select pubname from pg_publication")
    rig.source.script(f"""
        alter table line add size int default 3;
        alter publication {publication} drop table visit;
        insert into visit values (9, 1);
        alter publication {publication} add table visit;""")
    rig.command("prepare")
    rig.assert_exact()
    assert set(rig.load_reasons()) <= {"public.line", "public.visit"}
    assert all(marks(rig)[table] == before[table] for table in ("client", "ping"))


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["before the upgrade", "before prepare", "after prepare"])
@pytest.mark.since(17)
def test_changes_that_someone_skips_in_the_slot_are_not_lost(rig, newer, moment):
    def skip_a_change_if(now):
        if now == moment:
            rig.source.query("delete from visit where id = 3")
            rig.source.query("select pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) "
                             "from pg_replication_slots")

    before = replicate(rig)
    rig.roles["run"].stop()
    skip_a_change_if("before the upgrade")
    rig.source_cluster.upgrade(newer)
    skip_a_change_if("before prepare")
    rig.command("prepare")
    skip_a_change_if("after prepare")
    rig.start_role("run")
    rig.assert_exact()
    assert marks(rig) == before


@pytest.mark.slow
def test_an_upgrade_of_an_older_copy_is_refused(rig):
    cluster = rig.source_cluster
    replicate(rig)
    cluster.stop()
    cluster.back_up()
    cluster.start()
    rig.source.script(CHANGES)
    rig.wait()
    rig.wait()
    rig.roles["run"].stop()
    cluster.stop()
    cluster.restore()
    cluster.upgrade(source_programs())
    rig.command("prepare")
    rig.start_role("run")
    refusal = rig.command("wait", expect=1).stderr
    assert "was upgraded from a copy that lacks changes" in refusal
    follow_hint(rig, refusal)
    rig.assert_exact()


@pytest.mark.slow
def test_a_dump_that_is_restored_on_a_new_server_is_no_upgrade(rig, request):
    replicate(rig)
    rig.roles["run"].stop()
    other = closed_afterwards(request, Cluster(source_programs(), memory_if_ample(), **SETTINGS))
    restored = other.create_database("hq")
    restored.script(subprocess.check_output([program("pg_dump"), rig.source.dsn], text=True))
    rig.add_source("hq", restored, rig.tables)
    rig.start_role("run")
    assert "is another server" in rig.command("wait", expect=1).stderr
    assert "upgraded" not in rig.command("check", expect=1).stdout
    assert "--reset" in rig.command("prepare", expect=1).stderr


@pytest.mark.slow
@pytest.mark.own_target
def test_a_spoke_goes_on_after_an_upgrade_of_its_target(rig):
    before = replicate(rig)
    rig.target_cluster.stop()
    rig.source.script(CHANGES)
    rig.target_cluster.upgrade(Path(os.environ.get("UPGRADE_TO_BIN", rig.target_cluster.programs)).absolute())
    run_guide(rig, "## Upgrade a target")
    rig.assert_exact()
    # Its generated column may give other values on the new server, which only writing the rows again can fix.
    assert set(rig.load_reasons()) <= {"public.line"}
    assert marks(rig) | {"line": None} == before | {"line": None}
