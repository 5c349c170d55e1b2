"""Users that are not superusers, with the grants that docs/how-to/grant-rights.md gives, and with less."""
import re

import pytest

from support.deployment import PROJECT
from support.host import wait_until
from system.hints import follow_hint, follow_hints
from system.lock_waits import run_unhindered, sleeps
from system.rig import BY_ZONE, ITEM_TABLE, ITEMS, PINGS, ROLES, row_versions
from system.capture.test_backlog import BACKLOG, rounds

PAGE = dict(re.findall(r"^### ([^\n]*)\n.*?^```sql\n(.*?)^```", (PROJECT / "docs/how-to/grant-rights.md").read_text(),
                       re.DOTALL | re.MULTILINE))
CHANGES = "update item set zone = 'n', qty = 7; delete from item where id = 1; insert into item values (5, 's', 0)"
FUNCTION = "create function spoil() returns trigger language plpgsql as $$ begin new.qty = -1; return new; end $$;"
TRIGGER = FUNCTION + "create trigger spoil before insert or update on item for each row execute function spoil();"
FIRING = {
    "the trigger spoil": ITEM_TABLE + TRIGGER,
    "the rule keep": ITEM_TABLE + "create rule keep as on delete to item do instead nothing",
    "the foreign key up of public.item":
        ITEM_TABLE + "create table amount (n int primary key); alter table item add constraint up "
                     "foreign key (qty) references amount",
    "the foreign key down of public.note":
        ITEM_TABLE + "create table note (id int constraint down references item on delete cascade)",
    "the trigger deep":
        "create table item (id int primary key, zone text, qty int) partition by range (id);"
        "create table part partition of item default;" + FUNCTION +
        "create trigger deep before insert on part for each row execute function spoil()",
}


@pytest.fixture
def users(rig):
    """Makes the page's roles in both clusters, with no rights, not even those that all have on the schema public."""
    for cluster in (rig.source_cluster, rig.target_cluster):
        cluster.create_user("shop_owner")
        cluster.create_user("trailhub")
    for database in (rig.source, rig.north):
        database.query(f"revoke all on schema public from public; grant all on schema public to shop_owner;"
                       f"revoke temporary on database {database.name} from public")


@pytest.fixture
def lesser_target(rig, users):
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_as("trailhub")
    rig.define(ITEMS, item=BY_ZONE)


def grant(database, *headings):
    for heading in headings:
        database.script(PAGE[heading].replace("DATABASE shop", f"DATABASE {database.name}"))


def read_as_lesser_user(rig):
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn_as("trailhub")


def hand_over_to_reader(rig):
    rig.prepare()
    grant(rig.source, "A user that only reads")
    read_as_lesser_user(rig)


def grant_as_told(rig, database):
    """Runs what `wait` says to, until it succeeds, and returns those statements."""
    statements = []
    while (wait := rig.wait(expect=None)).status != 0:
        steps = follow_hints(rig, wait.stderr, database)
        assert steps[0] not in statements, wait.stderr
        statements += steps
    return statements


def replica_right(rig):
    return ("GRANT SET ON PARAMETER session_replication_role TO trailhub" if rig.target_cluster.version >= 15 else
            "ALTER ROLE trailhub SET session_replication_role = replica")


