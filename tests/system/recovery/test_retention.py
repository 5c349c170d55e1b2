"""Trails are purged when they may be, and a target that was restored from a backup catches up."""
import pytest

from support.host import wait_until
from system.rig import BY_ZONE, ROLES, noise, row_versions

TRAILS = ("capture", "inbound", "n")


@pytest.fixture(autouse=True)
def scans(rig):
    rig.define("create table scan (id serial primary key, zone text, image text);"
               "insert into scan (zone) values ('n');", scan=BY_ZONE)


def fill_segments(rig):
    """Fills several segments for spoke n, and none for s. Returns the segments that were there before."""
    earlier = {trail: rig.segments(trail) for trail in TRAILS}
    assert all(earlier.values())
    for _ in range(12):
        rig.source.query("insert into scan (zone, image) "
                         f"select 'n', {noise(80_000)}")
    return earlier


def wait_for_purge(rig, earlier, *trails):
    for trail in trails:
        wait_until(lambda: len(rig.segments(trail)) == 1 and not rig.segments(trail) & earlier[trail],
                   f"only the last segment of trail {trail} is left")


def copy_database(rig, original, copy):
    for database in (original, copy):
        database.close()
    rig.target_cluster.admin.script(f"drop database {copy.name}; create database {copy.name} template {original.name};")


def back_up_north(rig):
    backup = rig.new_database(rig.target_cluster, "backup")
    rig.roles["spoke n"].stop()
    copy_database(rig, rig.north, backup)
    rig.start_role("spoke n")
    return backup


def restore_north(rig, backup):
    rig.roles["spoke n"].stop()
    copy_database(rig, backup, rig.north)
    rig.source.query("insert into scan (zone) values ('n')")
    rig.start_role("spoke n")


def test_acknowledged_segments_are_purged_though_one_spoke_matches_no_row(rig):
    """A spoke with nothing to apply must still advance, or its trail could never be purged."""
    rig.use_small_segments(retain="0s")
    rig.replicate()
    position = "select sequence from trailhub.positions"
    idle_at = rig.south.value(position)
    earlier = fill_segments(rig)
    rig.assert_exact()
    wait_for_purge(rig, earlier, *TRAILS)
    assert rig.south.value(position) > idle_at

    rig.restart()
    rig.source.query("update scan set zone = 's' where id < 4")
    rig.assert_exact()


def test_an_absent_spoke_keeps_its_own_trail_and_no_other(rig):
    rig.use_small_segments(retain="0s")
    rig.replicate(ROLES)
    loaded = row_versions(rig.north, "scan")
    rig.roles["spoke n"].stop()
    earlier = fill_segments(rig)
    rig.wait("s")
    wait_for_purge(rig, earlier, "capture", "inbound")
    assert rig.segments("n") > earlier["n"]

    rig.start_role("spoke n")
    rig.assert_exact()
    assert row_versions(rig.north, "scan", "id = 1") == loaded
    wait_for_purge(rig, earlier, "n")


def test_a_rewound_target_replays_what_is_retained(rig):
    rig.use_small_segments(retain="1h")
    rig.replicate(ROLES)
    loaded = row_versions(rig.north, "scan")
    backup = back_up_north(rig)
    earlier = fill_segments(rig)
    rig.wait()
    restore_north(rig, backup)
    rig.assert_exact()
    assert row_versions(rig.north, "scan", "id = 1") == loaded
    assert rig.segments("n") > earlier["n"]


def test_a_target_rewound_past_the_purge_is_loaded_again(rig):
    rig.use_small_segments(retain="0s")
    rig.replicate(ROLES)
    backup = back_up_north(rig)
    earlier = fill_segments(rig)
    rig.wait()
    wait_for_purge(rig, earlier, "n")
    restore_north(rig, backup)
    rig.assert_exact()
