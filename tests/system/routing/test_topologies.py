"""More than one source, hub or tier."""
import shutil
import socket
import ssl
from contextlib import ExitStack, closing

import pytest

from support.deployment import Deployment
from support.host import LOOPBACK, PATIENCE_SECONDS, wait_until
from support.subsets import differences
from support.background import Background
from system.hints import follow_hint
from system.rig import BY_ZONE, ITEMS, PINGS, ROLES, row_versions
from system.wire import Peer, greeting, start_hub, tls_context, wait_for_line

HUE = "create schema shop; create type shop.hue as enum ('red', 'blue');"


@pytest.fixture
def new_hub(rig):
    def end(deployment):
        print(deployment.logs())
        deployment.stop()

    def make():
        deployment = stack.enter_context(closing(Deployment(rig.binary)))
        stack.callback(end, deployment)
        return deployment

    with ExitStack() as stack:
        yield make


@pytest.fixture
def other(new_hub):
    """A second hub."""
    return new_hub()


def add_depot(rig, schema, tables, deployment=None, name="depot"):
    depot = rig.new_database(rig.source_cluster, "depot")
    depot.script(schema)
    (deployment or rig).add_source(name, depot, tables)
    return depot


def test_sources_load_together_and_one_streams_on_while_the_other_is_down(rig):
    table = HUE + "create table shop.{0} (id int primary key, zone text, hue shop.hue);" \
                  "insert into shop.{0} select n, case n % 2 when 0 then 'n' else 's' end, 'red' " \
                  "from generate_series(1, 2000) n"
    rig.source.script(table.format("paint"))
    rig.tables["shop.*"] = BY_ZONE
    depot = add_depot(rig, table.format("stock"), {"shop.*": BY_ZONE})
    rig.replicate()
    rig.assert_exact()

    rig.roles["run"].stop()
    depot.close()
    rig.source.query(f"alter database {depot.name} allow_connections false")
    rig.start_role("run")
    rig.source.query("update shop.paint set zone = 'n'")
    wait_until(lambda: rig.north.value("select count(*) from shop.paint") == 2000, "the moves arrive")
    status = rig.status()
    assert (status.exit_status, status.sources["hq"]["state"]) == (1, "streaming")
    assert status.sources["depot"]["state"] != "streaming"

    rig.source.query(f"alter database {depot.name} allow_connections true")
    depot.query("update shop.stock set zone = 's', hue = 'blue'")
    rig.command("resync", "n")
    rig.assert_exact()


def test_two_sources_for_one_table_are_refused_before_anything_runs(rig):
    rig.define(ITEMS)
    rig.tables["public.*"] = BY_ZONE
    add_depot(rig, ITEMS, {"public.*": {}})
    for words in ("check", "prepare hq", "prepare depot", "run"):
        assert "public.item is also a table of source" in rig.command(*words.split(), expect=2).output


@pytest.mark.parametrize("name", ["depot", "hq"])
def test_a_spoke_refuses_another_hubs_source_for_its_table(rig, other, name):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    untouched = row_versions(rig.north, "item", "id = 2")
    add_depot(rig, ITEMS + "update item set qty = 0", {"public.item": {}}, other, name)
    other.config["spokes"]["n"] = {"load": "replace"}
    other.command("prepare")
    other.add_spoke("n", rig.north, {}, load="replace")
    other.start("run")
    message = other.wait(expect=1).stderr
    assert "a table has one source" in message
    rig.source.query("update item set zone = 'n' where id = 3")
    rig.assert_exact()
    assert row_versions(rig.north, "item", "id = 2") == untouched

    rig.roles["run"].stop()
    follow_hint(other, message, rig.north)
    other.wait()
    assert not list(differences(other))


