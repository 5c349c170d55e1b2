"""Each change finds its one row, by whatever the table has, and `prepare` logs just enough for that."""
import os
import random
import re

import pytest

from support.host import Failure, wait_until
from system.kinds import on_each_kind
from system.rig import BY_ZONE, row_versions

SEED = int(os.environ.get("TRAILHUB_TEST_SEED", 1))
READINGS = """create table reading (zone text, seq int, level int);
              insert into reading values ('n', 1, 10), ('n', 2, 20), ('s', 3, 30);"""
BADGES = """create table badge (id int primary key, tag text not null unique, zone text);
            insert into badge values (1, 'a', 'n'), (5, 'e', 's');"""


def logged(rig, table):
    """The replica identity: "full", "default", "nothing", or its index's name."""
    return rig.source.value("""
        select case relreplident when 'f' then 'full' when 'd' then 'default' when 'n' then 'nothing' else
               (select indexrelid::regclass::text from pg_index where indrelid = c.oid and indisreplident) end
        from pg_class c where oid = %s::regclass""", table)


@pytest.mark.parametrize("indexes, settings, expected", [
    ("alter table t add primary key (a)", {}, "default"),
    ("alter table t add primary key (a)", BY_ZONE, "full"),
    ("alter table t add primary key (a), replica identity full", {}, "full"),
    ("alter table t add primary key (a), replica identity nothing", {}, "default"),
    ("alter table t add primary key (a)", {"key": ["A"]}, "default"),
    ("alter table t add primary key (a); create unique index x on t (b)", {"key": ["b"]}, "full"),
    ("alter table t add primary key (a); create unique index x on t (b); "
     "alter table t replica identity using index x", {}, "x"),
    ("create unique index y on t (a); create unique index x on t (b); create unique index w on t (zone)", {}, "full"),
    ("create unique index y on t (a); create unique index x on t (b)", {"key": "a"}, "full"),
    ("create unique index x on t (a, zone)", {}, "full"),
    ("create unique index x on t (a) where b > 0", {}, "full"),
    ("create unique index x on t ((a + 0))", {}, "full"),
    ("alter table t add unique (a) deferrable", {}, "full"),
    ("create unique index x on t (a); update pg_index set indisvalid = false where indexrelid = 'x'::regclass",
     {}, "full"),
    ("", {"key": ["a"]}, "full"),
], ids=["primary", "routed", "owners-full", "nothing", "declared-primary", "declared-other", "owners-index",
        "first-not-null", "declared-unique", "nullable", "partial", "expression", "deferrable", "invalid", "declared"])
@pytest.mark.in_ci("primary", "routed", "owners-full", "nothing", "declared-other", "owners-index", "nullable",
                   "deferrable")
def test_prepare_logs_what_the_identity_needs_and_no_more(rig, indexes, settings, expected):
    rig.define(f"""create table t (a int not null, b int not null, zone text, n int);
                   insert into t values (1, 1, 'n', 0), (2, 2, 's', 0), (3, 3, null, 0); {indexes};""", t=settings)
    rig.replicate()
    assert logged(rig, "t") == expected
    rig.source.script("""update t set n = 1; update t set a = a + 10 where a < 3; update t set b = b + 10 where b > 1;
                         delete from t where a = 12;""")
    rig.assert_exact()


BY_NAME = {"where": "name <> spoke.zone"}
PRODUCTS = """create table product (code text not null, name text); create unique index by_code on product (code);
              insert into product values ('a', 'anvil');"""


@pytest.mark.parametrize("settings", [{}, {"key": ["code"]}, BY_NAME | {"old_rows": "hub"}], ids=str)
def test_the_column_of_the_only_unique_index_may_lose_its_not_null(rig, settings):
    rig.define(PRODUCTS, product=settings)
    rig.replicate()
    rig.source.script("""alter table product alter code drop not null;
                         insert into product values (null, 'x'), (null, 'y'); update product set name = name || '!'""")
    rig.assert_exact()


def test_updates_go_on_while_the_only_unique_index_is_dropped_concurrently(rig):
    rig.define(PRODUCTS, product={})
    rig.replicate()
    with rig.source.session() as reader:
        reader.query("begin; select from product")
        with pytest.raises(Failure, match="statement timeout"):
            rig.source.script("set statement_timeout = 300; drop index concurrently by_code")
    assert not rig.source.value("select indisvalid from pg_index where indexrelid = 'by_code'::regclass")
    rig.source.query("update product set name = 'axe'")
    rig.assert_exact()


