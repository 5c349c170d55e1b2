"""A Debian root, booted under its own systemd in a network namespace of the test's."""
import contextlib
import subprocess
from pathlib import Path

from install.cgroups import own_cgroup
from install.roots import NSPAWN, run
from soak.network import Namespace
from support.host import PATIENCE_SECONDS, Failure, wait_until


def _children(pid: int) -> list[str]:
    return subprocess.run(["pgrep", "--parent", str(pid)], text=True, capture_output=True).stdout.split()


class Machine:
    def __init__(self, stack: contextlib.ExitStack, root: Path, network: Namespace) -> None:
        self.root = root
        self._network = network
        self._power = stack.enter_context(contextlib.ExitStack())
        self._boot()

    def _boot(self) -> None:
        console = self.root.with_suffix(".console")
        with open(console, "w") as log:
            self._nspawn = subprocess.Popen(
                [*NSPAWN, "--boot", f"--directory={self.root}", f"--network-namespace-path={self._network.path}",
                 "--resolv-conf=off", "--console=read-only"], stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                preexec_fn=self._power.enter_context(own_cgroup(self.root.name)), start_new_session=True)
        self._power.callback(self._shut_down)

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
        self._power.close()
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
