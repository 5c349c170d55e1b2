"""What an order-entry application does to one Oracle table, as a feed's changes and as statements."""
import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

from support.feed_records import Change, Column, Row, Table, lines, spell
from support.subsets import literal

TABLE = "shop.orders"
SCHEMA = f"""create schema shop;
create table {TABLE} (id bigint primary key, customer bigint not null, status varchar(12) not null,
                      amount numeric(12, 2), ordered timestamp(0), updated timestamp(6), reference varchar(32),
                      note varchar(200));"""
ORDERS = Table("SHOP", "ORDERS", key=["ID"], columns=[
    Column("ID", "NUMBER(12)", False), Column("CUSTOMER", "NUMBER(10)", False), Column("STATUS", "VARCHAR2(12)", False),
    Column("AMOUNT", "NUMBER(12,2)"), Column("ORDERED", "DATE"), Column("UPDATED", "TIMESTAMP(6)"),
    Column("REFERENCE", "VARCHAR2(32)"), Column("NOTE", "VARCHAR2(200)")])
TRANSACTION_SIZES = (1, 1, 1, 2, 2, 3, 5, 10, 25)
RECORDS_IN_A_FILE = 100_000


def batches(changes: Sequence[Change], sizes: Iterable[int]) -> Iterator[Sequence[Change]]:
    """Cuts the changes into pieces of those sizes, in turn."""
    start = 0
    for size in itertools.cycle(sizes):
        if start >= len(changes):
            return
        yield changes[start:start + size]
        start += size


def statement(change: Change) -> str:
    before, after = change.before, change.after
    if before is None:
        return f"insert into {TABLE} values ({', '.join(map(literal, (after or {}).values()))});\n"
    if after is None:
        return f"delete from {TABLE} where id = {before['ID']};\n"
    changed = ", ".join(f"{name} = {literal(value)}" for name, value in after.items() if value != before[name])
    return f"update {TABLE} set {changed} where id = {before['ID']};\n"


def write_script(path: Path, transactions: Iterable[Sequence[Change]]) -> None:
    with open(path, "w") as file:
        for changes in transactions:
            file.writelines(["begin;\n", *map(statement, changes), "commit;\n"])


def write_feed(directory: Path, format_name: str, transactions: Iterable[Sequence[Change]]) -> None:
    records = spell(format_name, transactions, typed=format_name == "debezium")
    for number in itertools.count():
        if not (text := lines(itertools.islice(records, RECORDS_IN_A_FILE))):
            return
        (directory / f"{number:06}.json").write_text(text)


class History:
    """Half of the changes are inserts, four in ten are updates, and the rest are deletes, of rows chosen at random."""

    def __init__(self, changes: int) -> None:
        self._chance = random.Random(1)
        self._ids = itertools.count(1)
        self._clock = datetime(2026, 1, 1)
        self._rows = [self._new_row() for _ in range(changes // 5 + 1)]
        self.first_rows = f"copy {TABLE} from stdin;\n" + "".join(
            "\t".join(r"\N" if value is None else str(value) for value in row.values()) + "\n"
            for row in self._rows) + "\\.\n"
        self.changes = [self._next_change() for _ in range(changes)]

    def _now(self) -> datetime:
        self._clock += timedelta(microseconds=self._chance.randrange(1, 100_000))
        return self._clock

    def _amount(self) -> Decimal:
        return Decimal(self._chance.randrange(100, 500_000)).scaleb(-2)

    def _new_row(self) -> Row:
        chance, now = self._chance, self._now()
        return {"ID": next(self._ids), "CUSTOMER": chance.randrange(100_000), "STATUS": "new", "AMOUNT": self._amount(),
                "ORDERED": now.replace(microsecond=0), "UPDATED": now, "REFERENCE": f"{chance.getrandbits(128):032x}",
                "NOTE": chance.choice((None, None, "Leave the parcel with a neighbour if nobody is at home"))}

    def _next_change(self) -> Change:
        kind, rows = self._chance.random(), self._rows
        if kind < 0.5 or not rows:
            rows.append(self._new_row())
            return ORDERS.insert(rows[-1])
        index = self._chance.randrange(len(rows))
        row = rows[index]
        if kind < 0.9:
            rows[index] = {**row, "STATUS": self._chance.choice(("paid", "packed", "shipped")),
                           "AMOUNT": self._amount(), "UPDATED": self._now()}
            return ORDERS.update(row, rows[index])
        rows[index] = rows[-1]
        rows.pop()
        return ORDERS.delete(row)
