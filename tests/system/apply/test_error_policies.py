"""`on_error`, `skip` and `discards`."""
import json

import yaml

from support.docs import examples
from system.hints import follow_hint
from system.rig import BY_ZONE, ITEMS, PINGS, ROLES, noise, row_versions

SMALL = "alter table item add constraint small check (qty < 100)"


def discards(rig, *words, expect=0):
    return json.loads(rig.command("discards", "--json", *words, expect=expect).stdout)


def states(rig, spoke="n"):
    return [(each["operation"], each["sqlstate"], each["state"]) for each in discards(rig, spoke)["discards"]]


def diverged(rig):
    return rig.north.column("select label from trailhub.tables where diverged order by 1")


def test_a_discard_is_kept_with_its_cause_and_the_rest_of_its_transaction_is_applied(rig, mode):
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    rig.config["spokes"]["n"]["on_error"] = "discard"
    rig.replicate()
    rig.north.script(f"{SMALL}; delete from item where id = 2; insert into item values (5, 'n', 0);")
    rig.deliver("""begin; insert into ping values ('n', 1); update item set qty = 100 where id = 1;
                   update item set qty = 21 where id = 2; insert into item values (5, 'n', 50), (6, 'n', 60); commit;
                   insert into ping values ('n', 2);""", mode)
    rig.assert_exact("s")
    rig.wait()
    assert rig.north.query("select id, qty from item order by 1") == [(1, 10), (5, 0), (6, 60)]
    assert rig.north.column("select n from ping order by 1") == [1, 2]
    assert states(rig) == [("UPDATE", "23514", "open"), ("UPDATE", "02000", "open"), ("INSERT", "23505", "open")]
    first = discards(rig, "n", "--source", "hq")["discards"][0]
    assert (first["table"], first["new_row"]) == ("public.item", {"id": "1", "zone": "n", "qty": "100"})
    assert '"small"' in first["cause"] and diverged(rig) == ["public.item"] and states(rig, "s") == []

    rig.north.script("alter table item drop constraint small; delete from item where id = 5;")
    assert discards(rig, "--retry", "n", str(first["id"])) == {"applied": 1, "refused": 0, "overtaken": 0}
    assert discards(rig, "--retry", "n", expect=1) == {"applied": 1, "refused": 1, "overtaken": 0}
    rig.command("verify", expect=1)
    assert diverged(rig) == ["public.item"]
    follow_hint(rig, rig.command("discards", "n").stdout, start="to settle")
    assert (diverged(rig), states(rig)) == ([], [])
    assert discards(rig, "--retry", "n")["applied"] == 0
    rig.assert_exact()


def test_a_retry_never_puts_an_older_value_over_a_newer(rig, mode):
    rig.define(ITEMS, item={"on_error": {23: "discard", "missing_row": "discard"}})
    rig.replicate()
    rig.north.script(f"{SMALL}; delete from item where id = 3;")
    rig.deliver("""update item set qty = 100 where id in (1, 2); update item set qty = 10 where id = 1;
                   update item set qty = 200 where id = 2;
                   delete from item where id = 3; insert into item values (3, 'n', 3);""", mode)
    rig.wait()
    rig.north.query("alter table item drop constraint small, add note text")
    assert discards(rig, "--retry", "n", expect=1) == {"applied": 2, "refused": 0, "overtaken": 2}
    rig.assert_exact()
    rig.command("verify")
    assert diverged(rig) == [] and "0 of the 1" in rig.command("discards", "--retry", "n", "77", expect=1).stderr


def test_a_truncate_or_dropping_the_targets_table_closes_its_discards(rig):
    rig.define(ITEMS, item={"on_error": "discard"})
    rig.replicate()
    rig.north.query(SMALL)
    rig.source.script("insert into item values (5, 'n', 500); truncate item; insert into item values (6, 'n', 600);")
    rig.wait()
    assert [state for _, _, state in states(rig)] == ["overtaken", "open"]
    rig.north.query("drop table item")
    rig.assert_exact()
    assert states(rig) == []


def test_a_discard_commits_with_the_position_or_not_at_all(rig):
    rig.define(ITEMS, item=BY_ZONE | {"on_error": {"missing_row": "discard"}})
    rig.replicate(ROLES)
    rig.north.script(f"{SMALL}; delete from item where id = 1")
    rig.source.query("update item set qty = 0 where id = 1; update item set qty = 100 where id = 2")
    assert "SQLSTATE 23514" in rig.wait(expect=1).output
    assert states(rig) == [] and "can retry none" in rig.command("discards", "--retry", "n", expect=1).output

    rig.tables["public.item"]["on_error"]["23514"] = "discard"
    rig.reload()
    rig.wait()
    rig.roles["spoke n"].kill()
    assert "offline" in rig.command("discards", "n", expect=1).output
    rig.start_role("spoke n")
    rig.wait()
    assert len(states(rig)) == rig.north.value("select discards from trailhub.tables") == 2
    rig.north.query("alter table item drop constraint small")
    rig.command("resync", "n")
    assert (diverged(rig), states(rig)) == ([], [])


