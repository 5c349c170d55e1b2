"""Compares trailhub with PostgreSQL's built-in logical replication, on throwaway clusters."""
import argparse
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench import (catalog, chart, commands, ddl, distance, drain, feed, follow, live, load, many_spokes, mapped,
                   roles, rule_change, shapes, targets, workers)
from bench.systems import SYSTEMS, System
from bench.workloads import INSERT, KEYLESS, MOVE, OLTP
from support.feed_records import FORMATS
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
FEED = "feed"  # has formats in place of spokes, and psql in place of built-in replication
TARGETS = "targets"  # has kinds of database in place of spokes, and compares them with each other
VARIANTS = {FEED: FORMATS, TARGETS: targets.KINDS}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("workload", nargs="?", choices=[*CHOICES, *VARIANTS], help="default: each in turn")
    parser.add_argument("variants", nargs="*", metavar="SPOKES|FORMAT|KIND",
                        help="numbers of spokes (default: the workload's own)" +
                        "".join(f"; with {name}, any of {', '.join(words)}" for name, words in VARIANTS.items()))
    parser.add_argument("--runs", type=positive, default=3, metavar="N", help="take the median of N (default: 3)")
    parser.add_argument("--only", choices=SYSTEMS, help="run one side alone, as for profiling; "
                        "leaves out feed and targets")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="with oltp: draw the results there, as SVG")
    parser.add_argument("--changes", type=positive, metavar="N",
                        help=f"how many, with feed (default: {feed.CHANGES}) or targets (default: {OLTP.changes})")
    arguments = parser.parse_intermixed_args()
    words = VARIANTS.get(arguments.workload)
    if arguments.chart and (arguments.workload != OLTP.name or arguments.only):
        parser.error("--chart needs both sides of oltp")
    if arguments.changes and not words:
        parser.error("--changes is only for feed and targets")
    if arguments.only and arguments.workload == FEED:
        parser.error("feed needs both sides: psql makes the rows that the copy is compared with")
    if arguments.only and arguments.workload == TARGETS:
        parser.error("--only is not for targets: name the kinds of database to run")
    for word in arguments.variants:
        if not (word in words if words else word.isdecimal() and int(word) > 0):
            parser.error(f"{word} is not " + (f"one of {', '.join(words)}" if words else "a number of spokes"))
    return arguments


def run(name: str, arguments: argparse.Namespace) -> None:
    if name == FEED:
        feed.run(arguments.variants or FORMATS, arguments.changes or feed.CHANGES, arguments.runs)
        return
    if name == TARGETS:
        kinds = list(dict.fromkeys(arguments.variants)) or targets.KINDS
        targets.run(kinds, arguments.changes or OLTP.changes, arguments.runs)
        return
    systems = [SYSTEMS[arguments.only]] if arguments.only else list(SYSTEMS.values())
    benchmark, usual_spokes = CHOICES[name]
    results = {spokes: benchmark(systems, spokes, arguments.runs)
               for spokes in map(int, arguments.variants or usual_spokes)}
    if arguments.chart:
        arguments.chart.write_text(chart.draw(name, OLTP.changes, results))


def main() -> None:
    arguments = parse_arguments()
    every_name = list(BENCHMARKS) if arguments.only else [*BENCHMARKS, *VARIANTS]
    unwind_on_signals()
    try:
        for name in [arguments.workload] if arguments.workload else every_name:
            run(name, arguments)
    except Failure as failure:
        sys.exit(f"bench: {failure}")


if __name__ == "__main__":
    main()
