"""Checks of the spokes in a mix."""
from soak.mix_schema import ROUTED, SECRET
from support.deployment import Deployment
from support.host import Failure
from support.postgres import Database
from support.subsets import differences

NEVER = {
    "shows part of a transaction": "select from shop.pair having sum(amount) <> 0 or count(*) % 2 <> 0",
    **{f"has a row of {table} that belongs to no spoke": f"select from {table} where coalesce(zone, 'x') = 'x'"
       for table in ROUTED},
    "has the excluded column": "select from pg_attribute where attname = 'secret'",
}
COLUMNS = """select attname, format_type(atttypid, atttypmod) from pg_attribute where attrelid = %s::regclass
             and attnum > 0 and not attisdropped and attname <> 'secret' order by 1"""


def check_snapshot(target: Database) -> None:
    """At any time after the first load."""
    for message, query in NEVER.items():
        if target.query(query):
            raise Failure(f"spoke {target.name} {message}")


def check_exact(deployment: Deployment) -> None:
    """Once the spokes have caught up."""
    if problems := list(differences(deployment)):
        raise Failure("\n".join(problems))
    for name, target in deployment.spokes.items():
        for table in target.column("select label from trailhub.tables where state = 'live'"):
            held, wanted = (database.query(COLUMNS, table) for database in (target, deployment.sources["hq"]))
            if held != wanted:
                raise Failure(f"{table} has other columns on spoke {name}: {held}, and not {wanted}")
    if SECRET in deployment.command("trail", "dump", "spoke", name, "--table", "shop.person", expect=None).stdout:
        raise Failure(f"the trail of spoke {name} has a value of the excluded column")
