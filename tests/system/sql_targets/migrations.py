"""What the tests of schema changes on SQL targets share."""
import re

from system.rig import BY_ZONE, ITEMS

SQLITE_INDEXES = """select (select group_concat(name) from pragma_index_info(i.name)), "unique"
                      from pragma_index_list(%s) i"""
MARIADB_INDEXES = """select group_concat(column_name order by seq_in_index), 1 - min(non_unique)
                       from information_schema.statistics where table_schema = database() and table_name = %s
                      group by index_name"""
ORACLE_INDEXES = """select lower(string_agg(column_name, ',' order by column_position)), min(uniqueness) = 'UNIQUE'
                      from all_indexes i join all_ind_columns using (index_name) where i.table_name = upper(%s)
                     group by index_name"""
INDEXES = {"sqlite": SQLITE_INDEXES, "mariadb": MARIADB_INDEXES, "mysql": MARIADB_INDEXES, "oracle": ORACLE_INDEXES}


def replicate_to_north(rig, schema="", roles=("run",)):
    """All tables of schema public go to spoke n alone. One of them is `item`."""
    del rig.config["spokes"]["s"], rig.spokes["s"]
    rig.source.script(ITEMS + schema)
    rig.tables["public.*"] = dict(BY_ZONE)
    rig.replicate(roles)


def indexes(database, table):
    """Such as {"a,b", "unique c"}. SQLite needs none for a primary key that is one integer."""
    rows = database.query(INDEXES[database.kind], table)
    return {"unique " * int(is_unique) + columns for columns, is_unique in rows} - {"unique id"}


def assert_follows(rig):
    """The target has the source's rows, tables and columns, and no change has left anything behind."""
    rig.assert_exact()
    theirs = rig.source.query("select relname, array_agg(attname::text) from pg_class c "
                              "join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped "
                              "where relkind = 'r' and relnamespace = 'public'::regnamespace group by 1")
    north = rig.north
    tables = [name for name in north.table_names() if not re.fullmatch("trailhub_[a-z]+", name.lower())]
    assert {name: set(north.column_names(name)) for name in tables} == \
        {north.table_name("public", name): set(map(north.column_name, columns)) for name, columns in theirs}
    assert rig.north.query("select * from trailhub_ddl") == []
