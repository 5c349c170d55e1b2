"""Races trailhub against itself with a map on each table: a computed column and a stamp."""
from bench import drain
from bench.contenders import Contender, Trailhub
from bench.workloads import INSERT, OLTP
from support.deployment import Tables

# Each gives the value back, so that the rows can be checked as any others are.
MAPS = {"account": {"balance": "cast(balance as numeric(18, 2)) / 100 * 100"}, "entry": {"note": "lower(note)"}}


class Mapped(Trailhub):
    name = "mapped"

    def tables(self) -> Tables:
        tables = super().tables()
        for table, formulas in MAPS.items():
            tables[f"public.{table}"]["map"] = formulas | {"applied_at": "now()"}
        return tables

    def prepare(self) -> None:
        for spoke in self.course.spokes:
            spoke.script("".join(f"alter table {table} add applied_at timestamptz;" for table in MAPS))
        super().prepare()


def run(_contenders: list[type[Contender]], spokes: int, runs: int) -> None:
    for workload in (OLTP, INSERT):
        drain.race(workload, [Trailhub, Mapped], spokes, runs)
