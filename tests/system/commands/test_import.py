"""`trailhub import`, and what PostgreSQL makes of its result."""
import json
import shlex
from datetime import date
from decimal import Decimal

import yaml

from support.docs import examples
from support.feed_records import FIRST_SCN, Column, Table, lines, spell

GUIDE = "docs/how-to/move-from-goldengate.md"

ROWS = """(1, 'ab', 7, 20240229), (2, 'ab ', -7, 19991231), (3, 'x_1ab', 100000, null), (4, 'xy1', 0, null),
          (5, null, null, null)"""
# For each filter, the rows that pass it.
FILTERS = {
    "@STREQ (s, 'ab')": [1, 2],
    "@STRCMP (s, 'ab') <> 0": [3, 4],
    "@STRNEQ (s, 'x_z', 2)": [3],
    "@STREQ (@STREXT (s, 2, 3), '_1')": [3],
    "@STRFIND (s, 'ab') = 1": [1, 2],
    "@STRFIND (s, '_') = 0": [1, 2, 4],
    "@STRLEN (s) = 3": [2, 4],
    "n \\ 2": [1, 2],
    "@COMPUTE (3 - n * 2) > 3": [2],
    "n * 3 > 20": [1, 3],
    "n / 2 = -3.5": [2],
    "@STREQ (@STRUP (s), 'AB')": [1, 2],
    "@IF (n > 0, 0, 1)": [2, 4, 5],
    "@CASE (n, 7, 1, 0, 2) = 2 OR @COLTEST (n, NULL)": [4, 5],
}
# For each expression of a COLMAP, its values in the rows 1, 2 and 5.
EXPRESSIONS = {
    "@STRCAT (@STRUP (@STRTRIM (s)), '-', n)": ["AB-7", "AB--7", None],
    "@STRNCAT (s, 1, 'xyz', 2)": ["axy", "axy", None],
    "@STREXT (s, 2, @STRLEN (s))": ["b", "b ", None],
    "@STRSUB (s, 'a', 'x', ' ', '!')": ["xb", "xb!", None],
    "@STRFIND (s, 'b', 2)": [2, 2, None],
    "@STRCMP (s, 'B')": [1, 1, None],
    "@STREQ (s, 'ab')": [1, 1, None],
    "@STRNUM (n, RIGHTZERO, 4)": ["0007", "-007", None],
    "@STRNUM (n, RIGHT, 3)": ["  7", " -7", None],
    "@COMPUTE (n * n / 2 + @NUMSTR ('0.5'))": [Decimal(25), Decimal(25), None],
    "@EVAL (n > 0, 'up', n < 0, 'down', 'none')": ["up", "down", "none"],
    "@DATE ('YYYY-MM-DD', 'YYYYMMDD', d)": [date(2024, 2, 29), date(1999, 12, 31), None],
    "@DATE ('DD.MM.YY', 'CC', 20, 'YY', id, 'MM', 2, 'DD', 3)": ["03.02.01", "03.02.02", "03.02.05"],
    "@COLSTAT (NULL)": [None] * 3,
    "'it''s'": ["it's"] * 3,
}


def run_import(rig, files, expect=0):
    for name, text in files.items():
        (rig.directory / name).write_text(text)
    return rig.command("import", *files, expect=expect)


def adopt(rig, printed, spokes):
    """Only fills in the DSNs."""
    rig.config.update(yaml.safe_load(printed))
    (source,) = rig.config["sources"].values()
    source["dsn"] = rig.source.dsn
    rig.spokes = dict(zip(spokes, (rig.north, rig.south), strict=True))
    for name, database in rig.spokes.items():
        rig.config["spokes"][name]["dsn"] = database.dsn
    return source


