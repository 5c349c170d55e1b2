import contextlib
import os
from pathlib import Path

import pytest

from containers.podman import build
from containers.stack import Stack
from support.host import wait_until
from support.programs import running


@pytest.fixture(scope="session", autouse=True)
def podman_settings():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_CONF", str(Path(__file__).with_name("containers.conf")))
        # Or the name of a container that is down would be asked of the host's name server.
        patch.setenv("AARDVARK_NO_PROXY", "1")
        yield


@pytest.fixture(scope="session")
def image():
    return os.environ.get("TRAILHUB_IMAGE") or build("localhost/trailhub-test", "deploy/Dockerfile", ".")


@pytest.fixture(scope="session")
def postgres_image():
    folder = "tests/containers/postgres"
    return os.environ.get("POSTGRES_IMAGE") or build("localhost/trailhub-test-postgres", f"{folder}/Dockerfile", folder)


@pytest.fixture
def compose(request, tmp_path_factory):
    """Docker's own compose drives podman through Docker's API."""
    if getattr(request, "param", None) != "docker-compose":
        yield ["podman-compose"]
        return
    socket = tmp_path_factory.mktemp("api") / "socket"
    with running(socket.with_name("log"), "podman", "system", "service", "--time=0", f"unix://{socket}"):
        wait_until(socket.exists, "podman serves its API")
        yield ["env", "-u", "DOCKER_CONTEXT", f"DOCKER_HOST=unix://{socket}", "docker-compose"]


@pytest.fixture
def stack(compose, image, postgres_image):
    """Nothing of it is started yet."""
    with contextlib.closing(Stack(compose, image, postgres_image)) as made:
        yield made


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if report.failed and call.when == "call" and "stack" in item.funcargs:
        report.sections.append(("the containers' logs", item.funcargs["stack"].logs()))
