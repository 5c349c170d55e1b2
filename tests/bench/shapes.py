"""Compares the systems on tables, rules and traffic of many shapes, and gives the geometric mean."""
from dataclasses import replace
from statistics import geometric_mean

from bench import drain
from bench.systems import System
from bench.workloads import ACCOUNT, ACCOUNT_SEED, ENTRY, ENTRY_DETAILS, OLTP, Workload

SMALL = replace(OLTP, keys=200_000, transactions=150_000)
TYPES = {"int": "{}", "text": "left(md5({}::text), 12)", "numeric(10, 2)": "{} % 9999 / 7.0", "boolean": "{} % 2 = 0",
         "date": "date '2026-01-01' + {} % 999"}
COLUMNS = [(f"c{number}", *list(TYPES.items())[number % len(TYPES)]) for number in range(60)]
TABLES = 500
PARTITIONS = 32
SKEW = "case when {0} % 10 < 7 then 0 else {0} / 10 % regions end".format
CODE = "'site' || {0} % regions || '/' || {0} % 97".format
PAPER = "(select string_agg(md5(({} * 1000 + n)::text), ' ') from generate_series(1, 600) n)".format  # 20 kB


def wide_row(number: str) -> str:
    return f"{number} % regions, {number}, " + ", ".join(value.format(number) for _, _, value in COLUMNS)


def partitioned(definition: str, table: str, step: int) -> str:
    return definition.rstrip(";") + " partition by range (id);" + "".join(
        f"create table {table}{n} partition of {table} for values from ({n * step}) to ({(n + 1) * step});"
        for n in range(PARTITIONS))


SHAPES = (
    Workload("columns", keys=50_000, transactions=50_000, changes_each=2, tables=("wide",),
             schema="create table wide (region int, id int, " +
                    "".join(f"{name} {kind}, " for name, kind, _ in COLUMNS) + "primary key (region, id));",
             seeds={"wide": wide_row("id")}, body=f"""
        update wide set c0 = turn, c11 = md5(turn::text) where region = pick % regions and id = pick;
        insert into wide values ({wide_row("(turn + 50000)")})"""),
    replace(SMALL, name="uuid-and-text-keys",
            schema=ACCOUNT.replace("id int", "id uuid") + ENTRY.replace("id bigint", "id text"),
            seeds={"account": ACCOUNT_SEED.replace(", id,", ", md5(id::text)::uuid,")}, body=f"""
        update account set balance = balance + turn, changed_at = clock_timestamp()
        where region = pick % regions and id = md5(pick::text)::uuid;
        insert into entry values (pick % regions, 'entry-' || md5(turn::text), pick, {ENTRY_DETAILS})"""),
    replace(SMALL, name="indexes", schema=ACCOUNT + ENTRY + """
        create index on account (owner); create index on account (changed_at);
        create index on entry (account); create index on entry (made_at); create index on entry (note);"""),
    Workload("large-values", keys=4_000, transactions=4_000, changes_each=2, tables=("paper",),
             schema="create table paper (region int, id int, reads int, body text, primary key (region, id));",
             seeds={"paper": f"id % regions, id, 0, {PAPER('id')}"}, body=f"""
        update paper set reads = reads + 1 where region = pick % regions and id = pick;
        insert into paper values (turn % regions, turn + 4000, 0, {PAPER('turn')})"""),
    replace(SMALL, name="hot-rows", keys=64),
    replace(SMALL, name="deletes", keys=300_000, transactions=300_000, changes_each=1, body="""
        pick := 1 + turn::int8 * 7919 % 300000; delete from account where region = pick % regions and id = pick"""),
    Workload("tables", keys=200, transactions=150_000, changes_each=2, tables=tuple(f"t{n}" for n in range(TABLES)),
             schema="".join(ACCOUNT.replace("account", f"t{n}") for n in range(TABLES)),
             seeds={f"t{n}": ACCOUNT_SEED for n in range(TABLES)}, body=f"""
        execute format('update t%s set balance = $1 where region = $2 and id = $3', turn % {TABLES})
        using turn, pick % regions, pick;
        execute format('insert into t%s values ($1, $2, 0, $3, now())', (turn + pick) % {TABLES})
        using pick % regions, turn + 200, md5(turn::text)"""),
    replace(SMALL, name="partitions", schema=partitioned(ACCOUNT, "account", 6400) + partitioned(ENTRY, "entry", 4800)),
    replace(SMALL, name="skew", seeds={"account": ACCOUNT_SEED.replace("id % regions", SKEW("id"))},
            body=SMALL.body.replace("pick % regions", SKEW("pick"))),
    replace(SMALL, name="ranges", rule="region between spoke.low and spoke.high",
            variables=lambda region, regions: {"low": region * 1000 // regions,
                                               "high": (region + 1) * 1000 // regions - 1},
            seeds={"account": ACCOUNT_SEED.replace("regions", "1000")}, body=SMALL.body.replace("regions", "1000")),
    replace(SMALL, name="like", rule="region like spoke.pattern",
            variables=lambda region, _regions: {"pattern": f"site{region}/%"},
            schema=SMALL.schema.replace("region int", "region text"),
            seeds={"account": ACCOUNT_SEED.replace("id % regions", CODE("id"))},
            body=SMALL.body.replace("pick % regions", CODE("pick"))),
)


def run(systems: list[type[System]], spokes: int, runs: int) -> None:
    results = [drain.compare(shape, systems, spokes, runs) for shape in SHAPES]
    if len(systems) == 2:
        ratios = [theirs.seconds / ours.seconds for theirs, ours in results]
        print(f"shapes: the geometric mean is {geometric_mean(ratios):.2f}x, and the lowest {min(ratios):.2f}x\n")
