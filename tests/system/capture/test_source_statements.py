"""Statements that PostgreSQL would refuse because of a replica identity or a publication of ours."""
import subprocess

import pytest

from system.hints import follow_hint
from system.rig import BY_ZONE, ITEMS
from system.schemas import TRIPS
from system.apply.test_row_identity import logged

TWICE = "twice int generated always as (qty * 2) stored"
ALL_TABLES = "create publication other for all tables"
CHANGES = "update item set qty = qty + 1; update item set zone = 's' where id = 1; delete from item where id = 3;"
RIVALS = {
    "column list": (15, "", "create publication other for table item (id, zone)"),
    "added column list": (15, "create publication other", "alter publication other add table item (id, zone)"),
    "generated column": (18, ALL_TABLES, f"alter table item add {TWICE}"),
    "all tables": (18, f"alter table item add {TWICE}", ALL_TABLES),
    "schema": (18, f"alter table item add {TWICE}; create publication other",
               "alter publication other add tables in schema public"),
    "option": (18, f"alter table item add {TWICE}; {ALL_TABLES} with (publish_generated_columns = stored)",
               "alter publication other set (publish_generated_columns = none)"),
}


@pytest.mark.parametrize("when", ["before", "live", "backlog", "polling"])
@pytest.mark.parametrize("first, then", [pytest.param(first, then, id=name, marks=pytest.mark.since(since))
                                         for name, (since, first, then) in RIVALS.items()])
def test_updates_work_beside_a_publication_that_leaves_columns_out(rig, first, then, when):
    rig.config["sources"]["hq"]["event_trigger"] = when != "polling"
    rig.define(f"{ITEMS} {first}; {then if when == 'before' else ''}", item=BY_ZONE)
    rig.replicate()
    if when == "polling":
        rig.source.script(then)
        rig.wait()
    rig.deliver(f"{then if when in ('live', 'backlog') else ''}; {CHANGES}", when)
    rig.assert_exact()
    rig.source.script("drop publication other; update item set zone = 's' where id = 2")
    rig.assert_exact()
    rig.source.query("update item set zone = 'n'")
    rig.assert_exact()


@pytest.mark.since(15)
@pytest.mark.parametrize("has_trigger", [True, False], ids=["trigger", "polling"])
def test_a_table_that_needs_full_is_unpublished_and_named_beside_a_column_list(rig, has_trigger):
    rig.config["sources"]["hq"]["event_trigger"] = has_trigger
    rig.define(ITEMS, item=BY_ZONE | {"key": ["qty"]})
    rig.replicate()
    rig.source.query("create publication other for table item (id, zone)")
    assert "publication other" in rig.wait(expect=1).stderr
    rig.source.script(CHANGES + "alter publication other set table item")
    rig.assert_exact()


@pytest.mark.since(18)
def test_the_poll_unpublishes_partitions_whose_updates_would_fail(rig):
    """The partitioned table is published too, and a partition that is newer than `prepare` only through that."""
    rig.define("""create table part (id int, zone text, qty int) partition by list (id);
                  create table part_old partition of part for values in (1);""", part=BY_ZONE)
    rig.replicate()
    rig.source.script("""create table part_new partition of part for values in (2);
                         insert into part values (1, 'n', 1), (2, 's', 2)""")
    rig.assert_exact()
    rig.source.script("""alter event trigger trailhub_ddl disable;
                         alter table part add twice int generated always as (qty * 2) virtual""")
    assert "virtual" in rig.wait(expect=1).stderr
    rig.source.script("update part set zone = 'n'; alter table part drop twice")
    rig.command("prepare")
    rig.assert_exact()


@pytest.mark.since(15)
def test_beside_a_column_list_the_owner_keeps_or_regains_its_own_identity(rig):
    rig.define(ITEMS + """alter table item replica identity full;
                          create table badge (id int primary key, tag text not null unique, zone text, n int);
                          alter table badge replica identity using index badge_tag_key;
                          insert into badge values (1, 'a', 'n');""", item=BY_ZONE, badge=BY_ZONE)
    rig.replicate()
    rig.source.script("create publication other for table item (id), badge (tag); update badge set zone = 's'")
    rig.assert_exact()
    rig.command("prepare")
    assert (logged(rig, "item"), logged(rig, "badge")) == ("full", "badge_tag_key")


def test_prepare_gives_up_an_index_that_an_earlier_release_chose(rig):
    rig.define("create table t (a int not null unique); insert into t values (1)", t={})
    rig.replicate()
    rig.source.script("""alter table t replica identity using index t_a_key;
        select trailhub.write_records('prepared_tables', 'set', json_build_array(json_build_object(
            'source', 'hq', 'relation', 't'::regclass::oid, 'earlier_identity', 'd', 'own_identity', 'i',
            'own_index', 't_a_key')))""")
    rig.command("prepare")
    rig.source.script("alter table t alter a drop not null; update t set a = null")
    rig.assert_exact()
    assert rig.copied_tables() == ["public.t"]


