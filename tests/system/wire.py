"""Speaks the protocol of proto/protocol.proto, so that a test can be any peer, however it behaves."""
import ctypes
import socket
import ssl
import struct

from support.host import LOOPBACK, PATIENCE_SECONDS, Failure, wait_until

PING_SECONDS = 5

# Field numbers of Frame.
HELLO, REFUSAL, PING, SUBSCRIBE, DATA, CREDIT, UNSUBSCRIBE, GONE, WELCOME = range(1, 10)
MARK, CUT, REPORT, STATUS_REQUEST, STATUS, WAIT, PROBE = 11, 12, 14, 15, 16, 17, 20
ENROLMENT, CERTIFICATE, REVOCATION = 21, 22, 24


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7f | 0x80]) + varint(number >> 7)


def field(number, content=b""):
    """An integer becomes a varint."""
    if isinstance(content, int):
        return varint(number << 3) + varint(content)
    return varint(number << 3 | 2) + varint(len(content)) + content


def fixed_field(number, value):
    return varint(number << 3 | 1) + struct.pack("<Q", value)


def frame(body):
    return struct.pack(">I", len(body)) + body


def greeting(protocol=2):
    return frame(field(HELLO, field(1, protocol)))


def subscription(channel, source=b"hq", snapshot=0):
    return frame(field(SUBSCRIBE, field(1, channel) + field(2, source) + fixed_field(3, snapshot) + field(5, 1 << 30)))


def read_varint(data, at):
    end = next(index for index in range(at, len(data)) if data[index] < 0x80) + 1
    return sum((byte & 0x7f) << 7 * place for place, byte in enumerate(data[at:end])), end


def parse(message):
    """The last value of each field, by its number."""
    fields, at = {}, 0
    while at < len(message):
        tag, at = read_varint(message, at)
        value, at = (int.from_bytes(message[at:at + 8], "little"), at + 8) if tag & 7 == 1 else read_varint(message, at)
        if tag & 7 == 2:
            value, at = message[at:at + value], at + value
        fields[tag >> 3] = value
    return fields


def decompress(payload, length):
    out = ctypes.create_string_buffer(length)
    zstd = ctypes.CDLL("libzstd.so.1")
    assert zstd.ZSTD_decompress(out, ctypes.c_size_t(length), payload, ctypes.c_size_t(len(payload))) == length
    return out.raw


def blocks_in(trail):
    """The envelope and the plain records of each whole block."""
    while len(trail) > 12 and len(trail) >= (length := int.from_bytes(trail[8:12], "big")):
        envelope, payload = parse(trail[13:13 + trail[12]]), trail[13 + trail[12]:length]
        yield envelope, decompress(payload, envelope[10]) if 10 in envelope else payload
        trail = trail[length:]


def records_in(trail):
    """The kind and the body of each record."""
    for _, records in blocks_in(trail):
        at = 0
        while at < len(records):
            kind = chr(records[at])
            length, start = read_varint(records, read_varint(records, at + 1)[1])
            at = start + length
            yield kind, records[start:at]


def tls_context(protocol, certificate):
    """`certificate` is a node's directory, or None."""
    context = ssl.SSLContext(protocol)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    if certificate:
        context.load_cert_chain(certificate / "tls.crt", certificate / "tls.key")
    return context


def dial(rig, port=None, origin=LOOPBACK):
    return socket.create_connection((LOOPBACK, (port or rig.listen).number), PATIENCE_SECONDS, (origin, 0))


def dial_tls(rig, certificate, newest=ssl.TLSVersion.TLSv1_3):
    context = tls_context(ssl.PROTOCOL_TLS_CLIENT, certificate)
    context.maximum_version = newest
    return context.wrap_socket(dial(rig))


def start_hub(rig):
    """With no source or target behind it."""
    rig.command("certs", "init")
    rig.start_role("hub")
    rig.wait_for_log("hub", "listens on")
    return rig.roles["hub"]


def wait_for_line(process, *parts):
    wait_until(lambda: any(all(part in line for part in parts) for line in process.stderr.splitlines()),
               f"`{process.name}` logs a line with {parts}")


class Peer:
    """A connection to the hub, with or without a certificate. It sends `opening`, and then only what a test sends."""

    def __init__(self, rig, node, opening=greeting(), connection=None):
        context = tls_context(ssl.PROTOCOL_TLS_CLIENT, node and rig.data / "certs" / node)
        self.link = context.wrap_socket(connection or dial(rig))
        self.received = b""
        self.channels = {}
        self._pings = 0
        self._replies = self.link.makefile("rb")
        self.send(opening)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._replies.close()
        self.link.close()

    def send(self, data):
        self.link.sendall(data)

    def receive(self):
        """The next frame's kind and fields."""
        header = self._replies.read(4)
        if not header:
            raise Failure("the hub has hung up")
        body = self._replies.read(*struct.unpack(">I", header))
        self.received += body
        ((kind, content),) = parse(body).items()
        fields = parse(content)
        if kind == DATA:
            self.channels[fields[1]] = self.channels.get(fields[1], b"") + fields[2]
        if kind == PING:
            self.send(frame(field(PING)))
            self._pings += 1
            if self._pings * PING_SECONDS > PATIENCE_SECONDS:
                raise Failure("the hub has not sent what was awaited")
        return kind, fields

    def expect(self, wanted):
        """Skips other frames, but fails on a refusal."""
        while (reply := self.receive())[0] != wanted:
            assert reply[0] != REFUSAL, reply
        return reply[1]

    def refusal(self):
        return self.expect(REFUSAL)[1].decode()

    def read_until(self, channel, condition):
        """Until the kind and the body of one of the channel's records meet `condition`. Returns that body."""
        while True:
            for kind, body in records_in(self.channels.get(channel, b"")):
                if condition(kind, body):
                    return body
            self.expect(DATA)
