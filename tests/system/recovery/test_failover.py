"""Two hubs: spokes go on from either without a load, and only the active one changes the rules."""
import contextlib
import re
import shutil
import signal

import pytest

from support.feed_records import Column, Table
from support.host import wait_until
from support.proxy import Proxy
from support.subsets import differences
from system.feeds.directory_feed import DirectoryFeed
from system.kinds import kinds
from system.rig import BY_ZONE, PINGS, ROLES, ROLES_WITH_STANDBY, footprint, noise, row_marks

BILLS = """create table client (id int primary key, zone text);
           create table bill (id serial primary key, client int references client, note text);
           insert into client values (1, 'n'), (2, 's'), (3, 'n'); insert into bill (client) values (1), (2), (3);"""
MOVES = """update client set zone = translate(zone, 'ns', 'sn') where id > 1; insert into bill (client) values (3);
           insert into ping values ('n', 1), ('s', 1)"""
FILLED = "rows into its row store"
OTHER = {"hub": "standby", "standby": "hub"}


class Link(Proxy):
    """A way to a hub that can fail silently, and stays cut until it is restored."""
    is_cut = False

    def cut(self):
        self.is_cut = True
        self.go_silent()

    def restore(self):
        self.is_cut = False
        self._hang_up_all()

    def _serve(self, client):
        if self.is_cut:
            client.close()
        else:
            super()._serve(client)


@pytest.fixture
def pair(rig):
    rig.define(BILLS + PINGS, client=BY_ZONE, bill={"follow": "public.client"}, ping=BY_ZONE)
    rig.add_standby()
    return rig


@pytest.fixture
def link(pair):
    """To the first hub."""
    with contextlib.closing(Link(pair.listen)) as proxy:
        yield proxy


def start_behind(rig, role, link):
    """Starts an agent that reaches the first hub only through the link."""
    kind, name = role.split()
    dsn = rig.config["spokes" if kind == "spoke" else "sources"][name]["dsn"]
    rig.roles[role] = rig.start(kind, name, "--hub", str(link.port), "--hub", str(rig.standby.listen), "--dsn", dsn)


def start_hubs(rig):
    rig.prepare()
    rig.start_role("hub", "standby")
    for hub in OTHER:
        rig.wait_for_log(hub, "listens on")


def replicate(rig):
    start_hubs(rig)
    rig.start_role(*ROLES[1:])
    settle(rig)
    assert rig.active_hub() == "hub"


def settle(rig):
    """Waits until the spokes have passed the fills of both hubs."""
    for hub in OTHER:
        rig.wait_for_log(hub, FILLED)
    rig.wait()


def start_again(rig, hub):
    rig.start_role(hub)
    rig.wait_for_log(hub, "is connected to capture hq")


def assert_moves_arrive(rig, *spokes):
    """Asks no hub, so it shows what the spokes do by themselves."""
    rig.source.script(MOVES)
    wait_until(lambda: not list(differences(rig, *spokes)), "the spokes are exact")


@contextlib.contextmanager
def no_load(rig):
    before = row_marks(rig.north, "bill", "id = 1")
    yield
    rig.assert_exact()
    assert rig.load_reasons() == {}
    assert row_marks(rig.north, "bill", "id = 1") == before


def status_text(rig):
    return rig.command("status", expect=None).output


@kinds("postgres", "sqlite", "mariadb")
@pytest.mark.in_ci("postgres")
def test_spokes_go_on_without_a_load_whichever_hub_is_killed(pair, target_kind):
    replicate(pair)
    assert pair.copied_tables().count("public.bill") == 2, "one fill serves both hubs, and one load both spokes"
    with no_load(pair):
        for lost, active in (("hub", "standby"), ("hub", "standby"), ("standby", "hub")):
            pair.roles[lost].kill()
            assert_moves_arrive(pair)
            start_again(pair, lost)
            pair.wait()
            assert pair.active_hub() == active
    assert pair.copied_tables().count("public.bill") == 2