@pytest.mark.parametrize("statement", [
    'alter table "Work"."My Items" set unlogged',
    'set search_path = "Work"; ALTER TABLE IF EXISTS ONLY "My Items" add n int,\n SET  UNLOGGED',
    """do $$ begin execute format('alter table "Work".%I set unlogged', 'My Items'); end $$""",
], ids=["qualified", "search path", "dynamic"])
@pytest.mark.in_ci("search path")
def test_a_table_can_be_set_unlogged_and_is_named_until_it_is_logged_again(rig, statement):
    rig.source_cluster.create_user("app")
    rig.source.script("""create schema "Work" authorization app; set role app;
                         create table "Work"."My Items" (id int primary key);""")
    rig.tables['"Work"."My Items"'] = {}
    rig.replicate()
    rig.source.script(f'set role app; {statement}; insert into "Work"."My Items" values (1)')
    assert "not an ordinary logged table" in rig.wait(expect=1).stderr
    rig.source.query('alter table "Work"."My Items" set logged')
    rig.assert_exact()


def test_a_wildcards_table_that_becomes_unlogged_fails_wait_until_it_is_logged_or_skipped(rig):
    rig.source.script(ITEMS)
    rig.tables["public.*"] = {}
    rig.replicate()
    rig.source.script("alter table item set unlogged; delete from item where id = 1")
    rig.wait(expect=1)
    assert rig.status().exit_status == 1
    follow_hint(rig, rig.wait(expect=1).stderr, rig.source)
    rig.assert_exact()
    rig.source.query("alter table item set unlogged")
    rig.wait(expect=1)
    rig.tables["public.item"] = {"skip": True}
    rig.reload()
    rig.wait()


@pytest.mark.since(18)
@pytest.mark.parametrize("table", ["item", "trip"])
def test_a_virtual_column_can_take_another_expression(rig, table):
    rig.define(ITEMS + TRIPS + f"alter table {table} add v int generated always as (id + 1) virtual", item={}, trip={})
    rig.replicate()
    rig.source.script(f"alter table {table} alter v set expression as (id + 2); update {table} set zone = 'x'")
    rig.assert_exact()


def test_a_text_that_only_mentions_set_unlogged_loses_nothing(rig):
    rig.source_cluster.create_user("app")
    rig.define(ITEMS + "create table mine (); alter table mine owner to app", item=BY_ZONE)
    rig.replicate()
    mention = "alter table mine add {} text default 'alter table item set unlogged'"
    rig.source.script("set role app;" + mention.format("a"))
    rig.wait()
    assert rig.copied_tables() == ["public.item"]
    rig.source.script(mention.format("b") + ";" + CHANGES)
    rig.assert_exact()


def test_a_schema_can_be_restored_from_a_dump(rig, tmp_path):
    def run(program, *arguments):
        subprocess.run([rig.source_cluster.programs / program, "-d", rig.source.dsn, *arguments], check=True)

    rig.source.script("create schema shop; set search_path = shop;" + ITEMS + TRIPS)
    rig.tables["shop.*"] = BY_ZONE
    rig.replicate()
    run("pg_dump", "--format=custom", "--file", tmp_path / "dump")
    rig.source.query("drop table shop.item, shop.trip")
    run("pg_restore", "--exit-on-error", "--schema=shop", tmp_path / "dump")
    rig.assert_exact()
    rig.source.script("set search_path = shop;" + CHANGES)
    rig.assert_exact()


@pytest.mark.since(18)
@pytest.mark.parametrize("has_trigger", [True, False], ids=["trigger", "polling"])
def test_a_keyless_table_that_gains_a_virtual_column_is_unpublished_and_named(rig, has_trigger):
    rig.config["sources"]["hq"]["event_trigger"] = has_trigger
    rig.define("create table t (n int); insert into t values (1)", t={})
    rig.replicate()
    rig.source.query("alter table t add v int generated always as (n + 1) virtual")
    assert "virtual generated column" in rig.wait(expect=1).stderr
    rig.source.query("update t set n = 2")


@pytest.mark.since(18)
@pytest.mark.parametrize("is_later", [False, True], ids=["before", "later"])
def test_partitions_and_keyless_tables_with_a_generated_column_work_beside_all_tables(rig, mode, is_later):
    rig.source.script(f"""{TRIPS} alter table trip add qty int default 1, add {TWICE};
                          create table ping (zone text, qty int, {TWICE}); {'' if is_later else ALL_TABLES}""")
    rig.tables["public.*"] = BY_ZONE
    rig.replicate()
    rig.deliver(f"""{ALL_TABLES if is_later else ''};
                    create table trip_32 partition of trip for values from ('2032-01-01') to ('2033-01-01');
                    insert into trip values (9, '2032-02-02', 's'); insert into ping values ('n', 1);
                    update trip set zone = 'n', qty = 2; delete from trip where id = 2;""", mode)
    rig.assert_exact()
