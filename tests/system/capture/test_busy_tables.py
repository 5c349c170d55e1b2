"""A table that the application locks or truncates holds up no other table."""
import threading

import pytest

from support.background import Background
from support.host import wait_until
from system.kinds import on_each_kind
from system.lock_waits import run_unhindered
from system.rig import BY_ZONE, ITEMS

CUSTOMERS = """
    create table cust (id int primary key, zone text, note text);
    create table stage (id int primary key, cust int references cust);
    create table detail (stage int references stage, amount int);
    insert into cust select g, (array['n', 's'])[g % 2 + 1], repeat(md5(g::text), 30) from generate_series(1, 1000) g;
    insert into stage values (1, 1), (2, 2);
    insert into detail values (1, 10), (2, 20), (2, 20);"""
FOLLOWING = {"cust": BY_ZONE, "stage": {"follow": "public.cust"}, "detail": {"follow": "public.stage"}}
# `large` has many blocks of rows, and is read between `item` and `last`.
LARGE = """
    create table large (id int primary key, zone text, note text);
    insert into large select g, (array['n', 's'])[g % 2 + 1], repeat(md5(g::text), 30) from generate_series(1, 24000) g;
    create table last (id int primary key, zone text);
    insert into last values (1, 'n'), (2, 's');"""


def count(target, table):
    return target.value(f"select count(*) from {table}") if target.has_table(table) else None


def read_through_proxy(rig, proxy_to):
    proxy = proxy_to(rig.source_cluster.port)
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn_at(proxy.port)
    return proxy


def test_a_lock_that_stays_delays_only_its_table_and_those_that_follow_it(rig):
    """The lock's transaction has an xid, and so has the writer that waits behind it."""
    rig.define(CUSTOMERS + ITEMS, item=BY_ZONE, **FOLLOWING)
    rig.prepare()
    with rig.source.session() as locker, rig.source.session() as writer:
        pid = locker.value("select pg_backend_pid()")
        locker.query("begin; lock table stage")
        write = threading.Thread(target=writer.query,
                                 args=("insert into item values (5, 'n', 50); insert into stage values (3, 4)",))
        write.start()
        try:
            rig.start_role("run")
            wait_until(lambda: count(rig.north, "cust") == 500 and count(rig.north, "item") == 2, "the others load")
            cause = f"public.stage is locked on the source by pid {pid}"
            assert cause in rig.command("status", expect=None).stdout
            assert cause in rig.wait(expect=1, seconds=1).stderr

            rig.north.query("update item set qty = 0 where id = 1")
            verified = rig.command("verify", "n", "--repair", expect=1).output
            assert cause in verified and "public.detail" in verified
            assert rig.north.value("select qty from item where id = 1") == 10
            rig.command("resync", "n", "public.item")
            assert rig.copied_tables().count("public.cust") <= 3, "once each for the row store, the load and `verify`"

            rig.tables["public.item"]["where"] += " and id > 1"
            rig.reload()
            wait_until(lambda: rig.north.column("select id from item") == [2], "the rule changes")
        finally:
            locker.query("commit")
            write.join()
    rig.assert_exact()
    assert "locked" not in rig.command("status", expect=None).stdout


def test_a_small_table_that_is_truncated_again_and_again_loads_behind_its_large_parent(rig, proxy_to):
    """It is truncated whenever the parent is read."""
    rig.define(CUSTOMERS, **FOLLOWING)
    rig.prepare()
    refill = ("set local lock_timeout = '10s'; truncate stage, detail; insert into stage values (1, 1), (2, 2);"
              "insert into detail values (1, 10), (2, 20)")

    def truncate_before_the_parent(request):
        if b'COPY "public"."cust"' in request:
            application.query(refill)
        return request

    with rig.source.session() as application:
        read_through_proxy(rig, proxy_to).edit_requests = truncate_before_the_parent
        rig.start_role("run")
        rig.assert_exact()
        rig.command("verify")
    assert "public.stage was truncated" in rig.roles["run"].stderr


