"""The two systems behind one interface. The spokes already hold their rows, so neither loads any."""
import abc
from dataclasses import dataclass

from support.deployment import Deployment, Tables, default_binary
from support.host import Failure, wait_until
from support.postgres import Database


@dataclass
class Course:
    source: Database
    spokes: list[Database]  # by region
    routed_tables: tuple[str, ...]
    shared_tables: tuple[str, ...]


class Contender(abc.ABC):
    name: str

    def __init__(self, course: Course) -> None:
        self.course = course

    @abc.abstractmethod
    def prepare(self) -> None:
        """Sets replication up and leaves it stopped."""

    @abc.abstractmethod
    def start(self) -> None:
        """Returns without waiting for any row."""

    @abc.abstractmethod
    def stop(self) -> None:
        """Returns once nothing reads the source."""

    def close(self) -> None:
        """Removes whatever lies outside the clusters."""

    def logs(self) -> str:
        return self.course.spokes[0].cluster.log_path.read_text()[-2000:]


class BuiltIn(Contender):
    """A publication with row filters, and a binary subscription, for each spoke."""
    name = "built-in"

    def prepare(self) -> None:
        source = self.course.source
        if int(source.value("show server_version_num")) < 150000:
            raise Failure("built-in replication has row filters only from PostgreSQL 15 on")
        for region, spoke in enumerate(self.course.spokes):
            filtered = [f"{table} where (region = {region})" for table in self.course.routed_tables]
            source.query(f"create publication {spoke.name} for table " +
                         ", ".join([*filtered, *self.course.shared_tables]))
            spoke.query(f"create subscription {spoke.name} connection %s publication {spoke.name} "
                        "with (enabled = false, copy_data = false, binary = true)", source.dsn)

    def start(self) -> None:
        for spoke in self.course.spokes:
            spoke.query(f"alter subscription {spoke.name} enable")

    def stop(self) -> None:
        for spoke in self.course.spokes:
            spoke.query(f"alter subscription {spoke.name} disable")
        wait_until(lambda: not self.course.source.query("select 1 from pg_replication_slots where active"),
                   "the subscriptions have stopped")


class Trailhub(Contender):
    """`trailhub run`, with TLS, compression and fsync at their defaults."""
    name = "trailhub"

    def __init__(self, course: Course) -> None:
        super().__init__(course)
        self.deployment = Deployment(default_binary())

    def tables(self) -> Tables:
        tables: Tables = {f"public.{table}": {"where": "region = spoke.region"} for table in self.course.routed_tables}
        return tables | {f"public.{table}": {} for table in self.course.shared_tables}

    def prepare(self) -> None:
        del self.deployment.config["hub"]["heartbeat"]
        self.deployment.add_source("bank", self.course.source, self.tables())
        for region, spoke in enumerate(self.course.spokes):
            self.deployment.add_spoke(spoke.name, spoke, {"region": region}, load="none")
        self.deployment.command("prepare")
        self.start()
        self.deployment.wait()
        self.stop()

    def start(self) -> None:
        self.deployment.start("run")

    def stop(self) -> None:
        self.deployment.stop()

    def close(self) -> None:
        self.deployment.close()

    def logs(self) -> str:
        return self.deployment.logs()


CONTENDERS: dict[str, type[Contender]] = {BuiltIn.name: BuiltIn, Trailhub.name: Trailhub}
