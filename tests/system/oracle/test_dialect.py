"""Oracle's dialect, on the stand-in. The last test checks that those before it have sent every statement."""
import contextlib
import json
import re

import pytest

from support.oracle.odbc import OdbcSession
from system.hints import follow_hint
from system.oracle.sql_texts import sql_texts, statements_in_hints, was_sent
from system.rig import BY_ZONE, ITEMS, noise

pytestmark = pytest.mark.xdist_group("oracle")

SHOP = r"""
create table client (code text primary key, zone text, credit numeric(38, 10), photo bytea, vip boolean);
create table bill (id bigint, year int, client text references client on update cascade on delete cascade,
                   total numeric(12, 2), primary key (id, year));
create table visit (zone text, door int, note text);
create table tick (zone varchar(2), n int);
insert into client values ('ann', 'n', 1234567890123456789012345678.0123456789, '\x00ff', true),
    ('Ann', 'n', 0, '\x00', false), ('ann ', 'n', null, null, null), ('añn', 's', -1, '\x27', true),
    ('😀', 's', 0.5, '\x5c', true);
insert into bill select 9007199254740990 + g, g % 2, (array['ann', 'Ann', '😀'])[g % 3 + 1], g / 7.0
  from generate_series(1, 3300) g;
insert into visit values ('n', 1, 'a'), ('n', 1, 'a'), ('n', 1, 'b'), ('s', null, repeat('é', 5000));
insert into tick values ('n', 1), ('n', 1), ('n', null), ('n', null);
"""
SHOP_STEPS = [
    "update client set zone = 's', code = 'anne' where code = 'ann'",
    "update bill set total = total + 1; delete from client where code = 'Ann'",
    "delete from visit where ctid = '(0,1)'; update visit set door = 2 where door is null or note = 'b';"
    "delete from tick where ctid = '(0,1)'; update tick set n = 3 where ctid = '(0,3)'",
    "truncate visit; insert into visit values ('s', 9); update client set zone = 'n' where code = '😀'",
]

