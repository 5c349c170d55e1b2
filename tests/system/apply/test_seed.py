"""Seeding a site from a file."""
import os
import re
import signal

import pytest

from support.deployment import PROJECT
from support.host import wait_until
from system.kinds import kinds
from system.rig import BY_ZONE, DOC_BYTES, DOCS, ITEMS, noise

APART = ("hub", "capture hq", "spoke s")


def start_without_north(rig):
    rig.prepare()
    rig.start_role(*APART)
    rig.wait("s")


def seed(rig, name="n.seed"):
    rig.command("seed", "create", "n", name)
    return rig.directory / name


def guide_commands():
    return re.findall(r"^ +(trailhub .*)", (PROJECT / "docs/how-to/seed-a-site.md").read_text(), re.MULTILINE)


def imported(rig):
    return [path for path in rig.data.glob("spoke/n/seed*/**/*") if path.is_file()]


def start_north_behind(rig, proxy_to):
    proxy = proxy_to(rig.listen)
    rig.roles["spoke n"] = rig.start("spoke", "n", "--hub", str(proxy.port), "--dsn", rig.north.dsn)
    return proxy


@pytest.mark.in_ci("postgres")
@kinds("postgres", "sqlite", "mariadb")
def test_a_site_loads_from_a_file_and_catches_up(rig, proxy_to, target_kind):
    """With the guide's commands. Hub and capture restart, and schema and rules change, while the file travels."""
    rig.define(ITEMS + DOCS + "create table note (id int primary key, item int references item);"
               "insert into note values (1, 1), (3, 3); insert into doc values (0, 's', 'only for the south');",
               item=BY_ZONE, doc=BY_ZONE, note={"follow": "public.item"})
    start_without_north(rig)
    create, take, wait = ([word.replace("eu", "n") for word in line.split()[1:]]
                          for line in guide_commands())
    assert "5003 rows of 3 tables" in rig.command(*create).stdout
    file = rig.directory / "n.seed"
    assert file.stat().st_mode & 0o077 == 0

    rig.source.script("update item set zone = 'n' where id = 3; delete from doc where id = 7;"
                      "alter table doc add pages int default 1;")
    rig.wait("s")
    for role in ("hub", "capture hq"):
        rig.restart(role)
    rig.wait("s")
    rig.tables["public.doc"]["where"] = "zone = spoke.zone and id <> 8"
    rig.reload()
    rig.wait("s")
    scans = rig.copied_tables()

    whole = file.read_bytes()
    for content, problem in ((whole[:-1], "cut short"), (whole[:9000] + b"?!" + whole[9002:], "damaged"),
                             (b"", "does not begin")):
        file.write_bytes(content)
        message = rig.command(*take, expect=1).stderr
        assert problem in message and "hint: " in message
    file.write_bytes(whole)
    assert "is for spoke n, not for spoke s" in rig.command("seed", "import", "s", "n.seed", expect=1).stderr
    assert not imported(rig)

    rig.command(*take)
    proxy = start_north_behind(rig, proxy_to)
    rig.command(*wait)
    rig.assert_exact()
    assert proxy.passed_bytes < DOC_BYTES / 10
    assert rig.copied_tables() == scans
    assert not imported(rig)
    assert "is connected" in rig.command("seed", "create", "n", "other.seed", expect=1).stderr
    assert not list(rig.directory.glob("other.seed*"))


@pytest.mark.slow
def test_a_spoke_that_starts_before_its_file_arrives_waits_for_it(rig, proxy_to):
    """The hub has restarted, and so knows nothing of the seed. An earlier file was lost."""
    rig.define(DOCS, doc=BY_ZONE)
    start_without_north(rig)
    seed(rig, "lost.seed")
    seed(rig)
    rig.restart("hub")
    scans = rig.copied_tables()
    proxy = start_north_behind(rig, proxy_to)
    assert "trailhub seed import n FILE" in rig.wait("n", expect=1).stderr
    rig.command("seed", "import", "n", "n.seed")
    rig.assert_exact()
    assert proxy.passed_bytes < DOC_BYTES / 10
    assert rig.copied_tables() == scans


@pytest.mark.slow
def test_resync_loads_over_the_link_if_the_file_is_lost(rig):
    rig.define(ITEMS, item=BY_ZONE)
    start_without_north(rig)
    seed(rig)
    rig.start_role("spoke n")
    assert "trailhub resync n" in rig.wait("n", expect=1).stderr
    rig.command("resync", "n")
    rig.assert_exact()


@pytest.mark.slow
@pytest.mark.parametrize("cause, way_out", [("backlog", "new file"), ("reset", "resync")])
def test_a_file_that_is_too_old_is_refused(rig, cause, way_out):
    """A new file works even though the hub has dropped the spoke."""
    rig.config["trail"] = {"segment_size": "64kB", "max_size": "4MB"}
    rig.define(ITEMS + "create table blob (id serial primary key, body text);", item=BY_ZONE, blob={})
    start_without_north(rig)
    seed(rig)
    if cause == "backlog":
        for _ in range(50):
            rig.source.query(f"insert into blob (body) select {noise(200_000)}")
        rig.wait_for_log("hub", "drops spoke n")
    else:
        rig.roles["capture hq"].stop()
        rig.command("prepare", "--reset", "hq")
        rig.start_role("capture hq")
    rig.wait("s")
    rig.command("seed", "import", "n", "n.seed")
    rig.start_role("spoke n")
    assert "the seed file is too old" in rig.wait("n", expect=1).stderr
    assert not rig.north.value("select to_regclass('item')")

    if way_out == "resync":
        rig.command("resync", "n")
    else:
        rig.roles["spoke n"].stop()
        seed(rig, "new.seed")
        for _ in range(4):
            rig.source.query(f"insert into blob (body) select {noise(200_000)}")
        rig.command("seed", "import", "n", "new.seed")
        rig.start_role("spoke n")
    rig.assert_exact()
    assert not imported(rig)


