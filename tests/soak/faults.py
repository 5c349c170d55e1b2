"""The faults. Each breaks something, waits, and then repairs what trailhub cannot repair itself."""
import contextlib
import math
import random
import signal
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from soak.loads import Loads
from soak.maintenance import Maintenance
from soak.network import Namespace
from soak.schema import Churn
from soak.topology import Role, Topology
from soak.traffic import LARGEST, surviving_crashes
from support.host import Failure, wait_until
from support.postgres import Cluster

TRIGGER_SECONDS = 0.7  # how long a fault waits for the traffic that triggers it
DURING_LOAD_SHARE = 0.2
LOAD_SECONDS = 0.3  # about what the largest table takes


@dataclass
class FaultArgs:
    """One fault's own random numbers, and how long it lasts."""
    rng: random.Random
    seconds: float
    cancelled: threading.Event

    def wait(self) -> None:
        self.cancelled.wait(self.seconds)


@dataclass
class Fault:
    kind: str
    victim: str
    weight: float
    inject: Callable[[FaultArgs], bool]  # returns whether the fault happened
    may_be_long: bool = False


def kill(role: Role, args: FaultArgs) -> bool:
    role.kill()
    args.wait()
    role.start(args.rng)
    return True


def cut_power(role: Role, args: FaultArgs) -> bool:
    role.kill()
    role.cut_power(args.rng)
    args.wait()
    role.start(args.rng)
    return True


def freeze(role: Role, args: FaultArgs) -> bool:
    role.process.signal(signal.SIGSTOP)
    args.wait()
    role.process.signal(signal.SIGCONT)
    return True


def partition(host: Namespace, args: FaultArgs) -> bool:
    host.unplug()
    args.wait()
    host.plug_in()
    return True


def reboot_silently(role: Role, host: Namespace, args: FaultArgs) -> bool:
    """Leaves the other end of each of its connections half open."""
    host.unplug()
    role.kill()
    role.cut_power(args.rng)
    host.reboot()
    role.start(args.rng)
    args.wait()
    host.plug_in()
    return True


def _await_trigger(has_come: Callable[[], bool]) -> None:
    with contextlib.suppress(Failure):
        wait_until(has_come, "the fault is triggered", TRIGGER_SECONDS)


def cut_link(role: Role, peer: str, args: FaultArgs) -> bool:
    if not role.is_proxied:
        return False
    proxy = role.proxies[peer]
    cuts = proxy.cuts
    proxy.cut_after(int(2 ** args.rng.uniform(1, 12)))
    _await_trigger(lambda: proxy.cuts > cuts)
    proxy.cut_after(math.inf)
    return proxy.cuts > cuts


def fail_sync(role: Role, args: FaultArgs) -> bool:
    assert role.disk
    role.disk.fail_next("*.trail")
    _await_trigger(role.disk.has_failed)
    role.disk.call_off_failure()
    if role.disk.has_failed() and args.rng.random() < 0.5:
        kill(role, args)
    return role.disk.has_failed()


def crash(cluster: Cluster, args: FaultArgs) -> bool:
    cluster.crash()
    args.wait()
    cluster.start()
    return True


def during_load(inject: Callable[[FaultArgs], bool], spokes: list[Loads], args: FaultArgs) -> bool:
    loads = args.rng.choice(spokes)
    loads.resync(args.rng, LARGEST)
    _await_trigger(loads.is_under_way)
    args.cancelled.wait(args.rng.uniform(0, LOAD_SECONDS))
    return inject(args)


def faults_of_role(role: Role, loads: dict[str, Loads]) -> list[Fault]:
    faults = [Fault("kill -9", role.name, 5, partial(kill, role)),
              Fault("SIGSTOP", role.name, 4, partial(freeze, role), may_be_long=True)]
    faults += [Fault(f"cut link to the {peer.split()[0]}", f"{role.name}'s {peer} link", 12 / len(role.proxies),
                     partial(cut_link, role, peer))
               for peer in role.proxies]
    if role.disk:
        faults += [Fault("power cut", role.name, 4, partial(cut_power, role)),
                   Fault("failed sync", role.name, 2, partial(fail_sync, role))]
    if isinstance(role.host, Namespace):
        faults += [Fault("partition", role.name, 3, partial(partition, role.host), may_be_long=True),
                   Fault("half-open restart", role.name, 1.5, partial(reboot_silently, role, role.host))]
    spokes = [each for spoke, each in loads.items() if role.kind != "spoke" or role.name == f"spoke {spoke}"]
    return faults + [Fault(f"{fault.kind}, after asking for a load", fault.victim, fault.weight * DURING_LOAD_SHARE,
                           partial(during_load, fault.inject, spokes)) for fault in faults]


def faults_of_target(cluster: Cluster, spoke: str, loads: Loads, maintenance: Maintenance) -> list[Fault]:
    turns = threading.Lock()

    def crash_in_turn(args: FaultArgs) -> bool:
        with turns:
            return crash(cluster, args)

    def wipe_in_turn(args: FaultArgs) -> bool:
        with turns:
            loads.wipe(args.rng)
        return True

    def resync(args: FaultArgs) -> bool:
        loads.resync(args.rng)
        return True

    return [Fault("target crash", f"target {spoke}", 3, crash_in_turn),
            Fault("wiped target", f"spoke {spoke}", 1, wipe_in_turn),
            Fault("resync", f"{spoke}'s tables", 1.5, resync),
            Fault("tampering and repair", f"{spoke}'s tables", 1.5,
                  lambda args: maintenance.tamper_and_repair(spoke, args.rng))]


def lose_row_store(hub: Role, args: FaultArgs) -> bool:
    hub.kill()
    for directory in hub.data.glob("hub/trails/*/*/rows"):
        shutil.rmtree(directory)
    hub.start(args.rng)
    return True


def migrate(topology: Topology, args: FaultArgs) -> bool:
    with topology.source.session() as session, surviving_crashes(session):
        return Churn(session, args.rng.random()).step()
    return False


def all_faults(topology: Topology, loads: dict[str, Loads], maintenance: Maintenance) -> list[Fault]:
    """Faults that have the same victim run one after another; all others overlap."""
    return [Fault("source crash", "source", 4, partial(crash, topology.source.cluster)),
            *(Fault("lost row store", hub.name, 1, partial(lose_row_store, topology.roles[hub.name]))
              for hub in topology.hubs),
            Fault("DDL", "schema", 20, partial(migrate, topology)),
            Fault("reload", "file", 8, lambda args: maintenance.reload(args.rng)),
            Fault("verify", "file", 2, lambda args: maintenance.verify(args.rng)),
            *(fault for role in topology.roles.values() for fault in faults_of_role(role, loads)),
            *(fault for spoke, target in topology.targets.items()
              for fault in faults_of_target(target.cluster, spoke, loads[spoke], maintenance))]
