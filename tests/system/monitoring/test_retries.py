"""What `status`, `wait` and the metrics say while a role waits for its next try, and while a load is tried again."""
import json
import re

import pytest

from support.host import wait_until
from system.rig import BY_ZONE, ITEM_TABLE, ITEMS
from system.web import get, metrics

# The load fails until the table `gate` has a row, and then waits for whoever holds the advisory lock.
GATE = ITEM_TABLE + """
    create table gate ();
    create function pass() returns boolean language sql
        as 'select pg_advisory_xact_lock_shared(1) is not null from public.gate union all select false limit 1';
    alter table item add constraint gated check (public.pass());"""
NEXT_TRY = r"\nhint: (.*; )?it tries again by itself in [\d.]+ s"
LOAD_FAILED = 'trailhub_spoke_load_failed{source="hq",spoke="n"}'


def status_text(rig):
    return rig.start("status", program=rig.routine_binary()).finish(None).stdout


def north(rig):
    return rig.status(rig.routine_binary()).spokes.get("n", {})


def test_a_load_that_is_tried_again_shows_as_loading_and_still_alarms(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.north.script(GATE)
    rig.prepare()
    rig.start_role("run")
    wait_until(lambda: re.search(r"spoke n stopped: load of public.item failed.*(\n.*)*" + NEXT_TRY, status_text(rig)),
               "status says when the spoke tries again")
    wait_until(lambda: 0 < north(rig).get("retry_seconds", 0) <= 3600, "so does the JSON")

    with rig.north.session() as holder:
        holder.query("select pg_advisory_lock(1); insert into gate default values")
        waiter = rig.start("wait", "n")
        wait_until(lambda: rig.north.query("select from pg_locks where locktype = 'advisory' and not granted"),
                   "the retry is under way")
        rig.wait_for_state("spokes", "n", "loading")
        report = rig.status()
        assert report.exit_status == 1 and "gated" in report.spokes["n"]["error"]
        assert report.spokes["n"]["load"]["table"] == report.spokes["n"]["sources"][0]["load"]["table"] == "public.item"
        assert re.search(r"spoke +n +hq +loading(.*\n)*spoke n is loading public.item, \d of about 2 rows; its last "
                         r"try failed: load of public.item failed", status_text(rig))
        (card,) = [link for link in json.loads(get(rig, "/overview.json")[1])["spokes"] if link["spoke"] == "n"]
        assert (card["state"], card["severity"], card["load"]["table"]) == ("loading", "error", "public.item")
        assert metrics(rig)[LOAD_FAILED] == 1
        assert "spoke n is loading: public.item, " in rig.wait("n", expect=1, seconds=1).stderr
        holder.query("select pg_advisory_unlock(1)")
    waiter.finish()
    rig.assert_exact()
    assert rig.status().exit_status == 0 and metrics(rig)[LOAD_FAILED] == 0


@pytest.mark.slow
def test_a_load_stays_loading_over_a_link_that_drops_and_a_site_that_is_gone_becomes_offline(rig, proxy_to):
    rig.define(ITEMS, item=BY_ZONE)
    rig.north.script(GATE + "insert into gate default values")
    rig.prepare()
    link = proxy_to(rig.listen)
    rig.start_role("hub", "capture hq", "spoke s")
    with rig.north.session() as holder:
        holder.query("select pg_advisory_lock(1)")
        site = rig.start("spoke", "n", "--hub", str(link.port), "--data-dir", str(rig.data), "--dsn", rig.north.dsn)
        wait_until(lambda: rig.north.query("select from pg_locks where locktype = 'advisory' and not granted"),
                   "the load is under way")
        states = set()
        for cuts in range(1, 4):
            link.cut_after(0)
            wait_until(lambda: states.add(north(rig)["state"]) or link.cuts == cuts, "the link is cut")
            wait_until(lambda: states.add(north(rig)["state"]) or "absent_seconds" not in north(rig), "it is back")
        assert states == {"loading"}
        site.kill()
        wait_until(lambda: "spoke n is loading public.item" in (text := status_text(rig)) and "link dropped" in text,
                   "status says that the link has dropped")
        rig.wait_for_state("spokes", "n", "offline")
        assert rig.status().exit_status == 1


@pytest.mark.slow
def test_a_stopped_capture_and_the_hubs_routing_say_when_they_try_again(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate(("hub", "capture hq", "spoke n", "spoke s"))
    rig.roles["hub"].stop()
    (trails,) = rig.data.glob("hub/trails/hq/*/inbound")
    aside = trails.rename(trails.with_name("aside"))
    trails.write_text("in the way")
    rig.start_role("hub")
    wait_until(lambda: re.search(r"stopped: on the hub: .*(\n.*)*" + NEXT_TRY, status_text(rig)), "the hub says when")
    trails.unlink()
    aside.rename(trails)
    rig.wait()

    rig.roles["capture hq"].stop()
    wait_until(lambda: not rig.source.value("select bool_or(active) from pg_replication_slots "
                                            "where database = current_database()"), "the slot is free")
    rig.source.query("select pg_drop_replication_slot(slot_name) from pg_replication_slots "
                     "where database = current_database()")
    rig.start_role("capture hq")
    wait_until(lambda: re.search(r"capture hq stopped: .*(\n.*)*" + NEXT_TRY, status_text(rig)), "capture says when")
    rig.roles["hub"].stop()
    wait_until(lambda: re.search(NEXT_TRY, status_text(rig)), "it says so without the hub too")
