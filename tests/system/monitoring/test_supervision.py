"""What a service manager or a container's probe learns from a daemon."""
import secrets
import signal
import socket
from contextlib import closing

import pytest

from support.host import LOOPBACK, PATIENCE_SECONDS, Port, wait_until
from system.rig import BY_ZONE, ITEMS


@pytest.fixture(params=["path", "abstract"])
def name(request, rig):
    return str(rig.directory / "socket") if request.param == "path" else f"@trailhub-{secrets.token_hex(8)}"


@pytest.fixture
def manager(name):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind(name.replace("@", "\0"))
        receiver.settimeout(PATIENCE_SECONDS)
        yield receiver


def health(rig, name, *words):
    environment = {"TRAILHUB_HEALTH_SOCKET": name, "TRAILHUB_CONFIG": "absent.yaml"}
    return rig.start("health", *words, environment=environment).finish(None)


def test_a_hub_is_ready_once_it_listens_and_feeds_the_watchdog_until_it_stops(rig, name, manager):
    rig.define(ITEMS, item=BY_ZONE)
    rig.command("certs", "init")
    hub = rig.start("hub", environment={"NOTIFY_SOCKET": name, "WATCHDOG_USEC": "100000"})
    assert manager.recv(100) == b"READY=1"
    socket.create_connection((LOOPBACK, rig.listen.number)).close()
    assert [manager.recv(100) for _ in range(3)] == [b"WATCHDOG=1"] * 3
    hub.signal(signal.SIGTERM)
    assert set(iter(lambda: manager.recv(100), b"STOPPING=1")) <= {b"WATCHDOG=1"}
    hub.finish()


@pytest.mark.parametrize("name", ["path"], indirect=True)
def test_nothing_is_sent_by_a_daemon_that_cannot_start_or_to_the_watchdog_of_another(rig, name, manager):
    rig.define(ITEMS, item=BY_ZONE)
    environment = {"NOTIFY_SOCKET": name, "WATCHDOG_USEC": "2000", "WATCHDOG_PID": "1"}
    assert "certs init" in rig.start("hub", environment=environment).finish(1).stderr
    rig.command("certs", "init")
    hub = rig.start("hub", environment=environment)
    assert manager.recv(100) == b"READY=1"
    assert rig.status().spokes
    hub.stop()
    assert manager.recv(100) == b"STOPPING=1"


def test_a_spoke_is_healthy_without_hub_or_database_while_its_event_loop_runs(rig, name):
    with closing(Port()) as nobody:
        rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(nobody)
        environment = {"TRAILHUB_HEALTH_SOCKET": name, "NOTIFY_SOCKET": str(rig.directory / "absent")}
        spoke = rig.start("spoke", "n", environment=environment)
        wait_until(lambda: health(rig, name).status == 0, "it answers")
        assert "cannot notify its service manager" in spoke.stderr
        assert "already in use" in rig.start("spoke", "s", environment=environment).finish(1).stderr

        spoke.signal(signal.SIGSTOP)
        wait_until(lambda: "not answer within 0.1 s" in health(rig, name, "--timeout", "0.1").stderr, "it is silent")
        spoke.kill()
        dead = health(rig, name)
        assert dead.status == 1 and "no daemon answers" in dead.stderr

        spoke = rig.start("spoke", "n", environment=environment)
        wait_until(lambda: health(rig, name).status == 0, "its successor answers")
        spoke.stop()
    assert not (rig.directory / "socket").exists()


def test_a_wrong_name_for_the_health_socket_is_refused_and_harms_no_file(rig):
    for name, cause in (("", "is not set"), ("relative", "absolute path"), ("/" + "x" * 107, "at most 107 bytes")):
        refusal = health(rig, name)
        assert refusal.status == 2 and cause in refusal.stderr
    precious = rig.directory / "precious"
    precious.write_text("kept")
    rig.start("spoke", "n", environment={"TRAILHUB_HEALTH_SOCKET": str(precious)}).finish(1)
    assert precious.read_text() == "kept"
