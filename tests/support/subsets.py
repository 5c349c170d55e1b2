"""What a spoke should hold: the rows that PostgreSQL itself selects on the source with the spoke's rule."""
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from support.database import AnyDatabase
from support.deployment import Deployment, Tables
from support.postgres import Database
from support.sql_databases import SqlDatabase
from support.stored_values import wanted_and_held


def literal(value: Any) -> str:
    """An untyped literal, which takes the type of what it is compared with, as a var does."""
    if value is None:
        return "null"
    if isinstance(value, list):
        items = ("null" if item is None else '"' + re.sub(r'["\\]', r"\\\g<0>", str(item)) + '"' for item in value)
        value = "{" + ",".join(items) + "}"
    return "'" + str(value).replace("'", "''") + "'"


def _settings(source: Database, tables: Tables) -> Tables:
    """The settings of each table that has an entry, with wildcards expanded."""
    by_wildcard, by_name = {}, {}
    for name, settings in tables.items():
        if name.endswith(".*"):
            for table in source.column("select oid::regclass::text from pg_class where relkind in ('r', 'p') "
                                       "and not relispartition and relnamespace = %s::regnamespace", name[:-2]):
                by_wildcard[table] = settings
        else:
            by_name[source.value("select %s::regclass::text", name)] = settings
    return by_wildcard | by_name


def _rows(database: Database, table: str, condition: str, entered: Sequence[str]) -> str:
    """The FROM and WHERE of a query."""
    parts = database.value("""
        with recursive part(oid) as (
            select %s::regclass::oid union select inhrelid from part join pg_inherits on inhparent = part.oid
             where inhrelid::regclass::text <> all(%s))
        select array_agg(oid)::text from part""", table, list(entered))
    return f"from {table} where tableoid = any('{parts}') and ({condition})"


def _sample(rows: Counter[Any]) -> str:
    return f"{rows.total()} {[row[:300] for row in sorted(map(str, rows))[:3]]}"


def _unequal(table: str, wanted: Counter[Any], held: Counter[Any]) -> str | None:
    if wanted == held:
        return None
    return f"{table} lacks {_sample(wanted - held)} and should not have {_sample(held - wanted)}"


def difference(source: Database, target: AnyDatabase, table: str, condition: str,
               excluded: Sequence[str] = (), entered: Sequence[str] = (), empty_as_null: bool = False) -> str | None:
    """How `table` on the target differs from the source's rows that meet `condition`. Duplicates count.
    The rows of a child by inheritance count too, unless that is `entered` in the file."""
    subset = _rows(source, table, condition, entered)
    if isinstance(target, SqlDatabase):
        both = wanted_and_held(source, target, table, subset, excluded, empty_as_null)
        return both if isinstance(both, str) else _unequal(table, *both)
    assert isinstance(target, Database)
    if not target.has_table(table):
        return f"{table} does not exist"
    columns = ", ".join(source.column("select quote_ident(attname) from pg_attribute where attrelid = %s::regclass "
                                      "and attnum > 0 and not attisdropped and attname <> all(%s) order by attnum",
                                      table, list(excluded)))
    sides = [(source, f"select row({columns})::text {subset}"),
             (target, f"select row({columns})::text {_rows(target, table, 'true', entered)}")]
    # Comparing digests first avoids fetching a large table that is correct.
    expected, found = (database.query(f"select count(*), sum(hashtextextended(line, 0)) from ({rows}) t (line)")
                       for database, rows in sides)
    if expected == found:
        return None
    return _unequal(table, *(Counter(database.column(rows)) for database, rows in sides))


def _condition(spokes: dict[str, Any], spoke: str, settings: dict[str, Any]) -> str:
    def rule_for(name: str) -> str:
        variables = {"name": name, **spokes[name].get("vars", {})}
        return re.sub(r"\bspoke\.(\w+)", lambda match: literal(variables[match[1]]), settings.get("where", "true"))

    if settings.get("otherwise") != spoke:
        return rule_for(spoke)
    rules = {name: f"({rule_for(name)})" for name in spokes if name != spoke or spokes[name].get("vars")}
    return f"{rules.get(spoke, 'false')} or ({' or '.join(['false', *rules.values()])}) is not true"


def _links(source: Database, child: str, parent: str, by: list[str] | None = None) -> list[tuple[str, str]]:
    """The columns at both ends of each foreign key between them."""
    names = ("(select string_agg(quote_ident(attname), ',' order by place) from unnest({}) with ordinality u(n, place) "
             "join pg_attribute on attrelid = {} and attnum = n)")
    own, theirs = names.format("conkey", "conrelid"), names.format("confkey", "confrelid")
    keys = source.query(f"select {own}, {theirs} from pg_constraint where contype = 'f' "
                        "and (conrelid, confrelid) = (%s::regclass, %s::regclass)", child, parent)
    if by:
        keys = [key for key in keys if set(key[0].split(",")) == set(by)] or source.query(
            f"select %s, {own} from pg_constraint where contype = 'p' and conrelid = %s::regclass",
            ",".join(by), parent)
    return [(key[0], key[1]) for key in keys]


def _subset(source: Database, tables: Tables, table: str, spokes: dict[str, Any], spoke: str) -> str:
    """The table's condition, with a subquery for each of its anchor tables."""
    def among(columns: str, anchor: str, theirs: str) -> str:
        anchor = source.value("select %s::regclass::text", anchor)
        return f"({columns}) in (select {theirs} from {anchor} where {_subset(source, tables, anchor, spokes, spoke)})"

    settings = tables[table]
    terms = [_condition(spokes, spoke, settings)]
    if parent := settings.get("follow"):
        ((own, theirs),) = _links(source, table, parent, settings.get("by"))
        terms.append(among(own, parent, theirs))
    if referrers := settings.get("referenced_by"):
        terms.append(" or ".join(among(own, referrer, theirs) for referrer in referrers
                                 for theirs, own in _links(source, referrer, table)))
    return " and ".join(f"({term})" for term in terms)


def differences(deployment: Deployment, *spokes: str) -> Iterator[str]:
    """A line for each table that is not exactly its subset, on those spokes or on all."""
    for spoke in spokes or deployment.spokes:
        empty_as_null = deployment.config["spokes"][spoke].get("empty_as_null", False)
        for name, source in deployment.sources.items():
            tables = _settings(source, deployment.config["sources"][name]["tables"])
            for table, settings in tables.items():
                if settings.get("skip"):
                    continue
                condition = _subset(source, tables, table, deployment.config["spokes"], spoke)
                excluded = [source.value("select (parse_ident(%s))[1]", name) for name in settings.get("exclude", ())]
                if problem := difference(source, deployment.spokes[spoke], table, condition,
                                         excluded, list(tables), empty_as_null):
                    yield f"spoke {spoke}: {problem}"
