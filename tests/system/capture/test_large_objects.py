"""PostgreSQL does not replicate large objects, so a column that refers to them is refused."""
import json

import pytest

from system.rig import BY_ZONE

TYPES = """
create extension lo; create domain page as lo; create domain ref as oid;
create type file as (name text, body oid); create type folder as (files file[]); create type scan as (pages lo[]);
"""
NEW = "lo_from_bytea(0, 'page')"
COLUMNS = {"lo": "null", "page[]": "null", "scan": "null", "oid": NEW, "ref": NEW, "oid[]": f"array[[1, {NEW}]]",
           "file": f"row('a', {NEW})", "folder[]": f"array[row(array[row('a', {NEW})::file])::folder]"}


def test_check_and_prepare_refuse_each_type_that_refers_to_a_large_object(rig):
    rig.source.script(TYPES + 'create table plain (id oid, "A b" file); insert into plain values (1259, row(1, 1));')
    for number, (kind, value) in enumerate(COLUMNS.items()):
        rig.source.script(f'create table t{number} (id int, "A b" {kind}); insert into t{number} values (1, {value})')
    rig.tables["public.*"] = {}
    report = json.dumps(json.loads(rig.command("check", "--json", expect=2).stdout))
    assert [f"of public.t{number} refers to large objects" in report for number in range(len(COLUMNS))] == \
        [True] * len(COLUMNS)
    assert "of public.plain refers" not in report
    assert "large objects" in rig.command("prepare", expect=2).output
    assert rig.source.query("table pg_publication") == []


@pytest.mark.parametrize("change, way_out", [
    ("alter table doc drop raw, add raw lo", {"exclude": ["raw"]}),
    (f"update doc set raw = {NEW} where id = 2000", {"skip": True}),
    ("select lo_create(7777)", {"large_objects": "ignore"}),
], ids=["new column", "new value", "new object"])
@pytest.mark.in_ci("new column", "new value")
def test_a_reference_that_arises_later_fails_wait_and_status_until_the_configuration_allows_it(rig, change, way_out):
    rig.define(TYPES + f"""create table doc (id int primary key, zone text, raw oid, pad char(1000))
                           partition by range (id);
                           create table doc1 partition of doc default with (fillfactor = 10);
                           insert into doc select i, 'x', 1259, '' from generate_series(1, 2000) i;
                           insert into doc values (0, 'n', 7777); select {NEW}""", doc=BY_ZONE)
    rig.replicate()
    rig.assert_exact()
    rig.source.script(change)
    assert "raw of public.doc refers to large objects" in rig.wait(expect=1).stderr
    assert all(f"{key}" in rig.command("status", expect=1).stdout for key in way_out)

    with rig.source.session() as migration:
        migration.query("begin; lock table doc")
        rig.wait(expect=1)
    rig.tables["public.doc"] = way_out if "skip" in way_out else BY_ZONE | way_out
    rig.reload()
    rig.wait()
    rig.command("status")
    assert rig.north.column("select id from doc") == [0]
