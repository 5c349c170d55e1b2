"""Issuing, enrolling, renewing, revoking and retiring. test_access.py has what a certificate allows."""
import base64
import contextlib
import json
import shlex
import shutil
import socket
import ssl
import time

import pytest

from support.deployment import Deployment
from support.docs import examples
from support.host import LOOPBACK, wait_until
from system import pki
from system.hints import follow_hint
from system.rig import BY_ZONE, ITEMS, ROLES, row_versions
from system.wire import (CERTIFICATE, ENROLMENT, REPORT, REVOCATION, STATUS_REQUEST, WELCOME, Peer, dial_tls, field,
                         frame, greeting, parse, start_hub, subscription, tls_context, wait_for_line)

NODES = ("hub", "operator", "capture-hq", "spoke-n", "spoke-s")


@pytest.fixture(autouse=True)
def items(rig):
    rig.define(ITEMS, item=BY_ZONE)


def at_site(rig, *words, site="site"):
    return rig.start(*words, environment={"TRAILHUB_CONFIG": "absent", "TRAILHUB_DATA_DIR": str(rig.directory / site)})


def start_site(rig):
    return at_site(rig, "spoke", "n", "--hub", str(rig.listen), "--dsn", rig.north.dsn)


def token(rig, *words):
    return rig.command("certs", "token", *(words or ("spoke", "n"))).stdout.strip()


def enrol_as_told(rig, message):
    follow_hint(rig, message)
    at_site(rig, "enrol", rig.processes[-1].stdout).finish()


def listed(rig):
    return {row["node"]: row for row in json.loads(rig.command("certs", "list", "--json").stdout)["certificates"]}


def expiring(rig):
    return [each["node"] for each in json.loads(rig.command("status", "--json", expect=None).stdout)
            ["expiring_certificates"]]


def follow(rig, page, step, words):
    """Runs the commands of that step of a guide for spoke n, and returns the last."""
    names = {"eu": "n", "asia": "n", "hub.example.com:7809": str(rig.listen)}
    for line in examples(f"docs/how-to/{page}", "sh", after=step)[0].splitlines():
        program, *command = [(names | words).get(word, word) for word in shlex.split(line)]
        if program == "export":
            rig.environment[command[0].partition("=")[0]] = rig.north.dsn
            continue
        process = rig.start(*command) if command[0] == "certs" else at_site(rig, *command)
        if command[0] != "spoke":
            process.finish()
    rig.environment.pop("TRAILHUB_DSN", None)
    return process


def test_the_page_enrols_a_site_and_replaces_its_lost_key_without_a_load(rig):
    rig.prepare()
    rig.start_role("hub", "capture hq", "spoke s")
    rig.wait_for_log("hub", "listens on")
    spare = shutil.copytree(rig.data / "certs/spoke-n", rig.data / "certs/spare")
    first = follow(rig, "add-a-site.md", "Create a token", {}).stdout.strip()
    assert listed(rig)["spoke n"]["token_expires"]
    site = follow(rig, "add-a-site.md", "Enrol the site", {"TOKEN": first})
    rig.assert_exact()
    versions = row_versions(rig.north, "item")
    own = rig.directory / "site/certs/spoke-n"
    key = (own / "tls.key").read_text()
    assert [path.name for path in own.parent.iterdir()] == ["spoke-n"] and (own / "tls.key").stat().st_mode & 0o77 == 0
    assert not [path for path in rig.data.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]
    assert listed(rig)["spoke n"].items() >= {"state": "valid", "key": "elsewhere", "token_expires": None}.items()
    assert "through the hub" in rig.command("certs", "renew", "spoke", "n", expect=1).stderr
    assert "stays valid" in rig.command("certs", "token", "spoke", "n").stderr
    stolen = shutil.copytree(own, rig.data / "certs/stolen")

    second = follow(rig, "manage-certificates.md", "Revoke the certificate", {}).stdout.strip()
    wait_for_line(site, "spoke n has no connection", "was revoked at")
    rig.source.query("insert into item values (5, 'n', 50), (6, 's', 60)")
    rig.assert_exact("s")
    assert rig.north.value("select count(*) from item") == 2
    at_site(rig, "enrol", second).finish()
    rig.assert_exact()
    assert site.stderr.count("was revoked at") == 1
    assert (own / "tls.key").read_text() != key and row_versions(rig.north, "item", "id < 5") == versions
    site.stop()
    rig.restart("hub")
    rig.wait_for_log("hub", "listens on")
    for old in (stolen.name, spare.name):
        with Peer(rig, old) as peer:
            assert "was revoked" in peer.refusal()
    assert not any(secret[-40:] in process.stderr for process in rig.processes for secret in (first, second))


