"""Snapshots that are interrupted: by a link that drops, and by restarts."""
import pytest

from support.host import wait_until
from system.kinds import kinds
from system.rig import BY_ZONE, DOC_BYTES, DOCS, row_marks

# A snapshot has it before `doc`.
AUTHORS = "create table author (id int primary key, zone text); insert into author values (1, 'n'), (2, 'n');"


def start_apart(rig, proxy_to, far="spoke n"):
    """Starts the roles for spoke n, with `far` behind a proxy. Returns the proxy, and a function that starts a role."""
    del rig.spokes["s"], rig.config["spokes"]["s"]
    rig.prepare()
    proxy = proxy_to(rig.listen)
    dsn = rig.north.dsn if far == "spoke n" else rig.source.dsn

    def start(role):
        options = ("--hub", str(proxy.port), "--dsn", dsn) if role == far else ()
        rig.roles[role] = rig.start(*role.split(), *options)

    start("hub")
    for role in ("capture hq", "spoke n"):
        if role != far:
            start(role)
    return proxy, start


def copies(rig):
    return list(rig.data.glob("spoke/n/*/*.trail"))


def wait_for_a_part_of_doc(proxy):
    goal = proxy.passed_bytes + DOC_BYTES // 3
    proxy.bytes_per_second = DOC_BYTES / 4
    wait_until(lambda: proxy.passed_bytes > goal, "a part of the table has passed")


def speed_up(proxy):
    proxy.bytes_per_second = float("inf")


@pytest.mark.parametrize("far", ["spoke n", "capture hq"])
def test_each_kind_of_snapshot_arrives_over_a_link_that_keeps_dropping(rig, proxy_to, far):
    rig.define(DOCS, doc=BY_ZONE)
    proxy, start = start_apart(rig, proxy_to, far)
    proxy.cut_every(500_000)
    start(far)
    rig.assert_exact()
    assert rig.copied_tables() == ["public.doc"]
    assert proxy.cuts > 1
    # Each cut loses what is in flight. Capture compresses less than the hub.
    assert proxy.passed_bytes < (2 if far == "spoke n" else 4) * DOC_BYTES

    rig.north.query("update doc set body = 'wrong'")
    rig.command("verify", "--repair", "n")
    rig.assert_exact()
    assert len(rig.copied_tables()) == 2

    for zone in ("s", "n"):
        rig.config["spokes"]["n"]["vars"]["zone"] = zone
        rig.reload()
        rig.assert_exact()
    assert len(rig.copied_tables()) == 4
    assert not rig.load_reasons()
    assert not copies(rig)
    wait_until(lambda: not list(rig.data.glob("*/**/snapshots/*")), "hub and capture have removed the snapshots")


@pytest.mark.in_ci("postgres")
@kinds("postgres", "sqlite", "mariadb")
def test_a_load_resumes_after_the_spoke_is_killed(rig, proxy_to, target_kind):
    """The hub has purged what the spoke has received, and the end of the spoke's copy is damaged."""
    rig.use_small_segments("0s")
    rig.define(AUTHORS + DOCS, author=BY_ZONE, doc=BY_ZONE)
    proxy, start = start_apart(rig, proxy_to)
    start("spoke n")
    for _ in range(2):
        wait_for_a_part_of_doc(proxy)
        rig.roles["spoke n"].kill()
        (copy,) = copies(rig)
        assert copy.stat().st_mode & 0o077 == 0
        with copy.open("ab") as file:
            file.write(b"half a block")
        assert rig.north.column("select id from author order by 1") == [1, 2]
        start("spoke n")
    speed_up(proxy)
    rig.assert_exact()
    assert rig.copied_tables() == ["public.author", "public.doc"]
    assert proxy.passed_bytes < 1.6 * DOC_BYTES
    assert not copies(rig)


@pytest.mark.in_ci("hub")
@pytest.mark.parametrize("role", ["hub", "spoke n", "run"])
def test_a_resync_keeps_its_finished_tables_over_a_restart(rig, proxy_to, role):
    """`run` stands for all three roles at once."""
    rig.define(AUTHORS + DOCS, author=BY_ZONE, doc=BY_ZONE)
    proxy, start = start_apart(rig, proxy_to)
    start("spoke n")
    rig.wait()
    rig.north.query("delete from author; update doc set body = 'old'")
    resync = rig.start("resync", "n")
    wait_for_a_part_of_doc(proxy)
    wait_until(lambda: rig.north.value("select count(*) from author") == 2, "the first table is finished")
    finished = row_marks(rig.north, "author")

    roles = list(rig.roles) if role == "run" else [role]
    for each in roles:
        rig.roles[each].kill()
    assert rig.north.query("select body, count(*) from doc group by 1") == [("old", 5000)]
    speed_up(proxy)
    for each in roles:
        start(each)
    resync.finish()
    rig.assert_exact()
    assert row_marks(rig.north, "author") == finished
    assert rig.copied_tables().count("public.author") == 2


