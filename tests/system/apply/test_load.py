"""The first load, and where it meets the stream."""
import subprocess
import threading

import pytest

from support.host import wait_until
from support.postgres import program
from system.lock_waits import run_unhindered
from system.rig import BY_ZONE, ITEM_TABLE, ITEMS, PINGS, row_versions

CHANGE_BRANCH = r"""
\set account random(1, 200000)
update pgbench_accounts set bid = 3 - bid where aid = :account;
"""


def test_a_load_under_pgbench_is_exact_while_accounts_change_branch(rig, tmp_path):
    pgbench = program("pgbench")
    subprocess.run([pgbench, "--initialize", "--scale=2", "--quiet", rig.source.dsn], check=True)
    rig.tables["public.*"] = {"where": "bid % 2 = spoke.shard"}
    rig.prepare()
    script = tmp_path / "change_branch.sql"
    script.write_text(CHANGE_BRANCH)

    def wait_for_traffic():
        goal = rig.source.value("select count(*) + 200 from pgbench_history")
        wait_until(lambda: rig.source.value("select count(*) from pgbench_history") >= goal, "pgbench has written")

    with subprocess.Popen([pgbench, "--no-vacuum", "--client=3", "--rate=400", "--time=600", "--random-seed=1",
                           "--builtin=tpcb-like@2", f"--file={script}@1", f"{rig.source.dsn} application_name=pgbench"]
                          ) as traffic:
        try:
            wait_for_traffic()
            rig.start_role("run")
            rig.wait()
            wait_for_traffic()
            assert traffic.poll() is None
        finally:
            traffic.terminate()
    wait_until(lambda: not rig.source.query("select 1 from pg_stat_activity where application_name = 'pgbench'"),
               "pgbench's sessions have ended")
    rig.assert_exact()


def test_a_created_table_has_its_keys_and_indexes_but_no_foreign_keys_or_triggers(rig):
    rig.source.script("""
        create schema shop;
        create table shop.maker (id int primary key);
        create table shop.part (id int primary key, zone text not null, code varchar(8) unique, price numeric(6, 2),
                                maker int references shop.maker);
        create index part_dear on shop.part (lower(code), price desc) where price > 100;
        create trigger quiet before update on shop.part
            for each row execute function suppress_redundant_updates_trigger();""")
    rig.tables.update({"shop.maker": {}, "shop.part": BY_ZONE})
    rig.replicate()

    for query in ("select indexdef from pg_indexes where schemaname = 'shop' order by 1",
                  "select conname, contype from pg_constraint where connamespace = 'shop'::regnamespace "
                  "and contype in ('p', 'u') order by 1",
                  "select attname, format_type(atttypid, atttypmod), attnotnull from pg_attribute "
                  "where attrelid = 'shop.part'::regclass and attnum > 0 order by attnum"):
        assert rig.north.query(query) == rig.source.query(query)
    assert not rig.north.query("select 1 from pg_trigger where tgrelid = 'shop.part'::regclass")


def test_a_spoke_records_what_it_created_and_nothing_else(rig):
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    rig.north.script(ITEM_TABLE)
    rig.replicate()
    created = "select schema_name, object_name, source from trailhub.created_objects where kind = 'table' order by 2"
    assert rig.north.query(created) == [("public", "ping", "hq")]
    assert rig.south.query(created) == [("public", "item", "hq"), ("public", "ping", "hq")]


