"""What `check`, `explain` and `init` say about tables that follow others."""
import json
import re

import pytest
import yaml

from system.rig import BY_ZONE
from system.shop import SHOP, open_shop

MORE = """create extension citext; create table gift (giver int references customer, taker int references customer);
          create table tag (name citext primary key, up citext references tag);
          create table use (tag citext references tag);"""


@pytest.mark.parametrize("table, settings, cause", [
    ("customer", {"referenced_by": ["public.invoice"]}, "cycle"),
    ("tag", {"follow": "public.tag"}, "cycle"),
    ("gift", {"follow": "public.customer"}, "`by: [giver]` for gift_giver_fkey"),
    ("gift", {"follow": "public.customer", "by": ["givr"]}, "giver"),
    ("gift", {"follow": "public.invoice", "by": ["giver", "taker"]}, "no primary key of 2"),
    ("gift", {"follow": "public.track"}, "has no foreign key to public.track"),
    ("gift", {"referenced_by": ["public.line"]}, "public.line has no foreign key"),
    ("line", {"follow": "public.gift"}, "public.gift is not one of the replicated tables"),
    ("use", {"follow": "public.tag"}, "cannot be compared exactly"),
    ("line", {"by": ["invoice"]}, "has by but no follow"),
    ("line", {"follow": "public.*"}, "not a wildcard"),
    ("line", {"referenced_by": []}, "at least one table"),
    ("line", {"follow": "public.invoice", "where": "true", "otherwise": "n"}, "cannot have otherwise"),
    ("line", {"old_rows": "disk"}, "log or hub"),
])
def test_check_refuses_a_link_that_cannot_be_followed(rig, table, settings, cause):
    open_shop(rig)
    rig.define(MORE, tag={})
    rig.tables[f"public.{table}"] = settings
    for command in ("check", "prepare"):
        output = rig.command(command, expect=2).output
        assert cause in output and re.search(r"trailhub.yaml:\d+", output)


def test_load_none_is_refused(rig):
    open_shop(rig)
    rig.config["spokes"]["s"]["load"] = "none"
    assert "load: replace" in rig.command("check", expect=2).stderr


def test_check_counts_the_rows_of_linked_tables_and_warns_of_missing_parents(rig):
    def check():
        report = json.loads(rig.command("check", "--json").stdout)
        return ({table["name"][7:]: table["rows"] for table in report["sources"][0]["tables"]},
                [warning["message"] for warning in report["warnings"] if warning["kind"] == "missing_parent"])

    open_shop(rig)
    rows, warnings = check()
    assert [(rows[table]["spokes"]["n"], rows[table]["on_no_spoke"]) for table in ("invoice", "line", "track")] == [
        (4, 2), (8, 4), (4, 3)]
    assert warnings == []
    rig.tables["public.track"]["where"] = "id < 5"
    rig.tables["public.invoice"] = {}
    assert [re.findall(r"public\.(\w+)", warning) for warning in check()[1]] == [
        ["invoice", "customer"], ["line", "track"]]


def test_explain_shows_the_chain(rig):
    open_shop(rig)
    track = json.loads(rig.command("explain", "public.track", "id=4", "--json").stdout)
    assert [(link["depth"], link["table"], link["spokes"]) for link in track["chain"]] == [
        (0, "public.line", ["n"]), (1, "public.invoice", ["n"]), (2, "public.customer", ["n"])]
    assert [spoke["gets"] for spoke in track["spokes"]] == [True, False]
    for nowhere in ("invoice=99", "invoice=NULL"):
        assert "(no such row): no spoke" in rig.command("explain", "public.line", nowhere).stdout


def test_init_suggests_follow(rig):
    rig.source.script(SHOP + "create table gift (giver int references customer,"
                             "taker int not null references customer)")
    rig.command("init", "--source", rig.source.dsn, "-c", "first.yaml")
    text = (rig.directory / "first.yaml").read_text()
    tables = yaml.safe_load(re.sub(r"# (?=(where|follow|by):)", "", text))["sources"]["hq"]["tables"]
    assert tables == {"public.customer": BY_ZONE, "public.invoice": {"follow": "public.customer"},
                      "public.gift": {"follow": "public.customer", "by": ["taker"]},
                      "public.line": {"follow": "public.invoice"}, "public.track": None}


def test_init_offers_a_parent_to_a_table_that_could_have_a_rule_too(rig):
    rig.source.script(SHOP + "create table visit (zone text, customer int references customer)")
    rig.command("init", "--source", rig.source.dsn, "-c", "first.yaml")
    assert re.search(r"visit:\n +# where: .*\n +# or, .*\n +# follow: public.customer\n",
                     (rig.directory / "first.yaml").read_text())
