"""The event trigger keeps tables fit to be published, and never disturbs the application."""
import base64
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.host import LOOPBACK, wait_until
from support.postgres import program
from system.rig import BY_ZONE, ITEMS, noise, row_versions
from system.schemas import PAINTS, TRIPS, assert_alike, replicate_items

UNSAFE = {
    "keyless": "create table loose (n int); insert into loose values (1); update loose set n = 2",
    "dropped key": "alter table item drop constraint item_pkey",
    "dropped key column": "alter table item drop id",
    "no identity": "alter table item replica identity nothing",
    "dropped identity index": "alter table item alter qty set not null; create unique index i on item (qty);"
                              "alter table item replica identity using index i; drop index i",
    "deferrable key": "alter table item drop constraint item_pkey, add primary key (id) deferrable",
    "cascade": "create domain d as int; alter table item drop constraint item_pkey, alter id type d, "
               "add primary key (id); drop domain d cascade",
    "moved away": "create schema away; alter table item set schema away; alter table away.item drop id;"
                  "update away.item set qty = 1; alter table away.item set schema public",
}


@pytest.mark.parametrize("change", UNSAFE.values(), ids=UNSAFE)
@pytest.mark.in_ci("keyless", "dropped key", "no identity", "cascade")
def test_no_ddl_fails_the_application_even_while_trailhub_is_down(rig, change):
    rig.source_cluster.create_user("app")
    rig.source.script(f"grant all on schema public to app; grant create on database {rig.source.name} to app;"
                      "set role app;" + ITEMS)
    rig.tables["public.*"] = {}
    rig.replicate()
    rig.deliver(f"set role app; {change}; update item set zone = 'x'; delete from item where qty = 20", "backlog")
    rig.assert_exact()


@pytest.mark.since(18)
def test_a_virtual_column_on_a_routed_table_does_not_fail_its_updates(rig):
    replicate_items(rig)
    rig.source.script("alter table item add v int generated always as (qty + 1) virtual; update item set qty = 1")
    rig.wait()
    rig.source.query("update item set zone = 's' where id = 1")
    rig.assert_exact()
    rig.source.script("alter table item drop constraint item_pkey; update item set qty = 2")
    assert "virtual" in rig.wait(expect=1).stderr
    rig.source.script("alter table item drop v; update item set qty = 3")
    rig.assert_exact()


def test_ddl_does_not_wait_for_another_session_because_of_the_trigger(rig):
    rig.define(TRIPS, trip=BY_ZONE)
    rig.replicate()
    with rig.source.session() as other:
        other.query("begin; update trip_30 set zone = 'n'; create table mine (id int)")
        rig.source.query("set statement_timeout = '20s'; create index on trip_29 (zone)")
        other.query("commit")
    rig.assert_exact()


def test_ddl_that_is_rolled_back_leaves_no_trace(rig):
    replicate_items(rig)
    rig.source.script("""begin; alter table item drop qty; rollback;
                         begin; savepoint s; alter table item add a int; rollback to s;
                         update item set qty = 0; commit""")
    rig.assert_exact()
    assert_alike(rig, "item")


def test_an_ordinary_user_cannot_forge_or_repeat_a_schema_change(rig):
    rig.source_cluster.create_user("mallory")
    rig.source.query("alter default privileges grant select on tables to mallory")
    replicate_items(rig)
    slot = rig.source.value("select pubname from pg_publication")
    rig.source.query("select from pg_create_logical_replication_slot(current_database() || '_tap', 'pgoutput')")
    rig.source.query("alter table item rename qty to amount")
    (message,) = rig.source.column("""select data from pg_logical_slot_get_binary_changes(
        current_database() || '_tap', null, null, 'proto_version', '1', 'publication_names', %s, 'messages', 'true')
        where get_byte(data, 0) = ascii('M') and position(%s::bytea in data) > 0 and length(data) > 100""", slot, slot)
    rig.source.query("select pg_drop_replication_slot(current_database() || '_tap')")
    genuine = bytes(message).split(slot.encode() + b"\0")[1][4:]
    rig.source.query("alter table item rename amount to qty")
    rig.assert_exact()
    table_changes = rig.command("trail", "dump", "capture", "hq", "--json").stdout.count("schema_change")
    assert table_changes == 2

    rig.source.query("grant usage on schema trailhub to mallory; set role mallory")
    for attempt in ("table trailhub.ddl_key", "select trailhub.ddl_log('p', '{\"oid\": 1}')",
                    "select trailhub.write_records('claims', 'remove', '[]')",
                    "select trailhub.append_records('claims', 'set', '[{}]')"):
        with pytest.raises(Exception, match="permission denied"):
            rig.source.query(attempt)
    signed = base64.b64decode(genuine)
    body = re.sub(rb'"author": \d+', b'"author": ' + rig.source.value("begin; select txid_current()::text").encode(),
                  signed[32:])
    for content in (genuine, base64.b64encode(signed[:32] + body), b"", b"\0"):
        rig.source.query("select pg_logical_emit_message(true, %s, %s::bytea)", slot, content)
    rig.source.query("commit; reset role")
    rig.assert_exact()
    assert rig.command("trail", "dump", "capture", "hq", "--json").stdout.count("schema_change") == table_changes