@pytest.mark.slow
@pytest.mark.parametrize(("statement", "polls"), [("truncate stage, detail", False), ("truncate stage, detail", True),
                                                  ("lock table stage; select pg_sleep(0.8)", False)])
def test_all_tables_load_and_verify_beside_a_statement_each_second(rig, proxy_to, statement, polls):
    rig.define(CUSTOMERS, **FOLLOWING)
    rig.config["sources"]["hq"]["event_trigger"] = not polls
    rig.prepare()
    read_through_proxy(rig, proxy_to).bytes_per_second = 500_000
    pause = 0.2 if "sleep" in statement else 1
    with rig.source.session() as application, Background(lambda: run_unhindered(application, statement), pause):
        rig.start_role("run")
        rig.wait()
        rig.command("verify")
    rig.assert_exact()


def interrupt_large(rig, proxy, start):
    """Locks `large` once some of its rows have been read, and returns with the lock held. The rest is more than the
    sockets can buffer, so the source is still sending it."""
    proxy.bytes_per_second = 2_000_000
    goal = proxy.passed_bytes + 2_000_000
    result = start()
    wait_until(lambda: proxy.passed_bytes > goal, "a part of the table has been read")
    proxy.bytes_per_second = 200_000
    rig.source.query("begin; set local lock_timeout = '30s'; lock table large")
    proxy.bytes_per_second = float("inf")
    return result


@pytest.mark.slow
@on_each_kind
def test_a_table_that_gives_way_in_the_middle_keeps_its_old_rows_while_the_others_go_on(rig, proxy_to, target_kind):
    rig.define(ITEMS + LARGE, item=BY_ZONE, large=BY_ZONE, last=BY_ZONE)
    del rig.config["spokes"]["s"], rig.spokes["s"]
    rig.prepare()
    proxy = read_through_proxy(rig, proxy_to)

    interrupt_large(rig, proxy, lambda: rig.start_role("run"))
    wait_until(lambda: count(rig.north, "last") == 1, "the next table loads")
    assert count(rig.north, "item") == 2 and not count(rig.north, "large")
    assert "the copy of public.large makes way" in rig.roles["run"].stderr
    rig.source.query("commit")
    rig.wait()

    rig.config["spokes"]["n"]["vars"]["zone"] = "s"
    interrupt_large(rig, proxy, lambda: rig.start("reload"))
    wait_until(lambda: rig.north.column("select zone from last") == ["s"], "the next table gets its new rule")
    assert set(rig.north.column("select zone from item")) == {"s"}
    assert rig.north.query("select zone, count(*) from large group by zone") == [("n", 12000)]
    rig.source.query("commit")
    rig.wait()

    rig.north.query("delete from last")
    rig.north.query("delete from large where id = 1")
    verify = interrupt_large(rig, proxy, lambda: rig.start("verify", "--repair"))
    assert "public.large is locked on the source" in verify.finish(expect=1).output
    assert count(rig.north, "last") == 1
    rig.source.query("commit")
    rig.command("verify", "--repair")
    rig.assert_exact()
    assert list(rig.load_reasons()) == ["public.large"]


@pytest.mark.slow
@pytest.mark.parametrize("polls", [False, True])
def test_locks_on_tables_of_every_shape_block_neither_the_plan_nor_the_first_cut(rig, polls):
    rig.define(ITEMS + """
        create table part (id serial, zone text default 'n', twice int generated always as (id * 2) stored)
            partition by list (zone);
        create table part_n partition of part for values in ('n');
        create table part_s partition of part for values in ('s');
        create table parent (id int, zone text, size int generated always as (length(zone)) stored, target regclass,
                             price money, object oid);
        create table child (extra int) inherits (parent);
        create table counter (id serial primary key);
        create index on part (lower(zone)) where id > 0;
        insert into part (zone) values ('n'), ('s');
        insert into child (id, zone) values (1, 'n');""", item=BY_ZONE, part=BY_ZONE, parent=BY_ZONE, counter={})
    rig.config["sources"]["hq"]["event_trigger"] = not polls
    rig.prepare()
    with rig.source.session() as locker:
        locker.query("begin; lock table part, parent; truncate counter restart identity")
        rig.start_role("run")
        wait_until(lambda: count(rig.north, "item") == 2, "the other table loads")
        waiter = rig.start("wait")
        rig.north.query("delete from item")
        rig.command("verify", "--repair", expect=1)
        assert count(rig.north, "item") == 2 and waiter.status is None
        locker.query("commit")
    rig.assert_exact()


