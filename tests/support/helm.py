"""The chart, and values for it that start from the example in the docs and the compose stack's configuration."""
import json
import re
from typing import Any

import yaml

from support.deployment import PROJECT
from support.docs import examples
from support.programs import run

CHART = PROJECT / "deploy/helm/trailhub"
EXAMPLE, OPEN_DASHBOARD, WITH_FEED, TWO_HUBS = map(
    yaml.safe_load, examples("docs/how-to/deploy-on-kubernetes.md", "yaml"))
MIGRATION_FILE = """sources:
  erp:
    dsn: host=db-erp dbname=erp password=${ERP_PASSWORD}
    feed: {format: debezium, directory: /feed}
    tables: {erp.*: {}}
"""

Object = dict[str, Any]


def shop_file() -> str:
    return re.sub(r"(?m)^hub:\n( .*\n)*", "", (PROJECT / "deploy/compose/trailhub.yaml").read_text())


def values(**changes: Any) -> str:
    """As text, for `--values=-`."""
    return json.dumps(EXAMPLE | {"config": shop_file()} | changes)


def render(release: str = "shop", **changes: Any) -> list[Object]:
    text = run("helm", "template", release, CHART, "--values=-", feed=values(**changes))
    return [item for item in yaml.safe_load_all(text) if item]


def of_kind(objects: list[Object], *kinds: str) -> dict[str, Object]:
    return {item["metadata"]["name"]: item for item in objects if item["kind"] in kinds}