def test_a_table_with_the_sites_own_rows_is_refused_until_the_operator_says_replace(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.north.script(ITEM_TABLE + "insert into item values (99, 'n', 0);")
    rig.prepare()
    rig.start_role("run")

    message = rig.wait(expect=1).output
    assert "public.item" in message and "load:" in message
    assert rig.north.column("select id from item") == [99]
    rig.assert_exact("s")

    rig.config["spokes"]["n"]["load"] = "replace"
    rig.restart()
    rig.assert_exact()


def test_load_replace_replaces_only_once(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.north.script(ITEM_TABLE + "insert into item values (1, 'n', 0), (3, 's', 30), (99, 'n', 0);")
    rig.config["spokes"]["n"]["load"] = "replace"
    rig.replicate()
    rig.assert_exact()

    loaded = row_versions(rig.north, "item")
    rig.restart()
    rig.wait()
    assert row_versions(rig.north, "item") == loaded


def test_load_none_adopts_a_table_with_rows_from_prepare_on_and_loads_an_empty_one(rig):
    rig.define(ITEMS + PINGS + "insert into ping values ('n', 1);", item=BY_ZONE, ping=BY_ZONE)
    rig.north.script(ITEMS + PINGS + "delete from item where zone = 's';")
    rig.config["spokes"]["n"]["load"] = "none"
    adopted = row_versions(rig.north, "item", "id = 1")
    rig.prepare()
    rig.source.script("update item set zone = 'n' where id = 3; delete from item where id = 2;"
                      "insert into ping values ('n', 2);")
    rig.start_role("run")
    rig.assert_exact()
    assert row_versions(rig.north, "item", "id = 1") == adopted


def test_a_transaction_that_is_open_as_the_load_starts_arrives_once(rig):
    """Unless the snapshot and the stream meet at one point, such a commit is in both or in neither. Waiting for it
    must outlast the database's own timeouts."""
    rig.define(PINGS + "insert into ping values ('n', 0);", ping=BY_ZONE)
    rig.prepare()
    rig.source.set_defaults(statement_timeout="1s", idle_in_transaction_session_timeout="1s")
    with rig.source.session() as writer:
        writer.query("begin; insert into ping values ('n', 1)")
        rig.start_role("run")
        rig.wait_for_log("run", str(writer.value("select pg_backend_pid()")))
        rig.source.query("insert into ping values ('n', 2)")
        rig.wait(expect=1, seconds=2)
        writer.query("insert into ping values ('s', 3); commit")
    rig.assert_exact()


@pytest.mark.own_source(synchronous_standby_names="absent", synchronous_commit="local")
def test_a_second_load_does_not_undo_a_commit_that_queries_cannot_see_yet(rig):
    """A commit that waits for a standby is already in the stream, while a fresh snapshot still shows the old row."""
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    quantity = "select qty from item where id = 1"
    with rig.source.session() as writer:
        writer.query("set synchronous_commit = on")
        pid = writer.value("select pg_backend_pid()")
        commit = threading.Thread(target=writer.query, args=("update item set qty = 7 where id = 1",))
        commit.start()
        try:
            wait_until(lambda: rig.north.value(quantity) == 7, "the commit reaches the spoke")
            assert rig.source.value(quantity) == 10
            rig.command("resync", "n", "--timeout", "2", expect=None)
            assert rig.north.value(quantity) == 7
        finally:
            rig.source.query("select pg_cancel_backend(%s)", pid)
            commit.join()
    rig.assert_exact()


def change_behind_the_first_snapshot(rig, proxy_to, change):
    """Starts `run`, and makes the change after the load has its snapshot and before it locks its tables."""
    rig.prepare()
    proxy = proxy_to(rig.source_cluster.port)
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn_at(proxy.port)
    proxy.hold_at(rb"set transaction snapshot")
    rig.start_role("run")
    proxy.wait_until_holding()
    rig.source.script(change)
    proxy.release()


def test_a_table_rewritten_after_the_snapshot_is_never_loaded_as_empty(rig, proxy_to):
    """To a snapshot from before a rewrite, the table has no rows."""
    rig.define(ITEMS, item=BY_ZONE)
    rig.on_targets(ITEM_TABLE.replace("qty int", "qty bigint"))
    change_behind_the_first_snapshot(rig, proxy_to, "alter table item alter qty type bigint")

    outcome = rig.wait(expect=None)
    if outcome.status != 0:
        assert "public.item" in outcome.output
        for spoke in rig.spokes:
            rig.command("resync", spoke)
    rig.assert_exact()


def test_a_load_gives_way_while_all_of_capture_waits_and_the_log_tells_why(rig, proxy_to):
    """The load waits for the proxy, between two statements. The `wait` has capture wait for a sequence."""
    rig.define(ITEMS + "create table counter (id serial primary key);", item=BY_ZONE, counter={})
    proxy = proxy_to(rig.source_cluster.port)
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn_at(proxy.port)
    rig.replicate()
    proxy.hold_at(rb"copy .*item")
    resync = rig.start("resync", "n", "public.item")
    proxy.wait_until_holding()
    logged = rig.source_cluster.log_path.stat().st_size
    with rig.source.session() as migration:
        migration.query("begin; truncate counter restart identity")
        waiter = rig.start("wait")
        wait_until(lambda: "lock timeout" in rig.source_cluster.log_path.read_text("latin-1")[logged:],
                   "capture waits for the sequence")
        run_unhindered(rig.source, "lock table item")
        migration.query("rollback")
    proxy.release()
    resync.finish()
    waiter.finish()
    rig.assert_exact()
    assert "the copy of public.item makes way for pid" in rig.roles["run"].stderr


def test_an_inheritance_parent_is_loaded_without_its_childrens_rows(rig):
    """A plain SELECT of the parent has them too, which would double them."""
    rig.define(ITEMS + "create table special () inherits (item); insert into special values (5, 'n', 50);",
               item=BY_ZONE, special=BY_ZONE)
    rig.replicate()
    rig.assert_exact()


def test_a_row_on_which_the_rule_fails_stops_the_spokes_until_it_is_gone(rig):
    rig.define(ITEMS + "create table odd (id int primary key, divisor int); insert into odd values (1, 1);",
               item=BY_ZONE, odd={"where": "id % divisor = spoke.shard"})
    rig.replicate()
    rig.source.query("insert into odd values (2, 0)")
    assert "public.odd" in rig.wait(expect=1).stderr
    rig.source.query("delete from odd where id = 2")
    rig.assert_exact()
