"""The servers that a contender runs on, made afresh for each run, and the taking of turns."""
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from statistics import median
from typing import TypeVar

from bench.contenders import FINISH, Contender, Course
from bench.workloads import Workload
from support.host import Failure, wait_until
from support.subsets import difference
from support.postgres import Cluster

LAP_LIMIT_SECONDS = 600

Entrant = TypeVar("Entrant", bound=Contender)
Kind = TypeVar("Kind")


def server_settings(spokes: int) -> dict[str, object]:
    """Room for every spoke, and no background work to fall on one contender only."""
    room = 3 * spokes + 16
    return {"max_connections": 2 * room, "max_wal_senders": room, "max_replication_slots": room,
            "max_worker_processes": room, "max_logical_replication_workers": room, "shared_buffers": "1GB",
            "max_wal_size": "16GB", "checkpoint_timeout": "1h", "autovacuum": "off",
            "wal_retrieve_retry_interval": "20ms"}


@contextmanager
def fresh_course(workload: Workload, regions: int, is_seeded: bool) -> Iterator[Course]:
    settings = server_settings(regions)
    with closing(Cluster(**settings)) as sources, closing(Cluster(**settings, wal_level="replica")) as targets:
        if targets.admin.query("select 1 from pg_settings where name = 'max_active_replication_origins'"):
            targets.admin.query("alter system set max_active_replication_origins = %s", 3 * regions)
            targets.stop()
            targets.start()
        course = Course(workload, sources.create_database("bank"),
                        [targets.create_database(f"region{region}") for region in range(regions)], is_seeded)
        subsets = {spoke: course.condition(region) for region, spoke in enumerate(course.spokes) if is_seeded}
        for database, condition in ({course.source: "true"} | subsets).items():
            database.script(f"set synchronous_commit = off; {workload.schema} "
                            f"create table {FINISH} (lap int primary key); {workload.seed(regions, condition)} "
                            f"vacuum analyze {', '.join(workload.seeds)};")
        course.source.script(workload.on_source)
        yield course


def mark_lap(course: Course) -> int:
    """Changes keep their order, so this row is the last to arrive."""
    return int(course.source.value(f"insert into {FINISH} select count(*) from {FINISH} returning lap"))


def await_lap(course: Course, lap: int) -> None:
    for spoke in course.spokes:
        wait_until(lambda: spoke.query(f"select 1 from {FINISH} where lap = %s", lap), f"{spoke.name} has caught up",
                   LAP_LIMIT_SECONDS)


@contextmanager
def entered(kind: type[Entrant], workload: Workload, spokes: int, is_seeded: bool = True) -> Iterator[Entrant]:
    """Prepared and stopped; with seeded spokes it has run before. Afterwards each spoke must hold exactly its rows."""
    with fresh_course(workload, spokes, is_seeded) as course, closing(kind(course)) as contender:
        try:
            contender.prepare()
            if is_seeded:
                contender.start()
                contender.await_load()
                await_lap(course, mark_lap(course))
                contender.stop()
            yield contender
            contender.stop()
            for region, spoke in enumerate(course.spokes):
                for table in workload.tables:
                    if problem := difference(course.source, spoke, table, course.condition(region)):
                        raise Failure(f"{spoke.name}: {problem}")
        except Failure as failure:
            raise Failure(f"{kind.name}: {failure}\n{contender.logs()}") from None


def medians(kinds: Sequence[Kind], runs: int, measure: Callable[[Kind], Sequence[float]]) -> list[list[float]]:
    """Of each figure, for each kind. They take turns, so that a machine's slow minute does not fall on one of them."""
    rounds = [[measure(kind) for kind in kinds] for _ in range(runs)]
    return [[median(figure) for figure in zip(*results)] for results in zip(*rounds)]


def announce(name: str, subject: str, spokes: int, runs: int) -> None:
    print(f"{name}: {subject} to {spokes:,} spoke{'s' if spokes > 1 else ''}" +
          (f", median of {runs} runs" if runs > 1 else ""), flush=True)
