"""`trail list` and `trail dump`."""
import json
import shutil

from system.rig import BY_ZONE, ITEMS, PINGS, noise


def dump(rig, *words):
    return [json.loads(line) for line in rig.command("trail", "dump", "--json", *words).stdout.splitlines()]


def changes(entries):
    return [(entry["kind"], entry.get("old"), entry.get("new")) for entry in entries if "table" in entry]


def test_a_dump_shows_each_trails_changes_by_table_and_position(rig):
    rig.replace_source("encoding 'LATIN1' locale 'C' template template0")
    rig.define(ITEMS + PINGS + "alter table item add note text;", ping=BY_ZONE,
               item=BY_ZONE | {"exclude": ["qty"], "target": "public.thing"})
    rig.replicate()
    rig.source.script(r"insert into item values (5, 'n', 1, E'caf\351\033[2J'); insert into ping values ('n', null);"
                      "update item set zone = 's' where id = 1; truncate ping;")
    rig.wait()

    entries = [entry for entry in dump(rig, "n") if "table" in entry]
    assert changes(entries) == [("insert", None, {"id": "5", "zone": "n", "note": "café\033[2J"}),
                                ("insert", None, {"zone": "n", "n": None}), ("delete", {"id": "1"}, None),
                                ("truncate", None, None)]
    for table in ("public.item", "public.thing"):
        assert dump(rig, "spoke", "n", "--table", table) == entries[0::2]
    for key in ("position", "sequence"):
        between = dump(rig, "n", "--from", str(entries[1][key]), "--to", str(entries[2][key]))
        assert changes(between) == changes(entries[1:3])
    assert changes(dump(rig, "capture", "hq")) == changes(dump(rig, "inbound", "hq"))
    text = rig.command("trail", "dump", "capture", "hq").stdout
    assert "  UPDATE public.item  id = 1, zone = 's', qty = 10, note = NULL  (was zone = 'n')\n" in text
    assert r"'café\x1b[2J'" in text and "GAP" not in text

    rig.roles["run"].stop()
    trails = json.loads(rig.command("trail", "list", "--json").stdout)["trails"]
    assert [(trail["kind"], trail["name"]) for trail in trails] == [
        ("capture", "hq"), ("inbound", "hq"), ("spoke", "n"), ("spoke", "s")]
    everything = dump(rig, "n")
    assert trails[2]["bytes"] == sum(path.stat().st_size for path in rig.segments("n"))
    assert [trails[2][end]["position"] for end in ("first", "last")] == [everything[at]["position"] for at in (0, -1)]
    assert trails[2]["last"]["position"] in rig.command("trail", "list").stdout
    for words, said in (("hq", "`capture hq`, `inbound hq`"), ("nobody", "trail list"), ("n --from 0/x", "--from"),
                        ("n --table public.nothing", "no table"), ("n --from 9 --to 2", "is after --to")):
        assert said in rig.command("trail", "dump", *words.split(), expect=2).stderr


def test_a_copied_trail_can_be_read_and_damage_hides_only_the_rest_of_its_segment(rig):
    rig.define("create table note (id int primary key, body text);", note={})
    rig.use_small_segments("1h")
    rig.replicate()
    for number in range(8):
        rig.source.query(f"insert into note values ({number}, {noise(140_000)})")
        rig.wait()
    rig.roles["run"].stop()
    copy = rig.directory / "copy"
    shutil.copytree(rig.data / "capture/hq/trail", copy)
    segments = sorted(copy.glob("*.trail"))
    whole = dump(rig, "copy", "--table", "public.*")
    assert [entry["new"]["id"] for entry in whole] == list("01234567")
    assert dump(rig, "copy", "--table", "public.*", "--from", whole[5]["position"]) == whole[5:]

    shutil.copy(segments[2], rig.directory / "one segment")
    (alone,) = dump(rig, "./one segment", "--table", "public.*")
    assert alone in whole
    with segments[2].open("r+b") as segment:
        segment.seek(30_000)
        segment.write(b"damage")
    segments[4].unlink()
    process = rig.command("trail", "dump", "copy", expect=1)
    assert f"{segments[2].name} is damaged at byte" in process.stderr and "is missing" in process.stderr
    assert process.stdout.count("INSERT") == 6
    assert "does not begin as a trail" in rig.command("trail", "dump", "./trailhub.yaml", expect=1).stderr
