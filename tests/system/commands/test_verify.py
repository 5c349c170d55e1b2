"""`verify` finds exactly what differs, and `--repair` writes only that."""
import json
import shutil

import pytest

from support.host import wait_until
from system.bank import auditing, open_bank, trading
from system.hints import follow_hint
from system.rig import BY_ZONE, ITEMS, PINGS, ROLES, noise, row_versions

TAMPERING = """delete from item where id = 1; update item set qty = 0 where id = 2;
               insert into item values (3, 's', 30);
               delete from ping where ctid = (select min(ctid) from ping where n = 1);
               insert into ping values ('n', 2), ('n', 2);"""


@pytest.fixture(autouse=True)
def shop(rig):
    rig.define(ITEMS + PINGS + """insert into item values (9, 'n', null);
                                  insert into ping values ('n', 1), ('n', 1), ('n', 1), ('n', 2), ('s', null);""",
               item=BY_ZONE, ping=BY_ZONE)


def verify(rig, *words, expect=0):
    return json.loads(rig.command("verify", "--json", *words, expect=expect).stdout)


def findings(report):
    """What is not equal, by spoke and table."""
    return {(spoke["name"], table["table"]): tuple(table.get(key) for key in ("state", "missing", "extra", "changed"))
            for spoke in report["spokes"] for table in spoke["tables"] if table["state"] != "equal"}


def test_it_finds_exactly_what_was_tampered_with_and_repair_writes_only_that(rig):
    rig.replicate()
    record = verify(rig)
    north = record["spokes"][0]
    assert record["exact"] and record["time"].endswith("Z") and north["vars"]["zones"] == ["n", "ne"]
    assert north["tables"][0].items() >= {"source": "hq", "table": "public.item", "rule": "zone = spoke.zone",
                                          "rows": 3, "missing": 0}.items()
    assert len({(table["position"], table["time"]) for spoke in record["spokes"] for table in spoke["tables"]}) == 1
    assert north["tables"][0]["time"][:4] == record["time"][:4]

    rig.north.script("alter table item add note text; update item set note = 'ours';" + TAMPERING)
    untouched = [row_versions(rig.north, "item", "id = 9"), row_versions(rig.south, "item")]
    report = verify(rig, expect=1)
    assert findings(report) == {("n", "public.item"): ("different", 1, 1, 1),
                                ("n", "public.ping"): ("different", 1, 2, 0)}
    assert report["spokes"][0]["tables"][0]["samples"] == {"columns": ["id"], "missing": ["(1)"], "extra": ["(3)"],
                                                           "changed": ["(2)"]}
    text = rig.command("verify", expect=1).stdout
    assert "spoke n, public.ping: extra (zone, n) = (n,2), (n,2)" in text and "verify --repair" in text
    assert verify(rig, "s")["exact"]

    assert findings(verify(rig, "--repair")) == {("n", "public.item"): ("repaired", 1, 1, 1),
                                                 ("n", "public.ping"): ("repaired", 1, 2, 0)}
    rig.assert_exact()
    assert [row_versions(rig.north, "item", "id = 9"), row_versions(rig.south, "item")] == untouched
    assert rig.north.value("select note from item where id = 2") == "ours" and findings(verify(rig)) == {}


def test_it_reads_and_repairs_only_the_tables_that_are_named(rig):
    def compared(*words, expect=0):
        scans = len(rig.copied_tables())
        report = verify(rig, *words, expect=expect)
        return ([(spoke["name"], table["table"], table["state"]) for spoke in report["spokes"]
                 for table in spoke["tables"]], rig.copied_tables()[scans:])

    rig.define("create table part (id int primary key, item int references item); insert into part values (1, 1);",
               part={"follow": "public.item"})
    rig.config["spokes"]["s.example"] = rig.config["spokes"].pop("s")
    rig.replicate()
    rig.north.script(TAMPERING)
    assert compared("public.ping", expect=1) == (
        [("n", "public.ping", "different"), ("s.example", "public.ping", "equal")], ["public.ping"])
    assert compared("n", "public.part") == ([("n", "public.part", "equal")], ["public.item", "public.part"])
    assert compared("--repair", "PUBLIC.Ping", "n")[0] == [("n", "public.ping", "repaired")]
    assert rig.north.value("select qty from item where id = 2") == 0 and len(compared("s.example")[0]) == 3
    for name, said in (("public.other", "is not replicated"), ("public.*", "wildcard"), ("item", "with its schema")):
        assert said in rig.command("verify", name, expect=2).stderr


