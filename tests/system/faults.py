"""A link and a disk that misbehave on demand."""
import contextlib
import math
import os
import re
import socket
import subprocess
import threading
import time
from pathlib import Path

from support.host import LOOPBACK, Port, wait_until


class Proxy:
    """Passes connections on to another loopback port."""

    def __init__(self, destination):
        self.port = Port()
        self.connections = 0
        self.cuts = 0
        self.bytes_per_second = math.inf
        self._destination = destination
        self._bytes_until_cut = math.inf
        self._hold_pattern = None
        self._holding = threading.Event()
        self._released = threading.Event()
        self._lock = threading.Lock()
        self._sockets = []
        self._listener = socket.create_server((LOOPBACK, self.port.number))
        threading.Thread(target=self._accept, daemon=True).start()

    def cut_after(self, byte_count):
        """Cuts every connection once that many more bytes have passed. Later connections work."""
        self._bytes_until_cut = byte_count

    def hold_at(self, pattern):
        """Keeps back the next client's message that matches, and all behind it, until release()."""
        self._hold_pattern = re.compile(pattern, re.IGNORECASE)

    def wait_until_holding(self):
        wait_until(self._holding.is_set, "the proxy sees the message that it is to hold")

    def release(self):
        self._released.set()

    def close(self):
        self.release()
        self._hang_up(self._listener, *self._sockets)
        for end in (self._listener, *self._sockets, self.port):
            end.close()

    @staticmethod
    def _hang_up(*ends):
        for end in ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self._connect(self._listener.accept()[0])

    def _connect(self, client):
        try:
            server = socket.create_connection((LOOPBACK, self._destination.number))
        except ConnectionRefusedError:
            client.close()
            return
        self.connections += 1
        for reader, writer in ((client, server), (server, client)):
            self._sockets.append(writer)
            writer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pump, args=(reader, writer, reader is client), daemon=True).start()

    def _pump(self, reader, writer, is_from_client):
        with contextlib.suppress(OSError):
            while data := reader.recv(65536):
                if is_from_client and self._takes_hold(data):
                    self._released.wait()
                writer.sendall(data)
                self._count(len(data))
                time.sleep(len(data) / self.bytes_per_second)
        self._hang_up(reader, writer)

    def _takes_hold(self, data):
        with self._lock:
            if self._holding.is_set() or not self._hold_pattern or not self._hold_pattern.search(data):
                return False
            self._holding.set()
            return True

    def _count(self, byte_count):
        with self._lock:
            self._bytes_until_cut -= byte_count
            if self._bytes_until_cut <= 0:
                self._bytes_until_cut = math.inf
                self.cuts += 1
                self._hang_up(*self._sockets)


class Disk:
    """Controls fdatasync() in a role that is started with `environment`."""

    def __init__(self, directory):
        library = directory / "slow_disk.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("slow_disk.c")], check=True)
        self._stall, self._stalled, self._journal = (directory / name for name in ("stall", "stalled", "journal"))
        self.environment = {"LD_PRELOAD": str(library), "DISK_STALL": str(self._stall),
                            "DISK_STALLED": str(self._stalled), "DISK_JOURNAL": str(self._journal)}

    def stall(self):
        self._stall.touch()

    def wait_until_stalled(self):
        wait_until(self._stalled.exists, "the role waits for its disk")

    def resume(self):
        self._stall.unlink()

    def lose_unsynced(self, paths):
        """Cuts each of those files back to what its last sync covered."""
        entries = (line.split(" ", 1) for line in self._journal.read_text().splitlines())
        synced = {Path(path): int(size) for size, path in entries}
        for path in paths:
            os.truncate(path, min(synced[path.resolve()], path.stat().st_size))
