"""How ingest writes a feed's rows: exactly once, with exact values, and under `map` and `on_error`."""
import random
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import pytest

from support.feed_records import FIRST_SCN, FORMATS, Column, Table, debezium_snapshot, lines, spell
from system.feeds.directory_feed import DirectoryFeed
from system.hints import hints_of
from system.rig import BY_ZONE

ITEM = Table("SHOP", "ITEM", [Column("ID", "NUMBER(9)"), Column("ZONE", "VARCHAR2(2)"), Column("PRICE", "NUMBER(38,2)"),
                              Column("NOTES", "CLOB")], key=["ID"])
ITEM_SQL = """create schema shop;
              create table shop.item (id int primary key, zone varchar(2), price numeric(38, 2), notes text);"""


def item(number, zone="n", price="1.50", notes=None):
    return {"ID": number, "ZONE": zone, "PRICE": Decimal(price), "NOTES": notes}


def without_lob(row):
    return {name: value for name, value in row.items() if name != "NOTES"}


def items(database):
    return database.query("select * from shop.item order by id")


def random_history(seed, count):
    """Returns the transactions and the final rows. An update carries the LOB only if it changes."""
    chance, rows, transactions, ids = random.Random(seed), {}, [], iter(range(1, 10 ** 6))
    makers = {"ZONE": lambda: chance.choice(("n", "s", None)),
              "PRICE": lambda: Decimal(f"{chance.randrange(-10 ** 38 + 1, 10 ** 38)}e-2"),
              "NOTES": lambda: chance.choice((None, "tab\t\\N 'é' 東", "x" * 4000)),
              "ID": lambda: next(ids)}

    def change():
        if len(rows) < 8 or chance.random() < 0.25:
            row = {name: makers[name]() for name in ("ID", "ZONE", "PRICE", "NOTES")}
            rows[row["ID"]] = row
            return ITEM.insert(row)
        old = rows.pop(chance.choice(list(rows)))
        if chance.random() < 0.2:
            return ITEM.delete(old)
        changed = {name: makers[name]() for name in chance.sample(list(makers), chance.choice((1, 2)))}
        rows[changed.get("ID", old["ID"])] = old | changed
        return ITEM.update(old, without_lob(old) | changed)

    for _ in range(count):
        transactions.append([change() for _ in range(chance.choice((1, 2, 9)))])
    return transactions, [tuple(rows[key].values()) for key in sorted(rows)]


@pytest.mark.parametrize("format_name", FORMATS)
def test_a_history_with_repeats_and_kills_ends_exact_on_the_copy_and_the_spokes(rig, format_name):
    transactions, rows = random_history(FORMATS.index(format_name), 400)
    feed = DirectoryFeed(rig, format_name, spokes=True)
    rig.source.script(ITEM_SQL)
    rig.tables["shop.item"] = BY_ZONE
    rig.replicate()
    for start in range(0, 400, 100):
        first = max(start - 10, 0)
        feed.write(lines(spell(format_name, transactions[first:start + 100], first + 1)))
        if start == 100:
            rig.wait()
        if start > 0:
            rig.roles["run"].kill()
            rig.start_role("run")
    rig.assert_exact()
    assert items(rig.source) == rows


def test_a_feed_reaches_a_spoke_of_each_kind(rig, shared_server):
    transactions, rows = random_history(seed=1, count=100)
    feed = DirectoryFeed(rig, "openlogreplicator", spokes=True)
    for kind, zone in (("sqlite", "n"), ("mariadb", "s"), ("oracle", "n")):
        rig.add_spoke(kind, rig.new_database(shared_server(kind), f"on_{kind}"), {"zone": zone})
    rig.source.script(ITEM_SQL)
    rig.tables["shop.item"] = BY_ZONE
    feed.send(*transactions[:30])
    rig.replicate()
    feed.send(*transactions[30:])
    rig.assert_exact()
    assert items(rig.source) == rows and {"n", "s"} <= {zone for _, zone, _, _ in rows}


