"""The operator's commands with a hub and its standby."""
import json
import re
import shutil
import signal
from contextlib import closing

import pytest
import yaml

from support.docs import examples
from support.host import Port, wait_until
from system.guides import follow_step
from system.pki import days_left, make_node
from system.rig import BY_ZONE, ITEMS, ROLES, ROLES_WITH_STANDBY, noise, row_versions
from system.web import get, metrics
from system.wire import WELCOME, Peer, dial, wait_for_line

GUIDE = "run-a-standby-hub.md"


@pytest.fixture(autouse=True)
def items(rig):
    rig.define(ITEMS, item=BY_ZONE)


def hub_of(rig, role):
    """Has `listen`, `http` and `data`."""
    return rig.standby if role == "standby" else rig


def status(rig, *words):
    return json.loads(rig.start("status", "--json", *words, program=rig.routine_binary()).finish(None).stdout or "{}")


def hub_states(rig):
    return {hub["address"]: hub["state"] for hub in status(rig).get("hubs", [])}


def settle(rig):
    """Returns the roles of the active hub and of the standby, once that is ready."""
    wait_until(lambda: sorted(hub_states(rig).values()) == ["active", "standby"], "the standby is ready")
    return ("hub", "standby") if hub_states(rig)[str(rig.listen)] == "active" else ("standby", "hub")


def replicate(rig):
    rig.add_standby()
    rig.replicate(ROLES_WITH_STANDBY)
    return settle(rig)


def start_hubs(rig):
    rig.add_standby()
    rig.command("certs", "init")
    rig.start_role("hub", "standby")
    wait_until(lambda: sorted(hub_states(rig).values()) == ["standby", "waiting"], "the hubs have met")


def refusal(rig, role, node):
    with Peer(rig, node, connection=dial(rig, hub_of(rig, role).listen)) as peer:
        return peer.refusal()


def move_south_north(rig):
    rig.config["spokes"]["n"]["vars"]["zone"] = "s"


def enrol(rig, token, site, expect=0):
    environment = {"TRAILHUB_CONFIG": "absent", "TRAILHUB_DATA_DIR": str(rig.directory / site)}
    return rig.start("enrol", token, environment=environment).finish(expect)


def test_the_guide_adds_a_standby_that_shares_every_command_and_raises_no_alarm(rig):
    rig.replicate(ROLES)
    versions = row_versions(rig.south, "item")
    assert len(yaml.safe_load(examples(f"docs/how-to/{GUIDE}", "yaml")[0])["hub"]["address"]) == 2
    rig.add_standby()
    assert "hub.address has changed" in rig.command("reload", "--hub", str(rig.listen), expect=2).stderr
    follow_step(rig, GUIDE, "## 2.")
    second_host = rig.directory / "second-host"
    second_host.mkdir()
    shutil.move(rig.directory / "standby.tar", second_host)
    follow_step(rig, GUIDE, "## 2.", block=1, directory=second_host)
    (second_host / "data").rename(rig.standby.data)
    rig.start_role("standby")
    for role in ROLES:
        rig.restart(role)
    rig.wait()
    active, standby = (hub_of(rig, role) for role in settle(rig))

    shown = examples(f"docs/how-to/{GUIDE}", "", after="The first line ends")[0]
    shown = shown.replace("hub1.example.com:7809", str(active.listen))
    shown = shown.replace("hub2.example.com:7809", str(standby.listen))
    assert shown.startswith("1 source") and follow_step(rig, GUIDE, "## 4.").stdout.startswith(shown)
    assert metrics(active).items() >= {"trailhub_hub_active": 1, "trailhub_other_hub_reachable": 1,
                                       "trailhub_other_hub_ready": 1}.items()
    assert metrics(standby)["trailhub_hub_active"] == 0 and not [name for name in metrics(standby) if "spoke" in name]
    overview = json.loads(get(standby, "/overview.json")[1])
    assert [hub["state"] for hub in overview["hubs"]] == ["standby", "active"]
    assert [notice["severity"] for notice in overview["notices"]] == ["note"]
    misdirected = rig.command("verify", "--hub", str(standby.listen), expect=1)
    assert f"work with the hub at {active.listen}" in misdirected.stderr

    move_south_north(rig)
    rig.standby.keeps_file = True
    assert "other sources or spokes" in rig.command("reload", expect=2).stderr
    rig.standby.keeps_file = False
    assert follow_step(rig, GUIDE, "## Run commands").stderr == ""
    assert all("has reloaded" in rig.roles[role].stderr for role in ("hub", "standby"))
    rig.assert_exact()
    assert row_versions(rig.south, "item") == versions

    rig.command("pause", "n", "-c", "second.yaml")
    rig.command("certs", "revoke", "spoke", "s")
    for role in ("hub", "standby"):
        assert (hub_of(rig, role).data / "hub/paused/spoke-n").exists()
        assert "was revoked" in refusal(rig, role, "spoke-s")


