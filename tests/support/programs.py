"""Runs other programs, to their end or in the background."""
import contextlib
import os
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from support.host import Failure


def attempt(*words: object, environment: Mapping[str, str] | None = None,
            feed: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run([str(word) for word in words], env={**os.environ, **(environment or {})}, input=feed,
                          text=True, capture_output=True)


def run(*words: object, environment: Mapping[str, str] | None = None, feed: str = "") -> str:
    """Returns its output. It must succeed."""
    done = attempt(*words, environment=environment, feed=feed)
    if done.returncode != 0:
        raise Failure(f"`{' '.join(done.args)}` exited {done.returncode}:\n{(done.stdout + done.stderr)[-4000:]}")
    return done.stdout


@contextlib.contextmanager
def running(log: Path, *words: object) -> Iterator[subprocess.Popen[bytes]]:
    with open(log, "ab") as output, subprocess.Popen([str(word) for word in words], stdin=subprocess.DEVNULL,
                                                     stdout=output, stderr=output) as process:
        try:
            yield process
        finally:
            process.kill()


def preloadable(source: Path, directory: Path, *options: str) -> str:
    """Compiles a library for LD_PRELOAD or for a server into `directory`, and returns its path."""
    library = directory / source.with_suffix(".so").name
    run("cc", "-shared", "-fPIC", *options, "-o", library, source)
    return str(library)