@pytest.mark.own_source(autovacuum_naptime="1s")
def test_prepare_has_autovacuum_give_way(rig):
    rig.define("""create table slow (zone text) with (autovacuum_vacuum_cost_delay = 100,
                                                      autovacuum_vacuum_cost_limit = 1);
                  insert into slow select 'n' from generate_series(1, 300000);""", slow=BY_ZONE)
    wait_until(lambda: rig.source.query("select 1 from pg_stat_progress_vacuum where relid = 'slow'::regclass"),
               "autovacuum has the table")
    rig.command("prepare")
    assert "canceling autovacuum task" in rig.source_cluster.log_path.read_text()


def test_each_partition_gets_an_identity_of_its_own(rig):
    rig.define("""create table trip (id int not null, year int not null, n int, unique (id, year))
                      partition by list (year);
                  create table early partition of trip for values in (1);
                  create table late (n int, year int not null, id int not null);
                  alter table trip attach partition late for values in (2);
                  alter table late replica identity using index late_id_year_key;
                  insert into trip values (1, 1, 0), (2, 2, 0);""", trip={})
    rig.replicate()
    assert [logged(rig, "early"), logged(rig, "late")] == ["full", "late_id_year_key"]
    rig.source.script("update trip set n = 1; update trip set year = 3 - year; update trip set id = id + 5;")
    rig.assert_exact()


def test_a_replica_identity_that_changes_in_mid_stream_loses_no_row(rig, mode):
    """Under the index, an update of the primary key comes with no old row at all."""
    rig.define(BADGES, badge={})
    rig.replicate()
    rig.deliver("""alter table badge replica identity using index badge_tag_key; update badge set id = 2 where id = 1;
                   alter table badge replica identity full; update badge set id = 3 where id = 2;""", mode)
    rig.assert_exact()


def test_the_owners_index_finds_a_row_whose_primary_key_changes(rig):
    rig.define(BADGES + "alter table badge replica identity using index badge_tag_key;", badge={})
    rig.replicate()
    untouched = row_versions(rig.north, "badge", "id = 5")
    rig.source.query("update badge set id = 2 where id = 1")
    rig.assert_exact()
    assert row_versions(rig.north, "badge", "id = 5") == untouched


def test_a_key_that_is_dropped_is_not_relied_on(rig):
    """Collapsed by the old key, the delete would cancel the wrong one of the two rows."""
    rig.define(READINGS + "alter table reading add primary key (seq);", reading=BY_ZONE)
    rig.replicate()
    rig.deliver("""alter table reading drop constraint reading_pkey;
                   insert into reading values ('n', 1, 11); delete from reading where level = 10;""", "backlog")
    rig.assert_exact()


@pytest.mark.parametrize("target", ["", "create table reading (zone text, seq int, level int);"],
                         ids=["indexed", "scanned"])
@pytest.mark.parametrize("change", [
    "update reading set level = 12 where level = 11",
    "update reading set level = level + 100",
    "delete from reading where level = 10",
], ids=["one-updated", "both-updated", "one-deleted"])
def test_a_declared_key_that_two_rows_share_stops_the_spoke(rig, target, change):
    rig.define(READINGS, reading=BY_ZONE | {"key": ["seq"]})
    rig.on_targets(target)
    rig.replicate()
    rig.source.query("insert into reading values ('n', 1, 11)")
    rig.wait()
    rig.source.query(change)
    assert re.search(r"public\.reading at \S+ matched 2 rows in place of 1 \(seq = 1\)", rig.wait(expect=1).stderr)
    assert rig.north.column("select level from reading order by 1") == [10, 11, 20]
    rig.assert_exact("s")


def test_a_declared_key_that_is_shared_within_a_batch_keeps_the_right_row(rig):
    rig.define(READINGS, reading=BY_ZONE | {"key": ["seq"]})
    rig.replicate()
    rig.deliver("insert into reading values ('n', 1, 11); delete from reading where level = 10;", "backlog")
    rig.assert_exact()


def test_a_missing_row_is_noticed_although_another_is_duplicated(rig):
    """The statement would still hit as many rows as it should."""
    rig.define(READINGS, reading=BY_ZONE | {"key": ["seq"]})
    rig.replicate()
    rig.north.query("update reading set seq = 1")
    rig.source.query("update reading set level = 0")
    assert "public.reading" in rig.wait(expect=1).stderr


def test_a_declared_key_finds_a_row_whose_other_columns_differ(rig):
    rig.define(READINGS, reading=BY_ZONE | {"key": ["seq"]})
    rig.replicate()
    rig.north.query("update reading set level = -1")
    rig.source.query("update reading set level = 5")
    rig.assert_exact()


