"""`check` says beforehand what will happen to each table, and `prepare` refuses on the same errors."""
import json
import re
import socket
from contextlib import ExitStack, closing

import pytest

from support.deployment import PROJECT
from support.host import LOOPBACK, Port
from system.hints import follow_hints
from system.lock_waits import run_unhindered, sleeps
from system.rig import BY_ZONE, ITEM_TABLE, ITEMS, footprint
from support.docs import examples

BY_ZONES = {"where": "zone = ANY(spoke.zones)"}


def check(rig, *words, expect=0):
    return json.loads(rig.command("check", "--json", *words, expect=expect).stdout)


def tables(report):
    return {table["name"].removeprefix("public."): table for table in report["sources"][0]["tables"]}


def found(report, severity, kind):
    return [finding for finding in report[severity] if finding["kind"] == kind]


def messages(findings):
    return "\n".join(finding["message"] for finding in findings)


def refusal(rig, status):
    """The report, once `prepare` has been seen to refuse on each of its errors and to change nothing."""
    before = footprint(rig.source)
    report = check(rig, expect=status)
    refused = rig.command("prepare", expect=status).stderr
    assert [error for error in report["errors"] if error["message"] not in refused] == []
    assert all(re.fullmatch(r"trailhub\.yaml:\d+", error["place"]) for error in report["errors"])
    assert footprint(rig.source) == before
    return report


def server_version(database):
    return int(database.value("show server_version_num"))


def act_as(rig, role, name, user):
    """Makes a user without any rights, and has that source or spoke connect as it."""
    database = getattr(rig, role)[name]
    database.query(f"create role {user} login password %s", database.cluster.password)
    rig.config[role][name]["dsn"] = f"{database.dsn} user={user}"


def run_printed_sql(rig, database):
    follow_hints(rig, rig.command("check", expect=1).stdout, database)


# Row identity

def test_only_the_chosen_index_is_named(rig):
    rig.define("""create table person (id int, name text, email text);
                  create unique index ind1 on person (id);
                  create unique index aind on person (id, name);
                  create unique index ind2 on person (email);""", person={})
    for change, index, columns in [("select", "aind", ["id", "name"]),
                                   ("create unique index aaa on person (name, email)", "aaa", ["name", "email"]),
                                   ("alter table person add constraint ppp primary key (id)", "ppp", ["id"])]:
        rig.source.query(change)
        report, text = check(rig), rig.command("check").stdout
        assert tables(report)["person"]["identity"]["columns"] == columns
        assert f"{index} ({', '.join(columns)})" in text
        assert set(re.findall("ind1|ind2|aind|aaa|ppp", text + json.dumps(report))) == {index}


def test_logged_columns_are_shown_before_and_after_prepare(rig):
    rig.define(ITEMS + """create table plain (id int primary key, n int);
                          create table tag (n int, t text not null unique);""", item=BY_ZONE, plain={}, tag={})
    assert {name: table["logged"] for name, table in tables(check(rig)).items()} == {
        "item": {"all": True, "columns": ["id", "zone", "qty"], "in_place": False},
        "plain": {"all": False, "columns": ["id"], "in_place": True},
        "tag": {"all": True, "columns": ["n", "t"], "in_place": False}}
    assert "run `trailhub prepare`" in rig.command("check").stdout
    rig.command("prepare")
    report = check(rig)
    assert report["sources"][0]["prepared"] and all(table["logged"]["in_place"] for table in tables(report).values())
    assert "prepare`" not in rig.command("check").stdout


