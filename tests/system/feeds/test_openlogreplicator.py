"""Reading from OpenLogReplicator's network writer. The table has no key, so a row that is applied twice shows."""
import re
import struct

import pytest
import yaml

from support.docs import examples
from support.feed_records import FIRST_SCN, Column, Table
from support.host import wait_until
from system.feeds.olr_server import CONFIRM, CONTINUE, INFO, PAYLOAD, START, OlrServer, frame, protobuf

EVENT = Table("PUBLIC", "EVENT", [Column("N", "NUMBER(9)")])


class Feed:
    def __init__(self, rig, server):
        self.rig, self.server, self.count = rig, server, 0
        example = yaml.safe_load(examples("docs/reference/openlogreplicator.md", "yaml")[0])
        self.settings = {**example["sources"]["erp"]["feed"], "address": str(server.port), "after_scn": FIRST_SCN}
        rig.config["sources"]["hq"]["feed"] = self.settings
        del rig.config["spokes"]
        rig.define("create table event (n int)", event={})

    def write(self, *sizes):
        """One redo write, with transactions of these sizes. Returns its c_scn."""
        transactions = []
        for size in sizes:
            transactions.append([EVENT.insert({"N": self.count + n}) for n in range(size)])
            self.count += size
        return self.server.write(*transactions)

    def rows(self):
        return self.rig.source.query("select count(*), count(distinct n) from event")[0]

    def await_rows(self):
        wait_until(lambda: self.rows()[0] >= self.count, "the copy has every row")
        assert self.rows() == (self.count, self.count)

    def kill_at(self, is_step):
        """Starts trailhub, and kills it when the server has come to that step."""
        self.server.hold(is_step)
        self.rig.start_role("run")
        self.server.wait_until_held()
        self.rig.roles["run"].kill()
        wait_until(lambda: not self.server.is_held, "the server has lost its client")

    def stops_with(self, *texts):
        self.rig.start_role("run")
        for text in texts:
            self.rig.wait_for_log("run", text)
        self.rig.roles["run"].stop()

    def spool(self):
        return next(self.rig.data.glob("**/spool"))


@pytest.fixture
def feed(rig, request):
    server = OlrServer("ERP")
    request.addfinalizer(server.close)
    feed = Feed(rig, server)
    server.start()
    rig.prepare()
    return feed


def at(wanted):
    return lambda step: step == wanted


def test_every_row_arrives_once_through_kills_at_each_step_and_restarts_of_the_server(rig, feed):
    server = feed.server
    first = feed.write(2, 1)
    for step in (INFO, START, (first, 1), CONTINUE, (first, 2), (first, 4), (first, 5), (first, 8)):
        feed.kill_at(at(step))
    feed.write(3)
    feed.kill_at(at(CONFIRM))
    server.restart(starting_replies=2)
    feed.write(1, 2)
    rig.start_role("run")
    feed.await_rows()

    # Only checkpoints come, and they are confirmed too.
    idle = feed.write()
    feed.write()
    wait_until(lambda: server.saved == (idle, 0), "the first checkpoint is confirmed")
    requests = len(server.requests)
    rig.command("check")
    assert all(request[1] == CONFIRM for request in server.requests[requests:])

    server.stop()
    server.saved = None
    feed.write(2)
    server.start()
    rig.wait_for_log("run", "OpenLogReplicator has no state")
    rig.wait()
    assert feed.rows() == (feed.count, feed.count)


def test_a_transaction_that_is_larger_than_the_queue_survives_kills_and_a_lost_spool_is_a_gap(rig, feed):
    server = feed.server
    server.queue_size, server.buffer_size = 100, 150
    feed.write(1)
    large = feed.write(900, 1)
    feed.kill_at(at((large, 280)))
    assert server.confirmed > (large, 150)

    feed.spool().rename(rig.directory / "kept")
    feed.stops_with("gap in the feed", "lost data_dir")
    assert feed.rows()[0] <= 1
    (rig.directory / "kept").replace(feed.spool())
    for _ in range(60):
        feed.write(1)
    rig.start_role("run")
    feed.await_rows()
    wait_until(lambda: not list(feed.spool().iterdir()), "the spool is empty")

    # After a restart, the server no longer has a transaction that was confirmed in part.
    server.hold(lambda step: step not in (INFO, CONFIRM) and step[1] == 250)
    feed.write(400)
    server.wait_until_held()
    server.restart()
    feed.write(1)
    rig.wait_for_log("run", 'larger than its "queue-size"')
    server.stop()
    hint = re.search(r'set "scn" to (\d+) in its state file ERP-chkpt.json', rig.roles["run"].stderr)
    server.saved = (int(hint[1]), 0)
    server.start()
    rig.restart()
    feed.await_rows()


