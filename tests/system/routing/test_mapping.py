"""`target`, `exclude`, `columns` and `map`, in loads, moves and comparisons."""
import json
import os
import random
from collections import Counter

import yaml

from support.docs import examples
from system.rig import BY_ZONE, ITEMS, ROLES, noise

# For each table: its key on the source, its settings, its target if that exists, and the same row as each end reads it.
SHAPES = {
    "renamed": ("primary key (id)", {"target": 'far."Other"'}, None, "id, zone, a, b", "id, zone, a, b"),
    "hidden_rule": ("primary key (id)", {"exclude": ["zone", "a"]}, None, "id, b", "t.*"),
    "hidden_keyless": ("check (true)", {"columns": ["a"]}, None, "a", "t.*"),
    "computed": ("primary key (id)", {"map": {"a": "a::text || b -- a comment", "at": "now()", "n": "length(b)"}}, None,
                 "id, a::text || b, length(b), true", "id, a, n, at is not null"),
    "new_key": ("primary key (id)", {"map": {"k": "id / 3.0", "r": "id % 3", "u": "gen_random_uuid()"}},
                "k numeric(9, 2), r int, zone text, a int, b text, u uuid unique, primary key (r, k)",
                "(id / 3.0)::numeric(9, 2), id %% 3, a, b", "k, r, a, b"),
    "shifted_key": ("primary key (id)", {"map": {"id": "id + 1000"}}, None, "id + 1000, a, b", "id, a, b"),
    "loose": ("unique (id)", {"map": {"twice": "a * 2"}}, None, "id, a, a * 2", "id, a, twice"),
    "loose_lost": ("unique (id)", {"map": {"id": "coalesce(id, 0) % 5"}}, None, "coalesce(id, 0) %% 5, a", "id, a"),
    "keyless": ("check (true)", {"map": {"c": "upper(b)", "at": "clock_timestamp()"}, "exclude": ["id"]},
                "zone text, a int, c text, at timestamptz", "zone, a, upper(b)", "zone, a, c"),
}


def assert_mapped(rig):
    rig.wait()
    for name, (_, settings, _, theirs, ours) in SHAPES.items():
        for zone, target in rig.spokes.items():
            wanted = rig.source.query(f"select {theirs} from {name} where zone = %s", zone)
            assert wanted and Counter(target.query(f"select {ours} from {settings.get('target', name)} t")) == \
                Counter(wanted), name


def random_changes(choose, first_id):
    lines = []
    for new_id in range(first_id, first_id + 120):
        some = f"id % 7 = {choose.randrange(7)}"
        zone = choose.choice("nsx")
        insert = f"insert into {{}} values ({new_id}, '{zone}', {choose.randrange(4)}, 'b''{new_id}')"
        change = choose.choice([insert] * 4 + [
            f"update {{}} set zone = '{zone}' where {some} and a = {choose.randrange(4)}",
            f"update {{}} set a = {choose.randrange(4)} where {some}",
            f"update {{}} set b = null where {some} and a = 1",
            f"update {{}} set id = {new_id} where id = {choose.randrange(new_id)}",
            f"delete from {{}} where id = {choose.randrange(new_id)}"])
        lines += [change.format(name) + ";" for name in SHAPES]
    return "\n".join(lines)


