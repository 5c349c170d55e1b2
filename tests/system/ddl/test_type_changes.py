"""A type that is altered, renamed or replaced on the source ends up the same on the spokes."""
import pytest

from system.hints import follow_hint, follow_hints
from system.rig import row_versions
from system.schemas import assert_alike

# All that the columns of the tables hold, at any depth.
TYPES = """
with recursive held(type) as (
    select atttypid from pg_attribute join pg_class c on c.oid = attrelid
     where relnamespace = 'public'::regnamespace and relname = any(%s) and attnum > 0 and not attisdropped
     union
    select inside from held join pg_type t on t.oid = type,
           lateral (select unnest(array[typelem, typbasetype])
                    union select rngsubtype from pg_range where t.oid in (rngtypid, rngmultitypid)
                    union select atttypid from pg_attribute where attrelid = typrelid and attnum > 0) as part(inside))
select t.oid::regtype::text, typtype, format_type(typbasetype, typtypmod),
       array(select enumlabel::text from pg_enum where enumtypid = t.oid order by enumsortorder),
       array(select attname || ' ' || format_type(atttypid, atttypmod) from pg_attribute
              where attrelid = typrelid and attnum > 0 and not attisdropped order by attnum),
       (select rngsubtype::regtype || ' ' || rngmultitypid::regtype from pg_range where rngtypid = t.oid)
  from held join pg_type t on t.oid = type where t.oid >= 16384 order by 1"""

STAGE = """create type stage as enum ('new', 'held', 'done');
           create table a (id int primary key, v stage default 'new'); create index open on a (id) where v <> 'done';
           create table b (id int primary key, v stage[]);
           insert into a values (1, 'new'), (2, 'done'); insert into b values (1, '{new,done}');"""
CONVERT = """drop index open; alter table a alter v drop default, alter v type {0} using v::text::{0},
             alter v set default 'new'; create index open on a (id) where v <> 'done';
             alter table b alter v type {0}[] using v::text::{0}[];"""
REPLACE = ("begin; create type next as enum ('done', 'new');" + CONVERT.format("next") +
           "drop type stage; alter type next rename to stage; commit;")
NESTED = """create type stage as enum ('new', 'done'); create domain step as stage;
            create type span as range (subtype = stage); create type plan as (first stage, rest step[]);
            create table a (id int primary key, v plan); create table b (id int primary key, v span, w step);
            insert into a values (1, '(new,{done})'); insert into b values (1, '[new,new]', 'done');"""
ADDRESS = """create type address as (street text, city text); create type person as (homes address[]);
             create table a (id int primary key, v address); create table b (id int primary key, v person);
             insert into a values (1, '(s,c)'); insert into b select 1, row(array[v])::person from a;"""
PAIR = """create {} one as {}; create {} two as {};
          create table a (id int primary key, v one); create table b (id int primary key, v two);
          insert into a values (1, '{}'); insert into b values (1, '{}');"""
DOMAINS = PAIR.format("domain", "numeric(5, 1)", "domain", "numeric(5, 3)", "1.5", "1.125")
RANGES = PAIR.format("type", "range (subtype = int)", "type", "range (subtype = float8)", "[1,2)", "[0.5,1)")
SWAP = "begin; alter type one rename to x; alter type two rename to one; alter type x rename to two; commit;"
ROWS = """create table {0} (id int primary key, x int, y int); create table a (id int primary key, v {0});
          insert into {0} values (1, 2, 3); insert into a select 1, r from {0} r;"""
NEW_ROWS = "alter table {0} drop x, add z text; insert into a values (2, '(1,2,z)')"

