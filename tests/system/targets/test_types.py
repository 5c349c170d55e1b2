"""Types, collations and extensions that a target lacks, or has in another form. See also cases/types."""
import json
import re

import pytest

from support.host import wait_until
from system.hints import follow_hint
from system.rig import BY_ZONE

HUE = "create type hue as enum ('r', 'g', 'b');"
SWATCH = "create type swatch as (a numeric(5, 2), b text);"
PAINT = "create table paint (id int primary key, v {});"
# The source's type, the column's, a value, the target's type, and what is wrong with that.
MISFITS = {
    "labels": (HUE, "hue[]", "{g}", "create type hue as enum ('g');", "lacks labels"),
    "nested": (HUE + "create type pot as (h hue);", "pot", "(g)",
               "create type hue as enum ('r', 'g'); create type pot as (h hue);", "lacks labels"),
    "fewer": (SWATCH, "swatch", "(1.25,2)", "create type swatch as (a numeric(5, 2));", "lacks attributes"),
    "reordered": (SWATCH, "swatch", "(1.25,2)", "create type swatch as (b text, a numeric(5, 2));", "attribute 1"),
    "narrower": (SWATCH, "swatch", "(1.25,2)", "create type swatch as (a numeric(5, 1), b text);", "attribute 1"),
    "domain": ("create domain cost as numeric(5, 2);", "cost[]", "{1.25}", "create domain cost as numeric(5, 1);",
               "it holds numeric(5,1)"),
    "range": ("create type band as range (subtype = float8);", "band_multirange", "{[0.123456789,1]}",
              "create type band as range (subtype = float4);", "its subtype"),
    "kind": (SWATCH, "swatch", "(1.25,2)", "create type swatch as enum ('(1.25,2)');", "another kind"),
}
UNICODE = "template template0 locale 'C.utf8'"


def stop_message(rig):
    """Asserts that `check` reports the problem, and returns the message with which the spoke stops."""
    errors = json.loads(rig.command("check", "--json", expect=1).stdout)["errors"]
    assert {error["kind"] for error in errors if error["spoke"] == "n"} == {"misfit"}
    rig.prepare_unseen(*rig.spokes)
    rig.start_role("run")
    return rig.wait("n", expect=1).output


def assert_recovers(rig):
    rig.restart()
    wait_until(lambda: rig.status().spokes.get("n", {}).get("state") == "streaming", "the spoke has tried again")
    rig.assert_exact()


def has_icu(database):
    return database.value("select exists (select from pg_collation where collname = 'und-x-icu')")


def collations(database, table):
    return database.column("select attcollation::regcollation::text from pg_attribute where attrelid = %s::regclass "
                           "and attnum > 0 and attcollation <> 0 order by attnum", table)


def unique_indexes(database, table):
    return database.column("select indexrelid::regclass::text from pg_index where indrelid = %s::regclass "
                           "and indisunique order by 1", table)


@pytest.mark.parametrize("table_exists", [False, True], ids=["new-table", "existing-table"])
@pytest.mark.parametrize("misfit", MISFITS)
@pytest.mark.in_ci("labels-new-table", "reordered-existing-table", "narrower-new-table", "domain-existing-table",
                   "kind-existing-table")
def test_a_type_that_may_not_hold_the_values_stops_the_spoke_with_a_fix(rig, misfit, table_exists):
    source_type, column, value, target_type, fault = MISFITS[misfit]
    rig.define(source_type + PAINT.format(column) + f"insert into paint values (1, '{value}')", paint={})
    rig.north.script(target_type + (PAINT.format(column) if table_exists else ""))
    message = stop_message(rig)
    assert "may not hold the source's values exactly" in message and fault in message

    if table_exists and "drop that table first" in message:
        rig.north.query("drop table paint")
    follow_hint(rig, message, rig.north)
    assert_recovers(rig)


def test_a_multirange_that_has_another_name_on_the_target_is_renamed_as_the_hint_says(rig):
    rig.define("create type band as range (subtype = int);" + PAINT.format("band_multirange") +
               "insert into paint values (1, '{[1,2)}')", paint={})
    rig.north.script("create schema own; create type band as range (subtype = int, multirange_type_name = own.bands)")
    rig.prepare_unseen("n")
    rig.start_role("run")
    follow_hint(rig, rig.wait("n", expect=1).stderr, rig.north)
    rig.assert_exact()


@pytest.mark.parametrize("has_trigger", [True, False])
def test_a_created_enum_gains_the_sources_new_labels(rig, has_trigger):
    rig.config["sources"]["hq"]["event_trigger"] = has_trigger
    rig.define(HUE + PAINT.format("hue[]") + "insert into paint values (1, '{r}')", paint={})
    rig.replicate()
    rig.source.script("alter type hue add value 'ir' before 'r'; alter type hue add value 'y''' after 'r';"
                      "insert into paint values (2, '{ir,y''}')")
    rig.assert_exact()
    assert rig.north.value("select enum_range(null::hue)::text") == "{ir,r,y',g,b}"


