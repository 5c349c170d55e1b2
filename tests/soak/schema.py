"""Random DDL and writes, drawn from templates that the catalog fills in."""
import random
import re
from collections.abc import Sequence

from support.postgres import Database

SCHEMA = "churn"
FIRST_TABLE = f"""
create schema {SCHEMA};
create type {SCHEMA}.mood as enum ('calm');
create table {SCHEMA}.first (id int primary key, zone text, a int);
insert into {SCHEMA}.first select id, (array['n', 's'])[id % 2 + 1], id from generate_series(1, 20) id;
"""
MOST_TABLES = 4
ADDED = ["int", "int default 7", "text not null default 'it''s'", "timestamptz default now()", "varchar(40)",
         "float8 default random()", "bigserial", f"{SCHEMA}.mood default enum_first(null::{SCHEMA}.mood)"]
# Each can follow any other. `id` and `zone` stay as they are, and `id` stays unique.
OF_TABLES = [
    "alter table {table} add {name} {added}", "alter table {table} add {name} {added}",
    "alter table {table} drop constraint if exists {key}",
    "alter table {table} drop constraint if exists {key}; alter table {table} add primary key (id)",
    "alter table {table} replica identity nothing",
    "alter table {table} alter zone type text using case id % 3 when 0 then 'n' else 's' end",
    "alter type {schema}.mood add value '{name}'",
    "alter type {schema}.mood rename value '{label}' to '{name}'",
    "truncate {table}",
]
OF_COLUMNS = [
    "alter table {table} drop {column}",
    "alter table {table} rename {column} to {name}",
    "alter table {table} alter {column} drop default, alter {column} drop not null, "
    "alter {column} type text using concat({column}, id)",
    "alter table {table} alter {column} drop not null",
    "alter table {table} alter {column} drop not null, alter {column} set default null",
    "create index on {table} ({column})",
    "create unique index {name} on {table} (id, {column})",
]
OF_INDEXES = ["drop index {index}"]
CREATIONS = [
    "create table {schema}.{name} (id int primary key, zone text)",
    "create table {schema}.{name} (id int not null, zone text, b text)",
    "create table {schema}.{name} as select id, zone from {table}",
    "create table {schema}.{name} (id int primary key, zone text) partition by range (id);"
    "create table {schema}.{name}_low partition of {schema}.{name} for values from (minvalue) to (20);"
    "create table {schema}.{name}_rest partition of {schema}.{name} default",
]
OF_PARTITIONS = ["truncate {partition}", "alter table {table} detach partition {partition}; drop table {partition}"]
OF_ANY_TABLE = OF_TABLES + OF_COLUMNS + OF_INDEXES + OF_PARTITIONS
RENAME, DROP = "alter table {table} rename to {name}", "drop table {table}"
WRITES = [
    "insert into {table} (id, zone) select g, '{zone}' from generate_series({id}, {id} + 5) g "
    "where g not in (select id from {table})",
    "update {table} set zone = '{zone}' where id % 7 = {id} % 7",
    "delete from {table} where id = {id}",
]

# What a template may name, of the table that it is drawn for.
LOOKUPS = {
    "column": "select attname from pg_attribute where attrelid = to_regclass(%s) and attnum > 0 and not attisdropped",
    "index": "select indexrelid::regclass::text from pg_index where indrelid = to_regclass(%s) and not indisprimary",
    "partition": "select oid::regclass::text from pg_inherits join pg_class on oid = inhrelid "
                 "where inhparent = to_regclass(%s) and relname not like '%%rest'",
    "key": "select coalesce(min(conname), 'none') from pg_constraint "
           "where conrelid = to_regclass(%s) and contype = 'p'",
    "label": f"select enumlabel from pg_enum where enumtypid = '{SCHEMA}.mood'::regtype and %s is not null",
}


def tables_in(session: Database, schema: str) -> list[str]:
    return session.column("select oid::regclass::text from pg_class where relnamespace = %s::regnamespace "
                          "and relkind in ('r', 'p') and not relispartition order by 1", schema)


def draw(session: Database, rng: random.Random, templates: Sequence[str], table: str,
         fixed: Sequence[str] = ("id", "zone"), **words: object) -> str:
    """One of the templates for which the table has all that it names, filled in. It names none of `fixed`."""
    words = {"schema": SCHEMA, "table": table, "name": f"x{rng.getrandbits(32):08x}", "added": rng.choice(ADDED),
             "id": rng.randrange(40), "zone": rng.choice("nnssx")} | words
    for template in rng.sample(templates, len(templates)):
        found = {kind: sorted(set(session.column(LOOKUPS[kind], table)) - set(fixed))
                 for kind in re.findall(r"{(\w+)}", template) if kind not in words}
        if all(found.values()):
            return template.format(**words, **{kind: rng.choice(names) for kind, names in found.items()})
    return "select"


class Churn:
    """On the tables of SCHEMA. No statement fails."""

    def __init__(self, session: Database, seed: object, spares_identity: bool = False) -> None:
        """Without the event trigger, a table whose replica identity is taken away refuses updates for a while."""
        self._ddl = [each for each in [*OF_ANY_TABLE, RENAME] if not (spares_identity and "replica identity" in each)]
        self.journal: list[str] = []
        self._session = session
        self._rng = random.Random(f"{seed} churn")

    def _statement(self, is_ddl: bool) -> str:
        tables = tables_in(self._session, SCHEMA)
        templates = self._ddl + (CREATIONS if len(tables) < MOST_TABLES else [DROP]) if is_ddl else WRITES
        return draw(self._session, self._rng, templates, self._rng.choice(tables))

    def _run(self, sql: str) -> None:
        self.journal.append(sql)
        self._session.query(sql)

    def step(self) -> bool:
        """One transaction. Returns whether it had any DDL."""
        kinds = [self._rng.random() < 0.4 for _ in range(self._rng.randint(1, 6))]
        self._run("begin")
        for is_ddl in kinds:
            self._run(statement := self._statement(is_ddl))
            if " add value " in statement:  # which is of no use until it is committed
                break
        self._run("rollback" if self._rng.random() < 0.1 else "commit")
        return any(kinds)
