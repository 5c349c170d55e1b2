"""The faults. Each does its harm, lets it last, and undoes what trailhub cannot undo by itself."""
import contextlib
import errno
import math
import os
import random
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from soak.network import Namespace
from soak.reader import Reader
from soak.site import Role, Site
from soak.traffic import RULES
from support.deployment import Process
from support.host import PATIENCE_SECONDS, Failure, wait_until
from support.postgres import Cluster

TRIGGER_SECONDS = 0.7  # how long a fault waits for the traffic that is to set it off


@dataclass
class Blow:
    """One fault's own random numbers, and how long it lasts."""
    chance: random.Random
    seconds: float

    def last(self) -> None:
        time.sleep(self.seconds)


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


class Loads:
    """Asks for a spoke's loads, and knows how many there may be."""

    def __init__(self, site: Site, reader: Reader) -> None:
        self.asked = self.seen = 0
        self._site = site
        self._reader = reader
        self._lock = threading.Lock()
        self._allowed: Counter[str] = Counter()
        self._resyncs: list[tuple[Process, list[str]]] = []
        self._ask(list(RULES))

    def _ask(self, tables: list[str]) -> None:
        with self._lock:
            self._allowed.update(tables)
            self.asked += len(tables)

    def resync(self, blow: Blow) -> bool:
        """Never of `charter`, so that a load of everything cannot pass for one of these."""
        self._resyncs.append(self._start_resync(blow.chance.sample(sorted(RULES.keys() - {"charter"}),
                                                                   blow.chance.randint(1, 3))))
        return True

    def _start_resync(self, tables: list[str]) -> tuple[Process, list[str]]:
        self._ask(tables)
        names = [f"public.{table}" for table in tables]
        return self._site.deployment.start("resync", self._reader.spoke, *names), tables

    def wipe(self, blow: Blow) -> bool:
        """The caller keeps the target from crashing meanwhile."""
        role = self._site.roles[f"spoke {self._reader.spoke}"]
        role.kill()
        self._ask(list(RULES))
        with self._reader.pause, self._site.targets[self._reader.spoke].session() as session:
            session.query(f"select pg_terminate_backend(pid, {PATIENCE_SECONDS * 1000}) from pg_stat_activity "
                          "where application_name like 'trailhub%'")
            session.query(f"drop schema if exists trailhub cascade; drop table if exists {', '.join(RULES)}")
            self._reader.whole_at = -1
        role.start(blow.chance)
        return True

    def note_broken_link(self) -> None:
        """An unfinished `resync` asks again over each new link between the hub and its spoke."""
        for process, tables in self._resyncs:
            if process.status is None:
                self._ask(tables)

    def are_done(self) -> bool:
        """A `resync` that met a role which a failed sync had stopped gives up, as it should, and is run again."""
        for index, (process, tables) in enumerate(self._resyncs):
            if process.status == 1 and os.strerror(errno.EIO) in process.stderr:
                process.finish(expect=1)
                time.sleep(TRIGGER_SECONDS)
                self._resyncs[index] = self._start_resync(tables)
        return all(process.status is not None for process, _ in self._resyncs)

    def check(self) -> None:
        """Once they are done and the reader has caught up."""
        loads = self._reader.take_loads()
        for process, _ in self._resyncs:
            process.finish()
        if unasked := loads - self._allowed:
            raise Failure(f"spoke {self._reader.spoke} was loaded without cause: {dict(unasked)}")
        if missing := self._allowed.keys() - loads.keys():
            raise Failure(f"spoke {self._reader.spoke} was not loaded as asked: {sorted(missing)}")
        self.seen += loads.total()
        self._allowed.clear()
        self._resyncs.clear()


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


def catalogue(site: Site, loads: dict[str, Loads]) -> list[Fault]:
    """Faults that have the same victim take turns; all others overlap."""
    faults = [fault for role in site.roles.values() for fault in faults_of_role(role)]
    faults.append(Fault("source crash", "source", 4, partial(crash, site.source.cluster)))
    for name, target in site.targets.items():
        turns = threading.Lock()
        faults += [Fault("target crash", f"target {name}", 3, partial(_in_turn, turns, partial(crash, target.cluster))),
                   Fault("wiped target", f"spoke {name}", 1, partial(_in_turn, turns, loads[name].wipe)),
                   Fault("resync", f"{name}'s tables", 1.5, loads[name].resync)]
    return faults


def _in_turn(turns: threading.Lock, strike: Callable[[Blow], bool], blow: Blow) -> bool:
    with turns:
        return strike(blow)
