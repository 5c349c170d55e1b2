"""The limits in docs/reference/limits.md: past each, the hub refuses, uses no more memory, and serves others."""
import contextlib
import re
import resource
import select
import ssl
import struct
import tempfile

import pytest

from support.host import LOOPBACK, PATIENCE_SECONDS, Port, open_files, peak_memory_bytes, wait_until
from system.rig import BY_ZONE, ITEMS, ROLES
from system.wire import (PROBE, REPORT, STATUS, STATUS_REQUEST, SUBSCRIBE, WAIT, WELCOME, Peer, dial, dial_tls, field,
                         frame, greeting, start_hub, subscription, wait_for_line)

KB, MB = 1 << 10, 1 << 20
STRANGERS, HTTP_CONNECTIONS = 1024, 128
ANOTHER_LOOPBACK = "127.0.0.2"


@pytest.fixture(autouse=True)
def items(rig):
    rig.define(ITEMS, item=BY_ZONE)


@pytest.fixture
def held():
    """Keeps sockets open until the test ends, and raises the limit on open files for them."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


def is_closed(connection):
    """Whether the hub has closed it."""
    poll = select.poll()
    poll.register(connection, select.POLLRDHUP)
    return bool(poll.poll(0))


@contextlib.contextmanager
def growth_under(limit_bytes, process):
    """Checks the growth of peak memory, except under a sanitizer, which keeps freed memory."""
    before = peak_memory_bytes(process.pid)
    yield
    growth = peak_memory_bytes(process.pid) - before
    print(f"`{process.name}` grew by {growth / MB:.1f} MB")
    with open(f"/proc/{process.pid}/maps") as maps:
        assert growth < limit_bytes or "libasan" in maps.read()


def assert_serves(rig):
    with Peer(rig, "operator", greeting() + frame(field(STATUS_REQUEST))) as operator:
        assert operator.expect(STATUS)


def assert_refused(rig, node, request, cause):
    with Peer(rig, node, request) as peer:
        assert cause in peer.refusal()
    wait_for_line(rig.roles["hub"], LOOPBACK, cause)


def test_a_frame_over_its_roles_limit_is_refused_on_its_length_alone(rig):
    start_hub(rig)
    for node, opening, limit in (("operator", b"", 4 * KB), ("operator", greeting(), MB),
                                 ("capture-hq", greeting(), MB), ("spoke-n", greeting(), 4 * MB)):
        assert_refused(rig, node, opening + struct.pack(">I", limit + 1), f"is over the limit of {limit}")
    assert_serves(rig)


def test_a_long_chain_of_certificates_is_refused(rig):
    hub = start_hub(rig)
    node = rig.data / "certs/spoke-n"
    (node / "tls.crt").write_text((node / "tls.crt").read_text() + (node / "ca.crt").read_text() * 100)
    with pytest.raises((ssl.SSLError, ConnectionError)), dial_tls(rig, node) as link:
        link.recv(1)
    wait_for_line(hub, f"refused {LOOPBACK}", "excessive message size")


@pytest.mark.optimised
def test_a_frame_may_not_unpack_to_much_more_than_its_limit(rig):
    with growth_under(64 * MB, start_hub(rig)):
        assert_refused(rig, "spoke-n", greeting() + frame(field(REPORT, field(10) * 2_000_000)), "too much memory")


def test_an_error_that_quotes_a_huge_value_still_reaches_the_operator(rig):
    rig.north.script("create table item (id int primary key, zone text, qty int);"
                     "create function object() returns trigger language plpgsql as "
                     "$$ begin raise 'objects to %', repeat('x', 5000000); end $$;"
                     "create trigger object before update on item for each row execute function object();"
                     "alter table item enable always trigger object")
    rig.replicate(ROLES)
    rig.source.query("update item set qty = 0")
    assert "objects to xxx" in rig.wait("n", expect=1).stderr
    assert "lost its connection" not in rig.roles["hub"].stderr


@pytest.mark.optimised
@pytest.mark.slow
def test_a_value_of_hundreds_of_megabytes_passes_in_small_frames_and_blocks(rig):
    rig.define("create table scan (id int primary key, zone text, image text)", scan=BY_ZONE)
    rig.replicate()
    rig.source.query("insert into scan values (1, 'n', repeat(repeat('x', %s), 200))", MB)
    rig.wait()
    assert rig.north.value("select octet_length(image) from scan") == 200 * MB


def test_a_connection_may_have_only_one_wait_and_few_subscriptions(rig):
    start_hub(rig)
    assert_refused(rig, "operator", greeting() + frame(field(WAIT)) * 2, "only one wait")
    assert_refused(rig, "spoke-n", greeting() + b"".join(map(subscription, range(5))), "and 4 to one source")
    assert_refused(rig, "spoke-s", greeting() + frame(field(SUBSCRIBE, field(99, bytes(MB)))), "limit of 256 bytes")


@pytest.mark.optimised
def test_replies_do_not_pile_up_for_a_peer_that_never_reads(rig):
    hub = start_hub(rig)
    subscriptions = b"".join(subscription(1, b"%d" % number) for number in range(600))
    with growth_under(16 * MB, hub), Peer(rig, "operator") as operator, Peer(rig, "spoke-n") as spoke:
        spoke.send(frame(field(PROBE)) * 300_000)
        for peer, request, cause in ((operator, frame(field(STATUS_REQUEST)), "does not read the replies"),
                                     (spoke, subscriptions, "subscriptions")):
            with pytest.raises((ConnectionError, ssl.SSLError)):
                wait_until(lambda: peer.send(request * (MB // len(request))), "the hub hangs up")
            wait_for_line(hub, LOOPBACK, cause)
    assert_serves(rig)


def test_a_spoke_that_stops_reading_delays_no_other(rig):
    rig.define("create table scan (zone text, image text)", scan={})
    rig.prepare()
    rig.start_role("hub", "capture hq", "spoke s")
    rig.wait("s")
    with Peer(rig, "spoke-n", greeting() + subscription(1)):
        rig.source.query("insert into scan select 'n', string_agg(md5(g::text), '') from generate_series(1, 600000) g "
                         "group by g / 1000")
        rig.assert_exact("s")


def test_slow_and_silent_strangers_delay_nobody_and_are_disconnected(rig, held):
    hub = start_hub(rig)
    silent, dripping = (held(dial(rig)) for _ in range(2))
    ungreeted = held(Peer(rig, "spoke-n", b"")).link
    silent_http, dripping_http = (held(dial(rig, rig.http)) for _ in range(2))
    dripping.sendall(b"\x16\x03\x01\x3f\xff")  # a long record of a handshake
    dripping_http.sendall(b"GET /healthz HTTP/1.1\r\nSlow: ")
    admitted = held(Peer(rig, "spoke-s"))
    assert_serves(rig)
    assert http_status(rig, b"GET /healthz HTTP/1.1\r\n\r\n") == 200
    strangers = (silent, dripping, ungreeted, silent_http, dripping_http)
    assert not any(map(is_closed, strangers))

    def all_are_cut_off():
        for connection in (dripping, dripping_http):
            with contextlib.suppress(ConnectionError):
                connection.send(b"x")
        return all(map(is_closed, strangers))

    wait_until(all_are_cut_off, "the hub has closed them", seconds=25)  # a silent connection times out after 30 s
    wait_for_line(hub, f"refused {LOOPBACK}", "too long")
    assert not is_closed(admitted.link)


@pytest.mark.optimised
def test_a_flood_of_strangers_displaces_only_itself(rig, held):
    hub = start_hub(rig)
    files = open_files(hub.pid)
    distant = held(dial(rig, origin=ANOTHER_LOOPBACK))
    with growth_under(64 * MB, hub):
        flood = [held(dial(rig)) for _ in range(3 * STRANGERS)]
        assert_serves(rig)
    assert all(map(is_closed, flood[:2 * STRANGERS]))
    assert open_files(hub.pid) <= files + STRANGERS + 1
    with Peer(rig, "spoke-n", connection=distant) as spoke:
        spoke.expect(WELCOME)
    wait_for_line(hub, f"refused {LOOPBACK}", "too many connections")


@pytest.mark.optimised
@pytest.mark.slow
def test_a_thousand_spokes_that_connect_at_once_are_all_admitted(rig, held):
    """A spoke connects without its target. On a disk, most of the time would go to syncing certificates."""
    nowhere = held(contextlib.closing(Port()))
    rig.config["data_dir"] = held(tempfile.TemporaryDirectory(dir="/dev/shm"))
    rig.config["spokes"] = {f"site{number}": {"dsn": rig.north.dsn_at(nowhere), "vars": {"zone": "n"}}
                            for number in range(1000)}
    rig.command("prepare")
    run = rig.start("run")
    wait_until(lambda: len(set(re.findall(r"is connected to spoke (\w+)", run.stderr))) == 1000, "all are connected")
    assert "too many connections" not in run.stderr


def test_only_a_few_refusals_are_logged_and_the_rest_are_counted(rig):
    hub = start_hub(rig)
    for origin in [LOOPBACK] * 100 + [f"127.0.0.{number}" for number in range(2, 102)]:
        with dial(rig, origin=origin) as stranger, contextlib.suppress(ConnectionError):
            stranger.sendall(b"not a handshake")
            while stranger.recv(100):
                pass
    hub.stop()
    periods = hub.stderr.split(" more refusals")[:-1]
    assert f"refused {ANOTHER_LOOPBACK}:" in hub.stderr, "one address has used up the lines"
    assert max(period.count("refused") for period in periods) <= 20
    assert hub.stderr.count("refused") + sum(int(period.split()[-1]) for period in periods) == 200


def http_reply(rig, request):
    with dial(rig, rig.http) as connection, connection.makefile("rb") as reply:
        connection.setblocking(False)
        connection.send(request)  # as much as the hub's socket takes
        connection.settimeout(PATIENCE_SECONDS)
        return reply.read()


def http_status(rig, request):
    return int(http_reply(rig, request).split()[1])


@pytest.mark.optimised
def test_an_http_connection_carries_one_small_request_that_only_reads(rig):
    with growth_under(8 * MB, start_hub(rig)):
        for request, status in ((b"GET /healthz?probe HTTP/1.0\n\n", 200),
                                (b"GET /healthz HTTP/1.1\r\nLong: " + b"x" * 15 * KB + b"\r\n\r\n", 200),
                                (b"GET /healthz HTTP/1.1\r\nLong: " + b"x" * 16 * KB + b"\r\n\r\n", 400),
                                (b"GET /" + b"x" * 50 * MB, 400),
                                (b"POST /healthz HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n" + bytes(50 * MB), 413),
                                (b"DELETE /healthz HTTP/1.1\r\n\r\n", 501),
                                (b"\r\n\r\n", 400)):
            assert http_status(rig, request) == status
        assert http_reply(rig, b"GET /healthz HTTP/1.1\r\n\r\n" * 100_000).count(b"200 OK") == 1
    assert http_reply(rig, b"HEAD /readyz HTTP/1.1\r\n\r\n").endswith(b"\r\n\r\n")


def test_idle_http_connections_are_closed_to_make_room_for_a_request(rig, held):
    start_hub(rig)
    flood = [held(dial(rig, rig.http)) for _ in range(3 * HTTP_CONNECTIONS)]
    assert http_status(rig, b"GET /healthz HTTP/1.1\r\n\r\n") == 200
    assert all(map(is_closed, flood[:2 * HTTP_CONNECTIONS]))


@pytest.mark.parametrize("rule, cause", [("id = 1 or " * 110_000 + "true", "longer than 1048576 bytes"),
                                         ("(" * 100_000 + "true" + ")" * 100_000, "more than 200 levels"),
                                         ("id" + " % 7" * 100_000 + " = 1", "more than 200 levels")],
                         ids=["long", "nested", "chained"])
def test_a_rule_that_is_too_long_or_too_deep_is_refused(rig, rule, cause):
    rig.tables["public.item"]["where"] = rule
    assert cause in rig.command("check", expect=2).output


@pytest.mark.parametrize("text, cause", [
    ("#" * 17 * MB, "over 16 MB"),
    ("x-deep: " + "[" * 100_000, "more than 32 deep"),
    ("x-0: &a0 [1, 1]\n" + "".join(f"x-{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60)), "alias"),
], ids=["large", "deep", "aliased"])
def test_a_configuration_that_is_too_large_or_too_deep_is_refused(rig, tmp_path, text, cause):
    (tmp_path / "large.yaml").write_text(text)
    assert cause in rig.command("hub", "-c", str(tmp_path / "large.yaml"), expect=2).stderr
