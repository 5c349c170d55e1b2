"""The tables of a mix, and the templates of what the application does to them.

Every table has `id`, `zone`, `mood`, `body`, which is often stored out of line, and `code`, which is often unique.
"""
from soak.schema import DROP, OF_ANY_TABLE, RENAME, SCHEMA as CHURNED
from support.deployment import Tables

WILDCARD = CHURNED  # the schema whose tables come and go
SPOKES = ("a", "b", "c")
ZONES = ("n", "s", "e", "w")  # and "x" and NULL, which no rule selects
IDS = 120
PARTITION_IDS = 30
SECRET = "CLASSIFIED"
# Rules and writes use these, so no migration changes them.
FIXED_COLUMNS = ("id", "zone", "mood", "body", "code", "parent", "article", "secret", "calm")

OWN_ZONE = "zone = ANY(spoke.zones)"
RULES = (OWN_ZONE, f"{OWN_ZONE} AND id % 4 <> 1", f"{OWN_ZONE} AND mood <> 'calm'", f"{OWN_ZONE} AND body IS NOT NULL",
         "zone <> 'x' AND id % 3 = spoke.shard", f"{OWN_ZONE} OR (zone <> 'x' AND code > 60)")
BY_PARENT = {"follow": "shop.client", "by": ["parent"]}
DEPENDENTS: Tables = {"shop.sale": {"follow": "shop.client"}, "shop.line": {"follow": "shop.sale"},
                      "shop.article": {"referenced_by": ["shop.line"]},
                      "shop.remark": BY_PARENT, "shop.visit": BY_PARENT}
ROUTED = ("shop.client", "shop.journal", "shop.page", "shop.payment", "shop.depot", "shop.person")
TABLES: Tables = {table: {"where": OWN_ZONE} for table in (*ROUTED, "shop.pair", f"{WILDCARD}.*")} | DEPENDENTS | {
    "shop.notice": {}, "shop.person": {"where": OWN_ZONE, "exclude": ["secret"]}}
MIGRATED = ("shop.notice", *ROUTED, *DEPENDENTS)
FAMILY = ("shop.client", *DEPENDENTS)
BY_RANGE = ("shop.visit", "shop.payment")
OPTIONAL = ("shop.article", "shop.remark", "shop.visit", "shop.journal", "shop.page", "shop.payment", f"{WILDCARD}.*")

# Table, column, the table that it points at, and what a delete there does; None if there is no foreign key.
LINKS = (("sale", "parent", "client", "cascade"), ("line", "parent", "sale", "cascade"),
         ("line", "article", "article", "set null"), ("remark", "parent", "client", None),
         ("visit", "parent", "client", None))
ADD_FOREIGN_KEYS = ";".join(
    f"do $$ begin alter table shop.{table} add constraint by_{column} foreign key ({column}) references shop.{other} "
    f"on update cascade on delete {action} not valid; exception when duplicate_object then end $$"
    for table, column, other, action in LINKS if action)

ANY_ZONE = "(array['n', 's', 'e', 'w', 'n', 'x', null])[1 + (id + {number}) % 7]"
ANY_MOOD = f"(enum_range(null::{WILDCARD}.mood))[1 + (id + {{number}}) % 3]"
ANY_BODY = ("case (id + {number}) % 5 when 0 then null when 1 then (select string_agg(md5(id::text || g), '') "
            "from generate_series(1, 140) g) else 'text ' || {number} end")
INSERT = ("insert into {table} (id, zone, mood, body, code) "
          f"select id, {ANY_ZONE}, {ANY_MOOD}, {ANY_BODY}, nullif(id, id / 4 * 4) "
          "from generate_series({id}, {last}) id on conflict do nothing")
SOME = " where id between {id} and {last}"
LINKING = {f"shop.{name}": [f"update shop.{table} t set {column} = (select max(id) from shop.{other} "
                            f"where id <= (t.id * 7 + {{number}}) % {IDS})" + SOME
                            for table, column, other, _ in LINKS if table == name] for name, *_ in LINKS}
WRITES = [
    INSERT, INSERT, INSERT,
    "update {table} set zone = " + ANY_ZONE + SOME,
    "update {table} set zone = '{zone}'" + SOME,
    "update {table} set mood = " + ANY_MOOD + SOME,
    "update {table} set body = " + ANY_BODY + SOME,
    "update {table} set {column} = default" + SOME,
    "update {table} set id = {other_id} where id = {id}",
    "update {table} set id = {other_id}, zone = '{zone}' where id = {id}",
    # Two rows swap their keys, and one takes another's unique value.
    f"update {{table}} set id = {IDS} where id = {{id}}; update {{table}} set id = {{id}} where id = {{other_id}};"
    f"update {{table}} set id = {{other_id}} where id = {IDS}",
    "update {table} set code = null where code = {other_id}; update {table} set code = {other_id} where id = {id}",
    "delete from {table}" + SOME + " and id < {id} + 8",
]

REBUILD = ("create table {table}_new (like {table} including all);"
           "insert into {table}_new select * from {table} where id % 7 <> {number} % 7;"
           "drop table {table} cascade; alter table {table}_new rename to {own_name};" + ADD_FOREIGN_KEYS)
BOUNDS = f"for values from ({{part}} * {PARTITION_IDS}) to (({{part}} + 1) * {PARTITION_IDS})"
DETACH, ATTACH = ("alter table {table} detach partition {table}_{part}",
                  "alter table {table} attach partition {table}_{part} " + BOUNDS)