def test_every_kind_of_mapping_is_exact_through_loads_changes_moves_rule_changes_and_repairs(rig):
    choose = random.Random(os.environ.get("TRAILHUB_TEST_SEED", 1))
    for name, (key, settings, columns, _, _) in SHAPES.items():
        rig.define(f"create table {name} (id int, zone text, a int, b text, {key});"
                   f"insert into {name} select i, (array['n', 's'])[i % 2 + 1], i % 4, i "
                   "from generate_series(1, 200) i;"
                   f"update {name} set b = {noise(9000)} where id < 8;", **{name: BY_ZONE | settings})
        if columns:
            rig.on_targets(f"create table {name} ({columns})")
    rig.source.query("insert into loose values (null, 'n', 1), (null, 'n', 1)")
    rig.command("check")
    rig.replicate()
    assert_mapped(rig)
    for first_id, mode in ((300, "live"), (500, "backlog")):
        rig.deliver(random_changes(choose, first_id), mode)
        assert_mapped(rig)
    rig.command("verify")
    assert not rig.load_reasons()

    for name, (_, settings, _, _, _) in SHAPES.items():
        table = settings.get("target", name)
        rig.north.query(f"delete from {table} where ctid = (select min(ctid) from {table})")
    rig.north.query("update computed set n = -1, at = null where ctid = (select min(ctid) from computed)")
    (north, _) = json.loads(rig.command("verify", "--json", expect=1).stdout)["spokes"]
    assert {table["table"]: (table["missing"], table["extra"], table["changed"]) for table in north["tables"]} == \
        {f"public.{name}": (1, 0, name == "computed") for name in SHAPES}
    assert [table["left_out"] for table in north["tables"] if "left_out" in table] == [["at"], ["at"], ["u"]]
    rig.command("verify", "--repair")
    assert_mapped(rig)

    rig.config["spokes"]["n"]["vars"]["zone"], rig.config["spokes"]["s"]["vars"]["zone"] = "s", "n"
    rig.spokes = {"s": rig.north, "n": rig.south}
    rig.reload()
    assert_mapped(rig)
    assert "applies a rule change" in rig.roles["run"].stderr
    rig.command("resync", "n", "public.renamed")


def test_the_example_of_the_docs_works_as_described(rig):
    rig.source.script("""create table customer (id int primary key, country text, card_number text);
                         create table payment (id int primary key, cents bigint);
                         create schema catalog; create table catalog.item (id int primary key);
                         insert into customer values (1, 'France', '4111'); insert into payment values (1, 1250);
                         insert into catalog.item values (7);""")
    rig.tables.update(yaml.safe_load(examples("docs/reference/mapping.md", "yaml")[0]))
    for spoke in rig.config["spokes"].values():
        spoke["vars"]["countries"] = ["France"]
    rig.replicate()
    assert rig.north.query("select * from customer, hq_catalog.item") == [(1, "France", 7)]
    stamp = rig.north.value("select applied_at from archive.payment where amount = 12.5")
    rig.source.query("update payment set id = id")
    rig.wait()
    assert rig.north.value("select applied_at from archive.payment") > stamp


def test_nothing_of_an_excluded_column_reaches_a_spokes_trail_even_once_it_is_renamed(rig):
    """The values are random, so compression leaves their start unchanged."""
    secret = "Zq8#Wv!7kXp@3mRt"
    rig.define(f"""create type grade as enum ('{secret}');
                   create table item (id int primary key, zone text, card text, grade grade default '{secret}');
                   create index on item (id) where card <> '{secret}'; create unique index on item (card, id);
                   insert into item values (1, 'n', '{secret}'), (2, 's', '{secret}');""",
               item=BY_ZONE | {"exclude": ["card", "grade"]})
    rig.replicate(ROLES)
    rig.source.script(f"""insert into item values (3, 'n', '{secret}'); update item set zone = 's' where id = 1;
                          update item set card = card || '!'; delete from item where id = 2;""")
    rig.command("verify")
    assert rig.south.query("table item") == [(1, "s")]
    assert not rig.north.value("select to_regtype('grade') is not null")
    assert rig.north.column("select indexname from pg_indexes where tablename = 'item'") == ["item_pkey"]

    rig.source.script("alter table item rename card to old_card; update item set id = id + 10;")
    rig.wait()
    rig.source.query("alter table item add card text")
    assert "was excluded as card" in rig.wait(expect=1).stderr
    rig.tables["public.item"]["exclude"].append("old_card")
    rig.reload()
    rig.command("resync", "n")
    rig.command("resync", "s")
    rig.wait()
    rig.source.query(f"insert into item values (4, 'n', '{secret}')")
    rig.wait()
    assert sorted(rig.north.query("table item")) == [(4, "n"), (13, "n")]
    written = {trail: b"".join(path.read_bytes() for path in rig.segments(trail)) for trail in ("inbound", "n", "s")}
    assert {trail for trail, content in written.items() if secret.encode() in content} == {"inbound"}


