"""The command line of `./dev soak`."""
import argparse
import contextlib
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator

from soak.batch import FULL_ROWS, BatchJob
from soak.fault_run import FaultRun
from soak.mix import ROUNDS, Mix
from soak.network import enter_own_network
from support.deployment import Deployment, default_binary
from support.host import Failure, unwind_on_signals


@contextlib.contextmanager
def keeping_logs(deployment: Deployment, journal: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception:
        (deployment.directory / "logs/faults").write_text("".join(f"{line}\n" for line in sorted(journal)))
        kept = tempfile.mkdtemp(prefix="trailhub-soak-")
        shutil.copytree(deployment.directory / "logs", kept, dirs_exist_ok=True)
        shutil.copy(deployment.config_path, kept)
        print(f"the roles' logs, their configuration and the list of faults are in {kept}", file=sys.stderr)
        raise


def run_faults(stack: contextlib.ExitStack, seed: int, fault_count: int, hub_count: int) -> None:
    print(f"seed {seed}", flush=True)
    if problem := enter_own_network():
        print(f"leaving out partitions and half-open restarts, since network namespaces cannot be made: {problem}")
    run = FaultRun(stack, default_binary(), seed, has_namespaces=problem is None, hub_count=hub_count)
    with keeping_logs(run.deployment, run.journal):
        run.run(fault_count)
    print(run.summary())


def run_mix(seed: int, rounds: int) -> None:
    with contextlib.ExitStack() as stack:
        mix = Mix(stack, default_binary(), seed)
        print(f"mix {seed}: {mix.setup}", flush=True)
        with keeping_logs(mix.deployment, mix.journal):
            mix.run(rounds)
        print(mix.summary(), flush=True)


def run_batch(stack: contextlib.ExitStack, rows: int) -> None:
    job = BatchJob(stack, default_binary(), rows)
    with keeping_logs(job.deployment, []):
        job.run()


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev soak",
                                     description="Injects faults and then runs the mixes, or the batch job.")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(1_000_000), help="default: a new one")
    parser.add_argument("--faults", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--hubs", type=int, choices=(1, 2), default=2, help="for the faults; default: %(default)s")
    parser.add_argument("--mixes", type=int, default=20, help="with seeds from --seed on; default: %(default)s")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="of each mix; default: %(default)s")
    parser.add_argument("--sanitize", help="as -fsanitize takes it: thread, or address,undefined; ./dev builds that")
    parser.add_argument("--batch", type=int, nargs="?", const=FULL_ROWS, metavar="ROWS",
                        help="run the batch job instead; default: %(const)s rows")
    options = parser.parse_args()
    unwind_on_signals()
    try:
        with contextlib.ExitStack() as stack:
            if options.batch:
                run_batch(stack, options.batch)
            elif options.faults:
                run_faults(stack, options.seed, options.faults, options.hubs)
        for number in range(0 if options.batch else options.mixes):
            run_mix(options.seed + number, options.rounds)
    except Failure as failure:
        sys.exit(f"FAILED: {failure}")
    print("passed")


main()
