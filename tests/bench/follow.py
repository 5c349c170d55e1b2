"""Times tables that follow a parent against the same tables routed by their own column, and sizes the row store."""
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bench.runner import medians, server_settings
from support.background import Background
from support.deployment import Deployment, Tables, default_binary
from support.host import Failure
from support.postgres import Cluster, Database
from support.subsets import differences

SCHEMA = """
create table customer (id int primary key, region int, name text);
create table invoice (id int primary key, customer int, region int, total numeric(12, 2), made_at timestamptz);
create table line (id bigint primary key, invoice int, region int, amount numeric(12, 2), note text);
insert into customer select id, id % {spokes}, md5(id::text) from generate_series(0, {customers} - 1) id;
insert into invoice select id, id % {customers}, id % {customers} % {spokes}, 0, now()
  from generate_series(0, {invoices} - 1) id;
insert into line select id, id % {invoices}, id % {invoices} % {customers} % {spokes}, id % 1000, md5(id::text)
  from generate_series(0, {lines} - 1) id;
vacuum analyze;
"""
BY_REGION = {"where": "region = spoke.region"}
DIRECT: Tables = {f"public.{table}": BY_REGION for table in ("customer", "invoice", "line")}
FOLLOWING: Tables = DIRECT | {"public.invoice": {"follow": "public.customer", "by": ["customer"]},
                              "public.line": {"follow": "public.invoice", "by": ["invoice"]}}
SALES = """set synchronous_commit = off; do $$ declare pick int; place int; begin perform setseed(0.5);
for turn in 1..300000 loop
    pick := floor(random() * {invoices});
    update invoice set total = total + turn where id = pick returning region into place;
    insert into line values ({lines} + turn, pick, place, turn % 1000, md5(turn::text));
    commit;
end loop; end $$"""
SIZES = {"customers": 40_000, "invoices": 400_000, "lines": 400_000}
ONE_PARENT = {"customers": 1, "invoices": 10_000, "lines": 990_000}
LARGE = {"customers": 400_000, "invoices": 4_000_000, "lines": 15_600_000}


@contextmanager
def shop(tables: Tables, spokes: int, sizes: dict[str, int]) -> Iterator[tuple[Deployment, Database]]:
    """Prepared, with nothing running."""
    settings = server_settings(spokes)
    with (closing(Cluster(**settings)) as sources, closing(Cluster(**settings, wal_level="replica")) as targets,
          closing(Deployment(default_binary())) as deployment):
        source = sources.create_database("shop")
        source.script(SCHEMA.format(spokes=spokes, **sizes))
        deployment.add_source("shop", source, tables)
        for region in range(spokes):
            deployment.add_spoke(f"region{region}", targets.create_database(f"region{region}"), {"region": region})
        deployment.command("prepare")
        deployment.command("certs", "init")
        yield deployment, source
        if problems := list(differences(deployment)):
            raise Failure("\n".join(problems))


def catch_up(deployment: Deployment) -> float:
    began = time.monotonic()
    deployment.start("run")
    deployment.wait(seconds=3600)
    seconds = time.monotonic() - began
    deployment.stop()
    return seconds


def drain(tables: Tables, spokes: int, sizes: dict[str, int], backlog: str) -> float:
    with shop(tables, spokes, sizes) as (deployment, source):
        catch_up(deployment)
        source.script(backlog.format(**sizes))
        return catch_up(deployment)


def heap_bytes(pid: int) -> int:
    """Without the pages of mapped files, which are the kernel's cache."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")[2].split()[0]) << 10


def size_store(spokes: int) -> None:
    with shop(FOLLOWING, spokes, LARGE) as (deployment, source):
        began = time.monotonic()
        hub, *_ = (deployment.start(*role.split()) for role in
                   ("hub", "capture shop", *(f"spoke {name}" for name in deployment.spokes)))
        heaps: list[int] = []
        with Background(lambda: heaps.append(heap_bytes(hub.pid)), 0.02):
            deployment.wait(seconds=3600)
            print(f"  first load of {sum(LARGE.values()):,} rows: {time.monotonic() - began:.0f} s", flush=True)
            source.script(SALES.format(**LARGE))
            source.query(f"update customer set region = (region + 1) % {spokes} where id < 20000")
            deployment.wait(seconds=3600)
        tables = source.value("select sum(pg_table_size(t)) from unnest('{customer, invoice, line}'::regclass[]) t")
        store = next(deployment.data.glob("hub/trails/*/*/rows/data.mdb")).stat().st_size
        print(f"  the store has {store >> 20} MB, {store / tables:.2f} times the tables without their indexes; "
              f"the hub's heap had at most {max(heaps) >> 20} MB\n", flush=True)


def run(_systems: object, spokes: int, runs: int) -> None:
    print(f"family: {spokes} spokes{'by own column':>40}{'following':>12}", flush=True)
    (direct,), (following,) = medians([DIRECT, FOLLOWING], runs, lambda tables: [drain(tables, spokes, SIZES, SALES)])
    print(f"  {'600,000 changes':<42}{direct:10.2f} s{following:10.2f} s   "
          f"{direct / following:.2f} of the rate", flush=True)
    replaced = "begin;" + "".join(f"create temporary table old_{table} as table {table}; delete from {table};"
                                  f"update old_{table} set region = 1; insert into {table} table old_{table};"
                                  for table in ("customer", "invoice", "line")) + "commit"
    direct, following = (drain(tables, spokes, ONE_PARENT, backlog)
                         for tables, backlog in ((DIRECT, replaced), (FOLLOWING, "update customer set region = 1")))
    print(f"  {'a million descendants move':<42}{direct:10.2f} s{following:10.2f} s   "
          f"{following / direct:.2f} times as long", flush=True)
    size_store(spokes)
