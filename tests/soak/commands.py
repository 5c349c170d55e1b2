"""Commands that run beside the faults. Any may be killed, so the required ones are run again afterwards."""
import json
import random
import threading
import time
from collections.abc import Callable

from support.deployment import Deployment, Process
from support.host import Failure

KILLED_SHARE = 0.25
VERIFY = ("verify", "--json")
REPAIR = (*VERIFY, "--repair")


class Commands:
    def __init__(self, deployment: Deployment, may_differ: Callable[[str, str], bool],
                 exit_statuses: tuple[int, ...] = (0, 1)) -> None:
        """`may_differ` takes a spoke and a table, and says whether `verify` may find a difference."""
        self.tables_compared = 0
        self.rows_repaired = 0
        self._deployment = deployment
        self._may_differ = may_differ
        self._exit_statuses = exit_statuses
        self._lock = threading.Lock()
        self._running: list[tuple[Process, tuple[str, ...]]] = []
        self._required: set[tuple[str, ...]] = set()

    def start(self, rng: random.Random, *words: str) -> Process:
        process = self._deployment.start(*words)
        if rng.random() < KILLED_SHARE:
            time.sleep(rng.uniform(0, 0.2))
            process.kill()
        with self._lock:
            self._running.append((process, words))
        return process

    def require(self, *words: str) -> None:
        """That command must succeed after the last fault."""
        self._required.add(words)

    def _check(self, process: Process, words: tuple[str, ...]) -> None:
        if process.status not in (*self._exit_statuses, -9):
            process.finish()
        process.finish(expect=None)
        if words[0] != "verify" or process.status == -9:
            return
        for spoke in json.loads(process.stdout or "{}").get("spokes", []):
            for table in spoke["tables"]:
                self.tables_compared += table["state"] != "unverified"
                if table["state"] == "repaired":
                    self.rows_repaired += table["missing"] + table["extra"] + table["changed"]
                if table["state"] == "different" and not self._may_differ(spoke["name"], table["table"]):
                    raise Failure(f"verify has found a difference on spoke {spoke['name']}: {table}")

    def are_done(self) -> bool:
        """Call it while no fault is active. Each call runs the required commands once more."""
        if any(process.status is None for process, _ in self._running):
            return False
        while self._running:
            self._check(*self._running.pop())
        for words in sorted(self._required):
            process = self._deployment.command(*words, expect=None)
            self._check(process, words)
            if process.status == 0:
                self._required.remove(words)
        return not self._required
