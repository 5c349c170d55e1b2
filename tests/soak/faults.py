"""The faults. Each does its harm, lets it last, and undoes what trailhub cannot undo by itself."""
import contextlib
import math
import random
import signal
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from soak.loads import Loads
from soak.network import Namespace
from soak.schema import Churn
from soak.site import Role, Site
from soak.steward import Steward
from soak.traffic import surviving_crashes
from support.host import Failure, wait_until
from support.postgres import Cluster

TRIGGER_SECONDS = 0.7  # how long a fault waits for the traffic that is to set it off


@dataclass
class Blow:
    """One fault's own random numbers, and how long it lasts."""
    chance: random.Random
    seconds: float
    called_off: threading.Event

    def last(self) -> None:
        self.called_off.wait(self.seconds)


@dataclass
class Fault:
    kind: str
    victim: str
    weight: float
    strike: Callable[[Blow], bool]  # whether it came about
    may_be_long: bool = False


def kill(role: Role, blow: Blow) -> bool:
    role.kill()
    blow.last()
    role.start(blow.chance)
    return True


def cut_power(role: Role, blow: Blow) -> bool:
    role.kill()
    role.cut_power(blow.chance)
    blow.last()
    role.start(blow.chance)
    return True


def freeze(role: Role, blow: Blow) -> bool:
    role.process.signal(signal.SIGSTOP)
    blow.last()
    role.process.signal(signal.SIGCONT)
    return True


def partition(host: Namespace, blow: Blow) -> bool:
    host.unplug()
    blow.last()
    host.plug_in()
    return True


def reboot_unheard(role: Role, host: Namespace, blow: Blow) -> bool:
    """Leaves the other end of each of its connections half open."""
    host.unplug()
    role.kill()
    role.cut_power(blow.chance)
    host.reboot()
    role.start(blow.chance)
    blow.last()
    host.plug_in()
    return True


def _await_trigger(has_come: Callable[[], bool]) -> None:
    with contextlib.suppress(Failure):
        wait_until(has_come, "the fault is set off", TRIGGER_SECONDS)


def cut_link(role: Role, peer: str, blow: Blow) -> bool:
    if not role.is_proxied:
        return False
    proxy = role.proxies[peer]
    cuts = proxy.cuts
    proxy.cut_after(int(2 ** blow.chance.uniform(1, 12)))
    _await_trigger(lambda: proxy.cuts > cuts)
    proxy.cut_after(math.inf)
    return proxy.cuts > cuts


def fail_sync(role: Role, blow: Blow) -> bool:
    assert role.disk
    role.disk.fail_next("*.trail")
    _await_trigger(role.disk.has_failed)
    role.disk.call_off_failure()
    if role.disk.has_failed() and blow.chance.random() < 0.5:
        kill(role, blow)
    return role.disk.has_failed()


def crash(cluster: Cluster, blow: Blow) -> bool:
    cluster.crash()
    blow.last()
    cluster.start()
    return True


def faults_of_role(role: Role) -> list[Fault]:
    faults = [Fault("kill -9", role.name, 5, partial(kill, role)),
              Fault("SIGSTOP", role.name, 4, partial(freeze, role), may_be_long=True)]
    faults += [Fault(f"cut link to the {peer}", f"{role.name}'s {peer} link", 6, partial(cut_link, role, peer))
               for peer in role.proxies]
    if role.disk:
        faults += [Fault("power cut", role.name, 4, partial(cut_power, role)),
                   Fault("failed sync", role.name, 2, partial(fail_sync, role))]
    if isinstance(role.host, Namespace):
        faults += [Fault("partition", role.name, 3, partial(partition, role.host), may_be_long=True),
                   Fault("half-open restart", role.name, 1.5, partial(reboot_unheard, role, role.host))]
    return faults


def faults_of_target(cluster: Cluster, spoke: str, loads: Loads, steward: Steward) -> list[Fault]:
    turns = threading.Lock()

    def crash_in_turn(blow: Blow) -> bool:
        with turns:
            return crash(cluster, blow)

    def wipe_in_turn(blow: Blow) -> bool:
        with turns:
            loads.wipe(blow.chance)
        return True

    def resync(blow: Blow) -> bool:
        loads.resync(blow.chance)
        return True

    return [Fault("target crash", f"target {spoke}", 3, crash_in_turn),
            Fault("wiped target", f"spoke {spoke}", 1, wipe_in_turn),
            Fault("resync", f"{spoke}'s tables", 1.5, resync),
            Fault("tampering and repair", f"{spoke}'s tables", 1.5,
                  lambda blow: steward.tamper_and_repair(spoke, blow.chance))]


def lose_row_store(hub: Role, data: Path, blow: Blow) -> bool:
    hub.kill()
    for directory in data.glob("hub/trails/*/*/rows"):
        shutil.rmtree(directory)
    hub.start(blow.chance)
    return True


def migrate(site: Site, blow: Blow) -> bool:
    with site.source.session() as session, surviving_crashes(session):
        return Churn(session, blow.chance.random()).step()
    return False


def catalogue(site: Site, loads: dict[str, Loads], steward: Steward) -> list[Fault]:
    """Faults that have the same victim take turns; all others overlap."""
    return [Fault("source crash", "source", 4, partial(crash, site.source.cluster)),
            Fault("lost row store", "hub", 1, partial(lose_row_store, site.roles["hub"], site.deployment.data)),
            Fault("DDL", "schema", 20, partial(migrate, site)),
            Fault("reload", "file", 8, lambda blow: steward.reload(blow.chance)),
            Fault("verify", "file", 2, lambda blow: steward.verify(blow.chance)),
            *(fault for role in site.roles.values() for fault in faults_of_role(role)),
            *(fault for spoke, target in site.targets.items()
              for fault in faults_of_target(target.cluster, spoke, loads[spoke], steward))]
