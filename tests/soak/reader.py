"""Reads one spoke, and checks that each state which it sees is one that the source had."""
import threading
from collections import Counter

from soak.traffic import STEADY, WATCHED, Digests, History, digest, surviving_crashes
from support.host import Failure
from support.postgres import Database

# Only a load or a rule change writes a live table's row in trailhub.tables.
LIVE_TABLES = """begin isolation level repeatable read;
                 select table_name, xmin::text from trailhub.tables where state = 'live'"""


class Reader:
    def __init__(self, session: Database, history: History) -> None:
        self.spoke = session.name
        self.reads = 0
        self.states_seen = 0
        self.whole_at = -1  # the last commit that was seen with every table live
        self.sees_load = False  # a table was not live at the last read
        self.loads: Counter[str] = Counter()  # of each steady table
        self.pause = threading.Lock()
        self._session = session
        self._states = history.states[self.spoke]
        self._serial = 0
        self._versions: dict[str, str] = {}

    def step(self) -> None:
        with self.pause, surviving_crashes(self._session):
            if not self._session.has_table("trailhub.tables"):
                return
            versions = {table: version for table, version in self._session.query(LIVE_TABLES) if table in WATCHED}
            digests = self._session.query(f"select 0{''.join(f', {digest(table)}' for table in versions)}")[0][1:]
            self._session.query("commit")
            self.loads.update(table for table, _ in versions.items() - self._versions.items() if table in STEADY)
            self._versions |= versions
            self.sees_load = len(versions) < len(WATCHED)
            if versions:
                self._check(dict(zip(versions, map(int, digests))))

    def _first_match(self, seen: Digests, start: int) -> int | None:
        return next((serial for serial in range(start, len(self._states))
                     if any(seen.items() <= state.items() for state in self._states[serial])), None)

    def _check(self, seen: Digests) -> None:
        """All the live tables must be as they were after one commit, and no earlier one than was seen before."""
        serial = self._first_match(seen, self._serial)
        if serial is None:
            if (earlier := self._first_match(seen, 0)) is not None:
                raise Failure(f"spoke {self.spoke} has gone back from commit {self._serial} to {earlier}")
            matches = {table: self._first_match({table: value}, self._serial) for table, value in seen.items()}
            raise Failure(f"spoke {self.spoke} shows a state that the source never had; "
                          f"the first commit from {self._serial} on that each table fits: {matches}")
        self.reads += 1
        self.states_seen += serial > self._serial
        self._serial = serial
        if len(seen) == len(WATCHED):
            self.whole_at = serial