def test_repair_restarts_a_spoke_that_has_stopped_and_verify_continues_without_it(rig):
    rig.replicate()
    untouched = row_versions(rig.north, "item", "id = 9")
    rig.north.script(TAMPERING)
    rig.source.script("update item set qty = 11 where id = 1; delete from ping where n = 1; "
                      "insert into item values (5, 'n', 50);")
    rig.wait_for_state("spokes", "n", "stopped")
    north, south = verify(rig, expect=1)["spokes"]
    assert (north["state"], south["state"]) == ("unverified", "equal")
    assert all(part in north["problems"][0]["problem"] for part in ("matched no row", "verify --repair n"))

    assert verify(rig, "--repair")["spokes"][0]["state"] == "repaired"
    rig.assert_exact()
    assert row_versions(rig.north, "item", "id = 9") == untouched
    rig.north.query("delete from item where id = 5")
    rig.source.query("update item set qty = 0")
    assert "matched no row" in rig.wait(expect=1).stderr


def test_it_reports_no_false_difference_under_load_and_repair_brings_back_no_moved_row(rig):
    open_bank(rig)
    rig.replicate()
    with trading(rig, seed=2) as traffic:
        with auditing(rig):
            for words in ((), ("--repair",), (), ()):
                traffic.wait_for(20)
                assert findings(verify(rig, *words)) == {}
        for _ in range(3):
            rig.north.query("delete from account where id % 3 = 0")
            traffic.wait_for(20)
            verify(rig, "--repair")
    rig.assert_exact()


def test_equal_rows_are_not_sent_and_the_source_is_scanned_once(rig, proxy_to):
    rig.source.script("alter table item add note text;" +
                      "".join(f"insert into item values ({id}, 'n', 0, {noise(40_000)});" for id in range(10, 110)))
    proxy = proxy_to(rig.listen)
    rig.prepare()
    rig.start_role("hub", "capture hq", "spoke s")
    rig.start("spoke", "n", "--hub", str(proxy.port), "--dsn", rig.north.dsn)
    rig.wait()
    loaded, scans = proxy.passed_bytes, rig.roles["capture hq"].stderr.count("copied")
    rig.south.query("delete from item")
    assert findings(verify(rig, "--repair")) == {("s", "public.item"): ("repaired", 2, 0, 0)}
    assert loaded > 1_000_000 and proxy.passed_bytes - loaded < 10_000
    assert rig.roles["capture hq"].stderr.count("copied") == scans + 1


ODD = """
create table odd (id int primary key, zone text, at timestamptz, f float8, n numeric, j json, b bytea, c char(4),
                  i interval);
insert into odd values (1, 'n', '2020-01-01 12:00+05', 0.1, 1.0, '{"a":  1}', '\\x00ff', 'a', '1 day 2 hours'),
                       (2, 'n', null, '-0', 1.00, null, '', '', null),
                       (3, 'n', 'infinity', 'NaN', 5, '1', null, 'é', null);
create table blot (zone text, p point, f float8, t text);
insert into blot values ('n', '(0,0)', 0, ''), ('n', '(0,0)', 0, null);
create table bare (); insert into bare default values; insert into bare default values;
"""


