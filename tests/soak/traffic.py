"""The application. It notes what each spoke must hold after each of its commits."""
import contextlib
import random
from collections.abc import Iterator

import psycopg2

from support.deployment import Tables
from support.postgres import Database

SPOKES = ("n", "s")
WRITERS = 2
ACCOUNTS = 60
SCANS = 1200
BY_ZONE = {"where": "zone = spoke.name"}
ZONES = ("n", "s", "x")
STEADY: Tables = {"account": BY_ZONE | {"map": {"id": "id * 1", "balance": "balance + 0"}}, "entry": BY_ZONE,
                  "scan": BY_ZONE, "clock": {}, "charter": {}}
CHANGING: Tables = {table: {"where": "zone = spoke.takes"} for table in ("parcel", "label")}  # reloads change that var
CHANGING |= {"piece": {"follow": "public.parcel"}, "sticker": {"follow": "public.piece"},
             "maker": {"referenced_by": ["public.piece"]}}
PIECES = "parcel in (select id from parcel where zone = '{zone}')"
CONDITIONS = {"piece": PIECES, "sticker": f"piece in (select id from piece where {PIECES})",
              "maker": f"id in (select maker from piece where {PIECES})"}
LARGEST = "scan"
WATCHED = STEADY | CHANGING
TAMPERED = "tally"  # which only a repair or a load can make right again
RULES: Tables = WATCHED | {TAMPERED: {}}

IMAGE = "(select string_agg(md5(random()::text || id + g), '') from generate_series(1, 32) g)"
SCHEMA = f"""
create table account (id int primary key, zone text, balance bigint);
create table entry (account int, zone text, amount int);
create table scan (id int primary key, zone text, image text);
create table clock (id int primary key, serial bigint);
create table charter (id int primary key);
insert into account select id, (array['n', 's'])[id % 3 + 1], 0 from generate_series(1, {ACCOUNTS}) id;
insert into scan select id, (array['n', 's'])[id / 2 % 2 + 1], {IMAGE} from generate_series(1, {SCANS}) id;
create table parcel (id int primary key, zone text, weight int);
create table label (parcel int, zone text);
create table tally (id int primary key, count int);
insert into parcel select id, (array['n', 's', 'x'])[id % 3 + 1], 0 from generate_series(1, {ACCOUNTS}) id;
insert into label select id, zone from parcel, generate_series(1, 2);
create table maker (id int primary key, name text);
create table piece (id int primary key, parcel int references parcel, maker int references maker, size int);
create table sticker (piece int references piece);
insert into maker select id, 'maker ' || id from generate_series(0, 99) id;
insert into piece select id, id % {ACCOUNTS} + 1, id % 100, 0 from generate_series(0, {3 * ACCOUNTS - 1}) id;
insert into sticker select id from piece, generate_series(1, 2);
insert into tally select id, 0 from generate_series(1, {ACCOUNTS}) id;
insert into clock values (1, 0);
insert into charter values (1);
"""

# Entries have no key and repeat each other. Each writer writes only its own rows, so that none can deadlock.
DEPOSIT = """update account set balance = balance + {amount} where id = {account};
             insert into entry select id, zone, {amount} from account where id = {account};"""
MOVE = """update account set zone = '{zone}' where id = {account};
          update entry set zone = '{zone}' where account = {account};"""
CONSOLIDATE = """delete from entry where account = {account};
                 insert into entry select id, zone, balance from account where id = {account};"""
INTEREST = "update account set balance = balance + {amount} where id % {writers} = {writer};"
ROLLED_BACK = "savepoint regret;" + MOVE + "rollback to regret;" + DEPOSIT
REFILE = "update scan set zone = '{zone}' where id between {account} and {account} + 9 and id % {writers} = {writer};"
RESCAN = ("update scan set image = " + IMAGE + ", zone = (array['n', 's'])[(id / 2 + {amount}) % 2 + 1] "
          "where id % {writers} = {writer};")
SHIP = """update parcel set zone = '{zone}', weight = weight + {amount} where id = {account};
          update label set zone = '{zone}' where parcel = {account};"""
REPACK = """update piece set maker = (maker + {amount}) % 100, size = size + 1 where parcel = {account};
            insert into sticker select min(id) from piece where parcel = {account} having count(*) > 0;"""
COUNT = "update tally set count = count + 1 where id = {account};"
WEIGHTS = {DEPOSIT: 40, MOVE: 25, CONSOLIDATE: 15, INTEREST: 8, ROLLED_BACK: 5, REFILE: 6, RESCAN: 1, SHIP: 20,
           REPACK: 12, COUNT: 10}

Digests = dict[str, int]


def digest(table: str, condition: str = "true") -> str:
    """SQL for a number that stands for those rows, duplicates included."""
    return f"(select coalesce(sum(hash_record_extended(t, 0)), 0) from {table} t where {condition})"


SUBSETS = [(table, zone) for table, rule in WATCHED.items()
           for zone in (ZONES if table in CHANGING else SPOKES if rule else [""])]
STATE = "select serial, " + ", ".join(
    digest(table, CONDITIONS.get(table, "zone = '{zone}'").format(zone=zone) if zone else "true")
    for table, zone in SUBSETS) + " from clock"


class History:
    """For each spoke and commit, the digests of its tables under each zone that it may take. `clock` numbers the
    commits."""

    def __init__(self, source: Database) -> None:
        self.states: dict[str, dict[int, list[Digests]]] = {spoke: {} for spoke in SPOKES}
        self.committed = self.note(source)

    def note(self, session: Database) -> int:
        """Before the commit, since a spoke may show that at once. If it never comes, the next takes its number."""
        serial, *digests = session.query(STATE)[0]
        for spoke in SPOKES:
            self.states[spoke][serial] = [{table: int(value) for (table, zone), value in zip(SUBSETS, digests)
                                           if zone in ("", takes if table in CHANGING else spoke)} for takes in ZONES]
        return int(serial)


@contextlib.contextmanager
def surviving_crashes(session: Database) -> Iterator[None]:
    """Leaves the block if the connection is lost. The next query makes another."""
    try:
        yield
    except psycopg2.Error as failure:
        if failure.pgcode is not None and not failure.pgcode.startswith(("57P", "08")):
            raise
        session.close()


class Writer:
    def __init__(self, session: Database, history: History, number: int, seed: int) -> None:
        self.large_commits = 0
        self._session = session
        self._history = history
        self._number = number
        self._rng = random.Random(f"{seed} writer {number}")

    def step(self) -> None:
        rng = self._rng
        parts = rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=rng.choice([1, 1, 2, 4]))
        changes = "".join(part.format(account=rng.randrange(ACCOUNTS // WRITERS) * WRITERS + self._number,
                                      amount=rng.randint(1, 3), zone=rng.choice("nnssx"), writers=WRITERS,
                                      writer=self._number) for part in parts)
        with surviving_crashes(self._session):
            # The lock on the clock comes last, so that the writers' changes interleave in the log.
            self._session.query(f"begin; {changes} update clock set serial = serial + 1")
            serial = self._history.note(self._session)
            self._session.query("commit")
            self._history.committed = max(self._history.committed, serial)
            self.large_commits += RESCAN in parts
