"""Where DDL commits by itself, a kill before or after any statement loses nothing, and a second agent harms nothing."""
import queue
import re
import signal
from collections import Counter

import pytest

from support.host import wait_until
from system.kinds import kinds
from system.rig import PINGS
from system.sql_targets.migrations import assert_follows, indexes, replicate_to_north

ROLES = ("hub", "capture hq", "spoke n")
DDL = re.compile(rb"(?:CREATE|ALTER|DROP|RENAME) (?:TABLE|INDEX|UNIQUE INDEX) `\w.*", re.DOTALL)
FENCED = "someone else has moved the target's position"
REPLACE_QTY = "alter table item drop qty; alter table item add qty int default 7; update item set qty = 8 where id = 1"


@pytest.fixture
def proxy(rig, proxy_to):
    proxy = proxy_to(rig.target_cluster.port)
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(proxy.port)
    return proxy


class Killer:
    """Kills the agent at each DDL statement twice: before the server gets it, and before the agent gets the answer.
    Also kills it once with the pending steps written but not committed."""

    def __init__(self, rig, proxy):
        self.rig = rig
        self.seen = Counter()
        self.kills = queue.SimpleQueue()
        self.awaits_answer = False
        proxy.edit_requests, proxy.edit_answers = self.on_request, self.on_answer

    def kill(self):
        self.rig.roles["spoke n"].signal(signal.SIGKILL)
        self.kills.put(None)
        return b""

    def on_request(self, data):
        if match := DDL.search(data) or re.search(rb"INSERT INTO trailhub_ddl", data):
            statement = re.sub(rb"trailhub_ix_\w+", b"", match[0])
            self.seen[statement] += 1
            self.awaits_answer = self.seen[statement] == 2 and match.re is DDL
            return self.kill() if self.seen[statement] == 1 else data
        return data

    def on_answer(self, data):
        if self.awaits_answer:
            self.awaits_answer = False
            return self.kill()
        return data

    def restart_until_caught_up(self):
        """Returns the number of kills."""
        kills = 0
        while True:
            waiting = self.rig.start("wait", program=self.rig.routine_binary())
            wait_until(lambda: waiting.status is not None or not self.kills.empty(), "a kill, or the end")
            if self.kills.empty():
                waiting.finish()
                return kills
            waiting.kill()
            self.kills.get()
            self.rig.roles["spoke n"].finish(expect=None)
            self.rig.start_role("spoke n")
            kills += 1


# The change, the number of statements that it takes, and the tables that it copies.
CHANGES = {
    "column-replaced": (REPLACE_QTY, 3, set()),
    "columns-swapped": ("alter table other rename a to c; alter table other rename b to a;"
                        "alter table other rename c to b; update other set a = a + 10", 4, set()),
    "tables-swapped": ("alter table item rename to t; alter table other rename to item; alter table t rename to other;"
                       "update item set a = 5; update other set qty = 6", 4, set()),
    "index-replaced": ("drop index one; insert into other values (2, 'n', 1, 2); create index on other (b)", 2, set()),
    "table-replaced": ("alter table other alter a type text", 5, {"public.other"}),
    "table-created": ("create table fresh (zone text); insert into fresh values ('n')", 3, {"public.fresh"}),
    "table-dropped": ("drop table other", 1, set()),
}


@pytest.mark.parametrize("change, statements, copied", CHANGES.values(), ids=CHANGES)
@pytest.mark.in_ci("mariadb-column-replaced", "mariadb-table-replaced")
@kinds("mariadb")
def test_a_kill_before_and_after_each_statement_loses_nothing(rig, proxy, change, statements, copied):
    replicate_to_north(rig, PINGS + "create table other (id int primary key, zone text, a int, b int);"
                       "create unique index one on other (a); insert into other values (1, 'n', 1, 2)", ROLES)
    first_load = len(rig.copied_tables())
    killer = Killer(rig, proxy)
    rig.source.query(f"insert into ping values ('n', 1); {change}; insert into ping values ('n', 2)")
    # A load that is interrupted leaves a table, and so one more statement.
    assert killer.restart_until_caught_up() - 2 * statements in ((1, 3) if copied else (1,)), list(killer.seen)
    assert_follows(rig)
    assert set(rig.copied_tables()[first_load:]) == copied
    if rig.north.has_table("other") and rig.north.column_names("other")[2] != "qty":
        assert len(indexes(rig.north, "other")) == 1


