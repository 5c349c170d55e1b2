"""A table that a SQL target already has is used if it fits. Otherwise `check` and the spoke say how to make it fit."""
import pytest

from system.commands.test_check import check, found, messages
from system.hints import follow_hint
from system.kinds import kinds
from system.rig import BY_ZONE, ITEMS

KEYED = "(id int primary key, n int)"
CODES = "(code varchar(20) primary key)"
EXACT = "character set utf8mb4 collate utf8mb4_nopad_bin"
# By a table's name: its columns on the source, how the target creates it, and a part of the error.
MISFITS = {
    "lacking": (KEYED, "create table lacking (id int primary key)", "has no column n"),
    "needy": (KEYED, "create table needy (id int primary key, n int, own int not null)", "NOT NULL without a default"),
    "rounding": ("(id int primary key, n numeric(30, 10))", "create table rounding (id int primary key, n double)",
                 "column n of public.rounding"),
    "computed": (KEYED, "create table computed (id int primary key, n int as (id + 1))", "is generated on the target"),
}
OWN_MISFITS = {
    "sqlite": {
        "merging": (CODES, "create table merging (code text collate nocase primary key)", "the collation nocase"),
        "indexed": (CODES, """create table "indexed" (code text);
                              create unique index i on "indexed" (code collate rtrim)""", "the unique index i of"),
        "keyless": ("(id int, n int)", "create table keyless (id int primary key, n int) without rowid",
                    "no usable row IDs"),
    },
    "mariadb": {
        "merging": (CODES, "create table merging (code varchar(20) primary key) charset utf8mb4", "identifies a row"),
        "padded": ("(code text)", "create table padded (code text) collate utf8mb4_bin", "the collation utf8mb4_bin"),
        "prefixed": (CODES, f"create table prefixed (code varchar(20) {EXACT}, primary key (code(2)))",
                     "only a prefix"),
        "stamped": ("(id int primary key, at timestamp)",
                    "create table stamped (id int primary key, at datetime(6) on update current_timestamp(6))",
                    "sets the column at of public.stamped by itself"),
        "unsafe": (KEYED, f"create table unsafe {KEYED} engine = MyISAM", "has the engine MyISAM"),
    },
}
OWN_MISFITS["mysql"] = OWN_MISFITS["mariadb"]
ORACLE_MISFITS = {
    "lacking": (KEYED, "create table lacking (id number(10) primary key)", "has no column N"),
    "needy": (KEYED, "create table needy (id number(10) primary key, n number(10), own date not null)", "NOT NULL"),
    "rounding": ("(id int primary key, n numeric(30, 10))",
                 "create table rounding (id number(10) primary key, n binary_double)", "of public.rounding"),
    "numbered": (KEYED, "create table numbered (id number(19) generated always as identity primary key, n number(10))",
                 "sets the column ID of public.numbered by itself"),
    "parent": (KEYED, """create table parent (id number(10) primary key, n number(10));
                         create table child (id number(10) references parent)""", "enabled foreign key"),
}


def on_kind(sql, kind):
    return sql.replace("utf8mb4_nopad_bin", "utf8mb4_0900_bin") if kind == "mysql" else sql


@pytest.mark.in_ci("sqlite", "mariadb")
@kinds("sqlite", "mariadb", "oracle")
def test_check_finds_each_misfit_and_its_hints_make_the_tables_work(rig, target_kind):
    misfits = ORACLE_MISFITS if target_kind == "oracle" else MISFITS | OWN_MISFITS[target_kind]
    del rig.config["spokes"]["s"], rig.spokes["s"]
    for name, (columns, creation, _) in misfits.items():
        rig.define(f"create table {name} {columns}", **{name: {}})
        rig.north.script(on_kind(creation, target_kind))
        rows = "('abc'), ('ABC'), ('abc '), ('abd')" if "code" in columns else "(1), (2)"
        rig.source.query(f"insert into {name} values {rows}")
    errors = found(check(rig, expect=1), "errors", "misfit")
    assert len(errors) == len(misfits), messages(errors)
    for name, (_, _, part) in misfits.items():
        assert part in messages(error for error in errors if f"public.{name} " in error["message"] + " "), name

    for error in errors:
        follow_hint(rig, f"hint: {error['remedies'][0]}", rig.north)
    rig.replicate()
    for name in misfits:
        rig.source.query(f"delete from {name} where ctid = '(0,1)'")
    rig.assert_exact()


