"""Requests loads of a spoke's tables, and fails on any other load, because a load could hide a lost change."""
import errno
import os
import random
import threading
import time
from collections import Counter

from soak.reader import Reader
from soak.schema import SCHEMA
from soak.topology import Topology
from soak.traffic import RULES, STEADY, TAMPERED
from support.deployment import Process
from support.host import PATIENCE_SECONDS, Failure

RETRY_SECONDS = 0.5


class Loads:
    def __init__(self, topology: Topology, reader: Reader) -> None:
        self.asked = len(STEADY)
        self.seen = 0
        self._topology = topology
        self._reader = reader
        self._lock = threading.Lock()
        self._for_wipe = Counter(STEADY.keys())
        self._for_resync: Counter[str] = Counter()
        self._resyncs: list[tuple[Process, list[str]]] = []

    def resync(self, rng: random.Random, *required: str) -> None:
        """Never of `charter`, so that a load of everything cannot be mistaken for one of these."""
        tables = sorted({*required, *rng.sample(sorted(STEADY.keys() - {"charter"}), rng.randint(1, 3))})
        with self._lock:
            self._resyncs.append(self._start_resync(tables))

    def _start_resync(self, tables: list[str]) -> tuple[Process, list[str]]:
        self._for_resync.update(tables)
        self.asked += len(tables)
        names = [f"public.{table}" for table in tables]
        return self._topology.deployment.start("resync", self._reader.spoke, *names), tables

    def wipe(self, rng: random.Random) -> None:
        """The target must be up."""
        role = self._topology.roles[f"spoke {self._reader.spoke}"]
        role.kill()
        with self._reader.pause, self._topology.targets[self._reader.spoke].session() as session:
            session.query(f"select pg_terminate_backend(pid, {PATIENCE_SECONDS * 1000}) from pg_stat_activity "
                          "where application_name like 'trailhub%'")
            session.query(f"drop schema if exists trailhub, {SCHEMA} cascade; drop table if exists {', '.join(RULES)}")
            # If the load after an earlier wipe has not happened yet, one load serves for both.
            self._for_wipe = (self._for_wipe & self._reader.loads) + Counter(STEADY.keys())
            self._reader.whole_at = -1
        with self._lock:
            self.asked += len(STEADY)
        role.start(rng)

    def is_under_way(self) -> bool:
        return self._reader.sees_load

    def note_broken_link(self) -> None:
        """An unfinished `resync` asks again over each new connection between the hub and its spoke."""
        with self._lock:
            self._for_resync.update(table for process, tables in self._resyncs if process.status is None
                                    for table in tables)

    def are_done(self) -> bool:
        """A `resync` correctly fails if a failed sync or tampering has stopped a role. It is then run again."""
        for index, (process, tables) in enumerate(self._resyncs):
            if process.status == 1 and any(cause in process.stderr for cause in (os.strerror(errno.EIO), TAMPERED)):
                process.finish(expect=1)
                time.sleep(RETRY_SECONDS)
                self._resyncs[index] = self._start_resync(tables)
        return all(process.status is not None for process, _ in self._resyncs)

    def check(self) -> None:
        """Call it when the loads are done and the reader has caught up. It resets the allowed loads."""
        with self._reader.pause:
            loads, self._reader.loads = self._reader.loads, Counter()
        allowed = self._for_wipe + self._for_resync
        for process, _ in self._resyncs:
            process.finish()
        if unasked := loads - allowed:
            raise Failure(f"spoke {self._reader.spoke} was loaded without cause: {dict(unasked)}")
        if missing := allowed.keys() - loads.keys():
            raise Failure(f"spoke {self._reader.spoke} was not loaded as asked: {sorted(missing)}")
        self.seen += loads.total()
        self._for_wipe, self._for_resync, self._resyncs = Counter(), Counter(), []
