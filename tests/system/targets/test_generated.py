"""A column that a target generates has the source's values, or is refused."""
import re

import pytest

from system.hints import follow_hint
from system.targets.test_types import UNICODE, assert_recovers, stop_message

TABLE = "create table t (id int primary key, {}, g {} generated always as ({}) stored);"
# For the source and for the target: the input, the result's type and the expression.
DIFFERENT = {
    "expression": (("v int", "int", "v * 2"), ("v int", "int", "v * 3")),
    "rounds": (("v int", "numeric", "v / 3.0"), ("v int", "numeric(5, 1)", "v / 3.0")),
    "does-not-round": (("v int", "numeric(5, 1)", "v / 3.0"), ("v int", "numeric", "v / 3.0")),
    "input": (("v int", "numeric", "v / 2"), ("v numeric", "numeric", "v / 2")),
    "collation": (('v text collate "C"', "text", "upper(v)"), ('v text collate "C.utf8"', "text", "upper(v)")),
    "unreadable": (("v int", "int", "v + 1"), ("v text", "int", "length(v)")),
}
ALIKE = {
    "cast-on-the-source": (("v varchar(9)", "varchar(9)", "lower(v)"), ("v text", "text", "lower(v)")),
    "cast-on-the-target": (("v text", "text", "v || 'x'"), ("v varchar", "text", "v || 'x'")),
    "wider-integers": (("v int", "bigint", "v::bigint * id"), ("v bigint", "bigint", "v * id")),
    "wider-numeric": (("v numeric(5, 2)", "numeric(6, 2)", "v / 3"), ("v numeric(9, 2)", "numeric(9, 2)", "v / 3")),
}
LATIN = "template template0 encoding 'LATIN1'"


def define(rig, source, target, value="7"):
    rig.define(TABLE.format(*source) + f"set client_encoding = 'UTF8'; insert into t values (1, '{value}')", t={})
    if target:
        rig.north.script(TABLE.format(*target))


@pytest.mark.parametrize("fault", DIFFERENT)
@pytest.mark.in_ci("expression", "rounds", "collation", "unreadable")
def test_a_column_that_an_existing_table_generates_differently_is_refused(rig, fault):
    define(rig, *DIFFERENT[fault])
    message = stop_message(rig)
    # A column that is sent is first compared as any other is.
    assert re.search('column "g" of public.t (may get other values|is .* may not hold)', message)
    follow_hint(rig, message, rig.north)
    if (second := rig.command("check", expect=None)).status != 0:  # its type now fits, but not yet its expression
        follow_hint(rig, second.stdout, rig.north)
    rig.command("check")
    rig.wait()
    assert rig.north.column("select id from t") == [1]
    rig.command("verify")


@pytest.mark.parametrize("exists", [True, False], ids=["existing", "created"])
@pytest.mark.in_ci("created")
def test_a_function_that_only_shares_its_name_with_the_sources_is_refused(rig, exists):
    step = "create or replace function step() returns int immutable language sql as 'select {}';"
    after = "create function after(v int) returns int immutable language sql as 'select v + public.step()';"
    for database, size in ((rig.source, 1), (rig.north, 2), (rig.south, 1)):
        database.script(step.format(size) + after)
    columns = ("v int", "int", "after(v)")
    define(rig, columns, columns if exists else None)
    rig.prepare_unseen("n")
    rig.start_role("run")
    if not exists and rig.source_version >= 18:
        rig.assert_exact()
        return
    assert "a function or search configuration of that is not the source's" in rig.wait("n", expect=1).stderr
    rig.north.script(step.format(1))
    assert_recovers(rig)


@pytest.mark.parametrize("spelling", ALIKE)
@pytest.mark.in_ci("cast-on-the-source", "wider-numeric")
def test_another_spelling_of_one_expression_is_accepted(rig, spelling):
    define(rig, *ALIKE[spelling])
    rig.replicate()
    rig.source.query("insert into t values (2, '8')")
    rig.assert_exact()


@pytest.mark.parametrize("source_options, expression, obstacle", [
    (LATIN, "md5(v)", "encoding"), (LATIN, "octet_length(v)", "encoding"), (LATIN, "sha256(v::bytea)", "encoding"),
    ("template template0 encoding 'SQL_ASCII'", "length(v)", "encoding"), (UNICODE, "tableoid", "tableoid"),
], ids=["md5", "octet_length", "bytea", "sql_ascii", "tableoid"])
@pytest.mark.in_ci("md5", "sql_ascii", "tableoid")
def test_a_created_table_never_generates_other_values(rig, source_options, expression, obstacle):
    rig.replace_source(source_options)
    define(rig, ("v text", "text", f"({expression})::text"), None, "é")
    if rig.source_version >= 18:
        rig.replicate()
        assert rig.north.column("select g from t") == rig.source.column("select g from t")
    else:
        assert f"depends on {obstacle}" in stop_message(rig).replace("the database's ", "")


def test_an_existing_table_may_not_hash_text_of_another_encoding(rig):
    rig.replace_source(LATIN)
    define(rig, *[("v text", "text", "md5(v)")] * 2)
    assert "may get other values on the target: it depends on the database's encoding" in stop_message(rig)


def test_another_encoding_is_no_obstacle_to_counting_characters(rig):
    rig.replace_source(LATIN)
    define(rig, ("v text", "int", "length(v || 'x')"), None, "é")
    rig.replicate()
    rig.command("resync", "n")
    rig.assert_exact()
    assert rig.north.value("select attgenerated from pg_attribute where attrelid = 't'::regclass and attname = 'g'")


def test_a_column_gets_the_sources_new_expression_and_then_loses_it(rig):
    define(rig, ("v int", "int", "v * 2"), None)
    rig.replicate()
    rig.source.query("alter table t drop g, add g int generated always as (v * 3) stored")
    rig.assert_exact()
    rig.source.script("alter table t alter g drop expression; insert into t values (2, 1, 99); update t set v = 0")
    rig.assert_exact()
    assert rig.north.query("select v, g from t order by id") == [(0, 21), (0, 99)]


def test_a_column_that_reads_an_excluded_or_a_mapped_one_is_reported_by_check(rig):
    unsent = "stored" if rig.source_version < 18 else "virtual"
    rig.define(f"create table t (id int primary key, v int, g int generated always as (v * 2) {unsent})", t={})
    for settings, said in (({"exclude": ["v"]}, "that is excluded"), ({"map": {"v": "v + 1"}}, "which is mapped")):
        rig.tables["public.t"] = settings
        assert said in rig.command("check", expect=None).output


@pytest.mark.since(18)
@pytest.mark.parametrize("settings", [{"exclude": ["v"]}, {"map": {"v": "v + 1"}}])
def test_a_stored_column_that_reads_an_excluded_or_a_mapped_one_has_the_sources_values(rig, settings):
    rig.define("create table t (id int primary key, v int, g int generated always as (v * 2) stored);"
               "insert into t values (1, 10)", t=settings)
    rig.replicate()
    rig.source.query("insert into t values (2, 20)")
    rig.wait()
    assert rig.north.column("select g from t order by id") == [20, 40]