@pytest.mark.slow
def test_a_file_from_another_installation_is_refused(rig):
    rig.define(ITEMS, item=BY_ZONE)
    start_without_north(rig)
    seed(rig)
    rig.command("certs", "init", "--data-dir", "other")
    refusal = rig.command("seed", "import", "n", "n.seed", "--data-dir", "other", expect=1)
    assert "another installation" in refusal.stderr


@pytest.mark.slow
def test_a_file_has_several_sources_and_more_tables_than_one_snapshot(rig):
    rig.source.script("create schema many")
    for first in range(0, 1010, 101):
        rig.source.script("".join(f"create table many.t{i} as select {i} id;" for i in range(first, first + 101)))
    rig.tables["many.*"] = {}
    other = rig.new_database(rig.source_cluster, "other")
    other.script(ITEMS)
    rig.add_source("other", other, {"public.item": BY_ZONE})
    del rig.spokes["s"], rig.config["spokes"]["s"]
    rig.prepare()
    rig.start_role("hub", "capture hq", "capture other")
    rig.wait_for_log("hub", "listens on")
    assert "1012 rows of 1011 tables" in rig.command("seed", "create", "n", "n.seed").stdout
    scans = rig.copied_tables()
    rig.source.script("insert into many.t0 values (7); insert into many.t999 values (7);")
    rig.command("seed", "import", "n", "n.seed")
    rig.start_role("spoke n")
    rig.assert_exact()
    assert rig.copied_tables() == scans


@pytest.mark.slow
def test_a_file_is_good_after_the_standby_has_taken_over(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.add_standby()
    rig.prepare()
    rig.start_role("standby", *APART)
    rig.wait("s")
    seed(rig)
    rig.source.query("update item set zone = 'n' where id = 3")
    rig.wait("s")
    rig.roles[rig.active_hub()].kill()
    rig.wait("s")
    scans = rig.copied_tables()
    rig.command("seed", "import", "n", "n.seed")
    rig.start_role("spoke n")
    rig.assert_exact()
    assert rig.copied_tables() == scans


@pytest.mark.slow
def test_a_table_that_is_locked_goes_into_a_later_part_of_the_file(rig):
    rig.define(ITEMS + "create table stage as select 1 id;", item=BY_ZONE, stage={})
    start_without_north(rig)
    scans = len(rig.copied_tables())
    with rig.source.session() as holder:
        holder.query("begin; lock table stage")
        create = rig.start("seed", "create", "n", "n.seed")
        wait_until(lambda: rig.copied_tables()[scans:] == ["public.item"], "the other table is copied")
        holder.query("commit")
    assert "3 rows of 2 tables" in create.finish().stdout
    rig.command("seed", "import", "n", "n.seed")
    rig.start_role("spoke n")
    rig.assert_exact()
    assert rig.copied_tables()[scans:] == ["public.item", "public.stage"]


@pytest.mark.slow
def test_the_changes_before_the_file_do_not_cross_the_link(rig, proxy_to):
    rig.define(ITEMS + "create table blob (id serial primary key, body text);", item=BY_ZONE, blob={})
    start_without_north(rig)
    rig.source.query(f"insert into blob (body) select {noise(1_000_000)}")
    seed(rig)
    rig.source.query("update item set zone = 'n' where id = 3")
    rig.command("seed", "import", "n", "n.seed")
    proxy = start_north_behind(rig, proxy_to)
    rig.assert_exact()
    assert proxy.passed_bytes < 100_000


@pytest.mark.slow
def test_a_file_from_before_a_reset_does_not_hold_up_a_spoke_that_has_done_without_it(rig):
    rig.define(ITEMS, item=BY_ZONE)
    start_without_north(rig)
    seed(rig)
    rig.roles["capture hq"].stop()
    rig.command("prepare", "--reset", "hq")
    rig.start_role("capture hq")
    rig.wait("s")
    rig.start_role("spoke n")
    rig.wait()
    rig.command("seed", "import", "n", "n.seed")
    rig.restart("spoke n")
    rig.command("resync", "n", "public.item", "--timeout", "20")
    rig.assert_exact()
    assert not imported(rig)


@pytest.mark.slow
def test_an_interrupted_command_leaves_no_rows_behind(rig):
    rig.define(ITEMS + "create table stage as select 1 id;", item=BY_ZONE, stage={})
    start_without_north(rig)
    scans = len(rig.copied_tables())
    with rig.source.session() as holder:
        holder.query("begin; lock table stage")
        create = rig.start("seed", "create", "n", "n.seed")
        wait_until(lambda: rig.copied_tables()[scans:], "the other table is copied")
        os.kill(create.pid, signal.SIGTERM)
        assert "interrupted" in create.finish(1).stderr
    assert not list(rig.directory.glob("n.seed*"))
