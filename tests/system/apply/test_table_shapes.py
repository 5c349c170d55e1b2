"""Tables that nobody designed for replication, on either side."""
import pytest

from system.rig import BY_ZONE, ITEM_TABLE, ITEMS

TRIPS = """create table trip (id int, year int, zone text, primary key (id, year)) partition by list (year);
           alter table trip replica identity full;
           create table trip_30 partition of trip for values in (2030);
           create table trip_31 (zone text, year int not null, id int not null);
           alter table trip attach partition trip_31 for values in (2031);"""
VIRTUAL = "twice int generated always as (id * 2) virtual"


@pytest.mark.parametrize("target", ["", TRIPS], ids=["plain", "partitioned"])
def test_rows_are_routed_in_every_partition_and_may_change_partition(rig, mode, target):
    """A table's replica identity does not reach its partitions, and each has its own order of columns."""
    rig.define(TRIPS + "insert into trip values (1, 2030, 'n'), (2, 2031, 's'), (3, 2030, 's');", trip=BY_ZONE)
    rig.on_targets(target)
    rig.replicate()
    rig.deliver("""update trip set year = 2031 where id = 1; update trip set year = 2030, zone = 'n' where id = 2;
                   update trip set year = 2030 where id = 1; delete from trip where id = 3;""", mode)
    rig.assert_exact()


@pytest.mark.parametrize("has_trigger", [True, False])
def test_a_partition_that_logs_too_little_is_never_mistaken_for_one_that_logs_all(rig, has_trigger):
    rig.config["sources"]["hq"]["event_trigger"] = has_trigger
    rig.define(TRIPS + "insert into trip values (1, 2030, 'n');", trip=BY_ZONE)
    rig.replicate()
    rig.source.script("alter table trip_30 replica identity default; delete from trip;")
    rig.assert_exact()


def test_keyless_rows_are_told_apart_across_the_targets_partitions(rig, mode):
    """Each partition has a row at the same ctid."""
    rig.define("create table ping (side int, n int); insert into ping values (1, 1), (2, 1);", ping={})
    rig.on_targets("""create table ping (side int, n int) partition by list (side);
                      create table one partition of ping for values in (1);
                      create table two partition of ping for values in (2);""")
    rig.replicate()
    rig.deliver("delete from ping where side = 2; update ping set side = 2;", mode)
    rig.assert_exact()


@pytest.mark.parametrize("rule", [BY_ZONE, {}], ids=["routed", "shared"])
@pytest.mark.parametrize("key", ["primary key (id)", "primary key (code)", "check (true)"])
def test_a_new_identity_value_keeps_the_rest_of_its_row(rig, mode, rule, key):
    """UPDATE cannot set such a column, so the row is inserted again, with the columns that only the target has."""
    table = f"create table stub (id int generated always as identity, code text, zone text, body text, {key}"
    rig.define(f"""{table}); alter table stub alter body set storage external;
                   insert into stub (code, zone, body) values ('a', 'n', repeat('x', 9000)), ('b', 'n', '');""",
               stub=rule)
    rig.on_targets(f"{table}, note text, size int generated always as (length(body)) stored);")
    rig.replicate()
    rig.north.query("update stub set note = code")
    rig.deliver("update stub set zone = zone; update stub set id = default;", mode)
    rig.assert_exact()
    assert rig.north.query("select note, size from stub order by 1") == [("a", 9000), ("b", 0)]


def test_a_table_of_only_an_identity_column_takes_updates(rig, mode):
    table = "create table ticket (id int generated always as identity primary key);"
    rig.define(table + "insert into ticket default values;", ticket={})
    rig.on_targets(table)
    rig.replicate()
    rig.deliver("update ticket set id = default;", mode)
    rig.assert_exact()


def test_a_generated_column_that_is_not_logged_can_neither_route_nor_identify(rig):
    kind = "virtual" if rig.source_version >= 18 else "stored"
    rig.define(f"create table line (id int primary key, twice int generated always as (id * 2) {kind});")
    for settings in ({"where": "twice = spoke.shard"}, {"key": ["twice"]}):
        rig.tables["public.line"] = settings
        assert "generated" in rig.command("prepare", expect=2).stderr


@pytest.mark.since(18)
@pytest.mark.parametrize("schema, settings", [
    (f"create table t (id int, {VIRTUAL})", {}),
    (f"create table t (id int unique, {VIRTUAL})", {}),
], ids=["keyless", "nullable"])
def test_a_virtual_column_is_refused_where_it_would_break_the_applications_updates(rig, schema, settings):
    rig.define(f"{schema}; insert into t values (1);", t=settings)
    assert "virtual generated column" in rig.command("prepare", expect=2).stderr
    rig.source.query("update t set id = 2")


