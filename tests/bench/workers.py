"""Compares four workers with one: on a target whose every write waits a millisecond, and on one that never waits."""
from dataclasses import replace

from bench import drain
from bench.systems import Trailhub
from bench.workloads import OLTP

WAITING = replace(OLTP, name="oltp, where writes wait", transactions=5_000, schema=OLTP.schema + """
    alter table account add check (current_database() = 'bank' or balance = 0 or pg_sleep(0.001) is not null);
    alter table entry add check (current_database() = 'bank' or pg_sleep(0.001) is not null);""")


class FourWorkers(Trailhub):
    name = "4 workers"

    def prepare(self) -> None:
        for spoke in self.deployment.config["spokes"].values():
            spoke["workers"] = 4
        super().prepare()


def run(_systems: object, spokes: int, runs: int) -> None:
    for workload in (WAITING, OLTP):
        drain.compare(workload, [Trailhub, FourWorkers], spokes, runs)
