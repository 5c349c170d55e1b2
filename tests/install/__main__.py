"""The command line of `./dev install-test`."""
import argparse
import contextlib
import os
import sys
import tempfile
from pathlib import Path

from install import roots
from install.machine import Machine
from install.checks import INSTALL, InstallTest
from soak.network import Namespace, enter_own_network
from support.host import Failure, unwind_on_signals

HOSTS = ("db", "hub", "eu")


def make_roots(work: Path, package: Path) -> list[Path]:
    """A bare one with the package, and one for each of HOSTS with systemd, its databases and what the package needs."""
    bare = work / "bare"
    roots.make_bare(bare, package)
    roots.inside(bare, INSTALL)
    hub = roots.copy(bare, "hub")
    add = "apt-get install -y --no-install-recommends"
    roots.inside(hub, f"dpkg --purge trailhub; userdel trailhub; {add} systemd; : > /etc/machine-id")
    source = roots.copy(hub, "db")
    roots.inside(source, f"{add} postgresql")
    site = roots.copy(source, "eu")
    roots.inside(site, f"{add} mariadb-server odbc-mariadb sqlite3")
    return [bare, source, hub, site]


def boot(stack: contextlib.ExitStack, bare: Path, others: list[Path]) -> list[Machine]:
    if obstacle := enter_own_network():
        raise Failure(f"cannot make network namespaces: {obstacle}")
    networks = [stack.enter_context(contextlib.closing(Namespace(2 + number))) for number in range(len(HOSTS))]
    for network in networks:
        network.boot()
        network.plug_in()
    names = "".join(f"{network.address} {host}.example.com\n" for network, host in zip(networks, HOSTS))
    for root in (bare, *others):
        (root / "etc/hosts").write_text(f"127.0.0.1 localhost\n{names}")
    return [Machine(stack, root, network) for root, network in zip(others, networks)]


def try_package(stack: contextlib.ExitStack, package: Path | None) -> None:
    work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trailhub-install-")))
    print("building the package, and the roots", flush=True)
    bare, *others = make_roots(work, package or roots.package_from_clone(work))
    machines = boot(stack, bare, others)
    trial = InstallTest(*machines)
    try:
        trial.without_systemd(bare)
        trial.one_host()
        trial.remote_sites()
        trial.feed()
        trial.other_targets()
        trial.upgrade_and_restarts()
    except Exception:
        for machine in machines:
            print(machine.run("journalctl --no-pager --lines=30 --unit='trailhub*' || true"), file=sys.stderr)
        raise


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev install-test",
                                     description="Runs docs/how-to/deploy-with-systemd.md on three hosts.")
    parser.add_argument("--package", type=Path, metavar="FILE", help="default: built from a clone of the last commit")
    options = parser.parse_args()
    if os.geteuid() != 0:
        sys.exit("./dev install-test needs root, to make namespaces")
    unwind_on_signals()
    try:
        with contextlib.ExitStack() as stack:
            try_package(stack, options.package)
    except Failure as failure:
        sys.exit(f"FAILED: {failure}")
    print("passed")


main()
