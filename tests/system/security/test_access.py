"""Who may connect to the hub, and what each may do and see. test_database_users.py has the databases' side."""
import contextlib
import os
import shutil
import socket
import ssl
import subprocess

import pytest

from support.deployment import Deployment
from support.host import LOOPBACK, PATIENCE_SECONDS
from system.rig import BY_ZONE, ITEMS, ROLES
from system.wire import (CUT, DATA, GONE, MARK, REPORT, STATUS, STATUS_REQUEST, WAIT, WELCOME, Peer, blocks_in,
                         dial_tls, field, fixed_field, frame, greeting, parse, start_hub, subscription, tls_context,
                         wait_for_line)


@pytest.fixture(autouse=True)
def items(rig):
    rig.define(ITEMS, item=BY_ZONE)


def expired(rig, node):
    """A directory with that node's certificate, signed again by our CA so that it ran out yesterday."""
    copy = shutil.copytree(rig.data / "certs" / node, rig.directory / f"expired-{node}")
    request = subprocess.check_output(["openssl", "x509", "-x509toreq", "-in", "tls.crt", "-key", "tls.key"], cwd=copy)
    subprocess.run(["openssl", "x509", "-req", "-CA", "ca.crt", "-CAkey", rig.data / "certs/ca/ca.key", "-days", "-1",
                    "-set_serial", "1", "-out", "tls.crt"], input=request, cwd=copy, check=True, capture_output=True)
    return copy


def foreign(rig, node):
    """A directory with the certificate of that node of another installation."""
    with contextlib.closing(Deployment(rig.binary)) as stranger:
        stranger.config = rig.config
        stranger.command("certs", "init")
        return shutil.copytree(stranger.data / "certs" / node, rig.directory / f"foreign-{node}")


def ours(rig, node):
    return rig.data / "certs" / node


def test_the_hub_refuses_and_logs_a_peer_without_a_valid_certificate(rig):
    rig.command("certs", "init")
    stale = expired(rig, "spoke-n")
    (rig.data / "certs/ca/ca.key").unlink()
    hub = start_hub(rig)
    for certificate, cause in ((None, "did not return a certificate"),
                               (foreign(rig, "operator"), "unable to get local issuer"),
                               (stale, "has expired"),
                               (ours(rig, "hub"), "certificate purpose")):
        with pytest.raises((ssl.SSLError, ConnectionError)), dial_tls(rig, certificate) as link:
            link.recv(1)
        wait_for_line(hub, f"refused {LOOPBACK}", cause)


@pytest.mark.parametrize("make, node, cause", [(foreign, "hub", "unable to get local issuer"),
                                               (expired, "hub", "has expired"),
                                               (ours, "spoke-s", "certificate purpose")],
                         ids=["foreign", "expired", "a-spoke"])
def test_agents_and_commands_refuse_and_log_a_server_that_is_not_our_hub(rig, make, node, cause):
    rig.command("certs", "init")
    context = tls_context(ssl.PROTOCOL_TLS_SERVER, make(rig, node))
    for words in ("status", "spoke n", "capture hq"):
        with socket.create_server((LOOPBACK, rig.listen.number)) as listener:
            listener.settimeout(PATIENCE_SECONDS)
            client = rig.start(*words.split())
            with pytest.raises((ssl.SSLError, ConnectionError)):
                context.wrap_socket(listener.accept()[0], server_side=True)
            wait_for_line(client, f"hub at {rig.listen}", cause)
            client.finish(expect=1) if words == "status" else client.stop()


def test_a_node_says_that_its_own_certificate_has_expired(rig):
    rig.command("certs", "init")
    for node in ("hub", "spoke-n"):
        shutil.copy(expired(rig, node) / "tls.crt", ours(rig, node))
    (rig.data / "certs/ca/ca.key").unlink()
    assert "hub/tls.crt: certificate has expired" in rig.command("hub", expect=1).stderr
    wait_for_line(rig.start("spoke", "n"), "spoke-n/tls.crt: certificate has expired")


