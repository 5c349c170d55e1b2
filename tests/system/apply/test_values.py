"""Values whose text depends on the database: its encoding, its locale, its search path, its limits."""
import pytest

from system.hints import follow_hint
from system.rig import BY_ZONE, ITEMS
from system.web import get


def use_encodings(rig, source, target):
    rig.replace_source(f"encoding '{source}' template template0")
    for spoke in rig.spokes:
        rig.replace_target(spoke, f"encoding '{target}' template template0")


def stored_bytes(database, table):
    return database.query(f"select id, encode(convert_to(word, getdatabaseencoding()), 'hex') from {table} order by 1")


@pytest.mark.parametrize("source, target, written, expected", [
    ("SQL_ASCII", "SQL_ASCII", "636166e9", "636166e9"),
    ("SQL_ASCII", "LATIN1", "636166e9", "636166e9"),
    ("SQL_ASCII", "UTF8", "636166c3a9", "636166c3a9"),
    ("WIN1252", "WIN1252", "8081", "8081"),  # the second has no equivalent in UTF-8
    ("WIN1252", "UTF8", "80", "e282ac"),
    ("UTF8", "LATIN9", "e282ac", "a4"),
    ("EUC_JP", "UTF8", "a4a25c", "e381825c"),
])
@pytest.mark.in_ci("SQL_ASCII-LATIN1-636166e9-636166e9", "WIN1252-WIN1252-8081-8081", "UTF8-LATIN9-e282ac-a4",
                   "EUC_JP-UTF8-a4a25c-e381825c")
def test_text_is_converted_only_at_the_target(rig, source, target, written, expected):
    """Converted at the source, one byte that has no equivalent would block the slot for good."""
    use_encodings(rig, source, target)
    word = f"convert_from('\\x{written}', '{source}')"
    rig.define(f"""create table keyed (id int, word text primary key); create table keyless (id int, word text);
                   insert into keyed values (1, {word}); insert into keyless values (1, {word});""",
               keyed={}, keyless={})
    rig.replicate()
    for table in ("keyed", "keyless"):
        rig.source.script(f"""insert into {table} select g, {word} || g from generate_series(2, 99) g;
                              delete from {table} where id > 2;""")
        rig.wait()
        rig.source.script(f"insert into {table} select g, {word} || g from generate_series(3, 99) g;")
        rig.wait()
        rig.source.script(f"delete from {table} where id > 2; update {table} set id = id + 10;")
        rig.wait()
        assert stored_bytes(rig.north, table) == [(11, expected), (12, expected + "32")]


def test_a_character_that_the_target_lacks_stops_only_that_spoke(rig):
    rig.replace_target("n", "encoding 'LATIN1' template template0")
    rig.define("create table t (id int primary key, word text);", t={})
    rig.replicate()
    rig.source.query("insert into t values (1, '€')")
    message = rig.wait(expect=1).stderr
    assert "(id = 1)" in message and "has no equivalent" in message
    rig.assert_exact("s")


def test_encodings_that_have_no_conversion_are_refused_by_name(rig):
    use_encodings(rig, "LATIN1", "WIN1252")
    rig.define(ITEMS, item=BY_ZONE)
    dsns = {name: spoke.pop("dsn") for name, spoke in rig.config["spokes"].items()}
    rig.prepare()
    for name, dsn in dsns.items():
        rig.config["spokes"][name]["dsn"] = dsn
    rig.start_role("run")
    assert "cannot convert the source's encoding LATIN1 to the target's WIN1252" in rig.wait(expect=1).stderr


def test_money_and_object_names_do_not_depend_on_the_databases_settings(rig, mode):
    """Under another search path, `fee` would be read as the decoy."""
    rig.define("""create table fee (id int primary key, amount money, about regclass, kind regtype);
                  insert into fee values (1, 1200.5, 'fee', 'fee');""", fee={})
    for target in rig.spokes.values():
        target.script("create schema decoy; create table decoy.fee ();")
        target.set_defaults(search_path="decoy", lc_monetary="C.utf8")
    rig.replicate()
    rig.deliver("insert into fee values (2, -0.01, 'fee', 'fee[]'); update fee set amount = amount * 2;", mode)
    rig.assert_exact()
    assert rig.north.value("select bool_and(about = 'public.fee'::regclass) from fee")


def test_a_key_whose_operators_are_outside_the_search_path_finds_its_rows(rig, mode):
    table = "create extension citext; create table tag (name citext primary key, uses int);"
    rig.define(table + "insert into tag values ('Red', 1), ('green', 2);", tag={})
    rig.on_targets(table)
    rig.replicate()
    rig.deliver("update tag set name = 'RED', uses = 3 where name = 'red'; delete from tag where name = 'GREEN';", mode)
    rig.assert_exact()


@pytest.mark.optimised
@pytest.mark.own_source
@pytest.mark.slow
def test_a_value_that_the_source_cannot_send_is_named_with_a_way_out(rig):
    """As text it is over PostgreSQL's limit of 1 GB for a message."""
    rig.define("create table vault (id int primary key, content bytea);", vault={})
    rig.replicate()
    rig.source.query("insert into vault values (1, convert_to(repeat(repeat('x', 1000), 540000), 'UTF8'))")
    message = rig.wait(expect=1).stderr
    assert "too large for PostgreSQL to send" in message and "then start again" in message

    rig.source.query("update vault set content = 'small'")
    follow_hint(rig, message)
    rig.assert_exact()


def test_a_target_function_that_needs_a_search_path_is_named_with_a_fix(rig):
    """With the database's own path, any user who may create functions could have the spoke call one."""
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.north.script("""create function most() returns int language sql as 'select 100';
                        create function fits(qty int) returns bool language plpgsql as 'begin return qty < most(); end';
                        alter table item add check (fits(qty));""")
    rig.source.query("update item set qty = 1")
    message = rig.wait(expect=1).stderr
    assert "in the function public.fits(integer)\nhint: " in message
    page = get(rig, "/overview.json")[1]  # the name comes from a text that may quote a row
    assert "ALTER FUNCTION" in page and "fits" not in page
    follow_hint(rig, message.replace("FUNCTION name", "FUNCTION public.fits(integer)"), rig.north)
    rig.assert_exact()


def test_an_update_that_moves_nothing_leaves_a_large_value_behind(rig):
    rig.define("""create table paper (id int primary key, zone text, reads int, body text);
                  alter table paper alter body set storage external;
                  insert into paper values (1, 'n', 0, repeat('sesame', 9000))""", paper=BY_ZONE)
    rig.replicate()
    rig.source.script("update paper set reads = 1; alter table paper add more int; update paper set reads = 2")
    rig.assert_exact()
    assert "sesame" not in rig.command("trail", "dump", "capture", "hq").stdout


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_value_that_just_fits_into_an_index_arrives(rig, is_loaded):
    """With another compression than the source's, it would not fit."""
    longest = """do $$ declare words text := ''; begin loop
                     words := words || left(md5((get_byte(sha256(words::bytea), 0) % 40)::text), 5);
                     begin insert into paper values (words); exception when program_limit_exceeded then exit; end;
                 end loop; delete from paper where length(body) < length(words) - 5; end $$"""
    rig.define("create table paper (body text); create index on paper (body);" + (longest if is_loaded else ""),
               paper={})
    rig.replicate()
    rig.source.script("" if is_loaded else longest)
    rig.assert_exact()
    assert rig.north.value("select count(*) from pg_indexes where tablename = 'paper'") == 1
