"""Times a first load, and the draining of `oltp`, for one spoke on each kind of database.

All kinds get the same backlog from one source, in turn. On MariaDB and MySQL, statements.c then writes those changes
once more, with one prepared statement for each.
"""
import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench.runner import CATCH_UP_SECONDS, announce, server_settings
from bench.systems import MARKERS
from bench.workloads import OLTP, Workload
from support import programs
from support.deployment import Deployment, default_binary
from support.host import Failure, cpu_seconds, wait_until
from support.mariadb import MariadbDatabase, MariadbServer, MysqlServer
from support.postgres import Cluster, Database
from support.sqlite import SqliteDirectory
from support.subsets import difference

Server = Cluster | SqliteDirectory | MariadbServer

# As much memory as PostgreSQL has, no checkpoint during a run, and the durability that the servers have by default.
INNODB = {"innodb_buffer_pool_size": "1G", "innodb_doublewrite": "on", "innodb_flush_log_at_trx_commit": 1}
SERVERS: dict[str, Callable[[], Server]] = {
    "postgres": lambda: Cluster(**server_settings(1), wal_level="replica"),
    "sqlite": SqliteDirectory,
    "mariadb": lambda: MariadbServer(**INNODB, innodb_log_file_size="1G"),
    "mysql": lambda: MysqlServer(**INNODB, innodb_redo_log_capacity="1G"),
}
KINDS = [kind for kind in SERVERS if kind != "mysql" or "MYSQL_BIN" in os.environ]
BASELINE = "statements"
TRANSACTIONS_FOR_EACH_COMMIT = 10_000
# The source keeps only the time of an account's last update. Each earlier one gets the time of its entry.
CHANGES = """
    select concat_ws(E'\\t', sum(e.id) over by_account, a.owner,
                     case when lead(e.id) over by_account is null then a.changed_at else e.made_at end::timestamp,
                     a.region, a.id, e.region, e.id, e.account, e.amount, e.note, e.made_at::timestamp)
    from entry e join account a on (a.region, a.id) = (e.region, e.account)
    window by_account as (partition by e.account order by e.id) order by e.id"""


class Timing(NamedTuple):
    seconds: float
    client_cpu_seconds: float
    server_cpu_seconds: float


class Spoke:
    """`trailhub run` with its defaults, for one target. It runs only while it is timed."""

    def __init__(self, kind: str, source: Database, stack: ExitStack) -> None:
        self.kind = kind
        self.server = stack.enter_context(closing(SERVERS[kind]()))
        self.target = self.server.create_database("region")
        self.deployment = stack.enter_context(closing(Deployment(default_binary())))
        del self.deployment.config["hub"]["heartbeat"]
        self.deployment.add_source(f"bank_{kind}", source, {f"public.{table}": {"where": OLTP.rule}
                                                            for table in OLTP.tables} | {f"public.{MARKERS}": {}})
        self.deployment.add_spoke("region", self.target, OLTP.variables(0, 1))
        self.deployment.command("prepare")
        self.deployment.command("certs", "init")

    def server_cpu_seconds(self) -> float:
        return 0 if isinstance(self.server, SqliteDirectory) else self.server.cpu_seconds()

    def time_until(self, wait: Callable[[], object]) -> Timing:
        cpu_before, began = self.server_cpu_seconds(), time.monotonic()
        process = self.deployment.start("run")
        try:
            wait()
            timing = Timing(time.monotonic() - began, cpu_seconds(process.pid), self.server_cpu_seconds() - cpu_before)
            self.deployment.wait(seconds=CATCH_UP_SECONDS)
            self.deployment.stop()
        except Failure as failure:
            raise Failure(f"{self.kind}: {failure}\n{self.deployment.logs()}") from None
        return timing

    def load(self) -> Timing:
        return self.time_until(lambda: self.deployment.wait(seconds=CATCH_UP_SECONDS))

    def drain(self) -> Timing:
        return self.time_until(lambda: wait_until(lambda: self.target.query(f"select 1 from {MARKERS}"),
                                                  "the spoke has caught up", CATCH_UP_SECONDS))


