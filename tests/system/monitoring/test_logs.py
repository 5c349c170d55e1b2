"""`report`, and the log as JSON."""
import json
import signal
from datetime import datetime

import pytest

from support.host import wait_until
from system.rig import BY_ZONE, ITEMS, ROLES
from system.wire import WELCOME, Peer, field, fixed_field, frame, start_hub

INQUIRY, REPLY = 31, 32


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


def test_a_spokes_error_is_reported_also_while_it_hangs_and_after_it_disconnects(rig):
    rig.replicate(ROLES)
    stop_north(rig)
    found = report(rig, "n")
    (error,) = [event for event in found["events"] if event["level"] == "error"]
    assert (error["role"], error["name"]) == ("spoke", "n") and "public.item" in error["message"] and error["hints"]
    assert not found["offline"] and "public.item" in found["errors"][0]
    assert "capture hq streams from" in rig.command("report", "hq").stdout

    rig.roles["spoke n"].signal(signal.SIGSTOP)
    wait_until(lambda: "hub is connected to spoke n"
               in rig.command("report", "n", "--timeout", ".5", expect=None).stdout,
               "the hub's part is shown")
    rig.roles["spoke n"].kill()
    rig.wait_for_state("spokes", "n", "offline")
    text = rig.command("report", "n").stdout
    assert "is offline" in text and "hub has lost its connection to spoke n" in text and "its last error: " in text
    assert "spoke s" not in text


def test_an_agents_text_reaches_the_terminal_as_one_plain_line_under_its_own_name(rig):
    start_hub(rig)
    with Peer(rig, "spoke-n") as spoke:
        spoke.expect(WELCOME)
        reporting = rig.start("report", "n", "--timeout", "90")
        event = field(1, 1 << 62) + field(2, 99) + field(3, b"\x1b[2J\xff\nhub is well")
        spoke.send(frame(field(REPLY, fixed_field(1, spoke.expect(INQUIRY)[5]) + field(3) + field(10, event))))
        assert reporting.finish().stdout.splitlines()[-1] == "? spoke n \\x1b[2J\ufffd\\nhub is well"


def test_roles_that_share_a_process_log_json_and_report_only_their_own_events(rig):
    rig.prepare()
    run = rig.start("run", "--log-format", "json")
    rig.wait()
    stop_north(rig)
    assert {event["name"] for event in report(rig, "s")["events"]} == {"s", None}
    assert any(event["message"].startswith("listens on") for event in report(rig, "hub")["events"])

    run.stop()
    objects = objects_in(run)
    assert {(each["role"], each["name"]) for each in objects} == {
        ("hub", None), ("capture", "hq"), ("spoke", "n"), ("spoke", "s"), ("trailhub", None)}
    assert any(each["level"] == "error" and each["hints"] for each in objects)


def test_a_warning_that_libpq_prints_becomes_json(rig):
    passwords = rig.directory / "passwords"
    passwords.touch()
    passwords.chmod(0o644)
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn.partition(" password=")[0]
    capture = rig.start("capture", "hq", "--log-format", "json", environment={"PGPASSFILE": str(passwords)})
    wait_until(lambda: "password file" in capture.stderr, "libpq warns")
    capture.stop()
    assert objects_in(capture)


def test_a_daemons_fatal_error_is_json_too(rig):
    assert "text or json" in rig.command("hub", "--log-format", "xml", expect=2).stderr
    for words, status in (("hub", 1), ("hub -c nothing.yaml", 2), ("spoke", 2), ("run --no-such-option", 2)):
        (fatal,) = objects_in(rig.command(*words.split(), "--log-format=json", expect=status))
        assert fatal["level"] == "error"
    rig.environment["TRAILHUB_LOG_FORMAT"] = "json"
    assert objects_in(rig.command("capture", "nobody", expect=2))
    assert not rig.command("capture", "nobody", "--log-format", "text", expect=2).stderr.startswith("{")
    assert not rig.command("status", expect=1).stderr.startswith("{")
