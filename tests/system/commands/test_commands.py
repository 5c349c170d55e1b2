"""The command line, the daemons' life cycle and the HTTP probes."""
import contextlib
import http.client
import math
import os
import pty
import re
import signal
import termios
import threading

import pytest

from support.host import LOOPBACK, wait_until
from system.bank import open_bank, trading
from system.hints import follow_hint
from system.rig import BY_ZONE, ITEMS, PINGS, ROLES, commit_and_locate, footprint, row_versions

COMMANDS = ("check", "prepare", "certs init", "run", "hub", "capture", "spoke", "wait", "status", "resync")


@pytest.fixture(autouse=True)
def items(rig):
    rig.define(ITEMS, item=BY_ZONE)


def test_version_prints_the_version(rig):
    assert re.match(r"trailhub \d+\.\d+\.\d+", rig.command("--version").stdout)


def test_help_lists_every_command_and_each_has_an_example(rig):
    overview = rig.command("--help").stdout
    for command in COMMANDS:
        assert command in overview
        assert re.search(rf"(?is)example.*trailhub {command}", rig.command(*command.split(), "--help").stdout)


def test_run_needs_only_prepare_and_wait_waits_for_it_to_start(rig):
    rig.command("prepare")
    waiting = rig.start("wait")
    rig.start_role("run")
    waiting.finish()
    assert rig.north.column("select id from item order by id") == [1, 2]


@pytest.mark.parametrize("order", [
    ("spoke n", "spoke s", "capture hq", "hub"),
    ("capture hq", "hub", "spoke s", "spoke n"),
    ("hub", "spoke n", "spoke s", "capture hq"),
], ids=["hub-last", "spokes-last", "capture-last"])
def test_roles_start_in_any_order(rig, order):
    rig.prepare()
    for role in order:
        rig.start_role(role)
        wait_until(lambda: rig.roles[role].stderr, f"`{role}` has logged its start")
    rig.assert_exact()


def test_sigterm_stops_each_role_cleanly_under_load(rig):
    open_bank(rig)
    rig.replicate(ROLES)
    with trading(rig, seed=1) as traffic:
        for role in ROLES:
            traffic.wait_for(50)
            rig.restart(role)
            rig.wait()
    rig.assert_exact()


def test_a_second_hub_on_the_same_directory_is_refused(rig):
    rig.replicate(ROLES)
    assert rig.command("hub", expect=1).stderr
    rig.assert_exact()


def test_wait_covers_a_commit_that_is_not_flushed_yet(rig):
    rig.replicate()
    rig.source.query("set synchronous_commit = off")
    for quantity in range(5):
        rig.source.query("update item set qty = %s where id = 1", quantity)
        rig.wait()
        assert rig.north.value("select qty from item where id = 1") == quantity


def test_wait_times_out_only_on_the_spokes_that_it_was_asked_about(rig):
    rig.replicate(ROLES)
    rig.roles["spoke s"].signal(signal.SIGSTOP)
    rig.source.query("update item set qty = 0")
    rig.assert_exact("n")
    rig.wait(expect=1, seconds=1)
    rig.roles["spoke s"].signal(signal.SIGCONT)
    rig.assert_exact()


def test_wait_and_status_fail_without_a_hub(rig):
    rig.prepare()
    assert rig.wait(expect=1, seconds=1).output
    assert rig.command("status", expect=1).output


def test_status_gives_each_roles_state_position_and_lag(rig):
    rig.replicate()
    lsn = commit_and_locate(rig.source, "update item set qty = 0")
    rig.wait()

    report = rig.status()
    assert (report.exit_status, list(report.sources), list(report.spokes)) == (0, ["hq"], ["n", "s"])
    feeds = [feed for spoke in report.spokes.values() for feed in spoke["sources"]]
    assert [(feed["name"], feed["awaiting"], feed["retired"]) for feed in feeds] == [("hq", [], [])] * 2
    for role in (report.sources["hq"], *report.spokes.values(), *feeds):
        assert role["state"] == "streaming" and role["lag_seconds"] >= 0 and "error" not in role
    for role in (report.sources["hq"], *feeds):
        assert rig.source.value("select %s::pg_lsn > %s", role["position"], lsn)
    text = rig.command("status").stdout
    for name in ("hq", "n", "s"):
        assert re.search(rf"\b{name}\b.*streaming", text)


@pytest.mark.parametrize("role, kind", [("capture hq", "sources"), ("spoke n", "spokes")])
def test_status_shows_an_absent_agent_as_offline(rig, role, kind):
    rig.replicate(ROLES)
    rig.roles[role].kill()
    rig.wait_for_state(kind, role.split()[1], "offline")
    rig.command("status", expect=1)


