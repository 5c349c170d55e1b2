"""A shop in Oracle, whose changes arrive as files. The demo writes those itself, in OpenLogReplicator's format."""
import itertools
import random
from collections.abc import Callable
from datetime import datetime, timezone
from decimal import Decimal
from pathlib import Path
from typing import Any

import yaml

from screen import catch_up, heading, show, show_customers, show_spokes, start
from support.database import AnyDatabase
from support.deployment import Deployment, Tables
from support.feed_records import Change, Column, Row, Table, lines, spell
from support.postgres import Database

FEED = {"format": "openlogreplicator", "directory": "feed"}
TABLES: Tables = {"shop.customer": {"where": "region = spoke.name"}}
COPY = """create schema shop;
create table shop.customer (id bigint primary key, region text, name text, city text, credit numeric(38, 2));"""
CUSTOMER = Table("SHOP", "CUSTOMER", key=["ID"], columns=[
    Column("ID", "NUMBER(10)"), Column("REGION", "VARCHAR2(10)"), Column("NAME", "VARCHAR2(30)"),
    Column("CITY", "VARCHAR2(30)"), Column("CREDIT", "NUMBER(38,2)")])
FIRST_ROWS = [(1, "europe", "Ada", "London", Decimal("120.50")), (2, "europe", "Bruno", "Lisbon", Decimal("0.00")),
              (3, "americas", "Carmen", "Lima", Decimal("75.25")), (4, "asia", "Emi", "Osaka", Decimal("18.00"))]
CUSTOMERS = "select region, id, name, city, credit from {table} order by id"


class Oracle:
    """Stands in for the database and its reader: appends each transaction to a file."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir()
        self._file = directory / "0001.json"
        self._numbers = itertools.count(1)
        self.rows: dict[int, Row] = {row[0]: dict(zip((column.name for column in CUSTOMER.columns), row))
                                     for row in FIRST_ROWS}

    def commit(self, *changes: Change) -> str:
        """Returns the records."""
        text = lines(spell(FEED["format"], [changes], next(self._numbers), typed=False,
                           time=datetime.now(timezone.utc)))
        with open(self._file, "a") as file:
            file.write(text)
        return text

    def update(self, key: int, **values: Any) -> str:
        """Logs only the key and the columns that change."""
        row = self.rows[key]
        self.rows[key] = {**row, **values}
        return self.commit(CUSTOMER.update({name: row[name] for name in ("ID", *values)}, {"ID": key, **values}))


def read_customers(database: AnyDatabase) -> list[tuple[Any, ...]]:
    # SQLite has no schemas, so the schema becomes part of the table's name.
    return database.query(CUSTOMERS.format(table="shop_customer" if database.kind == "sqlite" else "shop.customer"))


def tour(deployment: Deployment, copy: Database) -> Callable[[], None]:
    """Returns a function that changes a customer's credit, and sometimes moves a customer."""
    def show_databases() -> None:
        catch_up(deployment)
        show_customers({"the copy": copy, **deployment.spokes}, read_customers, "credit")

    heading("1. Oracle's changes arrive in feed/0001.json. No Oracle runs here: the demo writes the records")
    oracle = Oracle(deployment.directory / FEED["directory"])
    show(oracle.commit(*map(CUSTOMER.insert, oracle.rows.values())))

    heading("2. trailhub.yaml names the feed, and says which rows go where")
    copy.script(COPY)
    deployment.add_source("shop", copy, TABLES)
    deployment.config["sources"]["shop"]["feed"] = FEED
    show(yaml.safe_dump({"feed": FEED, "tables": TABLES}, sort_keys=False, default_flow_style=None))
    show("The source's dsn is the copy: a PostgreSQL database with an empty table, shop.customer.")
    show_spokes(deployment)

    heading("3. Replication starts: the feed fills the copy, and each spoke gets its own rows from there")
    start(deployment)
    show_databases()

    heading("4. Ada moves to Singapore: the file grows by one transaction")
    show(oracle.update(1, REGION="asia", CITY="Singapore"))
    show_databases()
    print()
    show("Ada has moved from europe to asia. The record had neither her name nor her credit: the copy knew them.")

    def trade() -> None:
        oracle.update(random.choice(list(oracle.rows)), CREDIT=Decimal(random.randrange(100_000)).scaleb(-2))
        if random.random() < 0.1:
            oracle.update(random.choice(list(oracle.rows)), REGION=random.choice(list(deployment.spokes)))

    return trade
