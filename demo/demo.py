"""Replicates a small shop to three regions, with the real binary, throwaway PostgreSQL clusters and a SQLite file."""
import argparse
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

import feed_tour
import shop_tour
from screen import heading, show
from support.deployment import Deployment, default_binary
from support.host import Failure, unwind_on_signals
from support.postgres import Cluster, program
from support.sqlite import SqliteDatabase, SqliteDirectory


def keep_trading(deployment: Deployment, trade: Callable[[], None]) -> None:
    heading("The demo keeps running: a purchase every second, and sometimes a customer moves")
    for name, database in (deployment.sources | deployment.spokes).items():
        if isinstance(database, SqliteDatabase):
            show(f"{name + ':':11}sqlite3 '{database.path}'")
        else:
            show(f"{name + ':':11}{program('psql')} '{database.dsn}'")
    show(f"{'status:':11}{deployment.binary} status -c {deployment.config_path}")
    show(f"dashboard: http://{deployment.http}/")
    print("\nPress Ctrl-C to stop and remove everything.", flush=True)
    while True:
        trade()
        time.sleep(1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("--feed", action="store_true", help="take the shop's changes from an Oracle feed in files")
    parser.add_argument("--keep", action="store_true", help="keep running with light traffic, and print how to connect")
    arguments = parser.parse_args()
    tour = feed_tour.tour if arguments.feed else shop_tour.tour

    unwind_on_signals()
    print("Starting two throwaway PostgreSQL clusters on loopback", flush=True)
    with ExitStack() as stack:
        sources, targets = (stack.enter_context(closing(Cluster())) for _ in range(2))
        files = stack.enter_context(closing(SqliteDirectory()))
        deployment = stack.enter_context(closing(Deployment(default_binary())))
        try:
            for region in ("europe", "americas"):
                deployment.add_spoke(region, targets.create_database(region), {})
            deployment.add_spoke("asia", stack.enter_context(closing(files.create_database("asia"))), {})
            trade = tour(deployment, sources.create_database("shop"))
            heading("5. Every role reports its position and lag")
            show("$ trailhub status")
            show(deployment.command("status").stdout)
            if arguments.keep:
                keep_trading(deployment, trade)
            deployment.stop()
        except Failure as failure:
            raise Failure(f"{failure}\n{deployment.logs()}") from None
    print("\nThe databases have been removed. To keep them running, add --keep.")


if __name__ == "__main__":
    try:
        main()
    except Failure as problem:
        sys.exit(f"demo: {problem}")