def test_a_failure_at_each_point_of_a_commit_loses_and_repeats_nothing(rig):
    """The copy ends the session in each statement in turn: in a row, in the feed's state, and at the commit."""
    ping = Table("SHOP", "PING", [Column("N", "NUMBER(9)")])
    feed = DirectoryFeed(rig, "goldengate")
    rig.source.script("""
        create schema shop; create table shop.ping (n int); create sequence shop.calls;
        create function shop.die() returns trigger language plpgsql as $$ begin
            if nextval('shop.calls') = 1 then perform pg_terminate_backend(pg_backend_pid()), pg_sleep(9); end if;
            return null; end $$""")
    rig.tables["shop.ping"] = {}
    rig.replicate()
    points = [("shop.ping", ""), *((f"trailhub.{name}", "") for name in ("feed_tables", "feed_history", "positions")),
              ("trailhub.feed_positions", "initially deferred")]
    for number, (table, timing) in enumerate(points):
        rig.source.script(f"""alter sequence shop.calls restart;
            create constraint trigger die after insert or update on {table} {timing}
                for each row execute function shop.die();
            alter table {table} enable always trigger die""")
        feed.send([ping.insert({"N": number})] * 2, [ping.insert({"N": number})])
        rig.wait()
        assert rig.source.value("select last_value from shop.calls") > 1
        rig.source.script(f"drop trigger die on {table}")
    assert rig.source.query("select n, count(*) from shop.ping group by 1 order by 1") == [(n, 3) for n in range(5)]


@pytest.mark.parametrize("format_name", FORMATS)
def test_values_arrive_exactly(rig, format_name):
    types = {"ID": ("NUMBER(9)", "int", 1), "WIDE": ("NUMBER", "numeric", Decimal("-" + "9" * 30 + "." + "1" * 8)),
             "DAY": ("DATE", "timestamp(0)", datetime(1899, 12, 31, 23, 59, 58)),
             "SEEN": ("TIMESTAMP(6)", "timestamp", datetime(9999, 12, 31, 1, 2, 3, 999999)),
             "ZONED": ("TIMESTAMP(6) WITH TIME ZONE", "timestamptz",
                       datetime(2026, 1, 2, 3, 4, 5, 6, timezone(timedelta(hours=-9, minutes=-30)))),
             "SPAN": ("INTERVAL DAY(2) TO SECOND(6)", "interval", -timedelta(days=3, seconds=7, microseconds=1)),
             "TOKEN": ("RAW(4)", "bytea", b"\x00\xff\\x"), "PICTURE": ("BLOB", "bytea", bytes(range(256)) * 40),
             "CODE": ("CHAR(4)", "char(4)", "ab  ")}
    table = Table("SHOP", "KINDS", [Column(name, oracle) for name, (oracle, _, _) in types.items()], key=["ID"])
    row = {name: value for name, (_, _, value) in types.items()}
    feed = DirectoryFeed(rig, format_name, tables={"shop.kinds": {"key": ["id"]}})
    if format_name == "goldengate":
        rig.source.script("create schema shop; create table shop.kinds "
                          f"({', '.join(f'{name} {own}' for name, (_, own, _) in types.items())})")
    rig.tables["shop.*"] = {}
    feed.send([table.insert(row)])
    rig.replicate()
    # Each old value must equal the stored one.
    feed.send([table.update(row, {**{name: row[name] for name in row if name != "PICTURE"}, "ID": 2})])
    rig.wait()
    (stored,) = rig.source.query("table shop.kinds")
    values = [bytes(value) if isinstance(value, memoryview) else value for value in stored]
    assert values == [2, *list(row.values())[1:]]