@pytest.mark.slow
def test_finished_tables_stay_finished_after_capture_is_killed(rig, proxy_to):
    rig.define(AUTHORS + DOCS, author=BY_ZONE, doc=BY_ZONE)
    proxy, start = start_apart(rig, proxy_to, "capture hq")
    start("capture hq")
    wait_for_a_part_of_doc(proxy)
    wait_until(lambda: rig.north.value("select to_regclass('author') is not null"), "the first table is finished")
    finished = row_marks(rig.north, "author")
    rig.roles["capture hq"].kill()
    speed_up(proxy)
    start("capture hq")
    rig.assert_exact()
    assert row_marks(rig.north, "author") == finished
    assert rig.copied_tables().count("public.author") <= 1


@pytest.mark.slow
def test_a_table_that_was_compared_stays_finished_while_the_next_is_interrupted(rig, proxy_to):
    rig.define(AUTHORS + DOCS, author=BY_ZONE, doc=BY_ZONE)
    proxy, start = start_apart(rig, proxy_to)
    start("spoke n")
    rig.wait()
    rig.roles["capture hq"].stop()
    rig.source.script("insert into author values (3, 'n'); update doc set body = reverse(body);")
    rig.command("prepare", "--reset", "hq")
    start("capture hq")
    wait_for_a_part_of_doc(proxy)
    rig.roles["hub"].kill()
    assert rig.north.value("select count(*) from author") == 3
    speed_up(proxy)
    start("hub")
    rig.assert_exact()
    assert rig.copied_tables().count("public.author") == 2


@pytest.mark.slow
@pytest.mark.parametrize("snapshot", ["rule change", "repair"])
def test_other_snapshots_resume_after_the_spoke_is_killed(rig, proxy_to, snapshot):
    rig.define(DOCS, doc=BY_ZONE)
    rig.config["spokes"]["n"]["vars"]["zone"] = "n" if snapshot == "repair" else "s"
    proxy, start = start_apart(rig, proxy_to)
    start("spoke n")
    rig.wait()
    rig.north.query("update doc set body = 'wrong'")
    rig.config["spokes"]["n"]["vars"]["zone"] = "n"
    command = rig.start(*(("verify", "--repair") if snapshot == "repair" else ("reload",)))
    wait_for_a_part_of_doc(proxy)
    rig.roles["spoke n"].kill()
    assert rig.north.value("select count(*) from doc where body <> 'wrong'") == 0
    speed_up(proxy)
    start("spoke n")
    command.finish()
    rig.assert_exact()
    assert rig.copied_tables() == ["public.doc"] * 2
    assert not rig.load_reasons()


@pytest.mark.slow
def test_a_spoke_that_cannot_write_its_directory_still_loads_over_a_link_that_drops(rig, proxy_to):
    rig.define(DOCS, doc=BY_ZONE)
    proxy, start = start_apart(rig, proxy_to)
    (rig.data / "spoke").write_text("not a directory")
    proxy.cut_every(300_000)
    start("spoke n")
    rig.assert_exact()
    assert rig.copied_tables() == ["public.doc"]
    assert "keeps no copy of a snapshot" in rig.roles["spoke n"].stderr


@pytest.mark.slow
def test_a_load_resumes_after_the_hub_was_out_of_reach_for_long(rig, proxy_to):
    """The spoke does not keep its transaction open for ever."""
    rig.use_small_segments("0s")
    rig.define(DOCS, doc=BY_ZONE)
    proxy, start = start_apart(rig, proxy_to)
    start("spoke n")
    wait_for_a_part_of_doc(proxy)
    proxy.cut_every(0)
    wait_until(lambda: not rig.north.query("select 1 from pg_stat_activity where datname = current_database() "
                                           "and backend_xid is not null"), "the spoke has rolled back")
    proxy.cut_every(float("inf"))
    speed_up(proxy)
    rig.assert_exact()
    assert rig.copied_tables() == ["public.doc"]
    assert "resumes a snapshot from its copy" in rig.roles["spoke n"].stderr
