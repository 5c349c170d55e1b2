"""The two systems behind one interface."""
import abc
from dataclasses import dataclass

from bench.workloads import Workload
from support.deployment import Deployment, Tables, default_binary
from support.host import Failure, wait_until
from support.postgres import Database

FINISH = "finish"  # a table that all spokes have whole


@dataclass
class Course:
    workload: Workload
    source: Database
    spokes: list[Database]  # by region
    is_seeded: bool  # the spokes hold their rows already; else they have nothing

    def condition(self, region: int) -> str:
        return self.workload.condition(region, len(self.spokes))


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
    def await_load(self) -> None:
        """Returns once every table is loaded."""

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

    def source_dsn(self) -> str:
        return self.course.source.dsn

    def prepare(self) -> None:
        course = self.course
        if int(course.source.value("show server_version_num")) < 150000:
            raise Failure("built-in replication has row filters only from PostgreSQL 15 on")
        for region, spoke in enumerate(course.spokes):
            if not course.is_seeded:
                spoke.script(f"{course.workload.schema} create table {FINISH} (lap int primary key)")
            filtered = "".join(f"{table} where ({course.condition(region)}), " for table in course.workload.tables)
            course.source.query(f"create publication {spoke.name} for table {filtered}{FINISH} "
                                "with (publish_via_partition_root)")
            spoke.query(f"create subscription {spoke.name} connection %s publication {spoke.name} "
                        f"with (enabled = false, copy_data = {not course.is_seeded}, binary = true)", self.source_dsn())

    def start(self) -> None:
        for spoke in self.course.spokes:
            spoke.query(f"alter subscription {spoke.name} enable")

    def await_load(self) -> None:
        for spoke in self.course.spokes:
            wait_until(lambda: not spoke.query("select 1 from pg_subscription_rel where srsubstate not in ('s', 'r')"),
                       f"{spoke.name} is loaded", 600)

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
        del self.deployment.config["hub"]["heartbeat"]
        self.deployment.add_source("bank", course.source, self.tables())
        for region, spoke in enumerate(course.spokes):
            self.deployment.add_spoke(spoke.name, spoke, course.workload.variables(region, len(course.spokes)),
                                      **({"load": "none"} if course.is_seeded else {}))

    def tables(self) -> Tables:
        workload = self.course.workload
        return {f"public.{table}": {"where": workload.rule} for table in workload.tables} | {f"public.{FINISH}": {}}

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


CONTENDERS: dict[str, type[Contender]] = {BuiltIn.name: BuiltIn, Trailhub.name: Trailhub}
