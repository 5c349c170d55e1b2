"""Promoting a site to stand alone, and falling back, by the guides' own commands."""
import os
import shlex
import subprocess

import psycopg2
import pytest

from support.docs import examples
from support.host import Port
from system.conftest import closed_afterwards
from system.hints import follow_hint
from system.kinds import kinds
from system.rig import BY_ZONE, ITEMS, row_stamps

PROMOTE, FALL_BACK = "docs/how-to/promote-a-site.md", "docs/how-to/fall-back.md"
SHOP = """
    create function tidy(text) returns text immutable language sql as 'select lower($1)';
    create table customer (id int generated always as identity primary key, region text, name text default tidy('X'));
    create unique index on customer (tidy(name));
    create table invoice (id serial primary key, region text, customer int references customer,
                          total int check (total >= 0));
    create view turnover as select sum(total) from invoice;
    create function round_up() returns trigger language plpgsql as 'begin new.total = new.total + new.total % 2;
                                                                    return new; end';
    create trigger round_up before insert on invoice for each row execute function round_up();
    insert into customer (region, name) values ('eu', 'Ann'), ('us', 'Bob'), ('eu', 'Cy');
    insert into invoice (region, customer, total) values ('eu', 1, 10), ('us', 2, 20), ('eu', 3, 30);"""


def run_shell(rig, page, after):
    """The rig starts trailhub, so that it can stop it and show its logs."""
    script = examples(page, "sh", after)[0]
    if not script.startswith("trailhub "):
        path = f"{rig.source_cluster.programs}:{os.environ['PATH']}"
        subprocess.run(["bash", "-e", "-o", "pipefail", "-c", script], cwd=rig.directory, check=True,
                       env={**os.environ, **rig.environment, "PATH": path})
        return
    for words in map(shlex.split, script.splitlines()):
        if words[-1] == "&":
            rig.start_role(" ".join(words[1:-1]))
        else:
            rig.command(*words[1:])


def run_sql(database, page, after):
    return database.script(examples(page, "sql", after)[0])


def promote(rig, site):
    run_shell(rig, PROMOTE, "## 1.")
    rig.source.query("insert into invoice (region, customer, total) values ('eu', 1, 40)")
    run_shell(rig, PROMOTE, "## 2.")
    assert "hq" in run_sql(site, PROMOTE, "## 2.")
    run_sql(site, PROMOTE, "## 3.")
    rig.source.query("insert into customer (region, name) values ('us', 'Dee')")
    assert "the target is detached" in rig.wait("eu", expect=1).stderr
    entry = rig.config["spokes"].pop("eu")
    run_shell(rig, PROMOTE, "## 3.")
    run_sql(site, PROMOTE, "## 4.")
    run_shell(rig, PROMOTE, "## 5.")
    return entry


def work_alone(site):
    for statement in ("insert into invoice (customer, total) values (2, 2)", "update invoice set total = -2",
                      "insert into customer (name) values ('ANN')"):
        with pytest.raises(psycopg2.IntegrityError):
            site.query(statement)
    customer, name = site.query("insert into customer (region) values ('eu') returning id, name")[0]
    site.query("insert into invoice (region, customer, total) values ('eu', %s, 5)", customer)
    site.query("delete from invoice where customer = 3; delete from customer where id = 3")
    site.query("update invoice set total = 42 where id = 4")
    assert customer > 1000 and name == "x" and site.value("table turnover") == 58


def carry_back(rig, port):
    (rig.directory / "back.yaml").write_text(examples(FALL_BACK, "yaml")[0].replace("127.0.0.1:7810", str(port)))
    run_shell(rig, FALL_BACK, "## 1.")
    run_shell(rig, FALL_BACK, "## 2.")
    run_sql(rig.source, FALL_BACK, "## 3.")
    rig.roles["run -c back.yaml"].stop()
    run_shell(rig, FALL_BACK, "## 3.")
    run_sql(rig.source, FALL_BACK, "On the source:")


def test_a_site_stands_alone_and_then_falls_back_with_what_it_wrote(rig, request):
    site = rig.new_database(rig.source_cluster, "eu")
    rig.spokes.clear()
    rig.config["spokes"].clear()
    rig.add_spoke("eu", site, {})
    rig.add_spoke("us", rig.south, {})
    rig.environment |= {"HQ": rig.source.dsn, "EU": site.dsn}
    rig.define(SHOP, customer={"where": "region = spoke.name"}, invoice={"where": "region = spoke.name"})
    rig.replicate()

    entry = promote(rig, site)
    work_alone(site)
    carry_back(rig, closed_afterwards(request, Port()))
    written, versions = site.query("table invoice order by id"), row_stamps(site, "invoice")
    site.query("insert into customer (region, name) values ('eu', 'too late')")
    run_sql(site, FALL_BACK, "## 4.")
    rig.config["spokes"]["eu"] = entry
    run_shell(rig, FALL_BACK, "## 4.")

    rig.assert_exact()
    assert site.query("table invoice order by id") == written and row_stamps(site, "invoice") == versions
    assert sorted(rig.source.column("select name from customer")) == ["Ann", "Bob", "Dee", "x"]


@pytest.mark.slow
@kinds("postgres", "sqlite", "mariadb")
def test_nothing_overwrites_a_detached_site_until_it_is_attached_again(rig, target_kind):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    detach = examples(PROMOTE, "sql", "## 3.")[0]
    rig.north.script(detach if target_kind == "postgres" else detach.replace("trailhub.", "trailhub_"))
    rig.north.query("update item set qty = 99")
    rig.source.query("delete from item where id = 1")
    assert "the target is detached" in rig.wait("n", expect=1).stderr
    rig.command("resync", "n", expect=1)
    rig.command("verify", "--repair", "n", expect=1)

    rig.roles["run"].stop()
    rig.config["spokes"]["n"]["load"] = "replace"
    other = rig.new_database(rig.source_cluster, "other")
    other.script("create table stock (id int primary key)")
    rig.add_source("other", other, {"public.stock": {}})
    rig.prepare_unseen("n")
    rig.start_role("run")
    rig.wait("s")
    refusal = rig.wait("n", expect=1).stderr
    assert rig.north.column("select qty from item") == [99, 99] and not rig.north.has_table("stock")
    follow_hint(rig, refusal, rig.north)
    rig.assert_exact()
