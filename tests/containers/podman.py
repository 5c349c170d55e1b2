"""Images and containers."""
import json

from support.deployment import PROJECT
from support.programs import attempt, run

BASE = "localhost/trailhub-test-base"


def build(tag, dockerfile, context):
    """On a Debian root made from packages, so that no registry is needed. Images stay, as a cache."""
    if attempt("podman", "image", "exists", BASE).returncode != 0:
        run("bash", "-o", "pipefail", "-c", f"mmdebstrap --variant=apt bookworm | podman import - {BASE}")
    run("podman", "build", "--format=docker", "--layers", "--network=host", f"--build-arg=BASE={BASE}",
        f"--file={PROJECT / dockerfile}", f"--tag={tag}", PROJECT / context)
    return tag


class Container:
    def __init__(self, name):
        self.name = name

    def inspect(self):
        return json.loads(run("podman", "container", "inspect", self.name))[0]

    @property
    def exit_status(self):
        """None until it has exited."""
        state = self.inspect()["State"]
        return state["ExitCode"] if state["Status"] == "exited" else None

    @property
    def log(self):
        done = attempt("podman", "logs", self.name)
        return done.stdout + done.stderr

    def attempt(self, *words):
        return attempt("podman", "exec", self.name, *words)

    def run(self, *words):
        return run("podman", "exec", self.name, *words)

    def start(self):
        run("podman", "start", self.name)

    def stop(self):
        """Returns the exit status, which is 137 if it had to be killed."""
        run("podman", "stop", "--time=10", self.name)
        return self.inspect()["State"]["ExitCode"]

    def is_healthy(self):
        """By the image's own check. Without systemd, podman does not run that by itself."""
        return attempt("podman", "healthcheck", "run", self.name).returncode == 0

    def can_fetch(self, host, port, path):
        fetch = f"exec 3<>/dev/tcp/{host}/{port}; printf 'GET {path} HTTP/1.0\\r\\n\\r\\n' >&3; head -1 <&3"
        return " 200 " in self.attempt("bash", "-c", fetch).stdout

    def keys(self):
        """The directory of each private key that it can read, wherever that is."""
        found = run("podman", "exec", self.name, "sh", "-c",
                    "find / \\( -path /proc -o -path /sys \\) -prune -o -type f -size -32k -print0 |"
                    "xargs -0 grep -lE '^-----BEGIN .*PRIVATE KEY' | sed 's|/\\.\\.[^/]*||; s|/[^/]*$||'")
        return sorted(found.split())