def logged_bytes(rig, statement):
    before = rig.source.value("select pg_current_wal_insert_lsn()")
    rig.source.query(statement)
    after = rig.source.value("select pg_current_wal_insert_lsn()")
    return rig.source.value("""select sum(length(data)) from pg_logical_slot_peek_binary_changes(
        (select pubname from pg_publication), %s, null, 'proto_version', '1',
        'publication_names', (select pubname from pg_publication), 'messages', 'true') where lsn > %s""", after, before)


def test_what_the_trigger_logs_does_not_grow_with_what_a_statement_leaves_alone(rig):
    rig.source.script("""create type e as enum ('a'); create table p (id int primary key) partition by list (id);
        select format('create table p%s partition of p for values in (%1$s);
                       create table t%1$s (id int primary key, e e); create index i%1$s on t%1$s (e)', n)
          from generate_series(1, 30) n \\gexec""")
    rig.tables["public.*"] = {}
    rig.prepare()
    for statement in ("alter type e add value 'b'", "create table p0 partition of p for values in (0)", "drop table p1",
                      "alter table p detach partition p0; drop table p0", "create index on p2 (id)",
                      "drop index i1; drop index i2; drop index i3"):
        assert logged_bytes(rig, statement) < 3000, statement


@pytest.mark.parametrize("change", ["drop index by_note", "drop index concurrently by_note"])
def test_a_dropped_index_is_gone_before_the_row_that_it_would_refuse(rig, change):
    rig.define("create table memo (id int primary key, note text); create index by_note on memo (note)", memo={})
    rig.replicate()
    rig.deliver(f"{change}; insert into memo values (1, {noise(20000)})", "backlog")
    rig.assert_exact()
    assert rig.copied_tables() == ["public.memo"] and "stopped" not in rig.roles["run"].stderr


MIGRATIONS = {
    "new table": "create table fresh (id int primary key, zone text)",
    "sub-partition": "create table trip_31_six partition of trip_31 for values in (6)",
    "other partition": "alter table trip_29 add check (id > 0)",
    "index": "create index on trip_30 (zone)",
    "label": "alter type hue add value 'b'",
}


@pytest.mark.parametrize("migration", MIGRATIONS.values(), ids=MIGRATIONS)
@pytest.mark.in_ci("new table", "sub-partition", "label")
def test_a_partition_made_beside_an_open_migration_needs_no_load(rig, migration):
    rig.source.script(TRIPS + PAINTS + "alter table trip add hue hue")
    rig.tables.update({"public.*": {}, "public.trip": BY_ZONE})
    rig.replicate()
    with rig.source.session() as other:
        other.query(f"begin; {migration}")
        rig.source.script("""set statement_timeout = '20s';
            create table trip_33 partition of trip for values from ('2033-01-01') to ('2034-01-01');
            insert into trip values (9, '2033-02-02', 'n')""")
        other.query("commit")
    rig.assert_exact()
    assert rig.copied_tables().count("public.trip") == 1


def test_a_partition_detached_beside_an_open_migration_needs_no_load(rig):
    rig.source.script(TRIPS + "create schema app")
    rig.tables.update({"app.*": {}, "public.trip": BY_ZONE})
    rig.replicate()
    with rig.source.session() as other:
        other.query("begin; create table app.fresh (id int primary key)")
        rig.source.query("set statement_timeout = '20s'; alter table trip detach partition trip_30")
        other.query("commit")
    rig.assert_exact()
    assert rig.copied_tables().count("public.trip") == 1


@pytest.mark.parametrize("polls", [False, True], ids=["trigger", "polling"])
def test_pg_repack_needs_no_load(rig, polls):
    if not rig.source.query("select from pg_available_extensions where name = 'pg_repack'"):
        pytest.skip("needs pg_repack")
    rig.config["sources"]["hq"]["event_trigger"] = not polls
    rig.source.query("create extension pg_repack")
    replicate_items(rig)
    subprocess.run([program("pg_repack"), "--table=item", "--username=postgres", f"--host={LOOPBACK}",
                    f"--port={rig.source_cluster.port.number}", rig.source.name],
                   env={"PGPASSWORD": rig.source_cluster.password}, check=True)
    rig.source.query("update item set qty = 0 where id = 1")
    rig.assert_exact()
    assert rig.copied_tables().count("public.item") == 1


def test_a_new_label_does_not_wait_for_a_table_that_holds_it(rig):
    rig.define(PAINTS + "alter table paint alter hue set default 'r'", paint={})
    rig.replicate()
    loaded = row_versions(rig.north, "paint")
    with rig.source.session() as other:
        other.query("begin; lock paint")
        rig.source.query("set statement_timeout = '20s'; alter type hue add value 'b'")
        other.query("commit")
    rig.assert_exact()
    assert row_versions(rig.north, "paint") == loaded and rig.north.value("select 'b'::hue") == "b"


