"""The three servers and the roles of a fault run. Each can be reached directly or through a proxy."""
import contextlib
import copy
import itertools
import json
import random
import shutil
import threading
from dataclasses import dataclass
from pathlib import Path

from soak.network import CENTRE, SUBNET, Host, Namespace
from soak.schema import FIRST_TABLE, SCHEMA as CHURNED
from soak.traffic import BY_ZONE, RULES, SCHEMA, SPOKES
from support.deployment import Deployment, Process
from support.disk import Disk
from support.host import LOOPBACK, Failure, Port
from support.postgres import Cluster, Database, source_programs, target_programs
from support.proxy import Proxy

# A server that is killed loses nothing that it has written, so it can do without fsync.
SETTINGS = {"fsync": "off", "full_page_writes": "off", "shared_buffers": "16MB", "autovacuum_naptime": "5s",
            "max_wal_senders": 30, "max_replication_slots": 30, "jit": "off"}
PROXIED_SHARE = 0.6
HUB_LINK_BYTES_PER_SECOND = 2e6  # so that a load lasts long enough for faults to hit it


@dataclass
class Hub:
    name: str
    host: Host
    port: Port
    data: Path

    @property
    def address(self) -> str:
        return f"{self.host.address}:{self.port.number}"


class Role:
    """A proxy can cut a connection anywhere, but hides from each end how the other's TCP behaves. So every start of an
    agent decides at random whether it goes through proxies."""

    def __init__(self, topology: "Topology", name: str, host: Host, served: Database | Hub) -> None:
        self.name = name
        self.host = host
        self.kind = name.split()[0]
        self.data = served.data if isinstance(served, Hub) else topology.deployment.data
        self.is_proxied = False
        self.process: Process
        self._topology = topology
        self._served = served
        self._stem = name.replace(" ", "-")
        self.disk = Disk(topology.deployment.directory / f"disk-{self._stem}") if self.kind != "spoke" else None
        self.proxies: dict[str, Proxy] = {}
        if isinstance(served, Database):
            self.proxies = {hub.name: Proxy(hub.port, topology.centre, hub.host.address) for hub in topology.hubs}
            for proxy in self.proxies.values():
                proxy.bytes_per_second = HUB_LINK_BYTES_PER_SECOND
            self.proxies["database"] = Proxy(served.cluster.port, topology.centre)

    def write_config(self) -> Path:
        with self._topology.config_lock:
            path = self._topology.deployment.directory / f"{self._stem}.yaml"
            draft = path.with_suffix(".draft")
            draft.write_text(self._config_text())
            return draft.replace(path)

    def _config_text(self) -> str:
        topology, served = self._topology, self._served
        config = copy.deepcopy(topology.deployment.config)
        config["data_dir"] = self.data.name
        if isinstance(served, Hub):
            config["hub"]["listen"] = served.address
            return json.dumps(config)
        port = self.proxies["database"].port if self.is_proxied else served.cluster.port
        section = config["spokes" if self.kind == "spoke" else "sources"]
        section[served.name]["dsn"] = served.dsn_at(port, host=topology.centre)
        if self.is_proxied:
            config["hub"]["address"] = [f"{topology.centre}:{self.proxies[hub.name].port.number}"
                                        for hub in topology.hubs]
        return json.dumps(config)

    def start(self, rng: random.Random | None) -> None:
        """Without `rng`, it connects directly."""
        self.is_proxied = bool(self.proxies and rng and (rng.random() < PROXIED_SHARE or not self.host.launcher))
        words = ["hub"] if self.kind == "hub" else self.name.split()
        self.process = self._topology.deployment.start(*words, "-c", self.write_config().name,
                                                       environment=self.disk.environment if self.disk else None,
                                                       launcher=self.host.launcher)

    def check_alive(self) -> None:
        if self.process.status is not None:
            raise Failure(f"{self.name} has exited {self.process.status}:\n{self.process.stderr[-3000:]}")

    def kill(self) -> None:
        self.check_alive()
        if self.disk:
            self.disk.kill(self.process)
        else:
            self.process.kill()

    def cut_power(self, rng: random.Random) -> None:
        """Once it is dead."""
        if self.disk:
            self.disk.cut_power(self.data / self.kind, rng.choice([None, rng, rng]))


class Topology:
    def __init__(self, stack: contextlib.ExitStack, binary: Path, has_namespaces: bool, hub_count: int) -> None:
        self.has_namespaces = has_namespaces
        self.centre = CENTRE if has_namespaces else LOOPBACK
        self.config_lock = threading.Lock()
        self._stack = stack
        self.source = self._make_database("hq", source_programs())
        self.source.script(SCHEMA + FIRST_TABLE)
        self.targets = {name: self._make_database(name, target_programs()) for name in SPOKES}
        self._host_numbers = itertools.count(2)
        self.deployment = stack.enter_context(contextlib.closing(Deployment(binary)))
        self.hubs = [self._make_hub(number) for number in range(1, hub_count + 1)]
        self.deployment.config["hub"] = {"listen": self.hubs[0].address, "address": [hub.address for hub in self.hubs],
                                         "heartbeat": "1s"}
        self.deployment.config["trail"] = {"segment_size": "64kB", "retain": "0s"}
        self.deployment.add_source("hq", self.source, {f"public.{table}": rule for table, rule in RULES.items()} |
                                   {f"{CHURNED}.*": BY_ZONE})
        for name, target in self.targets.items():
            self.deployment.add_spoke(name, target, {"takes": name})
        self.deployment.config["spokes"][SPOKES[0]]["workers"] = 4
        self.deployment.command("prepare")
        self.deployment.command("certs", "init")
        for standby in self.hubs[1:]:
            shutil.copytree(self.deployment.data / "certs", standby.data / "certs")
        agents = {"capture hq": self.source, **{f"spoke {name}": target for name, target in self.targets.items()}}
        self.roles = {hub.name: Role(self, hub.name, hub.host, hub) for hub in self.hubs}
        self.roles |= {name: Role(self, name, self._make_host(), database) for name, database in agents.items()}
        for role in self.roles.values():
            for proxy in role.proxies.values():
                stack.callback(proxy.close)

    def _make_database(self, name: str, programs: Path) -> Database:
        cluster = Cluster(programs, **SETTINGS, listen_addresses=",".join({LOOPBACK, self.centre}))
        self._stack.callback(cluster.close)
        if self.has_namespaces:
            cluster.admit(SUBNET)
        return cluster.create_database(name)

    def _make_hub(self, number: int) -> Hub:
        data = self.deployment.data if number == 1 else self.deployment.directory / f"data{number}"
        return Hub(f"hub {number}", self._make_host(), self._stack.enter_context(contextlib.closing(Port())), data)

    def _make_host(self) -> Host:
        if not self.has_namespaces:
            return Host()
        namespace = Namespace(next(self._host_numbers))
        self._stack.callback(namespace.close)
        namespace.boot()
        namespace.plug_in()
        return namespace
