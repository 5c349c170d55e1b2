"""Times a new column's way to the spokes, and what the event trigger adds to a statement."""
import time
from contextlib import closing
from statistics import median

from bench.catalog import TABLES, create_tables
from bench.remap import ROWS, bank, timed
from support.deployment import Deployment, default_binary
from support.host import Failure
from support.postgres import Cluster, Database

REPEATS = 100
STATEMENTS = {
    "ADD COLUMN": "alter table t{number} add {name} int",
    "CREATE INDEX": "create index {name}_{number} on t{number} (name)",
    "DROP INDEX": "drop index {name}_{number}",
    "CREATE TABLE": "create table {name}_{number} (id int primary key, region int)",
    "DROP TABLE": "drop table {name}_{number}",
    "CREATE TEMPORARY TABLE": "create temporary table {name}_{number} (id int)",
    "DROP of it": "drop table {name}_{number}",
}


def statement_ms(database: Database, sql: str, name: str) -> list[float]:
    times = []
    for number in range(REPEATS):
        began = time.perf_counter()
        database.query(sql.format(number=number, name=name))
        times.append((time.perf_counter() - began) * 1000)
    return times


def time_trigger() -> None:
    with closing(Cluster(synchronous_commit="off")) as cluster, closing(Deployment(default_binary())) as deployment:
        source = cluster.create_database("wide")
        create_tables(source, "int", rows=5)
        deployment.add_source("wide", source, {"public.*": {"where": "region = spoke.region"}})
        deployment.add_spoke("one", cluster.create_database("one"), {"region": 1})
        results = []
        for name in ("plain", "watched"):
            source.query("vacuum analyze")
            with source.session() as session:
                session.query("select")
                results.append([statement_ms(session, sql, name) for sql in STATEMENTS.values()])
            deployment.command("prepare")
    print(f"  among {TABLES} tables, median of {REPEATS}{'without':>16}{'with the trigger':>18}")
    for label, plain, watched in zip(STATEMENTS, *results):
        print(f"  {label:<40}{median(plain):7.2f} ms{median(watched):15.2f} ms")
    print(f"  {'the first of a session':<40}{results[0][0][0]:7.2f} ms{results[1][0][0]:15.2f} ms\n", flush=True)


def time_column(spokes: int) -> None:
    with bank(spokes) as (deployment, source):
        deployment.start("run")
        deployment.wait(seconds=3600)
        timed("ADD COLUMN with a default, and wait",
              lambda: (source.query("alter table account add flag int not null default 7"), deployment.wait()))
        if sum(target.value("select sum(flag) from account") for target in deployment.spokes.values()) != 7 * ROWS:
            raise Failure("the spokes lack the column's values")


def run(_contenders: object, spokes: int, _runs: int) -> None:
    print(f"ddl: {ROWS:,} rows, {spokes} spokes", flush=True)
    time_column(spokes)
    time_trigger()
