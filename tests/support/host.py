"""Time, ports and processes on this machine."""
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path

LOOPBACK = "127.0.0.1"
PATIENCE_SECONDS = int(os.environ.get("TRAILHUB_TEST_PATIENCE", 90))  # only a hang should ever reach it


class Failure(Exception):
    """A process or a check failed."""


def wait_until(condition: Callable[[], object], what: str, seconds: float = PATIENCE_SECONDS) -> None:
    asked = time.monotonic()
    deadline = asked + seconds
    while not condition():
        if (now := time.monotonic()) > deadline:
            raise Failure(f"waited {seconds} s in vain until {what}")
        # A condition that is costly to check must leave the processor to the work that it waits for.
        time.sleep(min(max(2 * (now - asked), 0.01), 0.1))
        asked = time.monotonic()


def unwind_on_signals() -> None:
    """Makes an interrupt, a hang-up or SIGTERM leave through `with` blocks, which a second one cannot cut short."""
    endings = (signal.SIGINT, signal.SIGHUP, signal.SIGTERM)

    def leave(number: int, _frame: object) -> None:
        for ending in endings:
            signal.signal(ending, signal.SIG_IGN)
        sys.exit(128 + number)

    for ending in endings:
        signal.signal(ending, leave)


class Port:
    """A loopback port that stays ours while its server is down.

    The socket is bound but never listens: the kernel gives the number to nobody else, connections are refused, and a
    server that sets SO_REUSEADDR can still take it.
    """

    def __init__(self) -> None:
        self._holder = socket.socket()
        self._holder.bind((LOOPBACK, 0))
        self._holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.number: int = self._holder.getsockname()[1]

    def __str__(self) -> str:
        return f"{LOOPBACK}:{self.number}"

    def close(self) -> None:
        self._holder.close()


def cpu_seconds(pid: int) -> float:
    """The CPU time of a process and of its children, running or ended."""
    ticks = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        if pid in (int(path.parent.name), int(fields[1])):
            ticks += sum(int(field) for field in fields[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


def _memory_bytes(pid: int, field: str) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024


def peak_memory_bytes(pid: int) -> int:
    return _memory_bytes(pid, "VmHWM")


def heap_bytes(pid: int) -> int:
    return _memory_bytes(pid, "RssAnon")


def open_files(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))


def threads(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/task"))