def test_a_token_works_once_and_only_while_it_is_the_newest_unexpired_and_unrevoked(rig):
    hub = start_hub(rig)
    brief = token(rig, "spoke-s", "--valid", "1s")
    made = time.time()
    replaced, good, revoked = token(rig), token(rig), token(rig, "capture", "hq")
    rig.command("certs", "revoke", "capture", "hq")
    at_site(rig, "enrol", f" {good[:40]}\r\n{good[40:]}\n").finish()
    kept = (rig.directory / "site/certs/spoke-n/tls.key").read_text()
    wait_until(lambda: time.time() > made + 1, "the token has expired")
    for text, cause in ((good, "has been used"), (replaced, "has been replaced"), (revoked, "has been revoked"),
                        (brief, "has expired")):
        refusal = at_site(rig, "enrol", text).finish(1).stderr
        assert cause in refusal
        wait_for_line(hub, f"refused guest at {LOOPBACK}", cause)
    assert [key.read_text() for key in (rig.directory / "site").rglob("tls.key")] == [kept]
    for text in (good[:-12], "nonsense"):
        assert "token is incomplete" in at_site(rig, "enrol", text).finish(2).stderr
    enrol_as_told(rig, refusal)


def test_an_enrolment_ends_the_agents_earlier_keys_and_their_connections(rig):
    start_hub(rig)
    spare = shutil.copytree(rig.data / "certs/spoke-n", rig.data / "certs/spare")
    with Peer(rig, spare.name) as peer:
        peer.expect(WELCOME)
        at_site(rig, "enrol", token(rig)).finish()
        assert "replaced by an enrolment" in peer.refusal()
    first = shutil.copytree(rig.directory / "site/certs/spoke-n", rig.data / "certs/first")
    at_site(rig, "enrol", token(rig)).finish()
    for old in (spare, first):
        with Peer(rig, old.name) as peer:
            refusal = peer.refusal()
            assert "replaced by an enrolment" in refusal
    enrol_as_told(rig, refusal)
    newest = shutil.copytree(rig.directory / "site/certs/spoke-n", rig.data / "certs/newest")
    with Peer(rig, newest.name) as peer:
        peer.expect(WELCOME)


def enrolment(text, key, node=None):
    invitation = parse(base64.b64decode(text.partition(".")[2]))
    return frame(field(ENROLMENT, field(1, node or invitation[3]) + field(2, invitation[4]) + field(3, key)))


def test_a_token_is_for_one_node_and_its_answer_may_be_lost(rig):
    rig.command("certs", "init")
    text = token(rig)
    assert "try again" in at_site(rig, "enrol", text).finish(1).stderr
    public = pki.openssl("pkey", "-pubout", "-in", rig.directory / "site/certs/.enrolling-spoke-n/tls.key")
    key = base64.b64decode("".join(public.splitlines()[1:-1]))
    start_hub(rig)
    for role, name in ((b"operator", b"operator"), (b"spoke", b"s"), (b"spoke", b"../tokens/spoke-n")):
        with Peer(rig, None, greeting() + enrolment(text, key, field(1, role) + field(2, name))) as guest:
            assert guest.refusal() and b"CERTIFICATE" not in guest.received
    with Peer(rig, None, greeting() + enrolment(text, key)) as guest:
        guest.expect(CERTIFICATE)
    at_site(rig, "enrol", text).finish()


