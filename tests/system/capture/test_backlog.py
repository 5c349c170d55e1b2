"""A backlog that is large enough to be read through SQL, in several rounds, before streaming begins."""
import pytest

from support.host import wait_until
from system.rig import BY_ZONE, PINGS, ROLES, row_versions

pytestmark = pytest.mark.own_source(log_statement="all")

# About 40 MB of log, in transactions that rounds end in the middle of.
BACKLOG = """do $$ begin for i in 1..40 loop
  insert into ping select (array['n', 's'])[g % 2 + 1], i * 10000 + g from generate_series(1, 1000) g;
  insert into ballast select repeat('x', 1000) from generate_series(1, 900);
  update ping set zone = 's' where n = i * 10000 + 2;
  commit;
end loop; end $$"""


def rounds(rig):
    log = rig.source_cluster.log_path.read_text("latin-1")
    return log.count("statement: COPY (SELECT lsn, data FROM pg_logical_slot_peek")


@pytest.fixture
def loaded(rig):
    rig.define(PINGS + "create table ballast (filler text); insert into ping values ('n', 0);", ping=BY_ZONE)
    rig.replicate(ROLES)
    rig.roles["capture hq"].stop()
    rig.source.query(BACKLOG)
    return row_versions(rig.north, "ping", "n = 0")


def test_a_backlog_arrives_once_and_streaming_takes_over(rig, loaded):
    rig.start_role("capture hq")
    rig.source.query("insert into ping values ('n', 1)")
    rig.assert_exact()
    rig.source.query("insert into ping values ('n', 2)")
    rig.assert_exact()
    assert rounds(rig) >= 2
    assert row_versions(rig.north, "ping", "n = 0") == loaded


def test_a_capture_that_is_killed_in_each_round_repeats_nothing(rig, loaded):
    for _ in range(2):
        seen = rounds(rig)
        rig.start_role("capture hq")
        wait_until(lambda: rounds(rig) > seen, "a round has begun")
        rig.roles["capture hq"].kill()
    rig.start_role("capture hq")
    rig.assert_exact()
    assert row_versions(rig.north, "ping", "n = 0") == loaded


def test_a_round_that_the_server_refuses_is_streamed_instead(rig, loaded):
    rig.source.query("alter function pg_logical_slot_peek_binary_changes rename to out_of_reach")
    rig.start_role("capture hq")
    rig.assert_exact()
    assert rounds(rig) == 1
    assert row_versions(rig.north, "ping", "n = 0") == loaded


def test_a_slot_that_was_moved_past_the_backlog_stops_capture(rig, loaded):
    wait_until(lambda: not rig.source.value("select active from pg_replication_slots"), "the slot is free")
    rig.source.query("select pg_replication_slot_advance(slot_name, confirmed_flush_lsn + 5000000) "
                     "from pg_replication_slots")
    rig.start_role("capture hq")
    assert "the changes between them are lost" in rig.wait(expect=1).stderr
    assert rig.north.column("select n from ping") == [0]