@pytest.mark.parametrize("index, settings, condition", [
    ("", {"key": ["seq", "zone"]}, "seq = 7"),
    ("create unique index on reading (seq, zone);", {}, "seq = 7"),
    ("create unique index on reading (seq, zone);", {}, "level = -1"),
], ids=["declared", "nullable", "null"])
@pytest.mark.in_ci("declared", "null")
def test_a_loose_key_avoids_a_scan_on_the_target(rig, index, settings, condition):
    def rows_read(inserted_or_updated):
        counts = "from pg_stat_user_tables where relname = 'reading'"
        rig.roles["run"].stop()  # its session reports its counts as it ends
        wait_until(lambda: rig.north.value(f"select n_tup_ins + n_tup_upd {counts}") == inserted_or_updated,
                   "the target has counted the changes")
        return rig.north.value(f"select seq_tup_read + idx_tup_fetch {counts}")

    rig.define(f"""create table reading (zone text, seq int, level int); {index}
                   insert into reading select 'n', g, g from generate_series(1, 5000) g;""", reading=settings)
    rig.prepare()  # which would refuse a NULL in a declared key
    rig.source.query("insert into reading values ('n', null, -1)")
    rig.start_role("run")
    rig.wait()
    before = rows_read(inserted_or_updated=5001)
    rig.source.query(f"update reading set level = 0 where {condition}")
    rig.start_role("run")
    rig.wait()
    assert rows_read(inserted_or_updated=5002) - before < 100
    rig.start_role("run")
    rig.assert_exact()


@pytest.mark.parametrize("key, message", [
    (["sequ"], r"trailhub\.yaml:\d+: key of public\.reading: there is no column sequ\nhint: did you mean seq\?"),
    (["seq", "SEQ"], r"trailhub\.yaml:\d+: key names SEQ twice"),
    ([], r"trailhub\.yaml:\d+: key must list"),
    (["seq, zone"], r"trailhub\.yaml:\d+: key must be a list of column names"),
])
def test_a_wrong_key_is_refused_with_its_line(rig, key, message):
    rig.define(READINGS, reading={"key": key})
    assert re.search(message, rig.command("prepare", expect=2).stderr)


SHAPES = {  # the table's clauses, its settings, and whether the target has it already, with no index
    "by_primary": ("primary key (a, b))", {}, False),
    "by_unique": ("unique (b, a), check (a + b is not null))", {}, False),
    "by_nullable": ("unique (a, b))", {}, False),
    "by_nullable_bare": ("unique (a, b))", {}, True),
    "by_nullable_parted": ("unique (a, b)) partition by hash (a)", {}, False),
    "by_declared": ("exclude (a with =, b with =))", {"key": ["b", "a"]}, False),
    "by_declared_bare": ("exclude (a with =, b with =))", {"key": ["b", "a"]}, True),
    "by_all": ("check (true))", {}, False),
}


def random_change(chance, table):
    def value():
        return chance.choice(["null", *map(str, range(4))])

    zone = f"'{chance.choice('nnsx')}'"
    one = f"where (tableoid, ctid) = (select tableoid, ctid from {table} order by random() limit 1)"
    statement = chance.choice([
        f"insert into {table} values ({value()}, {value()}, {zone}, {value()})",
        f"insert into {table} values ({value()}, {value()}, {zone}, {value()})",
        f"update {table} set {chance.choice('abc')} = {value()} {one}",
        f"update {table} set {chance.choice('abc')} = {value()} {one}",
        f"update {table} set zone = {zone} {one}",
        f"update {table} set c = {value()} where a is not distinct from {value()}",
        f"delete from {table} {one}",
    ])
    return f"begin {statement}; exception when integrity_constraint_violation then end;"


@on_each_kind
@pytest.mark.parametrize("rule", [BY_ZONE, {}], ids=["routed", "shared"])
@pytest.mark.in_ci("routed-postgres")
def test_random_changes_end_exact_under_every_identity(rig, target_kind, rule):
    chance = random.Random(SEED)
    exact = {"mariadb": "collate utf8mb4_nopad_bin", "mysql": "collate utf8mb4_0900_bin"}.get(target_kind, "")
    for table, (clauses, settings, is_bare) in SHAPES.items():
        rig.define(f"create table {table} (a int, b int, zone text, c int, {clauses};", **{table: rule | settings})
        rig.on_targets(f"create table {table} (c int, zone text {exact}, b int, a int);" if is_bare else "")
    rig.source.script("alter table by_unique alter a set not null, alter b set not null;" + "".join(
        f"create table part{i} partition of by_nullable_parted for values with (modulus 2, remainder {i});"
        for i in range(2)))
    rig.replicate()
    for mode in ("backlog", "live", "backlog"):
        transactions = ("".join(random_change(chance, chance.choice(list(SHAPES))) for _ in range(8))
                        for _ in range(100))
        rig.deliver(f"select setseed({chance.random()});" +
                    "".join(f"do $$ begin {changes} end $$;\n" for changes in transactions), mode)
        rig.assert_exact()
    assert not rig.load_reasons()
