"""Dependent tables (`follow` and `referenced_by`), and the row store that they need."""
import json
import shutil

import pytest

from support.host import wait_until
from system.bank import repeating
from system.rig import BY_ZONE, ROLES, noise, row_versions
from system.schemas import assert_alike
from system.shop import MOVE, open_shop, snapshots
from system.capture.test_unprepare import identities

ORPHANS = """select count(*) from line l left join invoice i on i.id = l.invoice
               left join customer c on c.id = i.customer left join track t on t.id = l.track
              where c.id is null or t.id is null"""


def store_files(rig):
    return list(rig.data.glob("hub/trails/hq/*/rows/data.mdb"))


def test_a_row_and_its_dependent_rows_move_in_one_transaction_without_a_query_on_the_source(rig):
    def audit(session):
        assert session.value(ORPHANS) == 0

    open_shop(rig)
    rig.replicate()
    loaded = snapshots(rig)
    with repeating(rig.source, lambda session: session.query(MOVE), 0.002) as mover, repeating(rig.north, audit, 0):
        mover.wait_for(200)
        rig.wait()
    rig.assert_exact()
    assert snapshots(rig) == loaded
    assert identities(rig, "customer", "invoice", "line", "track") == "fddd"


def test_a_spoke_never_sees_what_a_row_was_within_a_transaction(rig):
    open_shop(rig)
    rig.replicate()
    rig.source.query("""update invoice set customer = 3, note = 'sesame' where id = 4;
                        update invoice set customer = 1, note = 'back' where id = 4;
                        update invoice set customer = 3, note = 'open sesame' where id = 8""")
    rig.assert_exact()
    assert "sesame" not in rig.command("trail", "dump", "spoke", "n").stdout
    assert "back" not in rig.command("trail", "dump", "spoke", "s").stdout


@pytest.mark.parametrize("parent, child, values", [
    ("numeric", "int", ["1.0", "2.00", "30"]), ("bigint", "numeric(5, 2)", ["1", "0", "100"]),
    ("char(5)", "varchar(9)", ["'a'", "'b '", "''"]), ("text", "text", ["repeat('k', 900)", "repeat('k', 901)", "''"]),
    ("uuid", "uuid", [f"md5('{n}')::uuid" for n in range(3)]),
])
@pytest.mark.in_ci("bigint-numeric(5, 2)-values1", "char(5)-varchar(9)-values2", "uuid-uuid-values4")
def test_links_are_equal_where_postgresql_finds_them_equal(rig, parent, child, values):
    rig.define(f"create table p (id {parent} primary key, zone text); create table c (p {child});" + "".join(
        f"insert into p values ({value}, '{zone}'); insert into c values ({value}), ({value});"
        for value, zone in zip(values, "nsn")), p=BY_ZONE, c={"follow": "public.p", "by": ["p"]})
    rig.replicate()
    assert rig.north.value("select count(*) from c") == 4
    rig.source.script("delete from c where ctid = '(0,1)';"
                      "update p set zone = case zone when 'n' then 's' else 'n' end")
    rig.assert_exact()
    assert rig.south.value("select count(*) from c") == 3


def test_unique_values_that_are_swapped_in_a_dependent_table_apply(rig, mode):
    open_shop(rig)
    rig.source.query("create unique index on invoice (lower(note))")
    rig.replicate()
    rig.deliver("""begin; update invoice set note = 'x' where id = 8; update invoice set note = 'note 8' where id = 4;
                   update invoice set note = 'note 4' where id = 8; delete from invoice where id = 5;
                   update invoice set note = 'note 5' where id = 1; commit""", mode)
    rig.assert_exact()


@pytest.mark.parametrize("parent, child, spellings", [
    ("varchar(5)", "char(5)", ["'a'", "'a '"]), ("char(5)", "text", ["'a  '", "'b '"])])
def test_trailing_spaces_count_as_they_do_for_the_foreign_key(rig, parent, child, spellings):
    rig.define(f"""create table p (id {parent} primary key, zone text); create table c (p {child} references p);
                   insert into p values ({spellings[0]}, 'n'), ({spellings[1]}, 's');
                   insert into c values ({spellings[0]})""", p=BY_ZONE, c={"follow": "public.p"})
    rig.replicate()
    assert [target.value("select count(*) from c") for target in (rig.north, rig.south)] == [1, 0]