def test_a_before_image_that_contradicts_the_copy_stops_after_the_earlier_transactions(rig):
    feed = DirectoryFeed(rig, "debezium")
    rig.source.script(ITEM_SQL + "insert into shop.item values (1, 'n', 1.50, 'kept'), (2, 's', 7, null)")
    rig.tables["shop.item"] = {}
    rig.replicate()
    feed.send([ITEM.insert(item(3))], [ITEM.insert(item(4)), ITEM.update(item(1, price="9"), {"ZONE": "s"})])
    error = feed.stopped()
    assert "0001.json line 6" in error and "contradicts the copy in the column price (id = 1)" in error
    assert [row[0] for row in items(rig.source)] == [1, 2, 3]

    rig.source.query("update shop.item set price = 9 where id = 1")
    feed.send([ITEM.delete({"ID": 2})])
    assert "ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS" in feed.stopped()
    assert items(rig.source)[0] == (1, "s", 9, "kept")

    rig.command("skip", "hq")
    rig.source.query("update shop.item set zone = null, price = null where id = 2")
    rig.command("discards", "--retry", "hq")
    assert [row[0] for row in items(rig.source)] == [1, 3, 4]

    feed.send([ITEM.insert(item(5)), ITEM.update(item(5, zone="s"), {"PRICE": Decimal(2)})])
    assert "in the column zone (id = 5)" in feed.stopped()


def test_on_error_discards_and_overwrites_as_on_a_spoke(rig):
    other = Table("SHOP", "OTHER", ITEM.columns, ITEM.key)
    feed = DirectoryFeed(rig, "goldengate", on_error="discard")
    rig.source.script(ITEM_SQL + """alter table shop.item add check (price > 0);
        create table shop.other (like shop.item including indexes);
        insert into shop.other values (1, 's', 5, 'kept'), (2, 's', 5, null), (3, 's', 5, null)""")
    rig.tables.update({"shop.item": {}, "shop.other": {"on_error": "overwrite"}})
    feed.send([ITEM.insert(item(1, price="-1")), ITEM.insert(item(2)), ITEM.insert(item(3, price="1.005"))],
              [other.update({"ID": 1, "ZONE": "x"}, {"ID": 1, "ZONE": "n"}), other.delete(item(2)),
               other.insert(item(3)), other.update(item(4), item(4, "s")), other.delete(item(5))])
    rig.replicate()
    assert items(rig.source) == [(2, "n", Decimal("1.50"), None)]
    assert rig.source.query("table shop.other order by id") == [
        (1, "n", 5, "kept"), (3, "n", Decimal("1.50"), None), (4, "s", Decimal("1.50"), None)]

    # The first record after a restart need not name all columns.
    rig.restart()
    feed.send([ITEM.update({"ID": 2}, {"ID": 2, "ZONE": "s"})])
    rig.wait()

    # A value that the copy would round is never written, not even by a retry.
    rig.source.query("alter table shop.item drop constraint item_price_check")
    rig.command("discards", "--retry", "hq", expect=None)
    assert rig.source.query("select sqlstate, state from trailhub.discards order by id") == [
        ("23514", "retried"), ("22000", "overtaken")]
    assert [row[0] for row in items(rig.source)] == [1, 2]


def test_a_migration_applies_the_map_to_the_copy_and_refuses_to_change_it_unnoticed(rig):
    feed = DirectoryFeed(rig, "openlogreplicator")
    rig.source.script("create table article (number int primary key, price numeric, cents bigint, tag text)")
    rig.tables["shop.item"] = {"target": "public.article", "exclude": ["notes"],
                               "map": {"number": "id", "cents": "price * 100", "tag": "zone || id"}}
    feed.send([ITEM.insert(item(1, notes="secret")), ITEM.insert(item(2))])
    rig.replicate()
    feed.send([ITEM.update({"ID": 1, "ZONE": "n"}, {"ID": 1, "ZONE": "s"})],
              [ITEM.update({"ID": 2, "PRICE": Decimal("1.5")}, {"ID": 2, "PRICE": Decimal(3)})])
    rig.wait()
    assert rig.source.query("table article order by 1") == [(1, Decimal("1.50"), 150, "s1"), (2, 3, 300, "n2")]

    feed.send([ITEM.update({"ID": 1}, {"ID": 7})])
    assert "lacks the value of zone, which the map needs to compute tag" in feed.stopped()
    rig.command("skip", "hq")

    rig.tables["shop.item"]["map"]["cents"] = "price * 1000"
    rig.restart()
    (statement,) = [hint.partition("on the copy: ")[2] for hint in hints_of(feed.stopped()) if "DELETE FROM" in hint]
    rig.source.script(statement)
    feed.send([ITEM.insert(item(3))])
    rig.wait()
    assert rig.source.value("select cents from article where number = 3") == 1500


