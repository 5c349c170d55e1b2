"""Short runs of `./dev soak`, tests that its checks detect damage, and a bug that it has found."""
import contextlib
import multiprocessing
import os
import re
import subprocess
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor

import pytest

from soak import mix_schema
from soak.mix_checks import check_exact, check_snapshot
from soak.network import enter_own_network
from soak.reader import Reader
from soak.topology import Topology
from soak.traffic import RULES, SCHEMA, STEADY, History, Writer
from support.deployment import PROJECT, default_binary
from support.host import Failure, wait_until

SEED = os.environ.get("TRAILHUB_TEST_SEED", "1")
FAULTS = 40


def soak(*options):
    """In a process of its own, which may leave the host's network. Returns what it prints."""
    done = subprocess.run([sys.executable, "-m", "soak", "--seed", SEED, *options], text=True,
                          env={**os.environ, "PYTHONPATH": str(PROJECT / "tests")}, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("hubs", [pytest.param(1, marks=pytest.mark.slow), 2])
def test_the_spokes_stay_whole_and_end_exact_under_overlapping_faults(hubs):
    report = soak(f"--faults={FAULTS}", "--mixes=0", f"--hubs={hubs}")
    assert int(re.search(r"(\d+)  faults in", report)[1]) >= FAULTS
    if omission := re.search("leaving out .*", report):
        warnings.warn(omission[0])


@pytest.mark.slow
def test_the_spokes_end_exact_after_a_mix_of_migrations_commands_and_kills():
    assert re.search(r"2 rounds .* \d+ write", soak("--faults=0", "--mixes=1", "--rounds=2"))


def test_the_checks_of_the_mix_detect_each_kind_of_damage(rig):
    rig.source.script(mix_schema.SCHEMA)
    rig.tables.update(mix_schema.TABLES)
    for name, settings in rig.config["spokes"].items():
        settings["vars"] = {"zones": [name]}
    rig.replicate()
    check_snapshot(rig.north)
    check_exact(rig)
    for damage, message in [("alter table shop.page add extra int", "other columns"),
                            ("delete from shop.line", "shop.line lacks"),
                            ("alter table shop.person add secret text", "excluded column"),
                            ("update shop.page set zone = 'x'", "belongs to no spoke"),
                            ("update shop.pair set amount = 1", "part of a transaction")]:
        rig.north.query(damage)
        with pytest.raises(Failure, match=message):
            check_snapshot(rig.north)
            check_exact(rig)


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


def test_the_reader_detects_a_repeated_change_unless_its_table_needs_a_load(rig, reader):
    rig.north.query("insert into entry select * from entry limit 1")
    with pytest.raises(Failure, match="a state that the source never had"):
        reader.step()
    rig.north.query("update trailhub.tables set state = 'awaiting' where table_name = 'entry'")
    reader.step()
    assert reader.reads == 2


def test_the_reader_detects_a_rule_change_that_shows_in_one_table_only(rig, reader):
    rig.north.script("delete from parcel;" + "".join(
        f"insert into parcel values {row};" for row in rig.source.query("select * from parcel where zone = 's'")))
    with pytest.raises(Failure, match="a state that the source never had"):
        reader.step()


def test_the_reader_detects_tables_from_different_commits_and_going_back(rig, reader):
    rig.north.query("update clock set serial = 0")
    with pytest.raises(Failure, match="a state that the source never had"):
        reader.step()
    rig.north.query("update trailhub.tables set state = 'awaiting' where table_name <> 'clock'")
    with pytest.raises(Failure, match="gone back from commit 20 to 0"):
        reader.step()


def cut_capture_off_until_it_notices():
    if problem := enter_own_network():
        return problem
    with contextlib.ExitStack() as stack:
        topology = Topology(stack, default_binary(), has_namespaces=True, hub_count=1)
        for role in topology.roles.values():
            role.start(rng=None)
        topology.deployment.wait()
        capture = topology.roles["capture hq"]
        capture.host.unplug()
        wait_until(lambda: "will try again" in capture.process.stderr, "capture has given up its connection")
        capture.host.plug_in()
        topology.deployment.wait()
        topology.deployment.stop()


def test_capture_notices_a_source_that_has_vanished_silently():
    """Its acknowledgements keep TCP's keepalives from running, and would be sent again for a quarter of an hour."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        if problem := pool.submit(cut_capture_off_until_it_notices).result():
            pytest.skip(f"network namespaces cannot be made: {problem}")
