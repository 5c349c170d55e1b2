"""A table that a spoke creates is never more open than the source's."""
import re

import pytest

from system.hints import follow_hint
from system.rig import BY_ZONE

PAYSLIPS = """
create table payslip (id int primary key, zone text, person text, grade text, card text);
insert into payslip values (1, 'n', 'reader', 'a', 'x'), (2, 'n', 'bo', 'a', 'x'), (3, 'n', 'reader', 'b', 'x');
"""
CLOSED = "alter table payslip enable row level security;"
OWN = "create policy own on payslip using (person = current_user);"


@pytest.fixture
def site(rig):
    """The spoke n, where `reader` may read each table that is created."""
    rig.target_cluster.create_user("reader")
    rig.source_cluster.create_user("reader")
    rig.source_cluster.create_user("only_on_source")
    rig.north.query("alter default privileges grant select on tables to reader")
    del rig.config["spokes"]["s"], rig.spokes["s"]
    return rig.north


def readable(site, table="payslip"):
    with site.session() as session:
        session.query("set role reader; set row_security = on")
        return session.column(f"select id from {table} order by 1")


def policies(site):
    return site.column("select polname from pg_policy order by 1")


def test_a_created_table_has_the_policies_that_it_can_and_is_closed_for_the_others(rig, site):
    opened = "create policy everything on {0} using (true);"
    cases = {
        "no_policy": ("", []),
        "plain": ("create policy p on {0} for select to reader using (person = current_user);"
                  "create policy r on {0} as restrictive using (grade = 'a') with check (id > 0);", [1]),
        "some_roles": ("create policy p on {0} to reader, only_on_source using (id = 2);", [2]),
        "no_role": ("create policy p on {0} to only_on_source using (true);", []),
        "function": ("create policy p on {0} using (is_odd(id)); create policy q on {0} using (id = 2);", [2]),
        "strict_role": (opened + "create policy r on {0} as restrictive to only_on_source using (id = 3);", [3]),
        "strict_function": (opened + "create policy r on {0} as restrictive using (is_odd(id));", []),
        "strict_insert": (opened + "create policy r on {0} as restrictive for insert with check (is_odd(id));",
                          [1, 2, 3]),
        "other_table": ("create policy p on {0} using (not exists (select from payslip where zone = 's'));", []),
        "excluded": (opened + "create policy r on {0} as restrictive using (card <> 'sesame');", []),
        "whole_row": ("create policy p on {0} using (to_jsonb({0}) ->> 'card' is distinct from 'sesame');", []),
        "mapped": ("create policy p on {0} using (grade = 'z');", []),
    }
    rig.define(PAYSLIPS + "create function is_odd(int) returns bool language sql as 'select $1 % 2 = 1';", payslip={})
    for name, (script, _) in cases.items():
        rig.source.script(f"create table {name} as table payslip; alter table {name} enable row level security;"
                          + script.format(name))
        rig.tables[f"public.{name}"] = {"map": {"grade": "'z'::text"}} if name == "mapped" else {"exclude": ["card"]}
    rig.tables["public.plain"] = {"target": "public.renamed"}
    rig.replicate()
    assert {name: readable(site, name.replace("plain", "renamed")) for name in cases} == \
        {name: ids for name, (_, ids) in cases.items()}
    assert "sesame" not in str(site.query("select encode(definition, 'escape') from trailhub.tables"))
    assert "lets no row pass the policy r of public.strict_function" in rig.roles["run"].stderr

    site.query("create function is_odd(int) returns bool language sql as 'select $1 % 2 = 1'")
    rig.command("resync", "n")
    assert (readable(site, "function"), readable(site, "strict_function")) == ([1, 2, 3], [1, 3])


@pytest.mark.parametrize("polls", [False, True], ids=["trigger", "polling"])
@pytest.mark.in_ci("trigger")
def test_later_changes_to_row_security_are_applied_without_a_load(rig, site, polls):
    rig.config["sources"]["hq"]["event_trigger"] = not polls
    rig.define(PAYSLIPS, payslip=BY_ZONE)
    rig.replicate()
    site.query("create policy sites on payslip for insert with check (true)")
    for change, ids in [(CLOSED, []), (OWN, [1, 3]),
                        ("create policy top on payslip as restrictive using (grade = 'a')", [1]),
                        ("alter policy top on payslip using (grade = 'b')", [3]),
                        ("alter policy top on payslip rename to best", [3]),
                        ("drop policy best on payslip", [1, 3]),
                        ("alter table payslip disable row level security", [1, 2, 3])]:
        rig.source.script(change)
        rig.wait()
        assert readable(site) == ids, change
    assert policies(site) == ["own", "sites"]
    assert rig.copied_tables() == ["public.payslip"]