def test_serializable_migrations_do_not_abort_each_other(rig):
    replicate_items(rig)
    with rig.source.session() as one, rig.source.session() as other:
        one.query("begin isolation level serializable; alter table item add a int")
        other.query("begin isolation level serializable; alter table other add b int")
        one.query("alter table item add c int; commit")
        other.query("commit")
    rig.assert_exact()


@pytest.mark.parametrize("meanwhile, change", [
    ("create table k (id int primary key, zone text); insert into k values (1)",
     "alter table k drop constraint k_pkey"),
    ("alter table item rename constraint item_pkey to k1", "alter table item rename constraint k1 to k2"),
    ("alter table item drop constraint item_pkey, add constraint k1 primary key (zone, id)",
     "alter table item drop constraint k1"),
    ("alter table item alter qty type int using qty * 100", "alter table item add b int default 4"),
], ids=["new table", "renamed key", "replaced key", "rewrite"])
@pytest.mark.in_ci("new table", "replaced key")
def test_a_migration_with_an_old_snapshot_fails_nothing(rig, meanwhile, change):
    rig.source.script(ITEMS)
    rig.tables["public.*"] = {}
    rig.replicate()
    rig.roles["run"].stop()
    with rig.source.session() as old:
        old.query("begin isolation level repeatable read; select 1")
        rig.source.query(meanwhile)
        old.query(f"{change}; commit")
    rig.source.query(f"update {change.split()[2]} set zone = 's'")
    rig.start_role("run")
    rig.assert_exact()


@pytest.mark.parametrize("table", ["paint", "swatch"])
def test_a_label_added_under_an_old_snapshot_replaces_no_other(rig, table):
    rig.define(PAINTS, **{table: {}})
    rig.replicate()
    with rig.source.session() as old:
        old.query("begin isolation level repeatable read; select 1")
        rig.source.script(f"alter type hue add value 'x'; insert into {table} values (50, 'x')")
        rig.wait()
        old.query("alter type hue add value 'y'; commit")
    rig.assert_exact()
    assert rig.north.value("select enum_range(null::hue)::text") == "{r,g,x,y}"


@pytest.mark.parametrize("obstacle", ["lock", "old snapshot"])
def test_a_table_that_cannot_be_described_sends_nothing(rig, obstacle):
    rig.source.query("create table member (id int primary key, note text, secret text)")
    rig.tables["public.*"] = {"exclude": ["secret"]}
    rig.replicate()
    with rig.source.session() as migration, rig.source.session() as other:
        migration.query("begin isolation level repeatable read; select 1" if obstacle == "old snapshot" else "select 1")
        rig.source.query("""create table memo (id int primary key, note text, secret text);
                            create policy p on memo using (exists (select from member))""")
        rig.wait()
        rig.roles["run"].stop()
        other.query("begin; lock member" if obstacle == "lock" else "select 1")
        migration.query("""alter table memo drop note; alter table memo rename secret to note;
                           alter table memo add secret text; insert into memo values (1, 'sesame'); commit""")
    rig.start_role("run")
    assert "note was excluded as secret" in rig.wait(expect=1).stderr
    assert rig.north.query("table memo") == []


def test_a_partition_that_cannot_be_altered_yet_fails_no_update(rig):
    rig.define("""create table zone (id int primary key); insert into zone values (1);
                  create table ping (day int, zone int) partition by list (day);
                  create table ping_2 (day int, zone int references zone initially deferred)""", ping={})
    rig.replicate()
    rig.source.query("create table ping_1 partition of ping for values in (1); insert into ping values (1)")
    rig.wait()
    rig.deliver("""begin; insert into ping_2 values (2, 1); alter table ping attach partition ping_2 for values in (2);
                   commit; update ping set zone = 1""", "backlog")
    rig.assert_exact()


def test_a_statement_that_waits_for_a_new_partition_needs_no_load(rig):
    rig.define(TRIPS, trip={})
    rig.replicate()
    with rig.source.session() as one, rig.source.session() as other, ThreadPoolExecutor() as pool:
        one.query("begin; create table trip_33 partition of trip for values from ('2033-01-01') to ('2034-01-01')")
        alteration = pool.submit(other.query, "alter table trip add note text")
        wait_until(lambda: rig.source.query("select from pg_locks where relation = 'trip'::regclass and not granted"),
                   "it waits")
        one.query("commit")
        alteration.result()
    rig.assert_exact()
    assert rig.copied_tables() == ["public.trip"]


def test_check_names_the_two_limits(rig):
    rig.demote_source_user()
    rig.define(ITEMS, item={})
    report = rig.command("check").stdout
    assert "SET UNLOGGED" in report and "until the next poll" in report
    rig.replicate()
    assert rig.source.value("select relreplident from pg_class where oid = 'item'::regclass") == "f"
