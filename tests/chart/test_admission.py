"""The chart in a namespace that enforces the `restricted` level, where Kubernetes' own controllers make the pods."""
import json
import secrets

import pytest

from support.helm import CHART, MIGRATION_FILE, OPEN_DASHBOARD, TWO_HUBS, WITH_FEED, of_kind, shop_file, values

ODD_NAMES = ["eu-1", "eu_1", "EU.1", "_", "007", "x" * 63, "x" * 62 + "y"]
EVERYTHING = {
    "hub": {"address": "hub.example.com:7809", "authoritySecret": "ca", "storage": {"className": "fast"},
            "external": {"type": "LoadBalancer", "annotations": {"example.com/kind": "tcp"}}, **OPEN_DASHBOARD["hub"]},
    "image": {"repository": "registry.example.com/trailhub", "pullSecrets": ["registry"]},
    "captures": [{"name": "HQ_" + "x" * 29, "storage": {"size": "1Gi"}, "dsnSecret": "db", "dsnKey": "uri"}],
    "spokes": [{"name": name} for name in ODD_NAMES],
    "pod": {"nodeSelector": {"disk": "ssd"}, "tolerations": [{"operator": "Exists"}], "labels": {"team": "data"}},
}


class Release:
    def __init__(self, cluster):
        self.cluster = cluster
        self.namespace = f"test-{secrets.token_hex(4)}"
        cluster.run("kubectl", "create", "namespace", self.namespace)
        cluster.run("kubectl", "label", "namespace", self.namespace, "pod-security.kubernetes.io/enforce=restricted")

    def run(self, program, *words, feed=""):
        return self.cluster.run(program, f"--namespace={self.namespace}", *words, feed=feed)

    def install(self, name="shop", **changes):
        """Helm would wait for ever for its hook, so that is applied by hand."""
        self.run("helm", "upgrade", "--install", "--no-hooks", name, CHART, "--values=-", feed=values(**changes))
        self.run("kubectl", "apply", "--validate=strict", "--filename=-", feed=self.run("helm", "get", "hooks", name))

    def get(self, kinds):
        return json.loads(self.run("kubectl", "get", kinds, "--output=json"))["items"]

    def pods(self, count):
        self.cluster.wait_until(lambda: len(self.get("pods")) == count, f"{count} pods are admitted")
        return self.get("pods")

    def refusals(self):
        return {event["involvedObject"]["name"] for event in self.get("events")
                if 'violates PodSecurity "restricted' in event["message"]}


@pytest.fixture
def release(cluster):
    return Release(cluster)


def arguments(pods):
    return sorted(" ".join(pod["spec"]["containers"][0]["args"]) for pod in pods)


def test_every_pod_of_the_example_is_admitted_with_limits_and_volumes(release):
    release.install()
    pods = release.pods(5)
    assert arguments(pods) == ["capture hq", "hub", "prepare", "spoke eu", "spoke us"]
    assert all(pod["spec"]["containers"][0]["resources"]["limits"] for pod in pods)
    assert set(of_kind(release.get("pvc"), "PersistentVolumeClaim")) == {"data-shop-hub-0", "data-shop-capture-hq-0"}
    assert not release.refusals()


def test_a_migration_has_an_ingest_and_no_capture(release):
    release.install(**WITH_FEED, config=MIGRATION_FILE, captures=[], spokes=[])
    assert arguments(release.pods(3)) == ["hub", "ingest erp", "prepare"]
    assert set(of_kind(release.get("pvc"), "PersistentVolumeClaim")) == {"data-shop-hub-0", "data-shop-ingest-erp-0"}
    assert not release.refusals()


@pytest.mark.parametrize("name", ["shop", "1." + "long" * 12])
def test_names_that_are_no_dns_labels_get_pods_of_their_own_and_services_find_only_the_hub(release, name):
    release.install(name, **EVERYTHING)
    assert arguments(release.pods(3 + len(ODD_NAMES))) == sorted(
        ["hub", "prepare", "capture " + EVERYTHING["captures"][0]["name"], *(f"spoke {odd}" for odd in ODD_NAMES)])
    selectors = [service["spec"]["selector"].items() for service in release.get("services")]
    selectors += [policy["spec"]["podSelector"]["matchLabels"].items() for policy in release.get("networkpolicies")]
    assert [arguments(pod for pod in release.get("pods") if selector <= pod["metadata"]["labels"].items())
            for selector in selectors] == [["hub"]] * 3


def test_an_upgrade_to_two_hubs_gives_each_a_volume_and_addresses_under_one_budget(release):
    def selected(selector):
        return sorted(pod["metadata"]["name"] for pod in release.get("pods")
                      if selector.items() <= pod["metadata"]["labels"].items())

    external = {"type": "LoadBalancer", "annotations": {"name": "one", "kind": "tcp"},
                "secondAnnotations": {"name": "two"}}
    both = ["shop-hub-0", "shop-hub-1"]
    release.install(captures=[], spokes=[])
    release.install(hub=TWO_HUBS["hub"] | {"external": external}, captures=[], spokes=[])
    release.cluster.wait_until(lambda: selected({"app.kubernetes.io/component": "hub"}) == both, "both are admitted")

    services = of_kind(release.get("services"), "Service")
    assert {name: selected(service["spec"]["selector"]) for name, service in services.items()} == {
        "shop-hub": both, **{pod + suffix: [pod] for pod in both for suffix in ("", "-external")}}
    assert [[services[f"{pod}-external"]["metadata"]["annotations"][key] for key in ("name", "kind")]
            for pod in both] == [["one", "tcp"], ["two", "tcp"]]
    assert set(of_kind(release.get("pvc"), "PersistentVolumeClaim")) == {f"data-{pod}" for pod in both}
    (budget,) = release.get("poddisruptionbudgets")
    assert (budget["spec"]["maxUnavailable"], selected(budget["spec"]["selector"]["matchLabels"])) == (1, both)
    assert not release.refusals()


def test_a_pod_that_may_be_root_is_refused(release):
    release.install(hub={"pod": {"securityContext": {"runAsUser": 0}}})
    release.cluster.wait_until(release.refusals, "a pod is refused")
    assert release.refusals() == {"shop-hub"} and "hub" not in arguments(release.pods(4))


def test_a_changed_configuration_replaces_the_pod_of_the_hub_and_no_other(release):
    def identities():
        return {arguments([pod])[0]: pod["metadata"]["uid"] for pod in release.get("pods")}

    release.install()
    release.pods(5)
    before = identities()
    release.install(config=shop_file().replace("[europe]", "[europe, asia]"))
    release.cluster.wait_until(lambda: identities().get("hub") not in (None, before["hub"]), "the hub has a new pod")
    assert identities() | {"hub": before["hub"]} == before
    assert [item["metadata"]["generation"] for item in release.get("deployments")] == [1, 1]
