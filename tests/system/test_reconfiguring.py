"""A restart on a changed file loads the tables concerned, and only those."""
import pytest

from system.rig import BY_ZONE, ITEMS, PINGS, row_versions


@pytest.fixture(autouse=True)
def shop(rig):
    rig.define(ITEMS + "create table tariff (id int primary key); insert into tariff values (1);",
               item=BY_ZONE, tariff={})


def test_a_changed_rule_reloads_its_table(rig):
    rig.replicate()
    untouched = row_versions(rig.north, "tariff")
    rig.tables["public.item"] = {"where": "id % 2 = spoke.shard"}
    rig.restart()
    rig.assert_exact()
    assert row_versions(rig.north, "tariff") == untouched


def test_changed_vars_reload_that_spoke_only(rig):
    rig.replicate()
    untouched = row_versions(rig.south, "item")
    rig.config["spokes"]["n"]["vars"]["zone"] = "s"
    rig.deliver("update item set qty = 0 where zone = 'n';", "backlog")
    rig.assert_exact()
    assert row_versions(rig.south, "item") == untouched


def test_a_new_spoke_is_loaded(rig):
    rig.replicate()
    untouched = row_versions(rig.north, "item")
    rig.source.query("insert into item values (5, 'e', 50)")
    rig.add_spoke("e", rig.new_database(rig.target_cluster, "e"), {"zone": "e"})
    rig.restart()
    rig.assert_exact()
    assert row_versions(rig.north, "item") == untouched


def test_a_spoke_that_was_taken_out_and_put_back_catches_up(rig):
    rig.replicate()
    south = rig.config["spokes"].pop("s")
    rig.deliver("update item set zone = 's' where id = 1;", "backlog")
    rig.assert_exact("n")
    assert list(rig.status().spokes) == ["n"]

    rig.config["spokes"]["s"] = south
    rig.restart()
    rig.assert_exact()


def test_a_table_added_to_the_file_is_loaded(rig):
    rig.replicate()
    untouched = row_versions(rig.north, "item")
    rig.define(PINGS + "insert into ping values ('n', 1);", ping=BY_ZONE)
    rig.command("prepare")
    rig.deliver("insert into ping values ('n', 2), ('s', 3);", "backlog")
    rig.assert_exact()
    assert row_versions(rig.north, "item") == untouched


def test_a_table_taken_out_of_the_file_keeps_its_rows_and_status_says_so(rig):
    rig.replicate()
    del rig.tables["public.tariff"]
    rig.restart()
    rig.wait()
    rig.source.query("insert into tariff values (2)")
    rig.assert_exact()
    assert rig.north.column("select id from tariff") == [1]
    assert rig.status().spokes["n"]["sources"][0]["retired"] == ["public.tariff"]

    rig.tables["public.tariff"] = {}
    rig.restart()
    rig.assert_exact()


def test_a_new_table_under_a_wildcard_asks_for_prepare_and_then_loads_by_itself(rig):
    rig.tables["public.*"] = BY_ZONE
    rig.replicate()
    rig.source.script(PINGS + "insert into ping values ('n', 1);")
    for message in (rig.wait(expect=1).output, rig.command("status", expect=1).output):
        assert "public.ping" in message and "prepare" in message

    rig.command("prepare")
    rig.source.query("insert into ping values ('s', 2)")
    rig.assert_exact()


def test_a_skipped_table_stays_at_the_source(rig):
    rig.define(PINGS, ping={"skip": True})
    rig.tables["public.*"] = {}
    rig.replicate()
    rig.source.script("insert into ping values ('n', 1); update ping set n = 2;")
    rig.assert_exact()
    assert not rig.north.has_table("ping")


def test_two_sources_feed_one_spoke(rig):
    depot = rig.new_database(rig.source_cluster, "depot")
    depot.script(PINGS + "insert into ping values ('n', 1), ('s', 2);")
    rig.add_source("depot", depot, {"public.ping": BY_ZONE})
    rig.replicate()
    rig.assert_exact()

    depot.query("update ping set zone = 's'")
    rig.deliver("update item set zone = 'n';", "backlog")
    depot.query("insert into ping values ('n', 3)")
    rig.assert_exact()
    assert rig.north.column("select source from trailhub.positions order by 1") == ["depot", "hq"]