@pytest.mark.parametrize("on_error", ["stop", "overwrite"])
def test_changes_of_a_dependent_table_come_in_an_order_that_breaks_no_unique_index(rig, on_error):
    rig.define("""create table p (id int primary key, zone text); insert into p values (1, 'n');
                  create table c (id numeric primary key, p int references p, rank int, a int,
                                  twice int generated always as (2 * a) stored unique);
                  insert into c select g + 0.00, 1, g, g from generate_series(1, 6) g""",
               p=BY_ZONE, c={"follow": "public.p"})
    rig.config["spokes"]["n"]["on_error"] = on_error
    rig.replicate()
    rig.north.query("create unique index on c (rank); alter table c add mine text; update c set mine = 'kept'")
    rig.source.script("""begin; update c set id = 1 where id = 1; update c set rank = 7 where id = 6;
                         update c set rank = 6 where id = 5; update c set rank = 5 where id = 4;
                         update c set a = 0 where id = 2; update c set a = 2 where id = 3;
                         update c set a = 3 where id = 2; insert into c values (0, 1, 4, 9); commit""")
    rig.wait()
    rows = "select id::text, rank, twice from c order by 1"
    assert rig.north.query(rows) == rig.source.query(rows)
    assert rig.north.column("select id::int from c where mine = 'kept' order by 1") == [3, 4, 5, 6]


def test_a_row_that_changes_twice_keeps_its_place_among_the_others(rig):
    rig.define("""create table p (id int primary key, zone text); insert into p values (1, 'n');
                  create table c (id int primary key, p int references p, rank int, note text);
                  insert into c select g, 1, g from generate_series(1, 3) g""", p=BY_ZONE, c={"follow": "public.p"})
    rig.replicate()
    rig.north.query("create unique index on c (rank)")
    rig.source.query("update c set rank = 4 where id = 3; update c set rank = 3 where id = 2;"
                     "update c set rank = 2 where id = 1; update c set note = 'again' where id > 1")
    rig.assert_exact()


def test_values_swap_under_a_unique_index_that_only_a_partition_has(rig):
    schema = """create table c (id int primary key, p int, rank int) partition by range (id);
                create table c0 partition of c default; create unique index on c0 (rank);"""
    rig.north.script(schema)
    rig.define(schema + """create table p (id int primary key, zone text); insert into p values (1, 'n');
                           insert into c values (1, 1, 1), (2, 1, 2)""",
               p=BY_ZONE, c={"follow": "public.p", "by": ["p"]})
    rig.replicate()
    rig.source.query("update c set rank = 0 where id = 1; update c set rank = 1 where id = 2;"
                     "update c set rank = 2 where id = 1")
    rig.assert_exact()


def test_excluded_and_mapped_columns_are_honoured(rig):
    open_shop(rig, line={"exclude": ["invoice"]}, invoice={"exclude": ["customer"], "map": {"loud": "upper(note)"}})
    rig.replicate()
    rig.source.script(f"update invoice set note = 'new' where id = 3; {MOVE}")
    rig.wait()
    assert rig.north.query("table invoice order by 1")[:2] == [(1, "note 1", "NOTE 1"), (3, "new", "NEW")]
    assert rig.north.query("table line order by 1")[:2] == [(2, 3), (4, 5)]
    rig.command("verify")


def test_a_changed_rule_sends_only_the_rows_that_arrive_and_leave(rig):
    open_shop(rig, customer={"where": "zone = any(spoke.zones)"})
    rig.replicate()
    kept = [row_versions(rig.north, "invoice", "id = 4"), row_versions(rig.south, "line")]
    rig.config["spokes"]["n"]["vars"]["zones"] = ["n", "x"]
    rig.add_spoke("e", rig.new_database(rig.target_cluster, "e"), {"zones": ["s", "x"]})
    changes = json.loads(rig.command("reload", "--dry-run", "--json").stdout)["changes"]
    assert {change["table"][7:]: change["arrive"] for change in changes if change["spoke"] == "n"} == {
        "customer": 1, "invoice": 2, "line": 4, "track": 2}
    rig.reload()
    rig.assert_exact()
    assert [row_versions(rig.north, "invoice", "id = 4"), row_versions(rig.south, "line")] == kept
    rig.source.query(MOVE)
    rig.assert_exact()
    del rig.config["spokes"]["n"], rig.spokes["n"]
    rig.reload()
    rig.source.query(MOVE)
    rig.assert_exact()


