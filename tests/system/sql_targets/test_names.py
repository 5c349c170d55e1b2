"""Any name works on a SQL target, or is refused before a row is written."""
import pytest

from system.commands.test_check import check, found, messages, refusal
from system.hints import follow_hint
from system.kinds import kinds
from system.rig import BY_ZONE, ITEMS

ODD_COLUMNS = ['"select"', '"Group"', '"a b"', '"a`b"', '"it\'s"', '"what?"', '"{fn x}"', '"a\\"', '"-- a"', '"/*"',
               '"ж.ü"', '":a"', '"1"', '"{column}"', "rowid"]


@pytest.mark.in_ci("sqlite", "mariadb")
@kinds("sqlite", "mariadb", "oracle")
def test_reserved_words_and_odd_characters_work(rig, target_kind):
    odd = ODD_COLUMNS + ['"a""b"'] * (target_kind != "oracle")
    columns = ", ".join(f"{name} int default 1" for name in odd)
    keyed, keyless = 'public."order"', '"Our shop"."it\'s `a` {t}?\\"'
    rig.source.script(f"""create schema "Our shop";
                          create table {keyed} ("key" int primary key, {columns}); create table {keyless} ({columns});
                          create index on {keyed} ("what?", "a`b");
                          insert into {keyed} values (1), (2), (3); insert into {keyless} values (1), (1), (1), (2)""")
    rig.tables.update({keyed: {}, keyless: {}})
    assert check(rig)["errors"] == []
    rig.replicate()
    rig.source.script(f"""update {keyed} set "what?" = 2, "a\\" = null; delete from {keyed} where "key" = 2;
                          delete from {keyless} where ctid = '(0,1)';
                          update {keyless} set rowid = 7 where ctid = '(0,2)';
                          alter table {keyed} rename "it's" to "why?'"; alter table {keyless} add "?`" int default 4""")
    rig.assert_exact()
    rig.command("verify")
    assert rig.load_reasons() == {}
    assert ("ORDER" if target_kind == "oracle" else "order") in rig.north.table_names()


@pytest.mark.in_ci("mariadb")
def test_names_that_collide_or_cannot_be_had_are_refused_until_the_hints_are_followed(rig, target_kind):
    long = "s" * 40 + "." + "t" * 40
    reserved = {"sqlite": "public.sqlite_stat", "mariadb": long, "mysql": long}[target_kind]
    rig.source.script(f"""create schema a; create schema {'s' * 40};
                          create table a.b (id int primary key); create table a_b (id int primary key);
                          create table t (id int primary key); create table "T" (id int primary key);
                          create table trailhub_tables (id int primary key);
                          create table {reserved} (id int primary key);
                          create table twins (id int primary key, "ID" int); insert into a.b values (1);
                          insert into a_b values (2); insert into "T" values (3); insert into twins values (4, 5)""")
    renamed = ["a.b", 'public."T"', "public.trailhub_tables", reserved]
    rig.tables.update({name: {} for name in ["public.a_b", "public.t", "public.twins", *renamed]})
    errors = [error for error in found(refusal(rig, 1), "errors", "misfit") if error["spoke"] == "n"]
    assert len(errors) == 5
    for part in ['would have the name "a_b"', 'public."T"', "starts with trailhub_", f"cannot have {reserved}",
                 'the columns "id" and "ID" of public.twins']:
        assert part in messages(errors)
    assert sum("`target: public.NAME`" in error["remedies"][0] for error in errors) == 4

    for number, name in enumerate(renamed):
        rig.tables[name] = {"target": f"public.other_{number}"}
    rig.tables["public.twins"] = {"exclude": ['"ID"']}
    rig.replicate()
    assert [rig.north.column(f"select * from {name}") for name in ("other_0", "a_b", "other_1", "t", "twins")] == [
        [1], [2], [3], [], [4]]


