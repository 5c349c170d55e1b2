"""What trailhub remembers on a source disturbs neither its subscribers nor its backups, and survives a dump."""
import subprocess
from concurrent.futures import ThreadPoolExecutor

from support.host import wait_until
from support.postgres import program
from system.rig import BY_ZONE, ITEMS, footprint

CLAIMS = "select relation::text, name from trailhub.claims order by 1"


def dump(dsn, option="--no-publications"):
    return subprocess.run([program("pg_dump"), option, dsn], check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def test_a_publication_of_all_tables_gains_no_table_of_ours(rig):
    rig.source.script(ITEMS + "create publication everything for all tables")
    rig.tables.update({"public.*": {}, "public.item": BY_ZONE | {"exclude": ["qty"]}})
    rig.replicate()
    rig.source.query("alter table item add note text; create table more (id int)")
    rig.wait()
    assert rig.source.column("select tablename from pg_publication_tables where pubname = 'everything' "
                             "order by 1") == ["item", "more"]


def test_the_owner_can_dump_what_a_superuser_has_prepared(rig):
    rig.source_cluster.create_user("owner")
    rig.source.script(f"alter database {rig.source.name} owner to owner; set role owner;" + ITEMS)
    rig.tables["public.item"] = BY_ZONE
    rig.prepare()
    text = dump(rig.source.dsn_as("owner"))
    assert "COPY public.item" in text and rig.source.value("table trailhub.ddl_key") not in text


def test_the_records_do_not_give_away_a_maps_salt(rig):
    rig.define(ITEMS, item={"map": {"zone": "md5(zone || 'pepper')"}})
    rig.replicate()
    (withheld,) = rig.source.column("select withheld from trailhub.claims")
    assert b"zone" in bytes(withheld) and b"pepper" not in bytes(withheld)
    assert b"pepper".hex() not in dump(rig.source.dsn)


def test_a_restored_dump_has_the_records_of_its_tables_by_their_last_names(rig):
    rig.source.script(ITEMS + "create table secret (id int primary key)")
    rig.tables.update({"public.*": {}, "public.item": BY_ZONE, "public.secret": {"skip": True}})
    rig.replicate()
    rig.source.query("alter table secret rename to hidden")
    rig.wait(expect=None)
    copy = rig.new_database(rig.source_cluster, "copy")
    copy.script(dump(rig.source.dsn))
    assert copy.query(CLAIMS) == rig.source.query(CLAIMS) == [("hidden", "secret"), ("item", "item")]
    assert copy.query("select earlier_identity, own_identity from trailhub.prepared_tables "
                      "where relation = 'item'::regclass") == [("d", "f")]


def test_many_writes_leave_few_segments_and_wait_for_no_other(rig):
    rig.source.script(ITEMS)
    rig.tables.update({"public.*": BY_ZONE | {"exclude": ["qty"]}})
    rig.prepare()
    create = "".join(f"create table {{0}}{n} (id int primary key, zone text, qty int);" for n in range(40))
    with rig.source.session() as other:
        other.query("begin;" + create.format("a"))
        rig.source.script("set statement_timeout = '20s';" + create.format("b"))
        other.query("commit")
    rig.source.script(create.format("c"))
    assert rig.source.value("select count(*) from trailhub.segments") < 40
    assert len(rig.source.query(CLAIMS)) == 121
    rig.command("unprepare")
    assert rig.source.column("select distinct relreplident from pg_class where relname ~ '^[abc][0-9]+$'") == ["d"]
    assert not rig.source.query("select from pg_namespace where nspname = 'trailhub'")


def test_a_copy_of_the_schema_alone_works_and_can_be_a_source(rig):
    rig.define(ITEMS, item={})
    rig.prepare()
    schema = dump(rig.source.dsn, "--schema-only")
    rig.replace_source("")
    rig.source.script(schema)
    rig.source.script("""set search_path = public; alter table item drop constraint item_pkey;
                         insert into item values (1, 'n', 1); update item set qty = 2""")
    rig.command("prepare")
    rig.start_role("run")
    rig.wait()
    rig.source.query("alter table item rename qty to amount")
    rig.assert_exact()
    assert rig.copied_tables() == ["public.item"]


def test_two_sources_on_one_database_are_prepared_together_and_leave_in_turn(rig):
    rig.source.script(ITEMS)
    before = footprint(rig.source)
    rig.tables["public.*"] = BY_ZONE
    rig.add_source("second", rig.source, {"public.*": {"target": "second.*"}})
    rig.prepare()
    rig.source.query("create table ping (zone text); insert into ping values ('n')")
    for source in ("hq", "second"):
        rig.command("unprepare", "--source", source)
        rig.source.query("update ping set zone = 's'")
    assert rig.source.value("select relreplident from pg_class where relname = 'ping'") == "d"
    rig.source.query("drop table ping")
    assert footprint(rig.source) == before


def test_a_dump_that_is_taken_while_segments_are_merged_can_be_restored(rig):
    rig.source.script(ITEMS)
    rig.tables["public.*"] = BY_ZONE | {"exclude": ["qty"]}
    rig.prepare()
    with rig.source.session() as other, ThreadPoolExecutor() as pool:
        other.query("begin; lock item")
        text = pool.submit(dump, rig.source.dsn)
        wait_until(lambda: rig.source.query("select from pg_locks where relation = 'item'::regclass and not granted"),
                   "pg_dump has its snapshot")
        rig.source.script("".join(f"create table t{n} (id int, zone text, qty int);" for n in range(20)))
        other.query("commit")
    copy = rig.new_database(rig.source_cluster, "copy")
    copy.script(text.result())
    assert copy.query(CLAIMS) == [("item", "")]
