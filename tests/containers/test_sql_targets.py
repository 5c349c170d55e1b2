"""The image as a spoke on SQLite and on MariaDB, with servers on this host's loopback."""
import secrets
import sqlite3
from contextlib import ExitStack, closing

import yaml

from containers.podman import Container
from support.deployment import PROJECT
from support.host import PATIENCE_SECONDS, Port
from support.mariadb import MariadbServer
from support.postgres import Cluster
from support.programs import attempt, run

CUSTOMERS = "select id, region, name, city from customer order by id"


def test_the_image_writes_to_a_sqlite_file_in_a_volume_and_to_mariadb(image, tmp_path):
    name = f"trailhubtest{secrets.token_hex(4)}"
    with ExitStack() as stack:
        shop = stack.enter_context(closing(Cluster())).create_database("shop")
        store = stack.enter_context(closing(MariadbServer())).create_database("store")
        listen, http = (stack.enter_context(closing(Port())) for _ in range(2))
        shop.script((PROJECT / "demo/shop.sql").read_text())
        config = tmp_path / "trailhub.yaml"
        config.write_text(yaml.safe_dump({
            "hub": {"listen": str(listen), "http": str(http)},
            "sources": {"hq": {"dsn": shop.dsn, "tables": {"public.customer": {}}}},
            "spokes": {"till": {"dsn": "sqlite:/sqlite/till.db"}, "store": {"dsn": store.dsn}}}))
        config.chmod(0o644)
        # Without podman's own tmpfs on /tmp, as under Docker.
        options = ["--network=host", "--read-only", "--read-only-tmpfs=false", "--tmpfs=/dev/shm:mode=1777",
                   "--cap-drop=ALL", f"--volume={config}:/etc/trailhub/trailhub.yaml:ro",
                   f"--volume={name}-data:/var/lib/trailhub", f"--volume={name}-sqlite:/sqlite"]
        stack.callback(attempt, "podman", "volume", "rm", f"{name}-data", f"{name}-sqlite")
        stack.callback(attempt, "podman", "rm", "--force", name)
        run("podman", "run", "--rm", *options, image, "prepare")
        run("podman", "run", "--detach", f"--name={name}", *options, image)

        container = Container(name)
        for change in ("select", "update customer set city = 'Z\u00fcrich' where id = 1"):
            shop.query(change)
            container.run("trailhub", "wait", "--timeout", str(PATIENCE_SECONDS))
        container.run("trailhub", "verify")
        volume = run("podman", "volume", "inspect", "--format={{.Mountpoint}}", f"{name}-sqlite").strip()
        with closing(sqlite3.connect(f"file:{volume}/till.db?mode=ro", uri=True)) as till:
            assert till.execute(CUSTOMERS).fetchall() == store.query(CUSTOMERS) == shop.query(CUSTOMERS)
        assert container.stop() == 0
