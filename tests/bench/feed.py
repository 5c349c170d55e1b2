"""Times a feed from a directory into the copy, beside psql running the same changes as statements."""
import itertools
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from bench.feed_history import SCHEMA, TABLE, TRANSACTION_SIZES, History, batches, write_feed, write_script
from bench.runner import CATCH_UP_SECONDS, medians, server_settings
from support.deployment import Deployment, default_binary
from support.host import Failure, peak_memory_bytes
from support.postgres import Cluster, Database, program
from support.programs import run as run_program
from support.subsets import difference

CHANGES = 1_000_000
STATEMENTS_IN_A_TRANSACTION = 1000
PSQL = "psql"


class Trial:
    """One server, on which each run gets a new database with the history's first rows."""

    def __init__(self, cluster: Cluster, work: Path, changes: int) -> None:
        self._cluster, self._work = cluster, work
        self._numbers = itertools.count()
        self._history = History(changes)
        self._expected: Database | None = None
        write_script(work / PSQL, batches(self._history.changes, [STATEMENTS_IN_A_TRANSACTION]))

    def write_feed(self, format_name: str, transaction_sizes: Sequence[int]) -> None:
        directory = self._work / format_name
        directory.mkdir(exist_ok=True)
        for file in directory.iterdir():
            file.unlink()
        write_feed(directory, format_name, batches(self._history.changes, transaction_sizes))
        run_program("sync", *directory.iterdir())

    def _new_database(self) -> Database:
        database = self._cluster.create_database(f"erp{next(self._numbers)}")
        database.script(f"{SCHEMA}\n{self._history.first_rows}vacuum analyze {TABLE}; checkpoint;")
        return database

    def _time_psql(self) -> list[float]:
        if self._expected:
            self._cluster.drop_database(self._expected)
        self._expected = self._new_database()
        began = time.monotonic()
        run_program(program(PSQL), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--file", self._work / PSQL,
                    self._expected.dsn)
        return [time.monotonic() - began]

    def _time_feed(self, format_name: str) -> list[float]:
        assert self._expected
        copy = self._new_database()
        with closing(Deployment(default_binary())) as deployment:
            del deployment.config["hub"]["heartbeat"], deployment.config["spokes"]
            deployment.add_source("erp", copy, {TABLE: {}})
            deployment.config["sources"]["erp"]["feed"] = {"format": format_name,
                                                           "directory": str(self._work / format_name)}
            try:
                deployment.command("prepare")
                deployment.command("certs", "init")
                began, process = time.monotonic(), deployment.start("run")
                deployment.wait(seconds=CATCH_UP_SECONDS)
                figures = [time.monotonic() - began, peak_memory_bytes(process.pid) / (1 << 20)]
                deployment.stop()
                if problem := difference(self._expected, copy, TABLE, "true"):
                    raise Failure(f"the copy differs from what psql made: {problem}")
            except Failure as failure:
                raise Failure(f"{format_name}: {failure}\n{deployment.logs()}") from None
        self._cluster.drop_database(copy)
        return figures

    def measure(self, kind: str) -> list[float]:
        """Seconds, and for a format also trailhub's peak megabytes. psql must have run before a format does."""
        return self._time_psql() if kind == PSQL else self._time_feed(kind)


def run(formats: Sequence[str], changes: int, runs: int) -> None:
    def rate(name: str, seconds: float) -> str:
        return f"  {name:18}{seconds:7.2f} s {changes / seconds:11,.0f} changes/s"

    print(f"feed: {changes:,} changes in small transactions" + f", median of {runs} runs" * (runs > 1), flush=True)
    with (closing(Cluster(**server_settings(1), wal_level="replica")) as cluster,
          tempfile.TemporaryDirectory(prefix="trailhub-feed-") as work):
        trial = Trial(cluster, Path(work), changes)
        for name in formats:
            trial.write_feed(name, TRANSACTION_SIZES)
        (theirs,), *results = medians([PSQL, *formats], runs, trial.measure)
        print(rate(PSQL, theirs))
        for name, (seconds, megabytes) in zip(formats, results):
            print(f"{rate(name, seconds)}   {theirs / seconds:5.2f}x the speed (goal: 3x)   peak {megabytes:.0f} MB")

        print("feed: the same changes in one transaction, one run", flush=True)
        for name in formats:
            trial.write_feed(name, [changes])
            seconds, megabytes = trial.measure(name)
            print(f"{rate(name, seconds)}   peak {megabytes:.0f} MB (limit: 256 MB)", flush=True)
    print(flush=True)
