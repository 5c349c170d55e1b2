"""Damaged files are reported. Their changes are fetched again from upstream, or the tables are copied again."""
import os
import random

import pytest

from support.host import wait_until
from system.rig import BY_ZONE, ROLES, noise, row_versions

SEED = int(os.environ.get("TRAILHUB_TEST_SEED", 1))
HARMS = ["flipped", "cut", "removed"]


@pytest.fixture(autouse=True)
def scans(rig):
    rig.define("create table scan (id serial primary key, zone text, image text);"
               "insert into scan (zone) values ('n'), ('s');", scan=BY_ZONE)
    rig.use_small_segments(retain="1h")
    rig.replicate(ROLES)


def write_segments(rig):
    for _ in range(6):
        rig.source.query(f"insert into scan (zone, image) select 'n', {noise(150_000)}")
    lsn = rig.source.value("select pg_current_wal_lsn()")
    wait_until(lambda: rig.slot_has_passed(lsn), "capture has acknowledged the rows")


def damage(path, how):
    content = bytearray(path.read_bytes())
    place = random.Random(f"{SEED} {how}").randrange(len(content))
    if how == "removed":
        path.unlink()
    elif how == "cut":
        os.truncate(path, place)
    else:
        content[place] ^= 1 << place % 8
        path.write_bytes(content)


@pytest.mark.parametrize("how", HARMS)
@pytest.mark.parametrize("trail, consumer, owner", [("n", "spoke n", "hub"), ("capture", "hub", "capture hq")])
def test_damage_to_unsent_changes_has_the_tables_copied_again(rig, trail, consumer, owner, how):
    untouched = row_versions(rig.south, "scan")
    rig.roles[consumer].stop()
    write_segments(rig)
    if trail == "n":
        rig.wait("s")
    damage(sorted(rig.segments(trail))[-3], how)
    rig.start_role(consumer)
    wait_until(lambda: rig.north.value("select count(*) from scan") == 7, "the rows arrive unasked")
    rig.assert_exact()
    assert "damaged" in rig.roles[owner].stderr
    assert trail == "capture" or row_versions(rig.south, "scan") == untouched


@pytest.mark.parametrize("how", HARMS)
def test_damage_to_the_end_of_captures_trail_is_not_mistaken_for_an_unfinished_tail(rig, how):
    """The source has been told that it may forget those rows."""
    rig.roles["hub"].stop()
    write_segments(rig)
    rig.roles["capture hq"].stop()
    damage(max(rig.segments("capture")), how)
    rig.start_role("hub", "capture hq")
    rig.wait_for_log("capture hq", "is damaged")
    rig.assert_exact()


@pytest.mark.parametrize("how", HARMS)
@pytest.mark.parametrize("trail", ["inbound", "n"])
def test_damage_to_the_end_of_a_hubs_trail_is_repaired_from_capture(rig, trail, how):
    loaded = row_versions(rig.north, "scan")
    rig.roles["spoke n"].stop()
    write_segments(rig)
    rig.wait("s")
    rig.roles["capture hq"].stop()
    # Damage to what no checkpoint covers would look like an unfinished tail.
    wait_until(lambda: (rig.data / "hub/state/data.mdb").stat().st_mtime > max(rig.segments(trail)).stat().st_mtime,
               "the hub has taken a checkpoint")
    rig.roles["hub"].stop()
    last_large = max(path for path in rig.segments(trail) if path.stat().st_size > 50_000)
    for path in rig.segments(trail):
        if path >= last_large:
            damage(path, how)
    rig.start_role("hub", "capture hq", "spoke n")
    rig.assert_exact()
    assert "is damaged" in rig.roles["hub"].stderr
    assert row_versions(rig.north, "scan", "id = 1") == loaded


def test_a_damaged_checkpoint_is_not_trusted(rig):
    rig.roles["spoke n"].stop()
    write_segments(rig)
    rig.wait("s")
    rig.restart("capture hq")
    rig.wait("s")
    rig.roles["hub"].stop()
    state = rig.data / "hub/state/data.mdb"
    state.write_bytes(state.read_bytes().replace(b"\x0a\x01n\x10", b"\x0a\x01x\x10"))  # the spoke's name
    rig.start_role("hub", "spoke n")
    rig.assert_exact()
    assert "checkpoint" in rig.roles["hub"].stderr
