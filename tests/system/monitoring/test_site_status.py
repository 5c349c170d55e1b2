"""A site runs `status` with its own certificate."""
import json
import shutil

import pytest

from system.rig import BY_ZONE, ITEMS
from system.wire import HELLO, STATUS, STATUS_REQUEST, SUBSCRIBE, WAIT, Peer, field, frame

AS_COMMAND = frame(field(HELLO, field(1, 2) + field(90, 1)))


def test_a_site_sees_itself_and_nothing_else(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.config["spokes"]["faraway"] = rig.config["spokes"].pop("s")
    rig.spokes["faraway"] = rig.spokes.pop("s")
    rig.prepare()
    rig.start_role("hub", "capture hq", "spoke faraway")
    rig.wait("faraway")
    site = {"TRAILHUB_CONFIG": "absent.yaml", "TRAILHUB_HUB": str(rig.listen), "TRAILHUB_DATA_DIR": "site"}

    def at_site(*words, expect=0):
        return rig.start(*words, environment=site).finish(expect)

    at_site("enrol", rig.command("certs", "token", "spoke", "n").stdout.split()[0])
    agent = rig.start("spoke", "n", "--dsn", rig.north.dsn, environment=site)
    rig.wait()
    rig.south.query("delete from item")
    rig.source.query("update item set qty = 0")
    rig.wait_for_state("spokes", "faraway", "stopped")
    report = json.loads((answer := at_site("status", "--json")).stdout)
    assert [(spoke["name"], spoke["state"]) for spoke in report["spokes"]] == [("n", "streaming")]
    assert "faraway" not in answer.output and "wal_held" not in answer.output
    assert "1 source: 1 healthy; 1 spoke: 1 healthy" in at_site("status").stdout
    assert "no certificate of the operator or of spoke faraway" in at_site("status", "faraway", expect=2).stderr
    assert "faraway" not in at_site("stats", expect=1).output
    assert "no connection" not in agent.stderr and "lost its connection to spoke n" not in rig.roles["hub"].stderr
    assert "faraway" not in rig.command("status", "n").stdout

    shutil.copytree(rig.directory / "site/certs/spoke-n", rig.data / "certs/spoke-n", dirs_exist_ok=True)
    with Peer(rig, "spoke-n", AS_COMMAND) as peer:
        peer.send(frame(field(STATUS_REQUEST, field(1, b"faraway") + field(2, 1))))
        peer.expect(STATUS)
        assert b"faraway" not in peer.received
    for request in (WAIT, SUBSCRIBE):
        with Peer(rig, "spoke-n", AS_COMMAND) as peer:
            peer.send(frame(field(request)))
            assert "is not allowed" in peer.refusal()

    rig.roles["capture hq"].stop()
    rig.wait_for_state("sources", "hq", "offline")
    assert "capture hq offline: the cause is not at this site" in at_site("status", expect=1).stdout
    rig.command("certs", "revoke", "spoke", "n")
    assert "revoked" in at_site("status", expect=1).stderr
    rig.roles["hub"].stop()
    (spoke,) = json.loads(at_site("status", "--json", expect=1).stdout)["spokes"]
    assert spoke["state"] == "offline" and str(rig.listen) in spoke["error"]
    assert "keeps its rows" in at_site("status", expect=1).stderr


@pytest.mark.slow
def test_a_site_with_a_configuration_sees_its_own_error_and_names_one_of_its_spokes(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    for node in ("spoke-n", "spoke-s"):
        shutil.copytree(rig.data / "certs" / node, rig.directory / "site/certs" / node)
    rig.north.query("delete from item")
    rig.source.query("update item set qty = 0")
    rig.wait_for_state("spokes", "n", "stopped")
    assert "several spokes" in rig.command("status", "--data-dir", "site", expect=2).stderr
    assert "matched no row" in rig.command("status", "--data-dir", "site", "n", expect=1).stdout
    assert "matched no row" not in rig.command("status", "--data-dir", "site", "s").stdout
    assert "no spoke nobody" in rig.command("status", "nobody", expect=2).stderr


@pytest.mark.slow
def test_a_site_and_explain_find_the_active_one_of_two_hubs(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.add_standby()
    rig.replicate(("hub", "standby", "capture hq", "spoke n", "spoke s"))
    shutil.copytree(rig.data / "certs/spoke-n", rig.directory / "site/certs/spoke-n")
    rig.roles["hub"].kill()
    rig.wait()
    report = json.loads(rig.command("status", "--json", "--data-dir", "site").stdout)
    assert [(spoke["name"], spoke["state"]) for spoke in report["spokes"]] == [("n", "streaming")]
    found = json.loads(rig.command("explain", "--json", "public.item", "id=1").stdout)
    assert [spoke["has"] for spoke in found["spokes"]] == [True, False]
