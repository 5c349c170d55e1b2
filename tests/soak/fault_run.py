"""Rounds of overlapping faults. After each, the spokes must catch up without help.

The seed decides the transactions and the order of faults. What a role is doing at that moment depends on timing.
"""
import contextlib
import random
import re
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from soak.faults import FaultArgs, Fault, all_faults
from soak.loads import Loads
from soak.maintenance import Maintenance
from soak.reader import Reader
from soak.topology import Topology
from soak.traffic import WRITERS, History, Writer
from support.background import Background
from support.host import Failure, wait_until
from support.subsets import differences

FAULTS_PER_SECOND = 5
ROUND_FAULTS = 50
LONG_ROUND_FAULTS = 120
MEAN_SECONDS = 0.15
LONG_SECONDS = 34  # a connection is closed after 30 s of silence
LONG_EVERY_ROUNDS = 5
EXACT_EVERY_ROUNDS = 4
WRITE_PAUSE_SECONDS = 0.08
READ_PAUSE_SECONDS = 0.06


@dataclass
class PlannedFault:
    after_seconds: float
    fault: Fault
    args: FaultArgs


class FaultRun:
    def __init__(self, stack: contextlib.ExitStack, binary: Path, seed: int, has_namespaces: bool,
                 hub_count: int) -> None:
        self._topology = Topology(stack, binary, has_namespaces, hub_count)
        self.deployment = self._topology.deployment
        self._seed = seed
        self._history = History(self._topology.source)
        self._writers = [Writer(stack.enter_context(self._topology.source.session()), self._history, number, seed)
                         for number in range(WRITERS)]
        self._readers = [Reader(stack.enter_context(target.session()), self._history)
                         for target in self._topology.targets.values()]
        self._loads = {reader.spoke: Loads(self._topology, reader) for reader in self._readers}
        self._maintenance = Maintenance(self._topology)
        self._faults = all_faults(self._topology, self._loads, self._maintenance)
        self._long_faults = [fault for fault in self._faults if fault.may_be_long]
        random.Random(seed).shuffle(self._long_faults)
        self._tasks: list[Background] = []
        self._lock = threading.Lock()
        self._is_over = threading.Event()
        self._counts: Counter[str] = Counter()
        self._long_count = self._during_loads = self._comparisons = 0
        self._began = time.monotonic()
        self.journal: list[str] = []

    def run(self, fault_count: int) -> None:
        for role in self._topology.roles.values():
            role.start(random.Random(f"{self._seed} {role.name}"))
        number = 0
        with self._repeating([reader.step for reader in self._readers], READ_PAUSE_SECONDS):
            while self._counts.total() < fault_count:
                with self._repeating([writer.step for writer in self._writers], WRITE_PAUSE_SECONDS):
                    for number in range(number + 1, number + 1 + EXACT_EVERY_ROUNDS):
                        if (left := fault_count - self._counts.total()) > 0:
                            self._play(self._plan(number, left))
                            self._await_recovery()
                self._check_exact()
        self.deployment.stop()

    @contextlib.contextmanager
    def _repeating(self, steps: list[Callable[[], None]], pause_seconds: float) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            self._tasks += [stack.enter_context(Background(step, pause_seconds)) for step in steps]
            yield

    def _plan(self, number: int, wanted: int) -> list[PlannedFault]:
        """Each round leaves some victims out. If all were hit all the time, few faults would hit work in progress."""
        rng = random.Random(f"{self._seed} round {number}")
        victims = sorted({fault.victim for fault in self._faults})
        victims = rng.sample(victims, rng.randint(len(victims) // 2, len(victims))) if number > 1 else victims
        count = min(ROUND_FAULTS, 2 * wanted)  # not all of them happen
        seconds, plan = count / FAULTS_PER_SECOND, []
        if number % LONG_EVERY_ROUNDS == LONG_EVERY_ROUNDS // 2 and wanted > LONG_ROUND_FAULTS:
            long = self._long_faults[number // LONG_EVERY_ROUNDS % len(self._long_faults)]
            plan.append(PlannedFault(0, long, FaultArgs(rng, LONG_SECONDS, self._is_over)))
            victims = [victim for victim in victims if victim != long.victim]
            count, seconds = LONG_ROUND_FAULTS, LONG_SECONDS
        faults = [fault for fault in self._faults if fault.victim in victims]
        for fault in rng.choices(faults, [fault.weight for fault in faults], k=count):
            args = FaultArgs(random.Random(rng.random()), rng.expovariate(1 / MEAN_SECONDS), self._is_over)
            plan.append(PlannedFault(rng.uniform(0, seconds), fault, args))
        return sorted(plan, key=lambda planned: planned.after_seconds)

    def _play(self, plan: list[PlannedFault]) -> None:
        by_victim = defaultdict(list)
        for planned in plan:
            by_victim[planned.fault.victim].append(planned)
        began = time.monotonic()
        with ThreadPoolExecutor(len(by_victim)) as pool:
            try:
                for outcome in [pool.submit(self._inject_all, plan, began) for plan in by_victim.values()]:
                    outcome.result()
            except BaseException:
                self._is_over.set()
                raise

    def _inject_all(self, plan: list[PlannedFault], began: float) -> None:
        for planned in plan:
            if self._is_over.wait(began + planned.after_seconds - time.monotonic()):
                return
            fault, args = planned.fault, planned.args
            start = time.time()
            meets_load = any(loads.is_under_way() for loads in self._loads.values())
            if not fault.inject(args):
                continue
            for spoke, loads in self._loads.items():
                if fault.victim == f"spoke {spoke}" or fault.victim.startswith(("hub", f"spoke {spoke}'s hub")):
                    loads.note_broken_link()
            with self._lock:
                self._counts[fault.kind] += 1
                self._long_count += args.seconds == LONG_SECONDS
                self._during_loads += meets_load
                self.journal.append(f"{time.strftime('%T', time.gmtime(start))}.{int(start % 1 * 1000):03} "
                                    f"for {time.time() - start:.2f} s: {fault.kind}, {fault.victim}")

    def _check_health(self) -> None:
        for task in self._tasks:
            task.check()
        for role in self._topology.roles.values():
            role.check_alive()

    def _await(self, condition: Callable[[], bool], what: str) -> None:
        def is_met() -> bool:
            self._check_health()
            return condition()

        wait_until(is_met, what)

    def _await_recovery(self) -> None:
        """Without `wait`, which would make a stopped role retry."""
        began = time.monotonic()
        self._await(self._maintenance.commands.are_done, "the reloads and repairs have succeeded")
        self._await(lambda: all(loads.are_done() for loads in self._loads.values()), "each resync has ended")
        goal = self._history.committed + 1
        self._await(lambda: all(reader.whole_at >= goal for reader in self._readers), "every spoke has caught up")
        for loads in self._loads.values():
            loads.check()
        print(f"{time.monotonic() - self._began:6.0f} s  {self._counts.total()} faults, {goal} commits; "
              f"caught up after {time.monotonic() - began:.1f} s", flush=True)

    def _check_exact(self) -> None:
        self._await(lambda: self.deployment.status().exit_status == 0, "`status` is healthy")
        self.deployment.wait()
        if problems := list(differences(self.deployment)):
            raise Failure("\n".join(problems))
        for process in self.deployment.processes:
            if damage := re.search(".*damaged.*", process.stderr):
                raise Failure(f"acknowledged data was lost: {damage[0]}")
        self._comparisons += 1

    def summary(self) -> str:
        readers, loads, commands = self._readers, self._loads.values(), self._maintenance.commands
        return "\n".join([
            *(f"{count:6}  {kind}" for kind, count in self._counts.most_common()),
            f"{self._counts.total():6}  faults in {time.monotonic() - self._began:.0f} s, "
            f"{self._long_count} of them lasting {LONG_SECONDS} s",
            f"{self._during_loads:6}  of the faults began while a load was under way",
            f"{self._history.committed:6}  commits, "
            f"{sum(writer.large_commits for writer in self._writers)} of them larger than a segment",
            f"{sum(reader.reads for reader in readers):6}  reads checked, "
            f"{sum(reader.states_seen for reader in readers)} of them of a new state",
            f"{sum(each.seen for each in loads):6}  loads of a table, of {sum(each.asked for each in loads)} asked for",
            f"{self._maintenance.rule_changes():6}  rule changes applied without a load",
            f"{commands.tables_compared:6}  tables verified, {commands.rows_repaired} rows repaired",
            f"{self._comparisons:6}  full comparisons with the source"])
