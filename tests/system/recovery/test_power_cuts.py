"""Nothing is acknowledged until the writes, new files, removals and renames that it depends on are synced."""
import itertools
import os
import random
import signal

import pytest

from support.host import wait_until
from system.bank import auditing, open_bank, trading
from system.rig import BY_ZONE, ROLES, commit_and_locate, noise, row_versions

SEED = int(os.environ.get("TRAILHUB_TEST_SEED", 1))
CUTS = int(os.environ.get("TRAILHUB_TEST_KILLS", 8))
KEEPERS = ["capture hq", "hub"]


class Machine:
    """A role on a disk that can lose its power. If the role loses a change, a table is copied again."""

    def __init__(self, rig, disk, role):
        self._rig, self._disk, self._role = rig, disk, role
        self.directory = rig.data / role.split()[0]
        open_bank(rig)
        rig.define("create table scan (zone text, image text);", scan=BY_ZONE)
        rig.use_small_segments(retain="0s")
        rig.prepare()
        rig.start_role(*(other for other in ROLES if other != role))

    @property
    def process(self):
        return self._rig.roles[self._role]

    def start(self, fatal_sync=None):
        self._rig.start_role(self._role,
                             environment=self._disk.dying_at(fatal_sync) if fatal_sync else self._disk.environment)

    def await_death(self):
        self.process.finish(expect=-signal.SIGKILL)

    def cut_power(self, chance=None):
        self._disk.kill(self.process)
        self._disk.cut_power(self.directory, chance)

    def assert_no_harm(self, loaded):
        self._rig.assert_exact()
        assert row_versions(self._rig.north, "charter") == loaded, "the spoke was loaded again"
        assert not [process.stderr for process in self._rig.processes if "damaged" in process.stderr]


def write_scan(rig, characters=150_000):
    """By default it fills a segment."""
    return commit_and_locate(rig.source, f"insert into scan select 'n', {noise(characters)}")


def have_the_hub_acknowledge(rig):
    """The hub does so once it is idle, and capture then purges."""
    held = rig.segments("capture")
    for _ in range(3):
        write_scan(rig)
    wait_until(lambda: not held & rig.segments("capture"), "capture has purged what the hub acknowledged")


@pytest.mark.parametrize("role", KEEPERS)
def test_power_cuts_under_load_lose_nothing(rig, disk, role):
    """Half come just before a sync, when the most can be lost. Most cuts keep parts of the unsynced writes."""
    chance = random.Random(f"{SEED} {role}")
    machine = Machine(rig, disk, role)
    rig.config["trail"]["max_size"] = "4MB"  # the hub's checkpoints then come after every few segments
    machine.start()
    rig.wait()
    loaded = row_versions(rig.north, "charter")
    with auditing(rig), trading(rig, SEED) as traffic:
        for cut in range(CUTS):
            machine.cut_power(chance)
            machine.start(fatal_sync=chance.randint(1, 40))
            wait_until(lambda: write_scan(rig, chance.choice([50, 300_000])) and traffic.wait_for(20) or
                       machine.process.status is not None, "the role dies")
            machine.await_death()
            machine.cut_power(chance if cut % 2 else None)
            machine.start()
            rig.wait()
    machine.assert_no_harm(loaded)


@pytest.mark.slow
def test_the_hub_starts_after_a_power_cut_during_its_first_start(rig, disk):
    """LMDB makes its file without a sync, and refuses one that is incomplete."""
    chance = random.Random(SEED)
    open_bank(rig)
    rig.prepare()
    for sync in itertools.count(1):
        for _ in range(6):
            disk.replace(rig.data / "hub")
            first = rig.start("hub", environment=disk.dying_at(sync))
            wait_until(lambda: first.status is not None or "listens" in first.stderr, "the hub has started or died")
            disk.kill(first)
            disk.cut_power(rig.data / "hub", chance)
            second = rig.start("hub", environment=disk.environment)
            wait_until(lambda: second.status is not None or "listens" in second.stderr, "the hub has started again")
            second.stop()
        if "listens" in first.stderr:
            break
    assert sync > 3


