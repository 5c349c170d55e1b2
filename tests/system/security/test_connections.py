"""Connections between processes: their protocol, and what happens when one breaks."""
import contextlib
import ssl

import pytest

from support.host import wait_until
from system.rig import BY_ZONE, ITEMS, ROLES, noise
from system.wire import HELLO, STATUS_REQUEST, Peer, dial, dial_tls, field, frame, greeting

TLS_ALERT = b"\x15"


@pytest.fixture(autouse=True)
def items(rig):
    rig.define(ITEMS, item=BY_ZONE)


def assert_still_replicates(rig):
    rig.source.query("update item set zone = 's' where id = 1")
    rig.assert_exact()


@pytest.mark.parametrize("cut_after_bytes", [1_000_000, 4_000_000], ids=["from-capture", "to-spoke"])
def test_a_huge_row_arrives_before_a_silence_and_again_across_a_broken_connection(rig, proxy_to, cut_after_bytes):
    """A frame above a buffer's watermark can stall until more traffic comes, and a break can lose what was sent but
    not acknowledged."""
    rig.define("create table scan (zone text, image text);", scan=BY_ZONE)
    proxy = proxy_to(rig.listen)
    rig.config["hub"]["address"] = str(proxy.port)
    rig.replicate(ROLES)

    def send_huge_row(number):
        rig.source.query(f"insert into scan select 'n', {noise(5_000_000)}")
        wait_until(lambda: rig.north.value("select count(*) from scan") >= number, "the row has arrived")

    send_huge_row(1)
    proxy.cut_after(cut_after_bytes)
    send_huge_row(2)
    assert proxy.cuts == 1
    rig.assert_exact()


def test_a_malformed_frame_ends_only_its_own_connection(rig):
    """protobuf-c limits neither size nor depth, so such a frame could exhaust the hub's memory or its stack."""
    rig.replicate()
    nested = b""
    for _ in range(20_000):
        nested = field(HELLO, nested)
    for malformed in (b"\xff" * 64, frame(b""), frame(b"\xff" * 100), frame(nested)):
        for opening in (b"", greeting()):
            with Peer(rig, "operator", opening + malformed) as peer:
                assert peer.refusal()
    assert_still_replicates(rig)


def test_the_hub_refuses_another_version_of_the_protocol(rig):
    rig.replicate()
    with Peer(rig, "operator", greeting(protocol=999)) as peer:
        assert "speaks 999" in peer.refusal()


def test_the_hub_does_not_speak_plain_text(rig):
    rig.replicate()
    with dial(rig) as link, contextlib.suppress(ConnectionResetError):
        link.sendall(greeting() + frame(field(STATUS_REQUEST)))
        assert link.recv(1) in (b"", TLS_ALERT)
    assert_still_replicates(rig)


def test_the_hub_speaks_tls_1_3_only(rig):
    rig.replicate()
    with dial_tls(rig, rig.data / "certs/operator") as link:
        assert link.version() == "TLSv1.3"
    with pytest.raises((ssl.SSLError, ConnectionError)):
        dial_tls(rig, rig.data / "certs/operator", newest=ssl.TLSVersion.TLSv1_2)
