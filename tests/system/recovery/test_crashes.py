"""Changes arrive exactly once and in whole transactions, whichever process is killed or directory is lost."""
import os
import random
import shutil

import pytest

from support.host import wait_until
from system.bank import auditing, open_bank, repeating, trading
from system.kinds import kinds, on_each_kind
from system.rig import BY_ZONE, PINGS, ROLES, is_filling, row_marks

SEED = int(os.environ.get("TRAILHUB_TEST_SEED", 1))
KILLS = int(os.environ.get("TRAILHUB_TEST_KILLS", 8))


@on_each_kind
@pytest.mark.parametrize("victim", ["capture hq", "hub", "spoke n", "run"])
@pytest.mark.in_ci("capture hq-postgres", "hub-postgres", "spoke n-postgres", "spoke n-sqlite", "spoke n-mariadb")
def test_kill_9_at_random_moments_loses_and_repeats_nothing(rig, victim):
    chance = random.Random(f"{SEED} {victim}")
    open_bank(rig)
    rig.use_small_segments(retain="0s")
    rig.replicate(["run"] if victim == "run" else ROLES)
    loaded = row_marks(rig.north, "charter")

    with auditing(rig):
        with trading(rig, SEED) as traffic:
            for kill in range(KILLS):
                # Every other kill hits a role that is streaming; the rest may hit one that is still recovering.
                if kill % 2 == 0:
                    rig.wait()
                traffic.wait_for(chance.randint(1, 120))
                assert rig.roles[victim].status is None
                rig.roles[victim].kill()
                traffic.wait_for(chance.randint(0, 40))
                rig.start_role(victim)
        rig.assert_exact()
    assert row_marks(rig.north, "charter") == loaded, "a reload may have hidden a lost change"


@on_each_kind
@pytest.mark.parametrize("victim", ["capture hq", "hub", "spoke n"])
@pytest.mark.in_ci("capture hq-postgres", "spoke n-postgres")
def test_kill_9_during_the_first_load_ends_exact(rig, target_kind, victim):
    rig.define(PINGS + "insert into ping select 'n', g from generate_series(1, 300000) g;", ping=BY_ZONE)
    if target_kind == "postgres":  # a new table is not visible there before the load commits
        rig.on_targets(PINGS)
    rig.prepare()
    rig.start_role(*ROLES)
    wait_until(lambda: is_filling(rig.north, "ping"), "rows are being loaded")
    rig.roles[victim].kill()
    rig.source.query("update ping set zone = 's' where n <= 10")
    rig.start_role(victim)
    rig.assert_exact()


@on_each_kind
@pytest.mark.parametrize("victim", ["capture hq", "hub", "spoke n"])
@pytest.mark.in_ci("capture hq-postgres", "hub-postgres", "spoke n-postgres")
def test_a_transaction_of_many_segments_is_whole_after_a_kill_in_its_middle(rig, victim):
    """It is sent again from its start, so the part that had arrived must be ignored. So must the part that was rolled
    back to a savepoint."""
    rows = 100_000
    rig.define("create table scan (zone text, digest text);", scan=BY_ZONE)
    rig.use_small_segments(retain="1h")
    rig.replicate(ROLES)
    has_begun = {"capture hq": lambda: len(rig.segments("capture")) > 2,
                 "hub": lambda: len(rig.segments("n")) > 2,
                 "spoke n": lambda: is_filling(rig.north, "scan")}[victim]

    def sees_all_or_nothing(session):
        assert session.value("select count(*) from scan") in (0, rows)

    with repeating(rig.north, sees_all_or_nothing, pause_seconds=0.05):
        rig.source.script(f"""begin;
                              insert into scan select 'n', md5(g::text) from generate_series(1, {rows}) g;
                              savepoint regret;
                              insert into scan select 'n', 'taken back' from generate_series(1, {rows // 10});
                              rollback to regret;
                              commit;""")
        wait_until(has_begun, "the transaction is under way")
        rig.roles[victim].kill()
        rig.start_role(victim)
        rig.assert_exact()


