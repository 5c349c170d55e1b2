"""Links: mutual TLS 1.3 between known roles and nothing else, and what happens when one breaks."""
import contextlib
import shutil
import socket
import ssl
import struct

import pytest

from support.deployment import Deployment
from support.host import LOOPBACK, PATIENCE_SECONDS, wait_until
from system.rig import BY_ZONE, ITEMS, ROLES, noise

TLS_ALERT = b"\x15"

# Field numbers of Frame, in proto/link.proto.
HELLO, REFUSAL, STATUS_REQUEST, STATUS = 1, 2, 15, 16


@pytest.fixture(autouse=True)
def items(rig):
    rig.define(ITEMS, item=BY_ZONE)


def tls_context(protocol, certificate):
    context = ssl.SSLContext(protocol)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    if certificate:
        context.load_cert_chain(certificate / "tls.crt", certificate / "tls.key")
    return context


def dial(rig):
    return socket.create_connection((LOOPBACK, rig.listen.number), timeout=PATIENCE_SECONDS)


def dial_tls(rig, certificate, newest=ssl.TLSVersion.TLSv1_3):
    context = tls_context(ssl.PROTOCOL_TLS_CLIENT, certificate)
    context.maximum_version = newest
    return context.wrap_socket(dial(rig))


def assert_still_replicates(rig):
    rig.source.query("update item set zone = 's' where id = 1")
    rig.assert_exact()


@pytest.mark.parametrize("cut_after_bytes", [1_000_000, 4_000_000], ids=["from-capture", "to-spoke"])
def test_a_huge_row_arrives_before_a_silence_and_again_across_a_cut(rig, proxy_to, cut_after_bytes):
    """A frame above a buffer's watermark can stall until more traffic comes, and a cut can swallow what was sent but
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


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7f | 0x80]) + varint(number >> 7)


def tag(number):
    return varint(number << 3 | 2)


def field(number, content=b""):
    return tag(number) + varint(len(content)) + content


def frame(body):
    return struct.pack(">I", len(body)) + body


def greeting(protocol=1):
    return frame(field(HELLO, b"\x08" + varint(protocol)))


def answer_to(rig, node, request):
    """Sends bytes with a node's certificate. Returns STATUS or REFUSAL, or None if the hub just hangs up."""
    with dial_tls(rig, rig.data / "certs" / node) as link, link.makefile("rb") as replies:
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            link.sendall(request)
            while header := replies.read(4):
                body = replies.read(*struct.unpack(">I", header))
                for kind in (STATUS, REFUSAL):
                    if body.startswith(tag(kind)):
                        return kind
    return None


def test_a_malformed_frame_ends_only_its_own_link(rig):
    """protobuf-c limits neither size nor depth, so such a frame could exhaust the hub's memory or its stack."""
    rig.replicate()
    nested = b""
    for _ in range(20_000):
        nested = field(HELLO, nested)
    for malformed in (b"\xff" * 64, frame(b""), frame(b"\xff" * 100), frame(nested)):
        for opening in (b"", greeting()):
            assert answer_to(rig, "operator", opening + malformed) in (REFUSAL, None)
    assert_still_replicates(rig)


def test_the_hub_refuses_another_version_of_the_protocol(rig):
    rig.replicate()
    assert answer_to(rig, "operator", greeting(protocol=999)) == REFUSAL


def test_the_hub_takes_commands_from_the_operators_certificate_only(rig):
    rig.prepare()
    rig.start_role("hub")
    rig.wait_for_state("sources", "hq", "offline")
    request = greeting() + frame(field(STATUS_REQUEST))
    answers = [answer_to(rig, node, request) for node in ("operator", "spoke-n", "capture-hq")]
    assert answers == [STATUS, REFUSAL, REFUSAL]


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


def test_the_hub_refuses_a_peer_without_a_certificate_from_its_own_ca(rig):
    rig.replicate()
    with contextlib.closing(Deployment(rig.binary)) as stranger:
        stranger.config = rig.config
        stranger.command("certs", "init")
        for certificate in (None, stranger.data / "certs/operator"):
            with pytest.raises((ssl.SSLError, ConnectionError)), dial_tls(rig, certificate) as link:
                link.recv(1)


def lend_certificate(rig, owner, borrower):
    shutil.copytree(rig.data / "certs" / owner, rig.data / "certs" / borrower, dirs_exist_ok=True)


def test_a_command_says_that_a_spokes_certificate_is_the_wrong_one(rig):
    rig.replicate()
    lend_certificate(rig, "spoke-n", "operator")
    for words in ("status", "resync s --timeout 5"):
        assert "certificate" in rig.command(*words.split(), expect=1).output


@pytest.mark.parametrize("owner, role", [("spoke-n", "spoke s"), ("capture-hq", "spoke s"), ("spoke-n", "capture hq")])
def test_an_agent_gets_nowhere_with_anothers_certificate(rig, owner, role):
    rig.prepare()
    lend_certificate(rig, owner, role.replace(" ", "-"))
    rig.start_role(*ROLES)
    rig.wait_for_log(role, "certificate")
    rig.wait("s", expect=1, seconds=1)
    assert not rig.south.has_table("item")
    rig.roles[role].kill()


def test_a_command_refuses_a_server_whose_certificate_is_not_the_hubs(rig):
    rig.prepare()
    context = tls_context(ssl.PROTOCOL_TLS_SERVER, rig.data / "certs/spoke-n")
    with socket.create_server((LOOPBACK, rig.listen.number)) as listener:
        listener.settimeout(PATIENCE_SECONDS)
        status = rig.start("status")
        with pytest.raises((ssl.SSLError, ConnectionError)):
            context.wrap_socket(listener.accept()[0], server_side=True)
    status.finish(expect=1)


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
