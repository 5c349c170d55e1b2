"""What each role costs in a process of its own: CPU for a change, memory, and CPU while idle."""
import time
from contextlib import closing

from bench.drain import time_backlog
from bench.runner import announce, prepared, new_setup, medians
from bench.systems import Setup, Trailhub
from bench.workloads import OLTP
from support.deployment import Process
from support.host import cpu_seconds, peak_memory_bytes

KINDS = ("capture", "hub", "spoke")
LARGE_ROWS = 2_000_000
IDLE_SECONDS = 10
MB = 1 << 20


class SeparateRoles(Trailhub):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.processes: dict[str, list[Process]] = {}

    def start_spoke(self, name: str) -> Process:
        return self.deployment.start("spoke", name)

    def start(self) -> None:
        self.processes = {"hub": [self.deployment.start("hub")], "capture": [self.deployment.start("capture", "bank")],
                          "spoke": [self.start_spoke(name) for name in self.deployment.spokes]}

    def cpu_seconds(self) -> list[float]:
        return [sum(cpu_seconds(process.pid) for process in self.processes[kind]) for kind in KINDS]

    def peaks(self) -> list[float]:
        return [max(peak_memory_bytes(process.pid) for process in self.processes[kind]) / MB for kind in KINDS]


def measure_roles(spokes: int) -> list[float]:
    with prepared(SeparateRoles, OLTP, spokes) as roles:
        _, *servers = time_backlog(roles)
        costs = [1e6 * seconds / OLTP.changes for seconds in (*roles.cpu_seconds(), *servers)]
        after_backlog = roles.peaks()
        roles.setup.source.query(f"insert into entry select 0, -n, n, 0, repeat(md5(n::text), 6), now() "
                                 f"from generate_series(1, {LARGE_ROWS}) n")
        roles.await_load()
        time.sleep(2)
        before = roles.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        idle = [100 * (after - earlier) / IDLE_SECONDS / len(roles.processes[kind])
                for kind, after, earlier in zip(KINDS, roles.cpu_seconds(), before)]
        return [*after_backlog, *roles.peaks(), *idle, *costs]


def run_roles(_systems: object, spokes: int, runs: int) -> None:
    announce("roles", f"{OLTP.changes:,} changes, and then a transaction of {LARGE_ROWS:,} rows,", spokes, runs)
    (figures,) = medians([spokes], runs, measure_roles)
    print(f"  {'':<34}" + "".join(f"{kind:>9}" for kind in (*KINDS, "source", "targets")))
    for what, row in {"peak MB after the changes": figures[:3], "peak MB after the transaction": figures[3:6],
                      "% of a core while idle": figures[6:9], "µs of CPU a change": figures[9:]}.items():
        print(f"  {what:<34}" + "".join(f"{figure:9.2f}" for figure in row), flush=True)


def measure_routing(spokes: int) -> list[float]:
    """All spokes but one are offline, so the hub routes to their trails and ships nothing. The second backlog counts,
    since the first has the hub make each spoke's buffers."""
    with new_setup(OLTP, 1, is_loaded=False) as setup, closing(SeparateRoles(setup)) as roles:
        deployment = roles.deployment
        setup.source.query(f"update account set region = id % {spokes}")
        deployment.config["spokes"] |= {f"region{region}": {"vars": {"region": region}} for region in range(1, spokes)}
        roles.prepare()
        roles.start()
        deployment.wait("region0")
        (hub,), (capture,) = roles.processes["hub"], roles.processes["capture"]
        for _ in range(2):
            capture.stop()
            setup.source.script(f"truncate entry; {OLTP.backlog(spokes)}")
            before = cpu_seconds(hub.pid)
            capture = deployment.start("capture", "bank")
            deployment.wait("region0")
        return [1e6 * (cpu_seconds(hub.pid) - before) / OLTP.changes, peak_memory_bytes(hub.pid) / MB]


def run_routing(_systems: object, spokes: int, runs: int) -> None:
    announce("routing", f"{OLTP.changes:,} changes", spokes, runs)
    ((cost, peak),) = medians([spokes], runs, measure_routing)
    print(f"  the hub takes {cost:.2f} µs of CPU a change, and {peak:.0f} MB\n", flush=True)
