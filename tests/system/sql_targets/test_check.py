"""`check` on a SQL target changes nothing, and finds what is wrong with the configuration, the server and the user."""
from contextlib import closing

import pytest

from support.proxy import Proxy
from system.commands.test_check import check, found, messages, refusal
from system.hints import follow_hints
from system.kinds import kinds
from system.rig import BY_ZONE, ITEMS, PINGS


def test_it_creates_nothing_and_finds_two_spokes_on_one_database(rig, target_kind):
    rig.define(ITEMS, item=BY_ZONE)
    report = check(rig)
    assert [spoke["checked"] for spoke in report["spokes"]] == [True, True] and report["warnings"] == []

    same = rig.north.dsn.replace(f"/{rig.north.name}", f"/./{rig.north.name}") if target_kind == "sqlite" else \
        rig.north.dsn.replace("Server=", "server=")
    rig.config["spokes"]["s"]["dsn"] = same
    assert messages(refusal(rig, 2)["errors"]) == "the dsn leads to the database of spoke n"
    assert not rig.north.path.exists() if target_kind == "sqlite" else rig.north.table_names() == []


@kinds("sqlite")
def test_what_only_postgresql_has_is_refused_by_name_even_without_a_connection(rig):
    rig.define(ITEMS + "create sequence ticket", item={"map": {"qty": "qty + 1"}})
    rig.config["sources"]["hq"]["sequences"] = ["public.ticket"]
    rig.config["spokes"]["s"]["dsn"] = "odbc:DSN=plant;PWD=${NOT_SET}"
    report = refusal(rig, 2)
    assert [(error["kind"], error["spoke"]) for error in report["errors"]] == [("map", "n"), ("map", "s")]
    assert "public.item has a `map`" in report["errors"][0]["message"]
    assert [warning["kind"] for warning in report["warnings"]] == ["sequence", "sequence", "unreachable"]

    rig.tables["public.item"] = {}
    rig.config["spokes"]["n"]["workers"] = 2
    assert "workers" in rig.command("check", expect=2).output


@kinds("mariadb")
def test_the_rights_that_it_asks_for_are_enough_and_may_come_from_a_role(rig, target_kind):
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    admin, name = rig.target_cluster.admin, rig.north.name
    user = f"'{name}'@'127.0.0.1'"
    default_role = f"set default role r_{name} {'to' if target_kind == 'mysql' else 'for'} {user}"
    admin.script(f"""create user {user} identified by 'secret'; create role r_{name};
                     grant select, update on {name}.* to r_{name}; grant r_{name} to {user}; {default_role}""")
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(rig.target_cluster.port, name, "secret")
    report = check(rig, expect=1)
    assert messages(report["errors"]).endswith(": INSERT, DELETE, CREATE, ALTER, INDEX, DROP")
    assert found(report, "warnings", "temporary")
    follow_hints(rig, rig.command("check", expect=1).stdout, admin)
    assert rig.north.table_names() == []
    rig.replicate()
    rig.source.script("alter table item add n int; create index on item (n); insert into ping values ('n', 1)")
    rig.assert_exact()
    rig.command("verify")


@pytest.mark.slow
@kinds("oracle")
def test_it_reports_an_oracle_users_missing_rights_and_stricter_indexes(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.north.query("delete from session_privs")
    rig.south.script("""create table item (id number(10), zone clob, qty number(10) unique);
                        create unique index by_qty on item (abs(qty))""")
    report = check(rig, expect=1)
    assert [finding["sql"] for finding in report["errors"] + found(report, "warnings", "grant")] == [
        [f'GRANT {right} TO "TRAILHUB";'] for right in ("CREATE TABLE", "CREATE SEQUENCE", "UNLIMITED TABLESPACE")]
    del rig.config["spokes"]["n"]
    assert len(follow_hints(rig, rig.command("check").stdout, rig.south)) == 3
    assert check(rig)["warnings"] == []


@pytest.mark.slow
@kinds("mariadb")
@pytest.mark.own_target(read_only="on", innodb_flush_log_at_trx_commit=2)
def test_it_reports_a_server_that_is_read_only_or_not_durable(rig):
    rig.define(ITEMS, item=BY_ZONE)
    report = check(rig, expect=1)
    rig.target_cluster.admin.query(found(report, "errors", "standby")[0]["sql"][0])
    rig.target_cluster.admin.query(found(report, "warnings", "setting")[0]["remedies"][0])
    assert check(rig)["warnings"] == []


@pytest.mark.slow
@kinds("mariadb")
def test_a_locked_table_is_skipped(rig):
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    rig.north.script("create table item (id int primary key, zone text, qty int); create table ping (n int)")
    with rig.north.session() as session:
        session.query("lock table item write")
        report = check(rig, expect=1)
    assert "public.item on the target was not checked" in messages(found(report, "warnings", "unread"))
    assert messages(report["errors"]) == "public.ping on the target has no column zone"


@pytest.mark.slow
@kinds("mariadb")
def test_a_server_that_stops_answering_is_left_unchecked(rig):
    rig.define(ITEMS, item=BY_ZONE)
    with closing(Proxy(rig.target_cluster.port)) as proxy:
        rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(proxy.port)
        proxy.hold_at(b"trailhub_missing")
        report = check(rig)
    assert [spoke["checked"] for spoke in report["spokes"]] == [False, True]
    assert messages(report["warnings"]) == "the target did not answer for 20 seconds"


@pytest.mark.in_ci("sqlite")
def test_a_change_that_the_spoke_will_follow_is_no_error_but_the_sites_own_is(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.roles["run"].stop()
    rig.source.script("alter table item add note text; alter table item rename qty to amount")
    report = check(rig)
    assert report["warnings"] == []
    rig.config["spokes"]["s"]["ddl"] = "stop"
    assert {error["spoke"] for error in check(rig, expect=1)["errors"]} == {"s"}
    del rig.config["spokes"]["s"]["ddl"]

    rig.start_role("run")
    rig.wait()
    rig.north.query("alter table item drop column amount")
    assert len(follow_hints(rig, rig.command("check", expect=1).stdout, rig.north)) == 2
    rig.assert_exact()

    rig.config["spokes"]["n"]["dsn"], rig.config["spokes"]["s"]["dsn"] = rig.south.dsn, rig.north.dsn
    assert len(check(rig, expect=1)["errors"]) == 2


@pytest.mark.slow
def test_check_warns_of_a_table_with_neither_a_key_nor_an_index(rig):
    rig.define("create table bare (n int); create table indexed_one (n int)", bare={}, indexed_one={})
    rig.on_targets("create table bare (n int); create table indexed_one (n int); create index by_n on indexed_one (n)")
    assert {warning["message"].split()[0] for warning in found(check(rig), "warnings", "no_index")} == {"public.bare"}


@pytest.mark.slow
def test_a_unique_index_is_stricter_than_a_deferrable_one(rig):
    rig.define("create table seat (id int primary key, a int unique deferrable, b int unique)", seat={})
    rig.on_targets("""create table seat (id int primary key, a int, b int);
                      create unique index by_a on seat (a); create unique index by_b on seat (b)""")
    stricter = messages(found(check(rig), "warnings", "stricter"))
    assert "by_a" in stricter and "by_b" not in stricter
