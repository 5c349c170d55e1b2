"""Hints about tables and state, run as they are written. The names need quotes, as real names may.

The other hints are followed where their errors are tested.
"""
import pytest

from support.programs import run
from system.hints import follow_hint, follow_hints
from system.rig import BY_ZONE, ITEMS, ROLES

NAME = '"Odd; Item\'s"'
TABLE = f'create table {NAME} (id int primary key, zone text, "Order" int, hue hue)'
SOURCE = f"create type hue as enum ('r'); {TABLE}; insert into {NAME} values (1, 'n', 10, 'r'), (2, 'n', 20, 'r');"
ALTER = f"alter table {NAME} "
# What a site has done to its table.
MISFITS = {
    "no column": ALTER + 'drop "Order"',
    "no column of an enum": ALTER + "drop hue",
    "another type": ALTER + 'alter "Order" type json using to_json(0), alter "Order" set default $$0$$',
    "generated": ALTER + 'drop "Order", add "Order" int generated always as (id) stored',
    "unlogged": ALTER + "set unlogged",
    "rule": f'create rule "Do Not" as on update to {NAME} do instead nothing;' + ALTER + 'enable always rule "Do Not"',
}
UNFINISHED = {
    "unlogged partition": f'drop table {NAME}; {TABLE} partition by list (id);'
                          f'create unlogged table "The Rest" partition of {NAME} default',
    "own column": ALTER + 'add "Must" int not null',
}


@pytest.mark.parametrize("misfit", MISFITS | UNFINISHED)
@pytest.mark.in_ci("no column", "another type", "unlogged partition", "rule", "own column")
def test_the_hint_of_check_fixes_a_target_table(rig, misfit):
    rig.define(SOURCE, **{NAME: BY_ZONE})
    rig.north.script(f"create type hue as enum ('r'); {TABLE}; {(MISFITS | UNFINISHED)[misfit]}")
    follow_hints(rig, rig.command("check", expect=1).stdout, rig.north)
    rig.replicate()
    rig.assert_exact()


@pytest.mark.parametrize("misfit", MISFITS)
@pytest.mark.in_ci("no column of an enum", "generated", "unlogged")
def test_the_hint_of_a_stopped_spoke_fixes_a_loaded_table(rig, misfit):
    rig.define(SOURCE, **{NAME: BY_ZONE})
    rig.replicate(ROLES)
    rig.roles["spoke n"].stop()
    rig.north.script(MISFITS[misfit])
    rig.source.query(f'update {NAME} set "Order" = 11 where id = 1')
    rig.start_role("spoke n")
    follow_hint(rig, rig.wait("n", expect=1).stderr, rig.north)
    rig.assert_exact()


def test_the_hint_of_check_restores_a_column_that_was_dropped_after_the_load(rig):
    rig.define(SOURCE, **{NAME: BY_ZONE})
    rig.replicate()
    rig.north.script(MISFITS["no column"])
    follow_hints(rig, rig.command("check", expect=1).stdout, rig.north)
    rig.assert_exact()


def test_the_resync_of_a_table_whose_name_needs_quotes_can_be_pasted(rig):
    rig.define(SOURCE, **{NAME: BY_ZONE})
    rig.replicate()
    rig.north.query(f"delete from {NAME}")
    rig.source.query(f"update {NAME} set id = 3 where id = 1")
    follow_hint(rig, rig.wait(expect=1).stderr, start="or copy the table")
    rig.assert_exact()


@pytest.mark.parametrize("relation", [
    f"unlogged table {NAME} (id int)",
    f'table {NAME} (id int) partition by list (id); create unlogged table "The Rest" partition of {NAME} default',
    f'table {NAME} (id int); create unlogged table "The Rest" () inherits ({NAME})',
], ids=["table", "partition", "child"])
def test_an_unlogged_table_of_the_source_is_made_logged(rig, relation):
    rig.define(f"create {relation}", **{NAME: {}})
    follow_hint(rig, rig.command("check", expect=2).stdout, rig.source)
    rig.command("check")


def test_a_table_is_freed_from_a_source_that_no_longer_exists(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.roles["run"].stop()
    rig.command("unprepare")
    rig.config["sources"]["new"] = rig.config["sources"].pop("hq")
    rig.sources["new"] = rig.sources.pop("hq")
    message = rig.command("check", expect=1).stdout
    rig.prepare_unseen(*rig.spokes)
    rig.start_role("run")
    follow_hint(rig, message, rig.north, start="is gone for good")
    follow_hint(rig, rig.wait("s", expect=1).stderr, rig.south, start="is gone for good")
    rig.source.query("update item set qty = 0")
    rig.assert_exact()


def test_a_spoke_continues_after_a_dump_without_data_was_restored(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate(ROLES)
    rig.roles["spoke n"].stop()
    dump = run(rig.target_cluster.programs / "pg_dump", "--schema-only", rig.north.dsn)
    rig.north.script("drop schema trailhub cascade; drop table item;" + dump)
    rig.start_role("spoke n")
    follow_hint(rig, rig.wait(expect=1).stderr, rig.north, start="had no data")
    rig.assert_exact()


def test_a_source_that_was_never_prepared_is_prepared_as_the_hint_says(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.command("certs", "init")
    rig.start_role("run")
    follow_hint(rig, rig.wait(expect=1).stderr)
    rig.assert_exact()


def test_a_table_that_does_not_fit_its_wildcard_is_sent_once_it_has_an_entry(rig):
    rig.source.script(ITEMS)
    rig.tables["public.*"] = BY_ZONE
    rig.replicate()
    rig.source.query("create table tariff as select 1 as id")
    rig.wait()
    message = rig.command("status", expect=None).stdout
    rig.tables["public.tariff"] = {}
    follow_hint(rig, message, start="give it an entry")
    rig.assert_exact()
