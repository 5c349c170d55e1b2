"""`on_error`, `skip` and `discards`."""
import json
from datetime import datetime, timedelta, timezone

import pytest

from system.hints import follow_hint
from system.kinds import kinds
from system.rig import BY_ZONE, ITEMS, PINGS, noise, row_marks

ONE_OF_EACH = "create unique index one_of_each on item (qty)"


@pytest.fixture(autouse=True)
def one_spoke(rig):
    del rig.config["spokes"]["s"], rig.spokes["s"]


def discards(rig, *words, expect=0):
    return json.loads(rig.command("discards", "--json", *words, expect=expect).stdout)


def states(rig):
    return [(each["operation"], each["sqlstate"], each["state"]) for each in discards(rig, "n")["discards"]]


def diverged(rig):
    return rig.north.column("select label from trailhub_tables where diverged = 1 order by 1")


def allow_duplicates(rig):
    rig.north.query("drop index one_of_each" + " on item" * (rig.north.kind in ("mariadb", "mysql")))


@kinds("sqlite", "mariadb", "oracle")
@pytest.mark.in_ci("sqlite", "mariadb")
def test_a_discard_is_kept_with_its_cause_and_can_be_retried_or_settled(rig):
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    rig.config["spokes"]["n"]["on_error"] = "discard"
    rig.replicate()
    rig.north.script(f"{ONE_OF_EACH}; delete from item where id = 2; insert into item values (5, 'n', 0);")
    rig.source.script("""begin; insert into ping values ('n', 1); update item set qty = 0 where id = 1;
                         update item set qty = 21 where id = 2; insert into item values (5, 'n', 50), (6, 'n', 60);
                         commit; insert into ping values ('n', 2);""")
    rig.wait()
    assert rig.north.query("select id, qty from item order by 1") == [(1, 10), (5, 0), (6, 60)]
    assert rig.north.column("select n from ping order by 1") == [1, 2]
    assert states(rig) == [("UPDATE", "23505", "open"), ("UPDATE", "02000", "open"), ("INSERT", "23505", "open")]
    first = discards(rig, "n")["discards"][0]
    assert (first["table"], first["new_row"]) == ("public.item", {"id": "1", "zone": "n", "qty": "0"})
    assert abs(datetime.fromisoformat(first["time"]) - datetime.now(timezone.utc)) < timedelta(minutes=10)
    assert "(id = 1)" in first["cause"] and diverged(rig) == ["public.item"]

    rig.north.query("delete from item where id = 5")
    assert discards(rig, "--retry", "n", str(first["id"])) == {"applied": 1, "refused": 0, "overtaken": 0}
    assert discards(rig, "--retry", "n", expect=1) == {"applied": 1, "refused": 1, "overtaken": 0}
    assert [state for _, _, state in states(rig)] == ["retried", "open", "retried"]
    follow_hint(rig, rig.command("discards", "n").stdout, start="to settle")
    assert (diverged(rig), states(rig)) == ([], [])
    rig.assert_exact()

    rig.north.script("delete from trailhub_discards where state = 'settled'; delete from item where id = 6")
    rig.source.query("delete from item where id = 6")
    rig.wait()
    assert [each["id"] > first["id"] + 2 for each in discards(rig, "n")["discards"]] == [True]


@kinds("sqlite", "mariadb", "oracle")
@pytest.mark.in_ci("mariadb")
def test_later_changes_overtake_discards_which_follow_their_table(rig):
    rig.define(ITEMS + "insert into item select n, 'n', n from generate_series(100, 599) n")
    rig.tables["public.*"] = {"on_error": "discard"}
    rig.replicate()
    rig.north.script("create table kept as select * from item where id >= 100; delete from item where id >= 100")
    rig.source.query("update item set qty = 1 where id >= 100")
    rig.wait()
    rig.north.query("insert into item select * from kept")
    rig.source.query("update item set qty = 2 where id >= 150")
    rig.wait()
    listed = discards(rig, "n")["discards"]
    assert sorted(int(each["new_row"]["id"]) for each in listed if each["state"] == "open") == list(range(100, 150))
    assert discards(rig, "--retry", "n", *(str(each["id"]) for each in listed), expect=1) == {
        "applied": 50, "refused": 0, "overtaken": 450}
    rig.assert_exact()

    rig.source.query("alter table item rename to article")
    rig.wait()
    assert {each["table"] for each in discards(rig, "n")["discards"]} == {"public.article"} == set(diverged(rig))


@pytest.mark.slow
def test_a_truncate_or_dropping_the_targets_table_closes_its_discards(rig):
    rig.define(ITEMS, item={"on_error": "discard"})
    rig.replicate()
    rig.north.query(ONE_OF_EACH)
    rig.source.script("insert into item values (5, 'n', 10); truncate item;"
                      "insert into item values (6, 'n', 1), (7, 'n', 1);")
    rig.wait()
    assert [state for _, _, state in states(rig)] == ["overtaken", "open"]
    rig.north.query("drop table item")
    rig.source.query("delete from item where id = 6")
    rig.assert_exact()
    assert states(rig) == []


@kinds("sqlite", "mariadb", "oracle")
@pytest.mark.in_ci("sqlite")
def test_a_stop_keeps_no_discard_and_skip_keeps_the_whole_transaction(rig):
    rig.define(ITEMS + "alter table item add note text", item=BY_ZONE | {"on_error": {"missing_row": "discard"}})
    rig.replicate()
    rig.north.script(f"{ONE_OF_EACH}; delete from item where id = 1")
    rig.source.query("update item set qty = 0 where id = 1;"
                     f"insert into item values (5, 'n', 20, '\U0001f600' || {noise(200_000)})")
    assert "SQLSTATE 23505" in rig.wait(expect=1).output and states(rig) == []

    rig.command("skip", "n")
    assert [(operation, state) for operation, _, state in states(rig)] == [("UPDATE", "open"), ("INSERT", "open")]
    assert rig.north.value("select discards from trailhub_tables") == 2
    allow_duplicates(rig)
    rig.north.query("insert into item values (1, 'n', 10, null)")
    assert discards(rig, "--retry", "n")["applied"] == 2
    rig.assert_exact()


@pytest.mark.slow
def test_overwrite_lets_the_source_win_row_by_row(rig):
    rig.define(ITEMS + "insert into item values (7, 'n', 70), (9, 'n', 90);", item=BY_ZONE | {"on_error": "overwrite"})
    rig.replicate()
    rig.north.script("delete from item where id in (1, 2, 7); insert into item values (5, 'x', 0), (17, 'x', 0);")
    untouched = row_marks(rig.north, "item", "id = 9")
    rig.source.script("""update item set qty = 11 where id = 1; delete from item where id = 2;
                         insert into item values (5, 'n', null); update item set id = 17 where id = 7;""")
    rig.assert_exact()
    assert row_marks(rig.north, "item", "id = 9") == untouched and (diverged(rig), states(rig)) == ([], [])
