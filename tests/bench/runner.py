"""Creates new servers for each run of a benchmark, repeats the runs, and takes medians."""
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from statistics import median
from typing import TypeVar

from bench.systems import MARKERS, System, Setup
from bench.workloads import Workload
from support.host import Failure, wait_until
from support.postgres import Cluster
from support.subsets import difference

CATCH_UP_SECONDS = 600

SomeSystem = TypeVar("SomeSystem", bound=System)
Kind = TypeVar("Kind")


def server_settings(spokes: int) -> dict[str, object]:
    """Room for every spoke, and no background work that could slow down only one system."""
    room = 3 * spokes + 16
    return {"max_connections": 2 * room, "max_wal_senders": room, "max_replication_slots": room,
            "max_worker_processes": room, "max_logical_replication_workers": room, "shared_buffers": "1GB",
            "max_wal_size": "16GB", "checkpoint_timeout": "1h", "autovacuum": "off",
            "wal_retrieve_retry_interval": "20ms"}


@contextmanager
def new_setup(workload: Workload, regions: int, is_loaded: bool) -> Iterator[Setup]:
    settings = server_settings(regions)
    with closing(Cluster(**settings)) as sources, closing(Cluster(**settings, wal_level="replica")) as targets:
        if targets.admin.query("select 1 from pg_settings where name = 'max_active_replication_origins'"):
            targets.admin.query("alter system set max_active_replication_origins = %s", 3 * regions)
            targets.stop()
            targets.start()
        setup = Setup(workload, sources.create_database("bank"),
                      [targets.create_database(f"region{region}") for region in range(regions)], is_loaded)
        subsets = {spoke: setup.condition(region) for region, spoke in enumerate(setup.spokes) if is_loaded}
        for database, condition in ({setup.source: "true"} | subsets).items():
            database.script(f"set synchronous_commit = off; {workload.schema} "
                            f"create table {MARKERS} (id int primary key); {workload.seed(regions, condition)} "
                            f"vacuum analyze {', '.join(workload.seeds)};")
        setup.source.script(workload.on_source)
        yield setup


def write_marker(setup: Setup) -> int:
    """Changes keep their order, so this row is the last to arrive."""
    return int(setup.source.value(f"insert into {MARKERS} select count(*) from {MARKERS} returning id"))


def await_marker(setup: Setup, marker: int) -> None:
    for spoke in setup.spokes:
        wait_until(lambda: spoke.query(f"select 1 from {MARKERS} where id = %s", marker), f"{spoke.name} has caught up",
                   CATCH_UP_SECONDS)


@contextmanager
def prepared(kind: type[SomeSystem], workload: Workload, spokes: int, is_loaded: bool = True) -> Iterator[SomeSystem]:
    """Prepared and stopped. With `is_loaded` it has run before. Afterwards each spoke must have exactly its rows."""
    with new_setup(workload, spokes, is_loaded) as setup, closing(kind(setup)) as system:
        try:
            system.prepare()
            if is_loaded:
                system.start()
                system.await_load()
                await_marker(setup, write_marker(setup))
                system.stop()
            yield system
            system.stop()
            for region, spoke in enumerate(setup.spokes):
                for table in workload.tables:
                    if problem := difference(setup.source, spoke, table, setup.condition(region)):
                        raise Failure(f"{spoke.name}: {problem}")
        except Failure as failure:
            raise Failure(f"{kind.name}: {failure}\n{system.logs()}") from None


def medians(kinds: Sequence[Kind], runs: int, measure: Callable[[Kind], Sequence[float]]) -> list[list[float]]:
    """The median of each figure, for each kind. The kinds take turns, so that a slow minute affects them all."""
    rounds = [[measure(kind) for kind in kinds] for _ in range(runs)]
    return [[median(figure) for figure in zip(*results)] for results in zip(*rounds)]


def announce(name: str, subject: str, spokes: int, runs: int) -> None:
    print(f"{name}: {subject} to {spokes:,} spoke{'s' if spokes > 1 else ''}" +
          (f", median of {runs} runs" if runs > 1 else ""), flush=True)
