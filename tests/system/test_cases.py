"""Runs each file in cases/ three ways, and compares the spokes with PostgreSQL's own reading of the rules.

A case is a comment that says what must hold, and then sections, each opened by a line `--- name`:

    options   optional YAML: `since` (lowest major version), `modes`, `vars` (more of them, by spoke),
              `database` (options for the source's CREATE DATABASE), `loads` (the tables that the changes may have
              copied again), `polling_loads` (more of them, without the event trigger), `server` (the target's settings)
    tables    the `tables:` map of the configuration
    source    psql script: the schema and the first rows
    target    optional script, run on each spoke beforehand
    changes   psql script: what the application does
    check     optional query that must return true on each spoke afterwards
    refused   optional YAML, if the target cannot take the case: `because` (the reason), `message` (a pattern for the
              error), optional `since`, `until` and `modes` (the major versions and modes for which that holds), and
              optional `tables` (a narrower map, with which the case runs again and must pass)

Each case runs with its spokes on PostgreSQL, SQLite and MariaDB. A line such as `--- target on sqlite, mariadb` opens a
section for those kinds only. It replaces an earlier section of that name, or adds to the options.

The changes are made while replication runs (live), while it is stopped (backlog), or before it first starts (load).
Those in ddl/ also run with a user that cannot make the event trigger.
CI makes one or two of a case's runs on PostgreSQL (IN_CI), and one of some cases elsewhere; the others are `slow`.
Changes must be streamed: a table that is copied after the first load fails the case, unless the options name it.
The spokes and their vars are in rig.py.
"""
import itertools
from pathlib import Path

import pytest
import yaml

from support.host import Failure
from system.kinds import with_mysql

CASES = Path(__file__).with_name("cases")
KINDS = ("postgres", "sqlite", "mariadb")
MODES = ("live", "backlog", "load")
# By folder, the mode and whether it polls. A backlog begins with a load, and puts every change into one batch.
IN_CI = {"ddl": [("backlog", False), ("live", True)]}
ON_BOTH_IN_CI = ["characters-that-need-escaping", "ddl-and-dml-in-one-transaction", "keyless-types-without-equality",
                 "rename-and-swap-tables-under-wildcard", "several-changes-to-one-key", "unique-values-swap"]
ELSEWHERE_IN_CI = {"sqlite": [*ON_BOTH_IN_CI, "deferrable-key-shifts", "latin1-source", "truncate-amid-moves"],
                   "mariadb": [*ON_BOTH_IN_CI, "change-type-with-using", "other-built-in-types",
                               "parent-move-carries-descendants"]}


def read_case(path, kind):
    case = {"options": {}}
    for section in path.read_text(encoding="utf-8").split("\n--- ")[1:]:
        heading, _, text = section.partition("\n")
        name, _, listed = heading.partition(" on ")
        assert not listed or set(listed.split(", ")) <= {*KINDS, "mysql"}, f"{path.name}: {heading}"
        if listed and kind not in with_mysql(*listed.split(", ")):
            continue
        content = yaml.safe_load(text) if name in ("options", "tables", "refused") else text
        case[name] = case[name] | content if name == "options" else content
    return case


def is_in_ci(path, kind, mode, polls):
    if kind == "postgres":
        return (mode, polls) in IN_CI.get(path.parent.name, [("backlog", False)])
    return path.stem in ELSEWHERE_IN_CI.get(kind, []) and (mode, polls) == ("backlog", False)


def runs_of(path, kind, case):
    pollings = (False, True) if path.parent.name == "ddl" else (False,)
    for mode, polls in itertools.product(case["options"].get("modes", MODES), pollings):
        marks = [pytest.mark.since(case["options"].get("since", 0))]
        if "server" in case["options"]:
            marks.append(pytest.mark.own_target(**case["options"]["server"]))
        if not is_in_ci(path, kind, mode, polls):
            marks.append(pytest.mark.slow)
        yield pytest.param(kind, case, mode, polls, id=f"{path.stem}-{mode}{'-polling' * polls}-{kind}", marks=marks)


def every_case():
    return [(path, kind, read_case(path, kind)) for path in sorted(CASES.rglob("*.sql")) for kind in with_mysql(*KINDS)]


def passing_runs():
    for path, kind, case in every_case():
        if "refused" not in case:
            yield from runs_of(path, kind, case)
        elif "tables" in case["refused"]:
            yield from runs_of(path, kind, case | {"tables": case["refused"]["tables"]})


def refused_runs():
    return [run for path, kind, case in every_case() if "refused" in case for run in runs_of(path, kind, case)]


def play(rig, case, when, polls):
    """Returns the tables that were copied after the first load."""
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
    return rig.copied_tables()[first_load:]


@pytest.mark.parametrize("target_kind, case, when, polls", passing_runs())
@pytest.mark.each_in_ci
def test_each_spoke_holds_exactly_its_subset(rig, target_kind, case, when, polls):
    copied = play(rig, case, when, polls)
    may_load = case["options"].get("loads", []) + (case["options"].get("polling_loads", []) if polls else [])
    assert [table for table in copied if table not in may_load] == []
    if "check" in case:
        assert [name for name, target in rig.spokes.items() if not target.value(case["check"])] == []
    if target_kind != "postgres":  # there `verify` has to convert each value back
        rig.command("verify")


@pytest.mark.parametrize("target_kind, case, when, polls", refused_runs())
@pytest.mark.each_in_ci
def test_what_a_target_cannot_take_is_refused_with_its_cause(rig, case, when, polls):
    refused = case["refused"]
    assert refused["because"]
    versions = range(refused.get("since", 0), refused.get("until", rig.source_version) + 1)
    if rig.source_version in versions and when in refused.get("modes", MODES):
        with pytest.raises(Failure, match=f"(?s)exited [12], not 0.*{refused['message']}"):
            play(rig, case, when, polls)
    else:
        assert play(rig, case, when, polls) == []


def test_the_cases_that_ci_is_to_run_exist():
    assert set(itertools.chain(*ELSEWHERE_IN_CI.values())) <= {path.stem for path in CASES.rglob("*.sql")}
