"""`trailhub check --round-trip`."""
import json

import pytest

from system.kinds import kinds
from system.rig import ITEMS


@pytest.fixture(autouse=True)
def one_spoke(rig):
    del rig.config["spokes"]["s"], rig.spokes["s"]
    rig.define(ITEMS, item={})


def round_trip(rig, expect=0):
    report = json.loads(rig.command("check", "--round-trip", "--json", expect=expect).stdout)
    return {each["source_type"]: each for each in report["spokes"][0]["round_trip"]}, report["errors"]


@kinds("sqlite", "mariadb", "oracle")
@pytest.mark.in_ci("sqlite", "mariadb")
def test_it_proves_each_type_and_leaves_nothing_behind(rig, target_kind):
    if target_kind != "sqlite":
        rig.north.query("create table trailhub_round_trip (left_by_a_kill int)")
    types, errors = round_trip(rig)
    assert errors == [] and len(types) > 20
    assert all(each["exact"] and each["tried"] > 1 for each in types.values())
    assert types["text"]["refused"] == (target_kind == "oracle")
    assert not rig.north.path.exists() if target_kind == "sqlite" else rig.north.table_names() == []


@kinds("oracle")
@pytest.mark.slow
def test_it_finds_a_driver_that_changes_values(rig):
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn.replace("LFConversion=0", "LFConversion=1")
    output = rig.command("check", "--round-trip", expect=1).stdout
    assert [line.split()[0] for line in output.splitlines() if line.endswith("FAILED")] == ["text"]
    assert "the round trip of text failed" in output and "came back as" in output
    assert rig.north.table_names() == []


@kinds("mariadb")
def test_it_is_an_error_if_it_cannot_run(rig):
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn.replace(rig.north.name, "missing")
    types, [error] = round_trip(rig, expect=1)
    assert types == {} and error["kind"] == "round_trip" and "could not be run" in error["message"]

    rig.config["spokes"]["n"]["dsn"] = rig.source.dsn
    assert "--round-trip needs a spoke" in rig.command("check", "--round-trip", expect=2).stderr
