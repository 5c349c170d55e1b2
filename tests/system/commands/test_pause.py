"""`pause` and `resume`."""
import json
import signal

import pytest

from support.host import wait_until
from system.bank import auditing, open_bank, trading
from system.hints import follow_hint
from system.rig import BY_ZONE, ITEMS, ROLES, row_versions
from system.web import get


@pytest.fixture(autouse=True)
def items(rig):
    rig.define(ITEMS, item=BY_ZONE)


def quantity(target):
    return target.value("select max(qty) from item")


def sessions(database):
    return database.value("select count(*) from pg_stat_activity where datname = current_database() "
                          "and pid <> pg_backend_pid() and backend_type = 'client backend'")


def slot_is_read(rig):
    return rig.source.value("select active from pg_replication_slots where database = current_database()")


def test_a_paused_spoke_writes_nothing_across_a_restart_and_is_named_by_other_commands(rig):
    rig.replicate()
    assert "trailhub resume spoke n" in rig.command("pause", "n").stdout
    assert sessions(rig.north) == 0
    assert rig.status().spokes["n"]["state"] == "paused"
    rig.source.query("update item set qty = 0")
    rig.restart()
    rig.assert_exact("s")
    rig.wait_for_state("spokes", "n", "paused")

    for words in ("verify", "resync n", "skip n", "discards --retry n"):
        assert "trailhub resume spoke n" in rig.command(*words.split(), expect=1).output
    assert "already" in rig.command("pause", "spoke", "n").stdout
    waiting = rig.start("wait")
    wait_until(lambda: "trailhub resume spoke n" in waiting.stderr, "wait names the spoke")
    assert quantity(rig.north) == 20

    follow_hint(rig, waiting.stderr)
    waiting.finish()
    assert waiting.stderr.count("resume") == 1 and quantity(rig.north) == 0
    assert "was not paused" in rig.command("resume", "n").stdout


def test_a_pause_does_not_hide_why_a_spoke_had_stopped(rig):
    rig.replicate()
    rig.north.query("alter table item add check (qty < 100)")
    rig.source.query("update item set qty = 31337 where id = 1")
    rig.wait(expect=1)
    rig.command("pause", "n")
    text = rig.command("status").stdout
    assert "spoke n paused: by the operator; it had stopped: UPDATE" in text and "31337" in text
    assert "31337" in rig.status().spokes["n"]["had_stopped"]
    assert "current error: UPDATE" in rig.command("report", "n").stdout
    page = get(rig, "/overview.json")[1]
    assert "it had stopped" in page and "31337" not in page


def test_a_pause_rolls_back_a_transaction_that_waits_for_a_lock(rig):
    rig.replicate()
    with rig.north.session() as holder:
        holder.query("begin; select from item where id = 2 for update")
        rig.source.query("update item set qty = 99")
        wait_until(lambda: rig.north.value("select count(*) from pg_stat_activity where wait_event_type = 'Lock' "
                                           "and datname = current_database()"), "the spoke waits for the lock")
        rig.command("pause", "n")
        assert sessions(rig.north) == 1
        holder.query("commit")
    assert quantity(rig.north) == 20
    rig.command("resume", "n")
    rig.assert_exact()


def test_pauses_under_traffic_lose_nothing_and_cause_no_load(rig):
    open_bank(rig)
    rig.replicate()
    charter = row_versions(rig.north, "charter")
    with trading(rig, seed=1) as traffic, auditing(rig):
        for name in ("n", "hq") * 2:
            traffic.wait_for(20)
            rig.command("pause", name)
            rig.command("trail", "dump", "capture", "hq")
            rig.command("resume", name)
    rig.assert_exact()
    assert row_versions(rig.north, "charter") == charter


def test_an_agent_that_is_offline_or_hangs_pauses_when_it_is_back(rig):
    rig.replicate(ROLES)
    rig.roles["spoke n"].stop()
    rig.wait_for_state("spokes", "n", "offline")
    assert "offline" in rig.command("pause", "n").stdout
    rig.roles["spoke s"].signal(signal.SIGSTOP)
    pausing = rig.start("pause", "s")
    rig.wait_for_log("hub", "has paused spoke s")
    assert "has recorded the request" in rig.command("pause", "--timeout", "2", "s", expect=1).stderr
    assert ("spoke s paused: by the operator, but it has not answered yet\nhint: trailhub resume spoke s\n"
            in rig.command("status").stdout)
    assert pausing.status is None
    rig.roles["spoke s"].signal(signal.SIGCONT)
    pausing.finish()

    rig.source.query("update item set qty = 0")
    rig.start_role("spoke n")
    rig.wait_for_log("spoke n", "pauses")
    rig.command("resume", "s")
    rig.assert_exact("s")
    assert quantity(rig.north) == 20 and sessions(rig.north) == 0


