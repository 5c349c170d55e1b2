"""A disk that stalls, fails a sync or loses its power on demand. disk.c is the part that runs inside the role."""
import fcntl
import os
import random
import shutil
from pathlib import Path
from typing import Literal, NamedTuple

from support.deployment import Process
from support.host import wait_until
from support.programs import preloadable

SECTOR_BYTES = 512
PAGE_BYTES = 4096

Tree = bytes | dict[str, "Tree"]


class Entry(NamedTuple):
    inode: int
    is_directory: bool


def _entries(directory: Path | None) -> dict[str, Entry]:
    return {path.name: Entry(path.stat().st_ino, path.is_dir()) for path in directory.iterdir()} if directory else {}


def _content(path: Path | None) -> bytes:
    return path.read_bytes() if path and path.exists() else b""


def _tear(synced: bytes, cached: bytes, chance: random.Random) -> bytes:
    """Any length between the two, and each sector or page from either. What was never written reads as zeros."""
    length = chance.choice([len(synced), len(cached), chance.randint(*sorted((len(synced), len(cached))))])
    unit = chance.choice([SECTOR_BYTES, PAGE_BYTES])
    share = chance.choice([0.5, 0.9, 1])
    old = synced.ljust(length, b"\0")
    new = cached + old[len(cached):]
    return b"".join((new if chance.random() < share else old)[at:at + unit] for at in range(0, length, unit))[:length]


class Disk:
    """The disk of processes that are started with `environment`. `directory` must be on their file system."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._platter = directory / "platter"
        self._platter.mkdir(parents=True)
        self.environment = {"LD_PRELOAD": preloadable(Path(__file__).with_suffix(".c"), directory),
                            "DISK": str(directory)}

    def dying_at(self, sync: int) -> dict[str, str]:
        """The environment for a process that is killed as it begins that sync, counted from 1."""
        return {**self.environment, "DISK_FATAL_SYNC": str(sync)}

    def stall(self) -> None:
        (self._directory / "stall").touch()

    def wait_until_stalled(self) -> None:
        wait_until((self._directory / "stalled").exists, "the role waits for its disk")

    def resume(self) -> None:
        (self._directory / "stall").unlink()

    def fail_next(self, pattern: str, kind: Literal["sync", "dsync"] = "sync", *, is_fatal: bool = False) -> None:
        """Fails one sync, or one write through O_DSYNC, of a path that matches; if fatal, the role is killed in it.

        As on Linux, the dirty pages are then clean: reads still show them, and the next sync succeeds without them.
        """
        (self._directory / "failed").unlink(missing_ok=True)
        if is_fatal:
            (self._directory / "fatal").touch()
        (self._directory / f"fail-{kind}").symlink_to(pattern)

    def has_failed(self) -> bool:
        return (self._directory / "failed").is_symlink()

    def call_off_failure(self) -> None:
        for order in self._directory.glob("fail-*"):
            order.unlink(missing_ok=True)

    def kill(self, process: Process) -> None:
        with open(self._directory / "lock", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            process.kill()

    def cut_power(self, path: Path, chance: random.Random | None = None) -> None:
        """Keeps only the synced data under `path`, or with `chance` some more. Its process must have ended."""
        tree = self._surviving_entries(path.parent.stat().st_ino, path.parent, chance, only=path.name)
        self.replace(path)
        self._rebuild(path.parent, tree)

    def replace(self, path: Path) -> None:
        """With a blank disk, which lacks `path`."""
        if path.exists():
            shutil.rmtree(path)
        shutil.rmtree(self._platter)
        self._platter.mkdir()

    def _record(self, inode: int, suffix: str) -> Path:
        return self._platter / f"{inode}.{suffix}"

    def _surviving_entries(self, inode: int, live: Path | None, chance: random.Random | None,
                           only: str | None = None) -> dict[str, Tree]:
        lines = (line.split(" ", 2) for line in _content(self._record(inode, "synced")).decode().splitlines())
        synced = {name: Entry(int(number), kind == "d") for number, kind, name in lines}
        cached = _entries(live)
        tree: dict[str, Tree] = {}
        for name in [only] if only else sorted(synced | cached):
            entry = (cached if live and chance and chance.random() < 0.5 else synced).get(name)
            if entry is None:
                continue
            path = live / name if live and entry == cached.get(name) else None
            tree[name] = (self._surviving_entries(entry.inode, path, chance) if entry.is_directory else
                          self._surviving_content(entry.inode, path or self._record(entry.inode, "pin"), chance))
        return tree

    def _surviving_content(self, inode: int, live: Path, chance: random.Random | None) -> bytes:
        synced = _content(self._record(inode, "synced"))
        if chance is None:
            return synced
        cached = bytearray(_content(live))
        for page, was_dropped in enumerate(_content(self._record(inode, "dropped"))):
            if was_dropped:
                span = slice(page * PAGE_BYTES, (page + 1) * PAGE_BYTES)
                cached[span] = synced[span].ljust(PAGE_BYTES, b"\0")[:len(cached[span])]
        return _tear(synced, bytes(cached), chance)

    def _rebuild(self, directory: Path, tree: dict[str, Tree]) -> None:
        """Writes `tree` out, and records it as synced."""
        listing = ""
        for name, content in tree.items():
            path = directory / name
            if isinstance(content, dict):
                path.mkdir(0o700)
                self._rebuild(path, content)
            else:
                path.touch(0o600)
                path.write_bytes(content)
                os.link(path, self._record(path.stat().st_ino, "pin"))
                self._record(path.stat().st_ino, "synced").write_bytes(content)
            listing += f"{path.stat().st_ino} {'d' if path.is_dir() else 'f'} {name}\n"
        self._record(directory.stat().st_ino, "synced").write_text(listing)
