"""A bank application whose commits keep each zone's accounts balanced, and a reader that checks this on the spokes.

Entries have no key and repeat each other, so a transaction that is lost, repeated or seen in part unbalances a spoke.
"""
import contextlib
import random

from support.background import Background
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


@contextlib.contextmanager
def repeating(database, step, pause_seconds):
    """Calls `step` with a session of its own, over and over."""
    with database.session() as session, Background(lambda: step(session), pause_seconds) as repeater:
        yield repeater


def trading(rig, seed):
    chance = random.Random(seed)

    def trade(session):
        (transaction,) = chance.choices([DEPOSIT, MOVE, CONSOLIDATE], weights=[8, 2, 1])
        session.query(transaction.format(account=chance.randint(1, ACCOUNTS), amount=chance.randint(1, 3),
                                         zone=chance.choice("nnssx")))

    return repeating(rig.source, trade, pause_seconds=0.002)


@contextlib.contextmanager
def auditing(rig):
    def audit(session):
        assert session.value(IMBALANCE) == 0, f"spoke {session.name} shows a state that the source never had"

    with repeating(rig.north, audit, pause_seconds=0.005), repeating(rig.south, audit, pause_seconds=0.005):
        yield
