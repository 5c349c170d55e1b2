"""Tables and schemas may swap their names, or take those of others."""
import pytest

from system.schemas import assert_alike

TABLE = "create table {0} (id serial primary key, {1} text unique); insert into {0} ({1}) values ('{0}');"
SWAP = "alter {0} {1} rename to spare; alter {0} {2} rename to {1}; alter {0} spare rename to {2};"
TABLES = TABLE.format("a", "x") + TABLE.format("b", "y")
SCHEMAS = "create schema a; create schema b;" + TABLE.format("a.t", "x") + TABLE.format("b.t", "y")
TYPED = "".join(f"create schema {schema}; create type {schema}.e as enum {labels};"
                f"create table {schema}.t (id serial primary key, v {schema}.e default 'p');"
                for schema, labels in (("a", "('p', 'q')"), ("b", "('q', 'p')")))
SWAPS = {
    "tables by name": (TABLES, ["public.a", "public.b"], SWAP.format("table", "a", "b"), ["a", "b"]),
    "tables under a wildcard": (TABLES, ["public.*"], SWAP.format("table", "a", "b"), ["a", "b"]),
    "one table by name": (TABLES, ["public.a"], SWAP.format("table", "a", "b"), ["a"]),
    "schemas by name": (SCHEMAS, ["a.t", "b.t"], SWAP.format("schema", "a", "b"), ["a.t", "b.t"]),
    "schemas under wildcards": (SCHEMAS, ["a.*", "b.*"], SWAP.format("schema", "a", "b"), ["a.t", "b.t"]),
    "one schema": (SCHEMAS, ["a.*"], SWAP.format("schema", "a", "b"), ["a.t"]),
    "schemas with types": (TYPED, ["a.*", "b.*"], SWAP.format("schema", "a", "b"), ["a.t", "b.t"]),
}


@pytest.mark.parametrize("has_trigger", [True, False], ids=["trigger", "polling"])
@pytest.mark.parametrize("schema, entries, swap, tables", SWAPS.values(), ids=SWAPS)
@pytest.mark.in_ci("tables by name-trigger", "tables under a wildcard-polling", "schemas by name-polling",
                   "schemas with types-trigger")
def test_names_are_swapped(rig, schema, entries, swap, tables, has_trigger):
    rig.config["sources"]["hq"]["event_trigger"] = has_trigger
    rig.source.script(schema)
    rig.tables.update({entry: {} for entry in entries})
    rig.replicate()
    for mode in ("live", "backlog"):
        rig.deliver(f"begin; {swap} commit;" + "".join(f"insert into {name} default values;" for name in tables), mode)
        rig.assert_exact()
    for name in tables:
        assert_alike(rig, name)
        draw = f"insert into {name} default values returning id"
        assert rig.north.value(draw) >= rig.source.value(f"select max(id) + 1 from {name}")


def test_a_table_moves_to_a_schema_where_the_name_of_its_index_is_taken(rig):
    rig.source.script("create schema a; create schema b;" + TABLE.format("a.t", "x"))
    rig.tables.update({"a.*": {}, "b.*": {}})
    rig.north.script("create schema b; create table b.t_x_key (); create table b.t_id_seq ()")
    rig.replicate()
    rig.source.script("alter table a.t set schema b")
    rig.assert_exact()
    rig.source.script("alter table b.t drop x")
    rig.assert_exact()
    assert rig.north.value("insert into b.t default values returning id") == 2


def test_a_table_that_took_the_name_of_a_retired_one_is_renamed_again(rig):
    rig.source.script("create schema attic;" + TABLES)
    rig.tables["public.*"] = {}
    rig.replicate()
    for change in ("alter table b set schema attic", "alter table a rename to b", "alter table b rename to c"):
        rig.source.script(change)
        rig.assert_exact()
