"""What Helm makes of the chart, without a cluster."""
import base64
import re

import pytest
import yaml

from support.deployment import PROJECT
from support.helm import CHART, MIGRATION_FILE, OPEN_DASHBOARD, TWO_HUBS, WITH_FEED, of_kind, render, shop_file, values
from support.programs import attempt, run


def test_lint_finds_nothing():
    report = run("helm", "lint", "--strict", CHART, "--values=-", feed=values())
    assert "0 chart(s) failed" in report


def test_the_chart_is_for_this_version():
    (version,) = re.findall(r"project\(trailhub VERSION (\S+)", (PROJECT / "CMakeLists.txt").read_text())
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


def test_the_configuration_keeps_its_spelling_and_its_line_numbers():
    text = shop_file() + "  no:\n    vars: {country: NO, zip: 01234, rate: 1.10, name: '{{ .Release }}'}"
    secret = of_kind(render(config=text), "Secret")["shop-config"]
    assert base64.b64decode(secret["data"]["trailhub.yaml"]).decode().startswith(text + "\nhub:\n")


def ways_to_the_dashboard(objects):
    """Where the hub listens, and the ports of every Service."""
    file = yaml.safe_load(base64.b64decode(of_kind(objects, "Secret")["shop-config"]["data"]["trailhub.yaml"]))
    return file["hub"]["http"], {name: [port["port"] for port in service["spec"]["ports"]]
                                 for name, service in of_kind(objects, "Service").items()}


def test_the_dashboard_is_closed_by_default_whether_or_not_policies_are_enforced():
    objects = render(hub={"external": {"type": "NodePort"}})
    assert ways_to_the_dashboard(objects) == ("127.0.0.1:7810", {"shop-hub": [7809], "shop-hub-external": [7809]})


def test_the_dashboard_opens_only_to_the_peers_that_are_named():
    objects = render(hub=OPEN_DASHBOARD["hub"] | {"external": {"type": "NodePort"}})
    assert ways_to_the_dashboard(objects) == ("0.0.0.0:7810", {"shop-hub": [7809, 7810], "shop-hub-external": [7809]})
    (policy,) = of_kind(objects, "NetworkPolicy").values()
    assert policy["spec"]["podSelector"] == of_kind(objects, "StatefulSet")["shop-hub"]["spec"]["selector"]
    assert policy["spec"]["ingress"] == [{"ports": [{"port": 7809}]},
                                         {"ports": [{"port": 7810}], "from": OPEN_DASHBOARD["hub"]["dashboardPeers"]}]


def test_cert_manager_is_asked_for_each_certificate_that_a_pod_mounts():
    objects = render(certManager={"issuerRef": {"name": "ca"}}, spokes=[{"name": "EU_1"}], ingests=[{"name": "erp"}])
    asked = {spec["secretName"]: (*spec["subject"]["organizationalUnits"], spec["commonName"], spec["usages"][-1])
             for spec in (item["spec"] for item in of_kind(objects, "Certificate").values())}
    mounted = {}
    for workload in of_kind(objects, "StatefulSet", "Deployment").values():
        pod = workload["spec"]["template"]["spec"]
        secrets = {volume["name"]: volume["secret"]["secretName"] for volume in pod["volumes"] if "secret" in volume}
        mounted |= {mount["mountPath"].rpartition("/")[2]: asked[secrets[mount["name"]]]
                    for mount in pod["containers"][0]["volumeMounts"] if "/certs/" in mount["mountPath"]}
    assert mounted == {"hub": ("hub", "hub", "server auth"), "operator": ("operator", "operator", "client auth"),
                       "capture-hq": ("capture", "hq", "client auth"), "spoke-EU_1": ("spoke", "EU_1", "client auth"),
                       "ingest-erp": ("ingest", "erp", "client auth")}


