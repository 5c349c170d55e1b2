"""Operating the role ingest: its process, `wait`, `status`, the metrics, `pause`, `skip`, `discards` and `reload`."""
import json
import re

import yaml

from support.docs import examples
from support.feed_records import COMMIT_TIME, FIRST_SCN, Column, Table
from support.host import wait_until
from system.feeds.directory_feed import DirectoryFeed
from system.hints import follow_hint, follow_hints
from system.rig import BY_ZONE
from system.web import get, metrics

ITEM = Table("PUBLIC", "ITEM", [Column("ID", "NUMBER(9)"), Column("ZONE", "VARCHAR2(9)")], key=["ID"])
ITEM_SQL = "create table item (id int primary key, zone text constraint known check (zone <> 'secret'))"
HQ = '{source="hq"}'


def insert(number, zone="n"):
    return [ITEM.insert({"ID": number, "ZONE": zone})]


def ids(database):
    return database.column("select id from item order by id")


def ingest_status(rig):
    """Empty while nothing reports one."""
    ingests = json.loads(rig.command("status", "--json", expect=None).stdout or "{}").get("ingests")
    return ingests[0] if ingests else {}


def wait_for_ingest(rig, state):
    wait_until(lambda: ingest_status(rig).get("state") == state, f"the ingest is {state}")


def wait_for_ids(rig, wanted):
    wait_until(lambda: ids(rig.source) == wanted, f"the copy has {wanted}")


def test_a_plain_migration_shows_only_its_ingest(rig):
    rig.define(ITEM_SQL, item={})
    feed = DirectoryFeed(rig, "openlogreplicator")
    last = feed.send(insert(1), insert(2))
    rig.replicate()
    assert ids(rig.source) == [1, 2] and not (rig.data / "capture").exists()

    status = rig.command("status").stdout
    assert status.startswith("1 feed: 1 healthy\n") and "capture" not in status and str(last) in status
    assert re.search(rf"^ingest +hq +hq +streaming +{FIRST_SCN + 2} ", status, re.MULTILINE)
    assert "capture" not in rig.command("certs", "list").stdout
    assert json.loads(rig.command("stats", "--json").stdout)["ingests"] == [
        {"name": "hq", "changes": 2, "transactions": 2, "discards": 0}]
    found = metrics(rig)
    assert found[f"trailhub_ingest_scn{HQ}"] == FIRST_SCN + 2
    assert found[f"trailhub_ingest_commit_timestamp_seconds{HQ}"] == COMMIT_TIME.timestamp()
    assert not [series for series in found if "capture" in series]
    assert get(rig, "/readyz")[0] == 200
    assert "nothing to compare" in rig.command("verify", expect=1).stderr
    assert "no spokes" in rig.command("explain", "public.item", "id=1", expect=1).stderr
    assert "no capture" in rig.command("pause", "capture", "hq", expect=2).stderr
    assert "ingest hq starts" in rig.command("report", "hq").stdout


def test_a_stopped_ingest_fails_wait_and_hides_its_values_from_the_http_port_until_it_skips(rig):
    rig.define(ITEM_SQL, item={})
    feed = DirectoryFeed(rig, "openlogreplicator")
    rig.replicate()
    assert "has not stopped" in rig.command("skip", "hq", expect=1).stderr
    feed.send(insert(1), insert(2, "secret") + insert(3, "secret"), insert(3))

    assert "ingest hq stopped" in feed.stopped()
    assert "secret" in rig.command("status", expect=1).stdout
    overview = get(rig, "/overview.json")[1]
    assert "SQLSTATE 23514" in overview and "secret" not in overview + get(rig, "/metrics")[1]
    assert metrics(rig)['trailhub_ingest_state{source="hq",state="stopped"}'] == 1

    rig.command("skip", "hq")
    assert ids(rig.source) == [1, 3] and ingest_status(rig)["diverged"] == ["public.item"]
    assert "1 refused again, 1 overtaken" in rig.command("discards", "--retry", "ingest", "hq", expect=1).stdout
    rig.source.query("alter table item drop constraint known")
    assert "1 applied" in rig.command("discards", "--retry", "hq", expect=1).stdout
    assert ids(rig.source) == [1, 2, 3] and ingest_status(rig)["diverged"] == ["public.item"]
    follow_hints(rig, rig.command("discards", "hq").stdout, rig.source)
    assert ingest_status(rig)["diverged"] == []


