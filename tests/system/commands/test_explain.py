"""`explain`, and the examples of the page on operations."""
import json
import re

from support.docs import examples
from system.rig import BY_ZONE, ITEMS, PINGS

PAGE = "docs/how-to/trace-a-row.md"


def explain(rig, *words):
    return json.loads(rig.command("explain", "--json", *words).stdout)


def outcome(rig, *words):
    found = explain(rig, *words)
    return found["verdict"], [spoke["name"] for spoke in found["spokes"] if spoke["gets"]]


def test_each_verdict_names_the_spokes_that_get_the_row(rig):
    rig.define(ITEMS + PINGS + """
        create table plain (id int); create table draft (id int); create table other (id int);
        create table event (id int primary key, zone text) partition by hash (id);
        create table event_0 partition of event for values with (modulus 1, remainder 0);
        insert into event values (1, 'ne'), (2, null);""", item=BY_ZONE, ping=BY_ZONE | {"otherwise": "s"}, plain={},
               draft={"skip": True}, event={"where": "zone = ANY(spoke.zones)"})
    assert outcome(rig, "public.item", "zone=n") == ("matched", ["n"])
    assert outcome(rig, "public.item", "id=3") == ("matched", ["s"])
    assert outcome(rig, "public.item", "id=3", "zone=NULL") == ("unrouted", [])
    assert outcome(rig, "public.ping", "zone=x") == ("otherwise", ["s"])
    assert outcome(rig, "public.ping", "zone=s") == ("matched", ["s"])
    assert outcome(rig, "public.event_0", "id=1") == ("matched", ["n", "s"])
    assert explain(rig, "public.event", "id=2")["row"] == {"id": "2", "zone": None}
    assert explain(rig, "public.ping", "--null", "nil", "zone=NULL", "n=nil")["row"] == {"zone": "NULL", "n": None}
    assert outcome(rig, "public.plain") == ("no_rule", ["n", "s"])
    assert outcome(rig, "public.draft") == ("skipped", [])
    assert outcome(rig, "public.other") == ("unlisted", [])


def test_the_source_reads_the_values_and_mistakes_are_named(rig):
    rig.define(ITEMS + PINGS + 'create table "Sale" ("At" timestamptz, paid boolean, n int)',
               item=BY_ZONE, ping=BY_ZONE)
    rig.tables['public."Sale"'] = {"where": """"At" >= '2030-01-01' and paid and 10 % n = spoke.shard""",
                                   "target": "public.sale"}
    found = explain(rig, 'public."Sale"', '"At"=Dec 31 2029 23:00 -02', "paid=yes", "N=003")
    assert found["row"] == {"At": "2030-01-01 01:00:00+00", "paid": "t", "n": "3"} and found["target"] == "public.sale"
    assert found["spokes"][1] == {"name": "s", "gets": True, "vars": {"shard": "1"}}
    for words, status, said in (
            ("public.item qty=1", 2, "also needs zone\nhint: give each as COLUMN=VALUE; or give the key"),
            ("public.ping n=1", 2, "no key"), ("public.item id=9", 1, "no row"),
            ("public.item id=x", 2, "the value of id"), ("public.item zon=n", 2, "mean zone"),
            ("public.item id=1 id=2", 2, "twice"), ("public.item zone", 2, "COLUMN=VALUE"),
            ("public.itme", 2, "mean public.item"),
            ('public."Sale" "At"=2031-01-01 paid=t n=0', 1, "cannot be evaluated")):
        assert said in rig.command("explain", *words.split(), expect=status).stderr


def test_a_thousand_spokes_fit_on_a_screen(rig):
    rig.define(ITEMS, item={"where": "id >= spoke.low"})
    rig.config["spokes"] = {f"site{number}": {"vars": {"low": number}} for number in range(1000)}
    text = rig.command("explain", "public.item", "id=499").stdout
    assert len(text.splitlines()) <= 30 and "500 of 1000 spokes" in text and "490 more" in text


def test_the_guide_to_tracing_a_row_says_what_happens(rig):
    def without_numbers(text):
        return re.sub(r"yaml:\d+|^0/.*Z$", "", text, flags=re.MULTILINE)

    rig.define("create table customer (id int primary key, country text, card_number text);"
               "insert into customer values (1, 'France'), (2, 'USA')",
               customer={"where": "country = ANY(spoke.countries)", "exclude": ["card_number"]})
    rig.spokes, rig.config["spokes"] = {}, {}
    rig.add_spoke("eu", rig.north, {"countries": ["France", "Germany"]})
    rig.add_spoke("us", rig.south, {"countries": ["USA", "Canada"]})
    rig.replicate()
    rig.source.query("update customer set country = case id when 1 then 'Germany' else 'France' end")
    rig.source.query("update customer set country = 'France'")
    rig.wait()

    shown = [rig.command(*line.split()[1:]).stdout for example in examples(PAGE, "sh") for line in example.splitlines()]
    for example in examples(PAGE, "text"):
        assert without_numbers(example) in without_numbers("".join(shown))
    event = json.loads(rig.command("report", "hub", "--json").stdout)["events"][0]
    assert list(json.loads(examples("docs/reference/commands.md", "json")[0])) == list(event)


def test_the_text_says_why_no_rule_decides_and_a_source_is_never_guessed(rig):
    rig.define(ITEMS + "create table plain (id int); create table draft (id int); create table other (id int);",
               item=BY_ZONE | {"otherwise": "s", "map": {"twice": "qty * 2"}}, plain={}, draft={"skip": True})
    for words, said in (("public.other", "no spoke gets it: the table is not in"), ("public.draft", "skips the table"),
                        ("public.plain", "every spoke gets it"), ("public.item zone=x", "s gets it by `otherwise`"),
                        ("public.item zone=n", "twice = qty * 2")):
        assert said in rig.command("explain", *words.split()).stdout
    rig.add_source("branch", rig.source, {"public.plain": {"target": "branch.plain"}})
    assert "several sources have" in rig.command("explain", "public.plain", expect=2).stderr
    assert "no source has" in rig.command("explain", "public.other", expect=2).stderr
    assert explain(rig, "public.plain", "--source", "branch")["target"] == "branch.plain"
