"""While the application runs: the rate that it keeps, and how soon its commits can be seen on a spoke."""
import itertools
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import quantiles

from bench.runner import announce, await_marker, prepared, new_setup, write_marker, medians
from bench.systems import System, Setup
from bench.workloads import OLTP
from support.host import Failure
from support.postgres import program

SECONDS = 8
CLIENTS = 4
RATE = 2000
POLL_SECONDS = 0.0001
PROBE_PAUSE_SECONDS = 0.002
SCRIPT = """\\set pick random(1, {keys})
\\set region :pick % {regions}
with changed as (update account set balance = balance + 1, changed_at = now() where region = :region and id = :pick)
insert into entry values (:region, nextval('turn'), :pick, 1, md5(now()::text), now());
"""


@contextmanager
def application(setup: Setup, *options: str) -> Iterator["subprocess.Popen[str]"]:
    setup.source.query("create sequence turn")
    with tempfile.NamedTemporaryFile("w") as script:
        print(SCRIPT.format(keys=OLTP.keys, regions=len(setup.spokes)), file=script, flush=True)
        with subprocess.Popen([program("pgbench"), "--no-vacuum", "--protocol=prepared", f"--client={CLIENTS}",
                               f"--time={SECONDS}", f"--file={script.name}", *options, setup.source.dsn],
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as pgbench:
            yield pgbench


def rate_of(pgbench: "subprocess.Popen[str]") -> float:
    output, _ = pgbench.communicate()
    if pgbench.returncode != 0 or not (found := re.search(r"tps = ([\d.]+)", output)):
        raise Failure(output)
    return float(found[1])


def measure_rate(kind: type[System] | None, spokes: int) -> list[float]:
    if kind is None:
        with new_setup(OLTP, spokes, is_loaded=False) as setup, application(setup) as pgbench:
            return [rate_of(pgbench), 0]
    with prepared(kind, OLTP, spokes) as system:
        system.start()
        await_marker(system.setup, write_marker(system.setup))
        with application(system.setup) as pgbench:
            rate, ended = rate_of(pgbench), time.monotonic()
        await_marker(system.setup, write_marker(system.setup))
        return [rate, time.monotonic() - ended]


def run_rate(systems: list[type[System]], spokes: int, runs: int) -> None:
    announce("rate", f"{CLIENTS} clients at full speed for {SECONDS} s", spokes, runs)
    kinds: list[type[System] | None] = [None, *systems]
    for kind, (rate, behind) in zip(kinds, medians(kinds, runs, lambda kind: measure_rate(kind, spokes))):
        print(f"  {kind.name if kind else 'neither':9}{rate:9,.0f} transactions/s" +
              (f", caught up {behind:.2f} s later" if kind else ""), flush=True)


def probe(setup: Setup, number: int) -> float:
    """Milliseconds from the return of a commit until a reader of the spoke has seen it."""
    region = number % len(setup.spokes)
    setup.source.query("insert into entry values (%s, %s, 0, 0, '', now())", region, -number)
    committed = time.perf_counter()
    while not setup.spokes[region].query("select 1 from entry where region = %s and id = %s", region, -number):
        time.sleep(POLL_SECONDS)
    return 1000 * (time.perf_counter() - committed)


def measure_latency(kind: type[System], spokes: int) -> list[float]:
    with prepared(kind, OLTP, spokes) as system:
        setup, numbers, delays = system.setup, itertools.count(1), []
        system.start()
        await_marker(setup, write_marker(setup))
        with application(setup, f"--rate={RATE}") as pgbench:
            time.sleep(1)
            while pgbench.poll() is None:
                delays.append(probe(setup, next(numbers)))
                time.sleep(PROBE_PAUSE_SECONDS)
            rate = rate_of(pgbench)
        await_marker(setup, write_marker(setup))
        percentiles = quantiles(delays, n=100)
        return [percentiles[49], percentiles[98], rate]


def run_latency(systems: list[type[System]], spokes: int, runs: int) -> None:
    announce("latency", f"{RATE:,} transactions a second", spokes, runs)
    results = medians(systems, runs, lambda kind: measure_latency(kind, spokes))
    for kind, (p50, p99, rate) in zip(systems, results):
        print(f"  {kind.name:9}p50 {p50:5.1f} ms   p99 {p99:5.1f} ms   at {rate:,.0f} a second", flush=True)
