"""Rounds in which writes, migrations, commands and kills come in a random order. After each, the spokes must be exact.

Unlike fault_run.py, a mix allows any load, because it migrates every table and changes every rule. A load would hide
a lost change, so each round uses only some kinds of step, and often few tables. The seed decides the set-up and the
first choices; later ones depend on which statements have succeeded.
"""
import contextlib
import copy
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from soak import mix_schema
from soak.mix_application import KINDS, Application
from soak.mix_checks import check_exact, check_snapshot
from soak.mix_operator import ACTIONS, Operator
from soak.mix_schema import BY_RANGE, FAMILY, IDS, MIGRATED, SPOKES, WILDCARD, ZONES
from soak.topology import SETTINGS
from soak.traffic import surviving_crashes
from support.background import Background
from support.deployment import Deployment
from support.postgres import Cluster, Database, source_programs, target_programs

ROUNDS = 10
SESSIONS = 3
BACKGROUND_PAUSE_SECONDS = 0.03
# Of all steps.
SHARES = {"write": 55, "migration": 20, "transaction": 8, "idle": 6, "action": 11}

Step = Callable[[], str | None]  # says what it has done, if anything


@dataclass
class Setup:
    has_trigger: bool
    workers: int
    is_one_process: bool
    has_small_trails: bool


class Mix:
    def __init__(self, stack: contextlib.ExitStack, binary: Path, seed: int) -> None:
        self._rng = rng = random.Random(f"{seed} mix")
        self.setup = Setup(has_trigger=rng.random() < 0.65, workers=rng.choice([1, 4]),
                           is_one_process=rng.random() < 0.3, has_small_trails=rng.random() < 0.3)
        self.journal: list[str] = []
        self._counts: Counter[str] = Counter()
        self._rounds = 0
        self._began = time.monotonic()
        sources, targets = (stack.enter_context(contextlib.closing(Cluster(programs, **SETTINGS)))
                            for programs in (source_programs(), target_programs()))
        self._source = sources.create_database("hq")
        self.deployment = stack.enter_context(contextlib.closing(Deployment(binary)))
        self._deploy(targets)
        self._application = Application([stack.enter_context(self._source.session()) for _ in range(SESSIONS)], rng,
                                        self.setup.has_trigger)
        roles = ["run"] if self.setup.is_one_process else ["hub", "capture hq", *(f"spoke {name}" for name in SPOKES)]
        self._operator = Operator(self.deployment, roles, rng)

    def _deploy(self, targets: Cluster) -> None:
        config = self.deployment.config
        self._source.script(mix_schema.SCHEMA)
        self.deployment.add_source("hq", self._source, {table: copy.deepcopy(entry)
                                                        for table, entry in mix_schema.TABLES.items()})
        config["sources"]["hq"]["event_trigger"] = self.setup.has_trigger
        config["hub"]["heartbeat"] = "1s"
        if self.setup.has_small_trails:
            config["trail"] = {"max_size": "4MB", "segment_size": "64kB", "retain": "1s"}
        for number, name in enumerate(SPOKES):
            self.deployment.add_spoke(name, targets.create_database(name),
                                      {"zones": list(ZONES[number:number + 2]), "shard": number})
            config["spokes"][name]["workers"] = self.setup.workers
        self.deployment.command("prepare")
        self.deployment.command("certs", "init")

    def run(self, rounds: int) -> None:
        self._operator.settle()
        with self.deployment.spokes[SPOKES[0]].session() as target, \
                Background(partial(self._read, target), BACKGROUND_PAUSE_SECONDS) as reader:
            for self._rounds in range(1, rounds + 1):
                with self._source.session() as session, \
                        Background(partial(self._transfer, session, random.Random(self._rounds)),
                                   BACKGROUND_PAUSE_SECONDS):
                    self._play(self._plan())
                    self._application.finish()
                self._operator.settle()
                reader.check()
                check_exact(self.deployment)
                self._note("exact", f"after round {self._rounds}")
        self.deployment.stop()

    @staticmethod
    def _read(target: Database) -> None:
        with surviving_crashes(target):
            check_snapshot(target)

    @staticmethod
    def _transfer(session: Database, rng: random.Random) -> None:
        with surviving_crashes(session):
            session.query(mix_schema.TRANSFER.format(pair=rng.randrange(IDS // 2), zone=rng.choice(ZONES)))

    def _idle(self) -> str:
        time.sleep(seconds := self._rng.choice([0.01, 0.03, 0.25]))
        return f"{seconds} s"

    def _pick_tables(self) -> Sequence[str]:
        rng, wildcard = self._rng, f"{WILDCARD}.*"
        return rng.choice([(*MIGRATED, wildcard, wildcard), FAMILY, rng.sample(FAMILY, 2), [wildcard],
                           rng.sample(MIGRATED, 2), ("shop.client", "shop.depot", *BY_RANGE)])

    def _plan(self) -> list[tuple[str, Step]]:
        rng, application, tables = self._rng, self._application, self._pick_tables()
        steps: list[tuple[str, Step, float]] = [
            ("write", partial(application.run, "write", tables), SHARES["write"]),
            ("transaction", application.begin_or_end, SHARES["transaction"]), ("idle", self._idle, SHARES["idle"])]
        optional: list[tuple[str, Step, float]] = [
            *((kind, partial(application.run, kind, tables), SHARES["migration"] / len(KINDS)) for kind in KINDS),
            *((action.__name__, partial(action, self._operator), SHARES["action"] * weight / sum(ACTIONS.values()))
              for action, weight in ACTIONS.items())]
        share = rng.uniform(0.3, 0.8)
        steps += [(kind, step, weight / share) for kind, step, weight in optional if rng.random() < share]
        return [(kind, step) for kind, step, _ in
                rng.choices(steps, [weight for *_, weight in steps], k=rng.choice([30, 80, 160]))]

    def _play(self, plan: list[tuple[str, Step]]) -> None:
        for kind, step in plan:
            if done := step():
                self._counts[kind] += 1
                self._note(kind, done)

    def _note(self, kind: str, what: str) -> None:
        now = time.time()
        self.journal.append(f"{time.strftime('%T', time.gmtime(now))}.{int(now % 1 * 1e6):06} {kind}: {what}")

    def summary(self) -> str:
        counts = ", ".join(f"{count} {kind}" for kind, count in self._counts.most_common())
        return (f"{self._rounds} rounds in {time.monotonic() - self._began:.0f} s: {counts}; "
                f"{self._operator.commands.tables_compared} tables verified")
