"""A spoke's table has the rows that a SELECT of the source's sees, wherever they are stored."""
import pytest

from support.host import Failure
from system.rig import BY_ZONE, ITEMS
from system.schemas import TRIPS


def test_a_partition_whose_detach_is_pending_is_no_longer_part_of_its_table(rig):
    rig.define(TRIPS, trip=BY_ZONE)
    rig.replicate()
    with rig.source.session() as reader:
        reader.query("begin; select from trip")
        with pytest.raises(Failure, match="statement timeout"):
            rig.source.script("set statement_timeout = 300; alter table trip detach partition trip_30 concurrently")
    assert rig.source.value("select count(*) from pg_inherits where inhdetachpending") == 1
    rig.assert_exact()
    rig.source.script("update trip_30 set zone = 's'; update trip set zone = 'n' where id = -7")
    rig.assert_exact()
    rig.command("verify")
    rig.source.query("alter table trip detach partition trip_30 finalize")
    rig.assert_exact()


@pytest.mark.parametrize("child", [
    "create unlogged table odd () inherits (item)",
    "create foreign data wrapper nothing; create server nowhere foreign data wrapper nothing;"
    "create foreign table odd () inherits (item) server nowhere",
], ids=["unlogged", "foreign"])
def test_a_child_whose_changes_are_not_logged_is_named_until_it_is_skipped(rig, child):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.source.script(child)
    assert "public.odd inherits from public.item" in rig.wait(expect=1).stderr
    assert "public.odd" in rig.command("status", expect=1).output
    assert "`public.odd: {skip: true}`" in rig.command("check", expect=2).output
    rig.tables["public.odd"] = {"skip": True}
    rig.reload()
    rig.source.query("update only item set qty = 0")
    rig.wait()
    assert rig.north.query("select id, qty from item order by 1") == [(1, 0), (2, 0)]
    rig.command("verify")


def test_a_child_of_two_listed_tables_is_in_both(rig, mode):
    rig.define(ITEMS + """create table note (body text, zone text);
                          create table noted () inherits (note, item);""", item=BY_ZONE, note=BY_ZONE)
    rig.replicate()
    loads = rig.copied_tables()
    rig.deliver("""insert into noted values ('a', 'n', 1, 5), ('b', 'n', 2, 6), ('c', 's', 9, 7);
                   update item set zone = 's' where id = 1; delete from note where body = 'c';""", mode)
    rig.assert_exact()
    assert rig.north.query("table note") == [("b", "n")]
    assert mode == "backlog" or rig.copied_tables() == loads


def test_a_child_is_under_the_exclusions_of_its_table_and_its_own_columns_are_not_sent(rig):
    rig.define("""create table person (id int primary key, zone text, card text);
                  create table staff (salary text, card text, zone text, id int not null);
                  alter table staff inherit person;
                  insert into staff values ('SECRET', 'SECRET', 'n', 1);""", person=BY_ZONE | {"exclude": ["card"]})
    rig.replicate()
    rig.source.script("insert into staff values ('SECRET', 'SECRET', 's', 2); update person set zone = 'n'")
    rig.wait()
    assert rig.north.query("select * from person order by 1") == [(1, "n"), (2, "n")]
    dump = rig.command("trail", "dump", "spoke", "n").stdout
    assert "public.person" in dump and "SECRET" not in dump


def test_a_declared_key_finds_the_rows_of_children(rig):
    rig.define(ITEMS + "create table more () inherits (item); insert into more values (5, 'n', 50);",
               item=BY_ZONE | {"key": ["id"]})
    rig.replicate()
    rig.source.query("update item set qty = qty + 1")
    rig.assert_exact()
    assert rig.north.column("select indisunique from pg_index where indrelid = 'item'::regclass") == [False]


