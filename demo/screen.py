"""What the demo's tours print."""
import sys
import textwrap
from collections.abc import Callable

from support.database import AnyDatabase, Row
from support.deployment import Deployment
from support.host import Failure
from support.subsets import differences


def heading(text: str) -> None:
    print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n{text}", flush=True)


def show(text: str) -> None:
    print(textwrap.indent(text.rstrip(), "    "), flush=True)


def show_spokes(deployment: Deployment) -> None:
    kinds = {"postgres": "an empty PostgreSQL database", "sqlite": "a SQLite file, which does not exist yet"}
    for name, database in deployment.spokes.items():
        show(f"Spoke {name} is {kinds[database.kind]}.")


def show_customers(databases: dict[str, AnyDatabase], read: Callable[[AnyDatabase], list[Row]],
                   last_column: str) -> None:
    layout = "{:10}{:10}{:4}{:8}{:11}{}"
    show(layout.format("database", "region", "id", "name", "city", last_column))
    for name, database in databases.items():
        show("-" * 57)
        for number, row in enumerate(read(database)):
            show(layout.format("" if number else name, *map(str, row)))


def start(deployment: Deployment) -> None:
    show("$ trailhub prepare")
    deployment.command("prepare")
    show("$ trailhub run &")
    deployment.start("run")


def catch_up(deployment: Deployment) -> None:
    show("$ trailhub wait")
    deployment.wait()
    if problems := list(differences(deployment)):
        raise Failure("\n".join(problems))
    print()