def test_a_site_shows_its_token_to_no_other_hub(rig):
    rig.command("certs", "init")
    text = token(rig)
    with contextlib.closing(Deployment(rig.binary)) as stranger, \
            socket.create_server((LOOPBACK, rig.listen.number)) as listener:
        stranger.command("certs", "init")
        for certificate in (stranger.data / "certs/hub", rig.data / "certs/spoke-s"):
            site = at_site(rig, "enrol", text)
            with pytest.raises((ssl.SSLError, ConnectionError)):
                tls_context(ssl.PROTOCOL_TLS_SERVER, certificate).wrap_socket(listener.accept()[0], server_side=True)
            assert "not the hub that the token names" in site.finish(1).stderr


def test_a_peer_without_a_certificate_may_only_enrol_and_only_while_the_hub_has_the_key(rig):
    start_hub(rig)
    revocation = frame(field(REVOCATION, field(1, field(1, b"spoke") + field(2, b"s")) + field(2, 1 << 35)))
    for request in (frame(field(STATUS_REQUEST)), subscription(1), frame(field(REPORT, field(1, b"hq"))), revocation):
        with Peer(rig, None, greeting() + request) as guest:
            assert "may only enrol" in guest.refusal()
    with Peer(rig, "spoke-n", greeting() + revocation) as spoke:
        assert "revocation is not allowed" in spoke.refusal()
    text = token(rig)
    (rig.data / "certs/ca/ca.key").unlink()
    with pytest.raises((ssl.SSLError, ConnectionError)), dial_tls(rig, None) as link:
        link.recv(1)
    assert "enrolment is off" in at_site(rig, "enrol", text).finish(1).stderr
    assert "enrolment is off" in rig.command("certs", "token", "spoke", "n", expect=1).stderr


def age(rig, *nodes, days=(-80, 10)):
    for node in nodes:
        pki.make_node(rig.data / "certs" / node, rig.data / "certs/ca", days)


def test_certificates_that_are_due_are_renewed_over_the_connection_for_the_same_time(rig):
    rig.prepare()
    age(rig, "operator", "capture-hq", "spoke-n")
    age(rig, "hub", days=(-91, -1))
    age(rig, "spoke-s", days=(-50, 40))
    site = rig.directory / "site/certs/spoke-n"
    shutil.copytree(rig.data / "certs/spoke-n", site)
    rig.start_role("hub", "capture hq", "spoke s")
    wait_for_line(start_site(rig), "has renewed its certificate")
    rig.assert_exact()
    assert [pki.days_left(rig.data / "certs" / node) for node in NODES] == [90, 90, 90, 10, 40]
    assert pki.days_left(site) == 90 and expiring(rig) == []
    rig.restart("hub")
    rig.assert_exact()
    assert listed(rig)["spoke n"]["state"] == "valid"


def test_a_connection_ends_when_its_certificate_expires(rig):
    start_hub(rig)
    age(rig, "spoke-n", days=(-1, 6 / 86400))
    end = time.time() + 7
    (rig.data / "certs/ca/ca.key").unlink()
    with Peer(rig, "spoke-n") as peer:
        peer.expect(WELCOME)
        wait_until(lambda: time.time() > end, "the certificate has expired")
        rig.command("certs", "revoke", "spoke", "s")  # has the hub review its links at once
        assert "expired at" in peer.refusal()


def test_without_the_key_status_warns_and_renew_fixes_it(rig):
    rig.prepare()
    age(rig, "hub", "spoke-n")
    age(rig, "spoke-s", days=(-91, -1))
    key, safe = rig.data / "certs/ca/ca.key", rig.directory / "ca.key"
    key.rename(safe)
    rig.start_role(*ROLES)
    rig.wait("n")
    assert expiring(rig) == ["hub", "spoke n", "spoke s"]
    text = rig.command("status", expect=1).stdout
    assert "certificate of spoke n expires at" in text and "certificate of spoke s expired at" in text
    assert [listed(rig)[node]["state"] for node in ("operator", "hub", "spoke s")] == ["valid", "expiring", "expired"]
    assert "has no ca.key" in rig.command("certs", "renew", expect=1).stderr
    safe.rename(key)
    assert rig.command("certs", "renew", "--valid", "200d").stdout.count("renewed") == len(NODES)
    key.unlink()
    rig.restart("spoke n")
    rig.assert_exact()
    assert expiring(rig) == [] and pki.days_left(rig.data / "certs/hub") == 200


