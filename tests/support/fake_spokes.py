"""A hub with many spokes, all simulated by the program in tests/fake_spokes, and a real source."""
from support.deployment import Deployment, Process
from support.host import Failure
from support.postgres import Database

NOISE = "(select string_agg(md5(random()::text || id + n), '') from generate_series(1, 6) n)"
DIGEST = "count(*), sum(('x' || left(md5(concat_ws('|', {}, '')), 8))::bit(32)::bigint)"


class FakeSpokes:
    """Each spoke has a region's accounts, and all the prices."""

    def __init__(self, deployment: Deployment, source: Database, spokes: int, accounts: int, prices: int) -> None:
        self.deployment, self.source, self.spokes = deployment, source, spokes
        self.accounts, self.prices = accounts * spokes, prices
        self.writes = 0
        self.process: Process | None = None
        source.script(f"""
            create table account (id int primary key, region int, balance int, note text);
            create table price (id int primary key, cents int, note text);
            insert into account select id, id % {spokes}, 0, {NOISE} from generate_series(0, {self.accounts - 1}) id;
            insert into price select id, 0, {NOISE} from generate_series(0, {prices - 1}) id;
            analyze account, price;""")
        deployment.add_source("hq", source, {"public.account": {"where": "region = spoke.region"}, "public.price": {}})
        deployment.config["spokes"] = {f"site{region}": {"vars": {"region": region}} for region in range(spokes)}

    def start(self) -> Process:
        program = self.deployment.binary.with_name("fake_spokes")
        self.process = self.deployment.start(self.deployment.config_path.name, program=program)
        return self.process

    def write(self) -> None:
        """One transaction, which reaches every spoke and moves an account to the next."""
        self.source.query(f"update price set cents = cents + 1 where id = {self.writes % self.prices};"
                          f"update account set balance = balance + 1, region = (region + 1) % {self.spokes} "
                          f"where id = {self.writes * 7919 % self.accounts}")
        self.writes += 1

    def rewrite_prices(self) -> None:
        self.source.query(f"update price set note = {NOISE}")

    def finish(self) -> None:
        """Stops the clients once they have caught up. Fails unless each holds exactly its rows."""
        assert self.process
        self.deployment.wait()
        self.process.stop()
        (prices,) = self.source.query(f"select {DIGEST.format('id, cents, note')} from price")
        regions = {row[0]: row[1:] for row in self.source.query(
            f"select region, {DIGEST.format('id, region, balance, note')} from account group by 1")}
        expected = {f"site{region} public.{table} {count} {digest}" for region in range(self.spokes)
                    for table, (count, digest) in (("price", prices), ("account", regions.get(region, (0, 0))))}
        if wrong := expected ^ set(self.process.stdout.splitlines()):
            raise Failure(f"the spokes' rows are not their subsets: {sorted(wrong)[:6]}")