# A source's type, the type that it gets, and values.
TYPES = [
    ("boolean", "NUMBER(1,0)", "true", "false"),
    ("smallint", "NUMBER(5,0)", "-32768", "32767"),
    ("int", "NUMBER(10,0)", "-2147483648", "2147483647"),
    ("bigint", "NUMBER(19,0)", "-9223372036854775808", "9223372036854775807"),
    ("numeric(38,10)", "NUMBER(38,10)", "-0.0000000001", "9999999999999999999999999999.9999999999"),
    ("numeric", "NUMBER", "1e-100", "-12345678901234567890123456789012345678e80"),
    ("real", "BINARY_DOUBLE", "0.1", "-3.4028235e38"),
    ("float8", "BINARY_DOUBLE", "0.30000000000000004", "1.7976931348623157e308"),
    ("varchar(5)", "VARCHAR2(5 CHAR)", "😀😀😀😀😀", "a  "),
    ("char(3)", "VARCHAR2(3 CHAR)", "a", "abc"),
    ("text", "CLOB", "'?\"\\\r\n", "é😀" * 20_000),
    ("bytea", "BLOB", "\\x00", "\\x" + "00ff" * 20_000),
    ("uuid", "VARCHAR2(36 CHAR)", "00000000-0000-0000-0000-000000000000", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    ("date", "DATE", "0001-01-01", "9999-12-31"),
    ("timestamp", "TIMESTAMP(6)", "1582-10-15 00:00:00.000001", "9999-12-31 23:59:59.999999"),
    ("timestamptz", "TIMESTAMP(6)", "2024-02-29 23:30:00-05", "1970-01-01 00:00:00.5+00"),
    ("jsonb", "CLOB", '{"a": [1, null]}', "0"),
    ("int[]", "CLOB", "{}", "{1,NULL}"),
]

# The shared code has these for other dialects.
NOT_FOR_ORACLE = {"RELEASE SAVEPOINT ", "RENAME TABLE %s TO %s, %s TO %s", "DROP INDEX %s ON %s", " SELECT "}


@pytest.fixture(scope="module")
def names_of_tests():
    return set()


@pytest.fixture(autouse=True)
def started(request, names_of_tests):
    names_of_tests.add(request.function.__name__)
    return names_of_tests


@pytest.fixture
def north(rig):
    """The only spoke."""
    del rig.config["spokes"]["s"], rig.spokes["s"]
    return rig.north


@pytest.fixture
def through_odbc(north):
    """For the statements in hints, so that the grammar sees them too."""
    with contextlib.closing(OdbcSession(north.dsn)) as session:
        yield session


def discards(rig, *words, expect=0):
    return json.loads(rig.command("discards", "--json", *words, expect=expect).stdout)


def test_a_shop_stays_exact_through_moves_and_kills_and_can_be_repaired(rig):
    rig.define(SHOP, client=BY_ZONE, bill={"follow": "public.client"}, visit=BY_ZONE, tick=BY_ZONE)
    rig.replicate()
    rig.assert_exact()
    first_load = rig.copied_tables()
    for step in SHOP_STEPS:
        rig.source.script(step)
        rig.roles["run"].kill()
        rig.start_role("run")
        rig.assert_exact()
    assert rig.copied_tables() == first_load

    rig.command("verify")
    rig.north.script("delete from client; update bill set total = 0 where year = 1; insert into tick values ('n', 1)")
    rig.command("verify", expect=1)
    rig.command("verify", "--repair")
    rig.assert_exact()


def test_each_type_arrives_exactly_and_identifies_a_row(rig, north):
    columns = ", ".join(f"c{number} {each[0]}" for number, each in enumerate(TYPES))
    insert = f"insert into sample values ({', '.join(['%s'] * len(TYPES))})"
    rig.define(f"create table sample ({columns}); create table keyed (b bytea, t timestamptz, d date, n numeric(5, 2), "
               "v int, primary key (b, t, d, n)); insert into keyed values ('\\x00', now(), now(), 0.5, 1)",
               sample={}, keyed={})
    rig.define(f"create table wide ({', '.join(f'c{number} int' for number in range(101))});"
               "insert into wide default values", wide={})
    for row in (2, 3):
        rig.source.query(insert, *(each[row] for each in TYPES))
    rig.replicate()
    rig.assert_exact()
    created = "".join(sql for sql in north.cluster.statements() if sql.startswith("CREATE TABLE"))
    assert [each[1] for number, each in enumerate(TYPES)
            if f'"C{number}" {each[1].replace(",0)", ")")}' not in created] == []

    rig.source.script("insert into sample select * from sample; insert into sample default values;"
                      "update sample set c0 = not c0; update keyed set v = 2")
    rig.assert_exact()
    rig.command("verify")
    rig.source.script("delete from sample; delete from keyed; delete from wide")
    rig.assert_exact()


def test_an_empty_value_stops_the_spoke_unless_it_may_become_null(rig, north):
    rig.define("create table note (id int primary key, body text, tag varchar(9), image bytea)", note={})
    rig.source.query("insert into note values (1, '', null, null)")
    rig.prepare()
    rig.start_role("run")
    assert "empty_as_null" in rig.wait(expect=1).output
    rig.source.query("delete from note")
    rig.restart()
    rig.wait()
    rig.source.query("insert into note values (1, '', '', '')")
    assert "empty_as_null" in rig.wait(expect=1).output
    assert north.query("select * from note") == []

    rig.config["spokes"]["n"]["empty_as_null"] = True
    rig.restart()
    rig.assert_exact()
    assert north.query("select * from note") == [(1, None, None, None)]
    rig.command("verify")


def test_values_that_oracle_would_change_are_discarded_and_a_discard_can_be_retried(rig, north):
    rig.define("create table item (id text primary key, n numeric, d date, qty int, note text)")
    rig.tables["public.*"] = {"on_error": "discard"}
    rig.config["spokes"]["n"]["empty_as_null"] = True
    rig.replicate()
    north.query("create unique index one_of_each on item (qty)")
    rig.source.script(f"""insert into item (id, n) values ('1', 'NaN'), ('2', 1e126), ('3', 1e-131), ('4', 1 + 1e-45);
                          insert into item (id, d) values ('5', '1582-10-10'), ('6', '10000-01-01'), ('7', 'infinity');
                          insert into item (id) values (''), (repeat('x', 4001));
                          insert into item (id, qty, note) values ('a', 1, null), ('b', 1, {noise(9000)});
                          insert into item (id, qty) values ('c', 1), ('d', 2);""")
    rig.wait()
    listed = discards(rig, "n")["discards"]
    assert [each["sqlstate"][:2] for each in listed] == ["22"] * 9 + ["23"] * 2
    assert north.column("select id from item order by 1") == ["a", "d"]

    assert discards(rig, "--retry", "n", str(listed[-2]["id"]), expect=1)["refused"] == 1
    north.script("drop index one_of_each; insert into item (id) values ('c')")
    rig.source.script("update item set qty = 3 where id = 'c'; alter table item rename to article")
    rig.wait()
    assert discards(rig, "--retry", "n", str(listed[-2]["id"]))["applied"] == 1
    rig.source.query("truncate article")
    rig.assert_exact()
    assert "open" not in [each["state"] for each in discards(rig, "n")["discards"]]
    assert len(discards(rig, "n", *map(str, range(1, 1002)))["discards"]) == len(listed)
    follow_hint(rig, rig.command("discards", "n").stdout, start="to settle")
    assert discards(rig, "n")["discards"] == []


def test_columns_indexes_and_tables_follow_the_source(rig, north):
    rig.define(ITEMS + 'create table "Order" ("select" int primary key, level int, "rowid" int); '
               'create index on item (qty); create unique index on item (id); insert into "Order" values (1, 2, 3)')
    rig.tables["public.*"] = {}
    rig.replicate()
    first_load = rig.copied_tables()
    north.script("alter table item add h number(10); alter table item add i number(10)")
    rig.deliver(r"""begin; update item set qty = qty + 1;
                    alter table item add a int not null default 3, add b text default 'it''s?', add c date default
                        '2024-02-29', add d bytea default '\x00ff', add e float8 default 0.1,
                        add f timestamptz default '2024-01-01 10:00:00.5+02', add g numeric(5, 2) default -0.5,
                        add h int default 1, add i int;
                    insert into item (id, a) values (5, 4); commit;
                    alter table item rename qty to size; alter table item drop zone; create index on item (a, c);
                    update item set size = 0 where id = 1; alter table item rename to article;
                    drop index item_qty_idx; update article set b = 'x';""", "backlog")
    rig.assert_exact()
    assert north.column_names("ARTICLE") == ["ID", "SIZE", *"HIABCDEFG"]
    assert rig.copied_tables() == first_load

    rig.source.script('alter table article alter a type text; drop table "Order"; create table later (n int)')
    rig.assert_exact()
    assert [name for name in north.table_names() if name.startswith("TRAILHUB_NEW")] == []
    rig.command("verify")


def test_existing_tables_are_compared_and_used_once_the_hints_are_followed(rig, north, through_odbc):
    rig.define("""create table event (id int primary key, code char(3), name varchar(9), at timestamptz,
                                      day timestamp(0), part real, tag bytea, qty int);
                  insert into event values (1, 'a', 'é', now(), '2024-01-01 10:00:01', 0.1, 'x', 1)""", event={})
    north.script("""create table kind (id number(10) primary key);
                    create table event (id number(19) generated always as identity primary key, code char(3),
                        name nvarchar2(9), at timestamp(6) with time zone, day date, part binary_float, tag raw(4),
                        qty number(10) not null references kind)""")
    north.query("create unique index one_of_each on event (name)")
    north.query("alter table event add constraint one_a_day unique (day)")
    report = rig.command("check", expect=1).output
    assert "the column TAG of public.event is RAW(4) on the target" in report
    for fix in ("DISABLE CONSTRAINT", "DROP IDENTITY", "NULL)"):
        follow_hint(rig, next(hint for hint in report.splitlines() if fix in hint), through_odbc)
    report = rig.command("check").output
    for fix in ("DROP CONSTRAINT", "ONE_OF_EACH"):
        follow_hint(rig, next(hint for hint in report.splitlines() if fix in hint and "DROP" in hint), through_odbc)
    rig.replicate()
    rig.source.query("insert into event select 2, code, name, at, day, part, tag, null from event")
    rig.assert_exact()
    rig.command("verify")


def test_check_proves_the_round_trip_of_each_type_and_refuses_another_character_set(rig, north):
    rig.define(ITEMS, item={})
    report = rig.command("check", "--round-trip").stdout
    proved = re.findall(r"  ([A-Z_]+2?)(?:\(.*\))? +\d+ +\d+  exact$", report, re.MULTILINE)
    assert set(proved) == {"NUMBER", "BINARY_DOUBLE", "VARCHAR2", "CLOB", "RAW", "BLOB", "DATE", "TIMESTAMP"}
    assert north.table_names() == []
    north.query("update nls_database_parameters set value = 'WE8MSWIN1252'")
    assert "AL32UTF8" in rig.command("check", expect=2).output


def test_all_sql_in_the_drivers_source_has_passed_the_grammar(stand_in, started):
    if started != {name for name in globals() if name.startswith("test_")}:
        pytest.skip("needs the other tests of this file to run first, in the same process")
    statements = stand_in.statements()
    assert {text for text in sql_texts() if not was_sent(text, statements)} == NOT_FOR_ORACLE
    hinted = statements_in_hints()
    assert hinted and [sql for sql in hinted if stand_in.grammar.errors(sql)] == []
