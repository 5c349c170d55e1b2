"""The SQL cases that need no SQL of their own on a target."""
import pytest

from system.test_cases import CASES, play, read_case

NOT_ON_ORACLE = {}


def plain_cases():
    for path in sorted(CASES.rglob("*.sql")):
        case = read_case(path, "mariadb")
        if not {"target", "refused"} & set(case) and path.stem not in NOT_ON_ORACLE:
            yield pytest.param(case, id=path.stem, marks=pytest.mark.since(case["options"].get("since", 0)))


@pytest.mark.slow
@pytest.mark.parametrize("case", plain_cases())
def test_each_spoke_holds_exactly_its_subset(rig, case):
    for settings in rig.config["spokes"].values():
        settings["empty_as_null"] = True
    copied = play(rig, case, case["options"].get("modes", ["backlog"])[0], polls=False)
    assert [table for table in copied if table not in case["options"].get("loads", [])] == []
    rig.command("verify")