def test_settings_column_order_collation_and_wider_types_make_no_difference_but_spellings_do(rig):
    rig.define(ODD, odd=BY_ZONE, blot=BY_ZONE, bare={})
    rig.replace_target("n", "template template0 encoding 'LATIN1' locale 'C'")
    rig.north.set_defaults(timezone="Asia/Tokyo", datestyle="German", extra_float_digits=-5, bytea_output="escape",
                           intervalstyle="iso_8601")
    rig.north.script("""create table odd (i interval, c char(4), b bytea, j json, n numeric, f float8, at timestamptz,
                                          zone text collate "C", id bigint primary key, own int default 1)""")
    rig.replicate()
    assert findings(verify(rig)) == {}
    rig.north.script("""update odd set f = 0 where id = 2; update odd set n = 1.00 where id = 1;
                        update blot set t = '' where t is null; insert into bare default values;""")
    expected = {("n", "public.odd"): (0, 0, 2), ("n", "public.blot"): (1, 1, 0), ("n", "public.bare"): (0, 1, 0)}
    assert findings(verify(rig, "--repair")) == {key: ("repaired", *counts) for key, counts in expected.items()}
    assert findings(verify(rig)) == {}


def test_a_type_that_spells_values_in_another_way_is_compared_by_its_rows(rig):
    rig.define("create table price (id int primary key, amount numeric(6, 1)); insert into price values (1, 2.5);",
               price={})
    rig.north.script("create table price (id int primary key, amount numeric(12, 3))")
    rig.replicate()
    assert rig.north.value("select amount::text from price") == "2.500" and findings(verify(rig)) == {}


def test_repair_copes_with_swapped_unique_values_partitions_and_computed_columns(rig):
    rig.define("""create table badge (id int primary key, tag text not null unique,
                                      twice int generated always as (id * 2) stored);
                  insert into badge values (1, 'a'), (2, 'b');
                  create table part (id int primary key, serial int, n int);
                  insert into part values (1, 1, 1), (11, 2, 2);""",
               badge={}, part={})
    rig.north.script("""create table part (id int primary key, serial int generated always as identity, n int)
                            partition by range (id);
                        create table low partition of part for values from (0) to (10);
                        create table high partition of part default;""")
    rig.replicate()
    rig.north.script("""update badge set tag = 'x' where id = 1; update badge set tag = 'a' where id = 2;
                        update badge set tag = 'b' where id = 1;
                        select setval(pg_get_serial_sequence('part', 'serial'), 50);
                        update part set serial = default where id = 11;""")
    assert findings(verify(rig, "--repair")) == {("n", "public.badge"): ("repaired", 0, 0, 2),
                                                 ("n", "public.part"): ("repaired", 0, 0, 1)}
    rig.assert_exact()


def test_a_table_that_cannot_be_repaired_is_named_and_stops_neither_the_others_nor_the_spoke(rig):
    rig.replicate()
    rig.north.script(TAMPERING + "alter table item add check (id <> 1);")
    report = verify(rig, "--repair", expect=1)
    assert findings(report) == {("n", "public.item"): ("different", 1, 1, 1),
                                ("n", "public.ping"): ("repaired", 1, 2, 0)}
    assert "item_id_check" in report["spokes"][0]["tables"][0]["problem"]
    assert rig.north.column("select id from item order by 1") == [2, 3, 9]
    rig.wait()


def test_what_cannot_be_compared_is_never_called_equal(rig):
    rig.replicate(ROLES)
    rig.roles["spoke s"].stop()
    rig.source.query(f"alter publication {rig.source.value('select pubname from pg_publication')} drop table ping")
    north, south = verify(rig, expect=1)["spokes"]
    assert [table["state"] for table in north["tables"]] == ["equal", "unverified"]
    assert south["problems"] == [{"source": "hq", "problem": "it is offline"}]
    assert "did you mean n" in rig.command("verify", "nn", expect=2).stderr
    rig.roles["capture hq"].stop()
    assert "its capture is offline" in verify(rig, "n", expect=1)["spokes"][0]["problems"][0]["problem"]


