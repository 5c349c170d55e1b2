"""Capture and its slot: positions, acknowledgements and back-pressure."""
import signal

import pytest

from support.host import wait_until
from system.rig import BY_ZONE, PINGS, ROLES, commit_and_locate, row_versions

WALSENDER = """from pg_stat_replication join pg_replication_slots on active_pid = pid
               where database = current_database() and not temporary"""


@pytest.fixture(autouse=True)
def pings(rig):
    rig.define(PINGS + "insert into ping values ('n', 0);", ping=BY_ZONE)


def replicate_with_capture_on(rig, disk):
    rig.prepare()
    rig.start_role("hub", "spoke n", "spoke s")
    rig.start_role("capture hq", environment=disk.environment)
    rig.wait()


def wait_for_replies(rig, seconds):
    """Returns once capture has been answering the same walsender for that much longer."""
    pid, began = rig.source.query(f"select pid, now() {WALSENDER}")[0]

    def has_replied():
        replies = rig.source.column(f"select reply_time {WALSENDER} and pid = %s", pid)
        assert replies, "the source has dropped capture's connection"
        return replies[0] and (replies[0] - began).total_seconds() >= seconds

    wait_until(has_replied, "capture has replied")


def test_a_large_transaction_that_was_rolled_back_does_not_stop_capture(rig):
    """PostgreSQL 18 can send Stream Abort for it although streaming is off, and does so again at every restart."""
    rig.source.set_defaults(logical_decoding_work_mem="64kB")
    rig.replicate()
    rig.deliver("""begin;
                   savepoint inner_part;
                   insert into ping select 'n', g from generate_series(1, 100000) g;
                   rollback;
                   insert into ping values ('n', 1);""", "backlog")
    rig.assert_exact()


def test_interleaved_transactions_arrive_once_though_capture_restarts_after_each(rig):
    """Rows share positions and precede those of earlier commits, and one commit can start where the last one ended:
    only the exact end of a commit is safe to restart from."""
    rig.replicate(ROLES)
    loaded = row_versions(rig.north, "ping", "n = 0")

    def restart_capture_at(rows):
        wait_until(lambda: rig.north.value("select count(*) from ping") >= rows, f"the spoke has {rows} rows")
        rig.roles["capture hq"].kill()
        rig.start_role("capture hq")

    with rig.source.session() as first, rig.source.session() as second:
        first.query("begin; insert into ping values ('n', 1)")
        second.query("begin; insert into ping values ('n', 2)")
        rig.source.script("copy ping from stdin;\n" + "n\t3\n" * 500 + "\\.\n")
        restart_capture_at(501)
        second.query("commit")
        restart_capture_at(502)
        first.query("commit")
        restart_capture_at(503)
    rig.assert_exact()
    assert row_versions(rig.north, "ping", "n = 0") == loaded


def test_capture_passes_on_and_acknowledges_only_what_it_has_synced(rig, disk):
    """The source forgets what is acknowledged, so a power cut that takes capture's unsynced writes would lose it."""
    rig.source.set_defaults(wal_sender_timeout="4s")
    replicate_with_capture_on(rig, disk)
    loaded = row_versions(rig.north, "ping")
    disk.stall()
    lsn = commit_and_locate(rig.source, "insert into ping values ('n', 1)")
    disk.wait_until_stalled()
    wait_for_replies(rig, seconds=2)
    assert rig.source.value(f"select greatest(write_lsn, confirmed_flush_lsn) <= %s {WALSENDER}", lsn)
    assert rig.north.column("select n from ping") == [0]

    disk.kill(rig.roles["capture hq"])
    disk.cut_power(rig.data / "capture")
    rig.start_role("capture hq")
    rig.assert_exact()
    assert row_versions(rig.north, "ping", "n = 0") == loaded


@pytest.mark.own_source
def test_a_crash_of_the_source_repeats_nothing(rig):
    """A slot's position is saved only now and then, so after a crash it offers old transactions again."""
    rig.replicate()
    lsn = commit_and_locate(rig.source, "insert into ping values ('n', 1)")
    rig.wait()
    wait_until(lambda: rig.slot_has_passed(lsn), "capture has acknowledged the row")
    applied = row_versions(rig.north, "ping")

    rig.source_cluster.crash()
    rig.wait_for_state("sources", "hq", "offline")
    rig.source_cluster.start()
    rig.source.query("insert into ping values ('n', 2)")
    rig.assert_exact()
    assert row_versions(rig.north, "ping", "n < 2") == applied


def test_the_slot_of_an_idle_source_keeps_up_with_other_databases(rig):
    """With no change of its own to acknowledge, a slot would hold the whole cluster's WAL. A restart must then not
    mistake the advanced slot for one that someone else has moved."""
    rig.replicate()
    loaded = row_versions(rig.north, "ping")
    neighbour = rig.new_database(rig.source_cluster, "neighbour")
    lsn = commit_and_locate(neighbour, "create table churn as select generate_series(1, 200000)")
    wait_until(lambda: rig.slot_has_passed(lsn), "the slot has passed the other database's writes")

    rig.roles["run"].kill()
    rig.start_role("run")
    rig.assert_exact()
    assert row_versions(rig.north, "ping") == loaded


@pytest.mark.own_source(wal_sender_timeout=0)
def test_the_source_can_shut_down_while_capture_is_connected(rig):
    """A shutdown waits until all that was sent is acknowledged, even if none of it was a change."""
    rig.replicate()
    rig.source_cluster.admin.query("create table churn as select generate_series(1, 10000)")
    rig.source_cluster.stop("fast")
    rig.source_cluster.start()
    rig.source.query("insert into ping values ('n', 1)")
    rig.assert_exact()


def test_capture_keeps_its_connection_while_its_disk_stalls(rig, disk):
    """A reader that falls silent under back-pressure is dropped after wal_sender_timeout, and a large transaction then
    starts over for ever."""
    rig.source.set_defaults(wal_sender_timeout="3s")
    replicate_with_capture_on(rig, disk)
    walsender = rig.source.value(f"select pid {WALSENDER}")
    disk.stall()
    rig.source.query("insert into ping values ('n', 1)")
    disk.wait_until_stalled()
    rig.source.query("insert into ping select repeat('x', 1000), g from generate_series(1, 100000) g")
    wait_for_replies(rig, seconds=7)
    disk.resume()
    rig.assert_exact()
    assert rig.source.value(f"select pid {WALSENDER}") == walsender


@pytest.mark.parametrize("role", ["hub", "spoke n"])
def test_a_frozen_role_holds_no_wal_on_the_source(rig, role):
    rig.replicate(ROLES)
    rig.roles[role].signal(signal.SIGSTOP)
    lsn = commit_and_locate(rig.source, "insert into ping select 'n', g from generate_series(1, 20000) g")
    wait_until(lambda: rig.slot_has_passed(lsn), "the slot has passed the rows")
    rig.roles[role].signal(signal.SIGCONT)
    rig.assert_exact()


@pytest.mark.own_source
def test_the_source_can_shut_down_before_capture_has_ever_reached_the_hub(rig):
    rig.prepare()
    rig.start_role("capture hq")
    wait_until(lambda: rig.source.query("select 1 from pg_stat_activity where backend_type = 'walsender'"),
               "capture has connected")
    rig.source.query("insert into ping values ('n', 1)")
    rig.source_cluster.stop()
    rig.source_cluster.start()
    rig.start_role("hub", "spoke n", "spoke s")
    rig.assert_exact()