@pytest.mark.parametrize("role", KEEPERS)
def test_a_directory_that_is_there_already_is_synced_too(rig, disk, role):
    """Whoever made it may have been killed before its sync."""
    machine = Machine(rig, disk, role)
    machine.directory.mkdir()
    machine.start()
    rig.wait()
    loaded = row_versions(rig.north, "charter")
    rig.roles["spoke n"].stop()
    have_the_hub_acknowledge(rig)
    machine.cut_power()
    machine.start()
    rig.start_role("spoke n")
    machine.assert_no_harm(loaded)


@pytest.mark.parametrize("is_killed", [False, True], ids=["survives", "killed"])
def test_capture_does_not_trust_what_a_failed_sync_left_in_the_cache(rig, disk, is_killed):
    machine = Machine(rig, disk, "capture hq")
    machine.start()
    rig.wait()
    loaded = row_versions(rig.north, "charter")
    rig.roles["hub"].stop()
    disk.fail_next("*.trail", is_fatal=is_killed)
    lsn = write_scan(rig, 30_000)
    wait_until(disk.has_failed, "the sync has failed")
    if is_killed:
        machine.await_death()
        machine.start()
    wait_until(lambda: rig.slot_has_passed(lsn), "capture has acknowledged the row")
    machine.cut_power()
    machine.start()
    rig.start_role("hub")
    machine.assert_no_harm(loaded)


@pytest.mark.parametrize("is_killed", [False, True], ids=["survives", "killed"])
@pytest.mark.parametrize("path, kind", [("*/inbound/*.trail", "sync"), ("*/spokes/n/*.trail", "sync"),
                                        ("*/spokes/n", "sync"), ("*/data.mdb", "sync"), ("*/data.mdb", "dsync")],
                         ids=["inbound", "outbound", "directory", "state", "meta-page"])
def test_the_hub_does_not_trust_what_a_failed_sync_left_in_the_cache(rig, disk, path, kind, is_killed):
    """Spoke n is offline, so its rows are only on the hub's disk."""
    machine = Machine(rig, disk, "hub")
    machine.start()
    rig.wait()
    loaded = row_versions(rig.north, "charter")
    rig.roles["spoke n"].stop()
    disk.fail_next(path, kind, is_fatal=is_killed)
    held = rig.segments("capture")
    rig.source.query(f"insert into scan select 'n', {noise(2_000_000)} || g from generate_series(1, 2) g")
    write_scan(rig, 30_000)
    wait_until(disk.has_failed, "the sync has failed")
    if is_killed:
        machine.await_death()
        machine.start()
    elif kind == "dsync":
        rig.wait_for_log("hub", "restart the hub")
        machine.process.stop()
        machine.start()
    wait_until(lambda: not held & rig.segments("capture"), "capture has purged what the hub acknowledged")
    machine.cut_power()
    machine.start()
    rig.start_role("spoke n")
    machine.assert_no_harm(loaded)


def files_in(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file() and ".new" not in path.parts}


@pytest.mark.parametrize("fault", ["power cut", "kill"])
@pytest.mark.in_ci("power cut")
@pytest.mark.slow
def test_certs_init_may_be_interrupted_at_any_sync_and_its_files_are_durable(rig, disk, fault):
    chance = random.Random(SEED)
    open_bank(rig)
    del rig.config["spokes"]["s"], rig.spokes["s"]
    for sync in itertools.count(1):
        disk.replace(rig.data)
        first = rig.start("certs", "init", environment=disk.dying_at(sync)).finish(expect=None)
        assert first.status in (0, -signal.SIGKILL), first.stderr
        if fault == "power cut":
            disk.cut_power(rig.data, chance)
        kept = files_in(rig.data)
        rig.start("certs", "init", environment=disk.environment).finish()
        made = files_in(rig.data)
        assert kept.items() <= made.items() and all(b"-----END " in content for content in made.values())
        assert len(made) == 2 + 4 * 3  # the CA, and the operator, hub, capture and spoke
        disk.cut_power(rig.data)
        assert files_in(rig.data) == made, f"after a {fault} at sync {sync}"
        if first.status == 0:
            break
    assert sync > len(made)
    rig.replicate(ROLES[:3])
