"""A private network for a test: a namespace for each role, joined by a bridge in the test's own namespace."""
import ctypes
import os
import subprocess

from support.host import LOOPBACK, Failure

CLONE_NEWNET = 0x40000000
SUBNET = "10.0.0.0/24"
CENTRE = "10.0.0.1"


def _ip(*commands: str, namespace: str | None = None) -> None:
    done = subprocess.run(["ip", *(["-netns", namespace] if namespace else []), "-batch", "-"],
                          input="\n".join(commands), text=True, capture_output=True)
    if done.returncode != 0:
        raise Failure(f"ip exited {done.returncode}: {done.stderr.strip()}")


class Host:
    """Where a role runs, if it has no namespace."""
    address = LOOPBACK
    launcher: tuple[str, ...] = ()


class Namespace(Host):
    def __init__(self, number: int) -> None:
        self._name = f"trailhub-{os.getpid()}-{number}"
        self._cable = f"cable{number}"
        self._hardware_address = f"02:00:00:00:00:{number:02x}"
        self.address = f"10.0.0.{number}"
        self.launcher = ("ip", "netns", "exec", self._name)
        self.path = f"/run/netns/{self._name}"
        self._exists = False

    def boot(self) -> None:
        """It is off the network until plug_in()."""
        _ip(f"netns add {self._name}")
        self._exists = True
        _ip(f"link add {self._cable} up type veth peer name eth0 address {self._hardware_address} netns {self._name}")
        _ip(f"address add {self.address}/24 dev eth0", "link set eth0 up", "link set lo up", namespace=self._name)

    def plug_in(self) -> None:
        _ip(f"link set {self._cable} master switch")

    def unplug(self) -> None:
        """Neither side loses its carrier or is told: packets just vanish."""
        _ip(f"link set {self._cable} nomaster")

    def reboot(self) -> None:
        """Drops its connections without telling their other ends."""
        _ip(f"link delete {self._cable}")
        self.close()
        self.boot()

    def close(self) -> None:
        if self._exists:
            _ip(f"netns delete {self._name}")
            self._exists = False


def _make_switch() -> None:
    # A bridge with no address of its own takes that of a port, and would change it as ports come and go.
    _ip("link set lo up", "link add switch address 02:00:00:00:00:01 up type bridge",
        f"address add {CENTRE}/24 dev switch")


def _leave_host_network() -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def enter_own_network() -> str | None:
    """Moves this process, which must have no threads yet, off the host's network. Returns why it cannot, or None."""
    probe = Namespace(254)
    try:
        # Without `ip`, loopback would stay down in the new namespace.
        _ip("link show lo")
        _leave_host_network()
        _make_switch()
        probe.boot()
    except (OSError, Failure) as problem:
        return str(problem)
    finally:
        probe.close()
    return None
