"""A changed configuration is applied by `reload`, SIGHUP or a restart, and only what has changed is written."""
import contextlib
import json
import signal

import pytest

from support.host import wait_until
from system.bank import auditing, open_bank, trading
from system.hints import follow_hint
from system.kinds import on_each_kind
from system.rig import BY_ZONE, ITEMS, PINGS, ROLES, noise, row_marks, row_versions


@pytest.fixture(autouse=True)
def shop(rig):
    rig.define(ITEMS + "create table tariff (id int primary key); insert into tariff values (1);",
               item=BY_ZONE, tariff={})


@pytest.fixture(params=["reload", "restart"])
def reapply(request, rig):
    return getattr(rig, request.param)


def published(rig):
    return rig.source.column("select tablename from pg_publication_tables where schemaname = 'public' order by 1")


@on_each_kind
@pytest.mark.in_ci("reload-postgres", "restart-postgres", "reload-sqlite", "reload-mariadb")
def test_a_changed_rule_writes_only_the_rows_that_arrive_and_leave_in_one_transaction(rig, reapply):
    rig.define(PINGS + "insert into ping values ('n', 1), ('n', 1), ('n', 2), ('s', 2), ('s', 2);", ping=BY_ZONE)
    rig.replicate()
    untouched = [row_marks(rig.north, *where) for where in (("tariff",), ("item", "id = 2"))]
    rig.tables["public.item"] = {"where": "id % 2 = spoke.shard"}
    rig.tables["public.ping"] = {"where": "n % 2 = spoke.shard"}
    reapply()
    rig.assert_exact()
    assert [row_marks(rig.north, *where) for where in (("tariff",), ("item", "id = 2"))] == untouched
    if rig.south.kind == "postgres":
        assert len({*row_versions(rig.south, "item", "id = 1"), *row_versions(rig.south, "ping")}) == 1
    assert "3 rows arrive, and 3 leave" in rig.roles["run"].stderr


@on_each_kind
@pytest.mark.in_ci("reload-postgres")
def test_a_table_gains_a_rule_and_loses_it_again(rig, reapply):
    rig.source.query("insert into tariff values (2)")
    rig.replicate()
    untouched = row_marks(rig.north, "tariff", "id = 2")
    for settings in ({"where": "id % 2 = spoke.shard"}, {}):
        rig.tables["public.tariff"] = settings
        reapply()
        rig.assert_exact()
        rig.source.query("update tariff set id = id + 3 where id <> 2")
        rig.assert_exact()
    assert row_marks(rig.north, "tariff", "id = 2") == untouched


@on_each_kind
@pytest.mark.in_ci("postgres")
def test_changed_vars_affect_that_spoke_only(rig):
    rig.replicate()
    untouched = row_marks(rig.south, "item")
    rig.config["spokes"]["n"]["vars"]["zone"] = "s"
    rig.deliver("update item set qty = 0 where zone = 'n';", "backlog")
    rig.assert_exact()
    assert row_marks(rig.south, "item") == untouched
    assert "spoke s applies a rule change" not in rig.roles["run"].stderr


def test_other_spokes_continue_while_one_is_blocked_in_its_rule_change(rig):
    rig.replicate()
    rig.config["spokes"]["n"]["vars"]["zone"] = "s"
    with rig.north.session() as reader:
        reader.query("begin; lock table item")
        rig.reload()
        rig.source.query("insert into item values (5, 's', 50)")
        rig.assert_exact("s")
    rig.assert_exact()


def test_only_the_difference_is_sent(rig, proxy_to):
    rig.source.script("alter table item add note text;" +
                      "".join(f"insert into item values ({id}, 'n', 0, {noise(40_000)});" for id in range(10, 110)))
    rig.tables["public.item"] = {"where": "zone = spoke.zone and id <> spoke.low"}
    proxy = proxy_to(rig.listen)
    rig.prepare()
    rig.start_role("hub", "capture hq", "spoke s")
    rig.start("spoke", "n", "--hub", str(proxy.port), "--dsn", rig.north.dsn)
    rig.wait()
    loaded = proxy.passed_bytes
    rig.config["spokes"]["n"]["vars"]["low"] = 50
    rig.reload()
    rig.assert_exact()
    assert loaded > 1_000_000 and proxy.passed_bytes - loaded < 10_000


