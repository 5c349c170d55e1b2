"""The tables that an extension makes and fills, such as PostGIS's spatial_ref_sys."""
import pytest

from system.hints import follow_hint

POSTGIS = "create extension postgis;"
OWN_SRID = "insert into spatial_ref_sys select {}, 'own', 1, srtext, proj4text from spatial_ref_sys where srid = 4326;"
SHAPES = "create table {0} (id int primary key, at geometry); insert into {0} values (1, 'srid=990001;point(1 2)');"


@pytest.fixture(autouse=True)
def one_spoke(rig):
    del rig.config["spokes"]["s"], rig.spokes["s"]
    if not all(database.query("select from pg_available_extensions where name = 'postgis'")
               for database in (rig.source, rig.north)):
        pytest.skip("needs PostGIS")


def assert_in_step(rig):
    rig.source.script(OWN_SRID.format(990002) + "update spatial_ref_sys set auth_srid = 2 where srid = 990001")
    rig.assert_exact()
    rig.command("verify")
    assert rig.north.value("select extconfig[1] = 'spatial_ref_sys'::regclass from pg_extension "
                           "where extname = 'postgis'")


@pytest.mark.parametrize("names, on_target", [(["*"], ""), (["*"], POSTGIS), (["spatial_ref_sys", "zone"], "")],
                         ids=["wildcard", "already there", "named"])
@pytest.mark.in_ci("wildcard", "already there")
def test_the_rows_that_users_add_arrive(rig, names, on_target):
    rig.define(POSTGIS + OWN_SRID.format(990001) + SHAPES.format("area") + SHAPES.format("zone"),
               **{name: {} for name in names})
    rig.north.script(on_target)
    assert "did not put there" not in rig.command("check").stdout
    rig.replicate()
    assert_in_step(rig)


@pytest.mark.parametrize("polls", [False, True], ids=["trigger", "polling"])
@pytest.mark.in_ci("trigger")
def test_an_extension_may_be_created_later(rig, polls):
    rig.config["sources"]["hq"]["event_trigger"] = not polls
    rig.define("create table first (id int)", **{"*": {}})
    rig.replicate()
    rig.source.script(POSTGIS + OWN_SRID.format(990001))
    rig.wait()
    rig.source.script(SHAPES.format("area"))
    assert_in_step(rig)


def test_rows_that_the_site_has_added_are_not_replaced_unasked(rig):
    rig.define(POSTGIS + OWN_SRID.format(990001), **{"*": {}})
    rig.north.script(POSTGIS + OWN_SRID.format(990009))
    assert "did not put there" in rig.command("check").stdout
    rig.prepare()
    rig.start_role("run")
    assert "load: replace" in rig.wait(expect=1).stderr
    rig.config["spokes"]["n"]["load"] = "replace"
    rig.reload()
    rig.wait_for_state("spokes", "n", "streaming")
    assert_in_step(rig)


def test_a_user_that_may_not_create_the_extension_is_told_what_to_run(rig):
    rig.target_cluster.create_user("applier")
    rig.north.query(f"grant all on database {rig.north.name} to applier; grant all on schema public to applier;"
                    "alter default privileges grant all on tables to applier")
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_as("applier")
    rig.define(POSTGIS + OWN_SRID.format(990001), **{"*": {}})
    rig.prepare()
    rig.start_role("run")
    follow_hint(rig, rig.wait(expect=1).stderr, rig.north)
    rig.wait_for_state("spokes", "n", "streaming")
    assert_in_step(rig)


@pytest.mark.slow
def test_an_ordinary_copy_that_is_in_the_way_of_the_extension_can_be_dropped(rig):
    rig.define(POSTGIS + OWN_SRID.format(990001), **{"*": {}})
    rig.north.query("create table spatial_ref_sys (srid int primary key, auth_name text, auth_srid int, srtext text, "
                    "proj4text text)")
    rig.replicate()
    rig.source.script(SHAPES.format("area"))
    assert "drop what has that name" in rig.wait(expect=1).stderr
    rig.north.query("drop table spatial_ref_sys")
    rig.wait_for_state("spokes", "n", "streaming")
    assert_in_step(rig)
