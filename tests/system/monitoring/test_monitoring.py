"""`status`, `stats`, the metrics and the heartbeat table, as the docs describe them."""
import json
import os
import re
import signal
import time
from pathlib import Path

import pytest

from support.deployment import PROJECT
from support.docs import examples
from support.host import wait_until
from support.programs import run
from system.hints import follow_hint, follow_hints
from system.rig import BY_ZONE, ITEMS, PINGS, ROLES
from system.web import MARKUP_LABEL, get, metrics

ALERTS = PROJECT / "deploy/prometheus"
NORTH = '{source="hq",spoke="n"}'


@pytest.fixture(autouse=True)
def items(request):
    if "rig" in request.fixturenames:
        request.getfixturevalue("rig").define(ITEMS, item=BY_ZONE)


def status_text(rig):
    return rig.command("status", expect=None).stdout


def notices(rig):
    report = json.loads(rig.command("status", "--json", expect=None).stdout)
    return {notice["kind"]: notice for notice in report["notices"]}


@pytest.mark.optimised  # libfaketime cannot be preloaded before a sanitizer
@pytest.mark.parametrize("hours", [-2, 2])
def test_an_offline_spoke_lags_by_its_oldest_change_whatever_the_clocks_say(rig, hours):
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    rig.environment |= {"LD_PRELOAD": str(library), "FAKETIME": f"{hours:+}h", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    rig.config["hub"]["lag_warning"] = "1s"
    rig.prepare()
    rig.start_role("hub", "spoke n", "spoke s")
    rig.start_role("capture hq", environment={"FAKETIME": f"{hours + 1:+}h"})
    rig.wait()
    assert abs(metrics(rig)['trailhub_source_clock_skew_seconds{source="hq"}'] + hours * 3600) < 600
    wait_until(lambda: rig.status().spokes["n"]["lag_seconds"] == 0, "an idle source means no lag")
    rig.roles["spoke n"].stop()
    wait_until(lambda: "no change waits for it" in status_text(rig), "nothing is seen to wait")

    began = time.monotonic()
    rig.source.query("update item set qty = 0")
    wait_until(lambda: rig.status().spokes["n"]["sources"][0]["hop_seconds"] >= 1, "the spoke's hop is to blame")
    north = rig.status().spokes["n"]
    assert north["lag_seconds"] < time.monotonic() - began + 60 and north["lag_level"] == "warning"
    assert re.search(r"spoke n offline: not connected for .* of changes wait for it.*\nhint: start `trailhub spoke n`",
                     status_text(rig))
    follow_hint(rig, status_text(rig), start="start `")
    rig.assert_exact()


def test_the_hints_of_status_remove_agents_that_are_gone_for_good(rig):
    rig.replicate(ROLES)
    rig.roles["spoke s"].stop()
    rig.wait_for_state("spokes", "s", "offline")
    message = status_text(rig)
    del rig.config["spokes"]["s"]
    rig.reload()
    follow_hint(rig, message, start="remove it from the configuration")
    rig.wait()
    assert list(rig.status().spokes) == ["n"]

    rig.roles["capture hq"].stop()
    rig.wait_for_state("sources", "hq", "offline")
    follow_hint(rig, status_text(rig), start="drop its slot")
    assert not rig.source.query("select 1 from pg_replication_slots where database = current_database()")


def test_lag_counts_from_the_first_commit_of_a_backlog_and_survives_a_restart_of_the_hub(rig):
    rig.replicate(ROLES)
    for role in ("spoke n", "capture hq"):
        rig.roles[role].stop()
    rig.source.query("update item set qty = 1")
    committed = time.monotonic()
    wait_until(lambda: rig.status().sources["hq"]["hop_seconds"] > 2, "an absent capture lags")
    rig.source.query("update item set qty = 2")
    rig.start_role("capture hq")
    rig.wait("s")
    rig.restart("hub")
    rig.wait("s")
    age = time.monotonic() - committed
    assert rig.status().spokes["n"]["lag_seconds"] > age - 1
    assert "not connected since the hub started" in status_text(rig)


def test_a_spoke_lags_for_as_long_as_a_table_needs_to_be_copied(rig):
    rig.replicate()
    with rig.source.session() as writer:
        writer.query("begin; update item set qty = 0")
        rig.start("resync", "n")
        wait_until(lambda: rig.status().spokes["n"]["sources"][0]["awaiting"], "the table needs a load")
        began = time.monotonic()
        wait_until(lambda: time.monotonic() > began + 2, "it has waited a while")
        assert rig.status().spokes["n"]["sources"][0]["hop_seconds"] >= 1
        writer.query("commit")
    rig.assert_exact()
    wait_until(lambda: rig.status().spokes["n"]["lag_seconds"] == 0, "the load has ended the lag")


def test_a_stalled_stream_is_not_mistaken_for_an_idle_source(rig):
    rig.config["hub"]["lag_warning"] = "1s"
    rig.replicate()
    sender = rig.source.value("select active_pid from pg_replication_slots where database = current_database() "
                              "and not temporary")
    os.kill(sender, signal.SIGSTOP)
    try:
        rig.source.query("update item set qty = 0")
        wait_until(lambda: "capture hq lags by" in status_text(rig), "capture lags")
    finally:
        os.kill(sender, signal.SIGCONT)
    wait_until(lambda: rig.status().spokes["n"]["lag_seconds"] == 0, "it has caught up")


def test_an_open_transaction_is_named_once_it_passes_the_limit_and_its_hint_ends_it(rig):
    rig.replicate()
    with rig.source.session() as session:
        pid = session.value("select pg_backend_pid()")
        session.query("begin; update item set qty = 31337")
        rig.config["hub"]["lag_warning"] = "100ms"
        rig.reload()
        wait_until(lambda: f"pid {pid}, user postgres" in status_text(rig), "status names it")
        assert pid in [each["pid"] for each in rig.status().sources["hq"]["open_transactions"]]
        text = rig.command("status").stdout
        assert "set qty" not in text
        follow_hint(rig, text, rig.source, start=f"SELECT pg_terminate_backend({pid})")
    wait_until(lambda: f"pid {pid}," not in status_text(rig), "it is gone")


def test_a_diverged_table_is_shown_until_it_is_repaired(rig):
    rig.config["spokes"]["n"]["on_error"] = "discard"
    rig.replicate()
    rig.north.query("delete from item where id = 1")
    rig.source.query("update item set qty = 0")
    rig.wait()
    report = rig.status()
    assert (report.exit_status, report.spokes["n"]["diverged"], report.spokes["s"]["diverged"]) == (
        0, ["public.item"], [])
    assert metrics(rig)[f"trailhub_spoke_diverged_tables{NORTH}"] == 1
    assert json.loads(rig.command("stats", "--json", "n").stdout)["spokes"][0]["tables"][0]["discards"] == 1
    assert len(follow_hints(rig, notices(rig)["diverged"]["message"])) == 2
    wait_until(lambda: "diverged" not in notices(rig), "the table is fixed")


def test_discards_that_were_not_reported_are_unknown_and_not_zero(rig):
    def figures():
        found = metrics(rig)
        stats = json.loads(rig.command("stats", "--json", "n").stdout)["spokes"][0]
        return [rig.status().spokes["n"]["diverged"], stats["discards"],
                *(found.get(f"trailhub_spoke_{name}{NORTH}") for name in ("diverged_tables", "discards_total"))]

    known, unknown = [["public.item"], 1, 1, 1], [None] * 4
    rig.config["spokes"]["n"]["on_error"] = "discard"
    rig.replicate(ROLES)
    rig.north.query("delete from item where id = 1")
    rig.source.query("update item set qty = 0")
    rig.wait()
    rig.command("pause", "n")
    assert figures() == known
    rig.restart("spoke n")
    wait_until(lambda: figures() == unknown, "the spoke has reported anew")
    assert re.search(r"^n +public.item .* -$", rig.command("stats").stdout, re.MULTILINE)
    rig.command("resume", "n")
    wait_until(lambda: figures() == known, "the spoke has read the target state")

    rig.roles["spoke n"].stop()
    rig.restart("hub")
    rig.wait("s")
    assert figures() == unknown and rig.status().spokes["s"]["diverged"] == []


def test_stats_count_by_spoke_and_table_and_survive_a_change_of_spokes(rig):
    rig.define(PINGS, ping=BY_ZONE)
    rig.replicate()
    rig.source.script("insert into item values (5, 'n', 0), (6, 'x', 0); update item set qty = 0 where id < 3;"
                      "update item set zone = 's' where id = 1; delete from item where id = 3;"
                      "insert into ping values ('n', 1), ('n', 2)")
    rig.wait()
    text = rig.command("stats").stdout
    assert text.startswith(examples("docs/reference/status.md", "text", after="## `trailhub stats`")[0])
    assert "unrouted in public.item: 1 inserted" in text
    assert "no spoke x" in rig.command("stats", "x", expect=2).stderr

    del rig.config["spokes"]["n"], rig.spokes["n"]
    rig.add_spoke("x", rig.new_database(rig.target_cluster, "x"), {"zone": "x"})
    rig.tables["public.all"] = {}
    rig.source.query('create table "all" (id int primary key)')
    rig.reload()
    rig.wait()
    rig.source.query('insert into "all" values (1); delete from item where id = 6')
    rig.wait()
    stats = json.loads(rig.command("stats", "--json").stdout)
    assert stats["sources"][0]["changes"] == 10
    assert [(spoke["name"], spoke["inserts"], spoke["deletes"], spoke["moves_in"]) for spoke in stats["spokes"]] == [
        ("s", 1, 1, 1), ("x", 1, 1, 0)]


def test_watch_survives_a_restart_of_the_hub(rig):
    rig.replicate()
    watch = rig.start("status", "--watch")
    wait_until(lambda: "2 spokes" in watch.stdout, "it shows the spokes")
    assert re.match(r"[-\d]{10} [:.\d]+Z\n1 source", watch.stdout)
    rig.roles["run"].stop()
    wait_until(lambda: "is it running?" in watch.stderr, "it misses the hub")
    shown = len(watch.stdout)
    rig.start_role("run")
    wait_until(lambda: "2 spokes" in watch.stdout[shown:], "it shows them again")
    watch.kill()


def test_watch_prints_one_json_document_per_line_and_ends_quietly_when_its_pipe_closes(rig):
    rig.replicate()
    watch = rig.start("status", "--watch", "--json", launcher=("bash", "-c", 'set -o pipefail; "$@" | head -2', "-"))
    first, second = map(json.loads, watch.finish().stdout.splitlines())
    assert first["time"] < second["time"] and len(second["spokes"]) == 2 and watch.stderr == ""


@pytest.mark.own_source(max_prepared_transactions="1")
def test_the_hint_for_a_prepared_transaction_finds_it(rig):
    rig.config["hub"]["lag_warning"] = "100ms"
    rig.replicate()
    rig.source.script("begin; update item set qty = 0; prepare transaction 'forgotten';")
    wait_until(lambda: "(prepared, user" in status_text(rig), "status names it")
    assert rig.source.value(re.search("SELECT gid.*", status_text(rig))[0]) == "forgotten"
    rig.source.query("rollback prepared 'forgotten'")


def test_metrics_pass_promtool_and_match_the_docs_and_alerts(rig):
    rig.define(f"create table {MARKUP_LABEL} (id int primary key, zone text)", **{MARKUP_LABEL: BY_ZONE})
    rig.replicate()
    rig.source.query(f"insert into {MARKUP_LABEL} values (1, 'x'), (2, 'n')")
    rig.wait()
    text = get(rig, "/metrics")[1]
    run("promtool", "check", "metrics", feed=text)
    found = metrics(rig)
    assert found['trailhub_spoke_changes_total{source="hq",spoke="n",operation="insert"}'] == 1
    assert found['trailhub_spoke_state{source="hq",spoke="n",state="streaming"}'] == 1
    assert found[f"trailhub_spoke_trail_bytes{NORTH}"] > 0
    assert [value for series, value in found.items() if "onerror" in series] == [1]

    names = set(re.findall(r"# TYPE trailhub_(\w+)", text))
    assert names <= set(re.findall(r"`(\w+)`", (PROJECT / "docs/reference/metrics.md").read_text()))
    assert names >= set(re.findall(r"trailhub_(\w+)", (ALERTS / "alerts.yaml").read_text()))


def test_the_alerts_fire_as_their_tests_say():
    run("promtool", "test", "rules", ALERTS / "alerts_test.yaml")


def test_loopback_answers_only_to_the_hubs_own_names(rig):
    rig.prepare()
    rig.start_role("hub")
    wait_until(lambda: rig.status().sources, "the hub answers")
    for path in ("/", "/overview.json", "/history.json?hq/,,x,%ff/", "/metrics"):
        assert [get(rig, path, Host=host)[0] for host in ("LocalHost:1", "[::1]:1", "localhost.example")] == [
            200, 200, 421]
    assert get(rig, "/healthz", Host="localhost.example")[0] == 200


def test_a_site_reads_its_own_lag_from_the_heartbeat(rig):
    query, grants = examples("docs/how-to/monitor.md", "sql")
    reader = f"reader_{rig.listen.number}"
    rig.config["hub"]["heartbeat"] = "100ms"
    rig.replicate(ROLES)
    rig.target_cluster.create_user(reader)
    rig.north.script(grants.replace("reader", reader))
    rig.restart("spoke n")
    now = rig.source.value("select now()")
    wait_until(lambda: rig.north.value("select committed_at > %s from trailhub.heartbeat", now), "a beat arrives")
    assert rig.north.value("select committed_at <= captured_at and captured_at <= routed_at "
                           "and routed_at <= applied_at from trailhub.heartbeat")
    with rig.north.session() as session:
        session.query(f"set role {reader}")
        ((source, behind, transit),) = session.query(query)
    assert source == "hq" and behind.total_seconds() > 0 and transit.total_seconds() > 0
