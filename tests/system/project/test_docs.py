"""The examples in the README and the docs, with only their DSNs and ports replaced."""
import json
import re
import shlex

import pytest
import yaml

from support.deployment import PROJECT
from support.docs import examples

SHOP = """
create table customer (id int primary key, country text);
create table invoice (id int primary key, customer int references customer);
create table product (id int primary key);
create table event (id int primary key, site text);
create schema catalog;
create table catalog.item (id int primary key);
create table catalog.draft (id int);
insert into customer values (1, 'France'), (2, 'Canada'), (3, 'Peru');
insert into invoice values (7, 2);
insert into product values (1);
insert into event values (1, 'eu'), (2, 'x'), (3, 'x');
insert into catalog.item values (1);
"""
PAGES = [PROJECT / "README.md", PROJECT / "CONTRIBUTING.md", *sorted((PROJECT / "docs").glob("*.md"))]


def adopt(rig, example):
    rig.source.script(SHOP)
    rig.config = yaml.safe_load(example) | {"hub": rig.config["hub"]}
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn
    rig.spokes = {"eu": rig.north, "us": rig.south}
    for name, database in rig.spokes.items():
        rig.config["spokes"][name]["dsn"] = database.dsn


def connect_as_in_the_readme(rig):
    on_source, on_spoke = examples("README.md", "sql")[0].split("-- on each spoke")
    rig.source_cluster.create_user("shop_owner")
    rig.source.script("grant usage on schema catalog to shop_owner;" + "".join(
        f"alter table {table} owner to shop_owner;" for table in re.findall(r"create table (\S+)", SHOP)))
    for cluster in (rig.source_cluster, rig.target_cluster):
        cluster.create_user("trailhub")
        cluster.admin.query("drop user trailhub")
    for database, script in ((rig.source, on_source), (rig.north, on_spoke), (rig.south, on_spoke.split(";", 1)[1])):
        database.script(script.replace("change me", database.cluster.password)
                        .replace("DATABASE shop", f"DATABASE {database.name}"))
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn_as("trailhub")
    for name, database in rig.spokes.items():
        rig.config["spokes"][name]["dsn"] = database.dsn_as("trailhub")


def test_the_readme_leads_to_exact_spokes(rig):
    example = examples("README.md", "yaml")[0]
    assert set(re.findall(r"user=(\w+)", example)) == {"trailhub"}
    adopt(rig, example)
    connect_as_in_the_readme(rig)
    *first, _ = shlex.split(examples("README.md", "sh")[1], comments=True)
    assert "6 tables" in rig.command(*first[1:], rig.source.dsn_as("trailhub"), "-c", "first.yaml").stdout
    for line in examples("README.md", "sh")[2].splitlines():
        program, *words = shlex.split(line, comments=True)
        assert program == "trailhub"
        if words[-1] == "&":
            rig.start(*words[:-1])
        else:
            rig.command(*words)
    assert [target.column("select id from customer") for target in rig.spokes.values()] == [[1], [2]]
    assert [target.column("select id from product") for target in rig.spokes.values()] == [[1], [1]]
    rig.source.query("update customer set country = 'France' where id = 2")
    rig.wait()
    assert [target.column("select id from invoice") for target in rig.spokes.values()] == [[7], []]


def test_the_configuration_page_leads_to_exact_spokes(rig):
    adopt(rig, examples("docs/reference/configuration.md", "yaml")[0])
    rig.replicate()
    assert [target.column("select id from event order by id") for target in rig.spokes.values()] == [[1, 2], [1, 3]]
    assert rig.north.has_table("catalog.item") and not rig.north.has_table("catalog.draft")


def test_the_example_file_leads_to_exact_spokes(rig):
    example = PROJECT / "deploy/trailhub.yaml"
    assert "spoke-eu" in rig.command("certs", "init", "-c", str(example), "--data-dir", "data").stdout
    adopt(rig, example.read_text())
    rig.replicate()
    assert rig.north.query("select c.id, e.id, i.id from customer c, event e, catalog.item i") == [(1, 1, 1)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#]+)[^)]*\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_row_identity_page_declares_a_key(rig):
    rig.source.script("create table reading (site text, seq int, n int); insert into reading values ('n', 1, 0);")
    rig.tables.update(yaml.safe_load(examples("docs/reference/row-identity.md", "yaml")[0]))
    rig.replicate()
    rig.source.query("update reading set n = 1")
    rig.assert_exact()
    assert rig.north.has_table("reading_trailhub_key")


def test_the_pages_on_changing_and_verifying_say_what_happens(rig):
    def follow(page, example, *exit_statuses):
        lines = examples(page, "sh")[example].splitlines()
        return [rig.command(*line.partition(">")[0].split()[1:], expect=status).stdout
                for line, status in zip(lines, exit_statuses, strict=True)]

    def add_spokes(spokes):
        for name, settings in spokes.items():
            database = rig.spokes.get(name) or rig.new_database(rig.target_cluster, name)
            rig.add_spoke(name, database, settings["vars"])

    first, opening, split = map(yaml.safe_load, examples("docs/how-to/change-a-rule.md", "yaml"))
    rig.source.script("create table customer (id int primary key, country text, name text); insert into customer "
                      "values (1, 'France'), (2, 'Germany'), (3, 'Germany'), (4, 'USA')")
    rig.tables.update(first["sources"]["hq"]["tables"])
    rig.spokes, rig.config["spokes"] = {}, {}
    add_spokes(first["spokes"])
    rig.replicate()
    rig.spokes["eu"].script("delete from customer where id = 1; update customer set name = 'x' where id = 2;"
                            "insert into customer values (9, 'Peru')")
    found, _, record = follow("docs/how-to/verify-and-repair.md", 0, 1, 0, 0)
    assert found == examples("docs/how-to/verify-and-repair.md", "text")[0] and json.loads(record)["exact"]
    add_spokes(opening)
    follow("docs/how-to/change-a-rule.md", 0, 0, 0, 0)
    add_spokes(split)
    assert follow("docs/how-to/change-a-rule.md", 1, 0, 0, 0)[0] == examples("docs/how-to/change-a-rule.md", "text")[0]
    rig.assert_exact()


def test_the_page_on_schema_changes_says_what_happens(rig):
    halting, listing = map(yaml.safe_load, examples("docs/reference/schema-changes.md", "yaml"))
    adopt(rig, examples("README.md", "yaml")[0])
    rig.source.script("create sequence invoice_number start 7; create schema billing; create sequence billing.run")
    rig.config["sources"]["hq"].update(listing["sources"]["hq"])
    rig.replicate()
    rig.config["spokes"]["eu"].update(halting["spokes"]["eu"])
    rig.reload()
    rig.source.script(examples("docs/reference/schema-changes.md", "sql")[0])
    rig.wait("us")
    assert rig.south.query("select plan, nextval('invoice_number') from customer") == [("basic", 7)]
    assert 'ADD COLUMN "tier" text NOT NULL' in rig.wait("eu", expect=1).stderr