def test_the_hub_refuses_and_logs_what_a_role_may_not_do(rig):
    hub = start_hub(rig)
    with Peer(rig, "operator", greeting() + frame(field(STATUS_REQUEST))) as operator:
        assert operator.expect(STATUS)
    for node, request, cause in (("spoke-n", frame(field(STATUS_REQUEST)), "status_request is not allowed"),
                                 ("spoke-s", frame(field(WAIT)), "wait is not allowed"),
                                 ("spoke-n", frame(field(MARK)), "mark is not allowed"),
                                 ("spoke-s", frame(field(CUT)), "cut is not allowed"),
                                 ("capture-hq", frame(field(STATUS_REQUEST)), "status_request is not allowed"),
                                 ("capture-hq", subscription(1), "subscribe is not allowed"),
                                 ("operator", subscription(1), "subscribe is not allowed"),
                                 ("operator", frame(field(REPORT, field(1, b"hq"))), "report is not allowed")):
        with Peer(rig, node, greeting() + request) as peer:
            assert cause in peer.refusal()
        wait_for_line(hub, f"{node.replace('-', ' ')} at {LOOPBACK}", cause)


def test_the_hub_refuses_and_logs_a_name_that_is_taken_or_not_in_its_configuration(rig):
    rig.command("certs", "init")
    del rig.config["spokes"]["s"]
    hub = start_hub(rig)
    with Peer(rig, "spoke-n") as first:
        first.expect(WELCOME)
        for name, cause in (("n", "is already connected"), ("s", "has no spoke s")):
            with Peer(rig, f"spoke-{name}") as peer:
                assert cause in peer.refusal()
            wait_for_line(hub, f"refused spoke {name} at {LOOPBACK}", cause)


def report(source, epoch, sequence=0, more=b""):
    return frame(field(REPORT, field(1, source) + field(3, fixed_field(1, epoch) + field(2, sequence)) + more))


def test_only_its_captures_certificate_can_write_a_source(rig):
    """A capture's report of a new epoch makes the hub drop the source's trails, and take new ones from that peer."""
    rig.add_source("depot", rig.new_database(rig.source_cluster, "depot"), {"public.*": {}})
    rig.sources["depot"].query("create table crate (id int primary key)")
    rig.prepare()
    rig.start_role("hub", "capture hq", "spoke n")
    rig.wait_for_log("spoke n", "loaded")
    segments = rig.segments("inbound")
    trail = min(segments).read_bytes()
    on_every_channel = b"".join(frame(field(DATA, field(1, channel) + field(2, trail))) for channel in range(8))

    with Peer(rig, "capture-depot", greeting() + on_every_channel + report(b"hq", epoch=7)) as peer:
        assert "only for its own source" in peer.refusal()
        assert b"item" not in peer.received
    wait_for_line(rig.roles["hub"], f"capture depot at {LOOPBACK}", "only for its own source, not for hq")
    with Peer(rig, "spoke-s", greeting() + on_every_channel + report(b"hq", epoch=7) + subscription(1)) as peer:
        peer.expect(DATA)

    rig.start_role("capture depot")
    rig.source.query("update item set zone = 'n'")
    rig.assert_exact("n")
    assert rig.segments("inbound") == segments and "new epoch" not in rig.roles["hub"].stderr


def snapshot_of(cut):
    return parse(cut).get(2, 0)


def ask_for_load(peer, *labels):
    """Subscribes to the changes, on channel 1, and says that the tables need a load. Returns the snapshot's name."""
    peer.send(subscription(1))
    peer.read_until(1, lambda kind, _: kind == "C")
    envelope, _ = next(blocks_in(peer.channels[1]))
    peer.send(report(b"hq", envelope[2], envelope[3], b"".join(field(10, label) for label in labels)))
    return snapshot_of(peer.read_until(1, lambda kind, body: kind == "C" and snapshot_of(body)))


def plain_text(peer):
    """All that it was sent, and all that is in the blocks."""
    return peer.received + b"".join(records for trail in peer.channels.values() for _, records in blocks_in(trail))