def test_a_table_that_was_created_for_its_row_type_can_be_replicated_later(rig):
    rig.define("create table part (id int primary key); insert into part values (1);" + PAINT.format("part") +
               "insert into paint values (1, row(2))", paint={})
    rig.replicate()
    rig.roles["run"].stop()
    rig.tables["public.part"] = {}
    rig.replicate()
    rig.assert_exact()
    assert unique_indexes(rig.north, "part") == ["part_pkey"]


@pytest.mark.parametrize("target", ["", PAINT.format("citext[]")], ids=["new-table", "existing-table"])
def test_a_columns_extension_is_used_in_the_schema_where_the_target_has_it(rig, target):
    rig.define("create schema ext; create extension citext schema ext;" + PAINT.format("ext.citext[]") +
               "insert into paint values (1, '{A}')", paint={})
    rig.north.query("create extension citext;" + target)
    rig.replicate()
    rig.source.query("update paint set v = '{a}'")
    rig.assert_exact()


def test_an_extension_that_may_not_be_created_stops_the_spoke_only_for_a_column(rig):
    rig.target_cluster.create_user("lesser")
    rig.north.query("create schema trailhub authorization lesser; grant all on schema public to lesser")
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_as("lesser")
    rig.define("create extension hstore; create extension pg_trgm;" + PAINT.format("hstore") +
               "create index fuzzy on paint using gin ((v -> 'a') gin_trgm_ops); insert into paint values (1, 'a=>b')",
               paint={})
    message = stop_message(rig)
    assert "cannot create the extension hstore on the target: permission denied" in message
    follow_hint(rig, message, rig.north)
    assert_recovers(rig)
    assert 'CREATE EXTENSION "pg_trgm" SCHEMA "public"' in rig.roles["run"].stderr
    assert "does without the index fuzzy" in rig.roles["run"].stderr


def test_an_extension_that_is_not_installed_stops_the_spoke(rig):
    rig.define("create extension hstore; update pg_extension set extname = 'rare' where extname = 'hstore';" +
               PAINT.format("hstore"), paint={})
    assert re.search(r"cannot create the extension rare .*\n.*install the package .* CREATE EXTENSION \"rare\"",
                     stop_message(rig))


def test_a_base_type_outside_any_extension_stops_the_spoke_until_the_target_has_it(rig):
    own_type = """create type own;
        create function own_in(cstring) returns own strict immutable language internal as 'int4in';
        create function own_out(own) returns cstring strict immutable language internal as 'int4out';
        create type own (input = own_in, output = own_out, like = int4);"""
    rig.define(own_type + PAINT.format("own[]") + "insert into paint values (1, '{7}')", paint={})
    rig.south.script(own_type)
    assert "public.own, a base type that belongs to no extension" in stop_message(rig)
    rig.north.script(own_type)
    assert_recovers(rig)


def test_an_unsent_generated_column_stops_the_spoke_until_the_target_has_its_function(rig):
    if rig.source_version >= 18:
        pytest.skip("this source sends the values")
    function = "create schema lib; create function lib.next(int) returns int immutable language sql as 'select $1 + 1';"
    rig.define(function + PAINT.format("int generated always as (lib.next(id)) stored") +
               "insert into paint values (1)", paint={})
    rig.south.script(function)
    assert "cannot generate it as lib.next(id)" in stop_message(rig)
    rig.north.script(function)
    assert_recovers(rig)


def test_collations_are_created_where_the_target_can_and_left_out_where_not(rig):
    if not has_icu(rig.source):
        pytest.skip("needs ICU")
    rig.define("""create schema "Co ll";
        create collation "Co ll".blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        create collation bytes (lc_collate = 'C', lc_ctype = 'POSIX');
        create collation rare (locale = 'C');
        update pg_collation set collcollate = 'xx_XX', collctype = 'xx_XX' where collname = 'rare';
        create table word (w text collate "Co ll".blind primary key, zone text collate bytes,
                           d text collate "de-x-icu", r text collate rare);
        insert into word values ('Ab', 'n'), ('c', 's');""", word={})
    rig.replicate()
    rig.source.script("update word set w = 'AB' where w = 'ab'; update word set d = 'x';"
                      "delete from word where w = 'C'")
    rig.assert_exact()
    icu = ['"Co ll".blind', '"de-x-icu"'] if has_icu(rig.north) else ['"default"'] * 2
    assert collations(rig.north, "word") == [icu[0], "bytes", icu[1], '"default"']
    assert "does without: public.rare of public.word" in rig.roles["run"].stderr


