"""The two systems that are compared, trailhub and built-in logical replication, behind one interface."""
import abc
from dataclasses import dataclass

from bench.workloads import Workload
from support.deployment import Deployment, Tables, default_binary
from support.host import Failure, wait_until
from support.postgres import Database

MARKERS = "marker"  # a table that every spoke gets in full


@dataclass
class Setup:
    workload: Workload
    source: Database
    spokes: list[Database]  # by region
    is_loaded: bool  # the spokes hold their rows already; else they have nothing

    def condition(self, region: int) -> str:
        return self.workload.condition(region, len(self.spokes))


class System(abc.ABC):
    name: str

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abc.abstractmethod
    def prepare(self) -> None:
        """Sets replication up and leaves it stopped."""

    @abc.abstractmethod
    def start(self) -> None:
        """Returns without waiting for any row."""

    @abc.abstractmethod
    def await_load(self) -> None:
        """Returns once every table is loaded."""

    @abc.abstractmethod
    def stop(self) -> None:
        """Returns once nothing reads the source."""

    def close(self) -> None:
        """Removes whatever lies outside the clusters."""

    def logs(self) -> str:
        return self.setup.spokes[0].cluster.log_path.read_text()[-2000:]


class BuiltIn(System):
    """A publication with row filters, and a binary subscription, for each spoke."""
    name = "built-in"

    def source_dsn(self) -> str:
        return self.setup.source.dsn

    def prepare(self) -> None:
        setup = self.setup
        if int(setup.source.value("show server_version_num")) < 150000:
            raise Failure("built-in replication has row filters only from PostgreSQL 15 on")
        for region, spoke in enumerate(setup.spokes):
            if not setup.is_loaded:
                spoke.script(f"{setup.workload.schema} create table {MARKERS} (id int primary key)")
            filtered = "".join(f"{table} where ({setup.condition(region)}), " for table in setup.workload.tables)
            setup.source.query(f"create publication {spoke.name} for table {filtered}{MARKERS} "
                               "with (publish_via_partition_root)")
            spoke.query(f"create subscription {spoke.name} connection %s publication {spoke.name} "
                        f"with (enabled = false, copy_data = {not setup.is_loaded}, binary = true)", self.source_dsn())

    def start(self) -> None:
        for spoke in self.setup.spokes:
            spoke.query(f"alter subscription {spoke.name} enable")

    def await_load(self) -> None:
        for spoke in self.setup.spokes:
            wait_until(lambda: not spoke.query("select 1 from pg_subscription_rel where srsubstate not in ('s', 'r')"),
                       f"{spoke.name} is loaded", 600)

    def stop(self) -> None:
        for spoke in self.setup.spokes:
            spoke.query(f"alter subscription {spoke.name} disable")
        wait_until(lambda: not self.setup.source.query("select 1 from pg_replication_slots where active"),
                   "the subscriptions have stopped")


class Trailhub(System):
    """`trailhub run`, with TLS, compression and fsync at their defaults."""
    name = "trailhub"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.deployment = Deployment(default_binary())
        del self.deployment.config["hub"]["heartbeat"]
        self.deployment.add_source("bank", setup.source, self.tables())
        for region, spoke in enumerate(setup.spokes):
            self.deployment.add_spoke(spoke.name, spoke, setup.workload.variables(region, len(setup.spokes)),
                                      **({"load": "none"} if setup.is_loaded else {}))

    def tables(self) -> Tables:
        workload = self.setup.workload
        return {f"public.{table}": {"where": workload.rule} for table in workload.tables} | {f"public.{MARKERS}": {}}

    def prepare(self) -> None:
        self.deployment.command("prepare")
        self.deployment.command("certs", "init")

    def start(self) -> None:
        self.deployment.start("run")

    def await_load(self) -> None:
        self.deployment.wait(seconds=600)

    def stop(self) -> None:
        self.deployment.stop()

    def close(self) -> None:
        self.deployment.close()

    def logs(self) -> str:
        return self.deployment.logs()


SYSTEMS: dict[str, type[System]] = {BuiltIn.name: BuiltIn, Trailhub.name: Trailhub}