@pytest.mark.in_ci("sqlite")
def test_a_table_of_another_source_keeps_its_name(rig):
    other = rig.new_database(rig.source_cluster, "other")
    other.script("create schema a; create table a.b (id int primary key); insert into a.b values (2)")
    rig.define("create table a_b (id int primary key); insert into a_b values (1)", a_b={})
    rig.replicate()
    rig.roles["run"].stop()
    rig.add_source("other", other, {"a.b": {}})
    assert 'a.b would have the name "a_b"' in messages(check(rig, "other", expect=1)["errors"])

    rig.config["spokes"]["n"]["load"] = "replace"
    rig.prepare_unseen("n", "s")
    rig.start_role("run")
    rig.wait_for_state("spokes", "n", "stopped")
    rig.wait_for_log("run", 'a.b would have the name "a_b"')
    rig.config["sources"]["other"]["tables"]["a.b"] = {"target": "public.second"}
    rig.restart()
    rig.wait()
    assert (rig.north.column("select id from a_b"), rig.north.column("select id from second")) == ([1], [2])


@pytest.mark.slow
def test_a_table_that_is_no_longer_replicated_keeps_its_name_until_it_is_dropped(rig):
    rig.define(ITEMS + """create table a_b (id int primary key); insert into a_b values (1); create schema a;
                          create table a.b (id int primary key); insert into a.b values (2)""", item=BY_ZONE, a_b={})
    rig.replicate()
    del rig.tables["public.a_b"]
    rig.reload()
    rig.wait()
    rig.tables["a.b"] = {}
    rig.reload()
    rig.wait_for_state("spokes", "n", "stopped")
    assert rig.north.column("select id from a_b") == [1]
    for spoke in rig.spokes.values():
        follow_hint(rig, rig.command("check", expect=1).stdout, spoke, start="DROP TABLE")
    assert check(rig)["errors"] == []
    rig.assert_exact()


@pytest.mark.slow
def test_a_table_may_be_renamed_to_a_name_that_differs_only_in_case(rig):
    rig.define(ITEMS, **{"*": {}})
    rig.replicate()
    rig.roles["run"].stop()
    rig.source.script('alter table item rename to "Item"; delete from "Item" where id > 1')
    assert check(rig)["errors"] == []
    rig.start_role("run")
    rig.wait()
    assert "Item" in rig.north.table_names() and rig.north.column('select id from "Item"') == [1]


@pytest.mark.in_ci("sqlite")
def test_a_running_spoke_goes_on_once_a_refused_name_is_fixed(rig):
    def fix(change, refusal, settings):
        rig.source.script(change)
        rig.wait_for_log("run", refusal)
        rig.tables.update(settings)
        rig.reload()
        rig.wait()

    rig.define(ITEMS, **{"*": {}})
    rig.replicate()
    fix('create table "ITEM" (id int primary key); insert into "ITEM" values (7)', 'would have the name "ITEM"',
        {'public."ITEM"': {"target": "public.second"}})
    fix('alter table item add "QTY" int; update item set qty = 1', 'the columns "qty" and "QTY" of public.item',
        {"public.item": {"exclude": ['"QTY"']}})
    rig.source.query("create table third as select 8 as id")
    rig.wait()
    fix("alter table third rename to trailhub_third", "starts with trailhub_",
        {"public.trailhub_third": {"target": "public.fourth"}})
    assert rig.north.query("select * from second, fourth") == [(7, 8)]
    assert rig.north.column("select qty from item") == [1] * 4


@pytest.mark.slow
@kinds("sqlite")
def test_a_table_without_a_key_needs_one_name_for_the_row_id(rig):
    rig.define("create table t (rowid int, _rowid_ int, oid int); insert into t values (1, 1, 1), (1, 1, 1)", t={})
    assert "its columns hide every name of the row ID" in messages(refusal(rig, 1)["errors"])
    rig.source.query("alter table t rename rowid to other")
    rig.replicate()
    rig.source.query("delete from t where ctid = '(0,1)'")
    rig.assert_exact()
