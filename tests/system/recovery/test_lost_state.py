"""State that is lost or restored. The spokes end exact, or trailhub stops and names the command that fixes it."""
import shutil
import subprocess
from contextlib import closing

import pytest

from support.host import wait_until
from support.postgres import Cluster, Database
from system.conftest import SETTINGS
from system.hints import follow_hint
from system.rig import BY_ZONE, PINGS, ROLES, commit_and_locate, noise, row_versions

OUR_SLOT = "from pg_replication_slots where database = current_database() and not temporary"
RESET = "trailhub prepare --reset hq"


@pytest.fixture(autouse=True)
def pings(rig):
    rig.define(PINGS + "insert into ping values ('n', 0), ('s', 0);", ping=BY_ZONE)


def stop_capture(rig):
    rig.roles["capture hq"].stop()
    wait_until(lambda: not rig.source.value(f"select active {OUR_SLOT}"), "the slot is free")


def assert_stops_until_reset(rig, cause):
    message = rig.wait(expect=1).stderr
    assert cause in message and rig.status().sources["hq"]["state"] == "stopped"
    assert follow_hint(rig, message) == [RESET]
    rig.source.query("insert into ping values ('n', 99)")
    rig.assert_exact()


@pytest.mark.parametrize("fault, cause", [
    (f"select pg_drop_replication_slot(slot_name) {OUR_SLOT}", "has been dropped"),
    (f"select pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) {OUR_SLOT}", "are lost"),
    (f"select slot_name as name {OUR_SLOT} \\gset\n select pg_drop_replication_slot(:'name');"
     "select pg_create_logical_replication_slot(:'name', 'pgoutput')", "are lost"),
], ids=["dropped", "advanced", "made-anew"])
def test_a_slot_that_has_lost_changes_stops_capture(rig, fault, cause):
    rig.replicate(ROLES)
    stop_capture(rig)
    rig.source.script(f"insert into ping values ('n', 1); {fault};")
    rig.start_role("capture hq")
    assert_stops_until_reset(rig, cause)


@pytest.mark.own_source(max_slot_wal_keep_size="1MB", max_wal_size="32MB", min_wal_size="32MB")
def test_an_invalidated_slot_stops_capture(rig):
    rig.replicate(ROLES)
    stop_capture(rig)
    rig.source.script("insert into ping values ('n', 1); select pg_switch_wal(); checkpoint;" * 4)
    rig.start_role("capture hq")
    assert RESET in rig.command("prepare", expect=1).stderr
    assert_stops_until_reset(rig, "invalidated")


def test_prepare_never_replaces_a_lost_slot_by_itself(rig):
    rig.replicate(ROLES)
    stop_capture(rig)
    rig.source.query(f"select pg_drop_replication_slot(slot_name) {OUR_SLOT}")
    assert RESET in rig.command("prepare", expect=1).stderr
    message = rig.command("check", expect=1).output
    assert not rig.source.query(f"select 1 {OUR_SLOT}")
    assert follow_hint(rig, message, start="to start over") == [RESET]
    rig.command("check")


@pytest.mark.parametrize("is_made_again", [False, True], ids=["dropped", "made-again"])
def test_a_change_made_without_the_publication_stops_capture(rig, mode, is_made_again):
    """PostgreSQL 18 only warns, and drops the row; earlier ones fail at that row for ever."""
    rig.replicate()
    name = rig.source.value("select pubname from pg_publication")
    rig.deliver(f"drop publication {name}; insert into ping values ('n', 1);" +
                (f"create publication {name} for table ping;" if is_made_again else ""), mode)
    rig.wait_for_state("sources", "hq", "stopped")
    assert_stops_until_reset(rig, "publication")


def test_a_table_that_was_out_of_the_publication_for_a_while_is_loaded_again(rig):
    rig.replicate()
    name = rig.source.value("select pubname from pg_publication")
    rig.deliver(f"""alter publication {name} drop table ping; insert into ping values ('n', 1);
                    alter publication {name} add table ping;""", "backlog")
    rig.assert_exact()


