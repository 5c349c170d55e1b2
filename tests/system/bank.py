"""An application whose every commit leaves each zone's books in balance, and an auditor who reads the spokes.

Entries have no key and repeat each other, so a transaction that is lost, repeated or seen in part unbalances a spoke.
"""
import contextlib
import random
import threading

from support.host import wait_until
from system.rig import BY_ZONE

ACCOUNTS = 60
SCHEMA = f"""
create table account (id int primary key, zone text, balance bigint);
create table entry (account int, zone text, amount int);
create index on entry (account);
insert into account select id, (array['n', 's'])[id % 2 + 1], 0 from generate_series(1, {ACCOUNTS}) id;
create table charter (id int primary key);
insert into charter values (1);
"""
DEPOSIT = """update account set balance = balance + {amount} where id = {account};
             insert into entry select id, zone, {amount} from account where id = {account}"""
MOVE = """update account set zone = '{zone}' where id = {account};
          update entry set zone = '{zone}' where account = {account}"""
CONSOLIDATE = """delete from entry where account = {account};
                 insert into entry select id, zone, balance from account where id = {account}"""
IMBALANCE = "select (select coalesce(sum(balance), 0) from account) - (select coalesce(sum(amount), 0) from entry)"


def open_bank(rig):
    """Nothing ever changes `charter`, so a new version of its row shows that a spoke was loaded again."""
    rig.define(SCHEMA, account=BY_ZONE, entry=BY_ZONE, charter={})


class Repeater:
    """Calls `step` with a session of its own, over and over, for the length of a `with` block."""

    def __init__(self, database, step, pause_seconds):
        self._count = 0
        self._failure = None
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(database, step, pause_seconds))

    def _run(self, database, step, pause_seconds):
        try:
            with database.session() as session:
                while not self._done.wait(pause_seconds):
                    step(session)
                    self._count += 1
        except Exception as failure:
            self._failure = failure

    def wait_for(self, steps):
        goal = self._count + steps
        wait_until(lambda: self._failure or self._count >= goal, f"{steps} more transactions have run")

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        if self._failure:
            raise self._failure


def trading(rig, seed):
    chance = random.Random(seed)

    def trade(session):
        (transaction,) = chance.choices([DEPOSIT, MOVE, CONSOLIDATE], weights=[8, 2, 1])
        session.query(transaction.format(account=chance.randint(1, ACCOUNTS), amount=chance.randint(1, 3),
                                         zone=chance.choice("nnssx")))

    return Repeater(rig.source, trade, pause_seconds=0.002)


@contextlib.contextmanager
def auditing(rig):
    def audit(session):
        assert session.value(IMBALANCE) == 0, f"spoke {session.name} shows a state that the source never had"

    with Repeater(rig.north, audit, pause_seconds=0.005), Repeater(rig.south, audit, pause_seconds=0.005):
        yield
