"""`check`, `prepare` and capture, for a source that is the copy of a feed."""
import json
import re

from support.feed_records import Column, Table, lines, spell
from system.feeds.directory_feed import DirectoryFeed
from system.rig import BY_ZONE, footprint

ID, ZONE = Column("ID", "NUMBER(9)"), Column("ZONE", "VARCHAR2(2)")
CLIENT = Table("SHOP", "CLIENT", [ID, ZONE, Column("PIN", "VARCHAR2(9)")], key=["ID"])
ORDERS = Table("SHOP", "ORDERS", [ID, Column("CLIENT_ID", "NUMBER(9)")], key=["ID"])
STAFF = Table("SHOP", "STAFF", [ID, ZONE, Column("WAGE", "NUMBER(9)")], key=["ID"])


def check(rig, expect=0):
    return json.loads(rig.command("check", "--json", expect=expect).stdout)


def kinds(findings):
    return sorted(finding["kind"] for finding in findings)


def test_listed_tables_reach_the_spokes_when_ingest_creates_them(rig):
    feed = DirectoryFeed(rig, "openlogreplicator", spokes=True)
    rig.tables.update({"shop.client": {**BY_ZONE, "key": ["id"], "exclude": ["pin"]},
                       "shop.orders": {"key": ["id"], "follow": "shop.client", "by": ["client_id"]},
                       "shop.staff": {**BY_ZONE, "key": ["id"], "exclude": ["salary"]},
                       "shop.audit": {"skip": True}, "stock.*": {}})
    assert kinds(check(rig)["warnings"]) == ["awaited"] * 3 + ["empty_wildcard"]
    rig.tables["stock.prcie"] = {"skip": True}
    assert "if it is misspelt, the spokes get the table through stock.*" in rig.command("check").stdout
    rig.replicate()

    feed.send([ORDERS.insert({"ID": 10, "CLIENT_ID": 1}), ORDERS.insert({"ID": 20, "CLIENT_ID": 2})])
    rig.wait()
    assert not rig.north.has_table("shop.orders")
    assert "shop.orders follows shop.client, which is not replicated yet" in rig.command("check").stdout

    feed.send([CLIENT.insert({"ID": 1, "ZONE": "n", "PIN": "1111"}), CLIENT.insert({"ID": 2, "ZONE": "s", "PIN": "2"})])
    rig.wait()
    assert rig.north.query("table shop.client") == [(1, "n")]
    assert rig.north.query("table shop.orders") == [(10, 1)]

    rig.tables["shop.later"] = {}
    rig.reload()
    feed.send([STAFF.insert({"ID": 1, "ZONE": "n", "WAGE": 900})])
    problem = feed.stopped()
    assert "salary" in problem and "move it to feed.tables" in problem
    assert not rig.north.has_table("shop.staff")
    assert kinds(check(rig, expect=2)["errors"]) == ["columns"]

    rig.source.query("drop table shop.orders")
    assert "no table shop.orders" in feed.stopped()


def test_a_wildcard_does_not_send_a_table_whose_entry_is_misspelt(rig):
    feed = DirectoryFeed(rig, "openlogreplicator", spokes=True)
    rig.tables.update({"shop.*": {}, "shop.cleint": BY_ZONE})
    rig.replicate()
    feed.send([CLIENT.insert({"ID": 1, "ZONE": "s", "PIN": "1111"})])
    assert "no table shop.cleint, but it has shop.client" in feed.stopped()
    assert not rig.north.has_table("shop.client")

    rig.tables["shop.client"] = rig.tables.pop("shop.cleint")
    rig.reload()
    rig.assert_exact()
    assert rig.south.column("select id from shop.client") == [1]


def test_a_misspelt_exclusion_stops_ingest_before_the_column_reaches_the_copy(rig):
    entry = {"exclude": ["pinn"]}
    rig.tables["shop.client"] = {"key": ["id"]}
    feed = DirectoryFeed(rig, "openlogreplicator", tables={"shop.client": entry})
    feed.send([CLIENT.insert({"ID": 1, "ZONE": "n", "PIN": "1111"})])
    rig.start_role("run")
    assert "exclude of shop.client: there is no column pinn\nhint: did you mean pin?" in feed.stopped()

    entry["exclude"] = ["pin"]
    rig.reload()
    rig.wait()
    assert rig.source.query("table shop.client") == [(1, "n")]
    assert rig.source.value("select to_regclass('shop.client_pkey') is not null")


def test_a_migration_needs_only_the_rights_of_a_target(rig):
    copy = rig.north
    assert copy.value("show wal_level") == "replica"
    copy.cluster.create_user("mover")
    copy.script("create schema shop; create table shop.customer (id serial primary key, zone text)")
    rig.add_source("hq", copy, {"shop.client": {**BY_ZONE, "target": "shop.customer", "exclude": ["pin"]},
                                "shop.orders": {}})
    rig.config["sources"]["hq"]["dsn"] = copy.dsn_as("mover")
    DirectoryFeed(rig, "debezium")

    report = check(rig, expect=1)
    assert set(kinds(report["errors"])) == {"grant"}
    assert kinds(report["warnings"]) == ["awaited", "grant", "no_spokes"]
    copy.script("\n".join(statement for error in report["errors"] for statement in error["sql"]))
    assert check(rig)["sources"][0]["migration"]

    before = footprint(copy)
    assert "nothing to prepare" in rig.command("prepare").stdout
    assert "nothing to unprepare" in rig.command("unprepare").stdout
    assert footprint(copy) == before

    rig.tables["shop.client"]["key"] = ["ident"]
    assert kinds(check(rig, expect=2)["errors"]) == ["key"]


def test_check_reads_the_first_records_of_a_directory(rig):
    feed = DirectoryFeed(rig, "debezium")
    records = list(spell(feed.format, [[CLIENT.insert({"ID": 1, "ZONE": "n", "PIN": None})]]))
    assert f"feed of hq: debezium, directory {feed.path}; no records yet" in rig.command("check").stdout

    file = feed.write(lines(records))
    assert check(rig)["sources"][0]["feed"]["records"] == len(records)

    file.write_text(lines(records[1:-1]))
    assert "no transaction begins or ends" in rig.command("check", expect=1).stdout

    file.write_text(lines(records[:1]) + '{"payload": oops}\n')
    assert f"{file} line 2" in rig.command("check", expect=1).stdout

    feed.settings["directory"] = "elsewhere"
    assert "unreachable" in kinds(check(rig)["warnings"])
    feed.settings["directory"] = str(file)
    assert kinds(check(rig, expect=1)["errors"]) == ["unreachable"]
    rig.command("prepare")

    del feed.settings["directory"]
    feed.settings["kafka"] = {"brokers": str(rig.listen), "topics": "hq", "properties": {"sasl.jaas.config": "secret"}}
    report = rig.command("check", expect=2).stdout
    assert re.search(r"^error \(source hq\): \S+:\d+: librdkafka", report, re.MULTILINE) and "secret" not in report