def test_repair_leaves_a_table_whose_types_have_changed_to_its_load(rig):
    rig.on_targets("create type pair as (low int, high int)")
    rig.define("create type pair as (low int, high int); create table span (id int primary key, ends pair);"
               "insert into span values (1, (1, 9));", span={})
    rig.replicate()
    rig.source.script("alter type pair drop attribute low, add attribute low int; update span set ends.low = 1")
    rig.wait(expect=1)
    assert findings(verify(rig, "--repair", expect=1))[("n", "public.span")][0] == "unverified"
    rig.wait(expect=1)


def test_a_cancelled_repair_writes_nothing_and_leaves_nothing_on_the_hub(rig):
    rig.replicate()
    rig.north.script(TAMPERING)
    with rig.source.session() as writer:
        writer.query("begin; insert into item values (5, 's', 50)")
        assert "before the end of" in rig.command("verify", "--repair", "--timeout", "3", expect=1).stderr
        rig.status()
        writer.query("commit")
    assert len(findings(verify(rig, expect=1))) == 2
    rig.north.query("create view v as table item")
    rig.source.script("alter table item drop qty")
    rig.wait(expect=1)
    verify(rig, "--repair", expect=1)
    wait_until(lambda: not list(rig.data.glob("hub/snapshots/*")), "the hub has discarded the snapshot")


def test_it_does_not_ask_to_prepare_a_table_that_capture_has_yet_to_poll(rig):
    rig.config["sources"]["hq"]["event_trigger"] = False
    rig.replicate()
    rig.source.query("alter table ping replica identity nothing")
    assert "not prepared" not in rig.command("verify", expect=None).output
    rig.assert_exact()


def test_without_temporary_tables_check_warns_and_verify_names_the_grant(rig):
    rig.target_cluster.create_user("site")
    rig.north.script("revoke temporary on database n from public; grant create on database n to site;"
                     "grant create on schema public to site;")
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_as("site")
    assert "GRANT TEMPORARY ON DATABASE n TO site" in rig.command("check").stdout
    rig.replicate()
    verify(rig)
    rig.north.script(TAMPERING)
    follow_hint(rig, rig.command("verify", expect=1).stdout, rig.north, start="GRANT TEMPORARY")
    follow_hint(rig, rig.command("verify", expect=1).stdout, start="`trailhub verify --repair`")
    verify(rig)


def test_it_works_through_a_pooler_and_two_at_once(rig, pooler_to):
    pooler = pooler_to(rig.target_cluster)
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(pooler.port)
    rig.replicate()
    rig.north.script(TAMPERING)
    for process in [rig.start("verify", "--repair") for _ in range(2)]:
        process.finish()
    rig.assert_exact()


def test_near_min_free_the_spokes_read_the_rows_as_they_arrive(rig):
    rig.source.script("alter table item add note text;" +
                      "".join(f"insert into item values ({id}, 'n', 0, {noise(40_000)});" for id in range(10, 210)))
    rig.replicate()
    rig.north.query("update item set qty = 1 where id = 209")
    free = shutil.disk_usage(rig.directory).free
    rig.config["trail"] = {"segment_size": "64kB", "min_free": f"{int(free / 2.5) >> 20}MB"}
    rig.restart()
    rig.wait()
    assert findings(verify(rig, expect=1)) == {("n", "public.item"): ("different", 0, 0, 1)}


def test_a_target_table_that_no_longer_fits_is_unverified_and_the_others_are_verified(rig):
    rig.replicate()
    rig.north.script("alter table item drop qty; delete from ping where n = 2")
    rig.south.script("alter table item rename to aside")
    found = findings(verify(rig, expect=1))
    assert found.pop(("n", "public.ping")) == ("different", 1, 0, 0)
    assert [(*key, found[key][0]) for key in found] == [(spoke, "public.item", "unverified") for spoke in "ns"]


def test_verifying_one_spoke_does_not_disturb_another_that_has_just_applied_a_change(rig):
    rig.replicate()
    rig.source.script("insert into item values (70, 'n', 1)")
    wait_until(lambda: rig.north.value("select count(*) from item where id = 70") == 1, "the row arrives")
    rig.command("verify", "s")
    rig.assert_exact()