def test_imported_rules_and_maps_give_goldengates_results(rig):
    tables = [f"f{number}" for number in range(len(FILTERS))] + ["computed", "split", "ranged", "gone"]
    rig.source.script("create schema a;" + "".join(
        f"create table a.{table} (id int primary key, s text, n int, d int); insert into a.{table} values {ROWS};"
        for table in tables))
    colmap = ", ".join(f"c{number} = {expression}" for number, expression in enumerate(EXPRESSIONS))
    extract = "EXTRACT e\nUSERID gg, PASSWORD sekret\nTABLE a.*;\nTABLEEXCLUDE a.gone, a.later\n" + "".join(
        f"TABLE a.f{number}, FILTER ({condition});\n" for number, condition in enumerate(FILTERS))
    shared = f"MAP a.*, TARGET a.*;\nMAP a.computed, TARGET a.computed, COLMAP (id = id, {colmap});\n"
    (rig.directory / "shared.inc").write_text(shared + "MAP a.ranged, TARGET a.ranged, FILTER (@RANGE (1, 2));")

    def replicat(name, least, ids):
        return (f"REPLICAT {name}\nINCLUDE shared.inc\n"
                f"MAP a.split, TARGET a.split, FILTER (n > {least} AND @VALONEOF (id, {ids}));")

    done = run_import(rig, {"e.prm": extract, "n.prm": replicat("n", 6.5, "1, 2, 4"), "s.prm": replicat("s", -9, 2.0)},
                      expect=1)
    assert "shared.inc:3: left out a.ranged: @RANGE" in done.stderr and "sekret" not in done.output
    source = adopt(rig, done.stdout, "ns")
    rig.command("check")
    del source["feed"]
    rig.replicate()

    assert {condition: rig.north.column(f"select id from a.f{number} order by id")
            for number, condition in enumerate(FILTERS)} == FILTERS
    assert {expression: rig.north.column(f"select c{number} from a.computed where id in (1, 2, 5) order by id")
            for number, expression in enumerate(EXPRESSIONS)} == EXPRESSIONS
    assert [target.column("select id from a.split") for target in rig.spokes.values()] == [[1], [2]]
    rig.source.script("create table a.later (id int primary key); insert into a.later values (1)")
    rig.wait()
    assert not any(rig.north.has_table(table) for table in ("a.ranged", "a.gone", "a.later"))

    for name in ("missing.prm", "logs"):
        refused = rig.command("import", name, expect=2)
        assert refused.stdout == "" and f"cannot read {name}" in refused.stderr


def test_the_guide_leads_from_parameter_files_to_exact_spokes(rig):
    *files, dropped = examples(GUIDE, "text")[:4]
    (importing,), starting, cutting_over = (block.splitlines() for block in examples(GUIDE, "sh"))
    done = run_import(rig, dict(zip(importing.partition(">")[0].split()[2:], files, strict=True)))
    configuration, *feeds = map(yaml.safe_load, examples(GUIDE, "yaml"))
    assert (yaml.safe_load(done.stdout), done.stderr) == (configuration, dropped)

    source = adopt(rig, done.stdout, ["paris", "boston"])
    for feed in feeds:
        source.update(feed)
        rig.command("certs", "init")
    (rig.directory / "feed").mkdir()
    source["feed"].update(directory="feed", after_scn=FIRST_SCN + 1)
    rig.source.script("""create schema shop; create table shop.price (id numeric(9) primary key);
                         create table shop.client (id numeric(9) primary key, land varchar(2), pin varchar(4));
                         insert into shop.client values (1, 'FR', '1'), (2, 'BE', '2');
                         insert into shop.price values (7)""")
    client = Table("SHOP", "CLIENT", [Column("ID", "NUMBER(9)"), Column("LAND", "VARCHAR2(2)")], key=["ID"])
    belgian = {"ID": 2, "LAND": "BE"}
    changes = [[client.insert(belgian)], [client.update(belgian, {"ID": 2, "LAND": "US"})]]
    (rig.directory / "feed/1.json").write_text(lines(spell("goldengate", changes)))

    for line in starting + cutting_over:
        _, *words = shlex.split(line)
        if words[-1] == "&":
            rig.start_role(*words[:-1])
        else:
            rig.command(*words)
    assert [target.query("table shop.client") for target in rig.spokes.values()] == [[(1, "FR")], [(2, "US")]]

    del source["feed"]
    rig.restart()
    rig.source.query("insert into shop.price values (8)")
    rig.wait()
    assert rig.south.column("select id from ref.price order by id") == [7, 8]


def test_the_guide_has_the_same_feed_settings_as_the_reference():
    reference = "docs/reference/feed-formats.md"
    assert json.loads(examples(GUIDE, "json")[0]) == json.loads(examples(reference, "json")[0])
    assert examples(GUIDE, "properties") == examples(reference, "properties")[:2]
    assert examples(GUIDE, "text")[-1] in examples(reference, "text")
