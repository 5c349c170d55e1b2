"""Rows that match no spoke go to the one that `otherwise` names, or are counted."""
import json

import pytest

from system.rig import BY_ZONE, ITEMS, PINGS, row_versions

STRAYS = "insert into item values (5, 'x', 0), (6, null, 0); insert into ping values ('x', 1), ('x', 1), ('n', 2);"
MOVES = """update item set zone = 'y' where id = 1; update item set zone = 's' where id = 5;
           delete from item where id = 6;
           insert into item values (7, null, 0); update ping set zone = case zone when 'x' then 'n' end;"""


@pytest.fixture(autouse=True)
def shop(rig):
    rig.define(ITEMS + PINGS + STRAYS, item=BY_ZONE, ping=BY_ZONE)


def send_the_rest_to(rig, spoke):
    for settings in rig.tables.values():
        settings["otherwise"] = spoke


@pytest.mark.parametrize("has_vars", [True, False])
def test_unmatched_rows_are_loaded_and_move(rig, mode, has_vars):
    send_the_rest_to(rig, "n")
    if not has_vars:
        rig.config["spokes"]["n"]["vars"] = {}
    rows = json.loads(rig.command("check", "--json").stdout)["sources"][0]["tables"][0]["rows"]
    assert rows["on_no_spoke"] == 0
    rig.replicate()
    assert rig.north.column("select id from item order by 1") == [1, 2, 5, 6]
    rig.deliver(MOVES, mode)
    rig.assert_exact()
    rig.command("verify")


def test_unmatched_rows_move_when_the_vars_of_other_spokes_change(rig):
    rig.replicate()
    untouched = row_versions(rig.north, "item")
    send_the_rest_to(rig, "n")
    rig.reload()
    rig.assert_exact()
    rig.add_spoke("x", rig.new_database(rig.target_cluster, "x"), {"zone": "x"})
    rig.reload()
    rig.assert_exact()
    del rig.config["spokes"]["s"], rig.spokes["s"]
    rig.reload()
    rig.assert_exact()
    assert rig.north.column("select id from item order by 1") == [1, 2, 3, 4, 6]
    assert row_versions(rig.north, "item", "id < 3") == untouched


def test_without_otherwise_unmatched_rows_are_counted(rig):
    rig.replicate()
    rig.source.script(MOVES)
    rig.wait()
    assert rig.status().sources["hq"]["unrouted"] == [{"table": "public.item", "rows": 2, "changes": 2},
                                                      {"table": "public.ping", "rows": 2, "changes": 1}]
    assert "public.item has rows for no spoke: 2 when" in rig.command("status").stdout


@pytest.mark.parametrize("settings, cause", [(BY_ZONE | {"otherwise": "nn"}, "did you mean n?"),
                                             ({"otherwise": "n"}, "no where"),
                                             (BY_ZONE | {"otherwise": ["n"]}, "must be text")])
def test_a_mistake_is_named_with_its_line(rig, settings, cause):
    rig.tables["public.item"] = settings
    message = rig.command("check", expect=2).stderr
    assert cause in message and message.startswith("trailhub.yaml:")
