"""Times the first load of empty spokes."""
import time
from dataclasses import replace

from bench.runner import announce, prepared, medians
from bench.systems import System
from bench.workloads import ACCOUNT_SEED, OLTP

FILLED = replace(OLTP, keys=1_500_000, seeds={"account": ACCOUNT_SEED,
                                              "entry": "id % regions, id, id, id % 1000, md5(id::text), now()"})


def measure(kind: type[System], spokes: int) -> list[float]:
    with prepared(kind, FILLED, spokes, is_loaded=False) as system:
        cluster = system.setup.source.cluster
        cpu_before, began = cluster.cpu_seconds(), time.monotonic()
        system.start()
        system.await_load()
        return [time.monotonic() - began, cluster.cpu_seconds() - cpu_before]


def run(systems: list[type[System]], spokes: int, runs: int) -> None:
    announce("load", f"{FILLED.keys * len(FILLED.seeds):,} rows", spokes, runs)
    for kind, (seconds, cpu) in zip(systems, medians(systems, runs, lambda kind: measure(kind, spokes))):
        print(f"  {kind.name:9}{seconds:7.2f} s   source CPU {cpu:.2f} s", flush=True)
