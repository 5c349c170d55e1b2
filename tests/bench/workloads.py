"""What the application does in a race. A row belongs to the spoke whose number is its `region`."""
from dataclasses import dataclass

SCHEMA = """
create table account (region int, id int, balance bigint not null, owner text not null,
                      changed_at timestamptz not null, primary key (region, id));
create table entry (region int, id bigint, account int not null, amount numeric(12, 2) not null,
                    note text not null, made_at timestamptz not null, primary key (region, id));
"""
ROUTED_TABLES = ("account", "entry")
ENTRY_DETAILS = "round((random() * 1000)::numeric, 2), md5(turn::text), clock_timestamp()"


@dataclass(frozen=True)
class Workload:
    name: str
    accounts: int  # rows that exist beforehand
    transactions: int
    changes_each: int
    body: str  # of one transaction; it may use `turn` (its number), `pick` (a random account) and `regions`
    on_all: str = ""  # changes to the schema
    on_source: str = ""

    @property
    def changes(self) -> int:
        return self.transactions * self.changes_each

    def seed(self, regions: int, condition: str) -> str:
        return f"""insert into account select region, id, 0, md5(id::text), '2026-01-01 00:00+00'
                   from generate_series(1, {self.accounts}) id, mod(id, {regions}) region where {condition}"""

    def backlog(self, regions: int) -> str:
        return f"""do $$
            declare
                regions constant int := {regions};
                pick int;
            begin
                perform setseed(0.5);
                for turn in 1..{self.transactions} loop
                    pick := 1 + floor(random() * {self.accounts});
                    {self.body};
                    commit;
                end loop;
            end $$"""


WORKLOADS = (
    Workload("oltp", accounts=400_000, transactions=300_000, changes_each=2, body=f"""
        update account set balance = balance + turn, changed_at = clock_timestamp()
        where region = pick % regions and id = pick;
        insert into entry values (pick % regions, turn, pick, {ENTRY_DETAILS})"""),
    Workload("insert", accounts=0, transactions=1_000, changes_each=1_000, body=f"""
        insert into entry select n % regions, turn * 1000 + n, n, {ENTRY_DETAILS} from generate_series(0, 999) n"""),
    Workload("move", accounts=400_000, transactions=300_000, changes_each=1, body="""
        update account set region = (region + 1) % greatest(regions, 2), changed_at = clock_timestamp()
        where region = turn % regions and id = turn"""),
    Workload("keyless", accounts=1_000_000, transactions=10_000, changes_each=1,
             on_all="alter table account drop constraint account_pkey;",
             on_source="create index on account (id); alter table account replica identity full;",
             body="update account set balance = balance + turn where id = pick"),
)