@pytest.mark.own_target
def test_status_shows_a_spoke_as_offline_while_its_database_is_unreachable(rig):
    rig.replicate()
    rig.target_cluster.stop()
    rig.source.query("update item set qty = 0")
    rig.wait_for_state("spokes", "n", "offline")
    rig.target_cluster.start()
    rig.assert_exact()


def test_status_shows_a_spoke_as_stopped_while_its_database_refuses_it(rig):
    rig.replicate()
    admin = rig.target_cluster.admin
    admin.query("alter database n allow_connections false")
    admin.query("select pg_terminate_backend(pid) from pg_stat_activity where datname = 'n'")
    rig.source.query("update item set qty = 0")
    rig.wait_for_state("spokes", "n", "stopped")
    admin.query("alter database n allow_connections true")
    rig.assert_exact()


def http_status(rig, path):
    with contextlib.closing(http.client.HTTPConnection(LOOPBACK, rig.http.number)) as connection:
        try:
            connection.request("GET", path)
        except ConnectionRefusedError:
            return None
        return connection.getresponse().status


def test_a_hub_with_no_agents_is_healthy_and_ready(rig):
    rig.prepare()
    rig.start_role("hub")
    wait_until(lambda: http_status(rig, "/readyz") == 200, "the hub is ready")
    assert http_status(rig, "/healthz") == 200
    assert http_status(rig, "/nothing-here") == 404
    assert rig.status().sources["hq"]["state"] == "offline"


def start_on_terminal(rig, *words):
    """Starts a command with a terminal for stderr. What it draws there still lands in its log."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    process = rig.start(*words, stderr=terminal)
    os.close(terminal)

    def record():
        with contextlib.suppress(OSError), open(process.stderr_path, "ab", buffering=0) as log:
            while drawn := os.read(screen, 4096):
                log.write(drawn)
        os.close(screen)

    threading.Thread(target=record, daemon=True).start()
    return process


@pytest.mark.parametrize("words", ["run", "hub", "wait", "resync n"])
@pytest.mark.in_ci("run", "wait")
def test_a_load_shows_a_progress_bar_on_a_terminal_and_only_there(rig, proxy_to, words):
    rig.define(PINGS + "insert into ping select 'n', g from generate_series(1, 300000) g; analyze ping;", ping=BY_ZONE)
    proxy = proxy_to(rig.listen)
    rig.config["hub"]["address"] = str(proxy.port)
    if words == "resync n":
        rig.replicate()
    else:
        rig.prepare()
    proxy.bytes_per_second = 200_000
    rig.start_role(*{"hub": ROLES[1:], "wait": ["run"]}.get(words, []))

    watcher = start_on_terminal(rig, *words.split())
    wait_until(lambda: re.search(r"rows\b.*rows/s.*left", watcher.stderr) or watcher.status is not None,
               "the bar is drawn")
    proxy.bytes_per_second = math.inf
    rig.assert_exact()
    assert "rows/s" in watcher.stderr
    if words not in ("run", "hub"):
        watcher.finish()
    assert not [process.name for process in rig.processes if process is not watcher and "\r" in process.output]


def test_a_command_that_names_the_wrong_thing_is_refused_and_loads_nothing(rig):
    follow_hint(rig, rig.command("certs", "list", expect=1).stderr)
    rig.command("certs", "list")
    rig.replicate()
    loaded = row_versions(rig.north, "item")
    for words, said in (("resync n public.*", "wildcard public.*"),
                        ("resync n public.item public.other", "public.other is not replicated"),
                        ("discards --retry n s", "s is not the ID of a discard"),
                        ("explain public.*", "wildcard public.*"),
                        ("unprepare hq", "use --source"),
                        ("retire ../n", "../n is not a valid name")):
        assert said in rig.command(*words.split(), expect=2).stderr, words
    rig.assert_exact()
    assert row_versions(rig.north, "item") == loaded
    assert "has no unsettled discards" in rig.command("discards", "n").stdout
    assert re.match(r"NODE +STATE +EXPIRES.*\n(.*\n)*hub ", rig.command("certs", "list").stdout)
    assert "certs init" in rig.command("certs", "--help").stdout


def test_prepare_refuses_a_partition_that_is_listed_apart_from_its_table(rig):
    rig.define("""create table event (id int primary key) partition by hash (id);
                  create table event_0 partition of event for values with (modulus 1, remainder 0);""", event={})
    before = footprint(rig.source)
    for settings, said in (({}, "share the partition public.event_0"), ({"skip": True}, "cannot be skipped apart")):
        rig.tables["public.event_0"] = settings
        assert said in rig.command("prepare", expect=2).output
    assert footprint(rig.source) == before