@pytest.mark.since(18)
def test_a_keyed_table_with_a_virtual_column_loses_replica_identity_full(rig):
    rig.define(f"create table t (id int primary key, zone text, {VIRTUAL}); alter table t replica identity full;"
               "insert into t values (1, 'n')", t=BY_ZONE)
    rig.replicate()
    rig.source.query("update t set zone = 's'")
    rig.assert_exact()


@pytest.mark.since(18)
@pytest.mark.parametrize("key", ["primary key", "not null unique"])
def test_a_virtual_column_is_computed_on_the_target_of_a_keyed_table(rig, mode, key):
    rig.define(f"create table t (id int {key}, {VIRTUAL}); insert into t values (1);", t={})
    rig.replicate()
    rig.deliver("insert into t values (2); update t set id = 3 where id = 1;", mode)
    rig.assert_exact()


@pytest.mark.parametrize("relation", ["view t as select 1", "unlogged table t (id int)",
                                      "materialized view t as select 1"])
def test_what_has_no_logged_rows_is_refused_by_name_and_skipped_by_a_wildcard(rig, relation):
    rig.define(f"{ITEMS} create {relation};", t={})
    assert "public.t is not an ordinary logged table" in rig.command("prepare", expect=2).stderr
    rig.tables.clear()
    rig.tables["public.*"] = {}
    rig.replicate()
    assert rig.north.has_table("item") and not rig.north.has_table("t")


def test_a_large_batch_meets_no_limit_of_sql_and_no_cast_that_shortens_a_value(rig):
    rig.define("""create table pair (a int, b int, tags int[], code varchar(3), bits bit(3), frames box[],
                                     primary key (a, b));""", pair={})
    rig.replicate()
    rig.source.query("insert into pair select g, g, array[[g, g]], 'abc', '101', '{(1,1),(0,0);(3,3),(2,2)}' "
                     "from generate_series(1, 70000) g")
    rig.wait()
    rig.source.query("update pair set tags = tags || tags, bits = ~bits, frames = frames || frames")
    rig.assert_exact()
    rig.source.query("delete from pair")
    rig.assert_exact()


def test_a_value_that_is_too_long_for_the_target_is_never_shortened(rig):
    rig.define(ITEMS, item={})
    rig.north.script("create table item (id int primary key, zone varchar(3), qty int);")
    rig.replicate()
    rig.source.query("update item set zone = 'north'")
    assert "too long" in rig.wait(expect=1).stderr
    assert "nor" not in rig.north.column("select zone from item")


def test_a_replica_trigger_sees_each_change_in_order_and_may_not_swallow_one(rig):
    rig.define(ITEM_TABLE, item=BY_ZONE)
    rig.north.script(ITEM_TABLE + """
        create table seen (n serial, what text);
        create function watch() returns trigger language plpgsql as $$ begin
            insert into public.seen (what) values (tg_op || ' ' || new.qty);
            return case when new.qty <> 13 then new end;
        end $$;
        create trigger watch before insert or update on item for each row execute function watch();
        alter table item enable replica trigger watch;""")
    rig.replicate()
    rig.deliver("insert into item values (1, 'n', 1); update item set qty = 2; update item set qty = 3;", "backlog")
    rig.assert_exact()
    assert rig.north.column("select what from seen order by n") == ["INSERT 1", "UPDATE 2", "UPDATE 3"]
    rig.source.query("update item set qty = 13")
    assert "matched no row (id = 1)" in rig.wait(expect=1).stderr


@pytest.mark.parametrize("constraint", [
    "create unique index on item (qty) where zone = 'n'", "create unique index on item ((qty + 0))",
    "alter table item add exclude (qty with =)",
], ids=["partial", "expression", "exclusion"])
def test_rows_swap_values_under_any_kind_of_uniqueness(rig, constraint):
    rig.define(f"{ITEMS} {constraint};", item=BY_ZONE)
    rig.replicate()
    rig.source.query("update item set qty = -1 where id = 1; update item set qty = 10 where id = 2;"
                     "update item set qty = 20 where id = 1")
    rig.assert_exact()


def test_a_source_name_that_a_slot_cannot_spell_still_replicates(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.sources["My-Shop.1"] = rig.sources.pop("hq")
    rig.config["sources"]["My-Shop.1"] = rig.config["sources"].pop("hq")
    rig.replicate()
    rig.source.query("update item set zone = 's'")
    rig.assert_exact()
