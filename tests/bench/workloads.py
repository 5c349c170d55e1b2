"""What the application does in a benchmark. By default, a row belongs to the spoke of its `region`."""
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from support.subsets import literal

ACCOUNT = """create table account (region int, id int, balance bigint not null, owner text not null,
                                   changed_at timestamptz not null, primary key (region, id));"""
ENTRY = """create table entry (region int, id bigint, account int not null, amount numeric(12, 2) not null,
                               note text not null, made_at timestamptz not null, primary key (region, id));"""
ACCOUNT_SEED = "id % regions, id, 0, md5(id::text), timestamptz '2026-01-01 00:00+00'"
ENTRY_DETAILS = "round((random() * 1000)::numeric, 2), md5(turn::text), clock_timestamp()"


@dataclass(frozen=True)
class Workload:
    name: str
    keys: int  # how many rows each seeded table has beforehand
    transactions: int
    changes_each: int
    body: str  # of one transaction; it may use `turn` (its number), `pick` (a random key) and `regions`
    schema: str = ACCOUNT + ENTRY
    tables: tuple[str, ...] = ("account", "entry")
    seeds: dict[str, str] = field(default_factory=lambda: {"account": ACCOUNT_SEED})  # a row, from `id` and `regions`
    on_source: str = ""
    rule: str = "region = spoke.region"
    variables: Callable[[int, int], dict[str, object]] = lambda region, _regions: {"region": region}

    @property
    def changes(self) -> int:
        return self.transactions * self.changes_each

    def condition(self, region: int, regions: int) -> str:
        variables = self.variables(region, regions)
        return re.sub(r"spoke\.(\w+)", lambda name: literal(variables[name[1]]), self.rule)

    def seed(self, regions: int, condition: str) -> str:
        return "".join(f"""insert into {table} select * from (select {row} from generate_series(1, {self.keys}) id,
                           (values ({regions})) r (regions)) seed (region) where {condition};"""
                       for table, row in self.seeds.items())

    def backlog(self, regions: int) -> str:
        return f"""set synchronous_commit = off; do $$
            declare
                regions constant int := {regions};
                pick int;
            begin
                perform setseed(0.5);
                for turn in 1..{self.transactions} loop
                    pick := 1 + floor(random() * {self.keys});
                    {self.body};
                    commit;
                end loop;
            end $$"""


OLTP = Workload("oltp", keys=400_000, transactions=300_000, changes_each=2, body=f"""
    update account set balance = balance + turn, changed_at = clock_timestamp()
    where region = pick % regions and id = pick;
    insert into entry values (pick % regions, turn, pick, {ENTRY_DETAILS})""")
INSERT = Workload("insert", keys=0, transactions=1_000, changes_each=1_000, body=f"""
    insert into entry select n % regions, turn * 1000 + n, n, {ENTRY_DETAILS} from generate_series(0, 999) n""")
MOVE = Workload("move", keys=400_000, transactions=300_000, changes_each=1, body="""
    update account set region = (region + 1) % greatest(regions, 2), changed_at = clock_timestamp()
    where region = turn % regions and id = turn""")
KEYLESS = Workload("keyless", keys=1_000_000, transactions=10_000, changes_each=1,
                   schema=ACCOUNT + ENTRY + "alter table account drop constraint account_pkey;",
                   on_source="create index on account (id); alter table account replica identity full;",
                   body="update account set balance = balance + turn where id = pick")
