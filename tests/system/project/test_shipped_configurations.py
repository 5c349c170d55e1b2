"""The configurations that deploy/ ships, each against the schema that it is meant for, without containers.

test_docs.py runs deploy/trailhub.yaml and the README's, and test_demo.py the demo's.
"""
import json
import re

import jsonschema
import pytest
import yaml

from containers.stack import FILE as COMPOSE_FILE, MOVE_ADA, REGIONS, ROWS
from install.checks import HUB_FILE, SHOP as INSTALLED_SHOP
from support.deployment import PROJECT
from support.helm import CHART, EXAMPLE, OPEN_DASHBOARD, WITH_FEED, shop_file, values

SERVICES = yaml.safe_load(COMPOSE_FILE.read_text())["services"]
CONFIGURATIONS = [path for folder in ("deploy", "demo") for path in sorted((PROJECT / folder).rglob("*.yaml"))
                  if re.search(r"^sources:", path.read_text(), re.MULTILINE)]


def mounted(service, place):
    """The text of the file that the compose stack gives that service there."""
    (name,) = [volume.partition(":")[0] for volume in SERVICES[service]["volumes"] if f":{place}" in volume]
    return (COMPOSE_FILE.parent / name).read_text()


def compose_stack():
    agents = [service["command"] for service in SERVICES.values() if "TRAILHUB_DSN" in service.get("environment", {})]
    return mounted("hub", "/etc/trailhub/"), agents


def chart():
    return shop_file(), [[role, agent["name"]] for role in ("capture", "spoke") for agent in EXAMPLE[f"{role}s"]]


def deploy(rig, file, agents):
    """Only the hub has the configuration. Only its ports and DSNs are replaced."""
    rig.config = yaml.safe_load(file) | {"hub": rig.config["hub"]}
    rig.config["sources"]["hq"]["dsn"] = rig.source.dsn
    rig.spokes = dict(zip(rig.config["spokes"], (rig.north, rig.south)))
    rig.command("check")
    rig.prepare()
    rig.start_role("hub")
    for role, name in agents:
        rig.start(role, name, environment={"TRAILHUB_CONFIG": "absent.yaml", "TRAILHUB_HUB": str(rig.listen),
                                           "TRAILHUB_DATA_DIR": str(rig.data),
                                           "TRAILHUB_DSN": (rig.sources | rig.spokes)[name].dsn})
    rig.assert_exact()


@pytest.mark.parametrize("shipped", [compose_stack, chart])
def test_the_shop_reaches_its_regions(rig, shipped):
    rig.source.script(mounted("db-hq", "/docker-entrypoint-initdb.d/"))
    deploy(rig, *shipped())
    rig.source.script(MOVE_ADA)
    rig.assert_exact()
    for name, target in rig.spokes.items():
        wanted = rig.source.column(ROWS.format(f"region = '{REGIONS[f'db-{name}']}'"))
        assert target.column(ROWS.format("true")) == wanted
    assert rig.spokes["us"].column("select name from customer where id = 1") == ["Ada"]


def test_the_file_for_remote_sites_fits_the_shop_of_the_install_test(rig):
    rig.source.script(INSTALLED_SHOP)
    deploy(rig, HUB_FILE, [["capture", "hq"], ["spoke", "eu"]])
    assert rig.north.value("select count(*) from customer") == 2000


@pytest.mark.parametrize("changes", [{}, OPEN_DASHBOARD, WITH_FEED], ids=["example", "open dashboard", "feed"])
def test_the_values_of_the_chart_fit_its_schema(changes):
    schema = json.loads((CHART / "values.schema.json").read_text())
    jsonschema.validate(yaml.safe_load((CHART / "values.yaml").read_text()) | json.loads(values(**changes)), schema)


def test_every_shipped_file_has_a_test():
    assert [str(path.relative_to(PROJECT)) for path in CONFIGURATIONS] == ["deploy/compose/trailhub.yaml",
                                                                           "deploy/trailhub.yaml"]


@pytest.mark.parametrize("path", CONFIGURATIONS, ids=lambda path: path.parent.name)
def test_no_shipped_file_opens_the_dashboard_even_in_a_comment(path):
    assert set(re.findall(r"\bhttp: *(\S+):", path.read_text())) <= {"127.0.0.1"}
