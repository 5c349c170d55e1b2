"""Servers behind a proxy that makes up process ids, and gives each client a session of its own, as Neon's does."""
import re

from system.lock_waits import run_unhindered, sleeps
from system.rig import BY_ZONE, ITEMS

BACKEND_KEY_DATA = b"K\0\0\0\x0c"


def dsn_with_made_up_pids(database, proxy_to):
    proxy = proxy_to(database.cluster.port)
    proxy.edit_answers = lambda data: re.sub(BACKEND_KEY_DATA + b"....", BACKEND_KEY_DATA + b"\x7f\1\2\3", data,
                                             flags=re.DOTALL)
    return database.dsn_at(proxy.port)


def test_made_up_process_ids_are_accepted_and_a_load_still_gives_way(rig, proxy_to):
    rig.define(ITEMS, item=BY_ZONE)
    # Neon takes the name of the endpoint from the options, so they must be kept. Here they let trailhub write.
    rig.source.query(f"alter database {rig.source.name} set role = pg_monitor")
    rig.config["sources"]["hq"]["dsn"] = dsn_with_made_up_pids(rig.source, proxy_to) + " options='-c role=postgres'"
    rig.config["spokes"]["n"]["dsn"] = dsn_with_made_up_pids(rig.north, proxy_to)
    rig.prepare()
    rig.source.query(f"alter database {rig.source.name} reset role")
    # A load locks a table and then checks its file; this one never gets an answer.
    rig.source.query("alter function pg_relation_filenode(regclass) rename to real_filenode;"
                     "create function pg_catalog.pg_relation_filenode(regclass) returns oid "
                     "language sql as 'select 0::oid from pg_sleep(3600)'")
    rig.start_role("run")
    run_unhindered(rig.source, "lock table item; drop function pg_relation_filenode(regclass);"
                               "alter function real_filenode rename to pg_relation_filenode", sleeps(rig.source))
    rig.source.query("update item set zone = 's' where id = 1")
    rig.assert_exact()
