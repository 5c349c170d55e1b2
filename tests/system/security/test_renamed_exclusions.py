"""A column that is excluded, or that a map overwrites, reaches no site whatever is renamed."""
import re

import pytest

from support.host import wait_until
from system.rig import BY_ZONE
from system.apply.test_load import change_behind_the_first_snapshot

TABLES = """
create table t (id int primary key, note text, card text); insert into t values (1, 'a', 'sesame');
create table open (like t including all); insert into open values (1, 'a', 'plain');
create table p (id int primary key, note text, card text) partition by list (id);
create table p1 (card text, note text, id int not null); alter table p attach partition p1 for values in (1, 11);
insert into p values (1, 'a', 'sesame');
create table q (like p including all) partition by list (id); create table q0 partition of q for values in (0);
create schema other; create table other.t (like t including all);
"""
GUARDS = {"exclude": {"exclude": ["card"]}, "columns": {"columns": ["id", "note"]},
          "map": {"map": {"card": "md5(card)"}}, "constant": {"map": {"card": "'x'"}}}


def swap_columns(table):
    return f"alter table {table} rename card to spare; alter table {table} rename note to card; " \
           f"alter table {table} rename spare to note;"


def swap_names(kind, one, other):
    return f"alter {kind} {one} rename to spare; alter {kind} {other} rename to {one}; " \
           f"alter {kind} spare rename to {other};"


def touch(table):
    return f"update {table} set id = id + 10 where id = 1;"


CHANGES = {
    "column takes a name": ("alter table t drop note; alter table t rename card to note; alter table t add card text;"
                            + touch("t") + swap_columns("p") + touch("p")),
    "swap is undone": "".join(swap_columns(table) + touch(table) + swap_columns(table) for table in "tp"),
    "detached": "alter table p detach partition p1;" + swap_columns("p1") + touch("p1"),
    "attached again": ("alter table p detach partition p1;" + swap_columns("p1") + touch("p1") + swap_columns("p1")
                       + "alter table p attach partition p1 for values in (1, 11);"),
    "tables swap": (swap_names("table", "t", "open") + touch("open") + "alter table p detach partition p1;"
                    + "alter table q attach partition p1 for values in (1, 11);" + touch("q")),
    "schemas swap": swap_names("schema", "public", "other") + touch("other.t") + touch("other.p"),
    "wildcard": ("alter table t rename to u;" + touch("u") + "create table p2 partition of p for values in (2);"
                 + "insert into p values (2, 'a', 'sesame'); alter table p detach partition p2;"),
}


def configure(rig, guard, polls):
    if polls:
        rig.config["sources"]["hq"]["event_trigger"] = False
    rig.source.script(TABLES)
    rig.tables.update({"public.*": {}, "other.*": {}, "public.open": {}, "public.q": {},
                       "public.t": dict(GUARDS[guard]), "public.p": dict(GUARDS[guard])})
    del rig.config["spokes"]["s"]


def replicate(rig, guard, polls=False):
    configure(rig, guard, polls)
    rig.replicate()


def assert_kept_secret(rig, guard):
    """A map is the target's to evaluate, so its inputs are in the spoke's trail."""
    for table in rig.north.column("select relation::text from trailhub.tables where relation is not null"):
        assert "sesame" not in str(rig.north.query(f"table {table}")), table
    if "map" not in GUARDS[guard]:
        assert "sesame" not in rig.command("trail", "dump", "spoke", "n").stdout


def settle(rig):
    """Returns once the spoke has all that it will get, also if some table is left out."""
    rig.source.query("create table other.fence as select 1 as id")
    rig.wait(expect=None)
    wait_until(lambda: rig.north.has_table("other.fence"), "the last table is loaded")
    rig.wait(expect=None)


@pytest.mark.parametrize("polls", [False, True], ids=["trigger", "polling"])
@pytest.mark.parametrize("change, guard, mode", [
    *((change, *way) for change in CHANGES for way in [("exclude", "live"), ("map", "backlog")]),
    ("attached again", "exclude", "backlog"), ("column takes a name", "columns", "backlog"),
    ("tables swap", "columns", "backlog")])
