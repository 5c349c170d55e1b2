"""If a dump without the schema trailhub is restored while the spoke runs, the spoke ends exact or stops."""
import subprocess

import pytest

from support.host import wait_until
from system.rig import BY_ZONE, ITEMS, PINGS, row_versions

GUARD = "trailhub_refuses_rows_of_a_dump"


def run(rig, program, *words, database=None):
    return subprocess.run([rig.target_cluster.programs / program, "-d", (database or rig.north).dsn, *words],
                          capture_output=True, text=True)


@pytest.fixture
def dump(rig, tmp_path):
    """A dump of the north, with a row that the source has deleted since."""
    rig.define(ITEMS + PINGS + "insert into ping values ('n', 1), ('n', 2)", item=BY_ZONE, ping=BY_ZONE)
    rig.config["hub"]["heartbeat"] = "1s"
    rig.replicate()
    assert run(rig, "pg_dump", "-Fc", "--exclude-schema=trailhub", "-f", tmp_path / "dump").returncode == 0
    rig.source.query("delete from ping where n = 1")
    rig.wait()
    return tmp_path / "dump"


def test_a_restore_into_a_new_database_that_the_spoke_has_loaded_first_adds_no_rows(rig, dump):
    rig.north.close()
    rig.target_cluster.admin.script("drop database n with (force); create database n;")
    wait_until(lambda: rig.north.has_table("ping"), "the spoke has loaded the empty database")
    assert GUARD in run(rig, "pg_restore", dump).stderr
    rig.source.query("insert into ping values ('n', 3)")
    rig.assert_exact()

    copy = rig.new_database(rig.target_cluster, "copy")
    assert run(rig, "pg_dump", "-Fc", "-f", dump).returncode == 0
    assert run(rig, "pg_restore", dump, database=copy).returncode == 0
    assert copy.column("select n from ping order by n") == [2, 3]


def test_tables_that_a_restore_has_replaced_stop_the_spoke_without_being_asked(rig, dump):
    assert run(rig, "pg_restore", "--clean", "--single-transaction", dump).returncode == 0
    rig.wait_for_state("spokes", "n", "stopped")
    assert "has rows that trailhub did not put there" in rig.command("status", expect=1).output
    rig.config["spokes"]["n"]["load"] = "replace"
    rig.reload()
    rig.assert_exact()


@pytest.mark.parametrize("loads_first", [False, True])
def test_a_table_that_is_truncated_for_a_restore_of_data_is_loaded_again(rig, dump, loads_first):
    if not loads_first:
        rig.command("pause", "n")
    rig.north.query("truncate ping")
    if loads_first:
        rig.assert_exact()
    assert (GUARD in run(rig, "pg_restore", "--data-only", "--table=ping", dump).stderr) == loads_first
    if not loads_first:
        rig.command("resume", "n")
    rig.assert_exact()


def test_a_truncated_partition_is_noticed(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.north.script("create table item (id int primary key, zone text, qty int) partition by range (id);"
                     "create table low partition of item for values from (0) to (2);"
                     "create table high partition of item default")
    rig.replicate()
    rig.north.query("truncate low")
    rig.assert_exact()


def test_a_table_that_keeps_its_rows_in_a_new_file_is_not_loaded_again(rig):
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    rig.replicate()
    copied = rig.copied_tables()
    for statement in ("vacuum full", "cluster item using item_pkey", "alter table item alter qty type bigint"):
        rig.north.query(statement)
        versions = row_versions(rig.north, "item")
        rig.wait()
        assert row_versions(rig.north, "item") == versions
    assert rig.copied_tables() == copied


@pytest.mark.parametrize("statement", ["vacuum full item", "cluster item using item_pkey"])
def test_a_sites_own_column_survives_a_rewrite_that_changes_all_rows(rig, statement):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.north.script("alter table item add note text; update item set note = 'mine'")
    rig.north.query(statement)
    rig.source.query("update item set qty = qty + 1")
    rig.wait()
    assert rig.north.query("select qty, note from item order by id") == [(11, "mine"), (21, "mine")]


def test_a_truncation_is_noticed_after_the_table_was_refilled_and_analysed(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.north.query("truncate item; insert into item values (9, 'n', 9); analyze item")
    rig.assert_exact()


def test_the_spokes_own_truncate_is_no_reason_to_load(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.north.script("create function nothing() returns trigger language plpgsql as $$ begin return null; end $$;"
                     "create trigger seen after truncate on item execute function nothing();"
                     "alter table item enable replica trigger seen")
    rig.wait()
    rig.source.script("truncate item; insert into item values (5, 'n', 50)")
    rig.assert_exact()
    assert rig.copied_tables() == ["public.item"]
