"""Times a change of rules and a comparison of one large table, while an application writes to it."""
import itertools
import random
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from support.background import Background
from support.deployment import Deployment, default_binary
from support.host import Failure, peak_memory_bytes
from support.postgres import Cluster, Database, program
from support.subsets import differences

ROWS = 10_000_000
BRANCHES = 100
SETTINGS = {"shared_buffers": "1GB", "max_wal_size": "16GB", "checkpoint_timeout": "1h", "autovacuum": "off"}
SCHEMA = f"""
create table account (id int, branch int, balance bigint, owner text, changed_at timestamptz);
insert into account select id, id % {BRANCHES}, id, md5(id::text), now() from generate_series(1, {ROWS}) id;
alter table account add primary key (id);
vacuum analyze account;
"""


class Application:
    """Updates random rows, and notes its slowest statement."""

    def __init__(self, session: Database) -> None:
        self.slowest_seconds = 0.0
        self._session = session

    def step(self) -> None:
        began = time.monotonic()
        self._session.query("update account set balance = balance + 1 where id = %s", random.randint(1, ROWS))
        self.slowest_seconds = max(self.slowest_seconds, time.monotonic() - began)


def timed(label: str, work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    seconds = time.monotonic() - began
    print(f"  {label:<44}{seconds:7.2f} s", flush=True)
    return seconds


def copy_out(source: Database) -> None:
    subprocess.run([program("psql"), "-Xc", "copy account to stdout", source.dsn], check=True,
                   stdout=subprocess.DEVNULL)


def rows_written(deployment: Deployment) -> int:
    """Inserted and deleted. A backend reports its counts when it ends."""
    return sum(target.value("select n_tup_ins + n_tup_del from pg_stat_user_tables where relname = 'account'")
               for target in deployment.spokes.values())


def measure(deployment: Deployment, source: Database) -> None:
    first, second = itertools.islice(deployment.config["spokes"].values(), 2)
    roles = ["hub", "capture bank", *(f"spoke {name}" for name in deployment.spokes)]
    processes = {role: deployment.start(*role.split()) for role in roles}
    timed("first load", lambda: deployment.wait(seconds=3600))
    deployment.command("verify")  # as the source's, the targets' pages are then in the cache
    copy_seconds = timed("COPY TO STDOUT", lambda: copy_out(source))
    with source.session() as session, Background((application := Application(session)).step, 0.01):
        verify_seconds = timed("verify", lambda: deployment.command("verify"))
        print(f"  {'':<44}{verify_seconds / copy_seconds:7.2f} times the COPY")
        second["vars"]["branches"].append(first["vars"]["branches"].pop())
        timed("reload --dry-run, for 1% of the rows", lambda: deployment.command("reload", "--dry-run"))
        timed("reload and wait", lambda: (deployment.command("reload"), deployment.wait()))
    peaks = {role.split()[0]: peak_memory_bytes(process.pid) for role, process in
             sorted(processes.items(), key=lambda item: peak_memory_bytes(item[1].pid))}
    deployment.stop()
    time.sleep(1)
    written = rows_written(deployment) - ROWS
    print(f"  it inserted and deleted {written:,} rows, for {ROWS // BRANCHES:,} that moved")

    run = deployment.start("run")
    deployment.wait()
    target = next(iter(deployment.spokes.values()))
    target.query("delete from account where id in (select id from account limit 1000)")
    timed("verify --repair, of 1,000 rows on one spoke", lambda: deployment.command("verify", "--repair"))
    print(f"  peak memory: {', '.join(f'{role} {peak >> 20} MB' for role, peak in peaks.items())}; "
          f"all in one process, for the repair, {peak_memory_bytes(run.pid) >> 20} MB\n"
          f"  the application's slowest statement took {application.slowest_seconds:.3f} s\n", flush=True)
    if problems := list(differences(deployment)):
        raise Failure("\n".join(problems))


@contextmanager
def bank(spokes: int) -> Iterator[tuple[Deployment, Database]]:
    """Prepared, with nothing running."""
    with (closing(Cluster(**SETTINGS)) as sources, closing(Cluster(**SETTINGS, wal_level="replica")) as targets,
          closing(Deployment(default_binary())) as deployment):
        source = sources.create_database("bank")
        source.script(SCHEMA)
        deployment.add_source("bank", source, {"public.account": {"where": "branch = any(spoke.branches)"}})
        for number in range(spokes):
            target = targets.create_database(f"region{number}")
            deployment.add_spoke(target.name, target, {"branches": list(range(number, BRANCHES, spokes))})
        deployment.command("prepare")
        deployment.command("certs", "init")
        yield deployment, source


def run(_systems: object, spokes: int, _runs: int) -> None:
    print(f"remap: {ROWS:,} rows, {spokes} spokes", flush=True)
    with bank(max(spokes, 2)) as (deployment, source):
        measure(deployment, source)