@pytest.mark.each_in_ci
def test_no_rename_sends_a_guarded_column(rig, change, guard, mode, polls):
    replicate(rig, guard, polls)
    rig.deliver(CHANGES[change], mode)
    settle(rig)
    assert_kept_secret(rig, guard)


@pytest.mark.parametrize("polls", [False, True], ids=["trigger", "polling"])
def test_no_rename_between_prepare_and_the_first_start_sends_a_guarded_column(rig, polls):
    configure(rig, "exclude", polls)
    rig.prepare()
    rig.source.script(CHANGES["swap is undone"])
    rig.start_role("run")
    rig.wait()
    assert rig.north.query("table p") == rig.north.query("table t") == [(11, "a")]
    assert_kept_secret(rig, "exclude")


def test_no_rename_behind_a_disabled_trigger_sends_a_guarded_column(rig, mode):
    replicate(rig, "exclude")
    switch = "alter event trigger trailhub_ddl {0}; alter event trigger trailhub_drop {0};"
    rig.deliver(switch.format("disable") + CHANGES["column takes a name"] + switch.format("enable always"), mode)
    settle(rig)
    assert_kept_secret(rig, "exclude")


@pytest.mark.parametrize("change", ["column takes a name", "tables swap", "wildcard"])
def test_a_reset_while_capture_is_down_forgets_no_guard(rig, change):
    replicate(rig, "constant", polls=True)
    rig.roles["run"].stop()
    rig.source.script(CHANGES[change] + "create table if not exists t (like open)")
    if change == "wildcard":
        rig.command("prepare", "--reset", "hq")
    else:
        assert "was overwritten by `map`" in rig.command("prepare", "--reset", "hq", expect=2).output
    rig.start_role("run")
    settle(rig)
    assert_kept_secret(rig, "constant")


def edit_as_hinted(rig, table, message):
    entry = rig.tables.get(table)
    if f"give {table} an entry of its own" in message:
        entry = rig.tables[table] = dict(rig.tables["public.*"])
    if found := re.search(r"add (\w+) to exclude", message):
        entry["exclude"] = [*entry.get("exclude", []), found[1]]
    elif found := re.search(r"take (\w+) out of columns", message):
        entry["columns"] = [name for name in entry["columns"] if name != found[1]]
    else:
        column, expression, gone = re.search(r"in map, set (\w+) to `(.*)`(?: and remove (\w+))?", message).groups()
        entry["map"] = {name: text for name, text in entry.get("map", {}).items() if name != gone}
        entry["map"][column] = expression
    rig.reload()


@pytest.mark.parametrize("guard, change, table, row", [
    ("exclude", swap_columns("t"), "t", (11,)),
    ("columns", swap_columns("t"), "t", (11,)),
    ("exclude", swap_names("table", "t", "open"), "open", (11, "a")),
    ("map", "alter table t rename card to token;", "t", (11, "a", "c8dae1c50e092f3d877192fc555b1dcf")),
    ("constant", "alter table t rename card to token; alter table t add card text;", "t", (11, "a", "x", "x")),
    ("constant", swap_columns("t"), "t", (11, "x", "x")),
    ("constant", swap_names("table", "t", "open"), "open", (11, "a", "x")),
])
def test_doing_as_the_hint_says_sends_the_table_but_not_the_column(rig, guard, change, table, row):
    replicate(rig, guard)
    rig.source.script(change + touch(table))
    rig.wait(expect=1)
    edit_as_hinted(rig, f"public.{table}", rig.command("status", expect=1).stdout)
    rig.wait()
    assert rig.north.query(f"table {table}") == [row]
    assert_kept_secret(rig, guard)


def test_no_edit_that_misses_the_new_name_sends_a_renamed_column(rig):
    replicate(rig, "exclude")
    rig.source.script("alter table t rename card to token; alter table t rename to u")
    rig.wait(expect=1)
    del rig.tables["public.t"]
    rig.reload()
    rig.wait()
    for command in ("status", "check"):
        assert "public.u was under the entry public.t" in rig.command(command).stdout

    rig.tables["public.u"] = {}
    edit_as_hinted(rig, "public.u", rig.command("reload", expect=2).output)
    rig.wait()
    assert rig.north.query("table u") == [(1, "a")]
    assert_kept_secret(rig, "exclude")

    rig.tables["public.u"] = {}
    rig.reload()
    rig.wait()
    assert rig.north.query("table u") == [(1, "a", "sesame")]