def test_issue_replaces_only_what_is_revoked_and_renew_does_not_undo_that(rig):
    start_hub(rig).stop()
    refusal = rig.command("certs", "issue", "spoke", "n", expect=1).stderr
    for words, cause in (("revoke spoke nn", "did you mean n"), ("issue spoke nn", "did you mean n"),
                         ("revoke hub", "cannot be revoked"), ("issue n", "spoke NAME"), ("token hub", "itself"),
                         ("renew --valid 1h", "at least 1d"), ("lsit", "did you mean certs list")):
        assert cause in rig.command("certs", *words.split(), expect=2).stderr
    assert follow_hint(rig, refusal) == ["trailhub certs renew spoke n", "trailhub certs revoke spoke n"]
    assert "cannot reach the hub" in rig.processes[-1].stderr
    assert "was revoked" in rig.command("certs", "renew", "spoke", "n", expect=1).stderr
    assert "spoke-n" not in rig.command("certs", "renew").stdout and listed(rig)["spoke n"]["state"] == "revoked"
    start_hub(rig)
    with Peer(rig, "spoke-n") as peer:
        assert "was revoked" in peer.refusal()
    rig.command("certs", "issue", "spoke", "n", "--valid", "30d")
    rig.command("certs", "renew", "spoke", "n")
    with Peer(rig, "spoke-n") as peer:
        peer.expect(WELCOME)
    assert pki.days_left(rig.data / "certs/spoke-n") == 30
    rig.command("certs", "revoke", "operator")
    assert follow_hint(rig, rig.command("status", expect=1).stderr) == ["trailhub certs issue operator"]
    assert rig.status().spokes


@pytest.mark.parametrize("fault", ["missing", "expired", "another node's", "another CA's"])
def test_a_certificate_that_cannot_be_used_is_replaced_as_the_hint_says(rig, fault):
    start_hub(rig)
    own = rig.data / "certs/operator"
    if fault == "missing":
        shutil.rmtree(own)
    elif fault == "expired":
        age(rig, own.name, days=(-91, -1))
    elif fault == "another node's":
        shutil.copytree(rig.data / "certs/spoke-n", own, dirs_exist_ok=True)
    else:
        pki.make_node(own, pki.make_authority(rig.directory / "other"), root=rig.data / "certs/ca")
    follow_hint(rig, rig.command("status", expect=1).stderr)
    assert rig.status().spokes


def test_a_remote_operator_revokes_only_while_the_hub_answers(rig):
    hub = start_hub(rig)
    at_site(rig, "enrol", token(rig, "operator")).finish()
    with Peer(rig, "spoke-n") as peer:
        peer.expect(WELCOME)
        at_site(rig, "certs", "revoke", "spoke", "N", "--hub", str(rig.listen)).finish(2)
        at_site(rig, "certs", "revoke", "spoke", "n", "--hub", str(rig.listen)).finish()
        assert "was revoked" in peer.refusal()
    for slip in (-7200, 7200):
        request = field(1, field(1, b"capture") + field(2, b"hq")) + field(2, int(time.time()) + slip)
        with Peer(rig, "operator", greeting() + frame(field(REVOCATION, request))) as operator:
            assert abs(operator.expect(REVOCATION)[2] - time.time()) < 600
    hub.stop()
    failure = at_site(rig, "certs", "revoke", "spoke", "s", "--hub", str(rig.listen)).finish(1)
    assert "nothing was revoked" in failure.stderr


