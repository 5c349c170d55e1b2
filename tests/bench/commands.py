"""Times every command, and takes its peak memory, on a small deployment and on two that are ten times as large."""
import time
from contextlib import closing

from bench.runner import medians, server_settings
from support.deployment import Deployment, default_binary
from support.host import peak_memory_bytes
from support.postgres import Cluster

ROWS = 2000  # in each table
TABLES = 50
BEFORE = ("init --source DSN -c first.yaml", "check", "check --exact", "prepare --dry-run", "prepare", "certs init",
          "certs list", "explain public.t0 id=1")
WHILE_RUNNING = ("wait", "status", "stats", "report region0", "verify", "verify --repair",
                 "resync region0", "reload --dry-run", "reload", "pause region0", "resume region0",
                 "discards region0", "trail list", "trail dump spoke region0")
AFTER = ("unprepare --dry-run",)
FIRST_LOAD = "run: the first load"


def time_command(deployment: Deployment, command: str) -> list[float]:
    words = [deployment.sources["hq"].dsn if word == "DSN" else word for word in command.split()]
    process = deployment.start(*words, launcher=["time", "--format=%e %M"]).finish(seconds=600)
    seconds, kilobytes = process.stderr.split()[-2:]
    return [float(seconds), int(kilobytes) / 1024]


def measure(size: tuple[int, int]) -> list[float]:
    tables, spokes = size
    settings = server_settings(spokes)
    with (closing(Cluster(**settings)) as sources, closing(Cluster(**settings, wal_level="replica")) as targets,
          closing(Deployment(default_binary())) as deployment):
        source = sources.create_database("hq")
        source.script("set synchronous_commit = off;" + "".join(
            f"create table t{number} (id int primary key, region int, name text); insert into t{number} "
            f"select n, n % {spokes}, md5(n::text) from generate_series(1, {ROWS}) n;" for number in range(tables)) +
            "vacuum analyze")
        deployment.add_source("hq", source, {"public.*": {"where": "region = spoke.region"}})
        for region in range(spokes):
            deployment.add_spoke(f"region{region}", targets.create_database(f"region{region}"), {"region": region})
        figures = [time_command(deployment, command) for command in BEFORE]
        began, run_process = time.monotonic(), deployment.start("run")
        deployment.wait(seconds=600)
        figures.append([time.monotonic() - began, peak_memory_bytes(run_process.pid) / (1 << 20)])
        figures += [time_command(deployment, command) for command in WHILE_RUNNING]
        deployment.stop()
        figures += [time_command(deployment, command) for command in AFTER]
        return [figure for pair in figures for figure in pair]


def run(_systems: object, spokes: int, runs: int) -> None:
    sizes = [(TABLES, spokes), (10 * TABLES, spokes), (TABLES, 10 * spokes)]
    print(f"{f'commands: {ROWS:,} rows a table':<34}" +
          "".join(f"{f'{tables} tables, {count} spokes':>24}" for tables, count in sizes), flush=True)
    results = medians(sizes, runs, measure)
    for row, command in enumerate((*BEFORE, FIRST_LOAD, *WHILE_RUNNING, *AFTER)):
        print(f"  {command:<32}" + "".join(f"{each[2 * row]:14.2f} s{each[2 * row + 1]:5.0f} MB" for each in results))
