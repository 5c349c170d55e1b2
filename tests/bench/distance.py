"""Drains a backlog over links with a long round trip, and counts the bytes on them."""
import json

from bench.drain import time_backlog
from bench.roles import SeparateRoles
from bench.runner import announce, prepared, medians
from bench.systems import BuiltIn, System, Setup
from bench.workloads import OLTP
from support.deployment import Process
from support.proxy import Proxy

ROUND_TRIP_SECONDS = 0.1


class FarBuiltIn(BuiltIn):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.proxy = Proxy(setup.source.cluster.port)

    def source_dsn(self) -> str:
        return self.setup.source.dsn_at(self.proxy.port)

    def close(self) -> None:
        self.proxy.close()


class FarTrailhub(SeparateRoles):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.proxy = Proxy(self.deployment.listen)
        config = self.deployment.config
        (self.deployment.directory / "far.yaml").write_text(
            json.dumps(config | {"hub": config["hub"] | {"address": str(self.proxy.port)}}))

    def start_spoke(self, name: str) -> Process:
        return self.deployment.start("spoke", name, "-c", "far.yaml")

    def close(self) -> None:
        super().close()
        self.proxy.close()


Entry = tuple[type[FarBuiltIn] | type[FarTrailhub], float]


def measure(entry: Entry, spokes: int) -> list[float]:
    kind: type[System] = entry[0]
    with prepared(kind, OLTP, spokes) as system:
        assert isinstance(system, FarBuiltIn | FarTrailhub)
        system.proxy.delay_seconds, system.proxy.passed_bytes = entry[1] / 2, 0
        return [time_backlog(system).seconds, system.proxy.passed_bytes]


def run(systems: list[type[System]], spokes: int, runs: int) -> None:
    announce("distance", f"{OLTP.changes:,} changes", spokes, runs)
    entries: list[Entry] = [(FarBuiltIn, ROUND_TRIP_SECONDS), (FarTrailhub, 0), (FarTrailhub, ROUND_TRIP_SECONDS)]
    entries = [entry for entry in entries if issubclass(entry[0], tuple(systems))]
    for (kind, trip), (seconds, passed) in zip(entries, medians(entries, runs, lambda entry: measure(entry, spokes))):
        print(f"  {kind.name:9}{1000 * trip:4.0f} ms round trip {seconds:7.2f} s {passed / 1e6:7.1f} MB", flush=True)
