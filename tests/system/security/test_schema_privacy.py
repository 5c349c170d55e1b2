"""Rules and excluded columns hold through schema changes."""
import shutil

import pytest

from support.host import wait_until
from system.rig import BY_ZONE, ITEMS
from system.schemas import replicate_items

CARDS = """
create table t (id int primary key, card text, note text); insert into t values (1, 'sesame', 'a');
create table p (id int primary key, card text) partition by list (id); create table p1 partition of p default;
insert into p values (1, 'sesame');
create schema open; create table open.o (id int primary key, card text);
"""
HIDDEN = {"exclude": ["card"]}


def test_an_excluded_column_stays_excluded_when_it_is_renamed(rig, mode):
    rig.define("create table t (id int primary key, card text, note text); insert into t values (1, 'sesame', 'a')",
               t={"exclude": ["card"]})
    rig.replicate()
    rig.deliver("""alter table t rename card to token; update t set token = 'sesame 2', note = 'b';
                   alter table t add n int default 1; alter table t alter n type int using 2""", mode)
    rig.wait()
    rig.restart()
    rig.command("resync", "n")
    assert rig.north.query("table t") == [(1, "b", 2)]
    assert "sesame" not in rig.command("trail", "dump", "spoke", "n").stdout


@pytest.mark.parametrize("settings, change, fixed, key", [
    (BY_ZONE, "rename zone to area", {"where": "area = spoke.zone"}, "where"),
    (BY_ZONE, "drop zone", {}, "where"),
    ({"key": ["id"]}, "rename id to number", {"key": ["number"]}, "key"),
    ({"map": {"twice": "qty * 2", "id": "id"}}, "rename qty to amount", {}, "twice"),
], ids=["rule", "rule-dropped", "key", "map"])
def test_a_table_waits_for_the_configuration_if_that_names_a_column_which_is_gone(rig, settings, change, fixed, key):
    rig.define(ITEMS + "create table other (id int primary key)", item=settings, other={})
    rig.replicate()
    rig.source.script(f"alter table item {change}; delete from item where ctid = '(0,1)'; insert into other values (1)")
    rig.wait(expect=1)
    (line,) = [number for number, text in enumerate(rig.config_path.read_text().splitlines(), 1)
               if text.strip().startswith(f"{key}:")]
    assert f"trailhub.yaml:{line}:" in rig.command("status", expect=1).stdout
    rig.tables["public.item"] = fixed
    rig.reload()
    rig.assert_exact()


def test_a_table_that_is_named_exactly_waits_for_the_configuration_when_it_is_renamed(rig):
    replicate_items(rig)
    rig.source.script("alter table item rename to article; update article set zone = 's'")
    assert "has no table public.item" in rig.wait(expect=1).stderr
    assert rig.north.column("select id from item order by 1") == [1, 2]
    rig.tables["public.article"] = rig.tables.pop("public.item")
    rig.reload()
    rig.assert_exact()


def test_a_new_table_without_the_routing_column_goes_to_no_spoke(rig):
    replicate_items(rig, wildcard=True)
    rig.source.script("create table scratch (id int); insert into scratch values (1); update scratch set id = 2")
    rig.wait()
    assert "public.scratch" in rig.command("status").stdout and not rig.north.has_table("scratch")
    rig.source.query("alter table scratch add zone text default 'n'")
    rig.assert_exact()
    assert "public.scratch" not in rig.command("status").stdout


@pytest.mark.parametrize("tables, changes", [
    ({"public.*": {}, "public.t": HIDDEN, "public.p": HIDDEN}, ["alter table t rename to u"]),
    ({"public.*": {}, "public.t": HIDDEN, "public.p": HIDDEN}, ["alter table p detach partition p1"]),
    ({"public.*": {}, "public.t": {"skip": True}, "public.p": HIDDEN}, ["alter table t rename to u"]),
    ({"public.*": HIDDEN, "open.*": {}}, ["alter table t set schema open"]),
    ({"public.t": HIDDEN}, ["alter table t rename card to token", "alter table t rename to u",
                            "alter table u rename to t; alter table t add card text"]),
    ({"public.t": {"columns": ["id", "note"]}}, ["alter table t drop note; alter table t rename card to note"]),
], ids=["renamed", "detached", "skipped", "moved", "away and back", "listed name"])
@pytest.mark.each_in_ci
def test_no_rename_uncovers_what_an_entry_has_guarded(rig, tables, changes):
    rig.source.script(CARDS)
    rig.tables.update(tables)
    rig.replicate()
    for change in changes:
        rig.source.query(change)
        rig.wait(expect=None)
    rig.restart()
    rig.wait(expect=None)
    assert "trailhub.yaml:" in rig.command("status", expect=None).stdout
    for table in rig.north.column("select relation::text from trailhub.tables"):
        assert "sesame" not in str(rig.north.query(f"table {table}"))
    assert "copied" not in rig.roles["run"].stderr


def test_a_table_that_was_held_back_is_sent_once_the_configuration_names_it(rig):
    rig.source.script(CARDS)
    rig.tables.update({"public.*": {}, "public.p": HIDDEN})
    rig.replicate()
    rig.source.query("alter table p detach partition p1")
    rig.wait()
    rig.tables["public.p1"] = {}
    assert "add card to exclude" in rig.command("reload", expect=2).output
    rig.tables["public.p1"] = HIDDEN
    rig.reload()
    rig.wait()
    assert rig.north.query("table p1") == [(1,)]


def assert_nothing_uncovered(rig):
    rig.wait(expect=None)
    for table in rig.north.column("select relation::text from trailhub.tables where relation is not null"):
        assert "sesame" not in str(rig.north.query(f"table {table}"))


@pytest.mark.parametrize("loss", ["reset", "directory"])
def test_what_was_guarded_stays_so_without_captures_trail(rig, loss):
    rig.source.script(CARDS + "create table c (like t including all); insert into c table t")
    rig.tables.update({"public.*": {}, "public.p": HIDDEN, "public.t": HIDDEN, "public.c": HIDDEN})
    rig.replicate()
    rig.source.script("alter table p detach partition p1; alter table t rename to u; create table t (like u);"
                      "alter table c rename card to token; alter table c add card text")
    rig.wait(expect=None)
    rig.roles["run"].stop()
    if loss == "reset":
        assert "token was excluded" in rig.command("prepare", "--reset", "hq", expect=2).output
        rig.source.query("alter table c drop card")
        rig.command("prepare", "--reset", "hq")
    else:
        shutil.rmtree(rig.data / "capture")
    rig.source.query("create table later as select 1 as id")
    rig.start_role("run")
    wait_until(lambda: rig.north.has_table("later"), "the new epoch is loaded")
    assert_nothing_uncovered(rig)
    status = rig.command("status", expect=None).stdout
    assert "public.p1 was under" in status and "public.u was under" in status
    assert ("token was excluded" in status) == (loss == "directory")


def test_a_partition_that_capture_never_saw_attached_is_held_back(rig):
    rig.source.script(CARDS)
    rig.tables.update({"public.*": {}, "public.p": HIDDEN, "public.t": HIDDEN})
    rig.prepare()
    rig.source.script("""alter table p detach partition p1; create table p2 partition of p default;
                         insert into p values (2, 'sesame'); alter table p detach partition p2""")
    rig.start_role("run")
    rig.wait()
    assert_nothing_uncovered(rig)
