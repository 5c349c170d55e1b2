"""A site may publish its tables to consumers of its own."""
import json

import pytest

from support.host import wait_until
from system.hints import follow_hint
from system.rig import BY_ZONE

TABLES = """
create table bare (zone text, n int); create table coded (code int not null unique, zone text, n int);
create table keyed (id int primary key, zone text, n int); create table late (id int primary key deferrable, zone text);
insert into bare values ('n', 1); insert into coded values (1, 'n'); insert into keyed values (1, 'n');
insert into late values (1, 'n');
"""
NAMES = ("bare", "coded", "keyed", "late")
MOVE = "".join(f"update {name} set zone = translate(zone, 'ns', 'sn');" for name in NAMES)
PUBLISH = "set client_min_messages = error; create publication site for all tables;"


@pytest.mark.parametrize("when", ["before", "after", "over the site's tables"])
@pytest.mark.in_ci("after", "over the site's tables")
def test_published_tables_take_updates_and_deletes(rig, when):
    rig.define(TABLES, **dict.fromkeys(NAMES, BY_ZONE))
    if when == "over the site's tables":
        rig.on_targets("create table bare (zone text, n int) partition by list (n);"
                       "create table rest partition of bare default")
    if when != "after":
        rig.on_targets(PUBLISH)
    rig.replicate()
    if when == "after":
        rig.on_targets(PUBLISH)
    rig.source.script(MOVE)
    rig.assert_exact()
    rig.source.script("begin; alter table keyed drop constraint keyed_pkey; alter table coded alter code drop not null;"
                      f"{MOVE} commit")
    rig.assert_exact()
    rig.command("resync", "n")
    rig.assert_exact()


def test_a_table_that_is_not_published_keeps_its_replica_identity(rig):
    rig.define(TABLES, bare={})
    rig.north.script(PUBLISH.replace("for all tables", ""))
    rig.replicate()
    assert rig.north.value("select relreplident from pg_class where oid = 'bare'::regclass") == "d"


GENERATED = "create table t ({}, zone text, twice int generated always as (n * 2) stored);" \
            "insert into t values (1, 'n'), (2, 'n')"


@pytest.mark.parametrize("column", ["n int", "n int not null unique"])
def test_a_published_table_with_a_generated_column_takes_updates(rig, column):
    rig.define(GENERATED.format(column), t=BY_ZONE)
    rig.on_targets(PUBLISH)
    rig.replicate()
    rig.source.script("update t set n = n + 10; alter table t alter n drop not null; update t set zone = 's'")
    if rig.source_version < 18 <= rig.target_cluster.version:
        message = rig.wait("n", expect=1).stderr
        for target in rig.spokes.values():
            follow_hint(rig, message, target)
    rig.assert_exact()


@pytest.mark.own_target(wal_level="logical")
def test_check_gives_the_tables_that_a_subscriber_of_all_tables_needs(rig):
    rig.define(TABLES, bare=BY_ZONE)
    subscriber = rig.new_database(rig.source_cluster, "consumer")
    for database in (rig.north, subscriber):
        database.script("create table bare (zone text, n int)")
    rig.north.script(PUBLISH)
    rig.north.query("select pg_create_logical_replication_slot('site', 'pgoutput')")
    subscriber.query("create subscription site connection %s publication site with (create_slot = false)",
                     rig.north.dsn)
    try:
        warning, = (found for found in json.loads(rig.command("check", "--json").stdout)["warnings"]
                    if found["kind"] == "published")
        assert warning["spoke"] == "n"
        subscriber.script("\n".join(warning["sql"]))
        rig.replicate()
        subscriber.query("alter subscription site refresh publication")
        rig.source.script("update bare set n = 2")
        rig.assert_exact()
        wait_until(lambda: subscriber.query("select n, relation from bare, trailhub.tables") == [(2, "public.bare")]
                   and subscriber.value("select bool_and(srsubstate in ('s', 'r')) from pg_subscription_rel"),
                   "the subscriber has all")
    finally:
        subscriber.query("drop subscription site")
