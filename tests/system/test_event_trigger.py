"""The event trigger keeps tables fit to be published, and never troubles the application."""
import pytest

from system.rig import BY_ZONE, ITEMS, row_versions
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


def test_ddl_does_not_wait_for_another_session_on_our_account(rig):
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


def test_an_ordinary_user_cannot_forge_a_schema_change(rig):
    replicate_items(rig)
    rig.source_cluster.create_user("mallory")
    rig.source.query("grant usage on schema trailhub to mallory; set role mallory")
    for attempt in ("insert into trailhub.schema_changes (publication, description) values ('p', '')",
                    "select trailhub.ddl_log('p', '{}')"):
        with pytest.raises(Exception, match="permission denied"):
            rig.source.query(attempt)


def test_a_table_that_cannot_be_described_for_a_lock_is_left_to_the_poll(rig):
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


def test_check_names_the_two_limits(rig):
    rig.demote_source_user()
    rig.define(ITEMS, item={})
    report = rig.command("check").stdout
    assert "SET UNLOGGED" in report and "until the next poll" in report
    rig.replicate()
    assert rig.source.value("select relreplident from pg_class where oid = 'item'::regclass") == "f"