def test_a_remote_spoke_refuses_its_own_source_under_another_dsn(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.config["spokes"] = {"n": {"vars": {"zone": "n"}, "load": "replace"}}
    rig.prepare()
    rig.start_role("hub", "capture hq")
    dsn = rig.source.dsn_at(rig.source_cluster.port, host="localhost")
    rig.start("spoke", "n", "--hub", str(rig.listen), "--dsn", dsn, environment={"TRAILHUB_CONFIG": ""})
    assert "the target is the database of source hq" in rig.wait(expect=1).stderr
    assert rig.source.value("select count(*) = 4 and to_regclass('trailhub.positions') is null from item")


@pytest.mark.parametrize("name", ["north", "hq"])
@pytest.mark.in_ci("north")
def test_a_spokes_database_is_the_source_of_a_second_tier(rig, other, name):
    def assert_both_exact():
        rig.assert_exact()
        other.wait()
        assert not list(differences(other))

    region = rig.north = rig.new_database(rig.source_cluster, "region")
    rig.add_spoke("n", region, {"zone": "n"})
    rig.define(HUE + PINGS + """
        create table item (id int primary key, zone text, qty int, hue shop.hue, note text);
        alter table item alter note set storage external;
        insert into item select n, 'n', n, 'red', repeat('x', 9000) from generate_series(1, 40) n;
        insert into ping select 'n', n / 2 from generate_series(1, 40) n;""", item=BY_ZONE, ping=BY_ZONE)
    rig.replicate()

    other.add_source(name, region, {"public.*": {"where": "n % 2 = spoke.half"},
                                    "public.item": {"where": "qty % 2 = spoke.half"}})
    for half in (0, 1):
        other.add_spoke(f"shop{half}", rig.new_database(rig.target_cluster, f"shop{half}"), {"half": half})
    with rig.source.session() as writer, Background(lambda: writer.query(
            "update item set qty = qty + 1, zone = case when random() < 0.8 then 'n' else 's' end where random() < 0.3;"
            "update ping set n = n + 1, zone = case when random() < 0.8 then 'n' else 's' end where random() < 0.3"),
            0.05) as traffic:
        other.command("prepare")
        lower = other.start("run")
        other.wait()
        rig.restart()
        rig.command("resync", "n")
        traffic.wait_for(3)
    assert_both_exact()

    # A table that the upper spoke loads for the first time, while the lower tier streams the others.
    rig.define("create table tally (n int); insert into tally values (1), (1), (2);", tally={})
    rig.command("prepare")
    rig.restart()
    rig.wait()
    other.wait()
    rig.source.query("update tally set n = n + 1; truncate ping")
    assert_both_exact()
    assert lower.stderr.count("loaded") == 4, "the upper tier's loads pass through as changes"

    other.config["sources"][name]["tables"]["trailhub.*"] = {}
    assert "trailhub.positions is in trailhub's own schema" in other.command("check", expect=2).output
    lower.stop()
    other.command("unprepare")
    assert region.column("select tablename from pg_tables where schemaname = 'trailhub' order by 1") == [
        "created_objects", "discards", "heartbeat", "ledger_format", "positions", "tables"]
    rig.source.query("update item set zone = 'n'; delete from tally")
    rig.assert_exact()


def feed_back(rig, hub, name, database, tables):
    """Starts `hub`, with a spoke in the first source's database that `prepare` does not see."""
    hub.add_source(name, database, tables)
    hub.add_spoke("back", rig.source, {}, load="replace")
    dsn = hub.config["spokes"]["back"].pop("dsn")
    hub.command("prepare")
    hub.config["spokes"]["back"]["dsn"] = dsn
    hub.command("certs", "init")
    roles = [hub.start(*role.split()) for role in ("hub", f"capture {name}", "spoke back")]
    message = hub.wait(expect=1).stderr
    assert "public.item would go round in a loop" in message
    assert rig.source.value("select count(*) from item") == 4
    return roles, message


def replicate_to_region(rig):
    region = rig.north = rig.new_database(rig.source_cluster, "region")
    rig.add_spoke("n", region, {"zone": "n"})
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    return region


@pytest.mark.parametrize("by", ["reload", "restart"])
@pytest.mark.in_ci("reload")
def test_a_loop_through_two_hubs_is_refused_until_the_table_goes_back_to_another(rig, other, by):
    region = replicate_to_region(rig)
    (hub, *_), _ = feed_back(rig, other, "north", region, {"public.item": {}})
    rig.source.query("update item set qty = qty + 1")
    rig.wait()
    untouched = row_versions(rig.source, "item")

    other.config["sources"]["north"]["tables"]["public.item"] = {"target": "public.seen"}
    if by == "reload":
        other.command("reload")
    else:
        hub.stop()
        other.start("hub")
    other.wait()
    assert rig.source.query("select id, qty from seen order by 1") == [(1, 11), (2, 21)]
    assert row_versions(rig.source, "item") == untouched
    rig.assert_exact()


def test_a_direction_is_reversed_once_the_target_has_forgotten_its_former_spoke(rig, other):
    region = replicate_to_region(rig)
    del rig.config["spokes"]["n"], rig.spokes["n"]
    rig.reload()
    _, message = feed_back(rig, other, "north", region, {"public.item": {}})
    follow_hint(other, message, region, start="if no spoke")
    other.wait()
    assert rig.source.column("select id from item order by 1") == [1, 2]


def test_a_loop_through_four_hubs_is_refused(rig, new_hub):
    database = replicate_to_region(rig)
    for tier in ("second", "third"):
        hub = new_hub()
        hub.add_source(tier, database, {"public.item": {}})
        database = rig.new_database(rig.source_cluster, f"below_{tier}")
        hub.add_spoke("below", database, {})
        hub.command("prepare")
        hub.start("run")
        hub.wait()
    feed_back(rig, new_hub(), "last", database, {"public.item": {}})


@pytest.mark.parametrize("node, kind, name", [("spoke-n", "spokes", "n"), ("capture-hq", "sources", "hq")])
def test_the_hub_status_and_wait_name_an_agent_of_another_protocol(rig, node, kind, name):
    def knock():
        with Peer(rig, node, greeting(protocol=999)) as peer:
            assert "speaks 999" in peer.refusal()

    rig.define(ITEMS, item=BY_ZONE)
    rig.command("prepare")
    hub = start_hub(rig)
    with Background(knock, 0.1):
        assert f"{name} is refused: the protocol versions differ" in rig.wait(expect=1).stderr
        role = getattr(rig.status(), kind)[name]
        assert role["state"] == "stopped" and "speaks 999" in role["error"]
    wait_for_line(hub, "refused", "speaks 999")
    rig.start_role(*ROLES[1:])
    rig.wait_for_state(kind, name, "streaming")


def test_a_revoked_peer_of_another_protocol_does_not_affect_status(rig):
    rig.define(ITEMS, item=BY_ZONE)
    start_hub(rig)
    stolen = shutil.copytree(rig.data / "certs/spoke-n", rig.directory / "stolen")
    rig.command("certs", "revoke", "spoke", "n")
    with Peer(rig, stolen, greeting(protocol=999)) as peer:
        assert "speaks 999" in peer.refusal()
    assert rig.status().spokes["n"]["state"] == "offline"


@pytest.mark.parametrize("words", ["status", "wait", "spoke n"])
def test_agents_and_commands_name_a_hub_of_another_protocol(rig, words):
    rig.define(ITEMS, item=BY_ZONE)
    rig.command("certs", "init")
    context = tls_context(ssl.PROTOCOL_TLS_SERVER, rig.data / "certs/hub")
    with socket.create_server((LOOPBACK, rig.listen.number)) as listener:
        listener.settimeout(PATIENCE_SECONDS)
        client = rig.start(*words.split())
        with context.wrap_socket(listener.accept()[0], server_side=True) as link:
            link.sendall(greeting(protocol=999))
            wait_for_line(client, "the protocol versions differ", "the hub", "speaks 999")
    client.stop() if words == "spoke n" else client.finish(expect=1)