def crash_the_target_twice_under_traffic(rig):
    with trading(rig, SEED) as traffic:
        for _ in range(2):
            traffic.wait_for(400)
            rig.wait()
            rig.target_cluster.crash()
            rig.target_cluster.start()
    rig.assert_exact()


@pytest.mark.own_target(synchronous_commit="off", wal_writer_delay="10s")
def test_a_crash_of_the_target_that_loses_its_last_commits_is_replayed(rig):
    """The spoke must continue from the position that the target kept, and the hub must not have purged beyond it."""
    open_bank(rig)
    rig.use_small_segments(retain="0s")
    rig.replicate()
    rig.target_cluster.admin.query("checkpoint")
    loaded = row_marks(rig.north, "charter")
    crash_the_target_twice_under_traffic(rig)
    assert row_marks(rig.north, "charter") == loaded


@kinds("mariadb")
@pytest.mark.own_target
@pytest.mark.in_ci("mariadb")
@pytest.mark.slow
def test_a_killed_mariadb_server_loses_nothing(rig):
    open_bank(rig)
    rig.use_small_segments(retain="0s")
    rig.replicate()
    loaded = row_marks(rig.north, "charter")
    crash_the_target_twice_under_traffic(rig)
    assert row_marks(rig.north, "charter") == loaded


@kinds("mariadb")
@pytest.mark.own_target(innodb_flush_log_at_trx_commit=0)
@pytest.mark.slow
def test_a_killed_mariadb_server_that_loses_its_last_commits_ends_exact(rig):
    """A session cannot ask for durable commits there, so the tables may have to be copied again."""
    open_bank(rig)
    rig.use_small_segments(retain="0s")
    rig.replicate()
    crash_the_target_twice_under_traffic(rig)


@kinds("postgres", "mariadb")
@pytest.mark.in_ci("postgres")
def test_a_commit_that_completes_after_its_agent_died_is_not_applied_again(rig, proxy_to):
    """The next agent reads the position from before that commit, so its update of the position's row must fail."""
    open_bank(rig)
    proxy = proxy_to(rig.target_cluster.port)
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(proxy.port)
    rig.replicate(ROLES)
    with auditing(rig):
        with trading(rig, SEED) as traffic:
            traffic.wait_for(50)
            proxy.hold_at(rb"\bcommit\b")
            proxy.wait_until_holding()
            rig.roles["spoke n"].kill()
            connections = proxy.connections
            rig.start_role("spoke n")
            wait_until(lambda: proxy.connections > connections, "the next agent has connected")
            traffic.wait_for(200)
            proxy.release()
        rig.assert_exact()


@on_each_kind
@pytest.mark.in_ci("postgres", "sqlite")
def test_two_agents_for_one_spoke_repeat_nothing(rig):
    """Both may be sent the same transactions, and only one may commit them."""
    open_bank(rig)
    rig.replicate(ROLES)
    with auditing(rig):
        with trading(rig, SEED) as traffic:
            twin = rig.start("spoke", "n")
            traffic.wait_for(600)
            twin.kill()
            rig.roles["spoke n"].kill()
            rig.start_role("spoke n")
        rig.assert_exact()


@on_each_kind
@pytest.mark.parametrize("role, directory", [("hub", "hub"), ("capture hq", "capture")])
@pytest.mark.in_ci("hub-hub-postgres", "capture hq-capture-postgres")
def test_spokes_end_exact_after_a_directory_is_lost(rig, role, directory):
    open_bank(rig)
    rig.use_small_segments(retain="0s")
    rig.replicate(ROLES)
    with trading(rig, SEED) as traffic:
        # Spoke s is behind, so changes that it never got are lost with the directory.
        rig.roles["spoke s"].stop()
        traffic.wait_for(200)
        rig.wait("n")
        rig.roles[role].kill()
        shutil.rmtree(rig.data / directory)
        traffic.wait_for(50)
        rig.start_role(role, "spoke s")
        traffic.wait_for(50)
    rig.assert_exact()
