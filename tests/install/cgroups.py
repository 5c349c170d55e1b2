"""A cgroup for one run of systemd-nspawn, which would leave cgroups of its own beside ours otherwise."""
import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")


def _ours() -> Iterator[Path]:
    """In the hierarchies that systemd manages."""
    is_unified = (CGROUPS / "cgroup.controllers").exists()
    mounts = {"": CGROUPS} if is_unified else {"": CGROUPS / "unified", "name=systemd": CGROUPS / "systemd"}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers in mounts and mounts[controllers].is_dir():
            yield mounts[controllers] / path.lstrip("/")


def _remove(cgroup: Path) -> None:
    for directory, _, _ in os.walk(cgroup, topdown=False):
        os.rmdir(directory)


@contextlib.contextmanager
def own_cgroup(name: str) -> Iterator[Callable[[], None]]:
    """Gives the function with which a child enters it."""
    cgroups = [ours / f"trailhub-{os.getpid()}-{name}" for ours in _ours()]

    def enter() -> None:
        for cgroup in cgroups:
            (cgroup / "cgroup.procs").write_text("0")

    with contextlib.ExitStack() as stack:
        for cgroup in cgroups:
            cgroup.mkdir()
            stack.callback(_remove, cgroup)
        yield enter
