"""The `reload`, `verify` and `verify --repair` commands of a fault run."""
import random

import psycopg2

from soak.commands import REPAIR, VERIFY, Commands
from soak.topology import Topology
from soak.traffic import ACCOUNTS, SPOKES, TAMPERED, ZONES

TAMPERING = ("delete from tally where mod(id, 20) = mod({id}, 20)", "update tally set count = -1 where id = {id}",
             "insert into tally values (-{id}, 0) on conflict do nothing")


class Maintenance:
    def __init__(self, topology: Topology) -> None:
        self.commands = Commands(topology.deployment, may_differ=lambda _, table: table == f"public.{TAMPERED}")
        self._topology = topology

    def reload(self, rng: random.Random) -> bool:
        self._topology.deployment.config["spokes"][rng.choice(SPOKES)]["vars"]["takes"] = rng.choice(ZONES)
        for hub in self._topology.hubs:
            self._topology.roles[hub.name].write_config()
        self.commands.require("reload")
        self.commands.start(rng, "reload")
        return True

    def verify(self, rng: random.Random) -> bool:
        self.commands.start(rng, *VERIFY)
        return True

    def tamper_and_repair(self, spoke: str, rng: random.Random) -> bool:
        self.commands.require(*REPAIR)
        try:
            with self._topology.targets[spoke].session() as session:
                session.query("set lock_timeout = 200")
                session.query(rng.choice(TAMPERING).format(id=rng.randint(1, ACCOUNTS)))
        except psycopg2.Error:
            return False
        self.commands.start(rng, *REPAIR)
        return True

    def rule_changes(self) -> int:
        return sum(process.stderr.count("applies a rule change") for process in self._topology.deployment.processes)