@on_each_kind
@pytest.mark.in_ci("postgres")
def test_an_offline_spoke_catches_up_with_each_change_by_its_difference(rig):
    rig.tables["public.item"] = {"where": "zone = any(spoke.zones)"}
    rig.replicate(ROLES)
    untouched = row_marks(rig.north, "item", "id = 1")
    rig.roles["spoke n"].stop()
    for zones in (["n", "s"], ["n", "e"]):
        rig.config["spokes"]["n"]["vars"]["zones"] = zones
        rig.reload()
        rig.wait("s")
        rig.source.query("insert into item select max(id) + 1, 'e', 0 from item; update item set qty = 7 where id = 3")
    rig.start_role("spoke n")
    rig.assert_exact()
    assert row_marks(rig.north, "item", "id = 1") == untouched


@on_each_kind
@pytest.mark.in_ci("postgres")
def test_a_difference_that_is_lost_or_does_not_fit_becomes_a_load(rig):
    rig.replicate(ROLES)
    rig.roles["spoke n"].stop()
    rig.south.query("delete from item where id = 3")
    for name, zone in (("n", "s"), ("s", "n")):
        rig.config["spokes"][name]["vars"]["zone"] = zone
    rig.reload()
    rig.assert_exact("s")
    rig.restart("hub")
    rig.start_role("spoke n")
    rig.assert_exact()
    assert all("the rule change was interrupted" in rig.roles[role].stderr for role in ("spoke n", "spoke s"))


def test_wait_waits_for_rules_that_an_open_transaction_delays(rig):
    rig.replicate()
    with rig.source.session() as writer:
        writer.query("begin; insert into item values (5, 's', 50)")
        rig.config["spokes"]["n"]["vars"]["zone"] = "s"
        rig.reload()
        assert "cannot change the rules before the end of" in rig.wait(expect=1, seconds=3).stderr
        writer.query("commit")
    rig.assert_exact()


def test_rules_that_are_reverted_while_they_wait_never_take_effect(rig):
    rig.replicate()
    untouched = row_versions(rig.north, "item")
    with rig.source.session() as writer:
        writer.query("begin; insert into item values (5, 's', 50)")
        for zone in "sn":
            rig.config["spokes"]["n"]["vars"]["zone"] = zone
            rig.reload()
        rig.wait()
        writer.query("commit")
    rig.command("verify")
    assert row_versions(rig.north, "item") == untouched


@on_each_kind
@pytest.mark.in_ci("postgres")
def test_readers_see_whole_transactions_while_the_rules_change_under_traffic(rig):
    open_bank(rig)
    rig.replicate()
    untouched = row_marks(rig.north, "charter")
    with trading(rig, seed=1) as traffic, auditing(rig):
        for north, south in ("sn", "xn", "ns"):
            traffic.wait_for(30)
            rig.config["spokes"]["n"]["vars"]["zone"], rig.config["spokes"]["s"]["vars"]["zone"] = north, south
            rig.reload()
        rig.wait()
    rig.assert_exact()
    assert row_marks(rig.north, "charter") == untouched
    # A reload may replace the snapshot that the one before has asked for.
    assert set(rig.load_reasons().values()) <= {"the snapshot for the rule change was interrupted"}


@pytest.mark.in_ci("reload")
def test_a_new_spoke_is_loaded(rig, reapply):
    rig.replicate()
    untouched = row_versions(rig.north, "item")
    rig.source.query("insert into item values (5, 'e', 50)")
    rig.add_spoke("e", rig.new_database(rig.target_cluster, "e"), {"zone": "e"})
    reapply()
    rig.assert_exact()
    assert row_versions(rig.north, "item") == untouched


def test_a_reload_applies_a_new_dsn_and_load_policy(rig):
    rig.replicate()
    rig.replace_target("n", "")
    rig.north.script(ITEMS)
    rig.reload()
    message = rig.wait(expect=1).stderr
    rig.config["spokes"]["n"]["load"] = "replace"
    follow_hint(rig, message, start="set `load: replace`")
    rig.assert_exact()


@pytest.mark.in_ci("reload")
def test_a_spoke_that_was_removed_and_added_again_catches_up(rig, reapply):
    rig.replicate()
    south = rig.config["spokes"].pop("s")
    reapply()
    rig.source.query("update item set zone = 's' where id = 1")
    rig.assert_exact("n")
    assert list(rig.status().spokes) == ["n"]
    wait_until(lambda: not rig.segments("s"), "its trail is gone")

    rig.config["spokes"]["s"] = south
    reapply()
    rig.assert_exact()


