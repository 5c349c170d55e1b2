"""`reload` adds and removes sources."""
import json
import shlex
import signal

import pytest
import yaml

from support.docs import examples
from support.host import wait_until
from system.feeds.directory_feed import DirectoryFeed
from system.feeds.test_operation import ITEM_SQL, ids, insert
from system.hints import follow_hint
from system.kinds import kinds
from system.rig import BY_ZONE, ITEMS, ROLES, footprint, row_marks, row_stamps

GUIDE = "docs/how-to/add-or-remove-a-source.md"
STOCK = "create table stock (id int primary key, zone text); insert into stock values (1, 'n'), (2, 's')"


@pytest.fixture
def depot(rig):
    """A second database, which is not in the configuration yet."""
    rig.define(ITEMS, item=BY_ZONE)
    database = rig.new_database(rig.source_cluster, "depot")
    database.script(STOCK)
    rig.environment["DEPOT"] = database.dsn
    return database


def add(rig, depot):
    rig.sources["depot"] = depot
    rig.config["sources"] |= yaml.safe_load(examples(GUIDE, "yaml")[0])["sources"]


def remove(rig, name="depot"):
    del rig.sources[name], rig.config["sources"][name]


def run_guide(rig, after):
    return [rig.command(*shlex.split(line)[1:]).output for line in examples(GUIDE, "sh", after)[0].splitlines()]


def has_slot(database):
    return bool(database.query("select from pg_replication_slots where database = current_database()"))


def test_run_adds_and_removes_a_source_and_leaves_the_other_alone(rig, depot):
    rig.replicate()
    untouched, loaded = footprint(depot), row_marks(rig.north, "item")
    add(rig, depot)
    refusal = rig.command("reload", expect=1).stderr
    assert "source depot: it is not prepared" in refusal and set(rig.status().sources) == {"hq"}
    follow_hint(rig, refusal)

    _, dry_run, reloaded = run_guide(rig, "### 2. Prepare it")
    assert "source depot is added" in dry_run and "no row would" not in dry_run and "source depot is added" in reloaded
    depot.query("insert into stock values (3, 'n')")
    rig.assert_exact()

    remove(rig)
    dry_run = json.loads(rig.command("reload", "--dry-run", "--json").stdout)
    assert "the spokes keep its tables" in dry_run["notes"][0] and has_slot(depot)
    assert "source depot is removed" in run_guide(rig, "### 2. Remove it")[1]
    assert footprint(depot) == untouched
    depot.query("delete from stock")
    rig.source.query("insert into item values (5, 's', 1)")
    rig.assert_exact()
    assert rig.north.column("select id from stock order by 1") == [1, 3] and set(rig.status().sources) == {"hq"}
    wait_until(lambda: not list(rig.data.glob("**/depot/**/*.trail")), "the source's trails are deleted")

    log = rig.roles["run"].stderr
    assert log.count("capture hq streams from") == 1 and log.count("is connected to spoke n") == 1
    assert row_marks(rig.north, "item") == loaded


@pytest.mark.slow
@kinds("postgres", "sqlite")
def test_sighup_removes_the_first_source_and_adds_it_again(rig, depot, target_kind):
    def hang_up(text):
        rig.status()  # writes the file
        rig.roles["run"].signal(signal.SIGHUP)
        rig.wait_for_log("run", text)

    add(rig, depot)
    rig.replicate()
    entry, kept = rig.config["sources"]["hq"], row_stamps(rig.north, "item", "id = 1")
    remove(rig, "hq")
    hang_up("source hq is removed")
    assert not has_slot(rig.source)
    rig.source.query("delete from item where id = 2")
    depot.query("insert into stock values (3, 'n')")
    rig.assert_exact()

    rig.sources["hq"], rig.config["sources"]["hq"] = rig.source, entry
    rig.command("prepare", "hq")
    hang_up("source hq is added")
    rig.assert_exact()
    assert row_stamps(rig.north, "item", "id = 1") == kept
    rig.restart()
    rig.wait()
    rig.command("verify")


@pytest.mark.slow
def test_a_removal_that_has_dropped_the_slot_goes_on_after_its_command_has_timed_out(rig, depot):
    untouched = footprint(depot)
    add(rig, depot)
    rig.replicate()
    remove(rig)
    with depot.session() as reader:
        reader.query("begin; table stock")
        assert "goes on without this command" in rig.command("reload", "--timeout", "3", expect=1).stderr
        wait_until(lambda: not has_slot(depot), "the slot is dropped")
        reader.query("commit")
    rig.wait_for_log("run", "has reloaded")
    assert set(rig.status().sources) == {"hq"}
    assert footprint(depot) == {**untouched, "slots": footprint(rig.source)["slots"]}


@pytest.mark.slow
def test_run_refuses_a_source_that_is_unreachable_or_writes_to_another_ones_table(rig, depot):
    rig.replicate()
    add(rig, depot)
    rig.config["sources"]["depot"]["dsn"] = depot.dsn.replace("dbname=depot", "dbname=nothing")
    assert "source depot: trailhub.yaml" in rig.command("reload", expect=1).stderr
    rig.config["sources"]["depot"] = rig.config["sources"]["hq"]
    assert "public.item" in rig.command("reload", expect=2).stderr
    assert set(rig.status().sources) == {"hq"}


@pytest.mark.slow
@pytest.mark.parametrize("is_offline", [False, True], ids=["running", "offline"])
def test_with_separate_processes_reload_says_what_to_start_and_warns_of_a_slot(rig, depot, is_offline):
    rig.replicate(ROLES)
    add(rig, depot)
    notes = rig.command("reload").stdout
    assert "trailhub prepare depot" in notes and "trailhub capture depot" in notes
    assert rig.status().sources["depot"]["state"] == "offline"
    rig.prepare()
    rig.start_role("capture depot")
    rig.assert_exact()

    if is_offline:
        rig.roles["capture depot"].stop()
    remove(rig)
    removal = rig.command("reload")
    assert "stop their processes" in removal.stdout
    assert has_slot(depot) == is_offline == ("holds WAL" in removal.stderr) == ("holds WAL" in rig.roles["hub"].stderr)
    rig.source.query("update item set qty = 0")
    rig.assert_exact()

    add(rig, depot)
    if is_offline:
        follow_hint(rig, removal.stderr)
        assert not has_slot(depot)
        rig.start_role("capture depot")
    depot.query("delete from stock where id = 1")
    rig.command("prepare", *["--reset"] * is_offline, "depot")
    rig.reload()
    rig.assert_exact()


@pytest.mark.slow
def test_run_starts_and_stops_the_ingest_of_a_source_with_a_feed(rig, depot):
    rig.source.script("drop table item;" + ITEM_SQL)
    rig.tables["public.item"] = {}
    feed = DirectoryFeed(rig, "openlogreplicator", spokes=True)
    entry = rig.config["sources"]["hq"]
    add(rig, depot)
    remove(rig, "hq")
    rig.replicate()

    rig.sources["hq"], rig.config["sources"]["hq"] = rig.source, entry
    rig.command("prepare", "hq")
    rig.reload()
    feed.send(insert(1))
    rig.wait()
    assert ids(rig.north) == [1]
    remove(rig, "hq")
    assert "keeps its rows and its position" in rig.command("reload").stdout
    wait_until(lambda: not rig.source.query("select from pg_stat_activity where application_name like '%ingest%' "
                                            "and datname = current_database()"), "the ingest has ended")
