"""Reloads, comparisons and repairs, which any fault may cut off, and which are run again once the faults are over."""
import json
import random
import threading
import time

import psycopg2

from soak.site import Site
from soak.traffic import ACCOUNTS, SPOKES, TAMPERED, ZONES
from support.deployment import Process
from support.host import Failure

TAMPERING = ("delete from tally where mod(id, 20) = mod({id}, 20)", "update tally set count = -1 where id = {id}",
             "insert into tally values (-{id}, 0) on conflict do nothing")
KILLED_SHARE = 0.25


class Steward:
    def __init__(self, site: Site) -> None:
        self.tables_compared = 0
        self.rows_repaired = 0
        self._site = site
        self._lock = threading.Lock()
        self._running: list[tuple[Process, tuple[str, ...]]] = []
        self._due: set[tuple[str, ...]] = set()  # what must succeed after the last fault

    def _start(self, chance: random.Random, *words: str) -> None:
        process = self._site.deployment.start(*words)
        if chance.random() < KILLED_SHARE:
            time.sleep(chance.uniform(0, 0.2))
            process.kill()
        with self._lock:
            self._running.append((process, words))

    def reload(self, chance: random.Random) -> bool:
        self._site.deployment.config["spokes"][chance.choice(SPOKES)]["vars"]["takes"] = chance.choice(ZONES)
        self._site.roles["hub"].write_config()
        self._due.add(("reload",))
        self._start(chance, "reload")
        return True

    def verify(self, chance: random.Random) -> bool:
        self._start(chance, "verify", "--json")
        return True

    def tamper_and_repair(self, spoke: str, chance: random.Random) -> bool:
        self._due.add(("verify", "--json", "--repair"))
        try:
            with self._site.targets[spoke].session() as session:
                session.query("set lock_timeout = 200")
                session.query(chance.choice(TAMPERING).format(id=chance.randint(1, ACCOUNTS)))
        except psycopg2.Error:
            return False
        self._start(chance, "verify", "--json", "--repair")
        return True

    def _read(self, process: Process, words: tuple[str, ...]) -> None:
        if process.status not in (0, 1, -9):
            process.finish()
        process.finish(expect=None)
        if words[0] != "verify" or process.status == -9:
            return
        for spoke in json.loads(process.stdout or "{}").get("spokes", []):
            for table in spoke["tables"]:
                self.tables_compared += table["state"] != "unverified"
                if table["state"] == "repaired":
                    self.rows_repaired += table["missing"] + table["extra"] + table["changed"]
                if table["state"] == "different" and table["table"] != f"public.{TAMPERED}":
                    raise Failure(f"verify has found a difference on spoke {spoke['name']}: {table}")

    def is_done(self) -> bool:
        """While no fault is under way. Each call runs what is still due once more."""
        if any(process.status is None for process, _ in self._running):
            return False
        while self._running:
            self._read(*self._running.pop())
        for words in sorted(self._due):
            process = self._site.deployment.command(*words, expect=None)
            self._read(process, words)
            if process.status == 0:
                self._due.remove(words)
        return not self._due

    def shifts(self) -> int:
        return sum(process.stderr.count("follows changed rules") for process in self._site.deployment.processes)
