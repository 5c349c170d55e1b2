"""A TCP proxy that can cut, delay or hold back a connection."""
import contextlib
import ctypes
import math
import queue
import re
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterator

from support.host import LOOPBACK, Port, wait_until

SO_ATTACH_FILTER = 26
BPF_RETURN = 6


def _hang_up(*ends: socket.socket) -> None:
    for end in ends:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


def _tune(end: socket.socket) -> None:
    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # The proxy answers one end's keepalives, so it must itself notice that the other's host has restarted.
    end.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in ((socket.TCP_KEEPIDLE, 2), (socket.TCP_KEEPINTVL, 2), (socket.TCP_KEEPCNT, 60)):
        end.setsockopt(socket.IPPROTO_TCP, option, value)


def _drop_packets(end: socket.socket) -> None:
    """The filter comes before TCP, so the kernel acknowledges nothing, not even a keepalive."""
    program = ctypes.create_string_buffer(struct.pack("HBBI", BPF_RETURN, 0, 0, 0))
    end.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 0)
    end.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, struct.pack("HP", 1, ctypes.addressof(program)))


def _arrivals(reader: socket.socket) -> Iterator[bytes]:
    with contextlib.suppress(OSError):
        while data := reader.recv(65536):
            yield data


def _delayed(arrivals: Iterator[bytes], seconds: float) -> Iterator[bytes]:
    line: queue.SimpleQueue[tuple[float, bytes] | None] = queue.SimpleQueue()

    def fill() -> None:
        for arrival in arrivals:
            line.put((time.monotonic() + seconds, arrival))
        line.put(None)

    threading.Thread(target=fill, daemon=True).start()
    for due, data in iter(line.get, None):
        time.sleep(max(0.0, due - time.monotonic()))
        yield data


class Proxy:
    """Passes connections on to another port."""

    def __init__(self, destination: Port, host: str = LOOPBACK, destination_host: str = LOOPBACK) -> None:
        self.port = Port()
        self.connections = 0
        self.cuts = 0
        self.passed_bytes = 0
        self.bytes_per_second = math.inf
        self.delay_seconds = 0.0  # each way, for connections that are made from now on
        self.edit_requests: Callable[[bytes], bytes] = lambda data: data
        self.edit_answers: Callable[[bytes], bytes] = lambda data: data
        self._destination = (destination_host, destination.number)
        self._bytes_until_cut = math.inf
        self._bytes_between_cuts = math.inf
        self._hold_pattern: re.Pattern[bytes] | None = None
        self._holding = threading.Event()
        self._released = threading.Event()
        self._lock = threading.Lock()
        self._sockets: set[socket.socket] = set()
        self._listener = socket.create_server((host, self.port.number))
        threading.Thread(target=self._accept, daemon=True).start()

    def cut_after(self, byte_count: float) -> None:
        """Cuts every connection once exactly that many more bytes have passed. Later connections work."""
        with self._lock:
            self._bytes_until_cut = byte_count

    def cut_every(self, byte_count: float) -> None:
        """The same, again and again."""
        with self._lock:
            self._bytes_until_cut = self._bytes_between_cuts = byte_count

    def hold_at(self, pattern: bytes) -> None:
        """Holds the next matching message from a client, and everything after it, until release()."""
        self._hold_pattern = re.compile(pattern, re.IGNORECASE)

    def wait_until_holding(self) -> None:
        wait_until(self._holding.is_set, "the proxy sees the message that it is to hold")

    def release(self) -> None:
        self._released.set()

    def go_silent(self) -> None:
        """Like a firewall that has forgotten the open connections: neither end hears any more. Later ones work."""
        with self._lock:
            for end in self._sockets:
                _drop_packets(end)

    def close(self) -> None:
        self.release()
        _hang_up(self._listener)
        self._hang_up_all()
        self._listener.close()
        self.port.close()

    def _hang_up_all(self) -> None:
        with self._lock:
            _hang_up(*self._sockets)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, contextlib.suppress(OSError), socket.create_connection(self._destination) as server:
            _tune(client)
            _tune(server)
            with self._lock:
                self.connections += 1
                self._sockets |= {client, server}
            answers = threading.Thread(target=self._pump, args=(server, client, False), daemon=True)
            answers.start()
            self._pump(client, server, True)
            answers.join()
            with self._lock:
                self._sockets -= {client, server}

    def _pump(self, reader: socket.socket, writer: socket.socket, is_from_client: bool) -> None:
        with contextlib.suppress(OSError):
            for data in _delayed(_arrivals(reader), self.delay_seconds) if self.delay_seconds else _arrivals(reader):
                if is_from_client and self._takes_hold(data):
                    self._released.wait()
                if (last_bytes := self._bytes_before_cut(len(data))) is not None:
                    with contextlib.suppress(OSError):
                        writer.sendall(data[:last_bytes])
                    self._hang_up_all()
                    break
                writer.sendall(self.edit_requests(data) if is_from_client else self.edit_answers(data))
                time.sleep(len(data) / self.bytes_per_second)
        _hang_up(reader, writer)

    def _takes_hold(self, data: bytes) -> bool:
        with self._lock:
            if self._holding.is_set() or not self._hold_pattern or not self._hold_pattern.search(data):
                return False
            self._holding.set()
            return True

    def _bytes_before_cut(self, byte_count: int) -> int | None:
        """None unless the cut comes within that many bytes."""
        with self._lock:
            self.passed_bytes += byte_count
            if self._bytes_until_cut > byte_count:
                self._bytes_until_cut -= byte_count
                return None
            last_bytes, self._bytes_until_cut = int(self._bytes_until_cut), self._bytes_between_cuts
            self.cuts += 1
            return last_bytes
