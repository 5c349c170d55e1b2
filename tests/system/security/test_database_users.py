"""An ordinary user of a source or a target can neither mislead trailhub nor gain its rights."""
import contextlib
import re

import pytest

from support.host import Failure
from support.postgres import Database
from system.rig import BY_ZONE, ITEMS, footprint
from system.wire import Peer, records_in, subscription

# A sequence remembers even what was rolled back.
TRAP = """
create sequence public.sprung;
create function public.spring() returns int language sql as $$ select nextval('public.sprung')::int $$;
create function public.trap() returns trigger language plpgsql as $$ begin perform public.spring(); return new; end $$;
"""
VIEWS = """
create view trailhub.prepared_slots as select null::name slot, null::pg_lsn lsn, now() reset_at where spring() > 0;
create view trailhub.ledger_format as select spring() as version;
create view trailhub.tables as select spring() as relation, '' as state, '' as source;
"""
TABLES = "create table trailhub.prepared_tables (source text); create table trailhub.positions (source text);"
OPEN_SCHEMA = "create schema trailhub; grant all on schema trailhub to public;"


@pytest.fixture(autouse=True)
def mallory(rig):
    rig.define(ITEMS, item=BY_ZONE)
    for database in (rig.source, rig.north):
        database.cluster.create_user("mallory")
        database.script(f"grant create on database {database.name} to mallory; grant all on schema public to mallory;"
                        "set role mallory;" + TRAP)


def trap_has_run(database):
    return database.value("select is_called from sprung")


@pytest.mark.parametrize("beforehand, what", [("set role mallory; create schema trailhub;" + VIEWS, "schema trailhub"),
                                              (OPEN_SCHEMA + "set role mallory;" + VIEWS, "view trailhub."),
                                              (OPEN_SCHEMA + "set role mallory;" + TABLES, "table trailhub.")],
                         ids=["schema", "view", "table"])
def test_what_another_user_made_in_our_place_is_refused_before_use(rig, beforehand, what):
    for database in (rig.source, rig.north):
        database.script(beforehand)
    before = footprint(rig.source)
    refusal = re.compile(f"the {what}\\S* belongs to mallory")
    assert len(refusal.findall(rig.command("check", expect=1).output)) == 2
    assert refusal.search(rig.command("prepare", expect=1).output)
    assert footprint(rig.source) == before

    rig.command("certs", "init")
    rig.start_role("hub", "capture hq", "spoke n")
    for role in ("capture hq", "spoke n"):
        rig.wait_for_log(role, "belongs to mallory")
    assert not trap_has_run(rig.source) and not trap_has_run(rig.north)
    for database in (rig.source, rig.north):
        database.query("drop schema trailhub cascade")
    rig.prepare()
    rig.assert_exact("n")


def test_another_users_trigger_on_our_tables_is_refused_before_use(rig):
    rig.replicate()
    rig.roles["run"].stop()
    for database, table in ((rig.source, "prepared_slots"), (rig.north, "positions")):
        database.script(f"grant usage on schema trailhub to mallory; grant trigger on trailhub.{table} to mallory;"
                        "set role mallory;"
                        f"create trigger trap before insert on trailhub.{table} execute function trap()")
    assert "trigger trap on trailhub.prepared_slots" in rig.command("prepare", "--reset", "hq", expect=1).output
    rig.start_role("run")
    rig.wait_for_log("run", "trigger trap on trailhub.positions belongs to mallory")
    assert not trap_has_run(rig.source) and not trap_has_run(rig.north)


def test_a_publication_that_another_user_made_under_our_name_is_refused(rig):
    (name,) = re.findall(r"CREATE PUBLICATION (\w+)", rig.command("prepare", "--dry-run").stdout)
    rig.source.script(f"set role mallory; create publication {name}")
    assert f"the publication {name} belongs to mallory" in rig.command("prepare", expect=1).output


def test_a_reader_trusts_the_less_privileged_user_that_prepared_the_source_and_a_superuser_does_not(rig):
    """As on a managed service, whose administrator is not a superuser."""
    for user in ("shop_owner", "trailhub"):
        rig.source_cluster.create_user(user)
        rig.source.query(f"alter role {user} replication")
    rig.source.query("alter table item owner to shop_owner; grant create on database hq to shop_owner")
    source = rig.config["sources"]["hq"]
    source["dsn"] = rig.source.dsn_as("shop_owner")
    rig.prepare()
    source["dsn"] = rig.source.dsn
    assert "set up here as shop_owner, connect as that user" in rig.command("prepare", expect=1).output

    rig.source.query("grant usage on schema public, trailhub to trailhub;"
                     "grant select on all tables in schema public, trailhub to trailhub")
    source["dsn"] = rig.source.dsn_as("trailhub")
    rig.command("check")
    rig.start_role("run")
    rig.assert_exact()


