"""The tables trailhub_*: the position and its fencing, the heartbeat, table states, and whose the target is."""
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest
import yaml

from support.deployment import Deployment
from support.host import Port, wait_until
from support.subsets import differences
from system.hints import follow_hint
from system.kinds import kinds
from system.rig import BY_ZONE, ITEMS, PINGS, row_marks

FENCED = "someone else has moved the target's position"
ANOTHER_COMMIT = "update trailhub_positions set commits = commits + 1"
STATE_TABLES = ["trailhub_format", "trailhub_positions", "trailhub_tables", "trailhub_discards", "trailhub_heartbeat",
                "trailhub_ddl"]


@pytest.fixture(autouse=True)
def one_spoke(rig):
    del rig.config["spokes"]["s"], rig.spokes["s"]


def copy_of(database):
    """Returns a function that puts back what the database has now."""
    if database.kind == "sqlite":
        def copy(source, destination):
            with closing(sqlite3.connect(source, timeout=30)) as old, closing(sqlite3.connect(destination)) as new:
                old.backup(new)

        copy(database.path, f"{database.path}.copy")
        return lambda: copy(f"{database.path}.copy", database.path)
    tables = [(name, database.query(f"show create table {name}")[0][1], database.query(f"select * from {name}"))
              for name in database.table_names()]

    def restore():
        for name, creation, rows in tables:
            database.script(f"drop table if exists {name}; {creation}")
            for row in rows:
                database.query(f"insert into {name} values ({', '.join(['%s'] * len(row))})", *row)

    return restore


@kinds("sqlite", "mariadb", "oracle")
@pytest.mark.in_ci("sqlite")
def test_an_agent_cannot_commit_what_another_has_committed(rig, tmp_path):
    """A hub admits one agent for a spoke. So the second gets the same transactions from a copy of the hub."""
    rig.define(PINGS, ping={})
    rig.replicate(["hub", "capture hq", "spoke n"])
    for role in ("capture hq", "hub"):
        rig.roles[role].stop()
    shutil.copytree(rig.data, tmp_path / "data")
    with closing(Port()) as listen, closing(Port()) as http:
        config = tmp_path / "trailhub.yaml"
        config.write_text(yaml.safe_dump(rig.config | {"hub": {"listen": str(listen), "http": str(http)}}))
        rig.start("hub", "-c", str(config))
        second = rig.start("spoke", "n", "-c", str(config))

        def feed_the_second():
            capture = rig.start("capture", "hq", "--hub", str(listen), "--dsn", rig.source.dsn)
            rig.command("wait", "-c", str(config))
            capture.stop()

        feed_the_second()
        rig.source.query("insert into ping values ('n', 1)")
        rig.start_role("hub", "capture hq")
        rig.wait()
        rig.roles["capture hq"].stop()
        rig.source.query("insert into ping values ('n', 2)")
        feed_the_second()
    assert FENCED in second.stderr
    assert rig.north.column("select n from ping order by n") == [1, 2] and rig.load_reasons() == {}


@kinds("mariadb")
def test_a_load_is_rolled_back_if_another_agent_commits_meanwhile(rig, proxy_to):
    proxy = proxy_to(rig.target_cluster.port)
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(proxy.port)
    rig.define(PINGS + "insert into ping values ('held', 1)", ping={})
    proxy.hold_at(b"held")
    rig.prepare()
    rig.start_role("run")
    proxy.wait_until_holding()
    rig.north.query(ANOTHER_COMMIT)
    proxy.release()
    rig.assert_exact()
    assert FENCED in rig.roles["run"].stderr


@pytest.mark.in_ci("mariadb")
def test_a_restored_target_gets_what_it_lacks(rig):
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping={})
    rig.replicate()
    loaded = row_marks(rig.north, "item", "id = 2")
    restore = copy_of(rig.north)
    rig.source.script("insert into ping values ('n', 1); alter table ping add note text; delete from item where id = 1")
    rig.wait()

    rig.command("pause", "n")
    restore()
    assert rig.north.value("select count(*) from item") == 2
    rig.command("resume", "n")
    rig.assert_exact()
    assert row_marks(rig.north, "item", "id = 2") == loaded

    restore()
    rig.source.query("insert into ping values ('n', 2)")
    rig.assert_exact()
    # Only SQLite restores all tables at once.
    assert ("a dump was restored" in rig.roles["run"].stderr) == (rig.north.kind != "sqlite")


@kinds("sqlite", "mariadb", "oracle")
@pytest.mark.in_ci("mariadb")
def test_the_heartbeat_is_in_utc_and_each_source_has_its_own_state(rig):
    depot = rig.new_database(rig.source_cluster, "depot")
    depot.script(PINGS + "insert into ping values ('n', 1), ('s', 2);")
    rig.add_source("depot", depot, {"public.ping": BY_ZONE})
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    depot.query("update ping set zone = 'n'")
    rig.source.query("update item set zone = 'n'")
    before = datetime.now(timezone.utc).replace(tzinfo=None)
    rig.assert_exact()
    after = datetime.now(timezone.utc).replace(tzinfo=None)

    assert rig.north.query("select source, label, state from trailhub_tables order by label") == [
        ("hq", "public.item", "live"), ("depot", "public.ping", "live")]
    beats = rig.north.query("select committed_at, captured_at, routed_at, applied_at from trailhub_heartbeat")
    assert len(beats) == 2
    for time in (datetime.fromisoformat(str(time)) for beat in beats for time in beat):
        assert before - timedelta(milliseconds=1) <= time <= after

    untouched = row_marks(rig.north, "item")
    rig.north.query("drop table ping")
    rig.restart()
    rig.assert_exact()
    assert row_marks(rig.north, "item") == untouched


