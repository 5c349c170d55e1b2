import functools
import os
from pathlib import Path

import pytest

from support.deployment import default_binary
from support.disk import Disk
from support.pooler import Pooler
from support.postgres import Cluster, Template, memory_if_ample, source_programs, target_programs
from support.proxy import Proxy
from system.combinations import repeats, surplus
from system.kinds import SERVERS
from system.rig import Rig

IS_QUICK = "TRAILHUB_TEST_QUICK" in os.environ
# A server that is killed loses nothing that it has written, so even the crash tests can do without fsync.
SETTINGS = {"fsync": "off", "max_wal_senders": 20, "max_replication_slots": 20}
SHARED_SETTINGS = {**SETTINGS, "max_wal_size": "256MB", "full_page_writes": "off", "wal_init_zero": "off"}


@pytest.fixture(scope="session")
def source_template(request):
    return closed_afterwards(request, Template(source_programs(), memory_if_ample()))


@pytest.fixture(scope="session")
def target_template(request):
    return closed_afterwards(request, Template(target_programs(), memory_if_ample()))


@pytest.fixture(scope="session")
def shared_source(request, source_template):
    return closed_afterwards(request, Cluster(source_template, memory_if_ample(), **SHARED_SETTINGS))


@pytest.fixture(scope="session")
def shared_target(request, target_template):
    return closed_afterwards(request,
                             Cluster(target_template, memory_if_ample(), **SHARED_SETTINGS, wal_level="replica"))


def closed_afterwards(request, resource):
    request.addfinalizer(resource.close)
    return resource


def cluster_for(request, side):
    if marker := request.node.get_closest_marker(f"own_{side}"):
        template = request.getfixturevalue(f"{side}_template")
        return closed_afterwards(request, Cluster(template, memory_if_ample(), **SETTINGS | marker.kwargs))
    return request.getfixturevalue(f"shared_{side}")


@pytest.fixture(scope="session")
def shared_server(request):
    """Gives this process's server of a kind, which starts when a test first asks for it."""
    @functools.cache
    def server(kind):
        if kind == "postgres":
            return request.getfixturevalue("shared_target")
        return closed_afterwards(request, SERVERS[kind](request))

    return server


@pytest.fixture
def target_kind():
    """Of the rig's spokes. The mark `kinds()` replaces it."""
    return "postgres"


@pytest.fixture
def target_server(request, target_kind, shared_server):
    if target_kind == "postgres":
        return cluster_for(request, "target")
    if marker := request.node.get_closest_marker("own_target"):
        return closed_afterwards(request, SERVERS[target_kind](request, **marker.kwargs))
    return shared_server(target_kind)


@pytest.fixture
def rig(request, target_server):
    optimised = Path(os.environ.get("TRAILHUB_OPTIMISED", default_binary())).absolute()
    binary = optimised if request.node.get_closest_marker("optimised") else default_binary()
    rig = closed_afterwards(request, Rig(binary, cluster_for(request, "source"), target_server))
    rig.unsanitized = {binary: optimised}
    rig.is_quick = IS_QUICK
    if (since := request.node.get_closest_marker("since")) and rig.source_version < since.args[0]:
        pytest.skip(f"needs PostgreSQL {since.args[0]}")
    return rig


@pytest.fixture(params=["backlog", "live"])
def mode(request):
    """For Rig.deliver()."""
    return request.param


@pytest.fixture
def proxy_to(request):
    return lambda port: closed_afterwards(request, Proxy(port))


@pytest.fixture
def pooler_to(request):
    return lambda cluster, **settings: closed_afterwards(request, Pooler(cluster, **settings))


@pytest.fixture
def disk(tmp_path):
    return Disk(tmp_path)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in surplus(items):
        item.add_marker(pytest.mark.slow)
    if IS_QUICK:
        for item in repeats(item for item in items if not item.get_closest_marker("slow")):
            item.add_marker(pytest.mark.optimised)


def rig_of(item):
    return getattr(item, "funcargs", {}).get("rig")


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item):
    """Runs after a test that has passed so far: every role must stop cleanly, with no sanitizer report in any log."""
    if rig := rig_of(item):
        rig.stop()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if report.failed and call.when == "call" and (rig := rig_of(item)):
        report.sections.append(("trailhub's logs", rig.logs()))
        for side, cluster in (("source", rig.source_cluster), ("target", rig.target_cluster)):
            report.sections.append((f"the end of the {side}'s log", cluster.log_path.read_text("latin-1")[-1500:]))