CHANGES = {
    "enum replaced": (STAGE, REPLACE),
    "enum renamed first": (STAGE, "alter type stage rename to old; create type stage as enum ('done', 'new');" +
                           CONVERT.format("stage") + "drop type old"),
    "enum renamed": (STAGE, "alter type stage rename to phase"),
    "labels swapped": (STAGE, "begin; alter type stage rename value 'new' to 'x';"
                              "alter type stage rename value 'done' to 'new';"
                              "alter type stage rename value 'x' to 'done'; commit"),
    "label renamed": (STAGE, "alter type stage rename value 'done' to 'over'"),
    "enums swapped": (PAIR.format("type", "enum ('p', 'q')", "type", "enum ('q', 'p')", "p", "q"), SWAP),
    "enum made again": (STAGE, "drop type stage cascade; create type stage as enum ('done', 'new');"
                               "alter table a add v stage default 'done'"),
    "nested enum renamed": (NESTED, "alter type stage rename to phase; alter type phase add value 'z';"
                                    "insert into b values (2, '[z,z]', 'z')"),
    "nested labels swapped": (NESTED, "begin; alter type stage rename value 'new' to 'x';"
                                      "alter type stage rename value 'done' to 'new'; commit"),
    "attribute added": (ADDRESS, "create type kind as enum ('k'); alter type address add attribute kind kind;"
                                 "insert into a values (2, '(s,c,k)')"),
    "attribute dropped": (ADDRESS, "alter type address drop attribute street; insert into a values (2, '(c)')"),
    "attribute renamed": (ADDRESS, "alter type address rename attribute city to town"),
    "attribute retyped": (ADDRESS, "alter type address drop attribute street, add attribute street int;"
                                   "update a set v.street = 7"),
    "composites swapped": (PAIR.format("type", "(x int, y int)", "type", "(y int, x int)", "(1,2)", "(3,4)"), SWAP),
    "row type": (ROWS.format("unlisted"), NEW_ROWS.format("unlisted") + "; create table b (id int)"),
    "replicated row type": (ROWS.format("b"), NEW_ROWS.format("b")),
    "row type of a reloaded table": (ROWS.format("b"), "begin; truncate b;" + NEW_ROWS.format("b") + "; commit"),
    "domains swapped": (DOMAINS, SWAP + "insert into b values (2, 2.125)"),
    "domain made again": (DOMAINS, "drop domain one cascade; create domain one as numeric(5, 4);"
                                   "alter table a add v one default 1.0625"),
    "another kind": (DOMAINS, "drop domain one cascade; create type one as enum ('p');"
                              "alter table a add v one default 'p'"),
    "range renamed": (RANGES, "alter type one rename to three"),
    "ranges swapped": (RANGES, SWAP),
    "range made again": (RANGES, "drop type one cascade; create type one as range (subtype = numeric);"
                                 "alter table a add v one default '[0.5,1)'"),
}


def replicate(rig, schema):
    rig.source.script(schema)
    rig.tables.update({"public.*": {}} | ({"public.unlisted": {"skip": True}} if "unlisted" in schema else {}))
    rig.replicate()


def assert_same_types(rig):
    rig.assert_exact()
    assert rig.north.query(TYPES, ["a", "b"]) == rig.source.query(TYPES, ["a", "b"])


@pytest.mark.parametrize("has_trigger", [True, False], ids=["trigger", "polling"])
@pytest.mark.parametrize("schema, change", CHANGES.values(), ids=CHANGES)
@pytest.mark.in_ci("enum replaced-trigger", "labels swapped-polling", "label renamed-trigger",
                   "nested enum renamed-polling", "attribute added-polling", "attribute dropped-trigger",
                   "attribute renamed-polling", "attribute retyped-trigger", "row type-trigger",
                   "domain made again-trigger", "another kind-polling", "range renamed-trigger")
def test_a_type_that_a_spoke_created_is_kept_in_step_with_the_source(rig, schema, change, has_trigger):
    rig.config["sources"]["hq"]["event_trigger"] = has_trigger
    del rig.config["spokes"]["s"], rig.spokes["s"]
    replicate(rig, schema)
    rig.deliver(change, "live" if has_trigger else "backlog")
    assert_same_types(rig)
    assert_alike(rig, "a")
    assert not rig.north.query("select from pg_type where typname like 'trailhub replaced%%'")
    rig.source.script("update a set id = id + 10; update b set id = id + 10")
    rig.assert_exact()


def test_a_sites_view_and_table_keep_a_composite_that_gains_an_attribute(rig):
    replicate(rig, ADDRESS)
    rig.north.script("create view cities as select (v).city from a; create table own as table a")
    rig.source.script("alter type address add attribute code int; alter type address rename attribute street to road")
    assert_same_types(rig)
    assert rig.north.query("select (v).road, city from own, cities") == [("s", "c")]


