"""What one hub needs for very many spokes, and how soon they are back after its restart."""
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from statistics import median
from urllib.request import ProxyHandler, build_opener

from support.background import Background
from support.deployment import Deployment, Process, default_binary
from support.fake_spokes import FakeSpokes
from support.host import cpu_seconds, open_files, peak_memory_bytes, threads, wait_until
from support.postgres import Cluster
from support.programs import run as run_program

ACCOUNTS = 500  # for each spoke
PRICES = 2000
REWRITES = 5
WRITE_PAUSE_SECONDS = 0.02
STEADY_SECONDS = 20
QUERY_REPEATS = 20
MB = 1 << 20


class Measurement:
    def __init__(self, fakes: FakeSpokes) -> None:
        self.fakes, self.deployment = fakes, fakes.deployment
        self.figures: dict[str, float] = {}
        self.hub: Process

    def note(self, what: str, figure: float) -> None:
        """Keeps the highest."""
        self.figures[what] = max(figure, self.figures.get(what, 0))

    @contextmanager
    def timing(self, what: str) -> Iterator[None]:
        start = time.monotonic()
        yield
        self.note(f"{what} (s)", time.monotonic() - start)

    def sample(self) -> None:
        self.note("hub's peak memory (MB)", peak_memory_bytes(self.hub.pid) / MB)
        self.note("hub's most threads", threads(self.hub.pid))
        self.note("hub's most open files", open_files(self.hub.pid))

    def watch_until(self, condition: Callable[[], bool], what: str) -> None:
        def look() -> bool:
            self.sample()
            time.sleep(0.05)
            return condition()

        wait_until(look, what, 300)

    def await_connections(self) -> None:
        self.watch_until(lambda: self.hub.stderr.count("is connected to spoke") >= self.fakes.spokes,
                         "all are connected")

    def catch_up(self) -> None:
        waiter = self.deployment.start("wait")
        self.watch_until(lambda: waiter.status is not None, "all have caught up")
        waiter.finish()

    def begin(self) -> None:
        self.deployment.command("prepare")
        with self.timing("certs init"):
            self.deployment.command("certs", "init")
        self.hub = self.deployment.start("hub")
        self.deployment.start("capture", "hq")
        with self.timing("first start: all loaded"):
            with self.timing("first start: all connected"):
                self.fakes.start()
                self.await_connections()
            self.catch_up()

    def stream(self) -> None:
        start, used, written = time.monotonic(), cpu_seconds(self.hub.pid), self.fakes.writes
        while time.monotonic() < start + STEADY_SECONDS:
            with self.timing("slowest wait"):
                self.catch_up()
            time.sleep(1)
        seconds = time.monotonic() - start
        self.note("commits a second meanwhile", (self.fakes.writes - written) / seconds)
        self.note("hub's CPU meanwhile (% of a core)", 100 * (cpu_seconds(self.hub.pid) - used) / seconds)

    def fetch(self, path: str) -> None:
        with build_opener(ProxyHandler({})).open(f"http://{self.deployment.http}{path}") as response:
            response.read()

    def look(self) -> None:
        queries: dict[str, Callable[[], object]] = {
            "status": lambda: run_program(self.deployment.binary, "status", "-c", self.deployment.config_path),
            "status --json": lambda: run_program(self.deployment.binary, "status", "--json", "-c",
                                                 self.deployment.config_path),
            "/metrics": lambda: self.fetch("/metrics"),
            "the dashboard's data": lambda: self.fetch("/overview.json")}
        for what, look in queries.items():
            times = []
            for _ in range(QUERY_REPEATS):
                time.sleep(0.2)
                start = time.monotonic()
                look()
                times.append(1000 * (time.monotonic() - start))
            self.note(f"{what}: median (ms)", median(times))
            self.note(f"{what}: slowest (ms)", max(times))

    def restart(self, how: str, end: Callable[[Process], None]) -> None:
        self.sample()
        with self.timing(f"{how}: all caught up"):
            with self.timing(f"{how}: all connected"):
                end(self.hub)
                self.hub = self.deployment.start("hub")
                self.await_connections()
            self.catch_up()


def measure(spokes: int) -> dict[str, float]:
    with closing(Cluster()) as cluster, closing(Deployment(default_binary())) as deployment:
        test = Measurement(FakeSpokes(deployment, cluster.create_database("hq"), spokes, ACCOUNTS, PRICES))
        with Background(test.fakes.write, WRITE_PAUSE_SECONDS):
            test.begin()
            test.stream()
            test.look()
        with test.timing(f"{REWRITES} updates of every price"):
            for _ in range(REWRITES):
                test.fakes.rewrite_prices()
            test.catch_up()
        with Background(test.fakes.write, WRITE_PAUSE_SECONDS):
            test.restart("SIGTERM", Process.stop)
            test.restart("kill -9", Process.kill)
        test.fakes.finish()
        return test.figures


def run(_systems: object, spokes: int, runs: int) -> None:
    print(f"crowd: {spokes} spokes, each with {ACCOUNTS} rows of its own and {PRICES} that all have", flush=True)
    tests = [measure(spokes) for _ in range(runs)]
    for what in tests[0]:
        print(f"{what:<38}{median(test[what] for test in tests):>9.1f}")
