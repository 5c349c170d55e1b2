"""Generated values on a target are compared with the source's, even where the definitions are equal."""
import json

import pytest

from system.hints import follow_hint
from system.rig import BY_ZONE

SLUG = "create or replace function slug(text) returns text language sql immutable as $$select replace($1, ' ', '_')$$;"
HOUSE = "create text search configuration house (copy = simple);"
STEM = "alter text search configuration house alter mapping for asciiword with english_stem;"
WORDS = """create function words(text) returns tsvector language sql immutable
as $$select to_tsvector('public.house', $1)$$;"""
DICTIONARY = """create text search dictionary plain (template = simple);
alter text search configuration house alter mapping for asciiword with plain;"""
PAGE = "create table page (id int primary key, zone text, title text, made {} generated always as ({}) stored);"
ROWS = "insert into page values (1, 'n', 'the running dogs'), (2, 's', 'a cat');"
# The objects that source and target have, the column, and a change to those objects.
USES = {
    "function": (SLUG, PAGE.format("text", "slug(title)"), SLUG.replace("'_'", "'-'")),
    "configuration": (HOUSE, PAGE.format("tsvector", "to_tsvector('house', title)"), STEM),
    "configuration-in-a-function": (HOUSE + WORDS, PAGE.format("tsvector", "words(title)"), STEM),
    "dictionary": (HOUSE + DICTIONARY, PAGE.format("tsvector", "to_tsvector('house', title)"),
                   "alter text search dictionary plain (stopwords = english);"),
}
NOT_THE_SOURCES = "a function or search configuration of that is not the source's"
OTHER_VALUES = 'the target generates other values in the column "made" of public.page'


def define(rig, use, **settings):
    """The targets have the table, so that they generate the column on 18 too."""
    objects, table, change = USES[use]
    rig.define(objects + table + ROWS, page=BY_ZONE | settings)
    rig.on_targets(objects + table)
    return change


def fix_rows(rig, message):
    follow_hint(rig, message, rig.source if rig.source_version < 18 else rig.north)


@pytest.mark.parametrize("use", USES)
@pytest.mark.in_ci("function", "configuration-in-a-function")
def test_a_change_on_the_source_stops_the_spoke_until_the_values_are_equal(rig, use):
    del rig.spokes["s"], rig.config["spokes"]["s"]
    change = define(rig, use)
    rig.replicate()
    rig.source.script(change + "insert into page values (3, 'n', 'the sleeping cats')")
    assert NOT_THE_SOURCES in rig.wait(expect=1).stderr
    rig.command("status", expect=1)
    rig.north.script(change)
    message = rig.wait(expect=1).stderr
    assert OTHER_VALUES in message
    fix_rows(rig, message)
    rig.assert_exact()
    rig.command("verify")


def test_a_change_on_the_target_is_found_automatically(rig):
    change = define(rig, "function")
    rig.config["hub"]["heartbeat"] = "1s"
    rig.replicate()
    rig.north.script(change)
    rig.wait_for_state("spokes", "n", "stopped")
    assert NOT_THE_SOURCES in rig.command("status", expect=1).output
    rig.north.script(SLUG)
    rig.assert_exact()


def test_a_function_that_is_put_back_between_two_polls_is_noticed(rig):
    change = define(rig, "function")
    rig.replicate()
    rig.source.script(f"begin; {change} insert into page values (3, 'n', 'sleeping cats'); {SLUG} commit")
    assert OTHER_VALUES in rig.wait("n", expect=1).stderr


def test_unrelated_changes_copy_nothing_again(rig):
    define(rig, "function")
    rig.replicate()
    rig.source.script("alter table page rename made to url; alter table page add fee money; select 1")
    rig.assert_exact()
    copied = rig.copied_tables()
    rig.restart()
    rig.source.script("alter table page drop url; create function other() returns int language sql as 'select 1'")
    rig.wait()
    assert rig.copied_tables() == copied


def test_load_none_compares_the_functions(rig):
    change = define(rig, "function")
    rig.north.script("insert into page values (1, 'n', 'the running dogs');" + change)
    rig.config["spokes"]["n"]["load"] = "none"
    rig.prepare_unseen("n")
    rig.start_role("run")
    assert NOT_THE_SOURCES in rig.wait("n", expect=1).stderr
    rig.north.script(SLUG)
    rig.assert_exact()


@pytest.mark.since(18)
def test_values_that_the_source_sends_are_written_unless_the_expression_is_built_in(rig):
    objects, table, change = USES["function"]
    rig.define(objects + table + "alter table page add twice int generated always as (id * 2) stored;" + ROWS, page={})
    rig.on_targets(objects)
    rig.replicate()
    rig.source.script(change + "insert into page values (3, 'n', 'sleeping cats')")
    rig.assert_exact()
    assert rig.north.column("select attname from pg_attribute where attrelid = 'page'::regclass "
                            "and attgenerated <> ''") == ["twice"]
    assert rig.copied_tables() == ["public.page"]


