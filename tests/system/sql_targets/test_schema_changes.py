"""Columns, tables and indexes follow the source, and a table is copied again only where it must be."""
import threading

import pytest

from support.host import wait_until
from system.kinds import kinds
from system.sql_targets.migrations import assert_follows, indexes, replicate_to_north

on_all_kinds = kinds("sqlite", "mariadb", "oracle")

BUMP = "update item set qty = qty + 1;"
IN_PLACE = [
    "alter table item add note text, add tier int not null default 3, add seen timestamptz default now()",
    r"alter table item add odd text default 'it''s \ a ? 😀', add photo bytea default '\x00ff', "
    "add up bool default true",
    "alter table item rename note to remark; update item set remark = 'r' || id",
    "alter table item rename tier to \"Tier\"",
    "alter table item rename odd to x; alter table item rename remark to odd; alter table item rename x to remark",
    "alter table item drop photo; alter table item add photo int default 7",
    "alter table item drop odd, add odd int; update item set odd = id where id = 1",
    "alter table item add brief int default 1; update item set brief = 2; alter table item drop brief",
    "alter table item add next text; update item set next = up::text; alter table item drop up;"
    "alter table item rename next to up",
    "alter table item alter seen set default null, alter qty set not null",
    "alter table other rename to another; insert into another values (2, 'n'); alter table another add n int default 5",
    "alter table item rename to t; alter table another rename to item; alter table t rename to another;"
    "update item set n = 6; alter table item add qty int default 0",
    "drop table another",
]


@on_all_kinds
@pytest.mark.in_ci("backlog-sqlite", "backlog-mariadb")
def test_columns_and_tables_follow_between_the_rows_of_one_transaction(rig, mode):
    replicate_to_north(rig, "create table other (id int primary key, zone text); insert into other values (1, 'n')")
    first_load = rig.copied_tables()
    transactions = [f"begin; {BUMP} insert into item (id, zone, qty) values ({100 + n}, 'n', 0); {change};"
                    f"{BUMP} insert into item (id, zone, qty) values ({200 + n}, 'n', 0); commit;"
                    for n, change in enumerate(IN_PLACE)]
    for script in transactions if mode == "live" else ["".join(transactions[:11]), "".join(transactions[11:])]:
        rig.deliver(script, mode)
        assert_follows(rig)
    assert rig.copied_tables() == first_load
    assert "hint:" not in rig.roles["run"].stderr and "applied again" not in rig.roles["run"].stderr


def test_keys_and_plain_indexes_are_created_and_follow(rig):
    replicate_to_north(rig, """
        create table part (a int, b int, zone text, "x, ""y" int, code varchar(9) unique, note text, late int,
                           primary key (b, a), unique (late) deferrable);
        create index on part ("x, ""y" desc, note text_pattern_ops) include (a);
        create index on part (lower(note)); create index on part (a) where a > 0;
        create table ping (zone text, payload jsonb, n int);
        insert into part values (1, 1, 'n', 1, 'a', repeat('long ', 200), 1)""")
    first_load = rig.copied_tables()
    assert indexes(rig.north, "part") == {"unique b,a", "unique code", "late", 'x, "y,note'}
    assert indexes(rig.north, "ping") == {"zone,n"}
    assert "does without the index part_lower_idx of public.part" in rig.roles["run"].stderr

    rig.source.script("""
        begin; insert into part values (2, 1, 'n', 1, 'b'); alter table part drop constraint part_code_key;
        insert into part values (3, 1, 'n', 1, 'b'); create unique index twin on part (a); commit;
        alter table part drop note; alter table part rename late to early; create index on item (qty);
        alter table ping drop n""")
    assert_follows(rig)
    assert indexes(rig.north, "part") == {"unique b,a", "unique a", "early"}
    assert indexes(rig.north, "item") == {"qty"} and indexes(rig.north, "ping") == {"zone"}

    rig.source.script("drop index twin; insert into part values (3, 2, 'n'); drop index item_qty_idx")
    assert_follows(rig)
    assert indexes(rig.north, "part") == {"unique b,a", "early"} and indexes(rig.north, "item") == set()
    assert rig.copied_tables() == first_load


COPIED = [
    ("alter table item alter qty type numeric(12, 2) using qty / 4.0", "public.item"),
    ("alter table item drop constraint item_pkey, add primary key (id, zone); insert into item values (1, 'x', 1)",
     "public.item"),
    ("alter table item drop constraint item_pkey; insert into item select * from item", "public.item"),
    ("alter table item add luck float8 default random()", "public.item"),
    ("alter type hue rename value 'r' to 'red'", "public.paint"),
    ("alter table paint rename to painted; create table paint (id text primary key, zone text);"
     "insert into paint values ('new', 'n')", "public.paint"),
    ("drop table paint; create table paint (zone text, coats int); insert into paint values ('n', 2)", "public.paint"),
]


