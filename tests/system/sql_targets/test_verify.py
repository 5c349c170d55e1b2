"""`verify` finds exactly what differs on a SQL target, and `--repair` writes only that."""
import pytest

from support.host import peak_memory_bytes
from system.commands.test_verify import findings, verify
from system.hints import follow_hint
from system.kinds import kinds
from system.rig import BY_ZONE, ITEMS, PINGS, ROLES

# More rows than the first pages hold, under keys whose parts repeat, and differ only in case or padding.
LINES = """create table line (code text, n numeric(30, 2), zone text, note text, primary key (code, n));
           insert into line select code, 1e20 + g / 100.0, 'n', 'x'
             from unnest(array['a', 'A', 'a ', 'é']) code, generate_series(1, 60) g;"""


def test_it_finds_exactly_what_was_tampered_with_and_repair_writes_only_that(rig):
    rig.define(ITEMS + PINGS + LINES + """insert into item values (9, 'n', null);
                                          insert into ping select 'n', g % 50 from generate_series(1, 150) g;""",
               item=BY_ZONE, ping=BY_ZONE, line=BY_ZONE)
    rig.replicate()
    assert verify(rig)["exact"]

    rig.north.script("""alter table item add note text; update item set note = 'ours';
                        delete from item where id = 1; update item set qty = 0 where id = 2;
                        insert into item values (3, 's', 30, null);
                        delete from ping where n = 1; insert into ping values ('n', 1), ('n', 2), (null, null);
                        update line set note = 'X' where code = 'a '""")
    report = verify(rig, expect=1)
    found = {("n", "public.item"): (1, 1, 1), ("n", "public.ping"): (2, 2, 0), ("n", "public.line"): (0, 0, 60)}
    assert findings(report) == {table: ("different", *counts) for table, counts in found.items()}
    samples = {table["table"]: table["samples"] for table in report["spokes"][0]["tables"]}
    assert samples["public.item"] == {"columns": ["id"], "missing": ["(1)"], "extra": ["(3)"], "changed": ["(2)"]}
    assert samples["public.ping"]["extra"] == ["(,)", "(n,2)"] and len(samples["public.line"]["changed"]) == 10

    assert findings(verify(rig, "--repair")) == {table: ("repaired", *counts) for table, counts in found.items()}
    assert rig.north.value("select note from item where id = 2") == "ours" and verify(rig)["exact"]

    rig.north.query("delete from item where id = 2")
    rig.source.query("update item set qty = 5")
    rig.wait_for_state("spokes", "n", "stopped")
    assert verify(rig, "--repair")["spokes"][0]["state"] == "repaired"
    rig.north.query("alter table item drop column note")
    rig.assert_exact()


@pytest.mark.slow
def test_repair_handles_swapped_unique_values_and_a_key_that_the_target_has_twice(rig):
    rig.define(ITEMS + "create table seat (id int primary key, n int not null unique);"
               "insert into seat values (1, 1), (2, 2)", item=BY_ZONE, seat={})
    rig.on_targets("create table item (id int, zone text, qty int)")
    rig.replicate()
    rig.north.script("""insert into item values (1, 'n', 99), (2, 'n', 20), (null, 'n', 0);
                        update seat set n = 0 where id = 1; update seat set n = 1 where id = 2;
                        update seat set n = 2 where id = 1""")
    assert findings(verify(rig, "--repair")) == {("n", "public.item"): ("repaired", 0, 3, 0),
                                                 ("n", "public.seat"): ("repaired", 0, 0, 2)}
    rig.assert_exact()


