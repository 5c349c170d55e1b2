"""The application of a mix: sessions whose writes, migrations and transactions overlap."""
import random
import re
from collections.abc import Sequence

import psycopg2

from soak import mix_schema
from soak.mix_schema import IDS, LINKING, MIGRATIONS, OF_WILDCARD, PARTITION_IDS, RESHAPING, WILDCARD, WRITES, ZONES
from soak.schema import draw, tables_in
from soak.traffic import surviving_crashes
from support.host import PATIENCE_SECONDS, Failure
from support.postgres import Database

# One thread drives all the sessions, so a statement that waits for another session must give up.
SETTINGS = f"set lock_timeout = 50; set statement_timeout = '{PATIENCE_SECONDS}s'"
TIMED_OUT = "57014"
CAUSED_BY_TRAILHUB = re.compile("replica identity|publication|trailhub")
KINDS = (*MIGRATIONS, "reshape")


class Application:
    def __init__(self, sessions: Sequence[Database], rng: random.Random, has_trigger: bool) -> None:
        self._sessions = sessions
        self._rng = rng
        self._has_trigger = has_trigger
        self._open: list[Database] = []  # those that are in a transaction

    def _pick_session(self) -> Database:
        return self._rng.choice([*self._sessions, *self._open * 3])

    def _pick_table(self, session: Database, focus: Sequence[str]) -> tuple[str, str]:
        """One of `focus`, and any table under the wildcard."""
        wild = tables_in(session, WILDCARD) or [f"{WILDCARD}.none"]
        table = self._rng.choice(focus)
        return self._rng.choice(wild) if table == f"{WILDCARD}.*" else table, self._rng.choice(wild)

    @staticmethod
    def _templates(kind: str, table: str) -> list[str]:
        if kind == "write":
            return WRITES + LINKING.get(table, []) * 3
        if kind == "reshape":
            return OF_WILDCARD if table.startswith(WILDCARD) else RESHAPING.get(table, [])
        return MIGRATIONS[kind]

    def _draw(self, session: Database, kind: str, focus: Sequence[str]) -> str:
        rng = self._rng
        table, other = self._pick_table(session, focus)
        first = rng.choice([0, *rng.sample(range(IDS), 4)])
        return draw(session, rng, self._templates(kind, table), table, mix_schema.FIXED_COLUMNS,
                    id=first, last=min(IDS - 1, first + rng.choice([0, 0, 4, 20, IDS])),
                    other_id=rng.randrange(IDS), number=rng.randrange(1000), zone=rng.choice([*ZONES, "x"]),
                    part=rng.randrange(IDS // PARTITION_IDS + 1), own_name=table.partition(".")[2],
                    other_name=other.partition(".")[2])

    def _attempt(self, session: Database, statement: str) -> bool:
        if session in self._open:
            session.query("savepoint attempt")
        try:
            session.query(statement)
            return True
        except psycopg2.Error as failure:
            # Without the event trigger, an update fails while its table has lost its replica identity.
            if failure.pgcode == TIMED_OUT or (self._has_trigger and CAUSED_BY_TRAILHUB.search(str(failure))):
                raise Failure(f"trailhub caused a failure of the statement {statement}: {failure}") from None
            if session in self._open:
                session.query("rollback to attempt")
            return False

    def run(self, kind: str, focus: Sequence[str]) -> str | None:
        """A "write", or a migration of one of KINDS. Returns it, unless it has failed."""
        session = self._pick_session()
        with surviving_crashes(session):
            session.query(SETTINGS)
            statement = self._draw(session, kind, focus)
            return f"{self._name(session)}: {statement}" if self._attempt(session, statement) else None
        if session in self._open:
            self._open.remove(session)
        return None

    def begin_or_end(self) -> str:
        session = self._pick_session()
        return self._control(session, "begin" if session not in self._open else
                             self._rng.choices(["commit", "rollback"], [4, 1])[0])

    def _control(self, session: Database, statement: str) -> str:
        if session in self._open:
            self._open.remove(session)
        with surviving_crashes(session):
            session.query(statement)
            self._open += [session] * (statement == "begin")
        return f"{self._name(session)}: {statement}"

    def _name(self, session: Database) -> str:
        return f"session {self._sessions.index(session)}"

    def finish(self) -> None:
        """Commits what is open, and puts back the foreign keys that the rules use."""
        for session in list(self._open):
            self._control(session, "commit")
        with self._sessions[0].session() as fresh:
            fresh.query(mix_schema.ADD_FOREIGN_KEYS)
