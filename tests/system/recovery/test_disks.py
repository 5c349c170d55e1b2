"""Trails stay within their cap, and a full disk only pauses replication."""
import contextlib
import os
import signal
import subprocess

import pytest

from support.host import wait_until
from system.kinds import kinds
from system.rig import BY_ZONE, ROLES, row_versions

CAP_BYTES = 4 << 20
DISK_BYTES = 20 << 20
ROW_BYTES = 100_000  # in a spoke's trail, and twice that in capture's


@pytest.fixture(autouse=True)
def scans(rig):
    rig.define("create table scan (id serial primary key, zone text, image text);"
               "insert into scan (zone) values ('n'), ('s');", scan=BY_ZONE)


@pytest.fixture
def small_disk(request, rig):
    """Mounts a small disk for a directory under data_dir, and returns a way to fill it."""
    def mount(name):
        directory = rig.data / name
        directory.mkdir(parents=True, exist_ok=True)
        if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES},mode=700", "none", directory]).returncode:
            pytest.skip("needs the right to mount")
        request.addfinalizer(lambda: subprocess.run(["umount", "--lazy", directory], check=True))
        return lambda left_bytes: filled(directory, left_bytes)
    return mount


@contextlib.contextmanager
def filled(directory, left_bytes):
    ballast = directory / "ballast"
    with open(ballast, "wb") as file:
        status = os.statvfs(directory)
        os.posix_fallocate(file.fileno(), 0, status.f_bavail * status.f_frsize - left_bytes)
    yield
    ballast.unlink()


def cap(rig):
    rig.config["trail"] = {"max_size": f"{CAP_BYTES >> 20}MB"}


