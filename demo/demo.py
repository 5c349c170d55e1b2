"""Replicates a small shop to three regions, with the real binary and throwaway PostgreSQL clusters."""
import argparse
import random
import sys
import textwrap
import time
from contextlib import ExitStack, closing
from pathlib import Path

import yaml

from support.deployment import Deployment, Tables, default_binary
from support.host import Failure, unwind_on_signals
from support.postgres import Cluster, Database, program
from support.subsets import differences

REGIONS = ("europe", "americas", "asia")
TABLES: Tables = {
    "public.customer": {"where": "region = spoke.name"},
    "public.purchase": {"follow": "public.customer"},
    "public.item": {"follow": "public.purchase"},
    "public.product": {},
}
CUSTOMERS = """
select c.region, c.id, c.name, c.city, coalesce(string_agg(product.name, ', ' order by p.id), '')
from customer c
left join purchase p on p.customer = c.id
left join item on item.purchase = p.id
left join product on product.id = item.product
group by c.region, c.id, c.name, c.city order by c.id"""
MOVE = "UPDATE customer SET region = 'asia', city = 'Singapore' WHERE id = 1;"


def heading(text: str) -> None:
    print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n{text}", flush=True)


def show(text: str) -> None:
    print(textwrap.indent(text.rstrip(), "    "), flush=True)


def show_customers(databases: dict[str, Database]) -> None:
    layout = "{:10}{:10}{:4}{:8}{:11}{}"
    show(layout.format("database", "region", "id", "name", "city", "purchases"))
    for name, database in databases.items():
        show("-" * 57)
        for number, row in enumerate(database.query(CUSTOMERS)):
            show(layout.format("" if number else name, *map(str, row)))


def catch_up(deployment: Deployment) -> None:
    show("$ trailhub wait")
    deployment.wait()
    if problems := list(differences(deployment)):
        raise Failure("\n".join(problems))


def tour(deployment: Deployment, sources: Cluster, targets: Cluster) -> None:
    heading("1. The shop's database holds every region's customers")
    shop = sources.create_database("shop")
    shop.script(Path(__file__).with_name("shop.sql").read_text())
    show_customers({"shop": shop})

    heading("2. trailhub.yaml says which rows go where: purchases follow customers, and products go everywhere")
    deployment.add_source("shop", shop, TABLES)
    for region in REGIONS:
        deployment.add_spoke(region, targets.create_database(region), {})
    show(yaml.safe_dump({"tables": TABLES}, sort_keys=False, default_flow_style=None))
    show(f"The spokes are three empty databases: {', '.join(REGIONS)}.")

    heading("3. Replication starts: each spoke gets the tables, and its own rows")
    show("$ trailhub prepare")
    deployment.command("prepare")
    show("$ trailhub run &")
    deployment.start("run")
    catch_up(deployment)
    print()
    show_customers(deployment.spokes)

    heading("4. Ada moves to Singapore: one row changes on the source")
    show(f"shop=# {MOVE}")
    shop.query(MOVE)
    catch_up(deployment)
    print()
    show_customers(deployment.spokes)
    print()
    show("Ada, her purchases and their items have moved from europe to asia. Each spoke has exactly its own rows.")

    heading("5. Every role reports its position and lag")
    show("$ trailhub status")
    show(deployment.command("status").stdout)


def keep_trading(deployment: Deployment) -> None:
    heading("The demo keeps running: a purchase every second, and sometimes a customer moves")
    for name, database in (deployment.sources | deployment.spokes).items():
        show(f"{name + ':':10}{program('psql')} '{database.dsn}'")
    show(f"{'status:':10}{deployment.binary} status -c {deployment.config_path}")
    print("\nPress Ctrl-C to stop and remove everything.", flush=True)
    shop = deployment.sources["shop"]
    while True:
        shop.query("with made as (insert into purchase (customer) values (%s) returning id) "
                   "insert into item select id, %s from made", random.randint(1, 5), random.randint(1, 3))
        if random.random() < 0.1:
            shop.query("update customer set region = %s where id = %s", random.choice(REGIONS), random.randint(1, 5))
        time.sleep(1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("--keep", action="store_true", help="keep running with light traffic, and print how to connect")
    arguments = parser.parse_args()

    unwind_on_signals()
    print("Starting two throwaway PostgreSQL clusters on loopback", flush=True)
    with ExitStack() as stack:
        sources, targets = (stack.enter_context(closing(Cluster())) for _ in range(2))
        deployment = stack.enter_context(closing(Deployment(default_binary())))
        try:
            tour(deployment, sources, targets)
            if arguments.keep:
                keep_trading(deployment)
            deployment.stop()
        except Failure as failure:
            raise Failure(f"{failure}\n{deployment.logs()}") from None
    print("\nThe clusters have been removed. To keep them running, use `./dev demo --keep`.")


if __name__ == "__main__":
    try:
        main()
    except Failure as problem:
        sys.exit(f"demo: {problem}")
