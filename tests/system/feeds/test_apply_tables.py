"""Which tables ingest writes, and what it does about their columns and Oracle's DDL."""
import pytest
import yaml

from support.docs import examples
from support.feed_records import FIRST_SCN, Column, Table
from system.feeds.directory_feed import DirectoryFeed
from system.rig import BY_ZONE

ID, ZONE, QUANTITY = Column("ID", "NUMBER(9)"), Column("ZONE", "VARCHAR2(2)"), Column("QUANTITY", "NUMBER(12,3)")
STOCK_SQL = "create schema shop; create table shop.stock (id int primary key, zone text);"


def stock(*columns, name="STOCK"):
    return Table("SHOP", name, columns, key=["ID"])


@pytest.mark.parametrize("format_name", ["openlogreplicator", "debezium"])
def test_a_missing_table_and_a_new_column_reach_the_spokes(rig, format_name):
    feed = DirectoryFeed(rig, format_name, spokes=True)
    rig.tables["shop.stock"] = {**BY_ZONE, "key": ["id"]}
    rig.replicate()
    feed.send([stock(ID, ZONE).insert({"ID": 1, "ZONE": "n"})])
    rig.assert_exact()
    wider = stock(ID, ZONE, QUANTITY)
    feed.send([wider.ddl("alter table shop.stock add (quantity number(12,3))")],
              [wider.update({"ID": 1, "ZONE": "n", "QUANTITY": None}, {"ZONE": "s", "QUANTITY": 4})])
    rig.assert_exact()
    assert rig.south.query("table shop.stock") == [(1, "s", 4)]
    assert rig.source.value("select pg_get_constraintdef(oid) from pg_constraint "
                            "where conrelid = 'shop.stock'::regclass and contype = 'p'") == "PRIMARY KEY (id)"


def test_other_ddl_stops_until_the_operator_has_done_the_same(rig):
    feed = DirectoryFeed(rig, "openlogreplicator")
    rig.source.script(STOCK_SQL)
    rig.tables["shop.*"] = {}
    table = stock(ID, ZONE)
    feed.send([table.insert({"ID": 9})], [table.truncate()], [table.insert({"ID": 1, "ZONE": "n"})],
              [stock(ID, name="NEW").ddl("alter table shop.new add constraint new_key primary key (id)")],
              [table.ddl("grant select on shop.stock to clerk")],
              [Table("HR", "STAFF", [ID]).ddl("alter table hr.staff drop column pay")])
    rig.replicate()
    for in_oracle, in_copy in [
            ("ALTER TABLE SHOP.STOCK ADD (QUANTITY NUMBER DEFAULT 5)", "add quantity numeric default 5"),
            ("ALTER TABLE STOCK MODIFY (QUANTITY NUMBER(12,3))", "alter quantity type numeric(12, 3)"),
            ("ALTER TABLE SHOP.STOCK DROP COLUMN ZONE", "drop zone"),
            ("ALTER TABLE SHOP.STOCK TRUNCATE PARTITION P1", None)]:
        feed.send([table.ddl(in_oracle)])
        assert f"({in_oracle})" in feed.stopped()
        if in_copy:
            rig.source.query(f"alter table shop.stock {in_copy}")
            rig.wait()
    rig.source.query("alter table shop.stock alter id type bigint")
    assert "TRUNCATE PARTITION" in feed.stopped()
    rig.command("skip", "hq")

    feed.send([table.ddl("ALTER TABLE SHOP.STOCK RENAME TO SUPPLY")],
              [stock(ID, QUANTITY, name="SUPPLY").insert({"ID": 2, "QUANTITY": 6})])
    assert "RENAME TO SUPPLY" in feed.stopped()
    rig.source.query("alter table shop.stock rename to supply")
    rig.wait()
    assert rig.source.query("table shop.supply order by id") == [(1, 5), (2, 6)]


def test_a_table_or_column_that_would_lack_values_stops(rig):
    feed = DirectoryFeed(rig, "openlogreplicator")
    rig.source.script(STOCK_SQL + "insert into shop.stock values (1, 'n')")
    rig.tables["shop.stock"] = {}
    late = stock(ID, name="LATE")
    feed.send([late.insert({"ID": 1})], [stock(ID, ZONE, QUANTITY).insert({"ID": 2, "QUANTITY": 3})])
    rig.prepare()
    rig.start_role("run")
    assert "ALTER TABLE shop.stock ADD COLUMN \"quantity\" numeric(12,3)" in feed.stopped()
    rig.source.query("alter table shop.stock add quantity numeric")
    rig.wait()

    feed.send([stock(ID, ZONE, Column("AMOUNT", "NUMBER")).insert({"ID": 5})])
    assert "Oracle may have renamed that" in feed.stopped()
    rig.source.query("alter table shop.stock rename quantity to amount")

    feed.send([stock(ID, Column("NOTE", "CLOB")).insert({"ID": 3, "NOTE": "x"})], typed=False)
    assert "has no column note, and the feed has no schema" in feed.stopped()
    assert not rig.source.has_table("shop.late")

    rig.tables["shop.late"] = {}
    rig.source.query("alter table shop.stock add note text")
    rig.restart()
    feed.send([late.insert({"ID": 2})], [late.insert({"ID": 3})])
    assert f"shop.late has missed changes up to SCN {FIRST_SCN + 1}" in feed.stopped()
    rig.source.query("create table shop.late (id int primary key); insert into shop.late values (1), (2)")
    feed.settings["tables"] = {"shop.late": {"after_scn": FIRST_SCN + 5}}
    rig.reload()
    rig.wait()
    assert rig.source.column("table shop.late order by id") == [1, 2, 3]

    rig.source.query("drop table shop.stock")
    feed.send([stock(ID, ZONE).insert({"ID": 4})])
    assert "shop.stock is gone from the copy" in feed.stopped()


def test_a_truncate_leaves_the_rows_of_another_table_alone(rig):
    feed = DirectoryFeed(rig, "goldengate", tables={"shop.old": {"target": "shop.stock"}})
    rig.source.script(STOCK_SQL)
    rig.tables["shop.stock"] = {}
    rig.replicate()
    feed.send([stock(ID).insert({"ID": 1})], [stock(ID, name="OLD").truncate()])
    assert "both shop.stock and shop.old would go to" in feed.stopped()
    assert rig.source.column("select id from shop.stock") == [1]


def test_the_manuals_example_runs(rig):
    feed = DirectoryFeed(rig, "openlogreplicator", spokes=True)
    whole, settings = (yaml.safe_load(text) for text in examples("docs/reference/feeds.md", "yaml"))
    source, spoke = whole["sources"]["erp"], whole["spokes"]["eu"]
    source["feed"] |= settings["feed"]
    rig.config |= {"sources": {"erp": source | {"dsn": rig.source.dsn}},
                   "spokes": {"eu": spoke | {"dsn": rig.north.dsn}}}
    client = Table("SHOP", "CLIENT", [ID, Column("LAND", "CHAR(2)"), Column("CREDIT", "NUMBER"),
                                      Column("PHOTO", "BLOB")])
    feed.send([client.insert({"ID": key, "LAND": land, "CREDIT": 3, "PHOTO": b"x"})
               for key, land in ((1, "FR"), (2, "US"))])
    rig.replicate()
    assert rig.north.query("table shop.client") == [(1, "FR", 3, 300)]
