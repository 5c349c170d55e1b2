"""The three servers and four roles of a fault run. Each can be reached directly or through a proxy."""
import contextlib
import copy
import json
import random
import threading
from pathlib import Path

from soak.network import CENTRE, SUBNET, Host, Namespace
from soak.schema import FIRST_TABLE, SCHEMA as CHURNED
from soak.traffic import BY_ZONE, RULES, SCHEMA, SPOKES
from support.deployment import Deployment, Process
from support.disk import Disk
from support.host import LOOPBACK, Failure
from support.postgres import Cluster, Database, source_programs, target_programs
from support.proxy import Proxy

# A server that is killed loses nothing that it has written, so it can do without fsync.
SETTINGS = {"fsync": "off", "full_page_writes": "off", "shared_buffers": "16MB", "autovacuum_naptime": "5s",
            "max_wal_senders": 30, "max_replication_slots": 30, "jit": "off"}
PROXIED_SHARE = 0.6


class Role:
    """A proxy can cut a connection anywhere, but hides from each end how the other's TCP behaves. So every start of an
    agent decides at random whether it goes through proxies."""

    def __init__(self, topology: "Topology", name: str, host: Host, database: Database | None) -> None:
        self.name = name
        self.host = host
        self.kind = name.split()[0]
        self.is_proxied = False
        self.process: Process
        self._topology = topology
        self._database = database
        self.disk = Disk(topology.deployment.directory / f"disk-{self.kind}") if self.kind != "spoke" else None
        self.proxies: dict[str, Proxy] = {}
        if database:
            self.proxies = {"hub": Proxy(topology.deployment.listen, topology.centre, topology.hub_address),
                            "database": Proxy(database.cluster.port, topology.centre)}

    def write_config(self) -> Path:
        with self._topology.config_lock:
            path = self._topology.deployment.directory / f"{self.name.replace(' ', '-')}.yaml"
            draft = path.with_suffix(".draft")
            draft.write_text(self._config_text())
            return draft.replace(path)

    def _config_text(self) -> str:
        topology = self._topology
        config = copy.deepcopy(topology.deployment.config)
        if self._database:
            port = self.proxies["database"].port if self.is_proxied else self._database.cluster.port
            section = config["spokes" if self.kind == "spoke" else "sources"]
            section[self._database.name]["dsn"] = self._database.dsn_at(port, host=topology.centre)
        if self.is_proxied:
            config["hub"]["address"] = f"{topology.centre}:{self.proxies['hub'].port.number}"
        return json.dumps(config)

    def start(self, rng: random.Random | None) -> None:
        """Without `rng`, it connects directly."""
        self.is_proxied = bool(self.proxies and rng and (rng.random() < PROXIED_SHARE or not self.host.launcher))
        self.process = self._topology.deployment.start(*self.name.split(), "-c", self.write_config().name,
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
            self.disk.cut_power(self._topology.deployment.data / self.kind, rng.choice([None, rng, rng]))


class Topology:
    def __init__(self, stack: contextlib.ExitStack, binary: Path, has_namespaces: bool) -> None:
        self.has_namespaces = has_namespaces
        self.centre = CENTRE if has_namespaces else LOOPBACK
        self.config_lock = threading.Lock()
        self._stack = stack
        self.source = self._make_database("hq", source_programs())
        self.source.script(SCHEMA + FIRST_TABLE)
        self.targets = {name: self._make_database(name, target_programs()) for name in SPOKES}
        databases = {"hub": None, "capture hq": self.source,
                     **{f"spoke {name}": target for name, target in self.targets.items()}}
        hosts = {name: self._make_host(number) for number, name in enumerate(databases, start=2)}
        self.hub_address = hosts["hub"].address

        self.deployment = stack.enter_context(contextlib.closing(Deployment(binary)))
        self.deployment.config["hub"] = {"listen": f"{self.hub_address}:{self.deployment.listen.number}",
                                         "heartbeat": "1s"}
        self.deployment.config["trail"] = {"segment_size": "64kB", "retain": "0s"}
        self.deployment.add_source("hq", self.source, {f"public.{table}": rule for table, rule in RULES.items()} |
                                   {f"{CHURNED}.*": BY_ZONE})
        for name, target in self.targets.items():
            self.deployment.add_spoke(name, target, {"takes": name})
        self.deployment.config["spokes"][SPOKES[0]]["workers"] = 4
        self.deployment.command("prepare")
        self.deployment.command("certs", "init")
        self.roles = {name: Role(self, name, hosts[name], database) for name, database in databases.items()}
        for role in self.roles.values():
            for proxy in role.proxies.values():
                stack.callback(proxy.close)

    def _make_database(self, name: str, programs: Path) -> Database:
        cluster = Cluster(programs, **SETTINGS, listen_addresses=",".join({LOOPBACK, self.centre}))
        self._stack.callback(cluster.close)
        if self.has_namespaces:
            cluster.admit(SUBNET)
        return cluster.create_database(name)

    def _make_host(self, number: int) -> Host:
        if not self.has_namespaces:
            return Host()
        namespace = Namespace(number)
        self._stack.callback(namespace.close)
        namespace.boot()
        namespace.plug_in()
        return namespace