def test_a_member_of_the_owners_role_prepares_and_captures(rig, users):
    rig.define("set role shop_owner;" + ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    grant(rig.source, "One user for everything")
    read_as_lesser_user(rig)
    rig.replicate()
    rig.source.query(CHANGES)
    rig.assert_exact()


def test_a_user_that_only_reads_captures_what_an_administrator_prepared_by_script(rig, users):
    rig.define(ITEMS, item=BY_ZONE)
    rig.north.script(ITEMS + "delete from item where zone = 's'")
    rig.config["spokes"]["n"]["load"] = "none"
    adopted = row_versions(rig.north, "item", "id = 2")
    rig.source.script(rig.command("prepare", "--dry-run").stdout)
    grant(rig.source, "A user that only reads")
    read_as_lesser_user(rig)
    rig.start_role("run")
    rig.source.query("update item set zone = 'n' where id = 3")
    rig.assert_exact()
    assert row_versions(rig.north, "item", "id = 2") == adopted


def test_a_user_that_only_reads_keeps_filter_guards(rig, users):
    rig.define(ITEMS, item={"exclude": ["qty"]})
    hand_over_to_reader(rig)
    rig.source.query("revoke update on trailhub.claims from trailhub")
    assert "GRANT INSERT, UPDATE, DELETE ON trailhub.claims" in rig.command("check", expect=1).output
    rig.source.query("alter table item rename qty to amount")
    rig.start_role("run")
    assert grant_as_told(rig, rig.source) == ['GRANT INSERT, UPDATE, DELETE ON trailhub.claims TO "trailhub"']
    assert rig.north.query("table item order by id limit 1") == [(1, "n")]


def test_wait_and_status_fail_while_a_sequence_may_not_be_read(rig, users):
    rig.define("create schema desk; create sequence desk.ticket;"
               "create table slip (id serial primary key, secret serial)", slip={"exclude": ["secret"]})
    rig.config["sources"]["hq"]["sequences"] = ["desk.ticket"]
    hand_over_to_reader(rig)
    rig.source.query("grant usage on schema desk to trailhub; grant select on desk.ticket to trailhub")
    rig.start_role("run")
    rig.wait()
    rig.source.query("revoke all on all sequences in schema public, desk from trailhub;"
                     "revoke usage on schema desk from trailhub")
    rig.source.query("insert into slip default values; select setval('desk.ticket', 7)")
    rig.wait(expect=1)
    for command in ("status", "check"):
        assert "GRANT SELECT ON desk.ticket" in rig.command(command, expect=1).output
    wait_until(lambda: rig.north.value("select count(*) from slip") == 1, "the row arrives")
    assert len(grant_as_told(rig, rig.source)) == 2
    assert rig.north.query("select nextval('slip_id_seq'), nextval('desk.ticket')") == [(2, 8)]
    assert "ticket" not in rig.command("status").output


def test_capture_names_each_right_that_it_lacks(rig, users):
    rig.define(ITEMS + "grant usage on schema public to trailhub; grant select on item to trailhub", item=BY_ZONE)
    rig.prepare()
    read_as_lesser_user(rig)
    rig.start_role("run")
    assert 'ALTER ROLE "trailhub" REPLICATION' in grant_as_told(rig, rig.source)
    rig.assert_exact()


@pytest.mark.parametrize("loss, right", [("alter table item enable row level security", "BYPASSRLS"),
                                         ("revoke select on item from trailhub", "SELECT"),
                                         ("revoke usage on schema public from trailhub", "USAGE")])
def test_a_load_that_may_not_see_every_row_fails_and_leaves_the_old_ones(rig, users, loss, right):
    rig.define(ITEMS, item=BY_ZONE)
    hand_over_to_reader(rig)
    rig.start_role("run")
    rig.wait()
    rig.source.query(loss)
    report = rig.command("resync", "n", expect=1).stderr
    assert "load" in report and re.search(f"hint: trailhub needs .*{right}", report)
    assert rig.north.column("select id from item order by id") == [1, 2]
    follow_hints(rig, rig.command("check", expect=1).stdout, rig.source)
    rig.source.query(CHANGES)
    rig.assert_exact()


def test_prepare_refuses_a_table_whose_row_security_binds_even_its_owner(rig, users):
    rig.define("set role shop_owner;" + ITEMS + "alter table item enable row level security, force row level security",
               item=BY_ZONE)
    grant(rig.source, "One user for everything")
    read_as_lesser_user(rig)
    assert "ALTER ROLE trailhub BYPASSRLS" in rig.command("prepare", expect=1).output
    grant(rig.source, "Row security")
    rig.replicate()
    rig.assert_exact()


@pytest.mark.own_source(log_statement="all")
@pytest.mark.parametrize("is_limited", [False, True])
def test_a_backlog_is_read_through_sql_only_if_temporary_files_are_limited(rig, users, is_limited):
    rig.define(PINGS + "create table ballast (filler text)", ping=BY_ZONE)
    hand_over_to_reader(rig)
    if is_limited:
        grant(rig.source, "Faster backlogs")
    rig.start_role(*ROLES)
    rig.wait()
    rig.roles["capture hq"].stop()
    rig.source.query(BACKLOG)
    rig.start_role("capture hq")
    rig.assert_exact()
    log = rig.roles["capture hq"].stderr
    assert (rounds(rig) > 0, "streams its backlog" not in log) == (is_limited, is_limited)
    if not is_limited:
        follow_hint(rig, log, rig.source)
    assert rig.source.value("select rolconfig from pg_roles where rolname = 'trailhub'") == ["temp_file_limit=512MB"]


def test_a_user_that_only_reads_finds_other_users_writers(rig, users):
    rig.define(ITEMS, item=BY_ZONE)
    hand_over_to_reader(rig)
    with rig.source.session() as writer:
        writer.query("begin; insert into item values (9, 'n', 0)")
        rig.start_role("run")
        rig.wait_for_log("run", f"pid {writer.value('select pg_backend_pid()')} of user postgres")
        writer.query("commit")
    rig.assert_exact()


def test_a_load_by_a_user_that_only_reads_gives_way_to_another_users_statement(rig, users):
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    hand_over_to_reader(rig)
    # A load locks a table and then checks its file; this one never gets an answer.
    rig.source.query("alter function pg_relation_filenode(regclass) rename to real_filenode;"
                     "create function pg_catalog.pg_relation_filenode(regclass) returns oid "
                     "language sql as 'select 0::oid from pg_sleep(3600)'")
    rig.start_role("run")
    run_unhindered(rig.source, "lock table item; drop function pg_relation_filenode(regclass);"
                               "alter function real_filenode rename to pg_relation_filenode", sleeps(rig.source))
    rig.assert_exact()
    assert "makes way" in rig.roles["run"].stderr


def test_a_spoke_creates_and_fills_tables_without_being_a_replica(rig, lesser_target, mode):
    rig.define("create schema more; create table more.seat (n int primary key deferrable, who text);"
               "insert into more.seat select g, g from generate_series(1, 200) g")
    rig.tables["more.seat"] = {}
    grant(rig.north, "Tables that the spoke creates")
    rig.replicate()
    rig.deliver(CHANGES + "; update more.seat set n = n + 1", mode)
    rig.assert_exact()


def test_deferrable_keys_may_collide_within_a_transaction_that_is_applied_in_order(rig, lesser_target):
    seats = "create table seat (n int primary key deferrable, who text);"
    rig.define(seats + "insert into seat values (1, 'a'), (2, 'b')", seat={})
    rig.north.script(ITEM_TABLE + seats + "create trigger watch before update on seat for each row execute function "
                     "suppress_redundant_updates_trigger(); alter table seat enable always trigger watch")
    grant(rig.north, "Tables that exist")
    rig.replicate()
    rig.source.query("update seat set n = n + 1")
    rig.assert_exact()


@pytest.mark.parametrize("heading", ["Triggers, rules and foreign keys", "The same on PostgreSQL 14"])
@pytest.mark.parametrize("pooled", [False, True], ids=["direct", "pooled"])
def test_triggers_do_not_fire_for_a_user_that_may_be_a_replica(rig, lesser_target, pooler_to, heading, pooled):
    if "PARAMETER" in PAGE[heading] and rig.target_cluster.version < 15:
        pytest.skip("needs PostgreSQL 15")
    rig.north.script(ITEM_TABLE + TRIGGER + "alter table item add own serial")
    grant(rig.north, "Tables that exist", heading)
    if pooled:
        rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(pooler_to(rig.target_cluster).port, "trailhub")
    rig.replicate()
    rig.source.query(CHANGES)
    rig.assert_exact()


def test_a_pooled_session_that_has_lost_the_users_default_is_not_applied_in(rig, lesser_target, pooler_to):
    rig.north.script(ITEM_TABLE + TRIGGER)
    grant(rig.north, "Tables that exist", "The same on PostgreSQL 14")
    pooler = pooler_to(rig.target_cluster, server_lifetime=0)
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(pooler.port, "trailhub")
    rig.replicate()
    rig.source.query("update item set qty = 1")
    wait_until(lambda: rig.north.column("select distinct qty from item") == [1], "the spoke has described the table")
    rig.north.query("alter role trailhub reset session_replication_role")
    rig.source.query(CHANGES)
    rig.wait_for_log("run", "only some of the pooler's connections")
    assert grant_as_told(rig, rig.north) == [replica_right(rig)]
    rig.assert_exact()


@pytest.mark.parametrize("what", FIRING)
def test_a_table_on_which_something_would_fire_is_refused_until_the_user_may_be_a_replica(rig, lesser_target, what):
    rig.prepare_unseen("n")
    rig.north.script(FIRING[what])
    grant(rig.north, "Tables that exist")
    rig.start_role("run")
    assert f"because of {what}," in rig.wait(expect=1).stderr
    assert not rig.north.query("select 1 from item")
    assert grant_as_told(rig, rig.north) == [replica_right(rig)]
    rig.source.query(CHANGES)
    rig.assert_exact()


def test_a_trigger_that_is_added_while_changes_stream_commits_nothing(rig, lesser_target):
    grant(rig.north, "Tables that the spoke creates")
    rig.replicate()
    rig.source.query("update item set qty = 1")
    wait_until(lambda: rig.north.column("select distinct qty from item") == [1], "the spoke has described the table")
    rig.north.script(TRIGGER)
    rig.source.query("update item set qty = 2")
    rig.wait_for_log("run", "because of the trigger spoil")
    assert rig.north.column("select distinct qty from item") == [1]
    rig.north.query("alter table item disable trigger spoil")
    rig.assert_exact()


@pytest.mark.parametrize("target, needed", [
    ("", ["GRANT USAGE ON SCHEMA public TO trailhub; GRANT CREATE ON SCHEMA public TO trailhub"]),
    (ITEM_TABLE + "alter table item add own serial, enable row level security; grant select on item to trailhub",
     ["GRANT USAGE ON SCHEMA public TO trailhub; GRANT INSERT, UPDATE, DELETE ON public.item TO trailhub; "
      "GRANT USAGE ON SEQUENCE public.item_own_seq TO trailhub; ALTER ROLE trailhub BYPASSRLS"]),
], ids=["missing", "existing"])
def test_a_spoke_names_each_right_that_it_lacks(rig, lesser_target, target, needed):
    rig.prepare_unseen("n")
    rig.north.script(target)
    rig.start_role("run")
    assert grant_as_told(rig, rig.north) == ["GRANT CREATE ON DATABASE n TO trailhub", *needed]
    rig.source.query(CHANGES)
    rig.assert_exact()


def test_a_spoke_that_takes_over_from_another_user_names_each_right_that_it_lacks(rig, users):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_as("trailhub")
    rig.restart()
    rig.source.query(CHANGES)
    assert "ON public.item" in grant_as_told(rig, rig.north)[-1]
    rig.assert_exact()


def test_row_security_that_is_enabled_on_a_live_target_table_stops_the_spoke(rig, lesser_target):
    rig.north.script(ITEM_TABLE)
    grant(rig.north, "Tables that exist")
    rig.replicate()
    rig.source.query("update item set qty = 1")
    wait_until(lambda: rig.north.column("select distinct qty from item") == [1], "the spoke has described the table")
    rig.north.query("alter table item enable row level security")
    rig.source.query("truncate item")
    assert grant_as_told(rig, rig.north) == ["ALTER ROLE trailhub BYPASSRLS"]
    rig.assert_exact()
