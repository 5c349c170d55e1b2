"""Records that are missing from a feed stop ingest, and each way on that its error names works."""
from support.feed_records import FIRST_SCN, Column, Table, lines, spell
from system.feeds.directory_feed import DirectoryFeed

PING = Table("SHOP", "PING", [Column("N", "NUMBER(9)")], key=["N"])
PING_SQL = "create schema shop; create table shop.ping (n int primary key)"


def transaction(format_name, number):
    """Transaction 1 inserts 11 and 12."""
    return list(spell(format_name, [[PING.insert({"N": number * 10 + i}) for i in (1, 2)]], number))


def pings(rig):
    return [n for n, in rig.source.query("select n from shop.ping order by n")]


def test_a_transaction_with_a_gap_can_be_skipped_or_covered_by_after_scn(rig):
    feed = DirectoryFeed(rig, "openlogreplicator")
    rig.source.script(PING_SQL)
    first, second, third, fourth, fifth = (transaction(feed.format, number) for number in range(1, 6))
    feed.write(lines(first + second[:1] + second[2:] + third + fourth[2:] + fifth))
    rig.prepare()
    rig.start_role("run")
    assert "0001.json line 6: the feed has a gap" in feed.stopped()
    assert pings(rig) == [11, 12]

    assert "the feed has a gap: the begin of transaction" in rig.command("skip", "hq", expect=1).stderr
    assert pings(rig) == [11, 12, 31, 32]

    feed.settings["after_scn"] = FIRST_SCN + 4
    rig.reload()
    rig.wait()
    assert pings(rig) == [11, 12, 31, 32, 51, 52]


def test_a_change_that_debezium_counts_stops_ingest_until_its_file_comes(rig):
    feed = DirectoryFeed(rig, "debezium")
    rig.source.script(PING_SQL)
    records = [record for number in (1, 2, 3) for record in transaction(feed.format, number)]
    late = records.pop(5)
    for topic in sorted({record.topic for record in records}):
        feed.write(lines(record for record in records if record.topic == topic))
    rig.prepare()
    rig.start_role("run")
    assert "has event_count 2, but the feed has 1 of its changes" in feed.stopped()
    assert pings(rig) == [11, 12]

    feed.write(lines([late]))
    rig.wait()
    assert pings(rig) == [11, 12, 21, 22, 31, 32]
