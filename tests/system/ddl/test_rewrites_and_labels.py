"""Renamed labels and rewrites change rows without logging them. No later change may be applied to the old rows."""
import pytest

from support.host import wait_until
from system.rig import BY_ZONE, ITEMS

JOBS = """create type state as enum ('new', 'paid', 'due'); create type step as (state state);
          create table job (id int primary key, state state, steps step[]); insert into job values (1, 'new');"""
RENAME = "alter type state rename value '{}' to '{}';"
SWAP = RENAME.format("paid", "x") + RENAME.format("new", "paid") + RENAME.format("x", "new")
MIGRATIONS = {"renamed": RENAME.format("paid", "settled"), "swapped": SWAP,
              "used again": RENAME.format("paid", "legacy") + "alter type state add value 'paid';"}


@pytest.fixture(params=[False, True], ids=["trigger", "polling"])
def jobs(rig, request):
    rig.config["sources"]["hq"]["event_trigger"] = not request.param
    rig.define(JOBS, job={})
    rig.replicate()


@pytest.mark.parametrize("migration", MIGRATIONS.values(), ids=MIGRATIONS)
@pytest.mark.in_ci("trigger-renamed", "trigger-used again", "polling-swapped")
def test_a_label_that_is_renamed_under_an_open_transaction_arrives_by_its_new_name(rig, jobs, migration):
    with rig.source.session() as writer, rig.source.session() as nested:
        writer.query("begin; insert into job values (2, 'paid')")
        nested.query("begin; insert into job values (3, null, '{(paid)}')")
        rig.source.script(migration)
        writer.query("commit")
        nested.query("commit")
    rig.assert_exact()
    assert "stopped" not in rig.roles["run"].stderr


def test_a_transaction_that_was_open_and_wrote_another_label_needs_no_load(rig, mode):
    rig.define(JOBS, job={})
    rig.replicate()
    with rig.source.session() as writer:
        writer.query("begin; insert into job values (2, 'due')")
        rig.source.script(MIGRATIONS["used again"])
        writer.query("commit")
    rig.wait()
    rig.deliver("insert into job values (3, 'paid'), (4, 'legacy')", mode)
    rig.assert_exact()
    assert rig.copied_tables() == ["public.job"]


def test_labels_that_are_swapped_and_swapped_back_between_polls_keep_their_rows(rig, jobs, mode):
    rig.deliver(SWAP + "insert into job values (2, 'paid');" + SWAP, mode)
    rig.assert_exact()


def test_a_label_that_is_renamed_during_a_load_has_its_table_copied_again(rig):
    rig.define(JOBS + "create table big as select n, repeat('x', 100) pad from generate_series(1, 300000) n",
               big={}, job={})
    rig.prepare()
    rig.start_role("run")
    wait_until(lambda: rig.source.query("select from pg_stat_progress_copy where relid = 'big'::regclass"), "it copies")
    rig.source.script(SWAP)
    rig.assert_exact()


def test_a_label_that_is_added_beside_an_open_migration_needs_no_load(rig):
    rig.define(JOBS, job={})
    rig.replicate()
    with rig.source.session() as migration:
        migration.query("begin; alter table job add note text")
        rig.source.script(MIGRATIONS["used again"])
        migration.query("commit")
    rig.source.query("insert into job values (2, 'paid', null, 'x'), (3, 'legacy', null, 'y')")
    rig.assert_exact()
    assert rig.copied_tables() == ["public.job"]
    assert rig.north.value("select enum_range(null::state)::text") == "{new,legacy,due,paid}"


@pytest.mark.parametrize("change", ["alter table item alter qty type int using qty * 100",
                                    "alter table item drop qty; alter table item add qty int default 0"])
def test_without_the_trigger_no_change_is_applied_to_outdated_rows(rig, mode, change):
    rig.config["sources"]["hq"]["event_trigger"] = False
    rig.define(ITEMS + "create table other (id int primary key)", item=BY_ZONE, other={})
    rig.replicate()
    before = rig.north.query("table item order by id")
    with rig.source.session() as writer:
        writer.query("begin; create type held as enum (); drop type held")  # holds the load back
        rig.deliver(f"begin; {change}; update item set qty = qty + 1 where id = 1; commit;"
                    "insert into other values (1)", mode)
        wait_until(lambda: rig.north.query("table other"), "the next commit arrives")
        assert rig.north.query("table item order by id") == before
        writer.query("commit")
    rig.assert_exact()


@pytest.mark.parametrize("change", [
    "alter table item rename to x; alter table other rename to item; alter table x rename to other",
    "alter table item drop qty"], ids=["swap", "drop"])
def test_a_poll_takes_no_definition_that_a_later_statement_has_changed(rig, proxy_to, change):
    rig.source.script(ITEMS + "create table other (id int primary key)")
    rig.tables["public.*"] = {}
    rig.config["sources"]["hq"]["event_trigger"] = False
    proxy = proxy_to(rig.source_cluster.port)
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn_at(proxy.port)
    rig.replicate()
    proxy.hold_at(rb"begin; set local lock_timeout = 500")
    rig.source.query("create index on item (zone)")
    waiter = rig.start("wait")
    proxy.wait_until_holding()
    rig.source.script("update item set qty = 0;" + change)
    proxy.release()
    waiter.finish()
    rig.assert_exact()
    assert "stopped" not in rig.roles["run"].stderr
