"""A trailhub.yaml in a temporary directory, and the real binary's processes that use it."""
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from support.database import AnyDatabase
from support.host import PATIENCE_SECONDS, Failure, Port, wait_until
from support.postgres import Database

PROJECT = Path(__file__).resolve().parents[2]
FAULT_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: |-CRITICAL \*\*")
ENVIRONMENT = {
    "ASAN_OPTIONS": "detect_leaks=1:verify_asan_link_order=0",  # tests preload a library of their own
    "TSAN_OPTIONS": "second_deadlock_stack=1",
    "G_SLICE": "always-malloc",  # GLib before 2.76 recycles memory where no sanitizer sees it
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TRAILHUB_CONFIG": "trailhub.yaml",
}

Tables = dict[str, dict[str, Any]]


def default_binary() -> Path:
    return Path(os.environ.get("TRAILHUB") or PROJECT / "build/trailhub").absolute()


class Process:
    """One run of the binary. Its output goes to files, so that it never waits for a reader."""

    def __init__(self, command: list[str], stem: Path, environment: dict[str, str], stderr: int | None,
                 launcher: Sequence[str] = ()) -> None:
        self.name = " ".join([Path(command[0]).name, *command[1:]])
        self.stdout_path = stem.with_suffix(".out")
        self.stderr_path = stem.with_suffix(".err")
        self.was_ended = False
        with open(self.stdout_path, "ab") as out, open(self.stderr_path, "ab") as err:
            self._child = subprocess.Popen([*launcher, *command], cwd=stem.parent.parent, env=environment,
                                           stdin=subprocess.DEVNULL, stdout=out, stderr=stderr or err,
                                           start_new_session=True)
        self.pid = self._child.pid

    @property
    def status(self) -> int | None:
        """None while it runs."""
        return self._child.poll()

    @property
    def stdout(self) -> str:
        return self.stdout_path.read_bytes().decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_path.read_bytes().decode(errors="replace")

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    def signal(self, number: int) -> None:
        self._child.send_signal(number)

    def finish(self, expect: int | None = 0, seconds: float = PATIENCE_SECONDS) -> "Process":
        """Waits for its exit, whose status must be `expect` unless that is None."""
        wait_until(lambda: self.status is not None, f"`{self.name}` exits", seconds)
        self.was_ended = True
        if expect not in (None, self.status):
            raise Failure(f"`{self.name}` exited {self.status}, not {expect}:\n{self.output[-2000:]}")
        return self

    def stop(self) -> None:
        self.signal(signal.SIGTERM)
        self.finish()

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.finish(expect=None)


@dataclass
class Report:
    """What `status --json` says."""
    exit_status: int | None
    sources: dict[str, Any]
    spokes: dict[str, Any]


class Deployment:
    """`config` is the configuration. Change it freely: it is written to the file before each process starts."""

    def __init__(self, binary: Path) -> None:
        if not binary.is_file():
            raise Failure(f"there is no {binary}: run ./dev build, or set TRAILHUB")
        self.binary = binary
        self.unsanitized: dict[Path, Path] = {}  # for a binary with sanitizers, the same code without them
        self.directory = Path(tempfile.mkdtemp(prefix="trailhub-"))
        self.config_path = self.directory / "trailhub.yaml"
        self.data = self.directory / "data"
        self.listen = Port()
        self.http = Port()
        self.config: dict[str, Any] = {"data_dir": self.data.name,
                                       "hub": {"listen": str(self.listen), "http": str(self.http), "heartbeat": "0s"},
                                       "sources": {}, "spokes": {}}
        self.environment = dict(ENVIRONMENT)
        self.sources: dict[str, Database] = {}
        self.spokes: dict[str, AnyDatabase] = {}
        self.processes: list[Process] = []
        self._starting = threading.Lock()
        (self.directory / "logs").mkdir()

    def add_source(self, name: str, database: Database, tables: Tables) -> None:
        self.sources[name] = database
        self.config["sources"][name] = {"dsn": database.dsn, "tables": tables}

    def add_spoke(self, name: str, database: AnyDatabase, variables: dict[str, Any], **settings: str) -> None:
        self.spokes[name] = database
        self.config["spokes"][name] = {"dsn": database.dsn, "vars": dict(variables), **settings}

    def _save(self) -> None:
        # The round trip through JSON copies shared objects, which YAML would otherwise write as aliases.
        text = yaml.safe_dump(json.loads(json.dumps(self.config)), sort_keys=False, allow_unicode=True, width=10_000)
        draft = self.config_path.with_suffix(".new")
        draft.write_text(text)
        draft.replace(self.config_path)

    def start(self, *words: str, environment: dict[str, str] | None = None, stderr: int | None = None,
              launcher: Sequence[str] = (), program: Path | None = None) -> Process:
        """`launcher` is a command that runs the binary, such as `ip netns exec`. `program` replaces the binary."""
        with self._starting:
            self._save()
            process = Process([str(program or self.binary), *words],
                              self.directory / "logs" / str(len(self.processes)),
                              {**os.environ, **self.environment, **(environment or {})}, stderr, launcher)
            self.processes.append(process)
        return process

    def command(self, *words: str, expect: int | None = 0) -> Process:
        return self.start(*words).finish(expect)

    def routine_binary(self) -> Path:
        """For a command that nearly every test repeats. Sanitizers take several times as long to start and to end as
        the command itself takes, so only the tests of that command use them."""
        return self.unsanitized.get(self.binary, self.binary)

    def wait(self, *spokes: str, expect: int | None = 0, seconds: int = PATIENCE_SECONDS) -> Process:
        program = self.binary if spokes or expect != 0 else self.routine_binary()
        process = self.start("wait", "--timeout", str(seconds), *spokes, program=program)
        return process.finish(expect, seconds + PATIENCE_SECONDS)

    def status(self, program: Path | None = None) -> Report:
        process = self.start("status", "--json", program=program).finish(expect=None)
        report = json.loads(process.stdout or "{}")
        sources, spokes = ({role["name"]: role for role in report.get(kind, [])} for kind in ("sources", "spokes"))
        return Report(process.status, sources, spokes)

    def stop(self) -> None:
        """Ends every process with SIGTERM. Fails if one has died, exits uncleanly or has had a sanitizer's report."""
        for process in reversed(self.processes):
            if not process.was_ended:
                process.stop()
        for process in self.processes:
            if report := FAULT_REPORT.search(process.stderr):
                raise Failure(f"`{process.name}` reported a fault:\n{process.stderr[report.start():][:6000]}")

    def logs(self, lines: int = 60) -> str:
        """The end of what each process wrote to stderr."""
        return "\n".join(f"--- {process.name} ({'running' if process.status is None else f'exit {process.status}'})\n" +
                         "\n".join(process.stderr.splitlines()[-lines:])
                         for process in self.processes if process.stderr)

    def close(self) -> None:
        for process in self.processes:
            process.kill()
        shutil.rmtree(self.directory)
        self.listen.close()
        self.http.close()