def test_tables_without_a_key_get_a_bad_column_flag(rig):
    rig.define("""create domain picture as bytea;
                  create type located as (name text, at point);
                  create type named as (name varchar(9), tags text[]);
                  create type mood as enum ('fine');
                  create table good (a text, b varchar, c numeric, d int[], e named, f mood, g cidr,
                                     h daterange, i uuid);
                  create table bad (n int unique, a bytea, b json, c jsonb, d xml, e picture[], f located, g box);
                  create table keyed (id int not null unique, body json);
                  create table declared (id int, body json);""", good={}, bad={}, keyed={}, declared={"key": ["id"]})
    report = check(rig)
    assert {name: (table["bad_column"], table["bad_columns"]) for name, table in tables(report).items()} == {
        "good": ("N", []), "bad": ("Y", list("abcdefg")), "keyed": (None, []), "declared": (None, [])}
    bad, good = found(report, "warnings", "no_key")
    assert "a, b, c, d, e, f, g" in bad["message"] and "bad_column N" in good["message"]
    for warning in (bad, good):
        assert re.fullmatch(r"add a primary key.*\n.*`key:.*\n.*accept it.*", "\n".join(warning["remedies"]))


def test_keyless_tables_with_the_same_flag_share_their_hints(rig):
    rig.define("create table a (n int); create table b (n json); create table c (n int unique);", a={}, b={}, c={})
    text = rig.command("check").stdout
    assert re.findall(r"public\.(\w) has no primary|hint: (add) a primary", text) == [
        ("a", ""), ("c", ""), ("", "add"), ("b", ""), ("", "add")]


def test_columns_are_spelled_as_sql_needs_them(rig):
    rig.define('create table visit ("Site" text, seq int, "order" int);', visit={"key": ['"Site"', "seq", '"order"']})
    assert 'declared key ("Site", seq, "order")' in rig.command("check").stdout


@pytest.mark.parametrize("schema", [
    'create table visit ("Site" text, nulls int, zone text);'
    "create table child () inherits (visit); insert into child values ('a', 1, 'n');",
    'create table visit ("Site" text, nulls int, zone text) partition by list (zone);'
    "create table visit_n partition of visit for values in ('n'); create table visit_x partition of visit default;"
    "insert into visit values ('a', 1, 'n');",
], ids=["inherited", "partitioned"])
def test_a_declared_key_is_checked_on_the_rows(rig, schema):
    rig.define(schema + "insert into visit values ('a', 1, 's'), ('b', null, 'n'), ('c', 1, 'n');",
               visit={"key": ['"Site"', "nulls"]})
    duplicates, nulls = refusal(rig, 1)["errors"]
    assert rig.source.query(*duplicates["sql"]) == [("a", 1, 2)]
    assert rig.source.query(*nulls["sql"]) == [("b", None, "n")]
    rig.source.query("delete from visit where zone = 's' or nulls is null")
    rig.command("prepare")


def test_a_declared_key_without_equality_is_checked_by_its_text(rig):
    rig.define("create table doc (body json); insert into doc values ('[1]'), ('[1]'), ('[2]');", doc={"key": ["body"]})
    (duplicates,) = refusal(rig, 1)["errors"]
    assert rig.source.query(*duplicates["sql"]) == [("[1]", 2)]


# Where the rows go

def test_rows_are_counted_for_each_spoke_for_none_and_for_several(rig):
    rig.define("""create table item (id int, zone text) partition by hash (id);
                  create table item0 partition of item for values with (modulus 2, remainder 0);
                  create table item1 partition of item for values with (modulus 2, remainder 1);
                  insert into item select row_number() over (), unnest from unnest('{n,n,n,s,ne,x,NULL}'::text[]);
                  create table parent as select 'n' as zone;
                  create table child () inherits (parent);
                  insert into child values ('s'), ('s');""", item=BY_ZONES, parent=BY_ZONES, child={})
    rows = {name: table["rows"] for name, table in tables(check(rig)).items()}
    assert rows["item"] == {"estimated": False, "total": 7, "on_no_spoke": 2, "on_several": 1, "unjudged": 0,
                            "spokes": {"n": 4, "s": 2}}
    assert (rows["parent"]["spokes"], rows["child"]["spokes"]) == ({"n": 1, "s": 0}, {"n": 2, "s": 2})


