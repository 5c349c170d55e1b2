"""`check` and `prepare` do not refuse a target for a change that its spoke will apply itself."""
import pytest

TABLE = """create type mood as enum ('sad');
create table t (id int primary key, a int not null, b text, m mood, g int generated always as (a * 2) stored);"""
CHANGES = {
    "added": "alter table t add c int not null default 1",
    "renamed": "alter table t rename a to c; alter table t rename id to key",
    "retyped": "alter table t alter b type int using 0",
    "swapped": "alter table t rename a to c; alter table t rename b to a; alter table t rename c to b",
    "dropped": "alter table t drop a cascade",
    "expression": "alter table t drop g, add g int generated always as (a * 3) stored",
    "no-expression": "alter table t alter g drop expression",
    "label": "alter type mood add value 'glad'; alter type mood rename value 'sad' to 'blue'",
}


def pause_and_change(rig, change):
    rig.define(TABLE + "insert into t values (1, 1, 'x', 'sad')", t={})
    # The other spoke creates its own.
    rig.north.script(TABLE)
    rig.replicate()
    for spoke in rig.spokes:
        rig.command("pause", spoke)
    rig.source.script(change)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.in_ci("added", "retyped", "swapped", "label")
def test_a_change_that_is_not_applied_yet_is_no_error(rig, change):
    pause_and_change(rig, CHANGES[change])
    rig.command("check")
    rig.command("prepare")
    rig.command("resume", "s")
    rig.assert_exact("s")


def test_a_reset_brings_the_column_with_the_load(rig):
    pause_and_change(rig, CHANGES["added"])
    rig.command("prepare", "--reset")
    for spoke in rig.spokes:
        rig.command("resume", spoke)
    rig.assert_exact()


def test_a_column_that_the_site_has_dropped_is_still_an_error(rig):
    pause_and_change(rig, CHANGES["added"])
    rig.north.query("alter table t drop b")
    said = rig.command("check", expect=1).output
    assert 'has no column "b"' in said and 'has no column "c"' not in said


def test_a_spoke_that_makes_no_changes_itself_is_told_what_it_lacks(rig):
    pause_and_change(rig, CHANGES["added"])
    rig.config["spokes"]["n"]["ddl"] = "stop"
    assert 'has no column "c"' in rig.command("check", expect=1).output