def test_an_attribute_that_a_sites_table_holds_is_not_dropped(rig):
    replicate(rig, ADDRESS)
    rig.north.script("create table own as table a; drop table b")
    rig.source.script("drop table b; alter type address drop attribute street")
    assert_same_types(rig)
    assert rig.north.value("select (v).street from own") == "s"


@pytest.mark.parametrize("is_held", [False, True], ids=["alone", "held by the site"])
@pytest.mark.in_ci("held by the site")
def test_a_sites_enum_does_not_keep_an_order_that_the_source_has_changed(rig, is_held):
    rig.north.script(STAGE.partition("create index")[0] + "create table own (v stage)" * is_held)
    replicate(rig, STAGE)
    rig.source.script(REPLACE)
    if is_held:
        follow_hint(rig, rig.wait("n", expect=1).stderr, rig.north)
    assert_same_types(rig)
    assert rig.north.value("select count(*) from pg_enum where enumlabel = 'held'") == 1


@pytest.mark.parametrize("change", ["alter type stage rename to phase", CHANGES["labels swapped"][1]],
                         ids=["renamed", "labels swapped"])
def test_a_generated_column_and_its_index_outlast_the_type_that_they_read(rig, change):
    rig.config["sources"]["hq"]["event_trigger"] = "value" not in change
    replicate(rig, STAGE + "alter table a add is_done bool generated always as (v = 'done') stored;"
                           "create index on a (is_done)")
    rig.source.script(change)
    assert_same_types(rig)
    assert_alike(rig, "a")


def test_a_type_that_another_sources_table_holds_is_not_replaced(rig):
    depot = rig.new_database(rig.source_cluster, "depot")
    depot.script(STAGE.partition("create table")[0] + "create table c (v stage); insert into c values ('held')")
    rig.add_source("depot", depot, {"public.c": {}})
    replicate(rig, STAGE)
    rig.source.script(REPLACE)
    assert "sorts the labels of public.stage in another order" in rig.wait("n", expect=1).stderr
    assert rig.north.value("select pg_typeof(v)::text from c") == "stage"


def test_a_mapped_column_gets_the_type_that_replaces_its_own(rig):
    rig.define(STAGE, a={"map": {"again": "v"}}, b={})
    rig.replicate()
    rig.source.script(REPLACE)
    rig.assert_exact()
    assert rig.north.query("select max(again)::text, pg_typeof(max(again))::text from a") == [("new", "stage")]


@pytest.mark.parametrize("change", ["enum replaced", "attribute dropped"])
@pytest.mark.in_ci("enum replaced")
def test_a_spoke_that_migrates_by_hand_shows_how_to_change_a_type(rig, change):
    replicate(rig, CHANGES[change][0])
    rig.config["spokes"]["n"]["ddl"] = "stop"
    rig.reload()
    rig.source.script(CHANGES[change][1])
    for _ in range(6):
        if (result := rig.wait("n", expect=None)).status == 0:
            break
        follow_hints(rig, result.stderr, rig.north)
    assert_same_types(rig)


def test_a_column_of_a_domain_that_is_unchanged_needs_no_load(rig):
    replicate(rig, DOMAINS)
    loaded = row_versions(rig.north, "a")
    rig.source.script("alter table a add w two default 0.125")
    assert_same_types(rig)
    assert row_versions(rig.north, "a") == loaded


@pytest.mark.parametrize("after", ["update b set v = '(2,s)' where id = 2", "insert into b values (3, '(3,t)')"])
def test_a_table_is_written_before_and_after_the_table_whose_row_type_it_holds_is_renamed(rig, after):
    rig.source.script("create table a (id int primary key, x text); create table b (id int primary key, v a);"
                      "insert into b values (1, '(1,p)'), (2, '(2,q)')")
    rig.tables.update({"public.*": {}})
    rig.replicate()
    rig.source.script(f"begin; delete from b where id = 1; alter table a rename to a2; {after}; commit")
    rig.assert_exact()
