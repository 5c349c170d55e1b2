"""Races trailhub against PostgreSQL's built-in logical replication, on throwaway clusters."""
import argparse
import functools
import sys
from collections.abc import Callable

from bench import catalog, crowd, ddl, drain, family, mapped, remap
from bench.contenders import CONTENDERS, Contender
from bench.workloads import WORKLOADS
from support.host import Failure, unwind_on_signals

# A benchmark takes the contenders, a number of spokes and a number of runs, and prints its results.
Benchmark = Callable[[list[type[Contender]], int, int], None]
BENCHMARKS: dict[str, Benchmark] = {workload.name: functools.partial(drain.race, workload) for workload in WORKLOADS}
BENCHMARKS["catalog"] = catalog.run
BENCHMARKS["crowd"] = crowd.run
BENCHMARKS["ddl"] = ddl.run
BENCHMARKS["family"] = family.run
BENCHMARKS["mapped"] = mapped.run
BENCHMARKS["remap"] = remap.run
SPOKES = {"crowd": [1000], "ddl": [16], "family": [4], "mapped": [4], "remap": [16]}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("workload", nargs="?", choices=BENCHMARKS, help="default: each in turn")
    parser.add_argument("spokes", nargs="*", type=positive, help="how many (default: the workload's own)")
    parser.add_argument("--runs", type=positive, default=1, metavar="N", help="report the median of N runs")
    parser.add_argument("--only", choices=CONTENDERS, help="run one side alone, as for profiling")
    arguments = parser.parse_intermixed_args()

    unwind_on_signals()
    contenders = [CONTENDERS[arguments.only]] if arguments.only else list(CONTENDERS.values())
    try:
        for name in [arguments.workload] if arguments.workload else BENCHMARKS:
            for spokes in arguments.spokes or SPOKES.get(name, [4, 16]):
                BENCHMARKS[name](contenders, spokes, arguments.runs)
    except Failure as failure:
        sys.exit(f"bench: {failure}")


if __name__ == "__main__":
    main()