def test_wait_follows_a_change_from_the_feed_to_the_spokes_through_pauses_and_restarts(rig):
    rig.define(ITEM_SQL, item=BY_ZONE)
    feed = DirectoryFeed(rig, "debezium", spokes=True)
    rig.replicate(("hub", "ingest hq", "capture hq", "spoke n", "spoke s"))
    feed.send(insert(1), insert(2, "s"))
    rig.wait()
    assert (ids(rig.north), ids(rig.south)) == ([1], [2])

    paused = rig.command("pause", "hq").stdout
    assert paused.startswith("ingest hq is paused") and rig.status().sources["hq"]["state"] == "streaming"
    feed.send(insert(3))
    rig.command("resync", "n")
    waiting = rig.start("wait")
    wait_until(lambda: "paused ingest hq" in waiting.stderr, "`wait` names the pause")
    rig.roles["ingest hq"].kill()
    wait_until(lambda: "absent_seconds" in ingest_status(rig), "the hub misses the ingest")
    report = json.loads(rig.command("status", "--json").stdout)
    assert 0 < report["ingests"][0]["lag_seconds"] <= report["spokes"][0]["lag_seconds"]
    follow_hint(rig, paused)
    assert ingest_status(rig)["state"] == "offline" and waiting.status is None
    rig.start_role("ingest hq")
    waiting.finish()
    assert ids(rig.north) == [1, 3]

    rig.command("pause", "capture", "hq")
    feed.send(insert(4))
    rig.wait("hq")
    assert (ids(rig.source), ids(rig.north)) == ([1, 2, 3, 4], [1, 3])

    rig.roles["hub"].stop()
    feed.send(insert(5))
    wait_for_ids(rig, [1, 2, 3, 4, 5])
    rig.start_role("hub")
    rig.command("certs", "revoke", "ingest", "hq")
    rig.wait_for_log("ingest hq", "revoked")


def test_an_ingest_alone_does_a_migration_and_keeps_a_pause_without_the_hub(rig):
    rig.define(ITEM_SQL, item={})
    feed = DirectoryFeed(rig, "goldengate")
    feed.send(insert(1))
    rig.start_role("ingest hq")
    wait_for_ids(rig, [1])
    assert "is already running" in rig.command("ingest", "hq", expect=1).stderr
    wait_for_ingest(rig, "streaming")

    rig.command("certs", "init")
    rig.start_role("hub")
    rig.wait()
    rig.command("pause", "ingest", "hq")
    rig.roles["hub"].stop()
    feed.send(insert(2))
    rig.restart("ingest hq")
    wait_for_ingest(rig, "paused")
    assert ids(rig.source) == [1]


def test_an_enrolled_ingest_takes_its_tables_from_the_hub_but_stops_if_its_own_scn_differs(rig):
    rig.define(ITEM_SQL, item={})
    feed = DirectoryFeed(rig, "openlogreplicator")
    feed.send(insert(1), insert(2))
    rig.command("certs", "init")
    rig.start_role("hub")
    own = {"dsn": rig.source.dsn, "feed": feed.settings | {"after_scn": FIRST_SCN + 1}}
    (rig.directory / "own.yaml").write_text(json.dumps({"sources": {"hq": own}}))
    wait_for_ingest(rig, "offline")
    rig.command("enrol", "--data-dir", "remote", rig.command("certs", "token", "ingest", "hq").stdout.strip())
    rig.start("ingest", "hq", "-c", "own.yaml", "--hub", str(rig.listen), "--data-dir", "remote")
    assert f"after_scn {FIRST_SCN + 1} here, but 0 in the hub's" in feed.stopped()

    feed.settings["after_scn"] = FIRST_SCN + 1
    rig.reload()
    rig.wait()
    assert ids(rig.source) == [2]


