"""Parallel apply: several connections write at once, and commit in the source's order."""
import pytest

from support.host import wait_until
from system.bank import auditing, open_bank, trading
from system.rig import BY_ZONE, ITEM_TABLE

FALLS_BACK = "goes on with one connection"
# A check fires for replicas too, and unlike a trigger leaves the changes free to collapse.
SLOW = "alter table {} add check (pg_sleep({}) is not null) not valid"
WRITERS = "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'"


def each(count, statements):
    """A transaction for each `n` from 1 to `count`."""
    return f"do $$ begin for n in 1..{count} loop {statements}; commit; end loop; end $$"


def start(rig, workers=4):
    rig.config["spokes"]["n"]["workers"] = workers
    rig.replicate()


def test_workers_write_at_once_and_a_reader_sees_the_sources_order(rig):
    rig.define(ITEM_TABLE + "insert into item values (0, 'n', 0)", item=BY_ZONE)
    start(rig)
    rig.north.query(SLOW.format("item", 0.002))
    rig.deliver(each(1500, "insert into item values (n, 'n', 0); update item set qty = n where id = 0"), "backlog")
    writers = set()

    def has_all():
        writers.add(rig.north.value(WRITERS))
        ((count, last, counted),) = rig.north.query("select count(*) - 1, max(id), max(qty) from item")
        assert count == last == counted
        return count == 1500

    wait_until(has_all, "all rows are there")
    assert max(writers) == 4
    rig.assert_exact()
    assert FALLS_BACK not in rig.roles["run"].stderr


@pytest.mark.parametrize("key", ["primary key (id)", "unique (id)", "check (true)"])
@pytest.mark.in_ci("primary key (id)", "check (true)")
def test_rows_that_several_batches_touch_keep_their_order(rig, key):
    rig.define(f"""create table t (id int, zone text, qty int, {key});
                   insert into t select g, 'n', 0 from generate_series(1, 400) g""", t=BY_ZONE)
    start(rig)
    rig.north.query(SLOW.format("t", 0.001))
    rig.deliver("select setseed(0.1);" + each(1500, """declare a int := random() * 500; b int := random() * 500; begin
        case n % 4 when 0 then delete from t where id = a;
                   when 1 then insert into t select a, 'n', n where not exists (select from t where id = a);
                   when 2 then update t set id = b where id = a and not exists (select from t where id = b);
                   else update t set qty = qty + 1, zone = (array['n', 'n', 's'])[b % 3 + 1] where id = a;
        end case; end"""), "backlog")
    rig.assert_exact()
    assert FALLS_BACK not in rig.roles["run"].stderr


def test_a_conflict_that_keys_do_not_show_falls_back_to_one_connection(rig):
    """The first batch is slow to reach a unique value. The second has written it meanwhile, and waits to commit."""
    rig.define("create table seat (id int primary key, zone text, number int unique)", seat=BY_ZONE)
    start(rig)
    rig.north.query("alter table seat add check (id <> 1 or pg_sleep(1) is not null)")
    rig.deliver("""insert into seat select g, 'n', g from generate_series(1, 5000) g;
                   begin; delete from seat where id = 5000;
                   insert into seat select g + 5000, 'n', g + 4999 from generate_series(1, 200) g; commit;
                   insert into seat values (0, 'n', 0)""", "backlog")
    rig.assert_exact()
    assert "blocks another session" in rig.roles["run"].stderr


def test_a_refused_change_stops_the_spoke_right_before_its_transaction(rig):
    rig.define(ITEM_TABLE, item=BY_ZONE)
    start(rig)
    rig.north.query("alter table item add constraint picky check (id <> 700)")
    rig.deliver(each(1000, "insert into item values (n, 'n', 0)"), "backlog")
    assert "id = 700" in rig.wait("n", expect=1).stderr
    assert rig.north.query("select count(*), max(id) from item") == [(699, 699)]
    rig.north.query("alter table item drop constraint picky")
    rig.assert_exact()


def test_a_change_that_overtakes_a_discard_is_remembered(rig):
    rig.define(ITEM_TABLE + "insert into item values (0, 'n', 0)", item=BY_ZONE)
    rig.config["spokes"]["n"]["on_error"] = "discard"
    start(rig)
    rig.north.query("alter table item add constraint picky check (qty <> 100)")
    rig.source.query("update item set qty = 100")
    rig.wait()
    rig.north.query("alter table item drop constraint picky")
    rig.deliver("update item set qty = 55;" + each(300, "insert into item values (n, 'n', 0)"), "backlog")
    wait_until(lambda: rig.north.value("select count(*) from item") == 301, "all rows are there")
    assert rig.north.column("select state from trailhub.discards") == ["overtaken"]


def test_a_key_that_may_be_null_is_seen_to_pass_from_one_row_to_another(rig):
    rig.define("""create table t (id int unique, zone text, qty int);
                  insert into t select g, 'n', 0 from generate_series(1, 600) g""", t=BY_ZONE)
    start(rig)
    rig.north.query(SLOW.format("t", 0.002))
    rig.deliver(each(600, "delete from t where id = n; insert into t select n - 30, 'n', 1 where n > 30"), "backlog")
    rig.assert_exact()
    assert FALLS_BACK not in rig.roles["run"].stderr


def test_schema_changes_truncates_and_triggers_keep_their_place(rig):
    rig.define(ITEM_TABLE + "create table note (id int primary key, zone text)", item=BY_ZONE, note=BY_ZONE)
    rig.north.script("""create table note (id int primary key, zone text); create table seen (items int);
        create function look() returns trigger language plpgsql as
        $$ begin insert into public.seen select count(*) from public.item; return new; end $$;
        create trigger look before insert on note for each row execute function look();
        alter table note enable always trigger look""")
    start(rig)
    rig.north.query(SLOW.format("item", 0.0005))
    fill = "insert into item values (n + {}, 'n', 0)".format
    rig.deliver(";".join([each(400, fill(0)), "truncate item", each(400, fill(0)), "insert into note values (1, 'n')",
                          each(400, fill(400)), "alter table item add more int default 1", each(400, fill(800))]),
                "backlog")
    rig.assert_exact()
    assert rig.north.column("table seen") == [400]


@pytest.mark.parametrize("pool_mode", ["transaction", "session"])
@pytest.mark.in_ci("transaction")
def test_a_pooler_with_too_few_connections_hangs_nothing(rig, pooler_to, pool_mode):
    pooler = pooler_to(rig.target_cluster, pool_mode=pool_mode, default_pool_size=2)
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(pooler.port)
    rig.define(ITEM_TABLE, item=BY_ZONE)
    start(rig)
    rig.deliver(each(1000, "insert into item values (n, 'n', 0)"), "backlog")
    rig.assert_exact()


def test_workers_can_be_changed_paused_and_killed_under_load(rig):
    open_bank(rig)
    start(rig, workers=1)
    rig.north.query(SLOW.format("entry", 0.002))
    rig.config["spokes"]["n"]["workers"] = 3
    with trading(rig, seed=1) as trader, auditing(rig):
        rig.reload()
        trader.wait_for(200)
        rig.command("pause", "n")
        position = rig.north.query("table trailhub.positions")
        trader.wait_for(600)
        assert rig.north.query("table trailhub.positions") == position
        rig.command("resume", "n")
        rig.roles["run"].kill()
        rig.start_role("run")
    rig.assert_exact()
