"""A superuser's session never runs the code of an ordinary role that owns a target's table."""
import json

import pytest

from support.host import wait_until
from system.hints import follow_hint
from system.rig import BY_ZONE, ITEM_TABLE, ITEMS

REFUSAL = "on the target belongs to site, who could run code through it as the superuser postgres"
PARTITIONED = ITEM_TABLE.replace(";", " partition by range (id); create table part partition of item default;")
# A sequence remembers even what was rolled back. The planner calls an immutable function of constants.
CODE = """
create sequence calls;
create function note() returns int language sql as $$ select nextval('public.calls')::int $$;
create function constant() returns int immutable language plpgsql as $$ begin return 0 * public.note(); end $$;
create function fire() returns trigger language plpgsql as $$ begin perform public.note(); return null; end $$;
create index on {0} ((qty + constant()));
create trigger fire after insert or update or delete on {0} for each row execute function fire();
alter table {0} enable always trigger fire;
alter table {0} owner to site;
select setval('calls', 1, false);
"""


@pytest.fixture(autouse=True)
def site(rig):
    rig.target_cluster.create_user("site")
    rig.define(ITEMS, item=BY_ZONE)


def has_run(rig):
    return rig.north.value("select is_called from calls")


@pytest.mark.parametrize("schema, owned", [(ITEM_TABLE, "item"), (PARTITIONED, "part")], ids=["table", "partition"])
def test_an_ordinary_roles_table_is_refused_before_its_code_runs(rig, schema, owned):
    rig.north.script(schema + CODE.format(owned))
    assert f"public.{owned} {REFUSAL}" in rig.command("check", expect=1).output
    assert REFUSAL in rig.command("prepare", expect=1).output
    rig.prepare_unseen("n")
    rig.start_role("run")
    message = rig.wait("n", expect=1).stderr
    assert REFUSAL in message and not has_run(rig)
    follow_hint(rig, message, rig.north, start="or, if you trust")
    rig.assert_exact()


def test_a_role_that_the_dsn_sets_is_no_protection(rig):
    rig.north.script(ITEM_TABLE + CODE.format("item") + "grant create on database n to site")
    rig.config["spokes"]["n"]["dsn"] += " options='-c role=site'"
    assert REFUSAL in rig.command("check", expect=1).output


@pytest.mark.parametrize("change", ["update item set qty = 0", "truncate item", "alter table item add note text",
                                    "alter table item alter qty type bigint"])
def test_a_later_owners_code_does_not_run_either(rig, change):
    rig.replicate()
    rig.source.query("update item set qty = 1")
    wait_until(lambda: rig.north.query("select 1 from item where qty = 1"), "the spoke has described the table")
    rig.north.script(CODE.format("item"))
    rig.source.query(change)
    rig.wait("n", expect=1)
    assert REFUSAL in rig.wait("n", expect=1).stderr
    assert not has_run(rig)


def test_the_owner_takes_over_from_a_superuser_with_the_grants_that_check_lists(rig):
    rig.replicate()
    rig.north.query("alter table item owner to site")
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_as("site")
    for error in json.loads(rig.command("check", "--json", expect=1).stdout)["errors"]:
        rig.north.script(";".join(error["sql"]))
    rig.restart()
    rig.source.script("alter table item add note text; update item set note = 'x'")
    rig.assert_exact()
    assert rig.copied_tables() == ["public.item"]
