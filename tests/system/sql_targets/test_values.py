"""Each type arrives exactly, and a value that the target would change is an error of its row."""
import json
from decimal import Decimal

import pytest

from system.kinds import kinds

each_dialect = kinds("sqlite", "mariadb", "oracle")

USER_TYPES = """create type mood as enum ('glad', 'Glad'); create type pair as (a int, b text);
                create domain price as numeric(6, 2); create domain dear as price check (value > 0);"""
# Two values of each type, as SQL.
VALUES = {
    "boolean": ("true", "false"),
    "smallint": ("-32768", "32767"),
    "integer": ("-2147483648", "0"),
    "bigint": ("-9223372036854775808", "9223372036854775807"),
    "numeric(38, 10)": ("-9999999999999999999999999999.9999999999", "0.5"),
    "numeric": ("1.500", "1e-30"),
    "numeric(3, -2)": ("99900", "0"),
    "dear": ("9999.99", "0.1"),
    "real": ("0.1", "3.4028235e38"),
    "double precision": ("0.30000000000000004", "5e-324"),
    "text": ("repeat('añ€😀', 7000)", r"E'it''s \\ \"?{}\r\n '"),
    "varchar(3)": ("'😀😀😀'", "'007'"),
    "char(3)": ("'é'", "' '"),
    '"char"': ("'x'", "'y'"),
    "name": ("'a name'", "'1e5'"),
    "uuid": ("'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "'00000000-0000-0000-0000-000000000000'"),
    "mood": ("'glad'", "'Glad'"),
    "bytea": ("decode(repeat('00ff27', 20000), 'hex')", r"'\x5c00'"),
    "date": ("'0001-01-01'", "'9999-12-31'"),
    "time": ("'24:00'", "'00:00:00.000001'"),
    "timetz": ("'23:59:59.999999-15:59:59'", "'00:00+00'"),
    "timestamp": ("'9999-12-31 23:59:59.999999'", "'0001-01-01'"),
    "timestamptz(1)": ("'2024-03-31 04:30:00.5+02'", "'1969-12-31 23:59:59+00'"),
    "interval": ("'-178000000 years -11 mons -2000000000 days -2000000:59:59.999999'", "'0'"),
    "money": ("'-92233720368547758.08'", "1"),
    "inet": ("'ffff:ffff:ffff:ffff:ffff:ffff:ffff:fffe/127'", "'10.0.0.1'"),
    "json": ("""'{"b": 1.0,  "a": 1}'""", "'1.0'"),
    "jsonb": ("""'{"é": [null]}'""", "'null'"),
    "integer[]": ("'{{1,2},{3,NULL}}'", "'{}'"),
    "bit(3)": ("B'010'", "B'000'"),
    "int4range": ("'[1,5)'", "'empty'"),
    "point": ("'(1.5,2)'", "'(0,0)'"),
    "pair": ("row(1, 'a b')", "row(null, null)"),
}


@pytest.fixture(autouse=True)
def one_spoke(rig):
    del rig.config["spokes"]["s"], rig.spokes["s"]


def discarded(rig):
    """From the `id` of each discarded row to its SQLSTATE."""
    listed = json.loads(rig.command("discards", "--json", "n").stdout)["discards"]
    return {int(each["new_row"]["id"]): each["sqlstate"] for each in listed}


def typed(which):
    return [f"({pair[which]})::{name}" for name, pair in VALUES.items()]


@each_dialect
@pytest.mark.in_ci("sqlite", "mariadb")
def test_each_type_is_loaded_changed_and_matched_exactly(rig):
    names = ", ".join(f"c{number}" for number in range(len(VALUES)))
    columns = ", ".join(f"c{number} {name}" for number, name in enumerate(VALUES))
    first, second, nulls = ", ".join(typed(0)), ", ".join(typed(1)), ", ".join(["null"] * len(VALUES))

    def on_both(script):
        return script.replace("$table", "keyed") + script.replace("$table", "keyless")

    rig.define(f"{USER_TYPES} create table keyed (id int primary key, {columns}); create table keyless (like keyed);"
               + on_both(f"insert into $table values (1, {first}), (2, {second}), (3, {nulls});"), keyed={}, keyless={})
    rig.replicate()
    rig.assert_exact()
    rig.source.script(on_both(f"""insert into $table values (4, {first}), (5, {second}), (6, {nulls});
                                  update $table set ({names}) = ({second}) where id = 1;
                                  update $table set ({names}) = ({first}) where id in (2, 3);"""))
    rig.assert_exact()
    rig.source.script(on_both("delete from $table where id > 3;"))
    rig.assert_exact()
    rig.command("verify")
    assert rig.load_reasons() == {}


@each_dialect
@pytest.mark.in_ci("mariadb")
def test_a_new_column_of_each_type_gets_its_default_in_the_old_rows(rig):
    rig.define(f"{USER_TYPES} create table t (id int primary key); insert into t values (1)", t={})
    rig.replicate()
    for which in (0, 1):
        # A domain with a constraint, a composite and `money` copy the table again on any target.
        rig.source.query("alter table t " + ", ".join(
            f"add c{which}_{number} {name} default {value}"
            for number, (name, value) in enumerate(zip(VALUES, typed(which))) if name not in ("dear", "pair", "money")))
        rig.assert_exact()
    assert rig.load_reasons() == {}


# A column, a value, and its SQLSTATE on SQLite, MariaDB and Oracle.
UNUSUAL = [
    ("f", "'NaN'", "22003", "22003", "22003"),
    ("f", "'-Infinity'", None, "22003", "22003"),
    ("f", "'-0'", None, None, None),
    ("n", "'NaN'", None, "22003", "22003"),
    ("n", "'Infinity'", None, "22003", "22003"),
    ("n", "1e35", None, "22003", None),
    ("n", "1e-31", None, "22003", None),
    ("n", "1e126", None, "22003", "22003"),
    ("n", "1234567890123456789012345678901.23456789", None, None, "22003"),
    ("d", "'infinity'", None, "22008", "22008"),
    ("d", "'0044-03-15 BC'", None, "22008", "22008"),
    ("d", "'1582-10-10'", None, None, "22008"),
    ("z", "'10000-01-01'", None, "22008", "22008"),
    ("s", "''", None, None, "2200F"),
    ("b", "''", None, None, "2200F"),
    ("k", "repeat('k', 768)", None, None, None),
    ("k", "repeat('k', 769)", None, "22001", None),
    ("k", "repeat('k', 4001)", None, "22001", "22001"),
]


@each_dialect
@pytest.mark.in_ci("sqlite", "mariadb")
def test_a_value_that_would_change_stops_the_spoke_or_is_discarded(rig, target_kind):
    rig.define("""create sequence keys; create table t (k text primary key default nextval('keys'), id int, f float8,
                                                        n numeric, d date, z timestamp, s text, b bytea)""", t={})
    rig.replicate()
    rig.source.query("".join(f"insert into t (id, {column}) values ({number}, {value});"
                             for number, (column, value, *_) in enumerate(UNUSUAL)))
    output = rig.wait(expect=1).output
    assert "public.t" in output and "the column f is" in output and "not a finite number ('NaN')" in output
    assert rig.north.value("select count(*) from t") == 0

    rig.config["spokes"]["n"]["on_error"] = "discard"
    rig.restart()
    rig.wait()
    place = {"sqlite": 2, "oracle": 4}.get(target_kind, 3)
    refused = {number: case[place] for number, case in enumerate(UNUSUAL) if case[place]}
    assert discarded(rig) == refused
    rig.source.query("delete from t where id = any(%s)", list(refused))
    rig.assert_exact()


@each_dialect
@pytest.mark.slow
def test_a_load_stops_on_such_a_value_until_the_source_is_corrected(rig):
    rig.define("create table t (id int primary key, f float8); insert into t values (1, 1), (2, 'NaN')", t={})
    rig.prepare()
    rig.start_role("run")
    output = rig.wait(expect=1).output
    assert "public.t" in output and "not a finite number ('NaN')" in output
    rig.source.query("update t set f = 2 where id = 2")
    rig.command("resync", "n", "public.t")
    rig.assert_exact()


@kinds("oracle")
@pytest.mark.slow
def test_an_empty_value_becomes_null_if_the_spoke_allows_it(rig):
    rig.define("create table t (id int, s text, v varchar(5), b bytea); insert into t values (1, '', '', '')", t={})
    rig.config["spokes"]["n"]["empty_as_null"] = True
    rig.replicate()
    rig.source.script("insert into t values (2, '', 'a', ''); update t set id = 3 where id = 1")
    rig.wait()
    assert rig.north.query("select id, s, v, b from t order by 1") == [(2, None, "a", None), (3, None, None, None)]
    rig.command("verify")


# The source's type, the target's, a value that it holds, that as the target prints it, and those that it refuses.
EXISTING = {
    "sqlite": [
        ("numeric(15, 2)", "decimal(15, 2)", "9999999999999.99", "9999999999999.99", {}),
        ("numeric(4, 2)", "numeric", "2", "2", {"'NaN'": "22003"}),
        ("numeric", "bigint", "7", "7", {"0.5": "22003", "9223372036854775808": "22003"}),
        ("numeric", "", "1.50", "1.50", {}),
        ("float8", "numeric", "1e15", "1000000000000000", {}),
        ("integer", "real", "3", "3.0", {}),
        ("boolean", "boolean", "true", "1", {}),
        ("timestamptz", "datetime", "'2027-01-31 09:15+01'", "2027-01-31 08:15:00", {}),
        ("json", "json", "'[1.0]'", "[1.0]", {"'1.0'": "22000"}),
        ("text", "varchar(1)", "'007'", "007", {}),
    ],
    "mariadb": [
        ("bigint", "int unsigned", "4294967295", "4294967295", {"-1": "22003", "4294967296": "22003"}),
        ("numeric", "bigint unsigned", "18446744073709551615", "18446744073709551615",
         {"18446744073709551616": "22003", "0.5": "22003"}),
        ("integer", "bit(3)", "7", "b'\\x07'", {"8": "22003"}),
        ("integer", "decimal(5, 1) zerofill", "7", "7.0", {"10000": "22003"}),
        ("numeric", "decimal(4, 2)", "99.99", "99.99", {"1.005": "22003", "100": "22003"}),
        ("numeric(15, 2)", "double", "0.10", "0.1", {}),
        ("real", "float", "16777216", "16777200.0", {}),
        ("text", "varchar(3) charset utf8mb4", "'😀é '", "😀é ", {"'abc '": "22001"}),
        ("text", "tinytext charset utf8mb4", "'é'", "é", {"repeat('é', 128)": "22001"}),
        ("text", "text charset latin1", "'€é'", "€é", {"'ł'": "22P05"}),
        ("text", "text charset utf8mb3", "'ł'", "ł", {"'😀'": "22P05"}),
        ("text", "char(3)", "'a'", "a", {"'a '": "22026"}),
        ("char(3)", "char(3)", "'a'", "a", {}),
        ("text", r"enum('a', 'it''s')", "'it''s'", "it's", {"'A'": "22000", "'1'": "22000"}),
        ("text", "varbinary(2)", "'é'", "b'\\xc3\\xa9'", {"'éa'": "22001"}),
        ("bytea", "binary(2)", "'ab'", "b'ab'", {"'a'": "22026"}),
        ("date", "datetime", "'2027-01-31'", "2027-01-31 00:00:00", {}),
        ("time", "time(1)", "'01:02:03.5'", "1:02:03.500000", {"'01:02:03.55'": "22008"}),
        ("timestamp", "datetime", "'2027-01-31 08:15'", "2027-01-31 08:15:00", {"'2027-01-31 08:15:00.5'": "22008"}),
        ("timestamptz", "timestamp(6) null", "'2027-01-31 09:15+01'", "2027-01-31 08:15:00",
         {"'1970-01-01 00:00+00'": "22008", "'2040-01-01'": "22008"}),
    ],
    "oracle": [
        ("numeric", "number(4, 2)", "99.99", "99.99", {"1.005": "22003", "100": "22003"}),
        ("real", "binary_float", "0.1", "0.1", {}),
        ("text", "varchar2(3 char)", "'😀é '", "😀é ", {"'abc '": "22001"}),
        ("text", "varchar2(3 byte)", "'éa'", "éa", {"'éé'": "22001"}),
        ("text", "char(3)", "'abc'", "abc", {"'a'": "22026"}),
        ("char(2)", "char(3)", "'a'", "a  ", {}),
        ("bytea", "raw(2)", "'ab'", "b'ab'", {"'abc'": "22001"}),
        ("timestamp", "date", "'2027-01-31 08:15'", "2027-01-31 08:15:00", {"'2027-01-31 08:15:00.5'": "22008"}),
    ],
}
ONLY_MARIADB = [
    ("json", "json", """'{"b": 1.0,  "a": 1}'""", '{"b": 1.0,  "a": 1}', {}),
    ("uuid", "uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", {}),
]


@each_dialect
@pytest.mark.in_ci("sqlite", "mariadb")
def test_an_existing_column_of_another_type_takes_only_what_it_holds_exactly(rig, target_kind):
    cases = EXISTING.get(target_kind, EXISTING["mariadb"]) + ONLY_MARIADB * (target_kind == "mariadb")
    names = [f"c{number}" for number in range(len(cases))]

    def create(side):
        return f"create table t (id int primary key, {', '.join(f'{c} {case[side]}' for c, case in zip(names, cases))})"

    rig.define(create(0), t={"on_error": "discard"})
    rig.north.query(create(1).replace("id int", "id number(10)" if target_kind == "oracle" else "id int"))
    rig.replicate()
    refused = [(name, value, code) for name, case in zip(names, cases) for value, code in case[4].items()]
    rig.source.query(f"insert into t values (-1, {', '.join(case[2] for case in cases)});" + "".join(
        f"insert into t (id, {name}) values ({number}, {value});" for number, (name, value, _) in enumerate(refused)))
    rig.wait()
    assert discarded(rig) == {number: code for number, (_, _, code) in enumerate(refused)}
    [row] = rig.north.query(f"select {', '.join(names)} from t")
    assert [str(bytes(value) if isinstance(value, memoryview) else value) for value in row] == [
        case[3] for case in cases]
    rig.source.query("delete from t where id >= 0")
    rig.wait()
    rig.command("verify")


@each_dialect
@pytest.mark.in_ci("mariadb")
def test_keys_are_found_by_their_text_whatever_either_side_takes_for_equal(rig):
    rig.define("""create extension citext;
                  create table word (k text, j bytea, n int, primary key (k, j));
                  create table amount (k numeric primary key, n int);
                  create table code (k char(3) primary key, n int);
                  create table login (k citext primary key, n int);
                  insert into word select k, j::bytea, 0 from unnest('{ann,Ann,"ann ",añn,😀,😁}'::text[]) k,
                                                              unnest('{a,A,"a "}'::text[]) j;
                  insert into amount values (1.0, 0), (2.50, 0); insert into code values ('a', 0), ('A', 0);
                  insert into login values ('ann', 0), ('Bob', 0);""", word={}, amount={}, code={}, login={})
    rig.replicate()
    rig.source.script("""update word set n = 1 where k = 'ann' and j = 'a'; delete from word where k in ('Ann', '😀');
                         update amount set k = 1.00, n = 1 where k = 1; update code set n = 1 where k = 'a  ';
                         update login set k = 'ANN' where k = 'Ann';
                         begin; delete from amount where k = 2.5; insert into amount values (2.5, 2);
                         delete from login where k = 'bob'; insert into login values ('bob', 2); commit;""")
    rig.assert_exact()
    rig.source.script("delete from amount where k = 1; delete from login where k = 'ann'")
    rig.assert_exact()
    assert [Decimal(key) for key in rig.north.column("select k from amount")] == [Decimal("2.5")]
    rig.command("verify")


@kinds("mariadb")
@pytest.mark.slow
def test_a_wide_table_fits_into_the_limits_of_a_row(rig, target_kind):
    def table(name, count, length):
        columns = ", ".join(f"c{n} varchar({length}) default repeat('😀', {length})" for n in range(count))
        return f"create table {name} (k text primary key, {columns}); insert into {name} values (repeat('😀', 768));"

    rig.define(table("many", 100, 60) + table("long", 40, 2000), many={}, long={})
    if target_kind == "mariadb":
        rig.define(f"create table most ({', '.join(f'c{n} varchar(10)' for n in range(300))})", most={})
    rig.replicate()
    rig.assert_exact()
    rig.source.script("alter table many add more varchar(60) default 'x'; alter table long add more varchar(2000)")
    rig.assert_exact()


@pytest.mark.in_ci("sqlite-LATIN1")
@pytest.mark.parametrize("encoding, stored", [("LATIN1", "café"), ("WIN1251", "cafй"), ("SQL_ASCII", None)])
def test_text_is_converted_from_the_encoding_of_the_source(rig, encoding, stored):
    rig.replace_source(f"encoding '{encoding}' locale 'C' template template0")
    rig.define("create table t (id int primary key, s text)", t={"on_error": "discard"})
    rig.replicate()
    rig.source.query(rf"insert into t values (1, convert_from('\x636166e9', '{encoding}'))")
    rig.wait()
    assert rig.north.column("select s from t") == ([stored] if stored else [])
    assert discarded(rig) == ({} if stored else {1: "22021"})
    if stored:
        rig.command("verify")


@pytest.mark.slow
@pytest.mark.parametrize("target_kind", ["mariadb"])
def test_a_row_that_is_too_wide_for_a_page_is_an_error_of_that_row(rig):
    def rows(table, *lengths):
        return "".join(f"insert into {table} select {n}{f', repeat($$x$$, {n})' * 420};" for n in lengths)

    rig.define(f"create table t (id int primary key, {', '.join(f'c{n} text' for n in range(420))});"
               "create table loose (like t);" + rows("t", 1) + rows("loose", 1), t={}, loose={})
    rig.replicate()
    rig.source.query(rows("t", 2, 30, 3) + "update loose set c0 = 'y'")
    output = rig.wait(expect=1).output
    assert "(id = 30): SQLSTATE 22001: Row size too large" in output and "`exclude`" in output
    rig.tables["public.t"]["on_error"] = "discard"
    rig.restart()
    rig.wait()
    assert "(id = 30)" in rig.command("discards", "n").stdout
    rig.source.query("delete from t where id = 30; alter table t add more text default 'z'")
    rig.assert_exact()
    rig.command("verify")
