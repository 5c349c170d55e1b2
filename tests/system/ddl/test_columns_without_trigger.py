"""Without the event trigger, a column that changes without a rewrite needs no load, unless the change is ambiguous."""
import os
import random

import pytest

from support.host import wait_until
from system.kinds import on_each_kind
from system.rig import BY_ZONE, ROLES

TENANTS = """
create table tenant (id int primary key, zone text, note text, size int);
create table doc (id int primary key, tenant int references tenant, body text, title text) partition by range (id);
create table doc1 partition of doc for values from (0) to (100);
create table doc2 (title text, gone int, body text, tenant int, id int not null); alter table doc2 drop gone;
alter table doc attach partition doc2 for values from (100) to (200);
create table line (doc int references doc, amount int);
insert into tenant values (1, 'n', 'one', 1), (2, 's', 'two', 2);
insert into doc values (1, 1, 'b1', 't1'), (2, 2, 'b2', 't2'), (101, 1, 'b3', 't3'), (102, 2, 'b4', 't4');
insert into line values (1, 5), (1, 5), (102, 6);
"""
WRITE = ("update tenant set size = size + 1; update doc set title = title || '+' where id < 100;"
         "update doc set title = title || '-' where id > 100;")
MOVE = "update tenant set zone = case zone when 'n' then 's' else 'n' end;"
NOT_NULLS = "select attname from pg_attribute where attrelid = %s::regclass and attnum > 0 and attnotnull order by 1"


def replicate(rig, roles=("run",), **tenant):
    rig.config["sources"]["hq"]["event_trigger"] = False
    rig.define(TENANTS, tenant=BY_ZONE | tenant, doc={"follow": "public.tenant"}, line={"follow": "public.doc"})
    rig.replicate(roles)
    return len(rig.copied_tables())


@on_each_kind
@pytest.mark.in_ci("backlog-postgres", "live-sqlite")
def test_migrations_load_neither_the_table_nor_those_that_follow_it(rig, mode):
    first_load = replicate(rig)
    for migration in [
            # No row changes afterwards.
            "alter table tenant add tier text not null default 'basic';"
            "alter table doc add born timestamptz default now();",
            f"begin; {WRITE} alter table tenant rename note to remark;"
            f"alter table doc rename body to text; {WRITE} commit;",
            f"{WRITE} alter table tenant drop remark; alter table doc drop text;"
            f"alter table line rename amount to n; {WRITE}",
            f"alter table doc add pages int default 3, add label text;"
            f"alter table doc alter pages set default 4; {WRITE}"]:
        rig.deliver(migration, mode)
        rig.assert_exact()
    # The hub takes the moved rows from its row store.
    rig.source.script(MOVE)
    rig.assert_exact()
    assert rig.copied_tables()[first_load:] == []


def test_rows_between_several_changes_are_converted_and_constraints_come_last(rig):
    first_load = replicate(rig)
    rig.deliver(f"""{WRITE} alter table tenant add code int; alter table doc add code int; {WRITE}
                    update tenant set code = id; alter table tenant alter code set not null, add unique (code);
                    alter table tenant add flag bool not null default true; alter table doc add weight int default 7;
                    {WRITE} alter table tenant drop note; alter table doc rename body to text; {WRITE} {MOVE}""",
                "backlog")
    rig.assert_exact()
    assert rig.north.column(NOT_NULLS, "tenant") == ["code", "flag", "id"]
    assert rig.north.value("select count(*) from pg_index where indrelid = 'tenant'::regclass and indisunique") == 2
    assert rig.copied_tables()[first_load:] == []


def swap(table, one, other):
    return (f"alter table {table} rename {one} to spare; alter table {table} rename {other} to {one};"
            f"alter table {table} rename spare to {other};")


ALL = {"public.tenant", "public.doc", "public.line"}
BELOW_TENANT = ALL - {"public.tenant"}
# What happens, and the tables that it has copied again.
HAZARDS = {
    "drop and add under one name": (
        f"{WRITE} alter table doc drop title; alter table doc add title text default 'new'; {WRITE}", BELOW_TENANT),
    "a replacement is renamed": (f"alter table doc drop title; alter table doc add title text default 'new'; {WRITE}"
                                 "alter table doc rename title to heading;", BELOW_TENANT),
    "drop and add in one statement": (
        f"{WRITE} alter table tenant drop note, add code text default 'c'; {WRITE}", set()),
    "swapped names": (WRITE + swap("doc", "body", "title") + WRITE, BELOW_TENANT),
    "a swap is undone": (swap("doc", "body", "title") + WRITE + swap("doc", "body", "title"), set()),
    "the rule's column is swapped": (swap("tenant", "zone", "note") + WRITE, ALL),
    "add and then drop": (f"alter table doc add x int default 1; {WRITE} alter table doc drop x; {WRITE}", set()),
    "add, drop and add": (f"alter table doc add x int default 1; {WRITE} alter table doc drop x;"
                          f"alter table doc add x int default 2; {WRITE}", BELOW_TENANT),
    "a default is dropped": (
        f"alter table tenant add x int default 1; alter table tenant alter x drop default; {WRITE}", set()),
    "vacuum full": (f"alter table tenant add x int default 1;\nvacuum full tenant;\n{WRITE}", ALL),
    "vacuum full of a partition": ("alter table doc add x int default 1;\nvacuum full doc2;\n", BELOW_TENANT),
    "a volatile default": (f"{WRITE} alter table doc add x float8 default random(); {WRITE}", BELOW_TENANT),
    "a rewrite": (
        f"alter table doc add x int default 1; {WRITE} alter table doc alter x type int using id;", BELOW_TENANT),
    "a type without a rewrite": (f"{WRITE} alter table tenant alter note type varchar; {WRITE}", set()),
    "a NULL before NOT NULL": (
        "alter table doc add x int default 1; insert into doc (id, tenant, x) values (3, 1, null);"
        "update doc set x = 2; alter table doc alter x set not null;", BELOW_TENANT),
    "the key's column is renamed": (f"{WRITE} alter table tenant rename id to number; {WRITE}", set()),
    "a new column with a new enum": (
        "create type mood as enum ('a', 'b'); alter table doc add m mood; update doc set m = 'a';", set()),
    "a new column's labels swap names": (
        "create type mood as enum ('a', 'b'); alter table doc add m mood; update doc set m = 'a';"
        "alter type mood rename value 'a' to 'c'; alter type mood rename value 'b' to 'a';", BELOW_TENANT),
    "a keyless follower gains and loses columns": (
        "alter table line add x int default 1; update line set x = 2 where doc = 102;"
        "insert into line values (1, 6, 1); alter table line drop amount;"
        "delete from line where ctid = (select min(ctid) from line where doc = 1);", set()),
}