@on_all_kinds
@pytest.mark.in_ci("live-sqlite")
def test_other_changes_copy_only_their_table_again(rig, mode):
    replicate_to_north(rig, "create type hue as enum ('r');"
                            "create table paint (id int primary key, zone text, hue hue);"
                            "insert into paint values (1, 'n', 'r'); create index on item (qty)")
    for change, table in COPIED:
        copied = rig.copied_tables()
        rig.deliver(f"{BUMP} {change}; {BUMP}", mode)
        assert_follows(rig)
        assert set(rig.copied_tables()[len(copied):]) == {table}, change
    columns = rig.north.column_names(rig.north.table_name("public", "item"))
    assert [name.lower() for name in columns] == ["id", "zone", "qty", "luck"]
    assert "qty" in indexes(rig.north, "item")


@pytest.mark.in_ci("sqlite")
def test_a_column_leaves_when_it_is_excluded_and_returns_with_its_values(rig):
    replicate_to_north(rig, "create index on item (qty)")
    for excluded, columns in (["qty"], ["id", "zone"]), ([], ["id", "zone", "qty"]):
        rig.tables["public.item"] = rig.tables["public.*"] | ({"exclude": excluded} if excluded else {})
        rig.reload()
        rig.assert_exact()
        assert rig.north.column_names("item") == columns
    assert indexes(rig.north, "item") == {"qty"}


@pytest.mark.in_ci("sqlite")
def test_a_name_that_the_target_cannot_have_is_refused_until_the_source_changes_it(rig):
    replicate_to_north(rig, "create table other (id int primary key, zone text)")
    for change, message, fix in [
            ('alter table item add "QTY" int default 1', "QTY", 'alter table item rename "QTY" to amount'),
            ("alter table item rename to trailhub_ddl", "trailhub_ddl", "alter table trailhub_ddl rename to item")]:
        rig.source.query(f"{BUMP} {change}")
        assert message in rig.wait(expect=1).stderr
        rig.source.query(f"{fix}; {BUMP}")
        wait_until(lambda: rig.wait(expect=None).status == 0, "the spoke has gone on")
        assert_follows(rig)


@pytest.mark.slow
def test_a_new_generated_column_is_logged_as_missing_and_is_copied_once_it_is_plain(rig):
    if rig.source_version >= 18:
        pytest.skip("this source sends generated columns")
    replicate_to_north(rig, "create table sums (id int primary key, zone text); insert into sums values (4, 'n')")
    rig.source.query("alter table sums add twice int generated always as (id * 2) stored")
    rig.wait()
    assert "does without the column twice of public.sums" in rig.roles["run"].stderr
    rig.source.query("alter table sums alter twice drop expression")
    assert_follows(rig)
    assert rig.north.column("select twice from sums") == [8]


@pytest.mark.slow
def test_a_value_that_no_default_can_spell_or_the_target_cannot_hold_loses_nothing(rig):
    replicate_to_north(rig)
    first_load = rig.copied_tables()
    rig.source.query(f"alter table item add story text default '{'é' * 70_000}'")
    assert_follows(rig)
    assert rig.copied_tables() == first_load
    rig.source.query("alter table item add ratio float8 default 'NaN'; update item set ratio = 0.5")
    assert_follows(rig)


def test_readers_see_the_old_rows_or_the_new_ones_while_a_table_is_copied(rig):
    replicate_to_north(rig, "insert into item select g, 'n', 1 from generate_series(5, 10002) g;"
                            "update item set qty = 1")
    seen, is_done = set(), threading.Event()

    def read():
        with rig.north.session() as session:
            while not is_done.wait(0.005):
                try:
                    seen.add(tuple(map(int, session.query("select count(*), coalesce(sum(qty), 0) from item")[0])))
                except Exception as failure:  # such as a missing table
                    seen.add(str(failure))

    reader = threading.Thread(target=read)
    reader.start()
    try:
        # The first keeps the table, and the second needs a new one.
        for kind in ("int", "numeric(9)"):
            rig.source.query(f"alter table item alter qty type {kind} using qty + 1")
            rig.assert_exact()
    finally:
        is_done.set()
        reader.join()
    assert {(10_000, 20_000)} <= seen <= {(10_000, 10_000 * qty) for qty in (1, 2, 3)}
