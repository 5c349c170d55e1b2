"""Hypertables, on a server that has TimescaleDB."""
import pytest

from support.postgres import source_programs
from system.hints import follow_hint
from system.rig import BY_ZONE, footprint

pytestmark = [
    pytest.mark.skipif(not any(source_programs().parent.glob("lib/**/timescaledb.so")), reason="needs TimescaleDB"),
    pytest.mark.own_source(shared_preload_libraries="timescaledb"),
]


def hypertable(name, key=", primary key (at, id)"):
    return f"""create table {name} (at int not null, id int, zone text{key});
               select create_hypertable('{name}', 'at', chunk_time_interval => 10);
               insert into {name} values (1, 1, 'n'), (2, 2, 's'), (11, 1, 'n');"""


@pytest.fixture(autouse=True)
def timescale(rig):
    rig.source.script("create extension timescaledb")


@pytest.mark.parametrize("key", [", primary key (at, id)", ""], ids=["keyed", "keyless"])
@pytest.mark.parametrize("settings", [BY_ZONE, {}], ids=["routed", "whole"])
def test_chunks_come_and_go(rig, key, settings):
    rig.define(hypertable("metric", key), metric=settings)
    before = footprint(rig.source)["identities"]
    rig.command("prepare")
    rig.command("unprepare")
    assert footprint(rig.source)["identities"] == before
    rig.replicate()
    for change in ("update metric set zone = 's' where at = 1; insert into metric values (3, 3, 'n')",
                   "insert into metric values (21, 1, 'n'); update metric set id = id + 10",
                   "alter table metric add n int default 5; delete from metric where at = 21",
                   "select drop_chunks('metric', older_than => 10)",
                   "truncate metric; insert into metric values (1, 1, 'n')"):
        rig.source.script(change)
        rig.assert_exact()
        rig.command("verify")
    assert rig.north.has_table("metric_pkey") == bool(key)


@pytest.mark.parametrize("key", [", primary key (at, id)", ""], ids=["keyed", "keyless"])
def test_with_its_event_triggers_on_a_new_chunk_needs_no_load(rig, key):
    rig.define(hypertable("metric", key), metric={})
    assert "enable_event_triggers" in rig.command("check").stdout
    rig.source.set_defaults(**{"timescaledb.enable_event_triggers": "on"})
    assert "enable_event_triggers" not in rig.command("check").stdout
    rig.replicate()
    rig.source.script("insert into metric values (21, 1, 'n'), (31, 1, 's'); update metric set id = id + 10")
    rig.assert_exact()
    assert rig.copied_tables() == ["public.metric"]


@pytest.mark.parametrize("chunk_triggers", ["off", "on"])
def test_a_new_table_can_become_a_hypertable(rig, chunk_triggers):
    rig.source.set_defaults(**{"timescaledb.enable_event_triggers": chunk_triggers})
    rig.define("create table first (zone text)")
    rig.tables["public.*"] = BY_ZONE
    rig.replicate()
    rig.source.script(hypertable("at_once", "") + """update at_once set id = 7;
        begin; create table copied as table at_once;
        select create_hypertable('copied', 'at', chunk_time_interval => 10, migrate_data => true); commit;
        create table later (at int not null, zone text); create table plain (zone text);""")
    rig.assert_exact()
    rig.source.script("""select create_hypertable('later', 'at', chunk_time_interval => 10);
                         insert into later values (1, 'n'); insert into plain values ('n');""")
    rig.assert_exact()
    rig.source.script("update later set zone = 's'; update plain set zone = 's'")
    rig.assert_exact()


def test_compression_is_refused_until_it_is_turned_off(rig):
    rig.define(hypertable("metric", ""), metric=BY_ZONE)
    rig.replicate()
    rig.source.script("alter table metric set (timescaledb.compress); select compress_chunk(show_chunks('metric'))")
    assert "public.metric is a hypertable with compression" in rig.wait(expect=1).stderr
    follow_hint(rig, rig.command("check", expect=2).output, rig.source, "without compression")
    rig.source.query("update metric set id = 9")
    rig.assert_exact()