class Baseline:
    """A copy of a spoke's loaded tables on the same server, for statements.c."""

    def __init__(self, target: MariadbDatabase, directory: Path) -> None:
        self.target = target
        self.directory = directory
        self.copy = target.cluster.create_database(BASELINE)
        for table in OLTP.tables:
            self.copy.script(f"create table {table} like {target.name}.{table};"
                             f"insert into {table} select * from {target.name}.{table}")

    def drain(self, source: Database) -> Timing:
        program, changes = self.directory / BASELINE, self.directory / "changes"
        programs.run("cc", "-O2", "-o", program, Path(__file__).with_name(f"{BASELINE}.c"), "-lodbc")
        changes.write_text("".join(f"{line}\n" for line in source.column(CHANGES)))

        def now() -> Timing:
            times = os.times()
            return Timing(time.monotonic(), times.children_user + times.children_system,
                          self.copy.cluster.cpu_seconds())

        before = now()
        programs.run(program, self.copy.dsn.removeprefix("odbc:") + ";Charset=utf8mb4", changes,
                     TRANSACTIONS_FOR_EACH_COMMIT)
        timing = Timing(*(end - start for start, end in zip(before, now())))
        for table in OLTP.tables:
            if len({database.query(f"checksum table {table}")[0][1] for database in (self.target, self.copy)}) > 1:
                raise Failure(f"{BASELINE}.c has left other rows in {table} than the spoke has")
        return timing


def run_once(workload: Workload, kinds: Sequence[str], checks_rows: bool) -> dict[tuple[str, str], Timing]:
    """By the step and the target."""
    with ExitStack() as stack:
        source = stack.enter_context(closing(Cluster(**server_settings(len(kinds))))).create_database("bank")
        source.script(f"{workload.schema} create table {MARKERS} (id int primary key); {workload.seed(1, 'true')} "
                      "vacuum analyze;")
        spokes = [Spoke(kind, source, stack) for kind in kinds]
        timings = {("load", spoke.kind): spoke.load() for spoke in spokes}
        baselines = {spoke.kind: Baseline(spoke.target, spoke.deployment.directory) for spoke in spokes
                     if isinstance(spoke.target, MariadbDatabase)}
        source.script(f"{workload.backlog(1)}; set synchronous_commit = on; insert into {MARKERS} values (1)")
        for spoke in spokes:
            timings["drain", spoke.kind] = spoke.drain()
            if spoke.kind in baselines:
                timings["drain", f"{spoke.kind} {BASELINE}"] = baselines[spoke.kind].drain(source)
        for spoke in spokes if checks_rows else []:
            for table in workload.tables:
                if problem := difference(source, spoke.target, table, "true"):
                    raise Failure(f"{spoke.kind}: {problem}")
    return timings


def report(timings: dict[str, Timing], count: int, unit: str) -> None:
    for name, timing in timings.items():
        peers = [peer for peer in ("postgres", f"{name} {BASELINE}") if peer in timings and peer != name]
        print(f"  {name:19}{timing.seconds:7.2f} s {count / timing.seconds:9,.0f} {unit}/s   "
              f"CPU: client {timing.client_cpu_seconds:.2f} s, server {timing.server_cpu_seconds:.2f} s" +
              "".join(f"   {timings[peer].seconds / timing.seconds:.2f}x {peer.split()[-1]}" for peer in peers))
    print(flush=True)


def run(kinds: Sequence[str], changes: int, runs: int) -> None:
    workload = replace(OLTP, transactions=max(changes // OLTP.changes_each, 1),
                       keys=max(OLTP.keys * changes // OLTP.changes, 1))
    # Comparing the rows takes longer than writing them.
    rounds = [run_once(workload, kinds, checks_rows=turn == 0) for turn in range(runs)]
    for step, count, unit in (("load", workload.keys, "rows"), ("drain", workload.changes, "changes")):
        announce(f"targets, {step}", f"{count:,} {unit}", 1, runs)
        report({name: Timing(*(median(figure) for figure in zip(*(timings[step, name] for timings in rounds))))
                for of_step, name in rounds[0] if of_step == step}, count, unit)