def test_a_command_names_the_hub_that_it_did_not_reach_and_that_hub_catches_up(rig):
    active, standby = replicate(rig)
    address = str(hub_of(rig, standby).listen)
    rig.roles[standby].kill()
    own_file = ("-c", "second.yaml") if active == "standby" else ()
    commands = [rig.start(*words, *own_file) for words in (("pause", "n"), ("certs", "revoke", "spoke", "s"))]
    for command in commands:
        assert f"holds on one hub, but the hub at {address} was not reached" in command.finish(1).stderr
    assert f"the hub at {address} has been unreachable" in rig.command("status", expect=1).stdout
    assert metrics(hub_of(rig, active))["trailhub_other_hub_reachable"] == 0

    # The standby comes back alone, and only the spoke can tell it of the pause.
    rig.roles[active].kill()
    rig.start_role(standby)
    rig.source.query("update item set qty = 0")
    rig.wait("s")
    rig.wait_for_state("spokes", "n", "paused")
    assert rig.north.value("select min(qty) from item") == 10
    assert "end of the pause holds on one hub" in rig.command("resume", "n", expect=1).stderr
    rig.assert_exact("n")

    rig.start_role(active)
    wait_for_line(rig.roles[standby], "has revoked the certificates of spoke s, as the other hub has")
    wait_for_line(rig.roles[active], "has resumed spoke n, as the other hub has")
    assert "was revoked" in refusal(rig, standby, "spoke-s")


@pytest.mark.slow
def test_wait_goes_on_across_a_failover_and_commands_pass_a_frozen_hub(rig):
    active, standby = replicate(rig)
    rig.command("pause", "n")
    rig.source.query("update item set qty = 0")
    waiting = rig.start("wait")
    wait_for_line(waiting, "the operator has paused spoke n")
    rig.roles[active].signal(signal.SIGSTOP)
    wait_until(lambda: hub_states(rig).get(str(hub_of(rig, standby).listen)) == "active", "the standby takes over")
    assert str(hub_of(rig, active).listen) in rig.command("resume", "n", expect=1).stderr
    waiting.finish()
    assert rig.north.value("select max(qty) from item") == 0
    for words in (("verify",), ("resync", "n"), ("discards", "n"), ("stats",), ("report", "n")):
        rig.command(*words, "-c", "second.yaml")

    move_south_north(rig)
    assert f"the hub at {hub_of(rig, active).listen} was not reached" in rig.command("reload").stderr
    rig.assert_exact()
    rig.roles[active].signal(signal.SIGCONT)
    wait_for_line(rig.roles[active], "has reloaded")
    settle(rig)
    rig.assert_exact()
    rig.command("status")


@pytest.mark.slow
def test_a_paused_capture_stays_paused_when_it_restarts_under_a_hub_that_missed_the_pause(rig):
    active, standby = replicate(rig)
    rig.roles[standby].kill()
    rig.command("pause", "hq", expect=1)
    for role in (active, "capture hq"):
        rig.roles[role].kill()
    rig.start_role(standby, "capture hq")
    wait_until(lambda: any(source.get("paused_by_operator") for source in status(rig).get("sources", [])),
               "the hub learns of the pause")
    rig.command("resume", "hq", expect=1)
    rig.source.query("update item set qty = 0")
    rig.assert_exact()


@pytest.mark.slow
def test_a_standby_purges_what_the_spokes_have_acknowledged_to_the_active_hub(rig):
    rig.use_small_segments(retain="0s")
    rig.define("create table page (id serial primary key, body text)", page={})
    _, standby = replicate(rig)

    def segments():
        return sorted(hub_of(rig, standby).data.glob("hub/trails/hq/*/spokes/n/*.trail"))

    rig.command("pause", "n")
    rig.source.script(f"insert into page (body) select {noise(200_000)};" * 6)
    wait_until(lambda: len(segments()) > 4, "the standby keeps the backlog")
    rig.command("resume", "n")
    rig.assert_exact()
    wait_until(lambda: len(segments()) <= 2, "the standby purges")


