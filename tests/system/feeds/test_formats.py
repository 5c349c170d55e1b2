"""The three feed formats, from files into the copy."""
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import pytest

from support.docs import examples
from support.feed_records import FORMATS, Column, Table, lines, spell
from system.feeds.directory_feed import DirectoryFeed

HEADINGS = {"openlogreplicator": "## OpenLogReplicator", "debezium": "## Debezium", "goldengate": "## GoldenGate"}
VALUES = [
    ("NUMBER(9)", "int primary key", 1),
    ("NUMBER(38,10)", "numeric(38,10)", Decimal("-9999999999999999999999999999.9999999999")),
    ("NUMBER", "numeric", Decimal("1E-120")),
    ("VARCHAR2(20)", "varchar(20)", 'é\t"\\😀'),
    ("CLOB", "text", "long\n" * 10_000),
    ("BLOB", "bytea", bytes(range(256))),
    ("DATE", "timestamp(0)", datetime(1, 2, 3, 4, 5, 6)),
    ("TIMESTAMP(6)", "timestamp", datetime(1969, 12, 31, 23, 59, 59, 999999)),
    ("TIMESTAMP(6) WITH TIME ZONE", "timestamptz", datetime(2026, 1, 1, tzinfo=timezone(timedelta(hours=-3.5)))),
    ("INTERVAL DAY TO SECOND", "interval", -timedelta(days=3, seconds=3661, microseconds=5)),
]
KINDS = Table("SHOP", "KINDS", [Column(f"C{n}", oracle) for n, (oracle, _, _) in enumerate(VALUES)], key=["C0"])
ROW = {f"C{n}": value for n, (_, _, value) in enumerate(VALUES)}


@pytest.mark.parametrize("format_name", FORMATS)
def test_the_documented_records_and_each_type_arrive_exact(rig, format_name):
    columns = ", ".join(f"c{n} {postgres}" for n, (_, postgres, _) in enumerate(VALUES))
    rig.source.script(f"""create schema shop; create table shop.client (id int primary key, credit numeric(12,2));
                          create table shop.kinds ({columns})""")
    feed = DirectoryFeed(rig, format_name)
    blocks = examples("docs/reference/feed-formats.md", "json", after=HEADINGS[format_name])
    feed.write(next(block for block in blocks if "CLIENT" in block))
    feed.next_number = 10
    without_lobs = {name: value for name, value in ROW.items() if name not in ("C4", "C5")}
    feed.send([KINDS.insert(ROW)], [KINDS.update(without_lobs, without_lobs | {"C3": None})])
    rig.replicate()
    assert rig.source.query("table shop.client") == [(7, Decimal("19.90"))]
    (stored,) = rig.source.query("table shop.kinds")
    row = [bytes(value) if isinstance(value, memoryview) else value for value in stored]
    assert row == [*(ROW | {"C3": None}).values()]


def test_a_transaction_without_begin_and_commit_is_not_applied_in_parts_even_after_a_restart(rig):
    rig.source.script("create schema shop; create table shop.item (id int primary key)")
    item = Table("SHOP", "ITEM", [Column("ID", "NUMBER(9)")])
    feed = DirectoryFeed(rig, "openlogreplicator")
    records = spell(feed.format, [[item.insert({"ID": key}) for key in keys] for keys in ([1], [2, 3], [4], [5])])
    feed.write(lines(record for index, record in enumerate(records) if index < 3 or '"after"' in record.value))
    rig.prepare()
    rig.start_role("run")
    assert '"message"' in feed.stopped()
    rig.restart()
    assert '"message"' in feed.stopped()
    assert rig.source.column("table shop.item") == [1]
