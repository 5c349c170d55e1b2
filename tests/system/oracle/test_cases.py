"""The SQL cases that MariaDB can take, and that need no SQL of their own on a target."""
import contextlib

import pytest

from support.host import Failure
from system.test_cases import CASES, play, read_case

# Oracle cannot have these, and trailhub refuses them.
REFUSED = {"characters-that-need-escaping": "would store an empty value as NULL",
           "enums": "would store an empty value as NULL",
           "names-and-values-that-look-like-sql": "has a double quote",
           "quoted-identifiers": "has a double quote"}


def plain_cases():
    for path in sorted(CASES.rglob("*.sql")):
        case = read_case(path, "mariadb")
        if not {"target", "refused"} & set(case):
            yield pytest.param(case, REFUSED.get(path.stem), id=path.stem,
                               marks=pytest.mark.since(case["options"].get("since", 0)))


@pytest.mark.slow
@pytest.mark.parametrize("case, refusal", plain_cases())
def test_each_spoke_holds_exactly_its_subset(rig, case, refusal):
    for settings in rig.config["spokes"].values():
        settings["empty_as_null"] = True
    with pytest.raises(Failure, match=refusal) if refusal else contextlib.nullcontext():
        copied = play(rig, case, case["options"].get("modes", ["backlog"])[0], polls=False)
        assert [table for table in copied if table not in case["options"].get("loads", [])] == []
        rig.command("verify")