def test_overwrite_lets_the_source_win_row_by_row(rig, mode):
    rig.define(ITEMS + "insert into item values (7, 'n', 70), (8, 'n', 80), (9, 'n', 90);",
               item=BY_ZONE | {"on_error": "overwrite", "target": "public.stock",
                               "map": {"twice": "qty * 2", "origin": "'hq'"}})
    rig.replicate()
    rig.north.script("""alter table stock add note text; delete from stock where id in (1, 2, 7);
                        insert into stock values (5, 'x', 0, 0, '', 'ours'), (17, 'x', 0, 0, '', null);""")
    untouched = row_versions(rig.north, "stock", "id = 9")
    rig.deliver("""update item set qty = 11 where id = 1; delete from item where id = 2;
                   insert into item values (5, 'n', null); update item set id = 17 where id = 7;""", mode)
    rig.wait()
    assert rig.north.query("select id, zone, twice, note from stock where origin = 'hq' order by 1") == [
        (1, "n", 22, None), (5, "n", None, "ours"), (8, "n", 160, None), (9, "n", 180, None), (17, "n", 140, None)]
    assert row_versions(rig.north, "stock", "id = 9") == untouched and (diverged(rig), states(rig)) == ([], [])


def test_overwrite_loads_a_table_where_one_row_is_not_enough(rig):
    rig.define(PINGS + f"""create table memo (id int primary key, n int, body text);
                           create table tag (id int primary key, name text unique);
                           insert into memo values (1, 0, {noise(9000)}); insert into ping values ('n', 1);""",
               memo={}, tag={}, ping={})
    rig.config["spokes"]["n"]["on_error"] = "overwrite"
    rig.replicate()
    rig.north.script("delete from memo; update ping set n = 7; insert into tag values (9, 'a');")
    rig.source.query("update memo set n = 1; update ping set n = 2; insert into tag values (1, 'a')")
    rig.assert_exact()
    assert rig.roles["run"].stderr.count("one row is not enough") >= 3


def test_the_example_of_the_docs_sets_a_tables_policy_before_the_spokes(rig):
    example = yaml.safe_load(examples("docs/how-to/set-an-error-policy.md", "yaml")[0])
    rig.source.script("create table product (id int primary key, n int);"
                      "create table invoice (like product including all);"
                      "insert into product values (1, 0); insert into invoice values (1, 0);")
    rig.tables.update(example["sources"]["hq"]["tables"])
    rig.config["spokes"]["eu"] = rig.config["spokes"].pop("n") | example["spokes"]["eu"]
    rig.spokes["eu"] = rig.spokes.pop("n")
    rig.replicate()
    rig.north.script("delete from product; delete from invoice;"
                     "alter table invoice add constraint small check (n < 9);")
    rig.source.query("update product set n = 1; update invoice set n = 1; insert into invoice values (2, 9)")
    rig.wait()
    assert rig.north.query("table product") == [(1, 1)]
    rig.north.query("alter table invoice drop constraint small")
    listing, retry, _ = [rig.command(*line.split()[1:], expect=status).stdout for line, status in
                         zip(examples("docs/how-to/set-an-error-policy.md", "sh")[1].splitlines(), (0, 1, 0),
                             strict=True)]
    assert "matched no row (id = 1)" in listing and "1 applied, 1 refused again" in retry
    rig.assert_exact()
    rig.north.query("insert into invoice values (3, 0)")
    rig.source.query("insert into invoice values (3, 1)")
    assert "duplicate key" in rig.wait(expect=1).output


def test_what_a_trigger_raises_is_discarded_only_by_its_code(rig):
    rig.define(ITEMS, item={"where": "zone LIKE 'n%'", "on_error": "discard"})
    rig.replace_target("n", "encoding 'LATIN1' template template0")
    rig.replicate()
    rig.north.script("""create function veto() returns trigger language plpgsql as
                        'begin if new.qty < 0 then raise ''no''; end if; return new; end';
                        create trigger veto before insert on item for each row execute function veto();
                        alter table item enable always trigger veto;""")
    rig.wait()
    rig.source.query("insert into item values (5, 'n', -1), (6, 'n', 1)")
    assert "SQLSTATE P0001" in rig.wait(expect=1).output
    rig.tables["public.item"]["on_error"] = {"p0": "discard", "default": "discard"}
    rig.reload()
    rig.source.query("insert into item values (7, 'n€', 1)")
    rig.wait()
    assert states(rig) == [("INSERT", "P0001", "open"), ("INSERT", "22P05", "open")]
    assert discards(rig, "n")["discards"][1]["new_row"]["zone"] == "n€"


def test_skip_skips_only_the_transaction_that_a_spoke_stopped_on(rig):
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    rig.replicate()
    assert "has not stopped" in rig.command("skip", "n", expect=1).output
    assert "is not one of the spokes" in rig.command("skip", "x", expect=2).output
    rig.north.query(SMALL)
    rig.deliver("""insert into ping values ('n', 1);
                   begin; insert into ping values ('n', 2); update item set qty = 100 where id = 1;
                   delete from item where id = 2; commit;
                   insert into item values (5, 'n', 500); insert into ping values ('n', 3);""", "backlog")
    assert "trailhub skip n" in rig.wait(expect=1).output
    first = rig.command("skip", "n", expect=1)
    assert "(id = 1)" in first.stdout and "(id = 5)" in first.stderr
    follow_hint(rig, first.stderr, start="or skip")
    assert rig.north.column("select n from ping order by 1") == [1, 3]
    assert rig.north.query("select id, qty from item order by 1") == [(1, 10), (2, 20)]
    assert [change for change, _, _ in states(rig)] == ["INSERT", "UPDATE", "DELETE", "INSERT"]
    assert diverged(rig) == ["public.item", "public.ping"]

    rig.north.query("alter table item drop constraint small")
    follow_hint(rig, rig.command("discards", "n").stdout, start="fix the target")
    rig.assert_exact()


def test_a_spoke_that_stopped_on_no_change_skips_nothing(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.north.query("create view v as table item")
    rig.source.query("alter table item drop qty")
    rig.wait("n", expect=1)
    assert "has not stopped on a change" in rig.command("skip", "n", expect=1).output
