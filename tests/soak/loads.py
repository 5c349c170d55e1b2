"""Asks for a spoke's loads, and objects to any other: a load could hide a lost change."""
import errno
import os
import random
import threading
import time
from collections import Counter

from soak.reader import Reader
from soak.schema import SCHEMA
from soak.site import Site
from soak.traffic import RULES, STEADY, TAMPERED
from support.deployment import Process
from support.host import PATIENCE_SECONDS, Failure

RETRY_SECONDS = 0.5


class Loads:
    def __init__(self, site: Site, reader: Reader) -> None:
        self.asked = len(STEADY)
        self.seen = 0
        self._site = site
        self._reader = reader
        self._lock = threading.Lock()
        self._for_emptiness = Counter(STEADY.keys())
        self._for_resync: Counter[str] = Counter()
        self._resyncs: list[tuple[Process, list[str]]] = []

    def resync(self, chance: random.Random) -> None:
        """Never of `charter`, so that a load of everything cannot pass for one of these."""
        tables = chance.sample(sorted(STEADY.keys() - {"charter"}), chance.randint(1, 3))
        with self._lock:
            self._resyncs.append(self._start_resync(tables))

    def _start_resync(self, tables: list[str]) -> tuple[Process, list[str]]:
        self._for_resync.update(tables)
        self.asked += len(tables)
        names = [f"public.{table}" for table in tables]
        return self._site.deployment.start("resync", self._reader.spoke, *names), tables

    def wipe(self, chance: random.Random) -> None:
        """The target must be up."""
        role = self._site.roles[f"spoke {self._reader.spoke}"]
        role.kill()
        with self._reader.pause, self._site.targets[self._reader.spoke].session() as session:
            session.query(f"select pg_terminate_backend(pid, {PATIENCE_SECONDS * 1000}) from pg_stat_activity "
                          "where application_name like 'trailhub%'")
            session.query(f"drop schema if exists trailhub, {SCHEMA} cascade; drop table if exists {', '.join(RULES)}")
            # A load that an earlier wipe called for, and that has not come, is now one with the next.
            self._for_emptiness = (self._for_emptiness & self._reader.loads) + Counter(STEADY.keys())
            self._reader.whole_at = -1
        with self._lock:
            self.asked += len(STEADY)
        role.start(chance)

    def note_broken_link(self) -> None:
        """An unfinished `resync` asks again over each new link between the hub and its spoke."""
        with self._lock:
            self._for_resync.update(table for process, tables in self._resyncs if process.status is None
                                    for table in tables)

    def are_done(self) -> bool:
        """A `resync` that meets a role which a failed sync or tampering has stopped gives up, as it should, and is
        run again."""
        for index, (process, tables) in enumerate(self._resyncs):
            if process.status == 1 and any(cause in process.stderr for cause in (os.strerror(errno.EIO), TAMPERED)):
                process.finish(expect=1)
                time.sleep(RETRY_SECONDS)
                self._resyncs[index] = self._start_resync(tables)
        return all(process.status is not None for process, _ in self._resyncs)

    def check(self) -> None:
        """Once they are done and the reader has caught up. What was allowed and not used then lapses."""
        with self._reader.pause:
            loads, self._reader.loads = self._reader.loads, Counter()
        allowed = self._for_emptiness + self._for_resync
        for process, _ in self._resyncs:
            process.finish()
        if unasked := loads - allowed:
            raise Failure(f"spoke {self._reader.spoke} was loaded without cause: {dict(unasked)}")
        if missing := allowed.keys() - loads.keys():
            raise Failure(f"spoke {self._reader.spoke} was not loaded as asked: {sorted(missing)}")
        self.seen += loads.total()
        self._for_emptiness, self._for_resync, self._resyncs = Counter(), Counter(), []
