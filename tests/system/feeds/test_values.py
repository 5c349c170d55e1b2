"""What PostgreSQL really stores of a feed's values."""
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

from support.feed_records import Column, Table
from system.feeds.directory_feed import DirectoryFeed

GUID = UUID("00010203-0405-0607-0809-0a0b0c0d0eff")
BIG = Decimal("-123456789012345678901234567890123456.78")
TIME = datetime(1969, 12, 31, 23, 59, 58, 123456)
ZONED = datetime(2026, 7, 1, 1, 2, 3, 500000, timezone(-timedelta(hours=3, minutes=30)))
SPAN = -timedelta(days=2, hours=3, microseconds=5)
# The name, Oracle's type and value, and the copy's type and value.
CASES = [("ID", "NUMBER(9)", 1, "int primary key", 1),
         ("AMOUNT", "NUMBER(38,2)", BIG, "numeric(38,2)", BIG),
         ("RATIO", "NUMBER", Decimal("0.1"), "float8", 0.1),
         ("FLAG", "CHAR(1)", "Y", "boolean", True),
         ("GUID", "RAW(16)", GUID.bytes, "uuid", str(GUID)),
         ("DAY", "DATE", datetime(2024, 2, 29), "date", datetime(2024, 2, 29).date()),
         ("SEEN", "TIMESTAMP(6)", TIME, "timestamp", TIME),
         ("UTC", "TIMESTAMP(6)", TIME, "timestamptz", TIME.replace(tzinfo=timezone.utc)),
         ("ZONED", "TIMESTAMP(6) WITH TIME ZONE", ZONED, "timestamptz", ZONED),
         ("SPAN", "INTERVAL DAY TO SECOND", SPAN, "interval", SPAN)]
SAMPLE = Table("PUBLIC", "SAMPLE", [Column(name, oracle_type) for name, oracle_type, *_ in CASES], key=["ID"])
ROW = {name: value for name, _, value, *_ in CASES}


def start(rig, format_name):
    rig.source.set_defaults(timezone="Asia/Tokyo")
    rig.define(f"create table sample ({', '.join(f'{case[0]} {case[3]}' for case in CASES)})", sample={})
    feed = DirectoryFeed(rig, format_name)
    rig.replicate()
    return feed


@pytest.mark.parametrize("format_name", ["openlogreplicator", "debezium"])
def test_values_are_exact_with_a_schema_and_without(rig, format_name):
    feed = start(rig, format_name)
    feed.send([SAMPLE.insert(ROW)])
    feed.send([SAMPLE.insert({**ROW, "ID": 2})], typed=False)
    rig.wait()
    expected = tuple(case[4] for case in CASES[1:])
    assert rig.source.query("table sample order by id") == [(1, *expected), (2, *expected)]


def test_a_value_that_would_be_rounded_stops_ingest_until_a_map_rounds_it(rig):
    feed = start(rig, "goldengate")
    feed.send([SAMPLE.insert({**ROW, "AMOUNT": Decimal("1.005")})])
    assert "would round the value (1.005)" in feed.stopped()

    feed.settings["tables"] = {"public.sample": {"map": {"amount": "amount::numeric(38,2)"}}}
    rig.restart()
    rig.wait()
    assert rig.source.query("table sample") == [(1, Decimal("1.01"), *(case[4] for case in CASES[2:]))]