def test_the_printed_script_runs_no_code_of_a_user_who_came_in_between(rig):
    script = rig.command("prepare", "--dry-run").stdout
    rig.source.script("set role mallory; create schema trailhub; create function pg_create_logical_replication_slot"
                      "(text, text, out slot_name name, out lsn pg_lsn) language sql "
                      "as $$ select 'x'::name, '0/0'::pg_lsn where public.spring() > 0 $$")
    with pytest.raises(Failure, match="the schema trailhub belongs to mallory"):
        rig.source.script(script)
    rig.source.query("drop schema trailhub")
    rig.source.script(script)
    assert not trap_has_run(rig.source) and footprint(rig.source)["slots"]


def test_default_privileges_let_nobody_write_our_state(rig):
    for database in (rig.source, rig.north):
        database.query("alter default privileges grant all on schemas to mallory with grant option;"
                       "alter default privileges grant all on schemas to public;"
                       "alter default privileges grant all on tables to public, mallory")
    rig.replicate()
    for database in (rig.source, rig.north):
        assert not database.value("select has_schema_privilege('mallory', 'trailhub', 'create')")
        assert set(database.column("select has_table_privilege('mallory', oid, "
                                   "'insert, update, delete, truncate, references, trigger') from pg_class "
                                   "where relnamespace = 'trailhub'::regnamespace and relkind <> 'i'")) == {False}
        assert not database.query("select 1 from pg_proc where pronamespace = 'trailhub'::regnamespace "
                                  "and prosecdef and prorettype <> 'event_trigger'::regtype "
                                  "and proname <> 'write_records'")
    rig.source.query("""grant create on schema public to mallory; set role mallory;
        create function forge() returns void security definer language sql
            as $$ select trailhub.write_records('claims', 'set', '[{"source": "hq", "relation": 1}]') $$; reset role""")
    with pytest.raises(Exception, match="permission denied for view claims"):
        rig.source.query("select forge()")
    assert rig.north.value("select has_table_privilege('mallory', 'item', 'insert')"), "the user's tables keep theirs"


def test_a_user_can_neither_learn_a_marks_prefix_nor_pass_a_message_off_as_ours(rig):
    rig.prepare()
    rig.source.query("select pg_create_logical_replication_slot('witness', 'test_decoding')")
    rig.start_role("hub", "capture hq", "spoke s")
    rig.wait("s")
    changes = "\n".join(rig.source.column("select data from pg_logical_slot_get_binary_changes('witness', null, null) "
                                          "c(lsn, xid, bytes), encode(bytes, 'escape') data"))
    (secret,) = set(re.findall(r"prefix: trailhub ([0-9a-f]{32}),", changes))
    rig.source.query("grant pg_read_all_stats to mallory")

    with contextlib.closing(Database(rig.source_cluster, "hq", rig.source.dsn_as("mallory"))) as session:
        queries = " ".join(session.column("select query from pg_stat_activity where application_name like '%hq%'"))
        assert queries and secret not in queries
        for prefix in ("", "trailhub", "trailhub ", f"trailhub {secret[:-1]}", f"trailhub {secret}0"):
            for transactional in (True, False):
                session.query("select pg_logical_emit_message(%s, %s, 'FORGED!!')", transactional, prefix)
    rig.source.query("select pg_logical_emit_message(true, %s, 'GENUINE!')", f"trailhub {secret}")
    with Peer(rig, "spoke-n") as north:
        north.send(subscription(1))
        north.read_until(1, lambda kind, body: (kind, body[:8]) == ("M", b"GENUINE!"))
    assert not [kind for kind, body in records_in(north.channels[1]) if b"FORGED" in body]


def test_a_table_owners_code_on_a_target_has_the_rights_of_the_spokes_user_and_no_more(rig):
    """As docs/explanation/security.md warns."""
    rig.target_cluster.create_user("trailhub")
    rig.north.script("grant create on database n to trailhub; set role mallory; create table item (id int primary key, "
                     "zone text, qty int, ran_as name default current_user); grant all on item to trailhub")
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_as("trailhub")
    rig.replicate()
    assert rig.north.column("select distinct ran_as from item") == ["trailhub"]
