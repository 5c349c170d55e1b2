"""The campaign's reloads, comparisons and repairs."""
import random

import psycopg2

from soak.commands import REPAIR, VERIFY, Commands
from soak.site import Site
from soak.traffic import ACCOUNTS, SPOKES, TAMPERED, ZONES

TAMPERING = ("delete from tally where mod(id, 20) = mod({id}, 20)", "update tally set count = -1 where id = {id}",
             "insert into tally values (-{id}, 0) on conflict do nothing")


class Steward:
    def __init__(self, site: Site) -> None:
        self.commands = Commands(site.deployment, may_differ=lambda _, table: table == f"public.{TAMPERED}")
        self._site = site

    def reload(self, chance: random.Random) -> bool:
        self._site.deployment.config["spokes"][chance.choice(SPOKES)]["vars"]["takes"] = chance.choice(ZONES)
        self._site.roles["hub"].write_config()
        self.commands.require("reload")
        self.commands.start(chance, "reload")
        return True

    def verify(self, chance: random.Random) -> bool:
        self.commands.start(chance, *VERIFY)
        return True

    def tamper_and_repair(self, spoke: str, chance: random.Random) -> bool:
        self.commands.require(*REPAIR)
        try:
            with self._site.targets[spoke].session() as session:
                session.query("set lock_timeout = 200")
                session.query(chance.choice(TAMPERING).format(id=chance.randint(1, ACCOUNTS)))
        except psycopg2.Error:
            return False
        self.commands.start(chance, *REPAIR)
        return True

    def shifts(self) -> int:
        return sum(process.stderr.count("applies a rule change") for process in self._site.deployment.processes)
