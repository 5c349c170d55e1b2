"""When the target refuses a schema change, doing what the hint says lets the spoke go on."""
import pytest

from system.hints import follow_hint, follow_hints

SCHEMA = "create type hue as enum ('r'); create table t (id serial primary key, v hue, n int);"
# What a superuser does on the target, the source's change, and a part of the hint.
REFUSALS = {
    "table": ("alter table t owner to keeper; grant all on t to lesser",
              "alter table t add note text", "ALTER TABLE public.t OWNER TO lesser"),
    "type": ("alter type hue owner to keeper", "alter type hue add value 'g'", "ALTER TYPE public.hue OWNER TO lesser"),
    "schema of a type": ("create schema far; grant usage on schema far to lesser",
                         "create type far.size as enum ('s'); alter table t add s far.size", "CREATE ON SCHEMA"),
    "schema of a table": ("revoke create on database {database} from lesser", "alter table t set schema far",
                          "GRANT CREATE ON DATABASE"),
    "extension": ("revoke create on database {database} from lesser; create schema far authorization lesser",
                  "create extension cube schema far; alter table t add c far.cube", "CREATE EXTENSION"),
    "extension and its schema": ("", "create schema ext; create extension earthdistance schema ext cascade;"
                                     "alter table t add place ext.earth", "CREATE EXTENSION"),
    "no room": ("update trailhub.created_objects set kind = 'gone' where kind = 'table'; alter table t " +
                ", ".join(f"add c{n} int" for n in range(1597)), "alter table t add note text", "DROP TABLE public.t"),
}


def replicate_as_lesser(rig):
    for user in ("lesser", "keeper"):
        rig.target_cluster.create_user(user)
    del rig.config["spokes"]["s"], rig.spokes["s"]
    rig.north.query(f"grant create on database {rig.north.name} to lesser; grant all on schema public to lesser")
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_as("lesser")
    rig.source.script(SCHEMA + "create schema far")
    rig.tables.update({"public.*": {}, "far.*": {}})
    rig.replicate()


@pytest.mark.parametrize("setup, change, fix", REFUSALS.values(), ids=REFUSALS)
@pytest.mark.in_ci("table", "type", "schema of a table", "extension and its schema", "no room")
def test_the_hint_fixes_the_cause(rig, setup, change, fix):
    replicate_as_lesser(rig)
    rig.north.script(setup.format(database=rig.north.name))
    rig.source.script(change)
    assert fix in follow_hint(rig, rig.wait(expect=1).stderr, rig.north)[0]
    rig.assert_exact()


def test_wait_and_status_fail_while_a_sequence_on_the_target_may_not_be_advanced(rig):
    rig.north.script("create sequence t_id_seq")
    replicate_as_lesser(rig)
    rig.source.query("insert into t default values")
    assert "public.t_id_seq" in rig.wait(expect=1).stderr
    assert rig.north.value("select count(*) from t") == 1
    follow_hints(rig, rig.command("status", expect=1).output, rig.north)
    rig.command("status")
    assert rig.north.value("select nextval('t_id_seq')") == 2


def test_wait_fails_for_a_restarted_sequence_that_may_not_be_advanced(rig):
    rig.north.script("create sequence t_id_seq")
    replicate_as_lesser(rig)
    rig.source.query("alter sequence t_id_seq restart with 1000")
    follow_hints(rig, rig.wait(expect=1).stderr, rig.north)
    rig.wait()
    assert rig.north.value("select nextval('t_id_seq')") == 1000


@pytest.mark.parametrize("own, change, words, fix", [
    ("create view mine as select n from t", "alter table t drop n", "drop what depends on it", "drop view mine"),
    ("create table u ()", "alter table t rename to u", "what has that name", "drop table u"),
    ("create sequence pair", "create type pair as (a int); alter table t add p pair", "what has that name",
     "drop sequence pair"),
], ids=["dependent", "table's name", "type's name"])
def test_the_hint_says_to_drop_what_is_in_the_way(rig, own, change, words, fix):
    replicate_as_lesser(rig)
    rig.north.script(own)
    rig.source.script(change)
    assert words in rig.wait(expect=1).stderr
    rig.north.script(fix)
    rig.assert_exact()
