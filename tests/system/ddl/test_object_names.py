"""A value of regclass or a similar type reads as on the source, whatever happens to the object that it names."""
import pytest

from system.hints import follow_hint

JOBS = """create schema own; create view own.v as select 1; create function own.f() returns int return 1;
          create type step as (f regprocedure); create table job (id int primary key, what regclass, steps step[]);
          insert into job values (1, 'own.v', array[row('own.f()')::step])"""
ROWS = "select id, what::text, steps::text from job order by id"


def assert_alike(rig):
    rig.wait()
    assert rig.north.query(ROWS) == rig.source.query(ROWS)


@pytest.mark.parametrize("has_trigger", [True, False], ids=["trigger", "polling"])
@pytest.mark.in_ci("backlog-trigger")
def test_a_table_is_copied_again_when_an_object_that_it_names_is_renamed_or_dropped(rig, mode, has_trigger):
    rig.config["sources"]["hq"]["event_trigger"] = has_trigger
    rig.define(JOBS, job={})
    rig.replicate()
    for change in ("alter view own.v rename to w", "alter function own.f rename to g", "alter schema own rename to old",
                   "drop view old.w"):
        rig.deliver(change, mode)
        assert_alike(rig)
    rig.command("verify")


def test_other_objects_and_new_rows_need_no_load(rig):
    rig.define(JOBS + "; create view own.other as select 1", job={})
    rig.replicate()
    copied = rig.copied_tables()
    for change in ("create view own.third as select 1", "drop view own.third",
                   "insert into job values (2, 'own.other')"):
        rig.source.query(change)
        assert_alike(rig)
    assert rig.copied_tables() == copied


@pytest.mark.parametrize("when", ["load", "live"])
@pytest.mark.parametrize("is_sites", [False, True], ids=["created", "the site's"])
def test_the_number_of_a_dropped_object_does_not_name_an_object_of_the_target(rig, when, is_sites):
    job = "create table job (id int primary key, what regclass, steps regclass[]);"
    rig.define(job, job={})
    rig.north.script("create table mine ();" + job * is_sites)
    oid = rig.north.value("select 'mine'::regclass::oid")
    while rig.source.query("select 1 from pg_class where oid = %s", oid):
        rig.north.script("drop table mine; create table mine ()")
        oid = rig.north.value("select 'mine'::regclass::oid")
    insert = f"insert into job values (1, {oid}, '{{pg_class,{oid}}}')"
    rig.prepare()
    if when == "load":
        rig.source.query(insert)
    rig.start_role("run")
    if when == "live":
        rig.wait()
        rig.source.query(insert)
    if is_sites:
        follow_hint(rig, rig.wait("n", expect=1).stderr, rig.north)
    assert_alike(rig)