def test_a_collation_that_calls_more_values_equal_on_the_target_is_not_used(rig):
    if not has_icu(rig.north):
        pytest.skip("needs ICU")
    rig.north.query("create collation mine (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    rig.define("""create collation mine (locale = 'C');
        create table word (w text collate mine primary key, v text);
        create unique index on word (v collate mine);
        insert into word values ('a', 'a'), ('A', 'A');""", word={})
    rig.replicate()
    rig.source.query("delete from word where w = 'A'")
    rig.assert_exact()
    assert [collations(target, "word")[0] for target in rig.spokes.values()] == ['"default"', "mine"]


def test_uniqueness_that_depends_on_the_locale_is_not_enforced_under_another(rig):
    rig.replace_target("n", UNICODE)
    rig.define("""create extension citext;
        create table word (w citext primary key, v text unique, zone text);
        create unique index folded on word (lower(v));
        create unique index joined on word ((v || zone));
        insert into word values ('é', 'é', 'n'), ('É', 'É', 'n');""", word=BY_ZONE)
    rig.replicate()
    rig.source.script("update word set v = 'x' where w = 'É'; insert into word values ('ü', 'ü', 'n'), ('Ü', 'Ü', 'n')")
    rig.assert_exact()
    assert unique_indexes(rig.north, "word") == ["joined", "word_v_key"]
    assert unique_indexes(rig.south, "word") == unique_indexes(rig.source, "word")


@pytest.mark.parametrize("fault", ["locale", "partitions"])
def test_a_column_that_the_target_would_generate_differently_is_copied_or_refused(rig, fault):
    if fault == "locale":
        rig.replace_target("n", UNICODE)
        rig.define(PAINT.format("text, loud text generated always as (upper(v)) stored"), paint={})
    elif rig.source_version >= 16:
        rig.define("""create table paint (id int primary key, v text, g int generated always as (id) stored)
                          partition by range (id);
                      create table rest partition of paint (g generated always as (-id) stored) default""", paint={})
    else:
        pytest.skip("needs PostgreSQL 16")
    rig.source.query("insert into paint values (1, 'é')")
    if rig.source_version >= 18:
        rig.replicate()
        rig.assert_exact()
    else:
        assert re.search(f"the target cannot generate it .*{fault}", stop_message(rig))


def test_a_range_over_text_needs_a_collation_where_the_target_orders_differently(rig):
    if not has_icu(rig.north) or rig.target_cluster.version < 15:
        pytest.skip("needs a database that orders by ICU")
    rig.replace_target("n", "template template0 locale_provider icu icu_locale 'en'")
    rig.define("create type words as range (subtype = text);" + PAINT.format("words") +
               "insert into paint values (1, '[B,a]')", paint={})
    assert "the range public.words is ordered by the database's locale" in stop_message(rig)
    rig.north.query('create type words as range (subtype = text, collation = "C")')
    assert_recovers(rig)


def test_sources_that_need_the_same_objects_at_once_do_not_conflict(rig):
    shared = "create schema shop; create extension citext schema shop; create type shop.hue as enum ('r', '{0}');" \
             "create table shop.{0} (h shop.hue, c shop.citext); insert into shop.{0} values ('{0}', 'A')"
    rig.source.script(shared.format("hq"))
    rig.tables["shop.hq"] = {}
    depot = rig.new_database(rig.source_cluster, "depot")
    depot.script(shared.format("depot"))
    rig.add_source("depot", depot, {"shop.depot": {}})
    rig.prepare()
    with rig.north.session() as holder:
        holder.query("select pg_advisory_lock(hashtext('trailhub.created_objects'))")
        rig.start_role("run")
        wait_until(lambda: holder.value("select count(*) = 2 from pg_stat_activity where wait_event = 'advisory' "
                                        "and query like '%created_objects%' and datname = current_database()"),
                   "both have found them missing")
    rig.assert_exact()
    assert not re.search("stopped|already exists", rig.roles["run"].stderr)


@pytest.mark.own_source(log_statement="all")
@pytest.mark.own_target(log_statement="all")
def test_required_objects_are_searched_only_for_tables_that_have_any(rig):
    rig.define(HUE + "create table plain (id uuid primary key, t text, n int generated always as (length(t)) stored);"
               "create index on plain (lower(t)); create table one (h hue); create table two (h hue);",
               plain={}, one={}, two={})
    rig.on_targets(HUE)

    def searches():
        return [cluster.log_path.read_text().count("WITH RECURSIVE reached")
                for cluster in (rig.source_cluster, rig.target_cluster)]

    rig.prepare()
    before = searches()
    rig.start_role("run")
    rig.wait()
    assert searches() == [before[0] + 2, before[1] + len(rig.spokes)]