@pytest.mark.in_ci("mariadb")
def test_warnings_name_what_is_stricter_than_the_source_and_their_hints_remove_it(rig, target_kind):
    del rig.config["spokes"]["s"], rig.spokes["s"]
    rig.define("""create table a (id int primary key, n int, m int unique);
                  create table b (id int primary key, n bigint);
                  create table c (id int primary key, n int); create table d (id int primary key, n int)""",
               a={}, b={}, c={}, d={})
    fire = "begin select 1; end" if target_kind == "sqlite" else "set @seen = 1"
    rig.north.script("""create table a (id int primary key, n int, m int, own int);
                        create unique index by_n on a (n); create unique index by_m on a (m, n);
                        create unique index by_own on a (own); create table b (id int primary key, n int not null);
                        create table c (id int, n int); create table d (id int primary key, n int);
                        insert into d values (1, 1)""")
    rig.north.query(f"create trigger note after insert on d for each row {fire}")
    report = check(rig)
    stricter = messages(found(report, "warnings", "stricter"))
    assert "public.a on the target has the unique index by_n," in stricter and "by_m" not in stricter
    assert "public.b on the target has NOT NULL on the column n" in stricter and "by_own" not in stricter
    assert ("bigint on the source" in stricter) == (target_kind != "sqlite")
    for kind, table in {"no_index": "c", "trigger": "d", "occupied": "d"}.items():
        assert [warning["message"].split()[0] for warning in found(report, "warnings", kind)] == [f"public.{table}"]

    # MODIFY restates a column's type, so a column with two warnings needs two rounds.
    for start in ["DROP INDEX" if target_kind == "sqlite" else "ALTER TABLE `a`", "CREATE INDEX", "ALTER TABLE"]:
        follow_hint(rig, rig.command("check").stdout, rig.north, start=start)
    assert [warning["kind"] for warning in check(rig)["warnings"]] == ["trigger", "occupied"]


@pytest.mark.in_ci("mariadb")
def test_a_spoke_refuses_a_misfit_that_check_has_not_seen(rig, target_kind):
    rig.define(ITEMS, item=BY_ZONE)
    rig.north.script("create table items (id int, zone text, qty int); create view item as select * from items")
    rig.south.query("create table item (id int primary key, zone text)")
    rig.prepare_unseen("n", "s")
    rig.start_role("run")
    rig.wait_for_log("run", "public.item on the target is a view")
    rig.wait_for_log("run", "public.item on the target has no column qty")
    follow_hint(rig, rig.roles["run"].stderr, rig.south)
    rig.north.query("drop view item")
    rig.restart()
    rig.assert_exact()
    assert rig.north.value("select count(*) from items") == 0


@pytest.mark.slow
def test_an_existing_table_may_order_its_columns_and_key_in_any_way(rig, target_kind):
    rig.define("""create table line (a int, b int, "Note" text, twice int generated always as (a * 2) stored,
                                     primary key (a, b)); insert into line values (1, 2, 'x'), (2, 1, 'y')""", line={})
    assert "the source does not log its generated column twice" in messages(check(rig, expect=1)["errors"])
    rig.on_targets("create table line (own int not null default 5, NOTE longtext, B int, A int, primary key (b, a))"
                   + (" without rowid" if target_kind == "sqlite" else " charset utf8mb4"))
    assert check(rig)["warnings"] == []
    rig.replicate()
    rig.source.script("""update line set "Note" = 'é' where a = 1; delete from line where a = 2""")
    rig.wait()
    assert rig.north.query("select * from line") == [(5, "é", 2, 1)]
    rig.command("verify")


@kinds("sqlite")
def test_sqlite_neither_replaces_a_row_nor_numbers_a_null(rig):
    rig.define("create table t (id int primary key, n int); insert into t values (1, 1)", t={})
    rig.north.query("create table t (id int primary key, n int unique on conflict replace)")
    rig.south.query("create table t (id int unique, n integer primary key)")
    assert "NOT NULL on the column n" in messages(check(rig)["warnings"])
    rig.replicate()
    rig.source.query("insert into t values (2, null), (3, 1)")
    for spoke in rig.spokes:
        rig.wait_for_state("spokes", spoke, "stopped")
        assert rig.spokes[spoke].query("select id, n from t") == [(1, 1)]


@pytest.mark.slow
@kinds("sqlite")
def test_the_hint_to_rename_a_table_leaves_the_sites_views_on_the_new_one(rig):
    del rig.config["spokes"]["s"], rig.spokes["s"]
    rig.define(f"create table code {CODES}; insert into code values ('a')", code={})
    rig.north.script("create table code (code text collate nocase primary key); create view v as select * from code")
    follow_hint(rig, rig.command("check", expect=1).stdout, rig.north)
    rig.replicate()
    assert rig.north.column("select code from v") == ["a"]
