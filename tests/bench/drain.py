"""Times the draining of a backlog: from starting replication to the last row on the last spoke."""
import time
from collections.abc import Sequence
from typing import NamedTuple

from bench.contenders import Contender
from bench.course import announce, await_lap, entered, mark_lap, medians
from bench.workloads import Workload


class Result(NamedTuple):
    seconds: float
    source_cpu_seconds: float
    target_cpu_seconds: float


def time_backlog(contender: Contender) -> Result:
    course = contender.course
    course.source.script(course.workload.backlog(len(course.spokes)))
    lap = mark_lap(course)
    clusters = course.source.cluster, course.spokes[0].cluster
    cpu_before, began = [cluster.cpu_seconds() for cluster in clusters], time.monotonic()
    contender.start()
    await_lap(course, lap)
    return Result(time.monotonic() - began, *(cluster.cpu_seconds() - before
                                              for cluster, before in zip(clusters, cpu_before)))


def race(workload: Workload, contenders: Sequence[type[Contender]], spokes: int, runs: int) -> list[Result]:
    def measure(kind: type[Contender]) -> Result:
        with entered(kind, workload, spokes) as contender:
            return time_backlog(contender)

    announce(workload.name, f"{workload.changes:,} changes", spokes, runs)
    results = [Result(*figures) for figures in medians(contenders, runs, measure)]
    for kind, result in zip(contenders, results):
        print(f"  {kind.name:9}{result.seconds:7.2f} s {workload.changes / result.seconds:11,.0f} changes/s   "
              f"CPU: source {result.source_cpu_seconds:.2f} s, targets {result.target_cpu_seconds:.2f} s")
    if len(results) == 2:
        theirs, ours = results
        print(f"  ratio    {theirs.seconds / ours.seconds:7.2f}x the speed, with "
              f"{ours.source_cpu_seconds / theirs.source_cpu_seconds:.2f}x the source CPU")
    print(flush=True)
    return results
