"""Times how soon a new column reaches the spokes, and what the event trigger adds to a statement."""
import time
from contextlib import closing
from statistics import median

from bench.catalog import TABLES, create_tables
from bench.rule_change import ROWS, bank, timed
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
LARGE_SCHEMA = """
create type state as enum ('a'); create table parted (id int primary key, region int) partition by list (id);
select format('create table t%s (id serial primary key, region int, s state); create index i%1$s on t%1$s (s)', n)
  from generate_series(0, 799) n \\gexec
select format('create table p%s partition of parted for values in (-%1$s)', n) from generate_series(1, 3000) n \\gexec
select format('create table wide (id int primary key, region int, %s)', string_agg(format('c%s int', n), ', '))
  from generate_series(1, 1588) n \\gexec
"""
LARGE_REPEATS = 5


def large_statements(number: int) -> dict[str, str]:
    return {"80 DROP INDEX in one transaction": "".join(f"drop index i{80 * number + k};" for k in range(80)),
            "ADD COLUMN on 1,590 columns": f"alter table wide add x{number} int",
            "ADD VALUE over 800 tables": f"alter type state add value 'x{number}'",
            "one more of 3,000 partitions": f"create table q{number} partition of parted for values in ({number})",
            "DETACH CONCURRENTLY of it": f"alter table parted detach partition q{number} concurrently"}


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
    for label, plain, triggered in zip(STATEMENTS, *results):
        print(f"  {label:<40}{median(plain):7.2f} ms{median(triggered):15.2f} ms")
    print(f"  {'the first of a session':<40}{results[0][0][0]:7.2f} ms{results[1][0][0]:15.2f} ms\n", flush=True)


def first_statement_ms(database: Database, sql: str) -> float:
    with database.session() as session:
        session.query("select")
        began = time.perf_counter()
        session.query(sql)
        return (time.perf_counter() - began) * 1000


def time_large_catalog() -> None:
    with closing(Cluster(synchronous_commit="off")) as cluster, closing(Deployment(default_binary())) as deployment:
        source = cluster.create_database("large")
        source.script(LARGE_SCHEMA)
        deployment.add_source("large", source, {"public.*": {"where": "region = spoke.region"}})
        deployment.add_spoke("one", cluster.create_database("one"), {"region": 1})
        runs = []
        for number in range(2 * LARGE_REPEATS):
            if number == LARGE_REPEATS:
                deployment.command("prepare")
            runs.append({label: first_statement_ms(source, sql) for label, sql in large_statements(number).items()})
    print(f"  as a session's first, median of {LARGE_REPEATS}{'without':>19}{'with the trigger':>18}")
    for label in runs[0]:
        plain, triggered = (median(run[label] for run in half) for half in (runs[:LARGE_REPEATS], runs[LARGE_REPEATS:]))
        print(f"  {label:<40}{plain:7.2f} ms{triggered:15.2f} ms", flush=True)


def time_column(spokes: int) -> None:
    with bank(spokes) as (deployment, source):
        deployment.start("run")
        deployment.wait(seconds=3600)
        timed("ADD COLUMN with a default, and wait",
              lambda: (source.query("alter table account add flag int not null default 7"), deployment.wait()))
        if sum(target.value("select sum(flag) from account") for target in deployment.spokes.values()) != 7 * ROWS:
            raise Failure("the spokes lack the column's values")


def run(_systems: object, spokes: int, _runs: int) -> None:
    print(f"ddl: {ROWS:,} rows, {spokes} spokes", flush=True)
    time_column(spokes)
    time_trigger()
    time_large_catalog()