def test_rules_are_evaluated_in_the_encoding_of_the_source(rig):
    source = rig.new_database(rig.source_cluster, "latin", "encoding 'LATIN1' template template0")
    source.query(ITEM_TABLE + "insert into item values (1, 'é'), (2, 'é'), (3, 'e')")
    rig.add_source("hq", source, {"public.item": BY_ZONE})
    rig.config["spokes"]["n"]["vars"]["zone"] = "é"
    assert tables(check(rig))["item"]["rows"]["spokes"] == {"n": 2, "s": 0}


def test_a_large_table_that_was_never_analysed_is_sampled_unless_exact(rig):
    rig.define("""create table big (zone text, pad text) with (fillfactor = 10, autovacuum_enabled = off);
                  insert into big select (array['n', 'n', 's', 'x'])[n % 4 + 1], repeat('.', 120)
                    from generate_series(1, 40000) n;""", big=BY_ZONE)
    sampled, exact = (tables(check(rig, *words))["big"]["rows"] for words in ([], ["--exact"]))
    assert not exact["estimated"] and exact["spokes"] == {"n": 20000, "s": 10000}
    assert sampled["estimated"] and sampled["spokes"] == pytest.approx(exact["spokes"], rel=0.1)
    assert f"~{sampled['on_no_spoke']}" in rig.command("check").stdout
    assert "~" not in rig.command("check", "--exact").stdout


def test_a_row_that_the_rule_cannot_evaluate_is_an_error(rig):
    rig.define(ITEMS + "update item set qty = 0 where id = 3;", item={"where": "id % qty = spoke.shard"})
    (error,) = refusal(rig, 1)["errors"]
    assert "1 of its rows" in error["message"] and "id = 3, qty = 0" in error["message"]


def test_hundreds_of_spokes_fit_a_screen(rig):
    rig.define(ITEMS, item={"where": "id = spoke.number"})
    rig.config["spokes"] = {f"shop{number}": {"vars": {"number": number}} for number in range(300)}
    lines = rig.command("check").stdout.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) < 160
    report = check(rig)
    assert len(tables(report)["item"]["rows"]["spokes"]) == len(found(report, "warnings", "unreachable")) == 300


# The configuration

def test_every_mistake_is_reported_in_one_run(rig):
    rig.define(ITEMS + """create schema many; create table many.a (); create table many.b ();
                          create view seen as select;""",
               item={"key": ["di"], "where": "zome = 'n'"}, seen={}, absent={})
    rig.tables["many.*"] = {"where": "1 = = 1"}
    other = rig.new_database(rig.source_cluster, "other")
    other.script("create table twice as select 1 as id from generate_series(1, 2)")
    rig.add_source("other", other, {"public.twice": {"key": ["id"]}})
    with closing(Port()) as nobody:
        rig.config["sources"]["away"] = {"dsn": other.dsn_at(nobody), "tables": {"public.t": {"where": "(("}}}
        errors = refusal(rig, 2)["errors"]
    assert sorted((error["source"], error["kind"]) for error in errors) == [
        ("away", "rule"), ("away", "unreachable"), ("hq", "key"), ("hq", "rule"), ("hq", "rule"), ("hq", "table"),
        ("hq", "table"), ("other", "duplicate_key")]
    assert [error["kind"] for error in check(rig, "other", expect=1)["errors"]] == ["duplicate_key"]
    assert "other" in rig.command("check", "otter", expect=2).stderr


@pytest.mark.parametrize("written, hint", [
    ("public.itme", "did you mean public.item?"),
    ("pubilc.item", "did you mean public.item?"),
    ("pubilc.*", "did you mean public.*?"),
    ("public.stock", "did you mean '\"Shop\".stock'?"),
    ('public."Item"', "did you mean public.item?"),
    ("public.OrderLines", "write 'public.\"OrderLines\"'"),
    ("Shop.*", "write '\"Shop\".*'"),
])
def test_an_unknown_name_suggests_the_nearest(rig, written, hint):
    rig.define(ITEMS + 'create table "OrderLines" (); create schema "Shop"; create table "Shop".stock ();')
    rig.tables[written] = {}
    assert hint in rig.command("check", expect=2).stdout