def test_a_publication_by_root_is_not_mistaken_for_ours(rig):
    """Its changes come under the name of the partitioned table, which has no rows of its own."""
    rig.define("""create table trip (id int primary key) partition by range (id);
                  create table low partition of trip for values from (0) to (10);""", trip={})
    rig.replicate()
    name = rig.source.value("select pubname from pg_publication")
    rig.source.query(f"alter publication {name} set (publish_via_partition_root); "
                     f"alter publication {name} add table trip")
    message = rig.wait(expect=1).stderr
    assert "is not prepared" in message
    rig.source.query("insert into trip values (1)")
    follow_hint(rig, message)
    rig.wait()
    rig.source.query("insert into trip values (2)")
    rig.assert_exact()


def test_load_none_trusts_nothing_after_a_reset(rig):
    rig.north.script(PINGS + "insert into ping values ('n', 0);")
    rig.config["spokes"]["n"]["load"] = "none"
    rig.prepare()
    rig.source.query("insert into ping values ('n', 1)")
    rig.command("prepare", "--reset")
    rig.start_role("run")
    assert "rows that trailhub did not put there" in rig.wait(expect=1).stderr


@pytest.mark.parametrize("directory", ["capture", "hub/trails"])
def test_a_directory_that_is_lost_under_a_running_role_is_recreated(rig, directory):
    rig.use_small_segments(retain="1h")
    rig.replicate(ROLES)
    shutil.rmtree(rig.data / directory)
    rig.source.script(f"insert into ping select {noise(200_000)}, 1;" * 3 + "insert into ping values ('n', 2);")
    wait_until(lambda: rig.north.query("select 1 from ping where n = 2"), "the row arrives unasked")
    rig.assert_exact()


@pytest.mark.parametrize("loads_first", [True, False], ids=["after-its-load", "before-it-looks"])
def test_a_dump_that_is_restored_under_a_running_spoke_adds_no_rows(rig, tmp_path, loads_first):
    def run(program, *words):
        subprocess.run([rig.target_cluster.programs / program, "-d", rig.north.dsn, *words], capture_output=True)

    rig.replicate(ROLES)
    dump = tmp_path / "dump"
    run("pg_dump", "-Fc", "-f", dump)
    if not loads_first:
        rig.roles["spoke n"].stop()
    rig.north.close()
    rig.target_cluster.admin.script(f"drop database {rig.north.name} with (force); create database {rig.north.name};")
    if loads_first:
        wait_until(lambda: rig.north.has_table("ping"), "the spoke has loaded the empty database")
        rig.assert_exact()
    run("pg_restore", "--section=pre-data", dump)
    if not loads_first:
        rig.start_role("spoke n")
    run("pg_restore", "--section=data", dump)
    rig.source.query("insert into ping values ('n', 1)")
    assert "a dump is being restored" in rig.wait(expect=1).stderr
    run("pg_restore", "--section=post-data", dump)
    rig.assert_exact()
    assert ("a dump was restored on the target" in rig.roles["spoke n"].stderr) == loads_first


@pytest.mark.own_source
def test_a_crash_that_puts_the_slot_back_before_the_epoch_is_not_mistaken_for_a_restore(rig):
    rig.replicate(ROLES)
    lsn = commit_and_locate(rig.source, "insert into ping values ('n', 1)")
    wait_until(lambda: rig.slot_has_passed(lsn), "capture has acknowledged the row")
    for role in ("spoke n", "spoke s"):
        rig.roles[role].stop()
    stop_capture(rig)
    shutil.rmtree(rig.data / "capture")
    rig.start_role("capture hq")
    rig.wait_for_log("hub", "a new epoch")
    wait_until(lambda: rig.segments("inbound"), "the new epoch has its first cut")
    rig.source_cluster.crash()
    rig.source_cluster.start()
    rig.start_role("spoke n", "spoke s")
    rig.assert_exact()