def test_a_spoke_cannot_take_anothers_snapshot(rig):
    rig.source.query("update item set zone = 'other' where id = 3")
    rig.config["spokes"]["s"]["vars"]["zone"] = "other"
    rig.prepare()
    rig.start_role("hub", "capture hq")
    rig.wait_for_log("capture hq", "streams from")
    with Peer(rig, "spoke-s") as south, Peer(rig, "spoke-n") as north:
        snapshot = ask_for_load(south, b"public.item")
        north.send(subscription(2, snapshot=snapshot))
        assert b"the snapshot is gone" in north.expect(GONE)[2]
        south.send(subscription(2, snapshot=snapshot))
        south.read_until(2, lambda kind, _: kind == "E")
        assert b"other" in plain_text(south) and not north.channels


# Spoke n must never see SECRET. Each OWN is something that it must see, which shows that the search would find one.
SECRET_TABLES = """
create table doc (id int primary key, zone text, body text, big text);
alter table doc alter big set storage external;
create table line (zone text, body text);
create table ratio (id int primary key, share int, body text);
create table coded (id int primary key, code text);
insert into doc select g, 'SECRET-zone', 'SECRET-loaded', repeat('SECRET', 1000) from generate_series(1, 5) g;
insert into doc values (11, 'n', 'OWN-loaded', repeat('OWN-packed', 1000)), (12, 'n', '', ''), (13, 'n', '', '');
insert into line values ('SECRET-zone', 'SECRET-loaded'), ('n', 'leaves');
insert into ratio values (1, 3, 'SECRET-loaded');
"""
SECRET_CHANGES = """
insert into doc values (6, 'SECRET-zone', 'SECRET-inserted', ''), (7, null, 'SECRET-of-nobody', '');
update doc set body = 'SECRET-updated' where id = 1;
delete from doc where id = 2;
update doc set zone = 'n', body = 'OWN-arrived', big = '' where id = 3;
update doc set zone = 'SECRET-zone', body = 'SECRET-departed', big = 'SECRET' where id = 12;
begin;
update doc set zone = 'SECRET-zone', body = 'SECRET-in-passing' where id = 13;
update doc set zone = 'n', body = 'OWN-returned' where id = 13;
commit;
update line set zone = 'n', body = 'OWN-keyless' where zone <> 'n';
update line set zone = 'SECRET-zone', body = 'SECRET-departed' where body = 'leaves';
insert into ratio values (2, 0, 'SECRET-that-cannot-be-judged');
alter table coded alter code type int using 0;
"""


def test_a_spoke_receives_nothing_of_other_spokes_rows_or_vars(rig):
    rig.define(SECRET_TABLES, doc=BY_ZONE, line=BY_ZONE, ratio={"where": "7 % share = 99"},
               coded={"where": "code = spoke.code"})
    rig.config["spokes"]["n"]["vars"]["code"] = "1"
    rig.config["spokes"]["s"]["vars"] |= {"zone": "SECRET-zone", "code": "SECRET-code"}
    rig.prepare()
    rig.start_role("hub", "capture hq", "spoke s")
    rig.wait("s")

    with Peer(rig, "spoke-n") as north:
        north.send(subscription(2, snapshot=ask_for_load(north, b"public.doc", b"public.line", b"public.ratio")))
        north.read_until(2, lambda kind, _: kind == "E")
        rig.source.script(SECRET_CHANGES)
        assert "SECRET-code" in rig.wait("s", expect=1).stderr, "the table's problem was to quote the var"
        rig.source.query("insert into doc values (99, 'n', 'OWN-last', '')")
        north.read_until(1, lambda _, body: b"OWN-last" in body)
        envelope, _ = list(blocks_in(north.channels[1]))[-1]
        north.send(report(b"hq", envelope[2], envelope[3], field(10, b"public.ratio")))
        first = snapshot_of(north.read_until(1, lambda kind, body: kind == "C" and snapshot_of(body)))
        failing = north.read_until(1, lambda kind, body: kind == "C" and snapshot_of(body) not in (0, first))
        north.send(subscription(3, snapshot=snapshot_of(failing)))
        assert b"cannot be evaluated" in north.read_until(3, lambda kind, _: kind == "E")

    seen = plain_text(north)
    for own in (b"OWN-loaded", b"OWN-packed" * 1000, b"OWN-arrived", b"OWN-returned", b"OWN-keyless",
                b"cannot be replicated"):
        assert own in seen
    assert b"SECRET" not in seen