@pytest.mark.parametrize("kind", ["stored", pytest.param("virtual", marks=pytest.mark.since(18))])
@pytest.mark.parametrize("settings", [{}, {"exclude": ["zone"]}, {"map": {"zone": "upper(zone)"}}],
                         ids=["plain", "excluding", "mapped"])
def test_verify_compares_generated_values(rig, kind, settings):
    column = "made int generated always as (id * {}) " + kind
    rig.define(f"create table page (id int primary key, zone text, {column.format(2)}); insert into page values (1)",
               page=settings)
    rig.replicate()
    rig.command("verify")
    rig.north.query(f"alter table page drop made, add {column.format(3)}")
    rig.south.query("alter table page drop made")
    record = json.loads(rig.command("verify", "--json", expect=1).stdout)
    states = {spoke["name"]: spoke["tables"][0] for spoke in record["spokes"]}
    assert states["n"]["changed"] == 1
    assert states["s"]["state"] == ("equal" if kind == "virtual" or rig.source_version < 18 else "unverified")


def test_verify_sends_no_unsent_value_that_is_made_from_an_excluded_column(rig):
    kind = "stored" if rig.source_version < 18 else "virtual"
    rig.define(f"create table card (id int primary key, pin text, echo text generated always as (pin || '!') {kind});"
               "insert into card values (1, 'secret')", card={"exclude": ["pin"]})
    rig.on_targets("create table card (id int primary key)")
    rig.replicate()
    rig.north.query("alter table card add echo text generated always as ('none') stored")
    rig.command("verify")


def test_verify_counts_the_rows_of_a_sites_own_child_but_not_those_of_a_replicated_one(rig):
    tables = "create table page (id int primary key); create table draft (primary key (id)) inherits (page);"
    rig.define(tables + "insert into page values (1); insert into draft values (2)", page={}, draft={})
    rig.north.script(tables + "create table note () inherits (page)")
    rig.replicate()
    rig.command("verify")
    rig.north.query("insert into note values (3)")
    message = rig.command("verify", "--repair", expect=1).output
    assert "also returns the rows of its child public.note" in message
    follow_hint(rig, message, rig.north)
    rig.command("verify")
    assert rig.north.column("table note") == [3]


@pytest.mark.since(18)
def test_a_new_virtual_column_is_compared_if_it_is_not_built_in(rig):
    rig.define(HOUSE + STEM + "create table page (id int primary key, title text); insert into page values (1, 'dogs')",
               page={})
    rig.on_targets(HOUSE)
    rig.replicate()
    rig.source.query("alter table page add made tsvector generated always as (to_tsvector('house', title))")
    assert NOT_THE_SOURCES in rig.wait("n", expect=1).stderr


def test_a_column_that_changes_case_needs_the_sources_version_of_icu(rig):
    ask = "select pg_collation_actual_version(min(oid)) from pg_collation where collname = 'und-x-icu'"
    versions = {database.value(ask) for database in (rig.source, rig.north)}
    if None in versions:
        pytest.skip("needs ICU")
    # Unicode 16 gave this letter a capital.
    rig.define(PAGE.format("text", 'upper(title collate "und-x-icu")'), page={})
    if len(versions) > 1 and rig.source_version < 18:
        assert "it depends on ICU, and the target has another version" in rig.command("check", expect=1).output
    else:
        rig.replicate()
        rig.source.query("insert into page values (1, 'n', chr(612))")
        rig.assert_exact()


def test_generated_values_of_keyless_partitioned_and_dependent_tables_are_verified_and_repaired(rig):
    made = "made text generated always as (slug(title)) stored"
    rig.define(SLUG + f"""
        create table book (id int primary key, zone text, title text, {made}) partition by range (id);
        create table rest partition of book default;
        create table page (id int primary key, book int references book, title text, {made});
        create table log (title text, {made});
        insert into book values (1, 'n', 'a b'), (2, 's', 'c d');
        insert into page values (1, 1, 'e f'), (2, 2, null);
        insert into log values ('g h'), ('g h')""", book=BY_ZONE, page={"follow": "public.book"}, log={})
    rig.on_targets(SLUG)
    rig.replicate()
    rig.command("verify")
    rig.north.script("update book set title = 'x'; update page set title = 'x'; delete from log")
    assert rig.command("verify", expect=1).stdout.count(" different ") == 3
    rig.command("verify", "--repair")
    rig.assert_exact()