@pytest.mark.slow
def test_a_frozen_hub_is_left_and_comes_back_as_the_standby(pair):
    replicate(pair)
    with no_load(pair):
        pair.roles["hub"].signal(signal.SIGSTOP)
        try:
            assert_moves_arrive(pair)
        finally:
            pair.roles["hub"].signal(signal.SIGCONT)
        wait_until(lambda: pair.roles["hub"].stderr.count("is connected to capture hq") > 1, "capture is back")
        pair.wait()
        assert pair.active_hub() == "standby"
        pair.roles["standby"].kill()
        assert_moves_arrive(pair)


@pytest.mark.slow
def test_a_restart_of_capture_keeps_the_active_hub(pair):
    replicate(pair)
    pair.roles["hub"].kill()
    pair.wait()
    start_again(pair, "hub")
    with no_load(pair):
        pair.restart("capture hq")
        assert_moves_arrive(pair)
    assert pair.active_hub() == "standby"


@pytest.mark.parametrize("trouble", ["late", "wiped", "gap", "missed_rule_change"])
@pytest.mark.in_ci("late")
def test_a_standby_that_lacks_rows_gets_a_fill_of_its_own_and_can_then_take_over(pair, trouble):
    pair.config["trail"] = {"max_size": "4MB"}
    if trouble == "late":
        pair.replicate(ROLES)
    else:
        replicate(pair)
        pair.roles["standby"].stop()
    if trouble == "wiped":
        shutil.rmtree(pair.standby.data / "hub")
    elif trouble == "gap":
        first = min(pair.segments("capture"))
        for _ in range(12):
            pair.source.query(f"update bill set note = {noise(1_000_000)} where id = 2")
            pair.wait()
        assert not first.exists()
    elif trouble == "missed_rule_change":
        pair.define("create table line (id int primary key, bill int references bill); insert into line values (1, 3)",
                    line={"follow": "public.bill"})
        pair.roles["capture hq"].stop()
        pair.restart("hub")
        pair.start_role("capture hq")
        pair.wait()
    with no_load(pair):
        assert_moves_arrive(pair)
        pair.start_role("standby")
        settle(pair)
        pair.roles["hub"].kill()
        assert_moves_arrive(pair)


@pytest.mark.slow
def test_capture_keeps_its_trail_for_an_absent_standby_but_holds_no_wal_for_it(pair):
    pair.use_small_segments(retain="0s")
    replicate(pair)
    pair.roles["standby"].stop()
    first = max(pair.segments("capture"))
    for _ in range(5):
        pair.source.query(f"update bill set note = {noise(200_000)} where id = 2")
    lsn = pair.source.value("select pg_current_wal_lsn()")
    pair.wait()
    wait_until(lambda: pair.slot_has_passed(lsn), "the slot has moved on")
    wait_until(lambda: len(pair.segments("inbound")) <= 2, "the active hub has taken a checkpoint")
    assert first.exists()
    with no_load(pair):
        pair.start_role("standby")
        wait_until(lambda: not first.exists(), "capture purges what both hubs have")
        pair.roles["hub"].kill()
        assert_moves_arrive(pair)
    assert FILLED not in pair.roles["standby"].stderr


@pytest.mark.slow
def test_a_wiped_standby_can_take_over_a_spoke_that_has_had_no_changes(rig):
    rig.define(BILLS, client=BY_ZONE)
    rig.source.query("alter table client add note text")
    rig.use_small_segments(retain="0s")
    rig.add_standby()
    start_hubs(rig)
    rig.start_role(*ROLES[1:])
    rig.wait()
    first = max(rig.segments("capture"))
    for _ in range(3):
        rig.source.query(f"update client set note = {noise(200_000)} where id = 2")
    wait_until(lambda: not first.exists(), "capture has purged its first changes")
    rig.roles["standby"].stop()
    shutil.rmtree(rig.standby.data / "hub")
    start_again(rig, "standby")
    wait_until(lambda: f"{rig.standby.listen} standby" in status_text(rig), "the standby is ready")
    rig.roles["hub"].kill()
    rig.assert_exact()
    assert rig.load_reasons() == {}