def test_dependent_tables_are_added_and_removed_without_touching_the_others(rig):
    open_shop(rig)
    dependents = {name: rig.tables.pop(f"public.{name}") for name in ("invoice", "line", "track")}
    rig.replicate()
    assert not store_files(rig)
    for name, rule in dependents.items():
        kept = [row_versions(rig.north, table) for table in rig.tables]
        rig.tables[f"public.{name}"] = rule
        rig.reload()
        rig.assert_exact()
        assert [row_versions(rig.north, table) for table in rig.tables][:-1] == kept
        rig.source.query(MOVE)
        rig.assert_exact()
    wait_until(lambda: rig.status().sources["hq"]["hub"]["row_store_bytes"] > 0, "status has the store's size")
    assert "row store" in rig.command("status").stdout
    rig.tables.update({f"public.{name}": {} for name in dependents})
    rig.reload()
    rig.assert_exact()
    assert not store_files(rig)


def test_verify_finds_and_repairs_differences_in_dependent_tables(rig):
    open_shop(rig)
    rig.replicate()
    rig.command("verify")
    rig.north.query("delete from line where id = 3; insert into track values (9, 'foreign')")
    report = json.loads(rig.command("verify", "--json", "n", expect=1).stdout)
    assert {table["table"] for table in report["spokes"][0]["tables"] if table["state"] == "different"} == {
        "public.line", "public.track"}
    rig.command("verify", "--repair")
    rig.command("resync", "s", "public.track")
    rig.source.query(MOVE)
    rig.assert_exact()


def test_the_row_store_takes_schema_changes_without_a_load(rig, mode):
    open_shop(rig, invoice={"exclude": ["note"]})
    rig.replicate()
    rig.tables["public.invoice"].pop("exclude")
    rig.reload()
    rig.wait()
    loaded = snapshots(rig)
    for change in ["alter table invoice add paid timestamptz default now(), add due int",
                   "alter table invoice alter paid drop default; alter table invoice drop note",
                   "alter table invoice rename customer to buyer; alter table line add n int default 3",
                   "begin; update invoice set due = id; alter table invoice alter due set not null; commit"]:
        rig.deliver(f"{change}; {MOVE}", mode)
        rig.assert_exact()
    assert snapshots(rig) == loaded
    assert_alike(rig, "invoice")


@pytest.mark.parametrize("has_trigger", [True, False])
def test_a_rewrite_copies_the_table_and_its_dependent_tables_again(rig, has_trigger):
    rig.config["sources"]["hq"]["event_trigger"] = has_trigger
    open_shop(rig)
    rig.replicate()
    kept = row_versions(rig.north, "customer", "id = 2")
    rig.source.script(f"alter table invoice alter customer type int using 5 - customer; {MOVE}")
    rig.assert_exact()
    rig.source.query(MOVE)
    rig.assert_exact()
    assert row_versions(rig.north, "customer", "id = 2") == kept
    reasons = rig.load_reasons()
    assert "rewritten" in reasons.pop("public.invoice")
    assert_blames(reasons, "public.invoice", "public.line", "public.track")


def assert_blames(reasons, anchor, *dependents):
    assert {table: reason.rpartition(": ")[2] for table, reason in reasons.items()} == dict.fromkeys(dependents, anchor)


def test_dependent_tables_that_are_copied_again_name_the_anchor_that_has_changed(rig):
    open_shop(rig)
    rig.replicate()
    rig.tables["public.customer"]["exclude"] = ["name"]
    rig.reload()
    rig.assert_exact()
    reasons = rig.load_reasons()
    assert "mapping" in reasons.pop("public.customer")
    assert_blames(reasons, "public.customer", "public.invoice", "public.line", "public.track")


def test_a_dependent_table_waits_while_its_foreign_key_is_gone(rig):
    open_shop(rig)
    rig.replicate()
    rig.source.query("alter table invoice drop constraint invoice_customer_fkey")
    assert "has no foreign key to public.customer" in rig.wait(expect=1).stderr
    rig.source.query(MOVE)
    rig.tables["public.invoice"]["by"] = ["customer"]
    rig.reload()
    rig.assert_exact()