@pytest.mark.slow
def test_a_site_enrols_once_at_the_hub_that_made_its_token_and_both_refuse_its_old_key(rig):
    start_hubs(rig)
    shutil.copytree(rig.data / "certs/spoke-n", rig.data / "certs/old")
    token = rig.command("certs", "token", "spoke", "n", "-c", "second.yaml").stdout
    wait_until((rig.data / "certs/tokens/spoke-n").exists, "the first hub knows of the token")
    rig.roles["standby"].stop()
    failure = enrol(rig, token, "site", expect=1).stderr
    assert "works only with the other hub" in failure and str(rig.standby.listen) in failure
    rig.start_role("standby")
    rig.wait_for_log("standby", "listens on")
    assert f"with the hub at {rig.standby.listen};" in enrol(rig, token, "site").stdout

    wait_until(lambda: not (rig.data / "certs/spoke-n").exists(), "the first hub drops the replaced key")
    assert enrol(rig, token, "thief", expect=1).stderr.count("has been used") == 2
    shutil.copytree(rig.directory / "site/certs/spoke-n", rig.data / "certs/new")
    for role in ("hub", "standby"):
        assert "replaced by an enrolment" in refusal(rig, role, "old")
        with Peer(rig, "new", connection=dial(rig, hub_of(rig, role).listen)) as peer:
            peer.expect(WELCOME)


@pytest.mark.slow
def test_a_certificate_that_is_renewed_works_with_both_hubs(rig):
    rig.add_standby()
    rig.prepare()
    make_node(rig.data / "certs/spoke-n", rig.data / "certs/ca", days=(-300, 30))
    rig.start_role(*ROLES_WITH_STANDBY)
    wait_until(lambda: days_left(rig.data / "certs/spoke-n") > 300, "a hub renews it")
    rig.wait()
    active, _ = settle(rig)
    rig.roles[active].kill()
    rig.restart("spoke n")
    rig.source.query("update item set qty = 0")
    rig.assert_exact()
    assert status(rig)["expiring_certificates"] == []


@pytest.mark.slow
def test_a_retired_spoke_and_a_revoked_operator_are_gone_from_both_hubs(rig):
    start_hubs(rig)
    rig.command("pause", "s")
    del rig.config["spokes"]["s"]
    for role in ("hub", "standby"):
        rig.restart(role)
    wait_until(lambda: sorted(hub_states(rig).values()) == ["standby", "waiting"], "the hubs have met")
    rig.command("retire", "s")
    for hub in (rig, rig.standby):
        assert {path.parent.name for path in hub.data.glob("**/spoke-s")} == {"resumed", "revoked"}

    rig.command("certs", "revoke", "operator")
    assert len(re.findall("was revoked", rig.command("status", expect=1).stderr)) == 2


@pytest.mark.slow
def test_a_revocation_without_any_hub_fails_and_reaches_both_later(rig):
    start_hubs(rig)
    for role in ("hub", "standby"):
        rig.roles[role].stop()
    failure = rig.command("certs", "revoke", "spoke", "s", expect=1).stderr
    assert "stored only on this host" in failure and str(rig.standby.listen) in failure
    rig.start_role("hub", "standby")
    wait_for_line(rig.roles["standby"], "has revoked the certificates of spoke s")


@pytest.mark.slow
def test_a_hub_that_nobody_can_dial_is_still_linked_and_named(rig):
    """As behind NAT: its entry in hub.address leads nowhere from either hub."""
    rig.add_standby()
    with closing(Port()) as nowhere:
        rig.config["hub"]["address"][1] = str(nowhere)
        rig.command("certs", "init")
        rig.start_role("hub", "standby")
        wait_until(lambda: hub_states(rig).get(str(nowhere)) in ("standby", "waiting"), "the hubs have met")
        rig.command("pause", "n")
        own = status(rig, "--hub", str(rig.standby.listen))["hubs"]
        assert [(hub["address"], hub["answered"]) for hub in own] == [(str(nowhere), True), (str(rig.listen), False)]


@pytest.mark.slow
def test_two_addresses_of_one_hub_are_not_taken_for_a_standby(rig, proxy_to):
    rig.config["hub"]["address"] = [str(rig.listen), str(proxy_to(rig.listen).port)]
    rig.command("certs", "init")
    rig.start_role("hub")
    wait_until(lambda: "both entries of hub.address lead to this hub" in rig.command("status", expect=1).stdout,
               "status says so")
