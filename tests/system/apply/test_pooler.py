"""Targets behind PgBouncer, whose sessions trailhub shares with an application."""
import pytest

from support.host import wait_until
from system.rig import BY_ZONE, ITEMS, PINGS, ROLES, row_versions

SETTINGS = "select name, setting from pg_settings where name !~ '^plpgsql'"  # which appear once it is loaded
LEFTOVERS = ("select (select count(*) from pg_prepared_statements), (select count(*) from pg_cursors), "
             "(select count(*) from pg_locks where locktype = 'advisory'), pg_my_temp_schema()")
AWKWARD = {"DateStyle": "SQL, DMY", "IntervalStyle": "sql_standard", "TimeZone": "Asia/Tokyo", "array_nulls": "off",
           "xmloption": "document", "standard_conforming_strings": "off", "client_encoding": "LATIN1",
           "default_transaction_read_only": "on", "default_transaction_isolation": "serializable",
           "search_path": "trap, pg_catalog", "synchronous_commit": "off"}
SAMPLE = """create table sample (id int primary key, zone text, day date, span interval, list text[], "naïve €" text);
create index on sample (id) where "naïve €" <> E'\\\\';"""
SAMPLE_ROWS = """insert into sample select g, 'n', '2030-03-04', '-1 day -2 hours', '{NULL,"NULL"}', '€ é'
                   from generate_series(%s, %s) g"""
TRIPWIRE = """create table item (id int primary key, zone text, qty int);
create function trip() returns trigger language plpgsql as $$ begin raise 'the trigger fired'; end $$;
create trigger trip before insert or update or delete on item for each row execute function trip();"""
WAITERS = "select pid from pg_locks where not granted"


@pytest.fixture
def pool(rig, pooler_to):
    def put_north_behind_a_pooler(**settings):
        pooler = pooler_to(rig.target_cluster, **settings)
        rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(pooler.port)
        return pooler
    return put_north_behind_a_pooler


def session_state(pooler, database):
    with pooler.client(database) as application:
        return dict(application.query(SETTINGS), leftovers=application.query(LEFTOVERS))


@pytest.mark.parametrize("pool_mode", ["transaction", "session"])
def test_the_application_inherits_nothing_even_if_the_pooler_resets_nothing(rig, pool, pool_mode):
    pooler = pool(pool_mode=pool_mode, default_pool_size=1, server_reset_query="")
    rig.north.script(TRIPWIRE)
    rig.north.set_defaults(**AWKWARD)
    before = session_state(pooler, rig.north)
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    rig.replicate()
    rig.source.query("update item set zone = 'n', qty = 1; insert into ping select 'n', generate_series(1, 100)")
    rig.assert_exact()
    if pool_mode == "session":
        rig.roles["run"].stop()
    assert session_state(pooler, rig.north) == before


def test_nothing_that_the_application_leaves_in_a_session_changes_a_value(rig, pool, mode):
    pooler = pool(default_pool_size=3, server_round_robin=1)
    rig.north.script("create schema trap; create view trap.pg_class as select")
    rig.define(SAMPLE + SAMPLE_ROWS % (1, 2), sample=BY_ZONE)

    def spoil_every_session():
        with pooler.client(rig.north) as a, pooler.client(rig.north) as b, pooler.client(rig.north) as c:
            for application in (a, b, c):
                application.query("begin; deallocate all")
                for name, value in AWKWARD.items():
                    application.query("select set_config(%s, %s, false)", name, value)
            for application in (a, b, c):
                application.query("commit")

    spoil_every_session()
    rig.replicate()
    for changes in (SAMPLE_ROWS % (3, 4), SAMPLE_ROWS % (5, 200), "update sample set day = day + 1, list = '{NULL}'"):
        spoil_every_session()
        rig.deliver(changes, mode)
        rig.assert_exact()
    index = "select pg_get_expr(indpred, indrelid) from pg_index where indrelid = 'sample'::regclass order by 1"
    assert rig.north.column(index) == rig.source.column(index) != [None]
    assert "will try again" not in rig.roles["run"].stderr


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_target_in_another_encoding_gets_names_and_values_right(rig, pool, encoding):
    rig.north = rig.spokes["n"] = rig.new_database(rig.target_cluster, "old", f"encoding {encoding} template template0")
    pooler = pool(default_pool_size=1)
    before = session_state(pooler, rig.north)
    rig.define("""create table t (id int primary key, "é" text); insert into t values (1, 'à')""", t={})
    rig.replicate()
    rig.source.query("""insert into t values (2, 'ü'); update t set "é" = 'ß' where id = 1""")
    rig.wait()
    assert rig.north.column('select "é" from t order by id') == ["ß", "ü"]
    assert session_state(pooler, rig.north) == before


