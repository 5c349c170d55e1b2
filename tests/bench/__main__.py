"""Compares trailhub with PostgreSQL's built-in logical replication, on throwaway clusters."""
import argparse
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench import (catalog, chart, commands, ddl, distance, drain, follow, live, load, many_spokes, mapped, roles,
                   rule_change, shapes, workers)
from bench.systems import SYSTEMS, System
from bench.workloads import INSERT, KEYLESS, MOVE, OLTP
from support.host import Failure, unwind_on_signals

# A benchmark takes the systems to compare, a number of spokes and a number of runs, and prints its results.
Benchmark = Callable[[list[type[System]], int, int], Any]
# With the numbers of spokes that each has by default.
BENCHMARKS: dict[str, tuple[Benchmark, list[int]]] = {
    "oltp": (functools.partial(drain.compare, OLTP), [1, 4, 16, 64]),
    "insert": (functools.partial(drain.compare, INSERT), [4, 16]),
    "move": (functools.partial(drain.compare, MOVE), [4, 16]),
    "keyless": (functools.partial(drain.compare, KEYLESS), [4]),
    "rate": (live.run_rate, [16]),
    "latency": (live.run_latency, [16]),
    "load": (load.run, [16]),
    "routing": (roles.run_routing, [4, 1000]),
    "roles": (roles.run_roles, [4]),
    "shapes": (shapes.run, [8]),
    "workers": (workers.run, [1]),
    "distance": (distance.run, [4]),
    "commands": (commands.run, [4]),
    "catalog": (catalog.run, [4]),
    "crowd": (many_spokes.run, [1000]),
    "ddl": (ddl.run, [16]),
    "family": (follow.run, [4]),
    "mapped": (mapped.run, [4]),
    "remap": (rule_change.run, [16]),
}
CHOICES = BENCHMARKS | {shape.name: (functools.partial(drain.compare, shape), [8]) for shape in shapes.SHAPES}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("workload", nargs="?", choices=CHOICES, help="default: each in turn")
    parser.add_argument("spokes", nargs="*", type=positive, help="how many (default: the workload's own)")
    parser.add_argument("--runs", type=positive, default=3, metavar="N", help="take the median of N (default: 3)")
    parser.add_argument("--only", choices=SYSTEMS, help="run one side alone, as for profiling")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="with oltp: draw the results there, as SVG")
    arguments = parser.parse_intermixed_args()
    if arguments.chart and (arguments.workload != OLTP.name or arguments.only):
        parser.error("--chart needs both sides of oltp")

    unwind_on_signals()
    systems = [SYSTEMS[arguments.only]] if arguments.only else list(SYSTEMS.values())
    try:
        for name in [arguments.workload] if arguments.workload else BENCHMARKS:
            benchmark, usual_spokes = CHOICES[name]
            results = {spokes: benchmark(systems, spokes, arguments.runs)
                       for spokes in arguments.spokes or usual_spokes}
            if arguments.chart:
                arguments.chart.write_text(chart.draw(name, OLTP.changes, results))
    except Failure as failure:
        sys.exit(f"bench: {failure}")


if __name__ == "__main__":
    main()