def test_rows_without_a_key_are_found_by_all_their_values(rig):
    ping = Table("SHOP", "PING", [Column("ZONE", "VARCHAR2(2)"), Column("N", "NUMBER(9)")])
    feed = DirectoryFeed(rig, "openlogreplicator")
    rig.source.script("create schema shop; create table shop.ping (zone text default 'none', n int)")
    rig.tables["shop.ping"] = {}
    row = {"ZONE": "n", "N": 1}
    feed.send([ping.insert({"N": 5})], typed=False)
    feed.send([ping.insert(row)] * 3, typed=False)
    rig.replicate()
    feed.send([ping.update(row, {"N": 2}), ping.delete(row)], typed=False)
    rig.wait()
    assert rig.source.query("table shop.ping order by n") == [("n", 1), ("n", 2), (None, 5)]
    feed.send([ping.insert({"ZONE": "s"}), ping.delete({"ZONE": "s"})], [ping.delete({"N": 1})], typed=False)
    assert "has no key, and the DELETE lacks the old value of zone" in feed.stopped()
    assert rig.source.value("select count(*) from shop.ping") == 3


def test_a_snapshot_fills_the_table_and_replaces_only_one_that_was_interrupted(rig):
    feed = DirectoryFeed(rig, "debezium", tables={"shop.item": {"key": ["id"]}})
    rig.tables["shop.item"] = {}
    feed.write(lines(debezium_snapshot(ITEM, [item(1), item(2)], FIRST_SCN - 5)))
    rig.replicate()
    rows = [item(2, notes="kept"), item(3)]
    feed.write(lines(debezium_snapshot(ITEM, rows, FIRST_SCN + 1)))
    feed.send([ITEM.insert(item(3))], [ITEM.update(rows[0], {"ZONE": "s"})])
    feed.write(lines(debezium_snapshot(ITEM, rows, FIRST_SCN + 1)))
    rig.wait()
    assert items(rig.source) == [(2, "s", Decimal("1.50"), "kept"), (3, "n", Decimal("1.50"), None)]

    feed.write(lines(debezium_snapshot(ITEM, [item(9)], FIRST_SCN + 50)))
    assert "DELETE FROM shop.item" in feed.stopped()
    rig.source.query("delete from shop.item")
    rig.wait()
    assert [row[0] for row in items(rig.source)] == [9]