def test_a_spoke_that_stops_leaves_the_pool_as_it_was(rig, pool):
    pooler = pool(default_pool_size=1)
    before = session_state(pooler, rig.north)
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.north.query("alter table item add constraint small check (qty < 100)")
    rig.source.query("update item set qty = 100")
    assert "UPDATE of public.item" in rig.wait(expect=1).stderr
    assert session_state(pooler, rig.north) == before
    rig.north.query("alter table item drop constraint small")
    rig.assert_exact()


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_spoke_that_ends_while_it_waits_for_a_lock_leaves_nothing_running(rig, pool, ending):
    pooler = pool(default_pool_size=1)
    before = session_state(pooler, rig.north)
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate(ROLES)
    with rig.north.session() as holder:
        holder.query("begin; select from item for update")
        rig.source.query("update item set qty = 0")
        wait_until(lambda: rig.north.query(WAITERS), "the spoke waits")
        getattr(rig.roles["spoke n"], ending)()
        wait_until(lambda: not rig.north.query(WAITERS), "its statement has ended")
    assert session_state(pooler, rig.north) == before
    rig.start_role("spoke n")
    rig.assert_exact()


@pytest.mark.own_target
@pytest.mark.parametrize("pool_mode", ["transaction", "session"])
@pytest.mark.parametrize("victim", ["pooler", "server", "server and pooler"])
@pytest.mark.in_ci("pooler-transaction", "server-session")
def test_an_outage_in_mid_transaction_is_waited_out(rig, pool, pool_mode, victim):
    pooler = pool(pool_mode=pool_mode, query_wait_timeout=1, client_login_timeout=1)
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    rig.replicate(ROLES)
    untouched = row_versions(rig.north, "item", "id = 2")
    with rig.north.session() as holder:
        holder.query("begin; select from item where id = 1 for update")
        rig.source.query("insert into ping values ('n', 1); update item set qty = 0 where id = 1")
        wait_until(lambda: rig.north.query(WAITERS), "the spoke waits")
        if "server" in victim:
            rig.target_cluster.crash()
        if "pooler" in victim:
            pooler.kill()
    if victim == "server and pooler":
        pooler.start()
    wait_until(lambda: rig.roles["spoke n"].stderr.count("will try again") >= 2, "it has failed to reconnect")
    rig.wait("n", expect=1, seconds=3)
    (pooler if victim == "pooler" else rig.target_cluster).start()
    rig.assert_exact()
    assert "stopped" not in rig.roles["spoke n"].stderr
    assert row_versions(rig.north, "item", "id = 2") == untouched


def test_statement_pooling_is_refused_by_name(rig, pool):
    pool(pool_mode="statement")
    rig.define(ITEMS, item=BY_ZONE)
    rig.prepare()
    rig.start_role("run")
    report = rig.wait(expect=1).stderr
    assert "statement pooling" in report and "set pool_mode to transaction or session" in report
    assert not rig.north.has_table("trailhub.positions")


@pytest.mark.parametrize("ignored", ["", "replication", "replication,options"])
def test_a_source_behind_a_pooler_is_refused_and_its_sessions_are_left_alone(rig, pooler_to, ignored):
    pooler = pooler_to(rig.source_cluster, default_pool_size=1, ignore_startup_parameters=ignored)
    before = session_state(pooler, rig.source)
    rig.define(ITEMS, item=BY_ZONE)
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn_at(pooler.port)
    assert "a source cannot be read through a pooler" in rig.command("prepare", expect=1).stderr
    assert session_state(pooler, rig.source) == before
