"""The examples in the README and the docs, with only their DSNs and ports replaced."""
import re
import shlex

import pytest
import yaml

from support.deployment import PROJECT

SHOP = """
create table customer (id int primary key, country text);
create table product (id int primary key);
create table event (id int primary key, site text);
create schema catalog;
create table catalog.item (id int primary key);
create table catalog.draft (id int);
insert into customer values (1, 'France'), (2, 'Canada'), (3, 'Peru');
insert into product values (1);
insert into event values (1, 'eu'), (2, 'x'), (3, 'x');
insert into catalog.item values (1);
"""
PAGES = [PROJECT / "README.md", PROJECT / "CONTRIBUTING.md", *sorted((PROJECT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (PROJECT / page).read_text(), re.DOTALL | re.MULTILINE)


def adopt(rig, example):
    rig.source.script(SHOP)
    rig.config = yaml.safe_load(example) | {"hub": rig.config["hub"]}
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn
    rig.spokes = {"eu": rig.north, "us": rig.south}
    for name, database in rig.spokes.items():
        rig.config["spokes"][name]["dsn"] = database.dsn


def test_the_readme_leads_to_exact_spokes(rig):
    adopt(rig, examples("README.md", "yaml")[0])
    for line in examples("README.md", "sh")[1].splitlines():
        program, *words = shlex.split(line, comments=True)
        assert program == "trailhub"
        if words[-1] == "&":
            rig.start(*words[:-1])
        else:
            rig.command(*words)
    assert [target.column("select id from customer") for target in rig.spokes.values()] == [[1], [2]]
    assert [target.column("select id from product") for target in rig.spokes.values()] == [[1], [1]]


def test_the_configuration_page_puts_a_spoke_on_a_host_of_its_own(rig, tmp_path):
    whole, site = examples("docs/configuration.md", "yaml")
    adopt(rig, whole)
    rig.prepare()
    (tmp_path / "data/certs").mkdir(parents=True)
    (rig.data / "certs/spoke-eu").rename(tmp_path / "data/certs/spoke-eu")
    del rig.config["spokes"]["eu"]["dsn"]
    site = yaml.safe_load(site)
    site["hub"]["address"] = str(rig.listen)
    site["spokes"]["eu"]["dsn"] = rig.north.dsn
    (tmp_path / "site.yaml").write_text(yaml.safe_dump(site))

    rig.start("spoke", "eu", "-c", str(tmp_path / "site.yaml"))
    rig.start_role("hub", "capture hq", "spoke us")
    rig.wait()
    assert [target.column("select id from event order by id") for target in rig.spokes.values()] == [[1, 2], [1, 3]]
    assert rig.north.has_table("catalog.item") and not rig.north.has_table("catalog.draft")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#]+)[^)]*\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_row_identity_page_declares_a_key(rig):
    rig.source.script("create table reading (site text, seq int, n int); insert into reading values ('n', 1, 0);")
    rig.tables.update(yaml.safe_load(examples("docs/row-identity.md", "yaml")[0]))
    rig.replicate()
    rig.source.query("update reading set n = 1")
    rig.assert_exact()
    assert rig.north.has_table("reading_trailhub_key")
