"""Times the draining of a backlog: from starting replication to the last row on the last spoke."""
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from statistics import median

from bench.contenders import Contender, Course
from bench.workloads import ROUTED_TABLES, SCHEMA, Workload
from support.host import Failure, wait_until
from support.oracle import difference
from support.postgres import Cluster

DRAIN_LIMIT_SECONDS = 600


@dataclass
class Result:
    seconds: float
    source_cpu_seconds: float


def server_settings(spokes: int) -> dict[str, object]:
    """Room for every spoke, and no background work to fall on one contender only."""
    room = spokes + 16
    return {"max_connections": 4 * room, "max_wal_senders": room, "max_replication_slots": room,
            "max_worker_processes": room, "max_logical_replication_workers": room, "shared_buffers": "1GB",
            "max_wal_size": "16GB", "checkpoint_timeout": "1h", "autovacuum": "off",
            "wal_retrieve_retry_interval": "20ms"}


@contextmanager
def fresh_course(workload: Workload, regions: int) -> Iterator[Course]:
    settings = server_settings(regions)
    with closing(Cluster(**settings)) as sources, closing(Cluster(**settings, wal_level="replica")) as targets:
        if targets.admin.query("select 1 from pg_settings where name = 'max_active_replication_origins'"):
            targets.admin.query("alter system set max_active_replication_origins = %s", regions)
            targets.stop()
            targets.start()
        source = sources.create_database("bank")
        spokes = [targets.create_database(f"region{region}") for region in range(regions)]
        subsets = {source: "true"} | {spoke: f"region = {region}" for region, spoke in enumerate(spokes)}
        for database, condition in subsets.items():
            database.script(f"{SCHEMA} {workload.on_all} create table finish (lap int primary key); "
                            f"{workload.seed(regions, condition)}; vacuum analyze account;")
        source.script(workload.on_source)
        yield Course(source, spokes, ROUTED_TABLES, ("finish",))


def time_lap(contender: Contender, lap: int) -> Result:
    """Drains what the source has committed. Changes keep their order, so a row in `finish` is the last to arrive."""
    source = contender.course.source
    source.query("insert into finish values (%s)", lap)
    cpu_before, began = source.cluster.cpu_seconds(), time.monotonic()
    contender.start()
    for spoke in contender.course.spokes:
        wait_until(lambda: spoke.query("select 1 from finish where lap = %s", lap), f"{spoke.name} has caught up",
                   DRAIN_LIMIT_SECONDS)
    result = Result(time.monotonic() - began, source.cluster.cpu_seconds() - cpu_before)
    contender.stop()
    return result


def check_rows(course: Course) -> None:
    for region, spoke in enumerate(course.spokes):
        for table in course.routed_tables:
            if problem := difference(course.source, spoke, table, f"region = {region}"):
                raise Failure(f"{spoke.name}: {problem}")


def measure(kind: type[Contender], workload: Workload, spokes: int) -> Result:
    with fresh_course(workload, spokes) as course, closing(kind(course)) as contender:
        try:
            contender.prepare()
            time_lap(contender, 0)
            course.source.script(f"set synchronous_commit = off; {workload.backlog(spokes)};")
            result = time_lap(contender, 1)
            check_rows(course)
        except Failure as failure:
            raise Failure(f"{kind.name}: {failure}\n{contender.logs()}") from None
        return result


def race(workload: Workload, contenders: list[type[Contender]], spokes: int, runs: int) -> None:
    print(f"{workload.name}: {workload.changes:,} changes to {spokes} spoke{'s' if spokes > 1 else ''}" +
          (f", median of {runs} runs" if runs > 1 else ""), flush=True)
    # The contenders take turns, so that a machine's slow minute does not fall on one of them.
    rounds = [[measure(kind, workload, spokes) for kind in contenders] for _ in range(runs)]
    medians = [Result(median(result.seconds for result in results),
                      median(result.source_cpu_seconds for result in results)) for results in zip(*rounds)]
    for kind, result in zip(contenders, medians):
        print(f"  {kind.name:9}{result.seconds:7.2f} s {workload.changes / result.seconds:11,.0f} changes/s   "
              f"source CPU {result.source_cpu_seconds:.2f} s")
    if len(medians) == 2:
        theirs, ours = medians
        print(f"  ratio    {theirs.seconds / ours.seconds:7.2f}x the speed, with "
              f"{ours.source_cpu_seconds / theirs.source_cpu_seconds:.2f}x the source CPU")
    print(flush=True)
