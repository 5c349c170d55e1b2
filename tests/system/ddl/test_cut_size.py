"""A schema change writes only its own table to the trails, however many tables there are."""
import pytest

from system.rig import BY_ZONE, ROLES, row_versions

TRAILS = ("capture", "inbound", "n", "s")
CHANGES = ["alter table t1 add note text", "create index on t2 (zone)", "alter table t3 rename to u3", "drop table t4",
           "create table t5a (id int primary key, zone text); insert into t5a values (1, 'n')"]


def replicate_tables(rig, count):
    rig.source.script("".join(f"create table t{n} (id int primary key, zone text, qty int);" for n in range(count)))
    rig.tables["public.*"] = BY_ZONE
    rig.replicate(ROLES)


def sizes(rig):
    return [sum(segment.stat().st_size for segment in rig.segments(trail)) for trail in TRAILS]


@pytest.mark.slow
def test_a_change_takes_far_less_room_than_the_plan(rig):
    replicate_tables(rig, 150)
    first_plans = sizes(rig)
    for change in CHANGES:
        before = sizes(rig)
        rig.source.script(change)
        rig.wait()
        growth = [now - earlier for now, earlier in zip(sizes(rig), before)]
        assert all(grown < whole / 4 for grown, whole in zip(growth, first_plans)), (change, growth, first_plans)
    rig.assert_exact()


def test_every_role_starts_again_after_partial_cuts_in_purged_segments(rig):
    rig.use_small_segments("0s")
    replicate_tables(rig, 6)
    rig.source.script("insert into t0 values (-1, 'n'), (-2, 's')")
    rig.wait()
    loaded = [row_versions(target, "t0", "id < 0") for target in rig.spokes.values()]
    rig.roles["spoke s"].stop()
    for number, change in enumerate(CHANGES):
        rig.source.script(f"{change}; insert into t0 select 20000 * {number} + g, (array['n', 's'])[g % 2 + 1], "
                          "random() * 1e9 from generate_series(1, 15000) g")
        rig.wait("n")
        rig.restart(("hub", "spoke n", "capture hq")[number % 3])
    rig.start_role("spoke s")
    rig.assert_exact()
    assert [row_versions(target, "t0", "id < 0") for target in rig.spokes.values()] == loaded