def test_unconfirmed_messages_that_the_server_does_not_repeat_are_kept_or_asked_for(rig, feed):
    server = feed.server
    server.buffer_size = 10
    feed.write(1)
    rig.start_role("run")
    feed.await_rows()

    def end_while_the_copy_is_locked(end):
        rig.source.query("begin; lock table event")
        feed.write(1)
        wait_until(lambda: rig.source.value("select count(*) from pg_locks where not granted"), "ingest waits")
        last = [feed.write(3) for _ in range(10)][-1]
        wait_until(lambda: server.sent == (last, 6), "the server has sent all")
        end()
        rig.source.query("commit")
        rig.start_role("run")

    end_while_the_copy_is_locked(rig.roles["run"].stop)
    feed.await_rows()
    end_while_the_copy_is_locked(rig.roles["run"].kill)
    rig.wait_for_log("run", "hint: restart OpenLogReplicator")
    server.restart()
    rig.restart()
    feed.await_rows()

    # Tries that stop on a row do not make the server send more.
    rig.source.query(f"alter table event add constraint small check (n < {feed.count + 1})")
    feed.write(1)
    feed.write(1)
    assert "small" in rig.wait(expect=1).stderr
    for _ in range(10):
        feed.write(3)
    requests = len(server.requests)
    assert "small" in rig.wait(expect=1).stderr
    assert {request[1] for request in server.requests[requests:]} <= {INFO}
    rig.source.query("alter table event drop constraint small")
    rig.wait()
    assert feed.rows() == (feed.count, feed.count)


def test_a_gap_stops_it_until_the_copy_is_filled_again_or_the_gap_is_skipped(rig, feed):
    server = feed.server
    server.shows_checkpoints = False
    feed.write(1)
    rig.start_role("run")
    rig.wait_for_log("run", "add 4096")
    rig.roles["run"].stop()

    # Hidden checkpoints confirm themselves, but the server shows that nothing is missing.
    feed.write()
    feed.write(1)
    rig.start_role("run")
    feed.await_rows()
    rig.roles["run"].stop()

    def lose_a_row():
        server.stop()
        server.saved = (feed.write(1), 0)
        feed.write(1)
        server.start()
        rig.start_role("run")
        assert "gap in the feed" in rig.wait(expect=1).stderr

    lose_a_row()
    assert feed.rows() == (2, 2)
    rig.roles["run"].stop()
    rig.source.query("insert into event values (2)")
    feed.settings["after_scn"] = server.saved[0]
    rig.start_role("run")
    feed.await_rows()
    rig.roles["run"].stop()

    lose_a_row()
    rig.command("skip", "hq")
    wait_until(lambda: feed.rows() == (5, 5), "the row after the gap has come")


def test_what_it_cannot_read_is_refused_with_the_fix_and_loses_nothing(rig, feed):
    server = feed.server
    feed.write(1)
    second = feed.write(2)
    del feed.settings["database"]
    feed.stops_with('no source named "hq"', "set `database`")
    feed.settings["database"] = "ERP"
    server.oldest_scn = FIRST_SCN + 1
    feed.stops_with(f"could not start at SCN {FIRST_SCN}")
    server.oldest_scn = 0

    for respell, message in [
            (lambda text: frame(protobuf({1: PAYLOAD, 10: second, 11: 1})), "protobuf format"),
            (lambda text: struct.pack("<IQ", 2 ** 32 - 1, len(text)) + text, "4 GiB or more"),
            (lambda text: frame(text.replace(b'"N":0', b'"N":?')), f"c_scn {FIRST_SCN + 1}"),
            (lambda text: b"" if b'"N":1' in text else frame(text), f"came c_scn {second} c_idx 3")]:
        server.respell = respell
        feed.stops_with(message)
        server.restart()
    server.respell = frame
    rig.start_role("run")
    feed.await_rows()

    # A new connection would skip such a transaction, so the stop lasts.
    server.respell = lambda text: frame(re.sub(rb'"c_scn":\d+', b'"c_scn":7', text))
    feed.write(1)
    rig.wait_for_log("run", f"c_scn fell from {second} to 7")
    rig.restart()
    rig.wait_for_log("run", "c_scn fell on an earlier connection")

    server.stop()
    assert f"OpenLogReplicator at {server.port}: cannot connect" in rig.command("check", expect=1).output