def test_a_table_is_closed_before_later_rows_arrive(rig, site):
    rig.define(PAYSLIPS, payslip=BY_ZONE)
    rig.replicate()
    site.script("""create table seen (was_closed bool);
                   create function note() returns trigger language plpgsql as $$ begin
                       insert into public.seen select relrowsecurity and exists (select from pg_policy)
                         from pg_class where oid = tg_relid;
                       return null; end $$;
                   create trigger note after insert on payslip for each row execute function note();
                   alter table payslip enable always trigger note""")
    rig.deliver(CLOSED + OWN + "insert into payslip values (4, 'n')", "backlog")
    rig.assert_exact()
    assert site.column("table seen") == [True]


@pytest.mark.parametrize("polls", [False, True], ids=["trigger", "polling"])
@pytest.mark.in_ci("polling")
def test_a_policy_does_not_keep_its_column_from_changing(rig, site, polls):
    rig.config["sources"]["hq"]["event_trigger"] = not polls
    rig.define(PAYSLIPS + CLOSED + OWN + "create policy graded on payslip using (grade = 'a');", payslip={})
    rig.replicate()
    rig.deliver("drop policy own on payslip; alter table payslip alter person type name;" + OWN +
                "alter table payslip drop grade cascade; alter table payslip rename person to who", "backlog")
    rig.assert_exact()
    assert readable(site) == [1, 3]
    rig.tables["public.payslip"] = {"exclude": ["who"]}
    rig.reload()
    rig.wait()
    assert readable(site) == []


@pytest.mark.parametrize("user, is_forced", [("postgres", True), ("applier", False)])
def test_the_spoke_writes_and_verifies_all_rows_of_a_table_that_forces_row_security(rig, site, user, is_forced):
    rig.target_cluster.create_user("applier")
    site.query(f"grant all on database {site.name} to applier; grant all on schema public to applier")
    rig.config["spokes"]["n"]["dsn"] = site.dsn_as(user)
    rig.define(PAYSLIPS + CLOSED + OWN + "alter table payslip force row level security;", payslip=BY_ZONE)
    rig.replicate()
    rig.source.script("update payslip set grade = 'c'; delete from payslip where id = 2")
    rig.assert_exact()
    rig.command("verify")
    assert site.query("select relrowsecurity, relforcerowsecurity from pg_class where relname = 'payslip'") == \
        [(True, is_forced)]


def test_a_sites_own_table_and_its_own_row_security_are_left_alone(rig, site):
    rig.define(PAYSLIPS + "create table bonus as table payslip;" + CLOSED, payslip={}, bonus={})
    site.query(PAYSLIPS.split(";")[0])
    rig.replicate()
    site.query("alter table bonus enable row level security; create policy sites on bonus using (id = 1)")
    rig.source.script(OWN + "alter table bonus enable row level security; create policy wide on bonus using (true)")
    rig.wait()
    rig.source.script("alter table bonus disable row level security")
    rig.wait()
    assert (readable(site), readable(site, "bonus")) == ([1, 2, 3], [1])


def test_a_spoke_that_halts_on_ddl_shows_the_statements(rig, site):
    rig.config["spokes"]["n"]["ddl"] = "stop"
    rig.define(PAYSLIPS + CLOSED + OWN, payslip={})
    rig.prepare()
    rig.start_role("run")
    for change, ids in [("", [1, 3]), ("alter policy own on payslip using (id = 2)", [2])]:
        rig.source.script(change)
        site.script("\n".join(re.findall(r"^hint: ([A-Z].*;)$", rig.wait(expect=1).stderr, re.MULTILINE)))
        rig.wait_for_state("spokes", "n", "streaming")
        rig.wait()
        assert readable(site) == ids


def test_a_table_that_the_spoke_no_longer_owns_is_closed_by_running_the_hints(rig, site):
    rig.target_cluster.create_user("applier")
    site.query(f"grant all on database {site.name} to applier; grant all on schema public to applier")
    rig.config["spokes"]["n"]["dsn"] = site.dsn_as("applier")
    rig.define(PAYSLIPS, payslip={})
    rig.replicate()
    site.query("alter table payslip owner to postgres; grant all on payslip to applier, reader")
    rig.source.script(CLOSED)
    follow_hint(rig, rig.wait(expect=1).stderr, site)
    rig.wait_for_state("spokes", "n", "streaming")
    rig.assert_exact()
    assert readable(site) == []


@pytest.mark.parametrize("change", [
    "alter domain login rename to account",
    "begin; alter type level rename value 'b' to 'x'; alter type level rename value 'c' to 'y'; commit",
], ids=["a domain's name", "two labels"])
def test_a_policy_outlasts_a_column_that_only_the_target_converts(rig, site, change):
    rig.config["sources"]["hq"]["event_trigger"] = False
    rig.define("""create domain login as text; create type level as enum ('a', 'b', 'c');
                  create table payslip (id int primary key, person login, grade level);
                  insert into payslip values (1, 'reader', 'a'), (2, 'bo', 'a'), (3, 'reader', 'b');
                  create policy low on payslip as restrictive using (grade = 'a');""" + CLOSED + OWN, payslip={})
    rig.replicate()
    rig.source.script(change)
    rig.assert_exact()
    assert readable(site) == [1]