@pytest.mark.own_source
def test_spokes_that_are_ahead_of_a_source_restored_with_all_its_trails_stop(rig, tmp_path):
    def while_down(copy_cluster, origin, destination):
        for role in ("capture hq", "hub"):
            rig.roles[role].stop()
        rig.source_cluster.stop()
        copy_cluster()
        shutil.rmtree(destination, ignore_errors=True)
        shutil.copytree(origin, destination)
        rig.source_cluster.start()
        rig.start_role("capture hq", "hub")

    rig.replicate(ROLES)
    while_down(rig.source_cluster.back_up, rig.data, tmp_path / "copy")
    rig.source.script("insert into ping values ('n', 1), ('s', 1);" * 100)
    rig.wait()
    while_down(rig.source_cluster.restore, tmp_path / "copy", rig.data)
    rig.wait_for_state("spokes", "n", "stopped")
    assert follow_hint(rig, rig.wait(expect=1).stderr) == [RESET]
    rig.assert_exact()


def test_a_table_is_published_only_while_no_transaction_writes_to_it(rig):
    """Older servers lose the rows of a transaction that is writing while its table is added."""
    rig.source.query("create table late (id int primary key)")
    rig.replicate()
    rig.tables["public.late"] = {}
    with rig.source.session() as writer:
        writer.query("begin; insert into late values (1)")
        prepare = rig.start("prepare")
        wait_until(lambda: "waits for a lock" in prepare.stderr, "prepare waits")
        assert not rig.source.query("select 1 from pg_publication_tables where tablename = 'late'")
        writer.query("insert into late values (2); commit")
        prepare.finish()
        rig.restart()
        rig.wait()
        writer.query("insert into late values (3)")
    rig.assert_exact()


@pytest.mark.parametrize("roles", [("run",), ROLES], ids=["run", "apart"])
@pytest.mark.in_ci("apart")
def test_a_reset_needs_no_restart_and_may_be_repeated(rig, roles):
    rig.replicate(roles)
    rig.north.query("delete from ping")
    for _ in range(2):
        rig.command("prepare", "--reset")
        rig.source.query("insert into ping values ('s', 1)")
        rig.assert_exact()
    loaded = row_versions(rig.north, "ping")
    rig.restart(roles[1 % len(roles)])
    rig.assert_exact()
    assert row_versions(rig.north, "ping") == loaded


@pytest.mark.own_source
@pytest.mark.parametrize("lost, since", [(1, 0), (1, 1), (1, 3000), (0, 3000)],
                         ids=["behind", "level", "ahead", "ahead-of-idle"])
@pytest.mark.in_ci("behind", "ahead")
def test_a_source_that_is_restored_from_a_copy_stops_capture(rig, lost, since):
    """It has the same identifier and timeline, and may already have written past the trail's end."""
    rig.replicate(ROLES)
    rig.roles["capture hq"].stop()
    rig.source_cluster.stop()
    rig.source_cluster.back_up()
    rig.source_cluster.start()
    rig.start_role("capture hq")
    rig.source.script("insert into ping values ('n', 1);" * lost)
    rig.source_cluster.admin.query("create table churn as select generate_series(1, 100)")
    lsn = rig.source.value("select pg_current_wal_lsn()")
    wait_until(lambda: rig.slot_has_passed(lsn), "capture has read all")
    rig.roles["capture hq"].stop()

    rig.source_cluster.stop()
    rig.source_cluster.restore()
    rig.source_cluster.start()
    rig.source.script("insert into ping values ('n', 2);" * since)
    rig.start_role("capture hq")
    assert_stops_until_reset(rig, "the source has gone back")


def test_another_server_under_the_same_dsn_stops_capture(rig):
    rig.replicate(ROLES)
    rig.roles["capture hq"].stop()
    with closing(Cluster(**SETTINGS)) as other:
        rig.source = other.create_database("hq")
        rig.source.script(PINGS + "insert into ping values ('n', 7);")
        rig.add_source("hq", rig.source, rig.tables)
        rig.command("prepare")
        rig.start_role("capture hq")
        assert_stops_until_reset(rig, "another server")
        rig.stop()


