"""A short run of the fault campaign, and proof that its reader can tell wrong from right."""
import os
import re
import subprocess
import sys
import warnings

import pytest

from soak.reader import Reader
from soak.traffic import RULES, SCHEMA, History, Writer
from support.deployment import PROJECT
from support.host import Failure

SEED = os.environ.get("TRAILHUB_TEST_SEED", "1")
FAULTS = 40


def test_the_spokes_stay_whole_and_end_exact_under_overlapping_faults():
    """In a process of its own, which leaves the host's network."""
    done = subprocess.run([sys.executable, "-m", "soak", "--seed", SEED, "--faults", str(FAULTS)], text=True,
                          env={**os.environ, "PYTHONPATH": str(PROJECT / "tests")}, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+)  faults in", done.stdout)[1]) >= FAULTS
    if omission := re.search("leaving out .*", done.stdout):
        warnings.warn(omission[0])


@pytest.fixture
def reader(rig):
    """Of a spoke that has caught up and is then left alone."""
    rig.define(SCHEMA, **RULES)
    history = History(rig.source)
    writer = Writer(rig.source, history, number=0, seed=1)
    for _ in range(20):
        writer.step()
    rig.replicate()
    rig.roles["run"].stop()
    reader = Reader(rig.north, history)
    reader.step()
    assert reader.whole_at == 20 and reader.loads == dict.fromkeys(RULES, 1)
    return reader


def test_the_reader_objects_to_a_repeated_change_unless_its_table_awaits_a_load(rig, reader):
    rig.north.query("insert into entry select * from entry limit 1")
    with pytest.raises(Failure, match="a state that the source never had"):
        reader.step()
    rig.north.query("update trailhub.tables set state = 'awaiting' where table_name = 'entry'")
    reader.step()
    assert reader.reads == 2


def test_the_reader_objects_to_tables_from_different_commits_and_to_going_back(rig, reader):
    rig.north.query("update clock set serial = 0")
    with pytest.raises(Failure, match="a state that the source never had"):
        reader.step()
    rig.north.query("update trailhub.tables set state = 'awaiting' where table_name <> 'clock'")
    with pytest.raises(Failure, match="gone back from commit 20 to 0"):
        reader.step()
