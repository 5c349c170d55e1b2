"""A shop in PostgreSQL, whose purchases follow their customers to three regions."""
import itertools
import random
from collections.abc import Callable
from pathlib import Path

import yaml

from screen import catch_up, heading, show, show_customers, show_spokes, start
from support.database import AnyDatabase, Row
from support.deployment import Deployment, Tables
from support.postgres import Database

TABLES: Tables = {
    "public.customer": {"where": "region = spoke.name"},
    "public.purchase": {"follow": "public.customer"},
    "public.item": {"follow": "public.purchase"},
    "public.product": {},
}
CUSTOMERS = """
select c.region, c.id, c.name, c.city, product.name
from customer c
left join purchase p on p.customer = c.id
left join item on item.purchase = p.id
left join product on product.id = item.product
order by c.id, p.id"""
MOVE = "UPDATE customer SET region = 'asia', city = 'Singapore' WHERE id = 1;"


def read_customers(database: AnyDatabase) -> list[Row]:
    """Each with a list of its purchases. PostgreSQL and SQLite share no function that would build the list."""
    return [(*customer, ", ".join(row[-1] for row in rows if row[-1]))
            for customer, rows in itertools.groupby(database.query(CUSTOMERS), lambda row: row[:-1])]


def tour(deployment: Deployment, shop: Database) -> Callable[[], None]:
    """Returns a function that makes a purchase, and sometimes moves a customer."""
    heading("1. The shop's database holds every region's customers")
    shop.script(Path(__file__).with_name("shop.sql").read_text())
    show_customers({"shop": shop}, read_customers, "purchases")

    heading("2. trailhub.yaml says which rows go where: purchases follow customers, and products go everywhere")
    deployment.add_source("shop", shop, TABLES)
    show(yaml.safe_dump({"tables": TABLES}, sort_keys=False, default_flow_style=None))
    show_spokes(deployment)

    heading("3. Replication starts: each spoke gets the tables, and its own rows")
    start(deployment)
    catch_up(deployment)
    show_customers(deployment.spokes, read_customers, "purchases")

    heading("4. Ada moves to Singapore: one row changes on the source")
    show(f"shop=# {MOVE}")
    shop.query(MOVE)
    catch_up(deployment)
    show_customers(deployment.spokes, read_customers, "purchases")
    print()
    show("Ada, her purchases and their items have moved from europe to asia. Each spoke has exactly its own rows.")

    def trade() -> None:
        shop.query("with made as (insert into purchase (customer) values (%s) returning id) "
                   "insert into item select id, %s from made", random.randint(1, 5), random.randint(1, 3))
        if random.random() < 0.1:
            shop.query("update customer set region = %s where id = %s", random.choice(list(deployment.spokes)),
                       random.randint(1, 5))

    return trade