@pytest.mark.slow
@pytest.mark.parametrize("has_spokes", [True, False])
def test_an_ingest_moves_to_the_other_hub(rig, has_spokes):
    item = Table("PUBLIC", "ITEM", [Column("ID", "NUMBER(9)"), Column("ZONE", "VARCHAR2(9)")], key=["ID"])
    rig.define("create table item (id int primary key, zone text)", item=BY_ZONE if has_spokes else {})
    feed = DirectoryFeed(rig, "debezium", spokes=has_spokes)
    rig.add_standby()
    start_hubs(rig)
    rig.start_role("ingest hq", *(ROLES[1:] if has_spokes else ()))
    for number, lost in enumerate(OTHER):
        rig.wait()
        rig.roles[lost].kill()
        feed.send([item.insert({"ID": number, "ZONE": "n"})])
        rig.wait()
        assert (rig.north if has_spokes else rig.source).value("select max(id) from item") == number
        rig.start_role(lost)
        rig.wait_for_log(lost, "listens on")


@pytest.mark.slow
def test_a_spoke_that_is_ahead_of_the_standby_waits_for_it(pair):
    replicate(pair)
    pair.roles["standby"].stop()
    with no_load(pair):
        for _ in range(3):
            assert_moves_arrive(pair)
        pair.roles["hub"].kill()
        pair.start_role("standby")
        assert_moves_arrive(pair)
    assert " stopped" not in pair.roles["spoke n"].stderr


@pytest.mark.slow
def test_a_spoke_that_reaches_only_the_standby_streams_from_it_and_then_returns(pair, link):
    start_hubs(pair)
    pair.start_role("capture hq", "spoke s")
    start_behind(pair, "spoke n", link)
    settle(pair)
    with no_load(pair):
        link.cut()
        assert_moves_arrive(pair)
        assert "because it reaches no active hub" in pair.roles["spoke n"].stderr
        link.restore()
    assert pair.active_hub() == "hub"


@pytest.mark.slow
@pytest.mark.parametrize("far", ["spoke n", "capture hq"])
def test_a_load_stays_with_the_active_hub_over_a_link_that_keeps_dropping(pair, link, far):
    start_hubs(pair)
    pair.start_role(*(role for role in ROLES[1:] if role != far))
    start_behind(pair, far, link)
    settle(pair)
    pair.source.query("insert into bill (client, note) select 1, (select string_agg(md5(g || '.' || k), '') "
                      "from generate_series(1, 16) k) from generate_series(1, 5000) g")
    pair.wait()
    pair.north.query("delete from bill")
    scans = pair.copied_tables().count("public.bill")
    link.cut_every(250_000)
    pair.command("resync", "n", "public.bill")
    pair.assert_exact()
    assert link.cuts > 2
    assert pair.copied_tables().count("public.bill") == scans + 1
    assert pair.active_hub() == "hub"


@pytest.mark.slow
def test_a_standby_serves_no_spoke_from_before_its_own_fill(pair, link):
    pair.prepare()
    pair.start_role("hub", "capture hq", "spoke s")
    start_behind(pair, "spoke n", link)
    pair.wait()
    with no_load(pair):
        link.cut()
        pair.source.script(MOVES)
        pair.start_role("standby")
        pair.wait_for_log("standby", FILLED)
        pair.wait_for_log("spoke n", "because it reaches no active hub")
        assert_moves_arrive(pair, "s")
        pair.wait("s")
        assert list(differences(pair, "n"))
        link.restore()