def test_a_system_table_is_a_mistake(rig):
    rig.tables["pg_catalog.pg_class"] = {}
    assert "is a system table" in messages(refusal(rig, 2)["errors"])


def test_what_the_configuration_leaves_out_is_listed(rig):
    rig.define(ITEMS + """create view seen as select; create materialized view kept as select;
                          create unlogged table scratch (); create foreign data wrapper nothing;
                          create server nowhere foreign data wrapper nothing;
                          create foreign table far () server nowhere;
                          create schema bare;""")
    rig.tables.update({"public.*": {}, "bare.*": {}})
    report = check(rig)
    assert [tuple(relation.values()) for relation in report["sources"][0]["passed_over"]] == [
        ("public.far", "foreign table"), ("public.kept", "materialized view"), ("public.scratch", "unlogged table"),
        ("public.seen", "view")]
    assert "public.seen (view)" in rig.command("check").stdout
    assert messages(found(report, "warnings", "empty_wildcard")) == "bare.* matches no table"


def test_two_sources_may_not_feed_one_table(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    other = rig.new_database(rig.source_cluster, "other")
    other.script(ITEMS)
    rig.add_source("other", other, {"public.*": {}})
    assert "also a table of source hq" in messages(refusal(rig, 2)["errors"])
    assert "also a table of source hq" in messages(check(rig, "other", expect=2)["errors"])
    del rig.config["sources"]["hq"]
    assert "is fed by source hq" in messages(refusal(rig, 1)["errors"])


# Settings and rights

@pytest.mark.own_source(wal_level="replica", max_replication_slots=1, max_wal_senders=0)
def test_the_printed_settings_fix_the_server(rig):
    rig.define(ITEMS, item=BY_ZONE)
    assert len(refusal(rig, 1)["errors"]) == 3
    run_printed_sql(rig, rig.source)
    rig.source_cluster.stop()
    rig.source_cluster.start()
    rig.replicate()


@pytest.mark.own_source()
@pytest.mark.own_target()
def test_a_standby_is_an_error(rig):
    rig.define(ITEMS, item=BY_ZONE)
    for cluster in (rig.source_cluster, rig.target_cluster):
        cluster.admin.query("copy (select) to %s", cluster.admin.value("show data_directory") + "/standby.signal")
        cluster.stop()
        cluster.start()
    assert len(found(refusal(rig, 1), "errors", "standby")) == 3
    for cluster in (rig.source_cluster, rig.target_cluster):
        cluster.admin.query("select pg_promote()")


def test_a_release_that_loses_changes_is_refused_and_fails_status(rig, proxy_to):
    """The proxy gives the server the first release of its major version."""
    if rig.source_version >= 18:
        pytest.skip("no release of this version is known to lose changes")
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    assert not found(check(rig), "warnings", "old_release") and rig.status().exit_status == 0

    proxy = proxy_to(rig.source_cluster.port)
    proxy.edit_answers = lambda data: re.sub(rb"(server_version\0\d+\.)(\d+)",
                                             lambda match: match[1] + b"0" * len(match[2]), data)
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn_at(proxy.port)
    assert "lose changes" in messages(found(refusal(rig, 1), "errors", "old_release"))
    rig.restart()
    rig.source.query("update item set qty = 0")
    rig.assert_exact()
    assert "update the source to" in rig.command("status", expect=1).stdout


def test_money_under_another_locale_is_warned_of(rig):
    rig.define(ITEMS + "create table fee (id int primary key, amounts money[]);", item={})
    rig.north.set_defaults(lc_monetary="C.utf8")
    assert found(check(rig), "warnings", "money") == []
    rig.tables["public.fee"] = {}
    (warning,) = found(check(rig), "warnings", "money")
    assert warning["spoke"] == "n" and "amounts of public.fee" in warning["message"]


@pytest.mark.own_source()
def test_the_printed_grants_fix_the_source(rig):
    rig.define(ITEMS + """create role keeper; create schema "Vault"; create table "Vault".memo (id int primary key);
                          insert into "Vault".memo values (1); alter table "Vault".memo owner to keeper;
                          alter table "Vault".memo enable row level security, force row level security;""",
               item=BY_ZONE)
    rig.tables['"Vault".memo'] = {}
    act_as(rig, "sources", "hq", "hub")
    rig.source.query("alter role hub noinherit")
    printed = "\n".join(sql for error in refusal(rig, 1)["errors"] for sql in error["sql"])
    for needed in ("REPLICATION", "CREATE ON DATABASE", "USAGE", "SELECT", "OWNER TO", "GRANT keeper", "BYPASSRLS"):
        assert needed in printed
    assert "GRANT postgres" not in printed
    run_printed_sql(rig, rig.source)
    rig.replicate()
    rig.assert_exact()


@pytest.mark.own_source()
def test_a_user_who_did_not_prepare_needs_only_to_read(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.prepare()
    act_as(rig, "sources", "hq", "reader")
    assert sorted(sql for error in refusal(rig, 1)["errors"] for sql in error["sql"]) == [
        "ALTER ROLE reader REPLICATION;", "GRANT SELECT ON public.item TO reader;",
        "GRANT SELECT ON trailhub.claims TO reader;", "GRANT SELECT ON trailhub.ddl_key TO reader;",
        "GRANT SELECT ON trailhub.prepared_slots TO reader;", "GRANT SELECT ON trailhub.prepared_tables TO reader;",
        "GRANT USAGE ON SCHEMA trailhub TO reader;"]
    run_printed_sql(rig, rig.source)
    rig.replicate()

    rig.define("create table later (id int primary key);", later={})
    run_printed_sql(rig, rig.source)
    rig.command("prepare")


@pytest.mark.own_target()
def test_the_printed_grants_fix_a_target(rig):
    rig.define(ITEMS + "create schema a; create table a.t (id int primary key); create schema b; create table b.t ();",
               item=BY_ZONE)
    rig.tables.update({"a.t": {}, "b.t": {}})
    rig.north.script(ITEM_TABLE + """alter table item enable row level security, add own serial;
                                     create rule keep as on delete to item do instead nothing; create schema a;""")
    act_as(rig, "spokes", "n", "site")
    errors = refusal(rig, 1)["errors"]
    assert {error["spoke"] for error in errors} == {"n"} and [error["kind"] for error in errors] == ["grant"] * 7
    run_printed_sql(rig, rig.north)
    rig.replicate()
    rig.source.script("update item set zone = 's' where id = 1; update item set qty = 0; insert into a.t values (1);")
    rig.assert_exact()
    assert check(rig)["errors"] == []


@pytest.mark.own_target()
def test_the_right_to_be_a_replica_is_only_advised_while_nothing_would_fire(rig):
    rig.define(ITEMS, item=BY_ZONE)
    act_as(rig, "spokes", "n", "site")
    rig.north.script("grant create on database n to site; grant create on schema public to site")
    (warning,) = found(check(rig), "warnings", "grant")
    rig.north.query(*warning["sql"])
    assert found(check(rig), "warnings", "grant") == []


# Targets

def test_a_target_behind_a_pooler_is_checked(rig, pooler_to):
    rig.define(ITEMS, item=BY_ZONE)
    rig.north.script(ITEMS + "alter table item drop qty;")
    rig.north.set_defaults(lc_monetary="C.utf8")
    rig.define("create table fee (amount money primary key);", fee={})
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(pooler_to(rig.target_cluster).port)
    report = check(rig, expect=1)
    assert [finding["kind"] for finding in report["errors"] + report["warnings"] if "spoke" in finding] == [
        "misfit", "money", "occupied"]


def test_each_column_that_would_not_fit_is_named(rig):
    rig.define(ITEMS + "create table aardvark (id int primary key); create table shown (id int);",
               aardvark={}, item=BY_ZONE, shown={})
    rig.on_targets("""create table aardvark (id int primary key); create view shown as select 1 as id;
                      create table item (id int primary key, qty boolean, must int not null, may int not null default 1,
                                         counted int generated always as identity);""")
    errors = [error for error in refusal(rig, 1)["errors"] if error["spoke"] == "s"]
    assert [re.search("zone|qty|must|not a table", error["message"])[0] for error in errors] == [
        "zone", "qty", "must", "not a table"]
    assert rig.command("check", expect=1).stdout.count("error (spokes n, s): ") == 4


def test_one_mismatch_is_found_among_similar_tables(rig):
    odd = {"narrow": "id bigint primary key, price numeric(9, 1)", "unkeyed": "id bigint, price numeric(9, 2) unique",
           "computed": "id bigint primary key, price numeric(9, 2) generated always as (1) stored"}
    for name in ("alike", "also", *odd, "volatile"):
        rig.define(f"create table {name} (id int primary key, price numeric(9, 2));", **{name: {}})
        rig.north.query(f"create table {name} ({odd.get(name, 'id bigint primary key, price numeric(9, 2)')})")
    rig.north.query("alter table volatile set unlogged")
    report = check(rig, expect=1)
    assert re.findall(r"public\.(\w+)", messages(report["errors"])) == ["computed", "narrow", "volatile"]
    assert re.findall(r"public\.(\w+)", messages(found(report, "warnings", "no_index"))) == ["unkeyed"]


def test_what_is_stricter_on_the_target_is_named_with_its_fix(rig):
    rig.define("""create table sale (id bigint primary key, v text, n numeric(12, 2), x int, y int, w int, e text);
                  create unique index on sale (lower(e));""", sale={})
    rig.north.script("""create table sale (id smallint primary key, v varchar(2), n numeric(4, 2), x int not null,
                                           y int unique, w bigint, e text, own serial unique, unique (id, w));
                        create unique index on sale (lower(e)); create unique index few on sale (w) where w > 0;""")
    warnings = found(check(rig), "warnings", "stricter")
    assert sorted(re.search(r'(?:column "?|on \()(\w+)', warning["message"])[1] for warning in warnings) == [
        "id", "n", "v", "w", "x", "y"]
    rig.north.script("".join(sql for warning in warnings for sql in warning["sql"]))
    assert found(check(rig), "warnings", "stricter") == []


def test_rows_that_are_not_ours_are_only_a_warning(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.on_targets(ITEMS)
    rig.config["spokes"]["s"]["load"] = "replace"
    assert [warning["spoke"] for warning in found(check(rig), "warnings", "occupied")] == ["n"]
    assert "did not put there" in rig.command("prepare").stderr
    rig.north.query("delete from item")
    rig.replicate()
    assert found(check(rig), "warnings", "occupied") == []


def test_the_printed_index_gives_a_target_its_key(rig):
    rig.define(ITEMS + "create table aardvark ();", aardvark={}, item=BY_ZONE)
    rig.north.script("create table aardvark (); create table item (id int, zone text unique, qty int);")
    (warning,) = found(check(rig), "warnings", "no_index")
    rig.north.query(*warning["sql"])
    assert found(check(rig), "warnings", "no_index") == []


def test_an_unreachable_target_is_only_a_warning(rig):
    rig.define(ITEMS, item=BY_ZONE)
    with closing(Port()) as nobody:
        dsns = {"down": rig.north.dsn_at(nobody), "unset": rig.north.dsn + "${NEVER_SET}", "far": None}
        for name, dsn in dsns.items():
            rig.config["spokes"][name] = {"vars": {"zone": name}} | ({"dsn": dsn} if dsn else {})
        report = check(rig)
        rig.command("prepare")
    assert [spoke["name"] for spoke in report["spokes"] if spoke["checked"]] == ["n", "s"]
    assert [warning["spoke"] for warning in found(report, "warnings", "unreachable")] == ["down", "unset", "far"]
    assert rig.target_cluster.password not in json.dumps(report)


def test_silent_targets_are_waited_for_together(rig):
    """No server answers or hangs up until every one of them has been called."""
    rig.define(ITEMS, item=BY_ZONE)
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(20)]
        for number, server in enumerate(servers):
            rig.config["spokes"][f"mute{number}"] = {
                "dsn": f"host={LOOPBACK} port={server.getsockname()[1]} connect_timeout=0", "vars": {"zone": "x"}}
            server.settimeout(60)
        checking = rig.start("check", "--json")
        for server in servers:
            stack.enter_context(server.accept()[0])
            server.close()
    assert len(found(json.loads(checking.finish().stdout), "warnings", "unreachable")) == 20


# The application comes first

@pytest.mark.own_source()
@pytest.mark.own_target()
def test_check_writes_nothing(rig):
    rig.define(ITEMS + "create table visit (id int); insert into visit values (1);",
               item=BY_ZONE, visit={"key": ["id"]})
    rig.north.script(ITEMS)

    def state():
        # Whatever is written takes a transaction id.
        return footprint(rig.source), [database.value("select pg_snapshot_xmax(pg_current_snapshot())::text")
                                       for database in (rig.source, rig.north)]

    before = state()
    rig.command("check", "--exact")
    assert state() == before and not rig.data.exists()


def test_a_locked_table_is_reported_and_not_waited_for(rig):
    rig.define(ITEMS + """create table visit (id int) partition by list (id); create table free (id int primary key);
                          create table visit1 partition of visit default; create publication other for table item;""",
               item=BY_ZONE, visit={"key": ["id"]}, free={})
    rig.north.script(ITEM_TABLE + "create table visit (id int) partition by list (id);"
                     "create table visit1 partition of visit default;")
    with rig.source.session() as migration, rig.north.session() as other:
        for session in (migration, other):
            session.query("begin; lock table item, visit")
        report = check(rig, expect=1)
    assert messages(report["errors"]).startswith("the key of public.visit was not checked")
    assert len(found(report, "warnings", "unread")) == 4
    assert [name for name, table in tables(report).items() if table["rows"]] == ["free"]


def test_a_long_scan_stops_when_it_blocks_another_statement(rig):
    """Comparing two keys sleeps for as long as the table `slow` has a row."""
    rig.define("""create table slow as select;
                  create function compare(json, json) returns int language plpgsql as
                    'begin perform pg_sleep(600) from public.slow; return length($1::text) - length($2::text); end';
                  create function less(json, json) returns bool return compare($1, $2) < 0;
                  create function same(json, json) returns bool return compare($1, $2) = 0;
                  create operator < (leftarg = json, rightarg = json, function = less);
                  create operator = (leftarg = json, rightarg = json, function = same);
                  create operator class slowly default for type json using btree as
                    operator 1 <, operator 3 =, function 1 compare(json, json);
                  create table doc (body json); insert into doc values ('1'), ('22');""", doc={"key": ["body"]})
    checking = rig.start("check")
    run_unhindered(rig.source, "delete from slow; alter table doc add note text", sleeps(rig.source))
    checking.finish()


def test_the_page_shows_what_check_prints(rig):
    schema, = examples("docs/reference/check.md", "sql")
    rig.source.script(schema)
    rig.config_path.with_name("shop.yaml").write_text(
        examples("docs/reference/check.md", "yaml")[0].replace("dbname=shop", rig.source.dsn)
        .replace("dbname=eu", rig.north.dsn).replace("dbname=us", rig.south.dsn))
    report = check(rig, "-c", "shop.yaml", expect=1)
    if found(report, "warnings", "old_release"):
        pytest.skip("the page shows a recent release")
    printed = rig.command("check", "-c", "shop.yaml", expect=1).stdout
    assert re.sub(r"PostgreSQL [\d.]+", "PostgreSQL 18.0", printed) == examples("docs/reference/check.md", "text")[0]

    def fields(value):
        if isinstance(value, dict):
            return set(value).union(*map(fields, value.values()))
        return set().union(*map(fields, value)) if isinstance(value, list) else set()

    page = (PROJECT / "docs/reference/check.md").read_text()
    assert [field for field in fields(report) - {"eu", "us"} if f"`{field}`" not in page] == []