def test_a_remote_spoke_that_is_removed_is_disconnected_and_does_not_block_wait(rig):
    rig.replicate(ROLES)
    rig.roles["spoke s"].signal(signal.SIGSTOP)
    waiting = rig.start("wait")
    south = rig.config["spokes"].pop("s")
    rig.reload()
    waiting.finish()
    rig.roles["spoke s"].signal(signal.SIGCONT)
    rig.wait_for_log("spoke s", "the hub's configuration has no spoke s")
    rig.config["spokes"]["s"] = south
    follow_hint(rig, rig.roles["spoke s"].stderr, start="add it there")
    rig.assert_exact()


@pytest.mark.in_ci("reload")
def test_capture_prepares_a_table_that_is_added(rig, reapply):
    rig.replicate()
    untouched = row_versions(rig.north, "item")
    rig.define(PINGS + "insert into ping values ('n', 1);", ping=BY_ZONE)
    reapply()
    rig.source.script("insert into ping values ('n', 2), ('s', 3); update ping set zone = 's' where n = 1;")
    rig.assert_exact()
    assert row_versions(rig.north, "item") == untouched


@pytest.mark.parametrize("is_printed_again", [False, True], ids=["as-refused", "by-prepare"])
def test_without_the_rights_to_prepare_reload_refuses_and_prints_the_sql(rig, is_printed_again):
    rig.prepare()
    rig.source_cluster.create_user("reader")
    rig.source.script("alter role reader replication; grant usage on schema trailhub to reader;"
                      "grant select on all tables in schema public, trailhub to reader;")
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn_as("reader")
    rig.start_role("run")
    rig.wait()
    rig.define(PINGS + "insert into ping values ('n', 1); grant select on ping to reader;", ping=BY_ZONE)
    refusal = rig.command("reload", expect=1)
    assert "reader" in refusal.stderr and "ALTER TABLE public.ping REPLICA IDENTITY FULL" in refusal.stdout
    rig.wait()
    assert not rig.north.has_table("ping")
    follow_hint(rig, refusal.stderr, start="the SQL that")
    assert rig.processes[-1].stdout.count("REPLICA IDENTITY FULL") == 1
    rig.source.script(rig.processes[-1].stdout if is_printed_again else refusal.stdout)
    rig.reload()
    rig.assert_exact()


@pytest.mark.in_ci("restart")
def test_a_table_removed_from_the_configuration_keeps_its_rows_and_status_says_so(rig, reapply):
    rig.replicate()
    del rig.tables["public.tariff"]
    reapply()
    rig.wait()
    rig.source.query("insert into tariff values (2)")
    rig.assert_exact()
    assert rig.north.column("select id from tariff") == [1]
    assert rig.status().spokes["n"]["sources"][0]["retired"] == ["public.tariff"]
    wait_until(lambda: published(rig) == ["item"], "it is no longer published")

    rig.tables["public.tariff"] = {}
    reapply()
    rig.assert_exact()


@contextlib.contextmanager
def changed(section, key, value):
    before = dict(section)
    section[key] = value
    yield
    section.clear()
    section.update(before)


def test_a_bad_configuration_is_refused_whole_and_the_old_rules_stay(rig):
    rig.replicate()
    rig.source.script(PINGS)
    with changed(rig.config["spokes"]["n"]["vars"], "zone", "s"), changed(rig.tables, "public.ping", {}):
        for section, key, value, cause in ((rig.tables, "public.item", {"where": "zoen = spoke.zone"}, "zoen"),
                                           (rig.tables, "public.item", {"where": "zone = "}, "trailhub.yaml:"),
                                           (rig.tables, "public.item", {"where": "id = spoke.zone"}, "spoke n"),
                                           (rig.tables, "public.nothing", {}, "public.nothing"),
                                           (rig.config, "trail", {"retain": "2h"}, "restart the hub"),
                                           (rig.config["sources"], "more", rig.config["sources"]["hq"], "public.item"),
                                           (rig.config["sources"]["hq"], "dsn", "dbname=other", "restart")):
            with changed(section, key, value):
                assert cause in rig.command("reload", expect=2).stderr
    rig.source.query("update item set qty = 0")
    rig.assert_exact()
    assert published(rig) == ["item", "tariff"]


