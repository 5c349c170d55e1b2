"""Random DDL and writes on the tables of one schema, whose catalog says what is possible next."""
import random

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
    "alter table {table} rename to {name}",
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
WRITES = [
    "insert into {table} (id, zone) select g, '{zone}' from generate_series({id}, {id} + 5) g "
    "where g not in (select id from {table})",
    "update {table} set zone = '{zone}' where id % 7 = {id} % 7",
    "delete from {table} where id = {id}",
]


class Churn:
    def __init__(self, session: Database, seed: object, spares_identity: bool = False) -> None:
        """Without the event trigger, a table whose replica identity is taken away refuses updates for a while."""
        self._of_tables = [each for each in OF_TABLES if not (spares_identity and "replica identity" in each)]
        self.diary: list[str] = []
        self._session = session
        self._chance = random.Random(f"{seed} churn")

    def _statement(self, is_ddl: bool) -> str:
        chance, ask = self._chance, self._session.column
        tables = ask("select oid::regclass::text from pg_class where relnamespace = %s::regnamespace "
                     "and relkind in ('r', 'p') and not relispartition order by 1", SCHEMA)
        table = chance.choice(tables)
        found = {
            "column": ask("select attname from pg_attribute where attrelid = %s::regclass and attnum > 2 "
                          "and not attisdropped order by 1", table),
            "index": ask("select indexrelid::regclass::text from pg_index where indrelid = %s::regclass "
                         "and not indisprimary order by 1", table),
            "partition": ask("select oid::regclass::text from pg_inherits join pg_class on oid = inhrelid where "
                             "inhparent = %s::regclass and relname like '%%low'", table),
            "key": ask("select conname from pg_constraint where conrelid = %s::regclass and contype = 'p'", table),
            "label": ask("select enumlabel from pg_enum where enumtypid = %s::regtype order by 1", f"{SCHEMA}.mood"),
        }
        choices = WRITES if not is_ddl else (
            self._of_tables + OF_COLUMNS * bool(found["column"]) + OF_INDEXES * bool(found["index"]) +
            OF_PARTITIONS * bool(found["partition"]) +
            (CREATIONS if len(tables) < MOST_TABLES else ["drop table {table}"]))
        return chance.choice(choices).format(
            schema=SCHEMA, table=table, name=f"x{chance.getrandbits(32):08x}", added=chance.choice(ADDED),
            id=chance.randrange(40), zone=chance.choice("nnssx"),
            **{kind: chance.choice(names or ["none"]) for kind, names in found.items()})

    def _run(self, sql: str) -> None:
        self.diary.append(sql)
        self._session.query(sql)

    def step(self) -> bool:
        """One transaction. Returns whether it had any DDL."""
        kinds = [self._chance.random() < 0.4 for _ in range(self._chance.randint(1, 6))]
        self._run("begin")
        for is_ddl in kinds:
            self._run(statement := self._statement(is_ddl))
            if " add value " in statement:  # which is of no use until it is committed
                break
        self._run("rollback" if self._chance.random() < 0.1 else "commit")
        return any(kinds)
