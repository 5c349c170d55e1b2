"""Times `check` and `prepare` on a source with many small routed tables, and the spokes' targets."""
import time
from contextlib import closing
from statistics import median

from support.deployment import Deployment, default_binary
from support.postgres import Cluster, Database

TABLES = 2000
# By what the targets have beforehand: the type of their `region`, which is int on the source.
SITUATIONS = {"no tables": None, "the same tables": "int", "wider tables": "bigint"}


def create_tables(database: Database, region_type: str, rows: int) -> None:
    database.script("set synchronous_commit = off;" + "".join(
        f"create table t{number} (id int primary key, region {region_type}, name text, price numeric(9, 2), "
        f"changed timestamptz); insert into t{number} select n, n from generate_series(1, {rows}) n;"
        for number in range(TABLES)))


def time_commands(region_type: str | None, spokes: int) -> list[float]:
    with (closing(Cluster()) as sources, closing(Cluster(wal_level="replica")) as targets,
          closing(Deployment(default_binary())) as deployment):
        source = sources.create_database("wide")
        create_tables(source, "int", rows=5)
        deployment.add_source("wide", source, {"public.*": {"where": "region = spoke.region"}})
        for region in range(spokes):
            target = targets.create_database(f"region{region}")
            if region_type:
                create_tables(target, region_type, rows=0)
            deployment.add_spoke(target.name, target, {"region": region})
        seconds = []
        for command in ("check", "prepare", "check"):
            start = time.monotonic()
            deployment.command(command)
            seconds.append(time.monotonic() - start)
        return seconds


def run(_systems: object, spokes: int, runs: int) -> None:
    print(f"catalog: {TABLES} routed tables, {spokes} spokes\n{'the targets have':<18}{'check':>9}{'prepare':>9}"
          f"{'check again':>13}", flush=True)
    for situation, region_type in SITUATIONS.items():
        check, prepare, again = map(median, zip(*(time_commands(region_type, spokes) for _ in range(runs))))
        print(f"{situation:<18}{check:>7.2f} s{prepare:>7.2f} s{again:>11.2f} s", flush=True)