def test_a_paused_capture_stays_paused_without_a_hub_and_reports_the_wal(rig):
    rig.replicate(ROLES)
    assert "WAL" in rig.command("pause", "hq").stdout
    rig.source.query("update item set qty = 0")
    rig.roles["hub"].stop()
    rig.restart("capture hq")
    wait_until(lambda: rig.status().sources.get("hq", {}).get("wal_held_bytes"), "status shows the WAL that is held")
    capture = rig.status().sources["hq"]
    assert (capture["state"], capture["lag_seconds"], capture["lag_level"]) == ("paused", None, None)
    assert capture["trail_bytes"] > 0 and not slot_is_read(rig)
    assert "-  -\n\ncapture hq paused: by the operator\nhint: " in rig.command("status", expect=1).stdout

    rig.start_role("hub")
    rig.wait_for_log("capture hq", "has reached the hub")
    for words in ("verify", "resync n"):
        assert "trailhub resume capture hq" in rig.command(*words.split(), expect=1).output
    rig.config["spokes"]["n"]["vars"]["zone"] = "s"
    assert "trailhub resume capture hq" in rig.command("reload").stderr
    waiting = rig.start("wait")
    wait_until(lambda: "trailhub resume capture hq" in waiting.stderr, "wait names the capture")
    assert quantity(rig.north) == 20

    follow_hint(rig, waiting.stderr)
    waiting.finish()
    rig.assert_exact()
    assert not (rig.data / "capture/hq/paused").exists()


@pytest.mark.slow
def test_a_paused_capture_reports_the_loss_of_its_slot(rig):
    rig.replicate()
    rig.command("pause", "hq")
    wait_until(lambda: not slot_is_read(rig), "the slot is free")
    rig.source.query("select pg_drop_replication_slot(slot_name) from pg_replication_slots "
                     "where database = current_database()")
    rig.wait_for_state("sources", "hq", "stopped")
    text = rig.command("status", expect=1).stdout
    assert all(part in text for part in ("has been dropped", "prepare --reset", "trailhub resume capture hq"))
    assert "has been dropped" in rig.wait(expect=1).stderr
    assert rig.roles["run"].stderr.count("has been dropped") == 1

    follow_hint(rig, text, start="to start over")
    rig.wait_for_state("sources", "hq", "paused")
    follow_hint(rig, text, start="trailhub resume")
    rig.assert_exact()


def test_names_are_resolved_by_the_hub_and_a_pause_ends_with_its_spoke(rig):
    def start_hub():
        rig.start_role("hub")
        rig.wait_for_log("hub", "listens on")

    def is_paused(name):
        return json.loads(rig.command("report", "--json", "spoke", name).stdout)["paused"]

    spokes = rig.config["spokes"]
    spokes["hq"] = spokes["north"] = spokes["n"]
    rig.command("certs", "init")
    start_hub()
    assert "`capture hq` or `spoke hq`" in rig.command("pause", "hq", expect=2).stderr
    assert "did you mean north" in rig.command("pause", "nort", expect=2).stderr
    for words in ("pause hub", "pause n s", "resume capture n"):
        assert rig.command(*words.split(), expect=2).stderr
    for name in ("hq", "north", "n", "s"):
        rig.command("pause", "spoke", name)

    del spokes["north"]
    rig.roles["hub"].stop()
    del spokes["s"]
    rig.command("retire", "s")
    spokes["s"] = spokes["n"]
    start_hub()
    assert not is_paused("s") and is_paused("hq")
    assert {path.name for path in (rig.data / "hub/paused").iterdir()} == {"spoke-hq", "spoke-n"}


def test_a_spoke_that_a_reload_removes_and_adds_again_is_not_paused(rig):
    rig.replicate()
    rig.command("pause", "n")
    settings = rig.config["spokes"].pop("n")
    rig.reload()
    rig.config["spokes"]["n"] = settings
    rig.reload()
    rig.source.query("update item set qty = 0")
    rig.assert_exact()
