"""The rig's own comparison, on which the other tests rely, notices a value that is stored in another way."""
from support.subsets import difference

SOURCE = r"""create table sample (id int, price numeric(8, 2), ratio float8, photo bytea, seen timestamptz, name text);
             insert into sample values (1, 1.50, 0.1, '\x00ff', '2020-01-01 12:00+02', 'añn ')"""
COLUMNS = {"sqlite": "id integer, price text, ratio real, photo blob, seen text, name text"}
OTHERWISE = "id int, price decimal(8, 2), ratio double, photo blob, seen datetime(6), name text charset utf8mb4"
ROW = "insert into sample values (1, '1.50', 0.1, x'00ff', '2020-01-01 10:00:00', 'añn ')"
DAMAGE = ["update sample set price = '1.51'", "update sample set ratio = 0.10000000000000002",
          "update sample set photo = x'00'", "update sample set seen = '2020-01-01 12:00:00'",
          "update sample set name = 'añn'", "update sample set name = null", "delete from sample", ROW]


def test_each_changed_value_and_each_surplus_row_is_a_difference(rig, target_kind):
    rig.source.script(SOURCE)
    assert difference(rig.source, rig.north, "sample", "true") == "sample does not exist"
    rig.north.script(f"create table sample ({COLUMNS.get(target_kind, OTHERWISE)})")
    for damage in DAMAGE:
        rig.north.script(f"delete from sample; {ROW}")
        assert difference(rig.source, rig.north, "sample", "true") is None
        rig.north.script(damage)
        assert difference(rig.source, rig.north, "sample", "true"), damage
