"""Checks statements against a grammar of Oracle's SQL. `./dev test` installs it."""
import json
import os
import re
import subprocess
from pathlib import Path

from support.host import Failure

MODULES = Path(__file__).parents[3] / "build/grammar/node_modules"
QUOTED = r"""'[^']*'|"[^"]*\""""
LIST = r"(?<= IN \()(.{1,1000}?)(?:, \1)+(?=\))"
MAX_LIST_ITEMS = 1000
# Clauses that Oracle has and the grammar lacks. The rest of such a statement is checked.
GAPS = {r"^(ALTER SESSION SET \w+ = )('[^']*'|\d+)$": r"\1x",  # it takes only a name as the value
        r" AS IDENTITY \(ORDER\)": " AS IDENTITY",
        r" DROP IDENTITY\)$": " NULL)",
        r"( DROP CONSTRAINT \S+) DROP INDEX$": r"\1"}


class Grammar:
    def __init__(self) -> None:
        if not MODULES.exists():
            raise Failure(f"{MODULES} is missing: run `./dev test` once")
        self._parser = subprocess.Popen(["node", Path(__file__).with_suffix(".js")], text=True, stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, env={**os.environ, "NODE_PATH": str(MODULES)})

    def errors(self, statement: str) -> list[str]:
        """`statement` is as an ODBC driver gets it."""
        statement = re.sub(rf"({QUOTED})|\?", lambda match: match[1] or ":p", statement)
        if any(len(items[0]) // len(f"{items[1]}, ") >= MAX_LIST_ITEMS for items in re.finditer(LIST, statement)):
            return ["ORA-01795: a list has too many items"]
        statement = re.sub(LIST, r"\1, \1", statement)  # the parser needs seconds for a long one
        for pattern, replacement in GAPS.items():
            statement = re.sub(pattern, replacement, statement)
        assert self._parser.stdin and self._parser.stdout
        print(json.dumps(statement), file=self._parser.stdin, flush=True)
        return list(json.loads(self._parser.stdout.readline()))

    def close(self) -> None:
        self._parser.communicate()
