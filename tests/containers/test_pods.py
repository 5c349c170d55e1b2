"""The chart's pods, against the compose stack's databases."""
import base64
import contextlib

import pytest

from containers.kubelet import Kubelet
from containers.stack import DATABASES
from support.helm import OPEN_DASHBOARD, of_kind, render, shop_file
from support.host import wait_until
from support.programs import run

NODES = ["hub", "capture-hq", "spoke-eu", "spoke-us"]


@pytest.fixture
def kubelet(stack, tmp_path):
    with contextlib.closing(Kubelet(tmp_path / "pods", stack)) as made:
        yield made


def certificates(image, directory):
    """The files that `certs init` makes, by node."""
    directory.mkdir()
    (directory / "trailhub.yaml").write_text(shop_file())
    run("podman", "run", "--rm", "--network=none", "--user=0", f"--volume={directory}:/work", image,
        "certs", "init", "-c", "/work/trailhub.yaml", "--data-dir=/work")
    return {node: {file.name: file.read_bytes() for file in (directory / "certs" / node).iterdir() if file.is_file()}
            for node in [*NODES, "operator", "ca"]}


def secrets_among(objects):
    return {name: {key: base64.b64decode(value) for key, value in secret["data"].items()}
            for name, secret in of_kind(objects, "Secret").items()}


def test_the_pods_replicate_survive_their_replacement_and_keep_a_revocation(stack, kubelet, image, tmp_path):
    release = stack.project
    repository, _, tag = image.partition(":")
    settings = {"image": {"repository": repository, "tag": tag or "latest"},
                "hub": {"authoritySecret": f"{release}-ca-tls"}}
    objects = render(release, **settings)
    workloads = of_kind(objects, "StatefulSet", "Deployment", "Job")
    kubelet.secrets |= secrets_among(objects)
    for node, files in certificates(image, tmp_path / "made").items():
        kubelet.secrets[f"{release}-{node}-tls"] = files
    for node in NODES[1:]:
        kubelet.secrets[f"{release}-{node}-dsn"] = {"dsn": stack.dsn(node.partition("-")[2]).encode() + b"\n"}
    kubelet.secrets["shop-admin"] = {"HQ_PASSWORD": stack.passwords["HQ_PASSWORD"].encode()}

    stack.compose("up", "-d", *DATABASES)
    stack.query("db-hq", "select")
    for workload in sorted(workloads.values(), key=lambda workload: workload["kind"] == "Job"):
        kubelet.start(workload)
    wait_until(lambda: kubelet[f"{release}-prepare"].exit_status == 0, "the source is prepared")
    stack.await_exact_spokes()

    hub = kubelet[f"{release}-hub"]
    for node in NODES:
        name = f"{release}-{node}"
        own = ["ca", "hub", "operator"] if node == "hub" else [node]
        assert kubelet[name].keys() == [f"/var/lib/trailhub/certs/{directory}" for directory in own]
        assert kubelet.passes(name, "startupProbe") and kubelet.passes(name, "livenessProbe")
        assert kubelet[name].stop() == 0
        stack.move_ada()
        kubelet.start(workloads[name])
        stack.await_exact_spokes()
    assert kubelet.passes(f"{release}-hub", "readinessProbe")
    assert hub.run("trailhub", "status").count("streaming") == 3
    assert hub.can_fetch("127.0.0.1", 7810, "/metrics")
    assert not stack["db-hq"].can_fetch(f"{release}-hub", 7810, "/healthz")

    token = hub.run("trailhub", "certs", "token", "spoke", "us").strip()
    run("podman", "run", "--rm", f"--network={stack.network}", image, "enrol", token)
    hub.run("trailhub", "certs", "revoke", "spoke", "eu")
    settings["hub"] |= OPEN_DASHBOARD["hub"]
    objects = render(release, **settings)
    kubelet.secrets |= secrets_among(objects)
    kubelet.start(of_kind(objects, "StatefulSet")[f"{release}-hub"])
    wait_until(lambda: "revoked" in hub.log, "the hub's next pod refuses the spoke")
    assert stack["db-hq"].can_fetch(f"{release}-hub", 7810, "/metrics")  # podman knows no NetworkPolicy