def test_a_revocation_that_cannot_be_read_still_shuts_the_node_out(rig):
    start_hub(rig)
    rig.command("certs", "revoke", "spoke", "n")
    (rig.data / "certs/revoked/spoke-n").write_text("")
    with Peer(rig, "spoke-n") as peer:
        assert "cannot be read" in peer.refusal()


@pytest.mark.parametrize("algorithm", [("RSA",), ("ED25519",)], ids=lambda words: words[0])
def test_ones_own_intermediate_ca_issues_and_enrols(rig, algorithm):
    root = pki.make_authority(rig.directory / "root")
    pki.make_authority(rig.data / "certs/ca", root, algorithm, days=(-400, 30))
    start_hub(rig)
    at_site(rig, "enrol", token(rig)).finish()
    site = rig.directory / "site/certs/spoke-n"
    assert "OK" in pki.openssl("verify", "-CAfile", root / "ca.crt", "-untrusted", site / "ca.crt", site / "tls.crt")
    assert pki.days_left(site) == 30 and expiring(rig) == ["the CA"]


def test_a_ca_that_is_invalid_or_that_the_hub_does_not_trust_is_refused_early(rig):
    rig.command("certs", "init")
    shutil.rmtree(rig.data / "certs/ca")
    authority = pki.make_authority(rig.data / "certs/ca")
    assert "does not trust the CA" in rig.command("certs", "token", "spoke", "n", expect=1).stderr
    for kind in ("crt", "key"):
        shutil.copy(rig.data / f"certs/operator/tls.{kind}", authority / f"ca.{kind}")
    assert "is not a CA's" in rig.command("certs", "issue", "hub", expect=1).stderr


def test_certificates_from_elsewhere_work_can_be_revoked_and_are_replaced_under_a_running_hub(rig):
    def fill(name):
        root = pki.make_authority(rig.directory / name)
        issuer = pki.make_authority(rig.directory / f"{name}-issuer", root)
        for node in NODES:
            pki.make_node(rig.data / "certs" / node, issuer, root=root)

    fill("old")
    rig.replicate(ROLES)
    rig.command("certs", "revoke", "spoke", "s")
    rig.wait_for_log("spoke s", "was revoked")
    (rig.data / "certs/hub/tls.crt").write_text("half")
    rig.wait("n")
    rig.wait_for_log("hub", "keeps the certificate that it has")
    fill("new")
    rig.restart("spoke n")
    rig.source.query("update item set zone = 'n'")
    rig.assert_exact("n")
    assert not (rig.data / "certs/ca").exists()


def test_a_spoke_that_is_retired_before_the_reload_is_removed_as_the_hint_says(rig):
    rig.replicate(ROLES)
    del rig.config["spokes"]["s"]
    follow_hint(rig, rig.command("retire", "s", expect=1).stderr)
    rig.command("retire", "s")
    assert list(rig.status().spokes) == ["n"]


def test_retiring_a_spoke_frees_its_trail_and_certificate(rig):
    rig.replicate(ROLES)
    assert "still has spoke s" in rig.command("retire", "s", expect=2).stderr
    copy = shutil.copytree(rig.data / "certs/spoke-s", rig.data / "certs/copy")
    rig.roles["spoke s"].stop()
    settings = rig.config["spokes"].pop("s")
    rig.reload()
    rig.command("retire", "s")
    wait_until(lambda: not rig.segments("s"), "its trail is gone")
    assert not (rig.data / "certs/spoke-s").exists() and listed(rig)["spoke s"]["state"] == "revoked"
    assert rig.south.value("select count(*) from item") == 2

    rig.config["spokes"]["s"] = settings
    rig.source.query("update item set qty = 0")
    rig.reload()
    rig.wait("n")
    with Peer(rig, copy.name) as peer:
        refusal = peer.refusal()
        assert "was revoked" in refusal
    rig.command("certs", "init")
    follow_hint(rig, refusal)
    rig.command("enrol", rig.processes[-1].stdout)
    rig.start_role("spoke s")
    rig.assert_exact()