@pytest.mark.parametrize("format_name", ["goldengate", "debezium"])
def test_a_statement_may_shift_or_swap_unique_values(rig, format_name):
    """Oracle checks them only at the end of the statement. The rows differ in nothing that a before image has."""
    page = Table("SHOP", "PAGE", [Column("ID", "NUMBER(9)"), Column("RANK", "NUMBER(9)"), Column("TEXT", "CLOB")],
                 key=["ID"])
    feed = DirectoryFeed(rig, format_name, spokes=True)
    rig.source.script("""create schema shop; create table shop.page (id int primary key, rank int unique, text text);
                         insert into shop.page values (1, null, 'a'), (2, null, 'b'), (3, null, 'c')""")
    rig.tables["shop.page"] = {}
    rig.replicate()

    def move(*pairs):
        return [page.update({"ID": old, "RANK": None}, {"ID": new}) for old, new in pairs]

    def rank(*changes):
        return [page.update({"ID": key, "RANK": old}, {"ID": key, "RANK": new}) for key, old, new in changes]

    feed.send(move((1, 2), (2, 3), (3, 4)) + move((2, 4), (4, 2)) + move((3, 7), (7, 8)),
              rank((2, None, 1), (4, None, 2)), rank((2, 1, 2), (4, 2, 1)))
    rig.assert_exact()
    assert rig.source.query("table shop.page order by id") == [(2, 2, "c"), (4, 1, "a"), (8, None, "b")]

    # Rows that are still in the batch; then a swap that takes the key of a waiting row, with a trigger's insert in it.
    log = Table("SHOP", "LOG", [Column("N", "NUMBER(9)")])
    rig.source.query("create table shop.log (n int unique, zone text)")
    feed.send([page.insert({"ID": 11, "TEXT": "d"}), page.insert({"ID": 12, "TEXT": "e"})] + move((11, 12), (12, 13)))
    rig.wait()
    feed.send(move((12, 13), (13, 14), (14, 13)) + [log.insert({"N": 1})] + move((13, 14)),
              [log.insert({"N": 2}), log.update({"N": 1}, {"N": 2}), log.update({"N": 2}, {"N": 3})])
    rig.assert_exact()
    assert rig.source.query("select id, text from shop.page where id > 10 order by id") == [(13, "e"), (14, "d")]
    assert rig.source.column("select n from shop.log order by n") == [2, 3]

    feed.send(rank((2, 2, 1), (8, None, 5)))
    assert "page_rank_key" in feed.stopped()


def test_debezium_may_change_each_column_of_the_widest_table_and_shift_its_keys(rig):
    wide = Table("SHOP", "WIDE", [Column(f"C{i}", "NUMBER(9)") for i in range(1000)], key=["C0"])
    feed = DirectoryFeed(rig, "debezium")
    rig.tables["shop.wide"] = {"key": ["c0"]}

    def row(key, step):
        return {f"C{i}": key + i * step for i in range(1000)}

    feed.send([wide.insert(row(key, 1)) for key in (1, 2)])
    rig.replicate()
    feed.send([wide.update(row(key, 1), row(key, 2)) for key in (1, 2)])
    rig.wait()
    feed.send([wide.update(row(key, 2), {"C0": key + 1}) for key in (1, 2)],
              [wide.update(row(1, 3) | {"C0": 2}, row(2, 4))])
    assert "contradicts the copy in the column c1 " in feed.stopped()
    assert rig.source.query("table shop.wide order by c0") == [(key + 1, *list(row(key, 2).values())[1:])
                                                               for key in (1, 2)]


def test_a_snapshot_without_a_key_keeps_equal_rows_but_stops_where_files_overlap(rig):
    ping = Table("SHOP", "PING", [Column("N", "NUMBER(9)")])
    feed = DirectoryFeed(rig, "debezium")
    rig.tables["shop.ping"] = {}
    feed.write(lines(debezium_snapshot(ping, [{"N": 1}, {"N": 1}, {"N": 2}])))
    rig.replicate()
    overlapping = feed.write(lines(debezium_snapshot(ping, [{"N": 2}, {"N": 3}])))
    assert "0002.json line 1: shop.ping has no key, and this row of its snapshot equals an earlier" in feed.stopped()
    overlapping.write_text(lines(debezium_snapshot(ping, [{"N": 3}])))
    rig.wait()

    feed.write(lines(debezium_snapshot(ping, [{"N": 3}, {"N": 4}])))
    feed.stopped()
    rig.command("skip", "hq")
    rig.command("discards", "--retry", "hq")
    assert rig.source.column("table shop.ping order by n") == [1, 1, 2, 3, 3, 4]
