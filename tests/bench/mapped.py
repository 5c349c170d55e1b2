"""Compares trailhub with and without a `map` on each table: a computed column and a timestamp."""
from bench import drain
from bench.systems import System, Trailhub
from bench.workloads import INSERT, OLTP
from support.deployment import Tables

# Each gives the value back, so that the rows can be checked as any others are.
MAPS = {"account": {"balance": "cast(balance as numeric(18, 2)) / 100 * 100"}, "entry": {"note": "lower(note)"}}


class Mapped(Trailhub):
    name = "mapped"

    def tables(self) -> Tables:
        tables = super().tables()
        for table, expressions in MAPS.items():
            tables[f"public.{table}"]["map"] = expressions | {"applied_at": "now()"}
        return tables

    def prepare(self) -> None:
        for spoke in self.setup.spokes:
            spoke.script("".join(f"alter table {table} add applied_at timestamptz;" for table in MAPS))
        super().prepare()


def run(_systems: list[type[System]], spokes: int, runs: int) -> None:
    for workload in (OLTP, INSERT):
        drain.compare(workload, [Trailhub, Mapped], spokes, runs)