def test_a_temporary_child_is_no_part_of_its_table(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    with rig.source.session() as other:
        other.query("create temporary table mine () inherits (item); insert into mine values (5, 'n', 50)")
        rig.assert_exact()


def test_a_child_that_generates_a_column_differently_needs_an_entry_of_its_own(rig):
    parent = "generated always as (id * 3) stored" if rig.source_version >= 16 else ""
    rig.define(f"""create table t (id int, n int {parent});
                   create table odd (n int generated always as (id * 2) stored) inherits (t);
                   insert into odd values (1);""", t={})
    assert "give public.odd an entry of its own" in rig.command("prepare", expect=2).stderr
    rig.tables["public.odd"] = {}
    rig.replicate()
    rig.assert_exact()


def test_a_child_that_leaves_one_parent_sends_no_more_rows_to_it(rig):
    rig.define(ITEMS + "create table note (zone text); create table noted () inherits (note, item);",
               item=BY_ZONE, note=BY_ZONE)
    rig.replicate()
    rig.deliver("alter table noted no inherit note; insert into noted values ('n', 5, 50)", "backlog")
    rig.assert_exact()
    assert "INSERT public.note" not in rig.command("trail", "dump", "spoke", "n").stdout.replace("insert", "INSERT")


def test_unprepare_takes_the_children_along_that_have_no_entry(rig):
    rig.define(ITEMS + "create table part () inherits (item); create table apart () inherits (item);",
               item=BY_ZONE, apart=BY_ZONE)
    rig.prepare()
    rig.command("unprepare", "public.item")
    assert rig.source.column("select tablename from pg_publication_tables") == ["apart"]
    assert rig.source.column("select relname from pg_class where relreplident = 'f'") == ["apart"]


@pytest.mark.parametrize("schema, table", [
    (TRIPS, "trip"), (ITEMS + "create table part () inherits (item); insert into part values (1, 'n', 0);", "item"),
], ids=["partitions", "children"])
def test_verify_reads_through_the_parent(rig, schema, table):
    rig.define(schema, **{table: BY_ZONE})
    rig.source.set_defaults(log_statement="all")
    rig.replicate()
    rig.command("verify")
    assert f"FROM public.{table} WHERE tableoid" in rig.source_cluster.log_path.read_text("latin-1")
    rig.north.query(f"delete from {table} where id = 1")
    assert f"public.{table}" in rig.command("verify", expect=1).stdout


@pytest.mark.parametrize("has_trigger", [True, False], ids=["trigger", "polling"])
@pytest.mark.parametrize("entry", [{"skip": True}, {"where": "false"}, {"exclude": ["zone"]}], ids=str)
def test_a_child_that_is_renamed_out_of_a_stricter_entry_does_not_go_out_with_its_parent(rig, entry, has_trigger):
    rig.config["sources"]["hq"]["event_trigger"] = has_trigger
    rig.define(ITEMS + "create table vault () inherits (item); insert into vault values (5, 'SECRET', 50);",
               item={}, vault=entry)
    rig.replicate()
    rig.source.script("alter table vault rename to safe; insert into safe values (6, 'SECRET', 60)")
    for _ in range(2):
        rig.wait(expect=1)
        assert "public.safe was under this entry" in rig.command("status", expect=1).output
    assert "SECRET" not in rig.command("trail", "dump", "spoke", "n").stdout
    assert rig.north.column("select id from item where id > 4") == []
    del rig.tables["public.vault"]
    rig.tables["public.safe"] = entry
    rig.reload()
    rig.assert_exact()
    assert rig.north.column("select id from item where id > 4") == []


def test_a_child_moves_between_its_parent_and_an_entry_of_its_own(rig):
    rig.define(ITEMS + "create table part () inherits (item); insert into part values (1, 'n', 0);", item=BY_ZONE)
    rig.replicate()
    for entry in (BY_ZONE, None, {"skip": True}, None):
        rig.tables.pop("public.part") if entry is None else rig.tables.update({"public.part": entry})
        rig.reload()
        rig.source.query("update item set qty = qty + 1")
        rig.assert_exact()


def test_a_table_with_children_can_follow_another(rig, mode):
    rig.define(ITEMS + """create table line (id int primary key, item int references item);
                          create table old_line () inherits (line);
                          insert into line values (1, 1); insert into old_line values (1, 1), (2, 3), (2, 3);""",
               item=BY_ZONE, line={"follow": "public.item"})
    rig.replicate()
    rig.deliver("update item set zone = 's' where id = 1; update old_line set item = 2 where id = 2;"
                "delete from only line; insert into old_line values (1, 1)", mode)
    rig.assert_exact()


# Imitates the parts of TimescaleDB that trailhub uses. test_timescale.py tests the real one, if the server has it.
TIMESCALE = """
create schema _timescaledb_catalog; create schema timescaledb_information; create schema chunks;
create table _timescaledb_catalog.hypertable (id serial, schema_name name, table_name name, compressed bool);
create view timescaledb_information.hypertables (hypertable_schema, hypertable_name, compression_enabled) as
    select schema_name, table_name, compressed from _timescaledb_catalog.hypertable;
create procedure create_hypertable(name) language plpgsql as $$ begin
    assert not exists (select from pg_publication_tables where tablename = $1), 'it is part of a publication';
    insert into _timescaledb_catalog.hypertable values (default, 'public', $1, false);
end $$;
"""
UNSEEN_CHUNK = """set trailhub.is_preparing = on; create table chunks.one (primary key (id)) inherits (metric);
                  alter table chunks.one replica identity full; insert into chunks.one values (1, 'n'), (2, 's');"""


def test_a_new_table_becomes_a_hypertable_with_a_key_until_it_is_compressed(rig):
    rig.source.script(TIMESCALE + ITEMS)
    rig.tables["public.*"] = BY_ZONE
    rig.replicate()
    rig.source.query("create table metric (id int primary key, zone text); create table plain (zone text)")
    rig.assert_exact()
    rig.source.script("call create_hypertable('metric'); insert into plain values ('n');" + UNSEEN_CHUNK)
    rig.assert_exact()
    rig.source.query("update metric set zone = 's'; update plain set zone = 's'")
    rig.assert_exact()
    assert rig.north.value("select indisprimary from pg_index where indrelid = 'metric'::regclass")
    assert "enable_event_triggers" in rig.command("check").stdout
    rig.source.query("update _timescaledb_catalog.hypertable set compressed = true")
    assert "public.metric is a hypertable with compression" in rig.wait(expect=1).stderr