# By kind. A statement may fail, as it would for a user.
MIGRATIONS = {
    # The key of a table that others follow is for `keys`, which puts it back.
    "alter": [template for template in OF_ANY_TABLE if "{key}" not in template] + [
        "alter table {table} rename {column} to {name}; alter table {table} add {column} int default {number}",
        "alter table {table} drop {column}, add {column} text default 'again'",
        "alter table {table} alter body set storage external"],
    "retype": [f"alter table {{table}} alter {change}" for change in (
        "id type bigint", "id type int", "body type varchar", "body type text", "zone type varchar(9)",
        "zone type text", "code type int using code + 1000 * ({number} % 2)")],
    "keys": ["alter table {table} replica identity full", "alter table {table} replica identity default",
             ADD_FOREIGN_KEYS, *(f"alter table shop.{table} drop constraint by_{column}"
                                 for table, column, _, action in LINKS if action)],
    "upkeep": ["vacuum full {table}", "reindex table concurrently {table}", "truncate {table} cascade;" + INSERT,
               "call shop.move_in_batches('{table}', {number})"],
}
OF_RANGES = [DETACH, DETACH + " concurrently", ATTACH, ATTACH, "drop table {table}_{part}",
             DETACH + "; update {table}_{part} set zone = '{zone}';" + ATTACH,
             "drop table if exists {table}_{part}; create table {table}_{part} partition of {table} " + BOUNDS]
OF_LISTS = ["drop table shop.depot_{zone}", "truncate shop.depot_rest",
            "delete from shop.depot_rest where zone = '{zone}';"
            "create table shop.depot_{zone} partition of shop.depot for values in ('{zone}')"]
OF_UNLINKED = [REBUILD, *(template for template in OF_ANY_TABLE if "{key}" in template)]
OF_WILDCARD = OF_UNLINKED + [
    RENAME, DROP, "create table {schema}.{name} (like shop.page including all)",
    "create table {schema}.{name} as table {table}",
    "alter table {table} rename to {name}; alter table {schema}.{other_name} rename to {own_name};"
    "alter table {schema}.{name} rename to {other_name}",
    "alter table {table} set schema archive",
    "do $$ begin execute (select format('alter table %s set schema {schema}', min(oid)::regclass) from pg_class "
    "where relnamespace = 'archive'::regnamespace and relkind = 'r'); end $$"]
# Changes to which tables there are, or to what their rows are known by.
RESHAPING = {"shop.depot": OF_LISTS} | dict.fromkeys(BY_RANGE, OF_RANGES) | dict.fromkeys(
    ("shop.journal", "shop.page", "shop.notice", "shop.remark"), OF_UNLINKED) | dict.fromkeys(
    ("shop.client", "shop.sale", "shop.line", "shop.article"), [REBUILD])

COLUMNS = f"zone text, mood {WILDCARD}.mood, body text, code int"
SCHEMA = f"""
create schema shop; create schema archive; create schema {WILDCARD};
create type {WILDCARD}.mood as enum ('calm', 'glad', 'sad');
create table shop.client (id int primary key, {COLUMNS} unique);
create table shop.sale (id int primary key, {COLUMNS} unique, parent int);
create table shop.line (id int primary key, {COLUMNS}, parent int, article int);
create table shop.article (id int primary key, {COLUMNS});
create table shop.remark (id int, {COLUMNS}, parent int);
create table shop.visit (id int primary key, {COLUMNS}, parent int) partition by range (id);
create table shop.journal (id int, {COLUMNS});
create table shop.page (id int primary key, {COLUMNS} unique);
create table shop.payment (id int primary key, {COLUMNS}) partition by range (id);
create table shop.depot (id int, {COLUMNS}) partition by list (zone);
create table shop.depot_n partition of shop.depot for values in ('n');
create table shop.depot_rest partition of shop.depot default;
create table shop.notice (like shop.page including all);
create table shop.person (id int primary key, {COLUMNS}, secret text default '{SECRET}');
create table {WILDCARD}.keyed (like shop.page including all);
create table {WILDCARD}.keyless (like shop.journal);
create table shop.pair (id int primary key, zone text, amount int);
insert into shop.pair select id, (array['n', 's'])[id / 2 % 2 + 1], 0 from generate_series(0, {IDS - 1}) id;
create procedure shop.move_in_batches(name text, first int) language plpgsql as $$ begin
    for batch in first .. first + 150 loop
        execute format('update %s set zone = (array[''n'', ''s'', ''e''])[1 + (id + $1) %% 3] '
                       'where id %% 10 = $1 %% 10', name) using batch;
        commit;
    end loop;
end $$;
{ADD_FOREIGN_KEYS};
""" + ";".join([
    *(f"create table {table}_{part} partition of {table} {BOUNDS.format(part=part)}"
      for table in BY_RANGE for part in range(IDS // PARTITION_IDS + 1)),
    *(INSERT.format(table=table, id=0, last=IDS - 10, number=0)
      for table in (*MIGRATED, f"{WILDCARD}.keyed", f"{WILDCARD}.keyless")),
    *(template.format(id=0, last=IDS, number=0) for templates in LINKING.values() for template in templates)])

# The amounts of a pair, whose rows are always in one zone, add up to 0 after each transaction.
TRANSFER = ("update shop.pair set amount = amount + 1 - id % 2 * 2, zone = '{zone}' where id = {pair} * 2;"
            "update shop.pair set amount = amount + 1 - id % 2 * 2, zone = '{zone}' where id = {pair} * 2 + 1")