def fail_over(rig, standby):
    standby.admin.query("select pg_promote()")
    rig.source = rig.sources["hq"] = Database(standby, rig.source.name)
    rig.source.query("insert into ping values ('n', 2)")


def point_at_both(rig, standby):
    primary = rig.source_cluster
    rig.config["sources"]["hq"]["dsn"] = (f"host=127.0.0.1,127.0.0.1 port={standby.port.number},{primary.port.number} "
                                          f"dbname={rig.source.name} user=postgres password={primary.password}")


@pytest.mark.since(17)
@pytest.mark.own_source
@pytest.mark.parametrize("has_all", [True, False], ids=["has-all", "behind"])
def test_a_promoted_standby_takes_over_if_it_has_all_that_was_captured(rig, has_all):
    with closing(Cluster(rig.source_cluster, sync_replication_slots="on", hot_standby_feedback="on")) as standby:
        point_at_both(rig, standby)
        if has_all:
            rig.source.script("alter system set synchronized_standby_slots = standby; select pg_reload_conf();")
        rig.replicate()
        loaded = row_versions(rig.north, "ping")
        wait_until(lambda: rig.source.query("select pg_log_standby_snapshot()") and standby.admin.query(
            "select 1 from pg_replication_slots where synced and not temporary"), "the standby has the slot")
        if not has_all:
            standby.stop()
        rig.source.query("insert into ping values ('n', 1)")
        rig.wait()
        rig.source_cluster.crash()
        if not has_all:
            standby.start()
        fail_over(rig, standby)

        if has_all:
            rig.assert_exact()
            rig.restart()
            rig.source.query("insert into ping values ('n', 3)")
            rig.assert_exact()
            assert row_versions(rig.north, "ping", "n = 0") == loaded
        else:
            rig.wait_for_state("sources", "hq", "stopped")
            assert_stops_until_reset(rig, "has failed over")
        rig.stop()


@pytest.mark.own_source
def test_a_promoted_standby_without_the_slot_stops_capture(rig):
    with closing(Cluster(rig.source_cluster)) as standby:
        point_at_both(rig, standby)
        rig.replicate()
        rig.source_cluster.stop()
        fail_over(rig, standby)
        rig.wait_for_state("sources", "hq", "stopped")
        assert_stops_until_reset(rig, "has been dropped")
        rig.stop()


@pytest.mark.parametrize("role", ["hub", "capture hq", "run"])
@pytest.mark.in_ci("hub", "capture hq")
def test_a_role_that_is_started_twice_refuses_and_disturbs_nothing(rig, role):
    rig.replicate(ROLES)
    loaded = row_versions(rig.north, "ping")
    assert "already running" in rig.command(*role.split(), expect=1).stderr
    rig.source.query("insert into ping values ('n', 1)")
    rig.assert_exact()
    assert row_versions(rig.north, "ping", "n = 0") == loaded


@pytest.mark.parametrize("role", ["capture hq", "spoke n"])
def test_a_second_agent_under_one_name_is_refused_while_the_first_lives(rig, tmp_path, role):
    rig.replicate(ROLES)
    loaded = row_versions(rig.north, "ping")
    shutil.copytree(rig.data / "certs", tmp_path / "data/certs")
    shutil.copy(rig.config_path, tmp_path)
    second = rig.start(*role.split(), "-c", str(tmp_path / rig.config_path.name))
    wait_until(lambda: "is already connected" in second.stderr, "the second is told why")
    rig.source.query("insert into ping values ('n', 1)")
    rig.assert_exact()
    assert row_versions(rig.north, "ping", "n = 0") == loaded
    assert "has no connection" not in rig.roles[role].stderr.partition("has reached the hub")[2]

    rig.roles[role].kill()
    rig.source.query("insert into ping values ('n', 2)")
    rig.assert_exact()
