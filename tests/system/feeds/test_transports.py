"""Feeds through Kafka and through a directory, with the documented configurations."""
import zlib

import pytest
import yaml

from support.docs import examples
from support.feed_records import Column, Table, lines, spell
from support.kafka import Kafka
from support.host import wait_until
from system.feeds.directory_feed import DirectoryFeed

PAGE = "docs/reference/feed-transports.md"
COLUMNS = [Column("ID", "NUMBER(9)"), Column("VISITS", "NUMBER(9)")]
CLIENT, VENDOR = (Table("SHOP", name, COLUMNS, key=["ID"]) for name in ("CLIENT", "VENDOR"))
SCHEMA = """create schema shop; create table shop.client (id int primary key, visits int);
            create table shop.vendor (id int primary key, visits int);"""


def documented_feed(index):
    return yaml.safe_load(examples(PAGE, "yaml")[index])["sources"]["erp"]["feed"]


def rows(rig, table):
    return rig.source.query(f"select * from shop.{table} order by id")


@pytest.fixture
def kafka():
    cluster = Kafka(brokers=3)
    yield cluster
    cluster.close()


def publish(kafka, records):
    """As Kafka Connect does: a topic appears with its first record, and the key chooses the partition."""
    for record in records:
        topic, key = record.topic.replace("erp", "hq", 1), record.key and record.key.encode()
        partitions = 1 if topic == "hq.transaction" else 3
        if not kafka.has(topic):
            kafka.create(topic, partitions)
        kafka.produce(topic, zlib.crc32(key or b"") % partitions, record.value and record.value.encode(), key)
    kafka.flush()


def visits(table, number):
    """Each visit depends on the one before, so a transaction that is lost, repeated or out of order shows."""
    if number == 0:
        return [table.insert({"ID": key, "VISITS": 0}) for key in range(5)]
    return [table.update({"ID": key, "VISITS": number - 1}, {"ID": key, "VISITS": number}) for key in range(5)]


def test_debezium_over_topics_and_partitions_is_exact_through_kills_and_shows_no_password(rig, kafka, monkeypatch):
    rig.source.script(SCHEMA)
    rig.tables["shop.*"] = {}
    del rig.config["spokes"]
    feed = rig.config["sources"]["hq"]["feed"] = documented_feed(1)
    feed["kafka"]["brokers"] = kafka.brokers
    feed["kafka"]["properties"]["security.protocol"] = "plaintext"  # the mock cluster has no other
    monkeypatch.setenv("KAFKA_PASSWORD", "sek ret='")
    rig.prepare()
    assert "no topic hq" in rig.command("check").output

    history = [visits(CLIENT, number) + (visits(VENDOR, number - 100) if number >= 100 else [])
               for number in range(300)]
    rig.start_role("run")
    for first in range(0, 300, 100):
        again = max(first - 10, 0)
        records = list(spell("debezium", history[again:first + 100], first=again + 1))
        publish(kafka, records[:-3])
        wait_until(lambda: (rig.source.value("select max(visits) from shop.client") or 0) > first, "changes arrive")
        rig.roles["run"].kill()
        rig.start_role("run")
        publish(kafka, records[-3:])
    rig.wait()
    assert rows(rig, "client") == [(key, 299) for key in range(5)]
    assert rows(rig, "vendor") == [(key, 199) for key in range(5)]
    assert "sek ret" not in "".join(process.output for process in rig.processes)


def test_a_malformed_line_is_fixed_in_place_and_a_replaced_file_is_skipped(rig):
    rig.source.script(SCHEMA)
    rig.tables["shop.*"] = {}
    feed = DirectoryFeed(rig, documented_feed(0)["format"])
    text = lines(spell("goldengate", [visits(CLIENT, number) for number in range(3)])).splitlines(keepends=True)
    path = feed.write("".join(text[:7]) + text[7][:40] + "\n" + "".join(text[8:]))
    rig.prepare()
    rig.start_role("run")
    assert f"{path} line 8" in feed.stopped()
    assert rows(rig, "client") == [(key, 0) for key in range(5)]

    def save(content):
        (feed.path / ".draft").write_text(content)
        (feed.path / ".draft").rename(path)

    def has_visits(number):
        return rows(rig, "client") == [(key, number) for key in range(5)]

    save("".join(text))
    wait_until(lambda: has_visits(2), "the fixed line is applied")

    save(lines(spell("goldengate", [visits(CLIENT, number) for number in (2, 3)], first=3)))
    assert "trailhub skip hq" in feed.stopped()
    rig.command("skip", "hq")
    rig.wait()
    assert has_visits(3)
