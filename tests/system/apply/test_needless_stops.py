"""A spoke applies whatever the source can hold, without any work at the site."""
import pytest

from system.hints import follow_hint
from system.rig import BY_ZONE, ITEMS, noise

TYPE_OF = "select format_type(atttypid, null) from pg_attribute where attrelid = %s::regclass and attname = %s"


@pytest.mark.parametrize("columns", ["id int", "id int, what regclass"], ids=["plain", "naming too"])
def test_a_regclass_may_name_a_table_that_is_loaded_later(rig, mode, columns):
    rig.source.script(f"""create table audit (id int primary key, what regclass, kinds regtype[]);
                         create table zoo ({columns}); insert into audit values (1, 'zoo', '{{zoo}}')""")
    rig.tables["public.*"] = {}
    rig.replicate()
    rig.assert_exact()
    rig.deliver(f"begin; create table zulu ({columns}); insert into audit values (2, 'zulu'); commit", mode)
    rig.assert_exact()
    assert rig.north.value(TYPE_OF, "audit", "what") == "regclass"


@pytest.mark.parametrize("when", ["load", "live"])
def test_names_of_objects_that_the_target_lacks_are_kept_as_text(rig, when):
    rig.define("""create schema own; create view own.v as select 1; create function own.f() returns int return 1;
                  create table job (id int primary key, what regclass[], f regprocedure, op regoper,
                                    words regconfig default 'simple')""", job={})
    insert = "insert into job values (1, '{own.v}', 'own.f()', '+(int,int)'::regoperator::oid)"
    if when == "load":
        rig.source.query(insert)
    rig.replicate()
    if when == "live":
        rig.source.query(insert)
    rig.wait()
    rig.source.query("insert into job values (2, '{own.v}')")
    rig.assert_exact()
    rig.command("verify")
    assert [rig.north.value(TYPE_OF, "job", name) for name in ("what", "words")] == ["text[]", "regconfig"]


def test_a_sites_own_regclass_column_is_not_converted(rig):
    job = "create table job (id int primary key, what regclass);"
    rig.north.script(job)
    rig.define(job + "create schema own; create view own.v as select 1", job={})
    rig.replicate()
    rig.source.query("insert into job values (1, 'own.v')")
    follow_hint(rig, rig.wait("n", expect=1).stderr, rig.north)
    rig.assert_exact()


def test_a_row_is_deleted_whose_key_names_a_dropped_table(rig):
    rig.source.script("create table a (what regclass primary key); create table b (); insert into a values ('b')")
    rig.tables["public.*"] = {}
    rig.replicate()
    rig.source.script("drop table b; delete from a")
    rig.assert_exact()


NOTE = "create table note (id int primary key, body text {} unique);"
# It fits an index under lz4. pglz gives up on it, since its first kilobyte has no repeat.
LONG_NOTE = f"insert into note select 1, repeat({noise(1600)}, 10);"
COMPRESSIONS = {
    "created": (NOTE.format("compression lz4"), "", LONG_NOTE),
    "the site's table": (NOTE.format("compression lz4"), NOTE.format(""), LONG_NOTE),
    "changed": (NOTE.format(""), "", "alter table note alter body set compression lz4;" + LONG_NOTE),
    "added": ("create table note (id int primary key)", "",
              "alter table note add body text compression lz4 unique;" + LONG_NOTE),
    "default": (NOTE.format("") + 'alter database :"DBNAME" set default_toast_compression = lz4', "", LONG_NOTE),
}


@pytest.mark.parametrize("has_trigger", [True, False], ids=["trigger", "polling"])
@pytest.mark.parametrize("schema, own, change", COMPRESSIONS.values(), ids=COMPRESSIONS)
@pytest.mark.in_ci("created-trigger", "the site's table-polling", "changed-trigger")
def test_a_value_fits_the_targets_index_as_it_does_the_sources(rig, schema, own, change, has_trigger):
    if not rig.source.value("select 'lz4' = any(enumvals) from pg_settings where name = 'default_toast_compression'"):
        pytest.skip("needs lz4")
    rig.config["sources"]["hq"]["event_trigger"] = has_trigger
    rig.define(schema, note={})
    rig.on_targets(own)
    rig.replicate()
    rig.source.script(change)
    rig.assert_exact()
    assert rig.north.value("select count(*) from pg_index where indrelid = 'note'::regclass and indisunique") == 2


def use_up_columns(table):
    """Leaves room for ten more."""
    numbers = range(1600 - 3 - 10)
    return (f"alter table {table} " + ", ".join(f"add c{n} int" for n in numbers) + ";"
            f"alter table {table} " + ", ".join(f"drop c{n}" for n in numbers) + ";")


@pytest.mark.parametrize("is_remade", [True, False], ids=["remade", "altered"])
@pytest.mark.in_ci("altered")
def test_a_table_that_has_used_up_its_columns_is_created_again_with_its_grants(rig, is_remade):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.north.script(use_up_columns("item") + """grant select on item to public;
                     alter table item enable row level security;
                     create policy few on item as restrictive using (id < 2)""")
    if is_remade:
        rig.source.script("begin; create table next (like item including all); insert into next table item;"
                          "drop table item; alter table next rename to item; commit")
    rig.source.script("alter table item " + ", ".join(f"add d{n} int default {n}" for n in range(20)))
    rig.assert_exact()
    assert rig.north.value("select has_table_privilege('public', 'item', 'select')")
    assert rig.north.query("select permissive, roles::text, qual from pg_policies") == [
        ("RESTRICTIVE", "{public}", "(id < 2)")]


def test_tables_are_dropped_together_with_those_that_hold_their_rows(rig):
    rig.source.script(ITEMS + "".join(f"create table t{n} (id int); create table h{n} (r t{n});" for n in range(6)))
    rig.tables["public.*"] = {}
    rig.replicate()
    rig.deliver("".join(f"drop table h{n}, t{n};" for n in range(6)), "backlog")
    rig.assert_exact()
    assert rig.north.column("select tablename from pg_tables where schemaname = 'public'") == ["item"]
