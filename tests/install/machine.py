"""A Debian root, booted under its own systemd in a network namespace of the test's."""
import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from install.roots import NSPAWN, run
from soak.network import Namespace
from support.host import PATIENCE_SECONDS, Failure, wait_until

CGROUPS = Path("/sys/fs/cgroup")


def _own_cgroups() -> Iterator[Path]:
    """In the hierarchies that systemd manages."""
    is_unified = (CGROUPS / "cgroup.controllers").exists()
    mounts = {"": CGROUPS} if is_unified else {"": CGROUPS / "unified", "name=systemd": CGROUPS / "systemd"}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers in mounts and mounts[controllers].is_dir():
            yield mounts[controllers] / path.lstrip("/")


def _remove_cgroup(cgroup: Path) -> None:
    for directory, _, _ in os.walk(cgroup, topdown=False):
        os.rmdir(directory)


def _children(pid: int) -> list[str]:
    return subprocess.run(["pgrep", "--parent", str(pid)], text=True, capture_output=True).stdout.split()


class Machine:
    def __init__(self, stack: contextlib.ExitStack, root: Path, network: Namespace) -> None:
        self.root = root
        self._network = network
        self._cgroups = [own / f"trailhub-{os.getpid()}-{root.name}" for own in _own_cgroups()]
        for cgroup in self._cgroups:
            cgroup.mkdir()
            stack.callback(_remove_cgroup, cgroup)
        self._boot()
        stack.callback(self._shut_down)

    def _enter_cgroups(self) -> None:
        for cgroup in self._cgroups:
            (cgroup / "cgroup.procs").write_text("0")

    def _boot(self) -> None:
        console = self.root.with_suffix(".console")
        with open(console, "w") as log:
            self._nspawn = subprocess.Popen(
                [*NSPAWN, "--boot", f"--directory={self.root}", f"--network-namespace-path={self._network.path}",
                 "--resolv-conf=off", "--console=read-only"], stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                preexec_fn=self._enter_cgroups, start_new_session=True)

        def is_up() -> bool:
            if self._nspawn.poll() is not None:
                raise Failure(f"{self.root.name} did not boot:\n{console.read_text()}")
            pids = _children(self._nspawn.pid)
            self._pid = pids[0] if len(pids) == 1 else ""
            return bool(self._pid) and Path(f"/proc/{self._pid}/root/run/systemd/private").exists() and not Path(
                f"/proc/{self._pid}/root").samefile("/")

        wait_until(is_up, f"{self.root.name} has booted")
        self.run("systemctl is-system-running --wait || true")

    def _shut_down(self) -> None:
        self._nspawn.terminate()
        self._nspawn.wait()

    def reboot(self) -> None:
        self._shut_down()
        for cgroup in self._cgroups:
            _remove_cgroup(cgroup)
            cgroup.mkdir()
        self._boot()

    def run(self, script: str) -> str:
        """As root types it in a new shell. Stops at the first command that fails."""
        return run("nsenter", "--all", f"--target={self._pid}", "env", "--ignore-environment", "--chdir=/root",
                   "HOME=/root", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "DEBIAN_FRONTEND=noninteractive",
                   "bash", "-ec", script, seconds=2 * PATIENCE_SECONDS)

    def sql(self, statement: str, database: str = "shop") -> list[str]:
        return self.run(f"cd /; runuser -u postgres -- psql -Atq -v ON_ERROR_STOP=1 {database} <<'END'\n"
                        f"{statement}\nEND").splitlines()

    def unit(self, name: str, field: str) -> str:
        return self.run(f"systemctl show --value --property={field} {name}").strip()

    def set_editor(self, script: str) -> None:
        """What `editor FILE` does, in place of a person."""
        path = self.root / "usr/local/bin/editor"
        path.write_text(f"#!/bin/bash\n{script}\n")
        path.chmod(0o755)