@pytest.mark.in_ci("sqlite")
def test_a_target_of_another_spoke_or_a_later_release_is_refused(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.roles["run"].stop()
    rig.north.query("update trailhub_format set version = 2")
    assert "have format 2, and this release reads 1" in rig.command("check", expect=1).output
    rig.start_role("run")
    assert "have format 2, and this release reads 1" in rig.wait(expect=1).output
    rig.roles["run"].stop()
    rig.north.query("update trailhub_format set version = 1")

    rig.add_spoke("s", rig.spokes.pop("n"), {"zone": "s"})
    del rig.config["spokes"]["n"]
    assert "belongs to spoke n" in rig.command("check", expect=1).output
    rig.start_role("run")
    message = rig.wait(expect=1).output
    assert "belongs to spoke n" in message and rig.north.column("select id from item order by id") == [1, 2]
    follow_hint(rig, message, rig.north)
    rig.assert_exact()


@pytest.mark.parametrize("name", ["depot", "hq"])
@pytest.mark.slow
def test_another_hubs_source_gets_a_table_only_by_the_hint(rig, name):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.roles["run"].stop()
    depot = rig.new_database(rig.source_cluster, "depot")
    depot.script(ITEMS + "update item set qty = 0")
    with closing(Deployment(rig.binary)) as other:
        other.environment = rig.environment
        other.add_source(name, depot, {"public.item": {}})
        other.config["spokes"]["n"] = {}
        other.command("prepare")
        other.add_spoke("n", rig.north, {})
        other.start("run")
        message = other.wait(expect=1).stderr
        assert "a table has one source" in message and rig.north.column("select qty from item order by id") == [10, 20]
        follow_hint(other, message, rig.north)
        other.wait()
        assert not list(differences(other))
        other.stop()


@kinds("mariadb")
@pytest.mark.parametrize("held", [b"INSERT INTO trailhub_format", b"CREATE TABLE trailhub_tables"])
@pytest.mark.parametrize("is_killed", [True, False])
@pytest.mark.in_ci("False-CREATE TABLE trailhub_tables-mariadb")
def test_creating_the_tables_survives_a_kill_and_a_race(rig, proxy_to, held, is_killed):
    proxy = proxy_to(rig.target_cluster.port)
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(proxy.port)
    depot = rig.new_database(rig.source_cluster, "depot")
    depot.script(PINGS + "insert into ping values ('n', 1)")
    rig.add_source("depot", depot, {"public.ping": {}})
    rig.define(ITEMS, item=BY_ZONE)
    rig.prepare()
    proxy.hold_at(held)
    rig.start_role("run")
    proxy.wait_until_holding()
    wait_until(lambda: set(STATE_TABLES) <= set(rig.north.table_names()), "the other source has made the tables")
    if is_killed:
        rig.roles["run"].kill()
        rig.north.script("".join(f"drop table {name};" for name in STATE_TABLES[-3:]))
        rig.start_role("run")
    proxy.release()
    rig.assert_exact()
    assert rig.north.column("select version from trailhub_format") == [1]
    assert "cannot" not in rig.roles["run"].stderr


@kinds("mariadb")
@pytest.mark.slow
def test_tables_without_transactions_are_refused(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.roles["run"].stop()
    rig.north.query("alter table trailhub_positions engine = MyISAM")
    rig.start_role("run")
    assert "trailhub_positions on the target" in rig.wait(expect=1).output


@kinds("mariadb")
@pytest.mark.slow
def test_a_dropped_table_is_not_mistaken_for_one_whose_name_differs_in_case(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.roles["run"].stop()
    rig.north.query("rename table item to Item")
    rig.start_role("run")
    rig.assert_exact()
    assert rig.north.value("select count(*) from Item") == 2


@pytest.mark.slow
def test_labels_that_are_long_or_not_utf8_are_stored_exactly(rig):
    rig.replace_source("encoding 'LATIN1' template template0")
    odd = "é\\" + '""' * 40
    rig.source.query(f'create table "{odd}" (id int primary key); insert into "{odd}" values (1);'
                     'create table "è\\" (id int primary key);')
    rig.tables["public.*"] = {}
    rig.replicate()
    rig.restart()
    rig.source.query(f'insert into "{odd}" values (2)')
    rig.assert_exact()
    assert rig.load_reasons() == {} and len(rig.copied_tables()) == 2
    assert rig.north.column("select state from trailhub_tables") == ["live", "live"]
