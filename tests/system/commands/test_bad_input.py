"""A mistake gets one message that says where it is, and nothing is touched."""
import re
from contextlib import closing

import pytest

from support.host import Port
from system.rig import BY_ZONE, ITEMS, footprint


@pytest.fixture(autouse=True)
def nothing_is_touched(rig):
    rig.define(ITEMS + "create table fine (id int);", fine={}, item=BY_ZONE)
    before = footprint(rig.source)
    yield
    assert footprint(rig.source) == before


def assert_refused_at(rig, culprit):
    """`prepare` must point at the line of the file that contains `culprit`. Returns its message."""
    message = rig.command("prepare", expect=2).stderr
    (line,) = [number for number, text in enumerate(rig.config_path.read_text().splitlines(), 1) if culprit in text]
    assert re.findall(r"trailhub\.yaml:(\d+):", message) == [str(line)], message
    return message


def test_broken_yaml_is_refused(rig, tmp_path):
    path = tmp_path / "trailhub.yaml"
    path.write_text("data_dir: data\nhub:\n  listen: a: b\n")
    assert "trailhub.yaml:3:" in rig.command("prepare", "-c", str(path), expect=2).stderr


def test_a_missing_file_is_named(rig):
    assert "absent.yaml" in rig.command("prepare", "-c", "absent.yaml", expect=2).stderr


def test_an_unknown_key_is_refused(rig):
    rig.tables["public.item"] = {"wehre": "zone = spoke.zone"}
    assert "wehre" in assert_refused_at(rig, "wehre")


def test_a_wrong_setting_is_refused(rig):
    rig.config["trail"] = {"retain": "1h", "segment_size": "plenty"}
    assert_refused_at(rig, "plenty")


@pytest.mark.parametrize("rule, named", [
    ("zone = = spoke.zone", ""),
    ("zome = spoke.zone", "zome"),
    ("zone = spoke.region", "region"),
    ("qty = 'many'", "many"),
    ("qty > random()", "random"),
], ids=["syntax", "column", "var", "literal", "function"])
def test_a_wrong_rule_is_refused(rig, rule, named):
    rig.tables["public.item"] = {"where": rule}
    assert named in assert_refused_at(rig, "where:")


@pytest.mark.parametrize("table", ["public.absent", 'public."unclosed'])
def test_a_wrong_table_name_is_refused(rig, table):
    rig.tables[table] = {}
    assert_refused_at(rig, table)


def test_a_malformed_dsn_is_refused_without_being_quoted(rig):
    rig.config["sources"]["hq"]["dsn"] = f"{rig.source.dsn} half-of-a-secret"
    message = assert_refused_at(rig, "half-of-a-secret")
    assert "half-of-a-secret" not in message and rig.source_cluster.password not in message


def test_an_unset_variable_in_a_dsn_is_named(rig):
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn + " application_name=${NEVER_SET}"
    assert "NEVER_SET" in assert_refused_at(rig, "NEVER_SET")


def test_an_unreachable_source_is_a_problem_and_not_a_usage_error(rig):
    with closing(Port()) as nobody:
        rig.config["sources"]["hq"]["dsn"] = rig.source.dsn_at(nobody)
        assert "hq" in rig.command("prepare", expect=1).stderr


@pytest.mark.parametrize("words", ["capture nobody", "spoke nobody", "wait --timeout 5 nobody", "resync nobody"])
def test_a_role_that_is_not_configured_is_refused(rig, words):
    assert "nobody" in rig.command(*words.split(), expect=2).stderr


@pytest.mark.parametrize("words", ["", "frobnicate", "prepare --frobnicate", "spoke", "wait --timeout soon"])
def test_wrong_usage_exits_2(rig, words):
    assert rig.command(*words.split(), expect=2).stderr


def test_a_wrong_argument_is_named_unless_it_may_be_a_secret(rig):
    for words, said in (("run eu", "does not expect eu"), ("resync", "needs SPOKE"),
                        ("certs issue spook n", "spook n is not a node"), ("explain zone=n", "zone=... is not"),
                        ("run password=hunter2", "password=..."), ("enrol token hunter2", "too many"),
                        ("init --source password=a first hunter2", "too many")):
        message = rig.command(*words.split(), expect=2).stderr
        assert said in message and "hunter2" not in message
