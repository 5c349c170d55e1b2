"""The operator's commands and the failures in a mix. Each of ACTIONS does one thing, and returns a description."""
import contextlib
import copy
import random
import shutil
import time
from collections.abc import Callable, Sequence

import psycopg2

from soak.commands import REPAIR, VERIFY, Commands
from soak.mix_schema import DEPENDENTS, MIGRATED, OPTIONAL, OWN_ZONE, ROUTED, RULES, SPOKES, WILDCARD, ZONES
from support.deployment import Deployment, Process
from support.host import PATIENCE_SECONDS, Failure, wait_until
from support.postgres import Database

OPTIONAL_SPOKE = SPOKES[-1]
LOSSES = {"capture": "capture hq", "hub": "hub", "hub/trails/hq/*/rows": "hub"}  # a directory, and whose it is
RETRY_SECONDS = 0.5


class Operator:
    def __init__(self, deployment: Deployment, roles: Sequence[str], rng: random.Random) -> None:
        # The configuration may not fit the source for a while, which is exit status 2.
        self.commands = Commands(deployment, self._may_differ, exit_statuses=(0, 1, 2))
        self._deployment = deployment
        self._source = deployment.config["sources"]["hq"]
        self._rng = rng
        self._roles: dict[str, Process | None] = dict.fromkeys(roles)
        self._removed: dict[str, dict[str, object]] = {}  # the entries of tables and spokes
        self._absent: set[str] = set()
        self._paused: set[str] = set()
        self._unreliable: set[str] = set()  # spokes that were tampered with, or asked to load
        self._resets: list[Process] = []

    def _may_differ(self, spoke: str, _table: str) -> bool:
        """Without the event trigger, a rewrite is noticed only at the next poll."""
        return spoke in self._unreliable or not self._source["event_trigger"]

    def _start(self, *words: str) -> str:
        self.commands.start(self._rng, *words)
        return " ".join(words)

    # Processes

    def start_roles(self) -> None:
        """Starts those that are down but should be up. Fails if one has exited by itself."""
        for role, process in self._roles.items():
            if process and process.status is not None:
                process.finish(expect=None)
                if role != f"spoke {OPTIONAL_SPOKE}" or process.status != 2:  # it may have been unconfigured
                    raise Failure(f"{role} has exited {process.status}:\n{process.stderr[-3000:]}")
            if (not process or process.was_ended) and role not in self._absent:
                self._roles[role] = self._deployment.start(*role.split())

    def _end(self, role: str | None = None, gently: bool = False) -> str:
        role = role if role in self._roles else self._rng.choice(list(self._roles))
        self.start_roles()
        if process := self._roles[role]:
            if gently and "has reached the hub" in process.stderr:  # by when it handles signals
                process.stop()
            process.kill()
        self._roles[role] = None
        return role

    def kill(self) -> str:
        role = self._end(gently=self._rng.random() < 0.3)
        self.start_roles()
        return role

    def stop_for_a_while(self) -> str:
        self._absent = set() if self._absent else {self._end()}
        self.start_roles()
        return ", ".join(self._absent) or "none"

    def lose(self) -> str:
        pattern = self._rng.choice(list(LOSSES))
        self._end(LOSSES[pattern])
        for directory in self._deployment.data.glob(pattern):
            shutil.rmtree(directory)
        self.start_roles()
        return pattern

    # Databases

    def crash(self) -> str:
        database = self._rng.choice([self._deployment.sources["hq"], self._deployment.spokes[SPOKES[0]]])
        assert isinstance(database, Database)
        database.cluster.crash()
        database.cluster.start()
        return database.name

    def disconnect(self) -> str:
        database = self._rng.choice([*self._deployment.sources.values(), *self._deployment.spokes.values()])
        database.query("select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() "
                       "and application_name like 'trailhub%' and random() < 0.7")
        return database.name

    def tamper(self) -> str:
        spoke, table = self._rng.choice(SPOKES), self._rng.choice(MIGRATED)
        self._unreliable.add(spoke)
        self.commands.require(*REPAIR)
        with contextlib.suppress(psycopg2.Error), self._deployment.spokes[spoke].session() as session:
            session.query(f"set lock_timeout = 200; delete from {table} where id % 11 = 5")
        return f"{table} on {spoke}"

    # Commands

    def verify(self) -> str:
        return self._start(*self._rng.choice([VERIFY, REPAIR]))

    def resync(self) -> str:
        spoke = self._rng.choice(SPOKES)
        self._unreliable.add(spoke)
        return self._start("resync", spoke, *self._rng.sample(MIGRATED, self._rng.randrange(3)))

    def reset(self) -> str:
        self._resets.append(self.commands.start(self._rng, "prepare", "--reset"))
        return "hq"

    def pause(self) -> str:
        name = self._rng.choice(["hq", "hq", *SPOKES])
        verb = self._rng.choice(["pause", "resume"])
        self._paused |= {name} if verb == "pause" else set()
        self._deployment.command(verb, "--timeout", "1", name, expect=None)
        return f"{verb} {name}"

    def reload(self) -> str:
        change = self._rng.choice([self._change_vars, self._change_rule, self._change_rule, self._change_old_rows,
                                   self._change_following, self._toggle_table, self._toggle_spoke])()
        self._start("reload")
        return change

    def _entry(self, name: str) -> dict[str, object]:
        return (self._source["tables"] | self._deployment.config["spokes"] | self._removed)[name]  # type: ignore

    def _set(self, name: str, **settings: object) -> str:
        self._entry(name).update(settings)
        return f"{name}: {settings}"

    def _change_vars(self) -> str:
        zones = self._rng.sample(ZONES, self._rng.randint(1, 3))
        return self._set(self._rng.choice(SPOKES), vars={"zones": zones, "shard": self._rng.randrange(3)})

    def _change_rule(self) -> str:
        table = self._rng.choice([*ROUTED, *DEPENDENTS, "shop.client", f"{WILDCARD}.*"])
        return self._set(table, where=self._rng.choice(RULES))

    def _change_old_rows(self) -> str:
        return self._set(self._rng.choice(["shop.client", "shop.payment", "shop.person"]),
                         old_rows=self._rng.choice(["hub", "log"]))

    def _change_following(self) -> str:
        table = self._rng.choice(list(DEPENDENTS))
        entry = self._entry(table)
        follows = bool(entry.keys() & DEPENDENTS[table].keys())
        entry.clear()
        return self._set(table, **({"where": OWN_ZONE} if follows else copy.deepcopy(DEPENDENTS[table])))

    def _toggle(self, name: str) -> str:
        section = self._deployment.config["spokes"] if name in SPOKES else self._source["tables"]
        if name in section:
            self._removed[name] = section.pop(name)
            return f"without {name}"
        section[name] = self._removed.pop(name)
        return f"with {name}"

    def _toggle_table(self) -> str:
        return self._toggle(self._rng.choice(OPTIONAL))

    def _toggle_spoke(self) -> str:
        return self._toggle(OPTIONAL_SPOKE)

    # The end of a round

    def _await(self, condition: Callable[[], bool], what: str) -> None:
        def is_met() -> bool:
            self.start_roles()
            return condition()

        wait_until(is_met, what)

    def _retry(self, *words: str) -> None:
        """It may fail while a role starts, or while a spoke is stopped until capture's next poll."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._deployment.command(*words, expect=None if time.monotonic() < deadline else 0).status != 0:
            time.sleep(RETRY_SECONDS)
            self.start_roles()

    def settle(self) -> None:
        """Undoes only what trailhub cannot undo by itself, and waits for the spokes."""
        for name in list(self._removed):
            self._toggle(name)
        self._absent.clear()
        self._await(lambda: all(reset.status is not None for reset in self._resets), "each reset has ended")
        if any(reset.status != 0 for reset in self._resets):
            self._retry("prepare", "--reset")
        self._retry("reload")
        for name in self._paused:
            self._retry("resume", name)
        self._await(self.commands.are_done, "each command has ended, and what was tampered with is repaired")
        self._retry("wait", "--timeout", str(PATIENCE_SECONDS // 2))
        self._resets, self._paused, self._unreliable = [], set(), set()


# Each with its weight.
ACTIONS = {Operator.reload: 7, Operator.verify: 2, Operator.resync: 1, Operator.pause: 2, Operator.kill: 3,
           Operator.stop_for_a_while: 2, Operator.disconnect: 1, Operator.crash: 0.5, Operator.lose: 0.7,
           Operator.reset: 0.3, Operator.tamper: 0.4}
