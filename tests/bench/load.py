"""Times the first load of empty spokes."""
import time
from dataclasses import replace

from bench.contenders import Contender
from bench.course import announce, entered, medians
from bench.workloads import ACCOUNT_SEED, OLTP

FILLED = replace(OLTP, keys=1_500_000, seeds={"account": ACCOUNT_SEED,
                                              "entry": "id % regions, id, id, id % 1000, md5(id::text), now()"})


def measure(kind: type[Contender], spokes: int) -> list[float]:
    with entered(kind, FILLED, spokes, is_seeded=False) as contender:
        cluster = contender.course.source.cluster
        cpu_before, began = cluster.cpu_seconds(), time.monotonic()
        contender.start()
        contender.await_load()
        return [time.monotonic() - began, cluster.cpu_seconds() - cpu_before]


def run(contenders: list[type[Contender]], spokes: int, runs: int) -> None:
    announce("load", f"{FILLED.keys * len(FILLED.seeds):,} rows", spokes, runs)
    for kind, (seconds, cpu) in zip(contenders, medians(contenders, runs, lambda kind: measure(kind, spokes))):
        print(f"  {kind.name:9}{seconds:7.2f} s   source CPU {cpu:.2f} s", flush=True)
