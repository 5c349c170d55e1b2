"""Setting the source up, without harm to its application."""
import pytest

from support.host import wait_until
from system.lock_waits import run_unhindered
from system.rig import BY_ZONE, ITEMS, footprint


def test_a_dry_run_prints_sql_and_changes_nothing(rig):
    rig.define(ITEMS, item=BY_ZONE)
    before = footprint(rig.source)
    script = rig.command("prepare", "--dry-run").stdout
    assert footprint(rig.source) == before
    assert "replica identity full" in script.lower() and "publication" in script.lower()
    rig.source.script(script)


def test_one_slot_serves_every_spoke_and_preparing_again_changes_nothing(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    first = footprint(rig.source)
    assert len(first["slots"]) == 1
    assert all(name.startswith("trailhub_") for name in first["slots"] + first["publications"])

    rig.source.query("update item set zone = 's' where id = 1")
    rig.command("prepare")
    assert footprint(rig.source) == first
    rig.assert_exact()


def test_the_earlier_replica_identity_is_on_record(rig):
    rig.define(ITEMS + """create table badge (tag text not null, zone text);
                          create unique index badge_tag on badge (tag);
                          alter table badge replica identity using index badge_tag;""", item=BY_ZONE, badge=BY_ZONE)
    rig.command("prepare")
    rig.command("prepare")
    assert rig.source.query("select source, relation::text, earlier_identity, earlier_index "
                            "from trailhub.prepared_tables order by 2") == [("hq", "badge", "i", "badge_tag"),
                                                                            ("hq", "item", "d", None)]


def test_tables_without_a_usable_identity_can_still_be_updated(rig):
    """Once such a table is published, PostgreSQL refuses the application's own updates and deletes."""
    tables = ("keyless", "nothing", "deferred", "orphaned")
    rig.define("""create table keyless (id int);
                  create table nothing (id int primary key);
                  alter table nothing replica identity nothing;
                  create table deferred (id int primary key deferrable);
                  create table orphaned (id int not null);
                  create unique index gone on orphaned (id);
                  alter table orphaned replica identity using index gone;
                  drop index gone;""" + "".join(f"insert into {table} values (1), (2);" for table in tables),
               **dict.fromkeys(tables, {}))
    rig.replicate()
    for table in tables:
        rig.source.script(f"update {table} set id = 3 where id = 1; delete from {table} where id = 2;")
    rig.assert_exact()


def test_the_application_does_not_queue_behind_prepare(rig):
    """Changing a replica identity needs an exclusive lock, and while that waits for a reader, everyone else waits."""
    rig.define(ITEMS, item=BY_ZONE)
    with rig.source.session() as reader:
        reader.query("begin; select * from item")
        prepare = rig.start("prepare")
        wait_until(lambda: prepare.status is not None or rig.source.query("select 1 from pg_locks where not granted"),
                   "prepare asks for its lock")
        run_unhindered(rig.source, "update item set qty = qty + 1;")
    assert prepare.finish(expect=None).status in (0, 1)
    rig.replicate()
    rig.assert_exact()


@pytest.mark.own_source(wal_level="replica")
def test_a_wrong_wal_level_is_named_and_nothing_is_touched(rig):
    rig.define(ITEMS, item=BY_ZONE)
    before = footprint(rig.source)
    message = rig.command("prepare", expect=1).stderr
    assert "wal_level" in message and "logical" in message
    assert footprint(rig.source) == before


@pytest.mark.parametrize("since, schema", [
    (15, "create publication other for table item (id, zone)"),
    (18, "alter table item add twice int generated always as (qty * 2) stored; "
         "create publication other for all tables"),
], ids=["column-list", "generated-column"])
def test_a_replica_identity_that_another_publication_cannot_work_with_is_refused(rig, since, schema):
    if int(rig.source.value("show server_version_num")) < since * 10000:
        pytest.skip(f"needs PostgreSQL {since}")
    rig.define(f"{ITEMS} {schema};", item=BY_ZONE | {"key": ["qty"]})
    before = footprint(rig.source)
    assert "publication other" in rig.command("prepare", expect=1).stderr
    assert footprint(rig.source) == before
    rig.source.query("update item set qty = 0")


def test_a_locked_table_does_not_block_the_others_of_its_batch(rig):
    rig.define("".join(f"create table t{number:03} (id int primary key, zone text);" for number in range(120)))
    rig.tables["public.*"] = BY_ZONE
    with rig.source.session() as reader:
        reader.query("begin; select from t070")
        prepare = rig.start("prepare")
        wait_until(lambda: "waits for a lock on public.t070" in prepare.stderr, "prepare names the table")
        run_unhindered(rig.source, "update t069 set zone = 'n'; update t071 set zone = 'n';")
    prepare.finish()
    assert rig.source.query("select count(*), min(earlier_identity::text), max(earlier_identity::text) "
                            "from trailhub.prepared_tables") == [(120, "d", "d")]
    assert "already prepared" in rig.command("prepare").stdout


def test_the_slot_is_recorded_though_ddl_commits_while_it_is_made(rig):
    """Decoding that DDL leaves the server with another resource owner, under which an INSERT around it cannot end."""
    def waits_for(writer):
        wait_until(lambda: rig.source.query("select 1 from pg_stat_activity where %s = any (pg_blocking_pids(pid))",
                                            writer), "making the slot waits")

    rig.define("create table t (id int primary key)", t={})
    rig.command("prepare")
    with rig.source.session() as first, rig.source.session() as second:
        writer = first.value("begin; select pg_backend_pid() from txid_current()")
        reset = rig.start("prepare", "--reset")
        waits_for(writer)
        writer = second.value("begin; select pg_backend_pid() from txid_current()")
        first.query("commit")
        waits_for(writer)
        rig.source.query("create table other (id int)")
        second.query("commit")
    reset.finish()
    assert rig.source.value("select lsn = confirmed_flush_lsn from trailhub.prepared_slots, pg_replication_slots "
                            "where slot = slot_name")
