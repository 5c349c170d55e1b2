"""Runs each file in cases/ three ways, and compares the spokes with PostgreSQL's own reading of the rules.

A case is a comment that says what must hold, and then sections, each opened by a line `--- name`:

    options   optional YAML: `since` (lowest major version), `modes`, `vars` (more of them, by spoke),
              `database` (options for the source's CREATE DATABASE), `loads` (the tables that the changes may have
              copied again), `polling_loads` (more of them, without the event trigger)
    tables    the `tables:` map of the configuration
    source    psql script: the schema and the first rows
    target    optional psql script, run on each spoke beforehand
    changes   psql script: what the application does
    check     optional query that must return true on each spoke afterwards

The changes are made while replication runs (live), while it is stopped (backlog), or before it first starts (load).
Those in ddl/ also run with a user that cannot make the event trigger.
CI makes one or two of a case's runs (IN_CI); the others are `slow`.
Changes must be streamed: a table that is copied after the first load fails the case, unless the options name it.
The spokes and their vars are in rig.py.
"""
from pathlib import Path

import pytest
import yaml

CASES = Path(__file__).with_name("cases")
MODES = ("live", "backlog", "load")
# By folder, the mode and whether it polls. A backlog begins with a load, and puts every change into one batch.
IN_CI = {"ddl": [("backlog", False), ("live", True)]}


def read_case(path):
    sections = {}
    for section in path.read_text(encoding="utf-8").split("\n--- ")[1:]:
        name, _, text = section.partition("\n")
        sections[name] = yaml.safe_load(text) if name in ("options", "tables") else text
    return {"options": {}, **sections}


def every_run():
    for path in sorted(CASES.rglob("*.sql")):
        case = read_case(path)
        for mode in case["options"].get("modes", MODES):
            for polls in (False, True) if path.parent.name == "ddl" else (False,):
                marks = [pytest.mark.since(case["options"].get("since", 0))]
                if (mode, polls) not in IN_CI.get(path.parent.name, [("backlog", False)]):
                    marks.append(pytest.mark.slow)
                yield pytest.param(case, mode, polls, id=f"{path.stem}-{mode}{'-polling' * polls}", marks=marks)


@pytest.mark.parametrize("case, when, polls", every_run())
def test_each_spoke_holds_exactly_its_subset(rig, case, when, polls):
    if "database" in case["options"]:
        rig.replace_source(case["options"]["database"])
    if polls:
        rig.demote_source_user()
    rig.tables.update(case["tables"])
    for spoke, variables in case["options"].get("vars", {}).items():
        rig.config["spokes"][spoke]["vars"].update(variables)
    rig.source.script(case["source"])
    if "target" in case:
        rig.on_targets(case["target"])

    if when == "load":
        rig.source.script(case["changes"])
    rig.replicate()
    first_load = len(rig.copied_tables())
    assert first_load > 0
    if when != "load":
        rig.deliver(case["changes"], when)

    rig.assert_exact()
    may_load = case["options"].get("loads", []) + (case["options"].get("polling_loads", []) if polls else [])
    assert [table for table in rig.copied_tables()[first_load:] if table not in may_load] == []
    if "check" in case:
        assert [name for name, target in rig.spokes.items() if not target.value(case["check"])] == []
