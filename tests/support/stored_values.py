"""How a source's values must be stored on a target that is not PostgreSQL. It shares no code with trailhub.

| source                             | SQLite           | MariaDB, MySQL, Oracle |
|------------------------------------|------------------|------------------------|
| integers; boolean as 0 or 1        | integer          | integer                |
| numeric                            | its text         | decimal                |
| floats                             | double           | double                 |
| bytea                              | bytes            | bytes                  |
| dates and times, zoned ones in UTC | ISO text         | date, timestamp        |
| anything else                      | its text         | its text               |
"""
import math
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any

from support.database import Row
from support.postgres import Database
from support.sql_databases import SqlDatabase

COLUMNS = """
    with recursive typed(place, name, type) as (
        select attnum, attname, atttypid from pg_attribute
         where attrelid = %s::regclass and attnum > 0 and not attisdropped and attname <> all(%s)
        union all
        select place, name, typbasetype from typed join pg_type on pg_type.oid = type where typtype = 'd')
    select name, case typnamespace when 'pg_catalog'::regnamespace then typname else '' end
      from typed join pg_type on pg_type.oid = type where typtype <> 'd' order by place"""


def _float(value: Any) -> Any:
    return "NaN" if isinstance(value, float) and math.isnan(value) else value


def _moment(value: Any) -> Any:
    """A date or a timestamp, as a time in UTC. One that Python cannot hold stays a text, without the offset."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            return value.replace("+00", "")
    if isinstance(value, datetime):
        return value.astimezone(timezone.utc).replace(tzinfo=None) if value.tzinfo else value
    return datetime.combine(value, time()) if isinstance(value, date) else value


def _time_of_day(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    hours, minutes, seconds = value.split(":")
    return timedelta(hours=int(hours), minutes=int(minutes), microseconds=int(Decimal(seconds) * 1_000_000))


def _bytes(value: Any) -> Any:
    return bytes(value) if isinstance(value, memoryview) else value


def _same(value: Any) -> Any:
    return value


# By the source's type: what its text must become, and how to read what the target's client library gives.
Conversions = tuple[Callable[[str], Any], Callable[[Any], Any]]
CONVERSIONS: dict[str, Conversions] = {
    **dict.fromkeys(("int2", "int4", "int8"), (int, _same)),
    **dict.fromkeys(("float4", "float8"), (lambda text: _float(float(text)), _float)),
    **dict.fromkeys(("date", "timestamp", "timestamptz"), (_moment, _moment)),
    "time": (_time_of_day, _time_of_day),
    "bool": (lambda text: int(text == "t"), _same),
    "numeric": (Decimal, _same),
    "bytea": (lambda text: bytes.fromhex(text[2:]), _bytes),
}


def _conversions(kind: str, source_type: str) -> Conversions:
    if (kind, source_type) == ("sqlite", "numeric"):
        return _same, _same
    return CONVERSIONS.get(source_type, (_same, _same))


def _converted(rows: list[Row], converters: Sequence[Callable[[Any], Any]]) -> Counter[Row]:
    return Counter(tuple(None if value is None else convert(value) for convert, value in zip(converters, row))
                   for row in rows)


def wanted_and_held(source: Database, target: SqlDatabase, table: str, rows: str, excluded: Sequence[str],
                    empty_as_null: bool) -> tuple[Counter[Row], Counter[Row]] | str:
    """The source's rows as the target must have them, and the target's; or else what the target lacks.
    `rows` is the FROM and WHERE of the source's query."""
    name = target.table_name(*source.query("select nspname, relname from pg_class join pg_namespace n "
                                           "on n.oid = relnamespace where pg_class.oid = %s::regclass", table)[0])
    if name not in target.table_names():
        return f"{table} does not exist"
    columns = source.query(COLUMNS, table, list(excluded))
    names = [target.column_name(column) for column, _ in columns]
    if missing := set(names) - set(target.column_names(name)):
        return f"{table} lacks the columns {sorted(missing)}"

    # A cast to text does not always print as the type does, and IS NULL looks into a composite.
    texts = [f"case num_nulls({column}) when 0 then format('%s', {column}) end"
             for column in (target.quote(column) for column, _ in columns)]
    printed = source.query(f"select {', '.join(texts) or 1} {rows}")
    if empty_as_null:
        printed = [tuple(None if text == ("\\x" if source_type == "bytea" else "") else text
                         for text, (_, source_type) in zip(row, columns)) for row in printed]
    conversions = [_conversions(target.kind, source_type) for _, source_type in columns]
    return (_converted(printed, [expect for expect, _ in conversions]),
            _converted(target.rows(name, names), [read for _, read in conversions]))
