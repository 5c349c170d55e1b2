"""Spells Oracle's transactions as the records of each feed format.

    item = Table("SHOP", "ITEM", [Column("ID", "NUMBER(10)"), Column("PRICE", "NUMBER(12,2)")], key=["ID"])
    text = lines(spell("debezium", [[item.insert({"ID": 1, "PRICE": Decimal("4.50")})], [item.truncate()]]))

A row is a dict of Python's values: int, Decimal, float, str, bytes, datetime, timedelta, or None for NULL. An INTERVAL
YEAR TO MONTH is a number of months. A column that a row lacks was not logged."""
import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

FORMATS = ("openlogreplicator", "debezium", "goldengate")
FIRST_SCN = 5_000_000
COMMIT_TIME = datetime(2026, 5, 6, 7, 8, 9, tzinfo=timezone.utc)
PLACEHOLDER = "__debezium_unavailable_value"
EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)

Row = Mapping[str, Any]
Json = dict[str, Any]


class Column:
    def __init__(self, name: str, oracle_type: str, nullable: bool = True) -> None:
        self.name, self.nullable = name, nullable
        self.type = re.sub(r"\(.*?\)", "", oracle_type).lower()
        self.sizes = [int(size) for size in re.findall(r"-?\d+", "".join(re.findall(r"\(.*?\)", oracle_type)))]
        self.size = self.sizes[0] if self.sizes else None
        self.scale = self.sizes[1] if len(self.sizes) > 1 else 0
        self.is_lob = self.type in ("clob", "blob")
        self.is_integer = self.type == "number" and self.size is not None and self.scale <= 0 and self.size < 19


@dataclass(frozen=True, eq=False)
class Table:
    owner: str
    name: str
    columns: Sequence[Column]
    key: Sequence[str] = ()

    def insert(self, row: Row) -> "Change":
        return Change(self, "insert", after=row)

    def update(self, before: Row, after: Row) -> "Change":
        return Change(self, "update", before, after)

    def delete(self, row: Row) -> "Change":
        return Change(self, "delete", before=row)

    def truncate(self) -> "Change":
        return Change(self, "truncate", statement=f"TRUNCATE TABLE {self.owner}.{self.name}")

    def ddl(self, statement: str) -> "Change":
        """Call it on the table as the statement leaves it."""
        return Change(self, "ddl", statement=statement)

    @cached_property
    def openlogreplicator_columns(self) -> list[Json]:
        return [_openlogreplicator_column(column) for column in self.columns]

    @cached_property
    def debezium_schema(self) -> str:
        fields = [_debezium_field(column) for column in self.columns]
        topic = f"erp.{self.owner}.{self.name}"
        images = [{**_struct(fields, f"{topic}.Value"), "field": side} for side in ("before", "after")]
        source = _struct([{"type": "string", "optional": True, "field": name} for name in _SOURCE_FIELDS],
                         "io.debezium.connector.oracle.Source")
        return to_json(_struct([*images, {**source, "field": "source"}, {"type": "string", "field": "op"}],
                               f"{topic}.Envelope"))


class Change(NamedTuple):
    table: Table
    kind: str
    before: Row | None = None
    after: Row | None = None
    statement: str = ""


class Record(NamedTuple):
    value: str | None  # None is a tombstone
    key: str | None = None
    topic: str = "erp"


def spell(format_name: str, transactions: Iterable[Sequence[Change]], first: int = 1, typed: bool = True,
          time: datetime = COMMIT_TIME) -> Iterator[Record]:
    """The transactions are numbered from `first`; the same number gives the same ID and place. Each commits at the SCN
    `FIRST_SCN + number`. Without `typed`, the records have no schema. GoldenGate's never have one."""
    for number, changes in enumerate(transactions, first):
        if format_name == "goldengate":
            yield from _goldengate(number, changes, time)
        else:
            yield from {"openlogreplicator": _openlogreplicator, "debezium": _debezium}[format_name](
                number, changes, typed, time)


def debezium_snapshot(table: Table, rows: Iterable[Row], scn: int = FIRST_SCN, typed: bool = True) -> Iterator[Record]:
    for row in rows:
        source = {**_debezium_source(table, scn, COMMIT_TIME), "snapshot": "true", "txId": None, "commit_scn": None}
        yield _debezium_change(table, "r", None, row, typed, source, None)


def lines(records: Iterable[Record]) -> str:
    """The content of a file."""
    return "".join(f"{record.value or 'null'}\n" for record in records)