@kinds("sqlite")
def test_a_value_of_another_storage_class_is_a_difference(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.north.script("update item set zone = cast('n' as blob) where id = 1; update item set qty = '20x' where id = 2")
    assert findings(verify(rig, "--repair")) == {("n", "public.item"): ("repaired", 0, 0, 2)}
    rig.assert_exact()


@pytest.mark.slow
@kinds("sqlite")
def test_a_repair_that_a_trigger_undoes_is_rolled_back_and_reported(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.north.query("delete from item")
    rig.north.query("create trigger one after insert on item begin delete from item where id = 2; end")
    assert "the rows differ again once they are written" in rig.command("verify", "--repair", expect=1).stdout
    assert rig.north.value("select count(*) from item") == 0


@pytest.mark.in_ci("sqlite")
def test_a_row_that_the_target_cannot_hold_is_a_difference_which_repair_names(rig):
    rig.define("create table t (id int primary key, f float8); insert into t values (1, 1), (2, 2), (3, 3)",
               t={"on_error": "discard"})
    rig.replicate()
    rig.source.query("update t set f = 'NaN' where id = 2; insert into t values (4, 'NaN')")
    rig.wait()
    rig.north.query("delete from t where id = 1")
    if rig.north.kind == "sqlite":
        rig.north.query("insert into t values (4, 'NaN')")
    assert findings(verify(rig, "n", expect=1)) == {
        ("n", "public.t"): ("different", *((1, 0, 2) if rig.north.kind == "sqlite" else (2, 0, 1)))}
    output = rig.command("verify", "--repair", "n", expect=1).stdout
    assert "cannot hold the row (2): SQLSTATE 22003" in output and "change the value on the source" in output
    rig.source.query("update t set f = 0 where f = 'NaN'")
    rig.command("verify", "--repair")
    rig.assert_exact()


@pytest.mark.slow
@pytest.mark.optimised
@kinds("mariadb")
def test_memory_does_not_grow_with_large_values_that_come_after_small_ones(rig):
    rig.define("""create table memo (id int primary key, zone text, body text);
                  insert into memo select g, 'n', repeat('x', case when g > 1008 then 500000 end)
                      from generate_series(1, 1300) g;""", memo=BY_ZONE)
    rig.replicate(ROLES)
    before = peak_memory_bytes(rig.roles["spoke n"].pid)
    assert verify(rig)["exact"]
    assert peak_memory_bytes(rig.roles["spoke n"].pid) < before + (32 << 20)


@pytest.mark.slow
@kinds("mariadb")
def test_odd_values_that_the_site_has_stored_are_differences(rig):
    rig.define("""create table memo (id int primary key, body text); create table flags (bits bigint);
                  insert into memo select g, repeat('a', 5000) from generate_series(4090, 4100) g;
                  insert into flags values (1);""", memo={}, flags={})
    rig.on_targets("create table flags (bits bit(64))")
    rig.replicate()
    # A long text is read in pieces, each of which ends with a zero byte.
    rig.north.query("update memo set body = insert(body, id, 0, x'00')")
    assert findings(verify(rig, "--repair")) == {("n", "public.memo"): ("repaired", 0, 0, 11)}
    rig.north.query("update flags set bits = ~0")
    follow_hint(rig, rig.command("verify", "--repair", expect=1).stdout, start="copy the table again")
    rig.wait()
    assert verify(rig)["exact"]


@pytest.mark.slow
@kinds("mariadb")
def test_long_keys_that_differ_only_at_their_end_are_read_in_pages(rig):
    types = {"sorted": "varchar(768)"} | ({"hashed": "text"} if rig.north.kind == "mariadb" else {})
    collation = "utf8mb4_nopad_bin" if rig.north.kind == "mariadb" else "utf8mb4_0900_bin"
    for table, key_type in types.items():
        rig.define(f"""create table {table} (k text primary key, n int);
                       insert into {table} select repeat('😀', 700) || md5(g::text), g from generate_series(1, 400) g""",
                   **{table: {}})
        rig.on_targets(f"create table {table} (own int auto_increment primary key, n int, "
                       f"k {key_type} collate {collation} not null, unique (k))")
    rig.replicate()
    assert verify(rig)["exact"]


@pytest.mark.slow
def test_it_names_a_generated_column_that_it_does_not_compare(rig):
    if rig.source_version >= 18:
        pytest.skip("this source sends generated columns")
    rig.define("create table t (id int primary key, twice int generated always as (id * 2) stored);"
               "insert into t values (1)", t={})
    rig.on_targets("create table t (id int primary key, twice int generated always as (id * 3) stored)")
    rig.replicate()
    assert verify(rig)["spokes"][0]["tables"][0]["left_out"] == ["twice"]
