"""A change that cannot be applied exactly stops that spoke with a reason. The spoke continues after the fix."""
import re
import signal

import pytest

from support.host import wait_until
from system.hints import follow_hint
from system.rig import BY_ZONE, ITEMS, ITEM_TABLE, PINGS, ROLES, commit_and_locate

LSN = r"[0-9A-F]+/[0-9A-F]+"


@pytest.mark.parametrize("way", ["or run", "or copy the table"])
def test_a_missing_row_stops_that_spoke_alone_until_a_repair_or_a_resync(rig, way):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.north.query("delete from item where id = 2")
    rig.deliver("""insert into item values (5, 'n', 50);
                   update item set qty = 0 where id in (2, 3);
                   insert into item values (6, 'n', 60), (7, 's', 70);""", "backlog")

    cause = rf"UPDATE of public\.item at {LSN} matched no row \(id = 2\)"
    assert re.search(cause, rig.wait(expect=1).output)
    assert re.search(rf"spoke n stopped: {cause}\nhint: .*verify --repair n\nhint: .*resync", rig.roles["run"].stderr)
    assert rig.north.column("select id from item order by id") == [1, 5]
    rig.assert_exact("s")
    report = rig.status()
    assert (report.exit_status, report.spokes["n"]["state"], report.spokes["s"]["state"]) == (1, "stopped", "streaming")
    assert re.search(cause, report.spokes["n"]["error"])

    follow_hint(rig, rig.command("status", expect=1).stdout, start=way)
    rig.assert_exact()
    assert rig.status().exit_status == 0


def test_a_refused_row_is_tried_again_automatically(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.north.query("insert into item values (5, 'n', 0)")
    rig.source.query("insert into item values (5, 'n', 50)")
    rig.wait_for_log("run", "spoke n stopped")
    assert re.search(rf"INSERT \w+ public\.item at {LSN} failed \(id = 5\): .*duplicate key", rig.roles["run"].stderr)

    rig.north.query("delete from item where id = 5")
    wait_until(lambda: rig.north.query("select 1 from item where qty = 50"), "the spoke has tried again")
    rig.assert_exact()


def test_the_hint_for_a_refused_value_suggests_neither_a_repair_nor_a_load(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.north.query("alter table item add check (qty < 100)")
    rig.source.query("update item set qty = 100 where id = 1")
    message = rig.wait(expect=1).stderr
    assert re.findall(r"hint: .*?trailhub (.*)", message) == ["wait", "skip n"]
    follow_hint(rig, message, start="or skip")
    rig.wait()
    repair = rig.command("verify", "--repair", expect=1).stdout
    assert "different" in repair and "verify --repair" not in repair


def test_a_batch_that_is_rolled_back_leaves_the_position_where_it_was(rig):
    """From PostgreSQL 16 on, a rollback advances a replication origin; a position kept there would skip the batch at
    the next start."""
    rig.define(PINGS, ping=BY_ZONE)
    rig.north.script(PINGS + "alter table ping add constraint small check (n < 100);")
    rig.replicate(ROLES)
    lsn = commit_and_locate(rig.source, "insert into ping values ('n', 1), ('n', 100)")
    assert "small" in rig.wait(expect=1).output
    assert rig.north.value("select lsn::pg_lsn <= %s from trailhub.positions", lsn)

    rig.restart("spoke n")
    assert "small" in rig.wait(expect=1).output
    assert not rig.north.query("select * from ping")
    rig.north.query("alter table ping drop constraint small")
    rig.assert_exact()


def test_an_error_amid_a_flood_of_notices_neither_hangs_nor_is_overtaken(rig):
    """A client that writes without reading deadlocks with a talkative server, and in a pipeline an unread error lets
    later transactions commit past the failed one."""
    rig.define(ITEM_TABLE, item=BY_ZONE)
    rig.north.script(ITEM_TABLE + """
        alter table item add constraint lucky check (id <> 1000);
        create function chatter() returns trigger language plpgsql as
            $$ begin raise notice '%', repeat('n', 1000); return new; end $$;
        create trigger chatter before insert on item for each row execute function chatter();
        alter table item enable always trigger chatter;""")
    rig.replicate()
    rig.deliver("""insert into item values (0, 'n', 0);
                   insert into item select g, 'n', g from generate_series(1, 30000) g;
                   insert into item values (30001, 'n', 0);""", "backlog")
    message = rig.wait(expect=1).output
    assert "id = 1000" in message and "lucky" in message
    assert rig.north.column("select id from item") == [0]

    rig.north.query("alter table item drop constraint lucky")
    rig.assert_exact()


def test_a_replay_in_source_order_keeps_a_keyless_table_collapsed(rig):
    """Each of its changes would cost a scan."""
    rig.define(ITEMS + PINGS + "create unique index on item (qty);"
               "insert into ping select 'n', g from generate_series(1, 500) g;", item=BY_ZONE, ping=BY_ZONE)
    rig.replicate()
    rig.source.query("update item set qty = -1 where id = 1; update item set qty = 10 where id = 2;"
                     "update item set qty = 20 where id = 1; update ping set n = -n")
    rig.assert_exact()
    assert rig.north.value("select count(distinct cmin::text) from ping") == 1


def test_a_resync_is_carried_out_though_the_spoke_dies_before_it_gets_the_request(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate(ROLES)
    rig.north.query("delete from item where id = 1")
    rig.roles["spoke n"].signal(signal.SIGSTOP)
    before = rig.status().sources["hq"]["position"]
    resync = rig.start("resync", "n")
    wait_until(lambda: rig.status().sources["hq"]["position"] != before, "the mark behind the request has come")
    rig.roles["spoke n"].kill()
    rig.start_role("spoke n")
    resync.finish()
    assert rig.north.column("select id from item order by id") == [1, 2]


def test_a_batch_that_breaks_a_unique_index_is_replayed_in_source_order(rig):
    rig.define(ITEMS + "create unique index on item (qty);", item=BY_ZONE)
    rig.replicate()
    rig.source.query("update item set qty = -1 where id = 1; update item set qty = 10 where id = 2;"
                     "update item set qty = 20 where id = 1")
    rig.assert_exact()


def test_unpublishing_a_table_fails_wait_until_prepare(rig):
    """Without the publication no change can be seen, which is no error to PostgreSQL."""
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    publication = rig.source.value("select pubname from pg_publication_tables where tablename = 'item'")
    rig.source.query(f"alter publication {publication} drop table item")
    rig.source.query("update item set zone = 's' where id = 1")
    message = rig.wait(expect=1).output
    assert "public.item" in message

    assert follow_hint(rig, message) == ["trailhub prepare"]
    rig.assert_exact()


def test_a_dropped_table_fails_wait_and_keeps_its_rows_there(rig):
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    rig.replicate()
    rig.source.query("drop table item")
    assert "public.item" in rig.wait(expect=1).output
    assert rig.north.value("select count(*) from item") == 2
