"""The README and the docs: their links, and their examples with only the DSNs and ports replaced."""
import json
import re
import shlex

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
PAGES = [*sorted(PROJECT.glob("*.md")), *sorted((PROJECT / "docs").rglob("*.md"))]
CODE_BLOCK = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
SOURCE_FILE = re.compile(r"[\w/]+\.(?:c|h|sql|proto|py)")


def prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """The anchors that GitHub makes from the headings."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)}


def test_every_link_leads_to_a_file_and_a_heading():
    assert [f"{page.name}: {path}#{anchor}" for page in PAGES for path, anchor in links(page)
            if not path.exists() or anchor and anchor not in anchors(path)] == []


def test_every_source_file_and_folder_that_a_page_names_exists():
    folders = {path.name for path in PROJECT.iterdir() if path.is_dir() and not path.name.startswith("build")}

    def is_source(word):
        return SOURCE_FILE.fullmatch(word) or word.endswith("/") and word.split("/")[0] in folders

    assert [f"{page.name}: {word}" for page in PAGES for word in re.findall(r"`([^`]+)`", prose(page))
            if is_source(word) and not (PROJECT / word).exists()] == []


def test_every_page_that_another_file_names_exists():
    files = [PROJECT / "dev", *(path for folder in ("cli", "deploy", "tests") for path in (PROJECT / folder).rglob("*")
                                if path.is_file() and path.suffix != ".pyc")]
    assert [f"{path.name}: {page}" for path in files
            for page in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text("latin-1"))
            if not (PROJECT / page).exists()] == []


def test_the_index_or_the_architecture_links_to_every_page():
    index, architecture = PROJECT / "docs/README.md", PROJECT / "docs/architecture.md"
    linked = {index} | {path for page in (index, architecture) for path, _ in links(page)}
    assert set((PROJECT / "docs").rglob("*.md")) - linked == set()


def adopt(rig, example):
    rig.source.script(SHOP)
    rig.config = yaml.safe_load(example) | {"hub": rig.config["hub"]}
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn
    rig.spokes = {"eu": rig.north, "us": rig.south}
    for name, database in rig.spokes.items():
        rig.config["spokes"][name]["dsn"] = database.dsn


def connect_with_the_documented_grants(rig):
    def sql(heading):
        return examples("docs/how-to/grant-rights.md", "sql", after=heading)[0]

    rig.source_cluster.create_user("shop_owner")
    rig.source.script("grant usage on schema catalog to shop_owner;" + "".join(
        f"alter table {table} owner to shop_owner;" for table in re.findall(r"create table (\S+)", SHOP)))
    for cluster in (rig.source_cluster, rig.target_cluster):
        cluster.create_user("trailhub")
        cluster.admin.query("drop user trailhub")
        cluster.admin.script(sql("## 2. Create the user").replace("change me", cluster.password))
    on_source, on_target = sql("### One user for everything"), sql("### Tables that the spoke creates")
    for database, script in ((rig.source, on_source), (rig.north, on_target), (rig.south, on_target)):
        database.script(script.replace("DATABASE shop", f"DATABASE {database.name}"))
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn_as("trailhub")
    for name, database in rig.spokes.items():
        rig.config["spokes"][name]["dsn"] = database.dsn_as("trailhub")


def test_the_readme_leads_to_exact_spokes(rig):
    example = examples("README.md", "yaml")[0]
    assert set(re.findall(r"user=(\w+)", example)) == {"trailhub"}
    adopt(rig, example)
    connect_with_the_documented_grants(rig)
    assert "6 tables" in rig.command("init", "--source", rig.source.dsn_as("trailhub"), "-c", "first.yaml").stdout
    for line in examples("README.md", "sh")[1].splitlines():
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


def test_the_row_identity_page_declares_a_key(rig):
    rig.source.script("create table reading (site text, seq int, n int); insert into reading values ('n', 1, 0);")
    rig.tables.update(yaml.safe_load(examples("docs/reference/row-identity.md", "yaml")[0]))
    rig.replicate()
    rig.source.query("update reading set n = 1")
    rig.assert_exact()
    assert rig.north.has_table("reading_trailhub_key")


def run_guide(rig, page, *exit_statuses):
    """Runs every command of a how-to guide, and returns what each printed."""
    lines = "".join(examples(f"docs/how-to/{page}", "sh")).splitlines()
    return [rig.command(*line.partition(">")[0].split()[1:], expect=status).stdout
            for line, status in zip(lines, exit_statuses, strict=True)]


def replicate_customers(rig):
    """With the configuration from which the guide to changing a rule starts."""
    rig.source.script("create table customer (id int primary key, country text, card_number text); insert into "
                      "customer values (1, 'France'), (2, 'Germany'), (3, 'USA'), (4, 'Germany')")
    start = yaml.safe_load(examples("docs/how-to/change-a-rule.md", "yaml")[0])
    rig.tables.update(start["sources"]["hq"]["tables"])
    rig.spokes, rig.config["spokes"] = {}, {}
    for (name, settings), database in zip(start["spokes"].items(), (rig.north, rig.south), strict=True):
        rig.add_spoke(name, database, settings["vars"])
    rig.replicate()


def test_the_guide_to_verifying_says_what_happens(rig):
    replicate_customers(rig)
    rig.north.script("delete from customer where id = 1; update customer set card_number = 'x' where id = 2;"
                     "insert into customer values (9, 'Peru')")
    found, _, record = run_guide(rig, "verify-and-repair.md", 1, 0, 0)
    assert found == examples("docs/how-to/verify-and-repair.md", "text")[0] and json.loads(record)["exact"]


def test_the_guides_to_changing_a_rule_and_hiding_a_column_say_what_happens(rig):
    replicate_customers(rig)
    for name, settings in yaml.safe_load(examples("docs/how-to/change-a-rule.md", "yaml")[1])["spokes"].items():
        rig.config["spokes"][name].update(settings)
    assert run_guide(rig, "change-a-rule.md", 0, 0, 0, 0)[0] == examples("docs/how-to/change-a-rule.md", "text")[0]
    rig.assert_exact()
    rig.tables.update(yaml.safe_load(examples("docs/how-to/hide-a-column.md", "yaml")[0]))
    assert "excluded  card_number" in run_guide(rig, "hide-a-column.md", 0, 0, 0, 0)[1]
    assert rig.north.query(examples("docs/how-to/hide-a-column.md", "sql")[0]) == [(1, "France")]


def test_the_guide_to_routing_child_tables_says_what_happens(rig):
    page = "docs/how-to/route-child-tables.md"
    replicate_customers(rig)
    rig.source_cluster.create_user("shop_owner")
    rig.source.script("""create table invoice (id int primary key, customer_id int references customer);
                         create table product (id int primary key);
                         create table document (id int primary key, country text);
                         insert into invoice values (104, 3); insert into product values (1), (2);
                         insert into document values (1, 'USA');""" + examples(page, "sql")[0])
    for example in (*examples(page, "yaml"), *examples("docs/reference/follow.md", "yaml")):
        rig.tables.update(yaml.safe_load(example))
    assert run_guide(rig, "route-child-tables.md", 0, 0, 0, 0)[-1] == examples(page, "text")[0]
    rig.source.query("update customer set country = 'France' where id = 3; update document set country = 'France'")
    rig.assert_exact()
    assert rig.north.column("select id from product") == [2]


def test_the_pages_on_schema_changes_say_what_happens(rig):
    (sequences,) = map(yaml.safe_load, examples("docs/reference/schema-changes.md", "yaml"))
    (by_hand,) = map(yaml.safe_load, examples("docs/how-to/migrate-a-site-by-hand.md", "yaml"))
    adopt(rig, examples("README.md", "yaml")[0])
    rig.source.script("create sequence invoice_number start 7; create schema billing; create sequence billing.run")
    rig.config["sources"]["hq"].update(sequences["sources"]["hq"])
    rig.replicate()
    rig.config["spokes"]["eu"].update(by_hand["spokes"]["eu"])
    rig.reload()
    rig.source.script(examples("docs/reference/schema-changes.md", "sql")[0])
    rig.wait("us")
    assert rig.south.query("select plan, nextval('invoice_number') from customer") == [("basic", 7)]
    assert 'ADD COLUMN "tier" text NOT NULL' in rig.wait("eu", expect=1).stderr
