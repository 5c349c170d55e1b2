"""Rules pick the rows that PostgreSQL picks, in a load and in the stream, or are refused."""
import os
import re

import psycopg2
import pytest
import yaml

from support.deployment import PROJECT
from support.subsets import literal
from system.kinds import on_each_kind
from system.random_rules import COLUMNS, TYPES, Generator

PAGE = (PROJECT / "docs/reference/rules.md").read_text()
RULES = 120
ROWS = 40
# The columns that have values, such as NaN or year 12030, which such a target refuses. Rules still read them.
UNSTORABLE = {"sqlite": ("f4", "f8", "da", "ts", "tz"),
              **dict.fromkeys(("mariadb", "mysql"), ("nu", "mo", "f4", "f8", "da", "ts", "tz"))}


def example(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[0]


def route(rig, columns, rows, rules):
    """Gives each rule a table with these rows, and checks the spokes after loading them, and after streaming them
    again with their ids negated."""
    tables = {f"t{number}": {"where": rule} for number, rule in enumerate(rules)}
    rig.define(f"create table sample (id int generated always as identity, {columns});"
               f"insert into sample overriding user value select 0, * from (values {rows}) rows;" +
               "".join(f"create table {table} (like sample, primary key (id)); insert into {table} table sample;"
                       for table in tables), **tables)
    rig.replicate()
    rig.assert_exact()
    rig.source.script("".join(f"insert into {table} select (json_populate_record(s, json_build_object('id', -id))).* "
                              f"from sample s; delete from {table} where id > 0;" for table in tables))
    rig.assert_exact()


def use_encoding(rig, encoding):
    rig.source = rig.new_database(rig.source_cluster, "encoded", f"encoding '{encoding}' template template0")
    rig.source.set_defaults(client_encoding="UTF8")
    rig.add_source("hq", rig.source, {})


def refusal(rig, rule):
    rig.tables["public.item"] = {"where": rule}
    return rig.command("prepare", expect=2).stderr


def runs_on_sample(rig, test):
    """Whether PostgreSQL can evaluate it for every row and spoke. In a WHERE it may swap the halves of a BETWEEN."""
    conditions = [re.sub(r"\bspoke\.(\w+)", lambda match: literal(spoke["vars"][match[1]]), test)
                  for spoke in rig.config["spokes"].values()]
    try:
        rig.source.query("".join(f"select count({condition}) from sample; select from sample where {condition};"
                                 for condition in conditions))
    except (psycopg2.DataError, psycopg2.NotSupportedError, psycopg2.ProgrammingError):
        return False
    return True


@on_each_kind
@pytest.mark.in_ci("postgres")
def test_random_rules_pick_the_rows_that_postgres_picks(rig, target_kind):
    generator = Generator(int(os.environ.get("TRAILHUB_TEST_SEED", 1)), lambda test: runs_on_sample(rig, test))
    for name in ("e", "w"):  # two spokes are too few for lookups
        rig.add_spoke(name, rig.new_database(rig.target_cluster, name), {})
    for spoke in rig.config["spokes"].values():
        spoke["vars"] = generator.vars()
    if target_kind == "postgres":
        rig.on_targets(TYPES)
    rig.source.script(TYPES + example("sql") + "create table sample (id int, " +
                      ", ".join(f"{name} {column[0]}" for name, column in COLUMNS.items()) + ");")
    for number in range(2 * ROWS):
        rig.source.query("insert into sample values %s", (number, *generator.row()))

    changes = []
    while len(rig.tables) < RULES:
        rule, table = generator.rule(), f"t{len(rig.tables)}"
        columns = ", ".join(name for name in COLUMNS if re.search(rf"\b{name}\b", rule))
        if columns:
            rig.tables[f"public.{table}"] = {"where": rule}
            if excluded := [name for name in columns.split(", ") if name in UNSTORABLE.get(target_kind, ())]:
                rig.tables[f"public.{table}"]["exclude"] = excluded
            rig.source.query(f"create table {table} as select id, {columns} from sample where id < {ROWS};"
                             f"alter table {table} add primary key (id)")
            changes.append(f"update {table} t set ({columns}) = "
                           f"(select {columns} from sample where id = t.id + {ROWS});"
                           f"insert into {table} select id + {ROWS}, {columns} from sample where id < {ROWS};"
                           f"delete from {table} where id % 7 = 0;")
    rig.replicate()
    assert_exact_naming_rules(rig)
    rig.source.script("".join(changes))
    assert_exact_naming_rules(rig)


def assert_exact_naming_rules(rig):
    try:
        rig.assert_exact()
    except AssertionError as failure:
        rules = {table: rig.tables[f"public.{table}"]["where"] for table in re.findall(r"\bt\d+\b", str(failure))}
        raise AssertionError(f"{rules}\n{failure}") from None


def test_padding_scale_and_nulls_route_alike_in_load_and_stream(rig):
    route(rig, "code char(4), level numeric", "('n', 1.0), (null, 1.00), ('s ', null), ('ne', 0.000)",
          ["code = spoke.zone", "level = spoke.shard", "code IS NULL OR level <> 1"])
    assert [rig.north.column(f"select id from t{number} order by 1") for number in range(3)] == [[-1], [-4], [-4, -2]]
    assert rig.south.column("select id from t1 order by 1") == [-2, -1]


@pytest.mark.parametrize("encoding, rules", [
    ("LATIN1", ["left(word, 2) = 'né'", "word LIKE 'n_'", "word > 'nz'", "starts_with(word, 'ÿ')", "size = 'é'",
                "size > 'é'", "bucket(word, 2) = spoke.shard"]),
    ("SQL_ASCII", ["left(word, 3) = 'né'", "word LIKE 'n__'", "size = 'é'", "bucket(word, 2) = spoke.shard"]),
    ("EUC_JP", ["word LIKE 'né%'", "starts_with(word, 'né')", "word IN ('né', 'ÿ')", "size >= 'é'"]),
])
def test_text_is_compared_in_the_sources_encoding(rig, encoding, rules):
    use_encoding(rig, encoding)
    size = "create type size as enum ('z', 'é', 'a');"
    rig.source.script(size + example("sql"))
    rig.on_targets(size)
    route(rig, "word text, size size",
          "('né', 'é'::size), ('née', 'a'), ('ne', 'z'), ('nè', null), ('ÿ', 'é'), ('ÿÿ', 'a'), ('nab', 'z')", rules)
    assert all(rig.north.value(f"select count(*) from t{number}") in range(1, 7) for number in range(len(rules)))


def test_characters_are_not_counted_in_other_multibyte_encodings(rig):
    use_encoding(rig, "EUC_JP")
    rig.source.query("create table item (word text)")
    assert "in the encoding EUC_JP" in refusal(rig, "left(word, 1) = 'n'")
    assert "(at 'n_', character 11)" in refusal(rig, "word LIKE 'n_'")


def test_a_label_that_is_added_later_is_routed(rig):
    size = "create type size as enum ('small', 'large');"
    rig.on_targets(size + "alter type size add value 'medium' before 'large';")
    rig.source.script(size)
    route(rig, "size size", "('small'::size), ('large')", ["size <> 'large'", "size < 'large'"])
    rig.source.script("alter type size add value 'medium' before 'large';"
                      "insert into t0 values (3, 'medium'); insert into t1 values (3, 'medium');")
    rig.assert_exact()
    assert [rig.north.column(f"select id from {table} order by 1") for table in ("t0", "t1")] == [[-1, 3]] * 2


def test_a_constant_is_cut_or_rounded_only_by_a_cast(rig):
    domains = "create domain cents as numeric(6, 2) check (value > 0); create domain pair as varchar(2);"
    rig.source.script(domains)
    rig.on_targets(domains)
    route(rig, "price cents, tag pair, at timestamp(0)", "(1.01, 'ab', timestamp '2030-01-01')",
          ["price = '1.005' OR tag = 'abc' OR at = '2030-01-01 00:00:00.4' OR price < '-1'",
           "price = 1.005::cents AND tag = 'abc'::varchar(2) AND at = timestamp(0) '2030-01-01 00:00:00.4'"])
    assert [rig.north.value(f"select count(*) from {table}") for table in ("t0", "t1")] == [0, 1]


def test_what_would_not_be_exact_is_refused_at_its_word(rig):
    rig.source.script("create type size as enum ('small', 'large');"
                      "create table item (id int primary key, day date, size size, doc jsonb, weight real,"
                      "tenant uuid)")
    for rule, said in [("day > 'Yesterday'", "because its value changes"),
                       ("day > '2030-02-30'", "(at '2030-02-30', character 7)"),
                       ("size = 'smal'", "did you mean 'small'?"),
                       ("doc IS NULL", "columns of type jsonb"),
                       ("weight < '1e39'", "out of range"),
                       ("tenant = spoke.zone", "spoke n: cannot read a value as uuid"),
                       ("day = '1'::\"date; select 1\"", "is not supported in rules")]:
        assert said in refusal(rig, rule)


def test_the_example_of_the_docs_fills_both_spokes(rig):
    severity = "create type severity as enum ('routine', 'urgent', 'dire');"
    rig.on_targets(severity)
    rig.source.script(severity + example("sql") + """
        create table customer (country text, closed boolean);
        create table parcel (postcode char(5), depot text);
        create table invoice (total numeric(10, 2), issued_at timestamptz);
        create table ticket (severity severity, code text);
        create table event (device uuid);
        insert into customer values ('France', null), ('USA', false), ('USA', true);
        insert into parcel values ('75001', 'x'), ('94110', 'x'), ('10115', null);
        insert into invoice values (5, '2030-01-01 00:00Z'), (500, '2030-06-01'), (500, '2029-12-31 23:59Z');
        insert into ticket values ('dire', 'XX1'), ('routine', 'FR1'), ('routine', 'XX2');
        insert into event select lpad(g::text, 32, '0')::uuid from generate_series(1, 20) g;""")
    page = yaml.safe_load(example("yaml"))
    rig.tables.update(page["sources"]["hq"]["tables"])
    rig.config["spokes"], rig.spokes = {}, {}
    for (name, spoke), target in zip(page["spokes"].items(), (rig.north, rig.south)):
        rig.add_spoke(name, target, spoke["vars"])
    rig.replicate()
    rig.assert_exact()
    assert all(target.query(f"table {table}") for target in rig.spokes.values() for table in rig.tables)


def test_the_surprises_in_the_docs_are_as_described(rig):
    surprises = re.findall(r"^\| `(.+)` \| (true|false|null) \|", PAGE, re.MULTILINE)
    route(rig, "r real, c char(4), n int", "(0.1, 'ab', -7)", [f"({rule}) IS {truth}" for rule, truth in surprises])
    assert [rig.north.value(f"select count(*) from t{number}") for number in range(len(surprises))] == [1] * 7