@pytest.mark.parametrize("harm", ["none", "removed", "stale", "flipped", "cut short"])
@pytest.mark.in_ci("none", "removed", "stale", "flipped")
def test_the_row_store_survives_a_kill_and_is_rebuilt_if_it_is_lost(rig, tmp_path, harm):
    open_shop(rig)
    rig.replicate(ROLES)
    rig.restart("hub")
    rig.wait()
    (path,) = store_files(rig)
    rig.roles["hub"].stop()
    shutil.copy(path, tmp_path / "earlier")
    rig.start_role("hub")
    rig.source.script(f"{MOVE}; update invoice set note = 'changed'")
    rig.wait()
    rig.restart("capture hq")  # the hub takes a checkpoint when it subscribes again
    rig.source.query("delete from invoice where id = 4")
    rig.wait()
    loaded = snapshots(rig)
    rig.roles["hub"].kill()
    content = path.read_bytes()
    path.write_bytes({"stale": (tmp_path / "earlier").read_bytes(), "flipped": content.replace(b"changed", b"chained"),
                      "cut short": content[:100]}.get(harm, content))
    if harm == "removed":
        shutil.rmtree(path.parent)
    rig.source.query(MOVE)
    rig.start_role("hub")
    wait_until(lambda: rig.wait(expect=None).status == 0, "the hub has recovered")
    rig.assert_exact()
    assert (snapshots(rig) == loaded) == (harm == "none")


def test_a_table_that_cannot_be_read_into_the_row_store_fails_wait_with_the_cause(rig):
    open_shop(rig, invoice={"where": "id % (id % 9) >= 0"})
    rig.replicate()
    rig.source.query("insert into invoice values (9, 1)")
    assert "public.invoice: its rule cannot be evaluated" in rig.wait(expect=1).stderr
    rig.source.query("delete from invoice where id = 9")
    wait_until(lambda: rig.wait(expect=None).status == 0, "the load works")
    rig.assert_exact()


def test_old_rows_on_the_hub_are_not_logged_and_rows_still_move_whole(rig, mode):
    rig.define(f"""create table doc (id int primary key, zone text, body text, n int);
                   alter table doc replica identity full; create table loose (zone text);
                   insert into doc select g, 'n', {noise(9000)}, 0 from generate_series(1, 4) g""",
               doc=BY_ZONE | {"old_rows": "hub"}, loose=BY_ZONE | {"old_rows": "hub"})
    rig.replicate()
    rig.deliver("""update doc set n = 1; update doc set zone = 's' where id < 3; update doc set id = 9 where id = 1;
                   delete from doc where id = 4; alter table doc add m int default 2;
                   update doc set zone = 's'""", mode)
    rig.assert_exact()
    assert identities(rig, "doc", "loose") == "df"


@pytest.mark.parametrize("published, identity", [
    ("for table doc", "f"), ("for all tables", "f"), ("for table doc with (publish = 'insert')", "d")])
def test_old_rows_stay_in_the_log_for_another_subscriber(rig, published, identity):
    rig.define(f"""create table doc (id int primary key, zone text); alter table doc replica identity full;
                   create publication theirs {published}""", doc=BY_ZONE | {"old_rows": "hub"})
    rig.replicate()
    rig.source.script("insert into doc values (1, 'n'); update doc set zone = 's'")
    rig.assert_exact()
    assert identities(rig, "doc") == identity


def test_partitioned_tables_follow_and_are_followed(rig):
    rig.define("""create table p (id int primary key, zone text) partition by hash (id);
                  create table p0 partition of p for values with (modulus 2, remainder 0);
                  create table p1 partition of p for values with (modulus 2, remainder 1);
                  create table c (id int primary key, p int references p) partition by range (id);
                  create table c0 partition of c for values from (0) to (10); create table c1 partition of c default;
                  insert into p values (1, 'n'), (2, 's'), (3, 'n');
                  insert into c select g, g % 3 + 1 from generate_series(1, 20) g""",
               p=BY_ZONE, c={"follow": "public.p"})
    rig.replicate()
    for change in ("update c set id = id + 50 where id < 4", "truncate c0", "update p set zone = 's' where id = 1"):
        rig.source.query(change)
        rig.assert_exact()
