"""The package, and the Debian roots that it is tried on. Only these steps use the machine's own network, for apt."""
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from install.cgroups import own_cgroup
from support.deployment import PROJECT
from support.host import Failure

NSPAWN = ("systemd-nspawn", "--quiet", "--register=no", "--keep-unit", "--link-journal=no", "--timezone=off")


def run(*command: str | Path, seconds: int = 1800, first: Callable[[], None] | None = None) -> str:
    """The child calls `first`. Returns stdout."""
    done = subprocess.run(command, input="", text=True, capture_output=True, timeout=seconds, preexec_fn=first)
    if done.returncode != 0:
        raise Failure(f"`{' '.join(map(str, command))}` exited {done.returncode}:\n"
                      f"{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


def package_from_clone(work: Path) -> Path:
    """The clone is gone afterwards, so nothing can depend on it."""
    clone = work / "clone"
    run("git", "clone", "--quiet", PROJECT.as_uri(), clone)
    run(clone / "dev", "package")
    (package,) = clone.glob("build/trailhub_*.deb")
    package = package.rename(work / package.name)
    shutil.rmtree(clone)
    return package


def make_bare(root: Path, package: Path) -> None:
    """Only the essential packages and apt, of this machine's release, with the package's file in /root."""
    release = run("sh", "-c", ". /etc/os-release && echo $VERSION_CODENAME").strip()
    run("mmdebstrap", "--variant=apt", "--skip=cleanup/apt/lists", "--dpkgopt=force-unsafe-io", release, root)
    shutil.copy(package, root / "root")


def inside(root: Path, script: str) -> str:
    """Runs `script` in a root that is not booted, on this process's network."""
    with own_cgroup(root.name) as enter:
        return run(*NSPAWN, f"--directory={root}", "--pipe", "--as-pid2", "--chdir=/root",
                   "--setenv=DEBIAN_FRONTEND=noninteractive", "bash", "-ec", script, first=enter)


def copy(root: Path, name: str) -> Path:
    run("cp", "--archive", root, root.with_name(name))
    return root.with_name(name)