@kinds("mariadb")
def test_a_statement_of_a_killed_agent_that_arrives_late_harms_nothing(rig, proxy):
    """Without the lock, it would drop the column that the next agent has just given that name."""
    replicate_to_north(rig, roles=ROLES)
    proxy.hold_at(b"DROP COLUMN")
    rig.source.query(REPLACE_QTY)
    proxy.wait_until_holding()
    rig.roles["spoke n"].kill()
    rig.start_role("spoke n")
    wait_until(lambda: rig.north.query("select 1 from information_schema.processlist where db = database() "
                                       "and state = 'User lock'"), "the next agent waits for the lock")
    proxy.release()
    assert_follows(rig)


@pytest.mark.parametrize("change", [REPLACE_QTY, pytest.param("alter table item drop qty", marks=pytest.mark.slow)],
                         ids=["before-the-commit", "after-the-commit"])
@kinds("mariadb")
def test_a_fenced_agent_runs_no_ddl(rig, proxy, change):
    replicate_to_north(rig)
    connections = []

    def note_connection(data):
        connections.extend([proxy.connections] * bool(DDL.search(data)))
        return data

    proxy.edit_requests = note_connection
    proxy.hold_at(b"GET_LOCK")
    rig.source.query(change)
    proxy.wait_until_holding()
    fenced = proxy.connections
    rig.north.query("update trailhub_positions set commits = commits + 1")
    proxy.release()
    assert_follows(rig)
    assert FENCED in rig.roles["run"].stderr and connections and fenced not in connections


@kinds("mariadb")
def test_a_transaction_with_many_schema_changes_is_replayed_only_once(rig, proxy):
    replicate_to_north(rig, PINGS)
    before = proxy.connections
    rig.source.query("".join(f"insert into item (id, zone) values ({n}, 'n'); insert into ping values ('n', {n});"
                             f"alter table item add c{n} int default 1; update item set c{n} = id;"
                             for n in range(5, 10)))
    assert_follows(rig)
    assert proxy.connections == before + 1


@pytest.mark.slow
@kinds("mariadb")
def test_ddl_gives_way_to_the_sites_readers(rig):
    replicate_to_north(rig)
    with rig.north.session() as session, session.reading():
        session.query("select * from item")
        rig.source.query(REPLACE_QTY)
        rig.wait_for_log("run", "Lock wait timeout")
        assert rig.north.column("select qty from item order by id") == [10, 20]
    assert_follows(rig)


@pytest.mark.slow
@kinds("mariadb")
def test_a_reader_whose_snapshot_is_from_a_load_does_not_find_the_replaced_table_empty(rig, proxy):
    replicate_to_north(rig, PINGS)
    proxy.hold_at(b"held")
    rig.source.query("alter table item alter qty type text using 'held'")
    waiting = rig.start("wait")
    proxy.wait_until_holding()
    with rig.north.session() as session, session.reading():
        session.query("select * from ping")
        proxy.release()
        waiting.finish()
        with pytest.raises(Exception, match="Table definition has changed, please retry"):
            session.query("select * from item")
    assert_follows(rig)


@pytest.mark.slow
@kinds("mariadb")
def test_the_table_of_a_load_that_never_commits_is_dropped(rig, proxy):
    replicate_to_north(rig, roles=ROLES)
    proxy.hold_at(b"held")
    rig.source.query("create table brief (zone text, note text); insert into brief values ('n', 'held')")
    waiting = rig.start("wait")
    proxy.wait_until_holding()
    assert not rig.north.has_table("brief")
    for process in (waiting, rig.roles["spoke n"]):
        process.kill()
    proxy.release()
    rig.source.query("alter table brief add more int")
    rig.start_role("spoke n")
    assert_follows(rig)


@kinds("oracle")
@pytest.mark.slow
def test_without_named_locks_ddl_waits_for_the_row_that_another_agent_holds(rig):
    replicate_to_north(rig)
    columns = rig.north.column_names("ITEM")
    with rig.north.postgres.session() as other:
        other.query(rig.target_cluster.translate("begin; insert into trailhub_ddl values ('hq', 0, 'lock')"))
        rig.source.query(REPLACE_QTY)
        wait_until(lambda: other.query("select from pg_locks where not granted "
                                       "and pg_backend_pid() = any (pg_blocking_pids(pid))"), "the agent waits")
        assert rig.north.column_names("ITEM") == columns
        other.query("rollback")
    assert_follows(rig)