def to_json(value: Any) -> str:
    """A Decimal becomes a bare number."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"),
                      default=lambda number: f"\ud800{number:f}\ud800")
    return text.replace('"\ud800', "").replace('\ud800"', "")


def _milliseconds(time: datetime) -> int:
    return int(time.timestamp() * 1000)


def _clock(time: datetime, separator: str = " ") -> str:
    return time.replace(tzinfo=None).isoformat(separator, "microseconds")


def _zone(time: datetime) -> str:
    return time.isoformat()[-6:]


def _day_interval(value: timedelta) -> tuple[str, int, int, int, int, int]:
    size = abs(value)
    return ("-" if value < timedelta() else "", size.days, size.seconds // 3600, size.seconds // 60 % 60,
            size.seconds % 60, size.microseconds)


def _plain_value(column: Column, value: Any) -> Any:
    """The spellings that OpenLogReplicator and GoldenGate share."""
    if isinstance(value, timedelta):
        return "{}{} {:02}:{:02}:{:02}.{:06}000".format(*_day_interval(value))
    if column.type == "interval year to month" and value is not None:
        return f"{'-' * (value < 0)}{abs(value) // 12}-{abs(value) % 12}"
    return value


def _images(change: Change, spell_value: Any) -> Json:
    """Oracle logs no old value of a LOB."""
    return {side: {column.name: spell_value(column, row[column.name]) for column in change.table.columns
                   if column.name in row and not (column.is_lob and side == "before")}
            for side, row in (("before", change.before), ("after", change.after)) if row is not None}


def _openlogreplicator_column(column: Column) -> Json:
    if column.type == "number":
        sizes: Json = {"precision": column.size or -1, "scale": column.scale if column.size else -1}
    else:
        sizes = {"length": 11} if column.type.startswith(("time", "interval")) else {"length": column.size}
    known = {name: size for name, size in sizes.items() if size is not None}
    return {"name": column.name, "type": column.type, **known, "nullable": column.nullable}


def _openlogreplicator_value(column: Column, value: Any) -> Any:
    if isinstance(value, datetime):
        return f"{_clock(value.astimezone(timezone.utc))}000 {_zone(value)}" if value.tzinfo else f"{_clock(value)}000"
    return value.hex() if isinstance(value, bytes) else _plain_value(column, value)


def _openlogreplicator(number: int, changes: Sequence[Change], typed: bool, time: datetime) -> Iterator[Record]:
    def payload(change: Change) -> Json:
        table = change.table
        schema: Json = {"owner": table.owner, "table": table.name,
                        **({"columns": table.openlogreplicator_columns} if typed else {})}
        if change.statement:
            return {"op": "ddl", "schema": schema, "sql": change.statement}
        return {"op": {"insert": "c", "update": "u", "delete": "d"}[change.kind], "schema": schema,
                **_images(change, _openlogreplicator_value)}

    scn, clock = FIRST_SCN + number, f"{_clock(time)}000"
    for index, item in enumerate([{"op": "begin"}, *map(payload, changes), {"op": "commit"}], 1):
        yield Record(to_json({"scn": scn, "tms": clock, "c_scn": scn, "c_idx": index,
                              "xid": f"0x0003.01f.{number:08x}", "payload": [item]}))


def _goldengate_value(column: Column, value: Any) -> Any:
    if isinstance(value, datetime):
        clock = _clock(value)[:19] if column.type == "date" else f"{_clock(value)}000"
        return f"{clock} {_zone(value)}" if value.tzinfo else clock
    return base64.b64encode(value).decode() if isinstance(value, bytes) else _plain_value(column, value)


def _goldengate(number: int, changes: Sequence[Change], time: datetime) -> Iterator[Record]:
    """The format has no DDL."""
    changes = [change for change in changes if change.kind != "ddl"]
    for index, change in enumerate(changes):
        table, is_last = change.table, index == len(changes) - 1
        place = ("WHOLE" if is_last else "BEGIN") if index == 0 else "END" if is_last else "MIDDLE"
        yield Record(to_json({
            "table": f"{table.owner}.{table.name}", "op_type": change.kind[0].upper(), "op_ts": _clock(time),
            "current_ts": _clock(time, "T"), "pos": f"{number:010}{index * 100:010}",
            "primary_keys": list(table.key),
            "tokens": {"txid": f"3.31.{number}", "csn": str(FIRST_SCN + number), "txind": place},
            **_images(change, _goldengate_value)}))


_SOURCE_FIELDS = ("version", "connector", "name", "ts_ms", "snapshot", "db", "schema", "table", "txId", "scn",
                  "commit_scn", "redo_thread")
_DEBEZIUM_TYPES = {
    "binary_float": ("float", None), "binary_double": ("double", None), "raw": ("bytes", None), "blob": ("bytes", None),
    "date": ("int64", "Timestamp"), "timestamp": ("int64", "MicroTimestamp"),
    "timestamp with time zone": ("string", "ZonedTimestamp"), "interval day to second": ("string", "Interval"),
    "interval year to month": ("string", "Interval")}


def _struct(fields: list[Json], name: str) -> Json:
    return {"type": "struct", "fields": fields, "optional": True, "name": name}


def _debezium_field(column: Column) -> Json:
    if column.is_integer:
        field: Json = {"type": "int32" if column.sizes[0] < 10 else "int64"}
    elif column.type == "number" and column.size:
        field = {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal",
                 "parameters": {"scale": str(column.scale), "connect.decimal.precision": str(column.size)}}
    elif column.type == "number":
        field = _struct([{"type": "int32", "field": "scale"}, {"type": "bytes", "field": "value"}],
                        "io.debezium.data.VariableScaleDecimal")
    else:
        literal, name = _DEBEZIUM_TYPES.get(column.type, ("string", None))
        field = {"type": literal, **({"name": f"io.debezium.time.{name}"} if name else {})}
    return {**field, "optional": column.nullable, "field": column.name}


def _unscaled(value: Decimal, scale: int) -> str:
    numerator, denominator = value.as_integer_ratio()
    number = numerator * 10 ** max(scale, 0) // (denominator * 10 ** max(-scale, 0))
    return base64.b64encode(number.to_bytes(number.bit_length() // 8 + 1, "big", signed=True)).decode()


def _debezium_value(column: Column, value: Any, typed: bool) -> Any:
    """Without a schema, as under decimal.handling.mode=string and time.precision.mode=isostring."""
    if value is None or column.is_integer:
        return value
    if column.type == "number" and not typed:
        return f"{Decimal(value):f}"
    if column.type == "number":
        scale = column.scale if column.size else max(-int(Decimal(value).as_tuple().exponent), 0)
        unscaled = _unscaled(Decimal(value), scale)
        return unscaled if column.size else {"scale": scale, "value": unscaled}
    if isinstance(value, datetime):
        if value.tzinfo or not typed:
            return _clock(value, "T") + (_zone(value) if value.tzinfo else "Z")
        return (value - EPOCH) // MICROSECOND // (1000 if column.type == "date" else 1)
    if isinstance(value, timedelta):
        return "P0Y0M{0}{1}DT{0}{2}H{0}{3}M{0}{4}.{5:06}S".format(*_day_interval(value))
    if column.type == "interval year to month":
        return "P{0}{1}Y{0}{2}M0DT0H0M0S".format("-" * (value < 0), *divmod(abs(value), 12))
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def _debezium_source(table: Table, scn: int, time: datetime) -> Json:
    return {"version": "3.2.0.Final", "connector": "oracle", "name": "erp", "ts_ms": _milliseconds(time),
            "snapshot": "false", "db": "ERP", "schema": table.owner, "table": table.name, "scn": str(scn),
            "commit_scn": str(scn), "redo_thread": 1}


def _placeholder(column: Column) -> str | bytes:
    return PLACEHOLDER.encode() if column.type == "blob" else PLACEHOLDER


def _debezium_change(table: Table, op: str, before: Row | None, after: Row | None, typed: bool, source: Json,
                     transaction: Json | None) -> Record:
    def image(row: Row, is_old: bool) -> Json:
        def value(column: Column) -> Any:
            if column.is_lob and op in "ud" and (is_old or column.name not in row):
                return _placeholder(column)
            return row.get(column.name)
        return {column.name: _debezium_value(column, value(column), typed) for column in table.columns}

    old, new = before and image(before, True), after and image(after, False)
    envelope = to_json({"before": old, "after": new, "source": source, "transaction": transaction, "op": op})
    keyed = new or old
    key = to_json({name: keyed[name] for name in table.key}) if keyed and table.key else None
    return Record(f'{{"schema":{table.debezium_schema},"payload":{envelope}}}' if typed else envelope, key,
                  f"erp.{table.owner}.{table.name}")


def _debezium_events(change: Change) -> list[tuple[Table, str, Row | None, Row | None]]:
    """An update has whole rows. One that changes the key is a delete and an insert."""
    table, before, after = change.table, change.before, change.after
    if before is None or after is None:
        return [(table, {"insert": "c", "delete": "d", "truncate": "t"}[change.kind], before, after)]
    if any(before[name] != after.get(name, before[name]) for name in table.key):
        unread = {c.name: _placeholder(c) for c in table.columns if c.is_lob}
        return [(table, "d", before, None), (table, "c", None, {**unread, **before, **after})]
    return [(table, "u", before, {**{c.name: before[c.name] for c in table.columns
                                     if c.name in before and not c.is_lob}, **after})]


def _debezium(number: int, changes: Sequence[Change], typed: bool, time: datetime) -> Iterator[Record]:
    xid, scn = f"03001f00{number:08x}", FIRST_SCN + number
    for change in changes:
        if change.kind == "ddl":
            yield Record(to_json({"source": {**_debezium_source(change.table, scn, time), "txId": xid},
                                  "databaseName": "ERP", "schemaName": change.table.owner, "ddl": change.statement,
                                  "tableChanges": []}))
    events = [event for change in changes if change.kind != "ddl" for event in _debezium_events(change)]

    def mark(status: str, count: int | None) -> Record:
        return Record(to_json({"status": status, "id": xid, "event_count": count, "ts_ms": _milliseconds(time)}),
                      to_json({"id": xid}), "erp.transaction")

    if not events:
        return
    yield mark("BEGIN", None)
    for order, (table, op, before, after) in enumerate(events, 1):
        record = _debezium_change(table, op, before, after, typed, {**_debezium_source(table, scn, time), "txId": xid},
                                  {"id": xid, "total_order": order, "data_collection_order": order})
        yield record
        if op == "d":
            yield record._replace(value=None)
    yield mark("END", len(events))
