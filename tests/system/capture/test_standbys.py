"""The source's standbys: capture never takes the place of one, and tells when it has to wait for one."""
import json
import threading
from contextlib import closing, contextmanager

import pytest

from support.host import wait_until
from support.postgres import Cluster
from support.background import Background
from system.rig import BY_ZONE, PINGS, commit_and_locate


@pytest.fixture(autouse=True)
def pings(rig):
    rig.define(PINGS + "insert into ping values ('n', 0);", ping=BY_ZONE)


def reconfigure(source, name, value):
    source.query(f"alter system set {name} = %s", value)
    source.query("select pg_reload_conf()")
    wait_until(lambda: source.value(f"show {name}") == value, f"{name} has changed")


@contextmanager
def waiting_commit(rig):
    """Yields whether a synchronous commit still waits for its standby."""
    with rig.source.session() as writer:
        writer.query("set synchronous_commit = on")
        pid = writer.value("select pg_backend_pid()")
        commit = threading.Thread(target=writer.query, args=("insert into ping values ('n', -1)",))

        def waits():
            return rig.source.value("select wait_event = 'SyncRep' from pg_stat_activity where pid = %s", pid)

        commit.start()
        try:
            wait_until(lambda: waits() or not commit.is_alive(), "the commit waits")
            yield waits
        finally:
            rig.source.query("select pg_cancel_backend(%s)", pid)
            commit.join()


@pytest.mark.own_source(synchronous_commit="local", synchronous_standby_names="absent")
@pytest.mark.parametrize("names", ["*", 'ANY 1 (absent, "Trailhub capture HQ")'], ids=["any", "by-name"])
@pytest.mark.in_ci("any")
def test_capture_confirms_no_commit_when_it_matches_synchronous_standby_names_and_still_moves_its_slot(rig, names):
    rig.replicate()
    with waiting_commit(rig) as waits:
        reconfigure(rig.source, "synchronous_standby_names", names)
        with rig.source.session() as writer, Background(
                lambda: writer.query("insert into ping select 'n', g from generate_series(1, 20) g"), 0.005):
            lsn = commit_and_locate(rig.source, "insert into ping values ('n', 1)")
            wait_until(lambda: rig.slot_has_passed(lsn), "the slot has passed the commit")
        rig.wait()
        assert waits()
        assert not rig.source.query("select 1 from pg_stat_replication where sync_state <> 'async'")
    rig.assert_exact()
    assert rig.copied_tables() == ["public.ping"]
    assert "is now a synchronous standby" not in rig.source_cluster.log_path.read_text()


@pytest.mark.own_source(synchronous_commit="local", synchronous_standby_names="*")
def test_prepare_a_load_and_wait_need_no_standby(rig):
    rig.source.set_defaults(synchronous_commit="on")
    rig.replicate()
    rig.source.query("insert into ping values ('n', 1)")
    rig.command("resync", "n")
    rig.assert_exact()
    rig.roles["run"].stop()
    rig.command("unprepare")


@pytest.mark.since(17)
@pytest.mark.own_source
def test_capture_waits_for_an_absent_standby_and_says_so(rig):
    def notices():
        return {notice["kind"]: notice for notice in json.loads(rig.command("status", "--json").stdout)["notices"]}

    with closing(Cluster(rig.source_cluster)) as standby:
        reconfigure(rig.source, "synchronized_standby_slots", "standby")
        rig.replicate()
        standby.stop()
        rig.source.query("insert into ping values ('n', 1)")
        rig.wait_for_log("run", "waits for a standby")
        wait_until(lambda: "standby" in notices(), "status names the standby")
        assert "slot standby" in notices()["standby"]["message"]
        rig.restart()
        wait_until(lambda: "start that standby" in rig.command("status", expect=None).stdout, "it does after a start")
        assert "--reset" not in rig.logs()
        standby.start()
        rig.assert_exact()
        wait_until(lambda: "standby" not in notices(), "status has seen the standby")
        rig.stop()
