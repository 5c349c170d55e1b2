"""A batch job that is many times larger than trail.max_size, while one of four spokes is offline."""
import contextlib
import time
from collections import Counter
from pathlib import Path

from support.background import Background
from support.deployment import Deployment, Process
from support.host import Failure, peak_memory_bytes
from support.postgres import Cluster, Database, target_programs
from support.subsets import differences

MB = 1 << 20
TRANSACTION_ROWS = 10_000
MEMORY_LIMIT_BYTES = 256 * MB
FULL_ROWS, FULL_CAP_MB = 40_000_000, 256
LEAST_CAP_MB = 4
PRESENT, ABSENT = ("a", "b", "c"), "d"
PATIENCE_SECONDS = 3600
SETTINGS = {"fsync": "off", "full_page_writes": "off", "max_wal_size": "2GB", "autovacuum": "off"}

# No compression shrinks a digest, so a quarter of the rows is more than the cap.
TABLE = "create table reading (id bigint primary key, digest bytea)"
INSERT = "insert into reading select id, sha256(int8send(id)) from generate_series(%s::bigint, %s) id"


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


class BatchJob:
    def __init__(self, stack: contextlib.ExitStack, binary: Path, rows: int) -> None:
        """With fewer rows than the full job's, the cap shrinks in proportion."""
        self._rows = rows
        self._cap_mb = max(FULL_CAP_MB * rows // FULL_ROWS, LEAST_CAP_MB)
        self._largest: Counter[str] = Counter()
        self._roles: dict[str, Process] = {}
        self._began = time.monotonic()
        source = stack.enter_context(contextlib.closing(Cluster(**SETTINGS)))
        target = stack.enter_context(contextlib.closing(Cluster(target_programs(), **SETTINGS, wal_level="replica")))
        self._source: Database = source.create_database("hq")
        self._source.query(TABLE)
        self.deployment = stack.enter_context(contextlib.closing(Deployment(binary)))
        self.deployment.add_source("hq", self._source, {"public.reading": {"where": "id % 4 = spoke.shard"}})
        for shard, name in enumerate((*PRESENT, ABSENT)):
            self.deployment.add_spoke(name, target.create_database(name), {"shard": shard})
        self.deployment.config["trail"] = {"max_size": f"{self._cap_mb}MB", "segment_size": f"{self._cap_mb * 64}kB"}

    def _say(self, news: str) -> None:
        print(f"{time.monotonic() - self._began:6.0f} s  {news}", flush=True)

    def _start(self, role: str) -> None:
        self._roles[role] = self.deployment.start(*role.split())

    def _sample_trails(self) -> None:
        patterns = {"capture": "capture/hq/trail", "inbound": "hub/trails/hq/*/inbound",
                    **{f"spoke {name}": f"hub/trails/hq/*/spokes/{name}" for name in self.deployment.spokes}}
        for trail, pattern in patterns.items():
            size = sum(_size(path) for path in self.deployment.data.glob(f"{pattern}/*.trail"))
            self._largest[trail] = max(self._largest[trail], size)

    def _check_exact(self, *spokes: str) -> None:
        self.deployment.wait(*spokes, seconds=PATIENCE_SECONDS)
        self._say(f"caught up: {', '.join(spokes)}")
        if problems := list(differences(self.deployment, *spokes)):
            raise Failure("\n".join(problems))
        self._say(f"exact: {', '.join(spokes)}")

    def _check_drops(self) -> None:
        dropped = [name for name in self.deployment.spokes if f"drops spoke {name} " in self._roles["hub"].stderr]
        if dropped != [ABSENT]:
            raise Failure(f"the cap should have dropped spoke {ABSENT} alone, and dropped {dropped}")

    def _check_sizes(self, what: str, sizes: dict[str, int], limit_bytes: int) -> None:
        print(f"{what}, MB: " + ", ".join(f"{name} {size / MB:.0f}" for name, size in sizes.items()))
        if max(sizes.values()) > limit_bytes:
            raise Failure(f"{what} is over {limit_bytes // MB} MB")

    def run(self) -> None:
        self.deployment.command("prepare")
        self.deployment.command("certs", "init")
        for role in ("hub", "capture hq", *(f"spoke {name}" for name in self.deployment.spokes)):
            self._start(role)
        self.deployment.wait()
        self._roles[f"spoke {ABSENT}"].stop()
        self._say(f"inserting {self._rows:,} rows, with spoke {ABSENT} offline and a cap of {self._cap_mb} MB")
        with Background(self._sample_trails, pause_seconds=0.1):
            for first in range(0, self._rows, TRANSACTION_ROWS):
                self._source.query(INSERT, first, min(first + TRANSACTION_ROWS, self._rows) - 1)
            self._say("inserted")
            self._check_exact(*PRESENT)
            self._start(f"spoke {ABSENT}")
            self._check_exact(ABSENT)
        self._check_sizes("largest trail", self._largest, self._cap_mb * MB)
        self._check_sizes("peak memory", {role: peak_memory_bytes(process.pid)
                                          for role, process in self._roles.items()}, MEMORY_LIMIT_BYTES)
        self._check_drops()
        self.deployment.stop()