@pytest.mark.slow
def test_a_hub_that_is_cut_off_from_capture_changes_no_rules_and_its_spokes_leave(pair, link):
    start_hubs(pair)
    start_behind(pair, "capture hq", link)
    pair.start_role("spoke n", "spoke s")
    settle(pair)
    pair.standby.keeps_file = True
    with no_load(pair):
        link.cut()
        pair.tables["public.client"] = {"where": "true"}
        pair.restart("hub")
        pair.tables["public.client"] = dict(BY_ZONE)
        assert_moves_arrive(pair)
        link.restore()
        pair.wait_for_log("hub", "is connected to capture hq")
        assert_moves_arrive(pair)
    assert pair.active_hub() == "standby"


def test_a_hub_with_an_old_file_keeps_the_rules_in_force_until_a_reload(pair):
    replicate(pair)
    pair.roles["standby"].stop()
    pair.standby.keeps_file = True
    pair.tables["public.ping"] = {"where": "true"}
    pair.add_spoke("e", pair.new_database(pair.target_cluster, "e"), {"zone": "n"})
    pair.command("certs", "init")
    pair.restart("hub")
    pair.start_role("spoke e")
    pair.assert_exact()
    with no_load(pair):
        pair.roles["hub"].kill()
        pair.start_role("standby")
        assert_moves_arrive(pair, "n", "s")
        pair.wait()
        assert "differs from the rules in force" in status_text(pair)

        pair.standby.keeps_file = False
        pair.start_role("hub")
        pair.wait_for_log("hub", "is connected to capture hq")
        pair.reload()
        assert "differs from the rules in force" not in status_text(pair)
    assert pair.active_hub() == "standby"


@pytest.mark.slow
def test_a_new_epoch_keeps_the_rules_in_force_too(pair):
    replicate(pair)
    pair.roles["standby"].stop()
    pair.standby.keeps_file = True
    pair.tables["public.ping"] = {"where": "true"}
    pair.restart("hub")
    pair.wait()
    pair.roles["hub"].kill()
    pair.start_role("standby")
    assert_moves_arrive(pair)
    pair.roles["capture hq"].stop()
    pair.command("prepare", "--reset", "hq")
    pair.start_role("capture hq")
    pair.assert_exact()


@pytest.mark.slow
def test_rules_change_by_a_reload_on_either_hub_and_by_restarting_both(pair):
    replicate(pair)
    with no_load(pair):
        for where in ("zone = spoke.zone or id = 2", "zone = spoke.zone or id = 3"):
            pair.tables["public.client"] = {"where": where}
            pair.reload()
            pair.assert_exact()
            lost = pair.active_hub()
            pair.roles[lost].kill()
            assert_moves_arrive(pair)
            start_again(pair, lost)
        pair.tables["public.client"] = dict(BY_ZONE)
        for hub in ("standby", "hub"):
            pair.roles[hub].stop()
            start_again(pair, hub)
            pair.wait()


@pytest.mark.slow
def test_sighup_on_the_standby_changes_only_rules_that_capture_has_checked(pair):
    def hang_up(where):
        pair.tables["public.client"] = {"where": where}
        pair.status()  # writes the files
        pair.roles["standby"].signal(signal.SIGHUP)

    replicate(pair)
    with no_load(pair):
        hang_up("zone = spoke.zone or id = 2")
        pair.wait_for_log("hub", "has reloaded")
        pair.assert_exact()
        checked = pair.tables["public.client"]
        hang_up("nothing = spoke.zone")
        pair.wait_for_log("hub", "refuses to reload")
        pair.roles["hub"].kill()
        pair.tables["public.client"] = checked
        assert_moves_arrive(pair)
        assert "differs from the rules in force" in status_text(pair)


def add_depot(rig):
    depot = rig.new_database(rig.source_cluster, "depot")
    depot.script("""create table part (id int primary key, zone text); insert into part values (1, 'n');
                    create table piece (id int primary key, part int references part);
                    insert into piece values (1, 1)""")
    rig.add_source("depot", depot, {"public.part": dict(BY_ZONE), "public.piece": {"follow": "public.part"}})
    return depot


def remove_depot(rig):
    del rig.sources["depot"], rig.config["sources"]["depot"]
    return rig.command("reload")