def write(rig, zone, byte_count, rows_each=1):
    """Commits rows that take about that many bytes in a trail."""
    rows = (f"select '{zone}', string_agg(md5(random()::text), '') from generate_series(1, {rows_each}) g, "
            f"generate_series(1, {2 * ROW_BYTES // 32}) group by g")
    rig.source.script(f"insert into scan (zone, image) {rows};\n" * (byte_count // ROW_BYTES // rows_each))


def trail_bytes(rig, trail):
    total = 0
    for path in rig.segments(trail):
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def first_rows(rig):
    return [row_versions(target, "scan", "id <= 2") for target in rig.spokes.values()]


@pytest.mark.slow
def test_the_cap_overrides_retention(rig):
    cap(rig)
    rig.replicate()
    loaded = first_rows(rig)
    for _ in range(6):
        write(rig, "n", CAP_BYTES // 2)
        rig.wait()
        assert max(trail_bytes(rig, trail) for trail in ("capture", "inbound", "n")) <= CAP_BYTES
    rig.assert_exact()
    assert first_rows(rig) == loaded


@pytest.mark.parametrize("way", ["offline", "stopped", "paused", "frozen"])
@pytest.mark.in_ci("offline", "frozen")
def test_a_spoke_behind_the_cap_is_dropped_and_loaded_when_it_returns(rig, way):
    cap(rig)
    rig.replicate(ROLES)
    loaded = first_rows(rig)
    if way == "offline":
        rig.roles["spoke n"].stop()
    elif way == "stopped":
        rig.north.query("alter table scan add constraint closed check (id <= 2)")
    elif way == "paused":
        rig.command("pause", "n")
    else:
        rig.roles["spoke n"].signal(signal.SIGSTOP)
    write(rig, "n", 3 * CAP_BYTES)
    write(rig, "s", ROW_BYTES)
    rig.assert_exact("s")
    assert "drops spoke n" in rig.roles["hub"].stderr
    assert trail_bytes(rig, "n") <= CAP_BYTES
    if way in ("offline", "paused"):  # one that tries again soon meets the gap, and needs a load
        assert rig.command("status", expect=None).stdout.count("has dropped its backlog") == 1
        assert [spoke["sources"][0]["dropped"] for spoke in rig.status().spokes.values()] == [True, False]

    if way == "offline":
        rig.start_role("spoke n")
    elif way == "stopped":
        rig.north.query("alter table scan drop constraint closed")
    elif way == "paused":
        rig.command("resume", "n")
    else:
        rig.roles["spoke n"].signal(signal.SIGCONT)
    rig.assert_exact()
    assert first_rows(rig)[1] == loaded[1]


def test_a_spoke_within_the_cap_is_not_loaded_again(rig):
    cap(rig)
    rig.replicate(ROLES)
    loaded = first_rows(rig)
    write(rig, "n", CAP_BYTES)
    rig.wait()
    rig.roles["spoke n"].stop()
    write(rig, "n", CAP_BYTES // 2)
    rig.wait("s")
    rig.restart("hub")
    rig.start_role("spoke n")
    rig.assert_exact()
    assert first_rows(rig) == loaded


def test_one_transaction_may_exceed_the_cap(rig):
    cap(rig)
    rig.replicate(ROLES)
    loaded = first_rows(rig)
    rig.roles["spoke n"].stop()
    write(rig, "n", 3 * CAP_BYTES, rows_each=3 * CAP_BYTES // ROW_BYTES)
    write(rig, "n", ROW_BYTES)
    rig.wait("s")
    assert trail_bytes(rig, "n") > 2 * CAP_BYTES
    rig.start_role("spoke n")
    rig.assert_exact()
    assert first_rows(rig) == loaded
    wait_until(lambda: max(trail_bytes(rig, trail) for trail in ("capture", "inbound", "n")) <= CAP_BYTES,
               "the trails are back within the cap")


@pytest.mark.parametrize("has_failed_before", [False, True], ids=["first-try", "retry"])
@pytest.mark.in_ci("retry")
def test_a_loading_spoke_is_never_dropped(rig, has_failed_before):
    cap(rig)
    write(rig, "n", 2 * CAP_BYTES)
    rig.north.script(f"""
        create table scan (id int primary key, zone text, image text);
        create function admit() returns bool language sql as $$ select {not has_failed_before} $$;
        alter table scan add check (admit());""")
    with rig.north.session() as blocker:
        if has_failed_before:
            rig.prepare()
            rig.start_role(*ROLES)
            rig.wait_for_state("spokes", "n", "stopped")
        blocker.query("select pg_advisory_lock(1)")
        rig.north.query("create or replace function admit() returns bool language sql as "
                        "$$ select pg_advisory_xact_lock(1); select true $$")
        if not has_failed_before:
            rig.prepare()
            rig.start_role(*ROLES)
        wait_until(lambda: rig.north.query("select 1 from pg_locks where locktype = 'advisory' and not granted"),
                   "the load has begun")
        write(rig, "n", 2 * CAP_BYTES)
        rig.wait("s")
        assert trail_bytes(rig, "n") > CAP_BYTES
    rig.assert_exact()
    assert "drops spoke" not in rig.roles["hub"].stderr
    assert rig.roles["spoke n"].stderr.count("loaded") == 1


def test_without_the_hub_capture_fills_its_trail_and_then_holds_wal(rig):
    def capture():
        return rig.status().sources.get("hq", {})

    cap(rig)
    rig.replicate(ROLES)
    loaded = first_rows(rig)
    rig.roles["hub"].stop()
    write(rig, "n", CAP_BYTES // 4)
    lsn = rig.source.value("select pg_current_wal_lsn()")
    wait_until(lambda: rig.slot_has_passed(lsn), "the slot has advanced past what the trail holds")
    wait_until(lambda: 0 < capture().get("room_bytes", 0) < CAP_BYTES // 2, "status shows the room that is left")

    write(rig, "n", 2 * CAP_BYTES)
    wait_until(lambda: capture()["state"] == "paused" and capture()["wal_held_bytes"] > CAP_BYTES, "capture pauses")
    assert capture()["room_bytes"] == 0 and "trail.max_size" in capture()["error"]
    assert trail_bytes(rig, "capture") <= CAP_BYTES
    shown = rig.command("status", expect=1)
    assert "of WAL" in shown.stdout and "hub at" in shown.stderr

    rig.start_role("hub")
    rig.assert_exact()
    assert first_rows(rig)[1] == loaded[1]
    assert capture()["state"] == "streaming"


@pytest.mark.parametrize("left_bytes, floor", [(DISK_BYTES // 40, {}), (0, {}), (0, {"min_free": 0}),
                                               (20_000, {"min_free": 0})],
                         ids=["floor", "full", "no-floor", "write-fails"])
@pytest.mark.parametrize("role, directory", [("hub", "hub"), ("capture hq", "capture")])
def test_a_full_disk_pauses_the_role_until_there_is_room(rig, small_disk, role, directory, left_bytes, floor):
    fill = small_disk(directory)
    rig.config["trail"] = floor
    rig.replicate(ROLES)
    loaded = first_rows(rig)
    with fill(left_bytes):
        write(rig, "n", 5 * ROW_BYTES)
        rig.wait_for_log(role, "pauses")
        rig.wait_for_state("sources", "hq", "paused")
        assert "paused" in rig.wait(expect=1, seconds=1).stderr
    wait_until(lambda: rig.north.value("select count(*) from scan") == 6, "the rows arrive unasked")
    rig.assert_exact()
    assert first_rows(rig) == loaded
    assert rig.status().sources["hq"]["state"] == "streaming"


@pytest.mark.parametrize("way", ["absent", "blocked"])
@pytest.mark.in_ci("absent")
@pytest.mark.slow
def test_a_spoke_that_takes_nothing_does_not_fill_a_disk_that_is_smaller_than_the_cap(rig, small_disk, way):
    small_disk("hub")
    rig.replicate(ROLES)
    with rig.north.session() as blocker:
        if way == "absent":
            rig.roles["spoke n"].stop()
        else:
            blocker.query("begin; lock table scan in share mode")
        write(rig, "n", 2 * DISK_BYTES)
        rig.assert_exact("s")
    assert "drops spoke n" in rig.roles["hub"].stderr
    if way == "absent":
        rig.start_role("spoke n")
    rig.assert_exact()


@pytest.mark.slow
def test_a_capture_that_has_filled_a_shared_disk_leaves_the_hub_space_to_take_its_trail(rig, small_disk):
    small_disk("")
    rig.replicate(ROLES)
    loaded = first_rows(rig)
    rig.roles["hub"].stop()
    write(rig, "n", DISK_BYTES)
    rig.wait_for_log("capture hq", "pauses")
    rig.start_role("hub")
    rig.assert_exact()
    assert first_rows(rig) == loaded


def test_at_min_free_even_the_last_segments_are_removed(rig, small_disk):
    fill = small_disk("")
    rig.replicate()
    write(rig, "n", ROW_BYTES)
    rig.wait()
    with fill(DISK_BYTES // 20):
        wait_until(lambda: all(trail_bytes(rig, trail) < ROW_BYTES // 2 for trail in ("capture", "inbound", "n")),
                   "the trails are all but empty")
    rig.restart()
    write(rig, "n", ROW_BYTES)
    rig.assert_exact()
    assert not rig.load_reasons() and "new trail" not in rig.logs() and "new epoch" not in rig.logs()


def test_a_load_that_is_larger_than_the_disk_passes_through_it(rig, small_disk):
    small_disk("")
    write(rig, "n", 3 * DISK_BYTES // 2, rows_each=50)
    rig.replicate()
    rig.assert_exact()
    assert "gave up" not in rig.logs()


@kinds("sqlite")
@pytest.mark.parametrize("left_bytes", [0, 250_000])
@pytest.mark.in_ci("250000-sqlite")
def test_a_full_disk_under_a_sqlite_file_only_delays_its_spoke(rig, small_disk, left_bytes):
    fill = small_disk("till")
    rig.north.path = rig.data / "till" / "till.db"
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn
    rig.replicate(ROLES)
    with fill(left_bytes):
        write(rig, "n", 5 * ROW_BYTES, rows_each=5)
        rig.wait_for_log("spoke n", "hint: free some space")
        assert rig.north.value("select count(*) from scan") == 1
        rig.roles["spoke n"].stop()
        rig.north.close()
        rig.start_role("spoke n")
        rig.wait_for_log("spoke n", "hint: free some space")
    rig.assert_exact()
    assert rig.load_reasons() == {} and rig.north.value("pragma integrity_check") == "ok"