def test_all_in_the_data_directory_is_for_its_owner_only_whatever_the_umask(rig, request):
    umask = os.umask(0)
    request.addfinalizer(lambda: os.umask(umask))
    rig.prepare()
    rig.start_role("hub", "capture hq", "spoke s")
    rig.wait("s")
    with Peer(rig, "spoke-n") as north:
        ask_for_load(north, b"public.item")  # and leaves the snapshot lying
        modes = {}
        for directory, _, files in os.walk(rig.data):
            for name in (".", *files):
                with contextlib.suppress(FileNotFoundError):
                    modes[f"{directory}/{name}"] = os.stat(f"{directory}/{name}").st_mode
    for kind in ("ca.key", "tls.key", "data.mdb", "lock.mdb", "inbound", "capture/hq/trail", "hub/snapshots/"):
        assert any(kind in path for path in modes), kind
    assert [path for path, mode in modes.items() if mode & 0o077] == []


def lend_certificate(rig, owner, borrower):
    shutil.copytree(rig.data / "certs" / owner, rig.data / "certs" / borrower, dirs_exist_ok=True)


def test_a_command_says_that_a_spokes_certificate_is_the_wrong_one(rig):
    rig.replicate()
    lend_certificate(rig, "spoke-n", "operator")
    for words in ("status", "resync s --timeout 5"):
        assert "certificate" in rig.command(*words.split(), expect=1).output


@pytest.mark.parametrize("owner, role", [("spoke-n", "spoke s"), ("capture-hq", "spoke s"), ("spoke-n", "capture hq")])
def test_an_agent_cannot_connect_with_another_nodes_certificate(rig, owner, role):
    rig.prepare()
    lend_certificate(rig, owner, role.replace(" ", "-"))
    rig.start_role(*ROLES)
    rig.wait_for_log(role, "certificate")
    rig.wait("s", expect=1, seconds=1)
    assert not rig.south.has_table("item")
    rig.roles[role].kill()


def test_certs_init_adds_what_is_missing_and_keeps_keys_private(rig):
    def files():
        return {path: path.read_bytes() for path in rig.data.glob("certs/*/*")}

    rig.command("certs", "init")
    first = files()
    rig.add_spoke("e", rig.new_database(rig.target_cluster, "e"), {"zone": "e"})
    rig.command("certs", "init")
    assert files().items() > first.items()
    for node in ("hub", "operator", "capture-hq", "spoke-n", "spoke-s", "spoke-e"):
        assert {path.name for path in (rig.data / "certs" / node).iterdir()} == {"tls.crt", "tls.key", "ca.crt"}
    assert not [path for path in rig.data.glob("certs/*/*.key") if path.stat().st_mode & 0o077]


def test_no_password_reaches_a_log_a_report_or_the_data_directory(rig):
    rig.environment["HQ_PASSWORD"] = rig.source_cluster.password
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn.replace(rig.source_cluster.password, "${HQ_PASSWORD}")
    rig.config["spokes"]["s"]["dsn"] = rig.south.dsn.replace(rig.target_cluster.password, "mistyped-secret")
    rig.command("prepare", "--dry-run")
    rig.prepare()
    rig.start_role(*ROLES)
    rig.assert_exact("n")
    rig.wait_for_log("spoke s", "authentication failed")
    rig.command("status", expect=1)
    rig.status()
    rig.stop()

    for path in rig.directory.rglob("*"):
        if path.is_file() and path != rig.config_path:
            for secret in (rig.source_cluster.password, rig.target_cluster.password, "mistyped-secret"):
                assert secret.encode() not in path.read_bytes(), path