MISTAKES = [({"exclude": ["id"]}, "id is excluded, but the spokes need it"),
            ({"columns": ["zone"]}, "id is excluded, but the spokes need it"),
            ({"exclude": ["qtty"]}, "did you mean qty?"),
            ({"target": "public.other"}, "both go to public.other"),
            ({"map": {"x": "qty +"}}, "does not compile for x: syntax error"),
            ({"map": {"x": "1); drop table item; select (1"}}, "does not compile for x"),
            ({"map": {"x": "sum(qty)"}}, "aggregate"),
            ({"map": {"x": "generate_series(1, qty)"}}, "set-returning"),
            ({"map": {"x": "qty"}, "exclude": ["qty"]}, 'column "qty" does not exist')]


def test_check_finds_mistakes_without_a_target(rig):
    rig.define(ITEMS + "create table other (id int primary key)", other={})
    for spoke in rig.config["spokes"].values():
        del spoke["dsn"]
    for settings, complaint in MISTAKES:
        rig.tables["public.item"] = settings
        assert complaint in rig.command("check", expect=2).output, settings


def test_check_finds_what_does_not_fit_a_target(rig):
    rig.define(ITEMS, item={})
    rig.north.script("create table item (k int, zone text, qty int, day date);"
                     "create function public.own(int) returns int immutable language sql as 'select $1'")
    for mapping, complaint in [({"k": "id", "day": "qty"}, "cannot cast type integer to date"),
                               ({"k": "id + qty"}, "stands for the key's column \"id\""),
                               ({"k": "id + random()"}, "stands for the key's column \"id\""),
                               ({"k": "id", "x": "qty > 0"}, 'ADD COLUMN "x" boolean'),
                               ({"k": "public.own(id)"}, "function public.own(integer) does not exist")]:
        rig.tables["public.item"] = {"map": mapping}
        assert complaint in " ".join(rig.command("check", expect=1).output.split()), mapping
    rig.south.script("create function public.own(int) returns int immutable language sql as 'select $1'")
    assert "the map will work if the targets have" in rig.command("check").output
    rig.replicate()
    rig.source.query("update item set qty = 0 where id = 2")
    rig.wait()
    assert rig.north.value("select k from item where qty = 0") == 2


def test_a_changed_mapping_loads_that_table_alone_and_two_sources_may_have_tables_of_one_name(rig):
    other = rig.new_database(rig.source_cluster, "other")
    other.script(ITEMS)
    rig.add_source("other", other, {"public.*": {"target": "branch"}})
    rig.define(ITEMS, item={})
    rig.replicate()
    assert rig.north.value("select count(*) from branch.item") == 4

    rig.tables["public.item"] = {"exclude": ["qty"], "map": {"zone": "upper(zone)"}}
    assert "because its mapping changes" in rig.command("reload", "--dry-run").output
    rig.reload()
    rig.wait()
    assert rig.north.query("table item order by 1 limit 1") == [(1, "N")]
    rig.tables["public.item"] = {"target": "branch.item"}
    assert "has one source" in rig.command("check", expect=2).output


def test_text_in_another_encoding_is_mapped_and_a_failing_expression_names_its_row(rig):
    rig.replace_source("encoding 'LATIN1' template template0")
    rig.define("create table item (id int primary key, name text, n text); insert into item values (1, chr(233), '1');",
               item={"map": {"name": "name || chr(8364)", "n": "n::int"}})
    rig.replicate()
    assert rig.north.query("table item") == [(1, "é€", 1)]
    rig.source.query("insert into item values (2, '', 'two')")
    assert "(id = 2): SQLSTATE 22P02" in rig.wait(expect=1).output


def test_a_map_that_would_confuse_rows_is_refused_and_one_that_need_not_is_not(rig):
    rig.define(ITEMS + "create table event (who text, at timestamptz)", event={"map": {"at": "at::date"}},
               item={"map": {"k": "id", "code": "id * 10", "zone": "case when false then zone else 'x' end"}})
    rig.on_targets("create table event (who text, at date);"
                   "create table item (k int primary key, code int, zone text, qty int)")
    assert "has no firm key" in rig.command("check", expect=1).output
    rig.tables["public.event"]["map"]["at"] = "(at at time zone 'UTC')::date"
    assert "no index" not in rig.command("check").output
    rig.replicate()
    rig.north.query("update item set code = 0")
    rig.source.query("update item set qty = 1 where id = 1")
    rig.wait()
    assert rig.north.query("table item order by 1 limit 1") == [(1, 0, "x", 1)]
