"""docs/tutorial.md, typed into one shell as a reader would type it. Only the hub's port is replaced."""
import contextlib
import os
import re
import signal
import subprocess

import pytest

from support.deployment import FAULT_REPORT, PROJECT
from support.host import LOOPBACK, PATIENCE_SECONDS

NEXT_STEP = "-- next step --"
# The commands of each step, and the start of their output if the page shows it.
STEPS = re.findall(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", (PROJECT / "docs/tutorial.md").read_text(),
                   re.DOTALL | re.MULTILINE)
# What differs from run to run: a position with the rest of its line, and a version.
VARYING = re.compile(r"\b0/[0-9A-F]+.*|PostgreSQL [\d.]+")
# A reader is slower than the hub's start, and a script is not.
AWAIT_HUB = "until grep -q listens hub.log; do sleep 0.05; done\n"


def lines_of(output):
    return [" ".join(VARYING.sub("", line).split()) for line in output.splitlines() if line]


def run_in_one_shell(script, directory, environment):
    with open(directory.parent / "transcript", "w+") as transcript:
        shell = subprocess.Popen(["bash", "-e", "-c", script], cwd=directory, env=environment, start_new_session=True,
                                 stdin=subprocess.DEVNULL, stdout=transcript, stderr=transcript)
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                shell.wait(PATIENCE_SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        transcript.seek(0)
        return shell.wait(), transcript.read()


@pytest.mark.own_source
def test_the_tutorial_prints_what_it_shows(rig, tmp_path):
    server, programs, directory = rig.source_cluster, tmp_path / "bin", tmp_path / "tutorial"
    programs.mkdir()
    directory.mkdir()
    (programs / "trailhub").symlink_to(rig.binary)
    environment = os.environ | rig.environment | {
        "PATH": f"{programs}:{server.programs}:{os.environ['PATH']}", "PSQLRC": os.devnull, "PGHOST": LOOPBACK,
        "PGPORT": str(server.port.number), "PGUSER": "postgres", "PGPASSWORD": server.password}
    script = f"echo '{NEXT_STEP}'\n".join(commands + (AWAIT_HUB if "hub.log" in commands else "")
                                          for commands, _ in STEPS)

    status, transcript = run_in_one_shell(script.replace("127.0.0.1:7809", str(rig.listen)), directory, environment)

    logs = "".join(path.read_text() for path in directory.glob("*/*.log"))
    print(transcript, logs)
    assert status == 0 and not FAULT_REPORT.search(transcript + logs)
    outputs = transcript.replace(str(rig.listen), "127.0.0.1:7809").replace(str(directory), "...").split(NEXT_STEP)
    for (_, shown), output in zip(STEPS, outputs, strict=True):
        assert lines_of(output)[:len(lines_of(shown))] == lines_of(shown)
    for spoke in ("eu", "us"):
        assert [path.name for path in (directory / f"site-{spoke}/data/certs").iterdir()] == [f"spoke-{spoke}"]