def test_a_wildcard_that_loses_a_renamed_column_asks_for_an_entry(rig):
    rig.source.script("create table t (id int primary key, card text); insert into t values (1, 'sesame')")
    rig.tables["public.*"] = GUARDS["exclude"]
    rig.replicate()
    rig.source.script("alter table t rename card to token")
    rig.wait()
    rig.tables["public.*"] = {}
    edit_as_hinted(rig, "public.t", rig.command("reload", expect=2).output)
    rig.wait()
    assert_kept_secret(rig, "exclude")


def test_a_column_that_was_sent_on_purpose_may_be_renamed_afterwards(rig):
    rig.define("create table t (id int primary key, card text); insert into t values (1, 'c')", t=GUARDS["exclude"])
    rig.replicate()
    rig.tables["public.t"] = {}
    rig.reload()
    rig.wait()
    rig.source.script("alter table t rename card to token")
    rig.assert_exact()
    rig.command("check")


def test_an_excluded_generated_column_stays_so_when_it_becomes_a_plain_one(rig):
    rig.define("create table t (id int primary key, card text generated always as ('ses' || 'ame') stored);"
               "insert into t values (1)", t=GUARDS["exclude"])
    rig.replicate()
    rig.source.script("alter table t rename card to token; alter table t alter token drop expression;" + touch("t"))
    rig.wait()
    assert rig.north.query("table t") == [(11,)]


def test_without_the_trigger_only_a_former_partition_is_treated_as_one(rig):
    rig.config["sources"]["hq"]["event_trigger"] = False
    rig.source.script("""create table p (id int primary key, zone text) partition by list (id);
                         create table s (id int, body text) partition by list (id);
                         create table s1 partition of s for values in (1); insert into s values (1, 'sesame')""")
    rig.tables.update({"public.*": {}, "public.p": BY_ZONE, "public.s": {"skip": True}})
    rig.replicate()
    rig.deliver("""create table p2 partition of p for values in (2); insert into p values (2, 's');
                   alter table p detach partition p2; alter table s detach partition s1;
                   create table alike (like p including all); insert into alike values (1, 'n')""", "backlog")
    rig.wait()
    assert [name for name in ("p2", "s1", "alike") if rig.north.has_table(name)] == ["alike"]
    assert "public.p2 was under the entry public.p" in rig.command("status").stdout
    rig.tables["public.p2"] = BY_ZONE
    rig.reload()
    rig.wait()
    assert rig.south.query("table p2") == [(2, "s")]


def test_a_load_does_not_read_columns_that_have_swapped_names_since_its_snapshot(rig, proxy_to):
    rig.define(TABLES, t=GUARDS["exclude"])
    rig.tables["other.*"] = {}
    change_behind_the_first_snapshot(rig, proxy_to, swap_columns("t"))
    settle(rig)
    assert_kept_secret(rig, "exclude")


@pytest.mark.parametrize("guard, vacate, resets", [
    ("exclude", "drop card", False),
    pytest.param("exclude", "drop card", True, marks=pytest.mark.slow),
    pytest.param("exclude", "rename card to old", False, marks=pytest.mark.slow),
    pytest.param("constant", "drop card", False, marks=pytest.mark.slow)])
def test_without_the_trigger_a_new_column_that_may_have_had_a_guarded_name_is_not_sent(rig, guard, vacate, resets):
    replicate(rig, guard, polls=True)
    rig.roles["run"].stop()
    rig.source.script(f"""alter table t {vacate}; alter table t add card text; update t set card = 'sesame';
                          alter table t rename card to token; update t set note = 'b'; alter table p drop card""")
    if resets:
        rig.command("prepare", "--reset", "hq")
    rig.start_role("run")
    settle(rig)
    assert_kept_secret(rig, guard)
    if guard == "exclude":
        rig.source.script("alter table p add extra text default 'plain'; update p set note = 'b'")
        rig.wait()
        assert rig.north.query("table t") == [(1, "b")]
        assert rig.north.query("table p") == [(1, "b", "plain")]
        rig.tables["public.t"] = {"exclude": ["old"]} if "old" in vacate else {}
        assert "token was excluded as card" in rig.command("reload", expect=2).output
