"""`report`, and the log as JSON."""
import json
import signal
from datetime import datetime

import pytest

from system.rig import BY_ZONE, ITEMS, ROLES


@pytest.fixture(autouse=True)
def items(rig):
    rig.define(ITEMS, item=BY_ZONE)


def report(rig, *words):
    return json.loads(rig.command("report", "--json", *words).stdout)


def objects_in(process):
    objects = [json.loads(line) for line in process.stderr.splitlines()]
    for each in objects:
        assert list(each) == ["time", "level", "role", "name", "message", "hints"]
        assert datetime.fromisoformat(each["time"]).tzname() == "UTC"
    return objects


def stop_north(rig):
    rig.north.query("delete from item where id = 1")
    rig.source.query("update item set qty = 0")
    rig.wait(expect=1)


def test_a_remote_spokes_error_is_reported_also_while_it_hangs_and_once_it_is_gone(rig):
    rig.replicate(ROLES)
    stop_north(rig)
    found = report(rig, "n")
    (error,) = [event for event in found["events"] if event["level"] == "error"]
    assert (error["role"], error["name"]) == ("spoke", "n") and "public.item" in error["message"] and error["hints"]
    assert not found["offline"] and "public.item" in found["errors"][0]
    assert "capture hq streams from" in rig.command("report", "hq").stdout

    rig.roles["spoke n"].signal(signal.SIGSTOP)
    assert "hub has a link to spoke n" in rig.command("report", "n", "--timeout", "2", expect=1).stdout
    rig.roles["spoke n"].kill()
    rig.wait_for_state("spokes", "n", "offline")
    text = rig.command("report", "n").stdout
    assert "is offline" in text and "hub has lost its link to spoke n" in text and "its last error: " in text
    assert "spoke s" not in text


def test_roles_that_share_a_process_log_json_and_report_only_their_own_events(rig):
    rig.prepare()
    passwords = rig.directory / "passwords"
    passwords.touch()
    passwords.chmod(0o644)
    run = rig.start("run", "--log-format", "json", environment={"PGPASSFILE": str(passwords)})
    rig.wait()
    stop_north(rig)
    assert {event["name"] for event in report(rig, "s")["events"]} == {"s", None}
    assert any(event["message"].startswith("listens on") for event in report(rig, "hub")["events"])

    run.stop()
    objects = objects_in(run)
    assert {(each["role"], each["name"]) for each in objects} == {
        ("hub", None), ("capture", "hq"), ("spoke", "n"), ("spoke", "s"), ("trailhub", None)}
    assert any("password file" in each["message"] for each in objects)
    assert any(each["level"] == "error" and each["hints"] for each in objects)


def test_a_daemons_fatal_error_is_json_too(rig):
    assert "text or json" in rig.command("hub", "--log-format", "xml", expect=2).stderr
    for words, status in (("hub", 1), ("hub -c nothing.yaml", 2), ("spoke", 2), ("run --no-such-option", 2)):
        (fatal,) = objects_in(rig.command(*words.split(), "--log-format=json", expect=status))
        assert fatal["level"] == "error"
    rig.environment["TRAILHUB_LOG_FORMAT"] = "json"
    assert objects_in(rig.command("capture", "nobody", expect=2))
    assert not rig.command("capture", "nobody", "--log-format", "text", expect=2).stderr.startswith("{")
    assert not rig.command("status", expect=1).stderr.startswith("{")
