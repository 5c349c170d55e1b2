"""Checks statements against a grammar of Oracle's SQL. `./dev test` installs it."""
import json
import os
import re
import subprocess
from pathlib import Path

from support.host import Failure

MODULES = Path(__file__).parents[3] / "build/grammar/node_modules"
QUOTED = r"""'[^']*'|"[^"]*\""""
# What Oracle takes and the grammar does not: a literal as the value of a setting, and an option of an identity.
GAPS = {r"^(ALTER SESSION SET \w+ = )('[^']*'|\d+)$": r"\1x", r" AS IDENTITY \(ORDER\)": " AS IDENTITY"}


class Grammar:
    def __init__(self) -> None:
        if not MODULES.exists():
            raise Failure(f"{MODULES} is missing: run `./dev test` once")
        self._parser = subprocess.Popen(["node", Path(__file__).with_suffix(".js")], text=True, stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, env={**os.environ, "NODE_PATH": str(MODULES)})

    def errors(self, statement: str) -> list[str]:
        """`statement` is as an ODBC driver gets it."""
        statement = re.sub(rf"({QUOTED})|\?", lambda match: match[1] or ":p", statement)
        for pattern, replacement in GAPS.items():
            statement = re.sub(pattern, replacement, statement)
        assert self._parser.stdin and self._parser.stdout
        print(json.dumps(statement), file=self._parser.stdin, flush=True)
        return list(json.loads(self._parser.stdout.readline()))

    def close(self) -> None:
        self._parser.communicate()