def wait_until_ready(rig):
    wait_until(lambda: re.search(r":\d+ standby", status_text(rig)), "the standby is ready")


@pytest.mark.slow
def test_a_source_that_a_reload_adds_fails_over_too_and_is_removed_from_both_hubs(pair):
    replicate(pair)
    with no_load(pair):
        depot = add_depot(pair)
        untouched = footprint(depot)
        pair.prepare()
        pair.reload()
        pair.start_role("capture depot")
        pair.assert_exact()
        wait_until_ready(pair)
        pair.roles["hub"].kill()
        depot.query("update part set zone = 's'")
        assert_moves_arrive(pair)
        start_again(pair, "hub")
        wait_until_ready(pair)
        assert remove_depot(pair).stderr == ""
        assert footprint(depot) == untouched
        assert_moves_arrive(pair)
    wait_until(lambda: not list(pair.directory.glob("data*/hub/trails/depot")), "both hubs delete its trails")


@pytest.mark.slow
def test_a_removed_source_does_not_draw_the_others_to_a_hub_that_still_has_it(pair):
    add_depot(pair)
    start_hubs(pair)
    pair.start_role(*ROLES[1:], "capture depot")
    settle(pair)
    pair.roles["standby"].stop()
    pair.standby.keeps_file = True
    remove_depot(pair)
    with no_load(pair):
        pair.start_role("standby")
        pair.wait_for_log("capture depot", "the source is not prepared")
        pair.wait_for_log("standby", "is connected to capture hq")
        # A capture or a spoke would move after 2 s.
        for _ in range(3):
            pair.source.query("select pg_sleep(1)")
            assert_moves_arrive(pair)
            assert set(pair.status().sources) == {"hq"}
    assert pair.active_hub() == "hub"


@pytest.mark.slow
def test_wait_follows_captures_that_have_begun_on_different_hubs(pair, link):
    add_depot(pair)
    start_hubs(pair)
    link.cut()
    start_behind(pair, "capture depot", link)
    pair.wait_for_log("standby", "is now the active hub")
    pair.roles["standby"].signal(signal.SIGSTOP)
    try:
        pair.start_role("capture hq")
        pair.wait_for_log("hub", "is now the active hub")
        waiting = pair.start("wait")
        pair.start_role("spoke n", "spoke s")
        pair.wait_for_log("spoke s", "loaded")
    finally:
        pair.roles["standby"].signal(signal.SIGCONT)
    waiting.finish()
    assert pair.active_hub("hq") == pair.active_hub("depot") == "standby"
    assert not list(differences(pair)) and pair.load_reasons() == {}


@pytest.mark.slow
def test_captures_gather_on_the_hub_that_all_of_them_reach(pair, link):
    depot = add_depot(pair)
    start_hubs(pair)
    start_behind(pair, "capture depot", link)
    pair.start_role(*ROLES_WITH_STANDBY[2:])
    settle(pair)
    with no_load(pair):
        link.cut()
        wait_until(lambda: pair.active_hub("depot") == pair.active_hub("hq") == "standby", "both captures have moved")
        depot.query("insert into part values (2, 's')")
        assert_moves_arrive(pair)


@pytest.mark.slow
def test_both_hubs_have_one_identity_and_take_over_the_targets_of_a_single_hub(rig):
    rig.define(BILLS + PINGS, client=BY_ZONE, bill={"follow": "public.client"}, ping=BY_ZONE)
    rig.replicate(ROLES)
    for role in reversed(ROLES):
        rig.roles[role].stop()
    rig.add_standby()
    with no_load(rig):
        rig.start_role(*ROLES_WITH_STANDBY)
        rig.wait_for_log("standby", FILLED)
        rig.wait()
        identity = rig.north.value("select hub from trailhub.positions")
        rig.roles["hub"].kill()
        assert_moves_arrive(rig)
    assert rig.north.value("select hub from trailhub.positions") == identity
