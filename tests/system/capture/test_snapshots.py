"""Taking a snapshot while the stream goes on, and estimating its size."""
import contextlib
import threading

import pytest

from support.host import wait_until
from system.rig import BY_ZONE, ITEMS, PINGS

TAKING = b"pg_current_snapshot(), pg_current_wal_insert_lsn()"
without_its_standby = pytest.mark.own_source(synchronous_standby_names="absent", synchronous_commit="local")


def replicate_through_proxy(rig, proxy_to):
    proxy = proxy_to(rig.source_cluster.port)
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn_at(proxy.port)
    rig.replicate()
    return proxy


@contextlib.contextmanager
def invisible_commit(source, statement):
    """The commit is in the log, but waits for a standby until the block ends."""
    with source.session() as writer, source.session() as observer:
        writer.query("set synchronous_commit = on")
        pid = writer.value("select pg_backend_pid()")
        commit = threading.Thread(target=writer.query, args=(statement,))
        commit.start()
        try:
            event = "select wait_event from pg_stat_activity where pid = %s"
            wait_until(lambda: observer.value(event, pid) == "SyncRep", "the commit waits")
            yield pid
        finally:
            observer.query("select pg_cancel_backend(%s)", pid)
            commit.join()


def test_a_resync_ends_and_the_stream_goes_on_while_some_writer_is_open_all_the_time(rig):
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    rig.replicate()
    with rig.source.session() as first, rig.source.session() as second:
        first.query("begin; insert into ping values ('n', 1)")
        resync = rig.start("resync", "n", "public.ping")
        rig.wait_for_log("run", f"pid {first.value('select pg_backend_pid()')}")
        rig.source.query("alter table item add note text; update item set note = 'meanwhile'")
        rig.assert_exact("s")
        second.query("begin; insert into ping values ('n', 2)")
        first.query("commit")
        resync.finish()
        assert rig.north.column("select n from ping") == [1]
        second.query("commit")
    rig.assert_exact()
    assert "temporary slot" not in rig.roles["run"].stderr


@without_its_standby
def test_a_snapshot_is_used_only_if_it_sees_no_commit_after_one_that_it_does_not_see(rig, proxy_to):
    """The commits come just before the snapshot is taken, while the stream waits. The table has no key, so a row that
    arrives twice stays twice."""
    rig.define(PINGS, ping=BY_ZONE)
    proxy = replicate_through_proxy(rig, proxy_to)
    pending = []

    def commit_before_the_snapshot(request):
        while TAKING in request and pending:
            pending.pop(0)()
        return request

    proxy.edit_requests = commit_before_the_snapshot
    with contextlib.ExitStack() as hanging, rig.source.session() as other:
        def hang(number):
            return hanging.enter_context(invisible_commit(rig.source, f"insert into ping values ('n', {number})"))

        pending += [lambda: other.query("insert into ping values ('n', 1)"), lambda: hang(2), lambda: hang(3)]
        rig.command("resync", "n")
        rig.wait()
        assert sorted(rig.north.column("select n from ping")) == [1, 2, 3]
        hanging.close()

        pending += [lambda: hang(4), lambda: other.query("insert into ping values ('n', 5)")]
        resync = rig.start("resync", "n")
        rig.wait_for_log("run", "cannot begin a load before the end of")
    resync.finish()
    rig.assert_exact()


@pytest.mark.slow
@without_its_standby
def test_a_table_is_not_read_while_a_commit_that_has_locked_it_is_streamed_but_invisible(rig):
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    rig.replicate()
    with invisible_commit(rig.source, "update item set qty = 7 where id = 1; lock table ping") as pid:
        wait_until(lambda: rig.north.value("select qty from item where id = 1") == 7, "the commit reaches the spoke")
        rig.restart()
        resync = rig.start("resync", "n")
        rig.wait_for_log("run", f"public.item is locked on the source by pid {pid}")
    resync.finish()
    rig.assert_exact()


@pytest.mark.slow
@without_its_standby
def test_a_temporary_slot_gives_the_snapshot_if_commits_always_become_visible_out_of_order(rig, proxy_to):
    rig.define(PINGS, ping=BY_ZONE)
    proxy = replicate_through_proxy(rig, proxy_to)
    with contextlib.ExitStack() as hanging, rig.source.session() as other:
        def commit_out_of_order(request):
            if TAKING in request:
                hanging.enter_context(invisible_commit(rig.source, "insert into ping values ('n', 1)"))
                other.query("insert into ping values ('n', 2)")
            elif b"ROLLBACK\0" in request:
                hanging.close()
            return request

        proxy.edit_requests = commit_out_of_order
        rig.command("resync", "n")
    assert "temporary slot" in rig.roles["run"].stderr
    rig.assert_exact()


def test_the_total_of_a_load_is_close_for_tables_that_were_never_analysed(rig, proxy_to):
    """Each kind of table has 2,000 rows, so a wrong estimate of any one shows."""
    rig.define("""
        create table a_wide (id int primary key, note text) with (autovacuum_enabled = off);
        create table b_toasted (id int primary key, note text) with (autovacuum_enabled = off);
        alter table b_toasted alter note set storage external;
        create table c_parted (id int, note text) partition by hash (id);
        create table c_0 partition of c_parted for values with (modulus 2, remainder 0) with (autovacuum_enabled = off);
        create table c_1 partition of c_parted for values with (modulus 2, remainder 1) with (autovacuum_enabled = off);
        insert into a_wide select g, repeat('w', 1000) from generate_series(1, 2000) g;
        insert into b_toasted select g, repeat('t', 2500) from generate_series(1, 2000) g;
        insert into c_parted select g, repeat('p', 300) from generate_series(1, 2000) g;""",
               a_wide={}, b_toasted={}, c_parted={})
    proxy = replicate_through_proxy(rig, proxy_to)
    proxy.hold_at(rb"copy .*b_toasted")
    verify = rig.start("verify", "n")
    wait_until(lambda: rig.status(rig.routine_binary()).sources["hq"].get("load", {}).get("rows"), "rows are counted")
    assert 5400 <= rig.status().sources["hq"]["load"]["estimated_rows"] <= 6600
    proxy.release()
    verify.finish()