@pytest.mark.slow
def test_a_table_that_may_name_a_locked_new_table_waits_for_it_without_being_read_again(rig):
    rig.define(ITEMS + "create table a_note (id int primary key, about regclass);"
               "insert into a_note values (1, 'item');", a_note={}, item=BY_ZONE)
    rig.prepare()
    with rig.source.session() as locker:
        locker.query("begin; lock table item")
        rig.start_role("run")
        rig.wait_for_log("run", "leaves public.a_note for the next load")
        rig.wait(expect=1, seconds=4)
        assert rig.copied_tables() == ["public.a_note"]
        locker.query("commit")
    rig.assert_exact()


@pytest.mark.slow
@pytest.mark.parametrize("change", [
    "drop index last_zone",
    "alter table last alter at type timestamptz",
    "alter table last rename to former; alter table spare rename to last",
])
def test_a_table_that_is_altered_before_its_turn_is_read_from_a_later_snapshot(rig, proxy_to, change):
    rig.define(ITEMS + """
        create table last (id int, zone text, at timestamp) partition by list (zone);
        create table last_all partition of last default;
        create index last_zone on last (zone);
        create table spare (id int primary key, zone text);
        insert into last values (1, 'n', '2024-01-01');""", item=BY_ZONE, last=BY_ZONE)
    rig.prepare()
    proxy = read_through_proxy(rig, proxy_to)
    proxy.hold_at(rb"copy .*item")
    rig.start_role("run")
    proxy.wait_until_holding()
    rig.source.query(f"set local timezone = 'UTC'; {change}")
    proxy.release()
    rig.wait_for_log("run", "public.last was altered")
    if "rename" in change:
        rig.source.query("alter table last rename to spare; alter table former rename to last")
        rig.command("prepare")
    rig.assert_exact()
    assert rig.copied_tables().count("public.item") == 1


@pytest.mark.slow
def test_a_writer_that_stays_open_delays_only_the_tables_that_it_has_written(rig):
    """`detail` has no key, so a row that arrives twice stays twice."""
    rig.define(CUSTOMERS + ITEMS, item=BY_ZONE, **FOLLOWING)
    rig.prepare()
    with rig.source.session() as writer:
        pid = writer.value("select pg_backend_pid()")
        writer.query("begin; select from item for update; insert into detail values (1, 30)")
        rig.start_role("run")
        wait_until(lambda: count(rig.north, "cust") == 500 and count(rig.north, "item") == 2, "the others load")
        assert f"public.detail is locked on the source by pid {pid}" in rig.command("status", expect=None).stdout
        assert not count(rig.north, "detail")
        rig.command("resync", "n", "public.item")
        writer.query("update item set qty = 77; commit")
    rig.assert_exact()


@pytest.mark.slow
def test_a_table_that_always_has_a_long_writer_loads_in_the_end(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    with rig.source.session() as first, rig.source.session() as second:
        first.query("begin; insert into item values (5, 'n', 50)")
        resync = rig.start("resync", "n")
        rig.wait_for_log("run", "public.item is locked on the source")
        second.query("begin; insert into item values (6, 'n', 60)")
        first.query("commit; begin")
        second.query("select pg_sleep(8)")
        first.query("insert into item values (7, 'n', 70)")
        second.query("commit")
        resync.finish()
        assert count(rig.north, "item") == 4
        first.query("commit")
    rig.assert_exact()