def test_a_remote_ingest_does_not_take_a_part_of_the_configuration_for_a_migration(rig):
    rig.define(ITEM_SQL, item={"map": {"zone": "upper(zone)"}})
    feed = DirectoryFeed(rig, "openlogreplicator", spokes=True)
    feed.send(insert(1))
    rig.command("certs", "init")
    own = {"dsn": rig.source.dsn, "feed": feed.settings, "tables": rig.tables}
    (rig.directory / "own.yaml").write_text(json.dumps({"sources": {"hq": own}}))
    ingest = rig.start("ingest", "hq", "-c", "own.yaml", "--hub", str(rig.listen), "--data-dir", str(rig.data))
    wait_until(lambda: "has no connection" in ingest.stderr, "the ingest has tried the hub")
    rig.start_role("hub")
    rig.wait("hq")
    assert rig.source.query("table item") == [(1, "n")]


def test_status_names_tables_that_the_copy_lacks_and_wait_fails_for_one_that_has_missed_changes(rig):
    rig.define(ITEM_SQL, item={"skip": True})
    rig.tables.update({"shop.itme": {}, "shop.old": {"target": "shop.new"}, "shop.audit": {"skip": True}})
    feed = DirectoryFeed(rig, "openlogreplicator")
    feed.send(insert(1))
    rig.replicate()
    assert ingest_status(rig)["missing"] == ["shop.itme", "shop.new"]
    assert "lacks tables that the configuration lists: shop.itme, shop.new" in rig.command("status").stdout

    rig.tables["public.item"] = {}
    rig.reload()
    assert f"public.item has missed changes up to SCN {FIRST_SCN + 1}" in feed.stopped()
    assert "public.item has missed changes" in rig.command("status", expect=1).stdout

    feed.settings["tables"] = {"public.item": {"after_scn": FIRST_SCN + 1}}
    rig.source.query("create schema shop; create table shop.new (id int)")
    rig.reload()
    rig.wait()
    assert ingest_status(rig)["missing"] == ["shop.itme"]


def test_a_reload_changes_the_feed_and_refuses_to_start_or_stop_an_agent(rig):
    rig.define(ITEM_SQL, item={})
    spokes = rig.config["spokes"]
    feed = DirectoryFeed(rig, "openlogreplicator", directory="misspelt")
    feed.send(insert(1, "secret"), insert(2))
    rig.start_role("run")
    assert "misspelt" in feed.stopped()
    feed.settings["directory"] = "feed"
    rig.reload()
    assert "23514" in feed.stopped()
    feed.settings["on_error"] = "discard"
    rig.reload()
    rig.wait()
    assert ids(rig.source) == [2]

    rig.config["spokes"] = spokes
    assert "the first spoke was added" in rig.command("reload", expect=2).stderr
    del rig.config["spokes"], rig.config["sources"]["hq"]["feed"]
    assert "the feed of source hq was removed" in rig.command("reload", expect=2).stderr
    assert "has no feed" in rig.command("ingest", "hq", expect=2).stderr


def test_the_feed_in_the_reference_works_as_described(rig):
    example = yaml.safe_load(examples("docs/reference/configuration.md", "yaml", after="### `sources.NAME.feed`")[0])
    feed = DirectoryFeed(rig, "openlogreplicator")
    rig.config["sources"] = {"erp": example["sources"]["erp"] | {"dsn": rig.source.dsn}}
    client = Table("SHOP", "CLIENT", [Column("ID", "NUMBER(9)"), Column("FAX", "VARCHAR2(9)")])
    feed.send(*([client.insert({"ID": number, "FAX": "1"})] for number in (1, 2)))
    rig.replicate()
    assert rig.source.query("table shop.client") == [(2,)]