def test_an_ingest_gets_its_secrets_and_its_files_and_reaches_the_hub_inside_the_cluster():
    objects = render(**WITH_FEED, hub={"address": "hub.example.com:7809"})
    pod = of_kind(objects, "StatefulSet")["shop-ingest-erp"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    volumes = {volume["name"]: volume.get("secret", {}).get("secretName") or volume["persistentVolumeClaim"]
               for volume in pod["volumes"]}
    assert {mount["mountPath"]: volumes.get(mount["name"]) for mount in container["volumeMounts"]} == {
        "/etc/trailhub": "shop-config", "/etc/trailhub-database": "erp-passwords", "/etc/trailhub-kafka": "erp-kafka",
        "/feed": {"claimName": "erp-files", "readOnly": True}, "/var/lib/trailhub": None,
        "/var/lib/trailhub/certs/ingest-erp": "shop-ingest-erp-tls"}
    assert container["envFrom"] == [{"secretRef": {"name": "erp-passwords"}}]
    assert container["env"] == [{"name": "TRAILHUB_HUB", "value": "shop-hub:7809"}]


def test_a_spoke_can_write_to_the_claim_for_its_sqlite_file_and_to_temporary_files():
    text = shop_file() + "  till: {dsn: 'sqlite:/sqlite/till.db'}\n  plant: {dsn: 'odbc:DSN=A', empty_as_null: true}"
    objects = render(config=text, spokes=[{"name": "till", "sqliteClaim": "till-files"}, {"name": "plant"}])

    def writable(name):
        pod = of_kind(objects, "Deployment")[name]["spec"]["template"]["spec"]
        volumes = {volume.pop("name"): volume for volume in pod["volumes"]}
        return {mount["mountPath"]: volumes[mount["name"]] for mount in pod["containers"][0]["volumeMounts"]
                if not mount.get("readOnly")}

    assert writable("shop-spoke-plant") == {"/tmp": {"emptyDir": {}}, "/var/lib/trailhub/spoke": {"emptyDir": {}}}
    assert writable("shop-spoke-till") == {"/tmp": {"emptyDir": {}}, "/var/lib/trailhub/spoke": {"emptyDir": {}},
                                           "/sqlite": {"persistentVolumeClaim": {"claimName": "till-files"}}}


def test_with_two_hubs_every_pod_gets_both_addresses():
    objects = render(**WITH_FEED, **TWO_HUBS)
    file = yaml.safe_load(base64.b64decode(of_kind(objects, "Secret")["shop-config"]["data"]["trailhub.yaml"]))
    addresses = {variable["value"] for workload in of_kind(objects, "StatefulSet", "Deployment").values()
                 for variable in workload["spec"]["template"]["spec"]["containers"][0]["env"]
                 if variable["name"] == "TRAILHUB_HUB"}
    assert addresses == {file["hub"]["address"]} == {"shop-hub-0:7809,shop-hub-1:7809"}


def test_two_hubs_keep_apart_unless_the_values_say_how():
    def affinity(**given):
        hub = of_kind(render(**TWO_HUBS, pod={"affinity": given}), "StatefulSet")["shop-hub"]["spec"]
        return hub["template"]["spec"]["affinity"], hub["selector"]

    on_ssd = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1}]}
    found, selector = affinity(nodeAffinity=on_ssd)
    assert found == {"nodeAffinity": on_ssd, "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
        {"topologyKey": "kubernetes.io/hostname", "labelSelector": selector}]}}
    assert affinity(podAntiAffinity=on_ssd)[0] == {"podAntiAffinity": on_ssd}


def test_a_single_hub_has_no_disruption_budget_because_it_would_protect_nothing():
    assert not of_kind(render(), "PodDisruptionBudget")


def test_a_feed_with_spokes_may_have_a_capture():
    objects = render(**WITH_FEED, config=MIGRATION_FILE + "spokes: {eu: {}}", captures=[{"name": "erp"}])
    assert set(of_kind(objects, "StatefulSet")) == {"shop-hub", "shop-ingest-erp", "shop-capture-erp"}


@pytest.mark.parametrize("changes, cause", [
    ({"config": ""}, "add --set-file config="),
    ({"config": "hub: {}\n" + shop_file()}, "has `hub:`"),
    ({"config": shop_file() + "data_dir: here\n"}, "has `data_dir:`"),
    ({"config": {"sources": {}}}, "config"),
    ({"spokes": [{"name": "eu"}, {"name": "eu"}]}, "lists eu twice"),
    ({"spokes": [{"name": "../eu"}]}, "pattern"),
    ({"spokes": [{"name": False}]}, "string"),
    ({"spokes": [{"name": "eu", "replicas": 2}]}, "replicas"),
    ({"captures": [{"name": "hq", "sqliteClaim": "files"}]}, "sqliteClaim"),
    ({"captures": [{"name": "x" * 33}]}, "32"),
    ({"config": MIGRATION_FILE, "captures": [{"name": "erp"}]}, "a feed without spokes has no capture"),
    ({"ingests": [{"name": "erp", "dsnSecret": "db"}]}, "dsnSecret"),
    ({"hub": {"dashboardPeers": [{}]}}, "dashboardPeers"),
    ({"hub": {"dashboardPeers": [{"namespaceSelector": {"name": "monitoring"}}]}}, "dashboardPeers"),
    ({"hub": {"replicas": 3}}, "replicas"),
    ({"hub": {"replicas": 2, "address": "hub.example.com:7809"}}, "one HOST:PORT for each"),
    ({"hub": {"address": "no-port"}}, "address")])
def test_a_mistake_in_the_values_is_named(changes, cause):
    refusal = attempt("helm", "template", "shop", CHART, "--values=-", feed=values(**changes))
    assert refusal.returncode != 0 and cause in refusal.stderr
