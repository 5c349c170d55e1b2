"""A managed service's administrator is no superuser, but may create event triggers and be a replica."""
import contextlib
import re
from pathlib import Path

import psycopg2
import pytest

from support.managed import ADMINISTRATOR, as_managed_service
from system.rig import BY_ZONE, ITEMS, footprint

AS_ADMINISTRATOR = f"set role {ADMINISTRATOR};"
TRIGGERS = "select count(*) from pg_event_trigger"
PARTS = """create table part (id int primary key, zone text, a text, b text) partition by list (id);
           create table part1 partition of part for values in (1, 2);
           insert into part values (1, 'n', 'a', 'b'), (2, 's', 'n', 'b');"""


@pytest.fixture
def managed(rig):
    """Puts the rig's source on a managed service."""
    with as_managed_service(rig.source) as dsn:
        rig.config["sources"]["hq"]["dsn"] = dsn
        yield


def swap(one, other):
    return (f"alter table part rename {one} to spare; alter table part rename {other} to {one};"
            f"alter table part rename spare to {other};")


def test_the_administrator_installs_upgrades_and_removes_the_trigger(rig, managed):
    rig.define(AS_ADMINISTRATOR + ITEMS + PARTS, item={}, part=BY_ZONE)
    before = footprint(rig.source)
    assert "polls" not in rig.command("check").stdout
    rig.replicate()
    assert rig.source.value("select relreplident from pg_class where relname = 'item'") == "d"

    rig.roles["run"].stop()
    rig.source.query("comment on function trailhub.ddl_trigger() is 'of an earlier release'")
    rig.start_role("run")
    rig.wait_for_log("run", "upgrades the schema trailhub")
    rig.wait()
    # Polling would copy both tables again.
    rig.source.script(AS_ADMINISTRATOR + """
        create table part3 partition of part for values in (3); insert into part values (3, 'n');
        alter table item drop qty, add qty int default 5; update item set zone = 'x' where id = 1;
        alter table item drop constraint item_pkey; delete from item where id = 2;""")
    rig.assert_exact()
    assert rig.load_reasons() == {}

    # The service skips the trigger for this user.
    rig.source.script("alter table item alter qty type int using id; update item set zone = 'y' where id = 3")
    rig.assert_exact()
    assert list(rig.load_reasons()) == ["public.item"]

    rig.roles["run"].stop()
    rig.command("unprepare")
    assert rig.source.value(TRIGGERS) == 0
    assert footprint(rig.source)["schemas"] == before["schemas"]


MISSED = {
    "a swap is undone": swap("a", "b") + "update part set zone = 'n';" + swap("a", "b"),
    "the rule's column, before an event": swap("zone", "a") + AS_ADMINISTRATOR + "create index on part (b);",
    "a column is replaced, before an event": ("alter table part drop b, add b text default 'c'; update part set b = id;"
                                              + AS_ADMINISTRATOR + "create index on part (b);"),
    "a partition": "create table part3 partition of part for values in (3); insert into part values (3, 'n');"
                   f"alter table part3 owner to {ADMINISTRATOR};",
}


@pytest.mark.parametrize("change", MISSED)
@pytest.mark.in_ci("the rule's column, before an event")
def test_a_change_that_the_trigger_was_skipped_for_is_caught(rig, managed, change):
    rig.define(AS_ADMINISTRATOR + PARTS, part=BY_ZONE)
    rig.replicate()
    rig.deliver(MISSED[change], "backlog")
    rig.assert_exact()


@pytest.mark.slow
def test_a_skipped_trigger_sends_no_excluded_column(rig, managed, mode):
    rig.define(AS_ADMINISTRATOR + PARTS + "update part set b = 'sesame';", part={"exclude": ["b"]})
    rig.replicate()
    rig.deliver(swap("a", "b") + "update part set zone = 'x';" + swap("a", "b"), mode)
    rig.assert_exact()
    assert "sesame" not in rig.command("trail", "dump", "spoke", "n").stdout


@pytest.mark.slow
def test_the_trigger_can_be_dropped_for_an_upgrade_as_the_guide_says(rig, managed):
    guide = (Path(__file__).parents[3] / "docs/how-to/use-a-managed-server.md").read_text()
    rig.define(AS_ADMINISTRATOR + ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.source.script(AS_ADMINISTRATOR + re.search("DROP EVENT TRIGGER.*", guide)[0])
    assert rig.source.value(TRIGGERS) == 0
    rig.wait()
    rig.command("prepare")
    assert rig.source.value(TRIGGERS) == 4
    rig.source.query("update item set qty = 0")
    rig.assert_exact()
    assert rig.load_reasons() == {}


@pytest.mark.slow
def test_a_user_that_only_reads_can_use_the_administrators_trigger(rig, managed):
    rig.define(AS_ADMINISTRATOR + ITEMS + PARTS, item=BY_ZONE, part=BY_ZONE)
    rig.prepare()
    rig.source_cluster.create_user("reader")
    rig.source.query("alter role reader replication; grant usage on schema trailhub to reader;"
                     "grant select on all tables in schema public, trailhub to reader")
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn_as("reader")
    rig.start_role("run")
    rig.wait()
    rig.source.script(AS_ADMINISTRATOR + "create table part3 partition of part for values in (3);"
                      "insert into part values (3, 'n'); alter table item rename qty to n; update item set n = 0")
    rig.assert_exact()
    assert rig.load_reasons() == {}


@pytest.mark.slow
def test_a_user_whom_the_service_does_not_allow_triggers_polls(rig, managed):
    rig.demote_source_user()
    rig.define(ITEMS, item=BY_ZONE)
    assert "may not create event triggers" in rig.command("check").stdout
    rig.replicate()
    assert rig.source.value(TRIGGERS) == 0


def test_a_spoke_becomes_a_replica_where_only_set_may_do_that(rig):
    rig.define(ITEMS, item=BY_ZONE)
    with as_managed_service(rig.north) as dsn:
        with contextlib.closing(psycopg2.connect(dsn)) as session, pytest.raises(psycopg2.errors.InsufficientPrivilege):
            session.cursor().execute("select set_config('session_replication_role', 'replica', false)")
        rig.config["spokes"]["n"]["dsn"] = dsn
        rig.north.script(AS_ADMINISTRATOR + """
            create table item (id int primary key, zone text, qty int);
            create function trip() returns trigger language plpgsql as $$ begin raise 'the trigger fired'; end $$;
            create trigger trip before insert or update on item for each row execute function trip();""")
        rig.replicate()
        rig.source.query("update item set qty = 0")
        rig.assert_exact()
