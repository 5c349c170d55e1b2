"""Times the draining of a backlog: from starting replication to the last row on the last spoke."""
import time
from collections.abc import Sequence
from typing import NamedTuple

from bench.runner import announce, await_marker, prepared, write_marker, medians
from bench.systems import System
from bench.workloads import Workload


class Result(NamedTuple):
    seconds: float
    source_cpu_seconds: float
    target_cpu_seconds: float


def time_backlog(system: System) -> Result:
    setup = system.setup
    setup.source.script(setup.workload.backlog(len(setup.spokes)))
    marker = write_marker(setup)
    clusters = setup.source.cluster, setup.spokes[0].cluster
    cpu_before, began = [cluster.cpu_seconds() for cluster in clusters], time.monotonic()
    system.start()
    await_marker(setup, marker)
    return Result(time.monotonic() - began, *(cluster.cpu_seconds() - before
                                              for cluster, before in zip(clusters, cpu_before)))


def compare(workload: Workload, systems: Sequence[type[System]], spokes: int, runs: int) -> list[Result]:
    def measure(kind: type[System]) -> Result:
        with prepared(kind, workload, spokes) as system:
            return time_backlog(system)

    announce(workload.name, f"{workload.changes:,} changes", spokes, runs)
    results = [Result(*figures) for figures in medians(systems, runs, measure)]
    for kind, result in zip(systems, results):
        print(f"  {kind.name:9}{result.seconds:7.2f} s {workload.changes / result.seconds:11,.0f} changes/s   "
              f"CPU: source {result.source_cpu_seconds:.2f} s, targets {result.target_cpu_seconds:.2f} s")
    if len(results) == 2:
        theirs, ours = results
        print(f"  ratio    {theirs.seconds / ours.seconds:7.2f}x the speed, with "
              f"{ours.source_cpu_seconds / theirs.source_cpu_seconds:.2f}x the source CPU")
    print(flush=True)
    return results
