"""A short run of the fault campaign, proof that its reader can tell wrong from right, and what it has found."""
import contextlib
import multiprocessing
import os
import re
import subprocess
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor

import pytest

from soak.network import enter_own_network
from soak.reader import Reader
from soak.site import Site
from soak.traffic import RULES, SCHEMA, STEADY, History, Writer
from support.deployment import PROJECT, default_binary
from support.host import Failure, wait_until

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
    for name, settings in rig.config["spokes"].items():
        settings["vars"]["takes"] = name
    history = History(rig.source)
    writer = Writer(rig.source, history, number=0, seed=1)
    for _ in range(20):
        writer.step()
    rig.replicate()
    rig.roles["run"].stop()
    reader = Reader(rig.north, history)
    reader.step()
    assert reader.whole_at == 20 and reader.loads == dict.fromkeys(STEADY, 1)
    return reader


def test_the_reader_objects_to_a_repeated_change_unless_its_table_awaits_a_load(rig, reader):
    rig.north.query("insert into entry select * from entry limit 1")
    with pytest.raises(Failure, match="a state that the source never had"):
        reader.step()
    rig.north.query("update trailhub.tables set state = 'awaiting' where table_name = 'entry'")
    reader.step()
    assert reader.reads == 2


def test_the_reader_objects_to_a_change_of_rule_that_shows_in_one_table_only(rig, reader):
    rig.north.script("delete from parcel;" + "".join(
        f"insert into parcel values {row};" for row in rig.source.query("select * from parcel where zone = 's'")))
    with pytest.raises(Failure, match="a state that the source never had"):
        reader.step()


def test_the_reader_objects_to_tables_from_different_commits_and_to_going_back(rig, reader):
    rig.north.query("update clock set serial = 0")
    with pytest.raises(Failure, match="a state that the source never had"):
        reader.step()
    rig.north.query("update trailhub.tables set state = 'awaiting' where table_name <> 'clock'")
    with pytest.raises(Failure, match="gone back from commit 20 to 0"):
        reader.step()


def cut_capture_off_until_it_notices():
    if obstacle := enter_own_network():
        return obstacle
    with contextlib.ExitStack() as stack:
        site = Site(stack, default_binary(), has_namespaces=True)
        for role in site.roles.values():
            role.start(chance=None)
        site.deployment.wait()
        capture = site.roles["capture hq"]
        capture.host.unplug()
        wait_until(lambda: "will try again" in capture.process.stderr, "capture has given up its connection")
        capture.host.plug_in()
        site.deployment.wait()
        site.deployment.stop()


def test_capture_notices_a_source_that_has_vanished_without_a_word():
    """Its acknowledgements keep TCP's keepalives from running, and would be sent again for a quarter of an hour."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        if obstacle := pool.submit(cut_capture_off_until_it_notices).result():
            pytest.skip(f"network namespaces cannot be made: {obstacle}")
