"""The compose stack, as docs/how-to/run-with-compose.md runs it."""
import json

import pytest

from containers.stack import DATABASES, FILE
from support.host import wait_until
from support.programs import attempt, run

ROLES = ["hub", "capture-hq", "spoke-eu", "spoke-us"]


def start(stack):
    stack.compose("up", "-d")
    stack.await_exact_spokes()
    wait_until(lambda: stack["operator"].exit_status == stack["certs"].exit_status == 0, "the one-time steps are done")


def states(stack):
    output = stack.compose("run", "--rm", "--no-deps", "-T", "operator", "status", "--json")
    report, _ = json.JSONDecoder().raw_decode(output[output.index("{"):])
    return {role["name"]: role["state"] for role in report["sources"] + report["spokes"]}


@pytest.mark.parametrize("compose", ["podman-compose", "docker-compose"], indirect=True)
def test_a_row_moves_and_each_container_has_only_its_own_key(stack):
    start(stack)
    ada = "select name from customer where id = 1"
    assert [stack.query(database, ada) for database in ("db-eu", "db-us")] == ["Ada\n", ""]
    stack.move_ada()
    stack.await_exact_spokes()
    assert [stack.query(database, ada) for database in ("db-eu", "db-us")] == ["", "Ada\n"]
    assert states(stack) == dict.fromkeys(["hq", "eu", "us"], "streaming")

    for role in ROLES:
        container = stack[role]
        assert container.is_healthy()
        assert container.keys() == [f"/var/lib/trailhub/certs/{role}"]
        process = dict(line.split(":\t") for line in container.run("cat", "/proc/1/status").splitlines())
        assert (process["Name"], set(process["Uid"].split()), int(process["CapEff"], 16)) == ("trailhub", {"10001"}, 0)
        assert "Read-only" in container.attempt("touch", "/usr/file").stderr
    assert not any(run("podman", "port", stack[service].name) for service in ROLES + DATABASES)


def test_spokes_stay_exact_through_a_restart_of_each_container_and_of_all(stack):
    start(stack)
    for service in ROLES + DATABASES:
        assert stack[service].stop() == 0
        assert [role for role in ROLES if not stack[role].is_healthy()] == [service] * (service in ROLES)
        if service != "db-hq":
            stack.move_ada()
        stack[service].start()
        stack.move_ada()
        stack.await_exact_spokes()

    stack.compose("down")
    start(stack)
    stack.move_ada()
    stack.await_exact_spokes()
    # A load would also have made them exact.
    assert not [role for role in ROLES if "load" in stack[role].log]


def test_compose_requires_passwords():
    refusal = attempt("docker-compose", "-f", FILE, "--env-file=/dev/null", "config",
                      environment=dict.fromkeys(["HQ_PASSWORD", "EU_PASSWORD", "US_PASSWORD"], ""))
    assert refusal.returncode != 0 and "set it in .env" in refusal.stderr