def test_sighup_reloads_and_logs_a_refusal(rig):
    rig.replicate()
    rig.config_path.write_text(rig.config_path.read_text() + "spokse: {}\n")
    rig.roles["run"].signal(signal.SIGHUP)
    rig.wait_for_log("run", "refuses to reload")
    rig.config["spokes"]["n"]["vars"]["zone"] = "s"
    rig.status()
    rig.roles["run"].signal(signal.SIGHUP)
    rig.wait_for_log("run", "has reloaded")
    rig.assert_exact()


def test_a_reload_needs_the_capture_of_a_source_that_it_changes(rig):
    rig.replicate(ROLES)
    rig.roles["capture hq"].stop()
    rig.reload()
    rig.config["spokes"]["n"]["vars"]["zone"] = "s"
    assert "capture hq is offline" in rig.command("reload", expect=1).stderr


def test_a_dry_run_counts_the_rows_and_changes_nothing(rig):
    rig.replicate()
    assert "no row would" in rig.command("reload", "--dry-run").stdout
    with changed(rig.tables, "public.item", BY_ZONE | {"key": ["id", "zone"]}):
        assert "because its key changes" in rig.command("reload", "--dry-run").stdout
    rig.source.script(PINGS + "insert into ping values ('n', 1), ('e', 2); insert into item values (5, 'e', 50);")
    spokes = rig.config["spokes"]
    east = {"dsn": "dbname=none", "vars": {"zone": "e", "shard": 1}}
    tables = {"public.item": {"where": "zone = spoke.zone and id % 2 = spoke.shard"}, "public.ping": BY_ZONE}
    with changed(rig.config, "spokes", {"e": east, "n": spokes["n"]}), \
            changed(rig.config["sources"]["hq"], "tables", tables):
        report = json.loads(rig.command("reload", "--dry-run", "--json").stdout)
        text = rig.command("reload", "--dry-run").stdout
    assert [tuple(change.values()) for change in report["changes"]] == [
        ("e", "public.item", 1, 0), ("e", "public.ping", 1, 0), ("n", "public.item", 0, 1), ("n", "public.ping", 1, 0)]
    assert text.split()[:8] == ["SPOKE", "TABLE", "ARRIVE", "LEAVE", "e", "public.item", "1", "0"]
    assert "spoke s keeps its rows" in text and "public.tariff keeps its rows" in text
    rig.assert_exact()
    assert published(rig) == ["item", "tariff"]


@pytest.mark.parametrize("command", ["prepare", "reload"])
def test_a_new_table_that_capture_may_not_prepare_asks_for_that_and_then_loads_by_itself(rig, command):
    rig.demote_source_user()
    rig.source.script("set role none; alter table item owner to keeper; alter table tariff owner to keeper;")
    rig.tables["public.*"] = BY_ZONE
    rig.replicate()
    rig.source.script("set role none;" + PINGS + "insert into ping values ('n', 1);")
    for message in (rig.wait(expect=1).output, rig.command("status", expect=1).output):
        assert "public.ping" in message and "prepare" in message

    rig.source.script("set role none; alter table ping owner to keeper")
    rig.command(command)
    rig.source.query("insert into ping values ('s', 2)")
    rig.assert_exact()


def test_a_skipped_table_stays_at_the_source(rig):
    rig.define(PINGS, ping={"skip": True})
    rig.tables["public.*"] = {}
    rig.replicate()
    rig.source.script("insert into ping values ('n', 1); update ping set n = 2;")
    rig.assert_exact()
    assert not rig.north.has_table("ping")


def test_two_sources_feed_one_spoke(rig):
    depot = rig.new_database(rig.source_cluster, "depot")
    depot.script(PINGS + "insert into ping values ('n', 1), ('s', 2);")
    rig.add_source("depot", depot, {"public.ping": BY_ZONE})
    rig.replicate()
    rig.assert_exact()

    depot.query("update ping set zone = 's'")
    rig.deliver("update item set zone = 'n';", "backlog")
    depot.query("insert into ping values ('n', 3)")
    rig.assert_exact()
    assert rig.north.column("select source from trailhub.positions order by 1") == ["depot", "hq"]