@pytest.mark.parametrize("hazard", HAZARDS)
@pytest.mark.in_ci("a replacement is renamed", "a swap is undone", "vacuum full of a partition",
                   "a keyless follower gains and loses columns")
def test_a_change_in_a_backlog_is_exact_or_has_its_table_copied_again(rig, hazard):
    changes, loads = HAZARDS[hazard]
    replicate(rig)
    rig.deliver(changes, "backlog")
    rig.assert_exact()
    rig.source.script(MOVE)
    rig.assert_exact()
    assert set(rig.load_reasons()) == loads


@pytest.mark.slow
def test_an_excluded_column_stays_so_under_a_new_name_without_a_load(rig, mode):
    first_load = replicate(rig, exclude=["note"])
    rig.deliver(f"{WRITE} alter table tenant rename note to remark; update tenant set remark = 'sesame';", mode)
    rig.wait()
    assert rig.north.query("table tenant") == [(1, "n", 2)]
    assert "sesame" not in rig.command("trail", "dump", "spoke", "n").stdout
    assert rig.copied_tables()[first_load:] == []


@pytest.mark.slow
def test_a_child_with_columns_of_its_own_needs_no_load(rig, mode):
    rig.config["sources"]["hq"]["event_trigger"] = False
    rig.define("""create table call (id int, zone text, note text);
                  create table long_call (minutes int) inherits (call);
                  insert into call values (1, 'n', 'a'); insert into long_call values (2, 'n', 'b', 9);""",
               call=BY_ZONE)
    rig.replicate()
    rig.deliver("""update call set note = 'c'; alter table call add caller text default 'x';
                   update call set id = id + 2; alter table call rename note to remark;
                   update call set caller = remark;""", mode)
    rig.assert_exact()
    assert rig.copied_tables() == ["public.call"]


@pytest.mark.slow
def test_a_capture_that_is_killed_between_two_changes_still_converts_the_rows(rig):
    first_load = replicate(rig, ROLES)
    rig.roles["capture hq"].stop()
    rig.source.script(f"""alter table tenant add a int default 1; {WRITE}
                          insert into tenant select g, 'x' from generate_series(10, 300000) g;
                          update tenant set a = 2 where id < 3; alter table tenant add b int default 5, drop note;""")
    rig.start_role("capture hq")
    wait_until(lambda: "b" in rig.north.column("select attname from pg_attribute where attrelid = 'tenant'::regclass"),
               "the spoke has the columns")
    rig.roles["capture hq"].kill()
    rig.start_role("capture hq")
    rig.assert_exact()
    assert rig.copied_tables()[first_load:] == []


COLUMNS = "select attname from pg_attribute where attrelid = %s::regclass and attnum > 0 and not attisdropped"
FIXED = {"id", "zone", "tenant", "doc"}
NAMES = {"note", "size", "body", "title", "amount", "x", "y"}


def random_statement(source, chance):
    """Few names and types, so that one column often looks like another."""
    table = chance.choice(["tenant", "doc", "line"])
    columns = sorted(set(source.column(COLUMNS, table)) - FIXED)
    name = chance.choice(sorted(NAMES - set(columns)) or ["none"])
    column, number = chance.choice(columns or ["none"]), chance.randrange(100)
    statements = [MOVE, "insert into line (doc) values (1), (102)"]
    if name != "none":
        statements += [f"alter table {table} add {name} {kind} {default}"
                       for kind in ("int", "text") for default in ("", f"default '{number}'")]
    if columns:
        statements += [f"update {table} set {column} = ({number} + random() * 1000)::int"] * 6
        statements += [f"alter table {table} drop {column}"] * 3
    if columns and name != "none":
        statements += [f"alter table {table} rename {column} to {name}"] * 3
    return chance.choice(statements)


@pytest.mark.parametrize("seed", os.environ.get("TRAILHUB_TEST_SEED", "1").split())
@pytest.mark.slow
def test_random_column_changes_leave_the_spokes_exact(rig, mode, seed):
    chance = random.Random(f"{seed} {mode}")
    replicate(rig)
    for _ in range(10):
        if mode == "backlog":
            rig.roles["run"].stop()
        for _ in range(chance.randint(2, 16)):
            print(statement := random_statement(rig.source, chance))
            rig.source.query(statement)
        if mode == "backlog":
            rig.start_role("run")
        rig.assert_exact()
        print("-- exact", rig.load_reasons())
