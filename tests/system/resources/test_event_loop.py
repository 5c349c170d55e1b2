"""When one thing hangs, the rest of its process keeps working."""
import socket

import pytest

from support.host import LOOPBACK, PATIENCE_SECONDS
from support.stall import Stall
from system.rig import BY_ZONE, ITEMS, ROLES


@pytest.fixture(autouse=True)
def items(rig):
    rig.define(ITEMS, item=BY_ZONE)


@pytest.fixture
def stall(tmp_path):
    return Stall(tmp_path)


def test_an_agent_stops_while_its_name_server_hangs_and_connects_once_that_answers(rig, stall):
    rig.replicate(ROLES)
    rig.roles["spoke n"].stop()
    rig.environment |= stall.environment
    rig.config["hub"]["address"] = f"hub.test:{rig.listen.number}"
    with stall.of("hub.test"):
        rig.start_role("spoke n")
        stall.wait_until_reached()
        rig.roles["spoke n"].stop()
        rig.start_role("spoke n")
        rig.wait_for_log("spoke n", "starts")
    rig.source.query("update item set qty = 0")
    rig.assert_exact()


def test_a_trail_that_is_slow_to_read_delays_no_other_spoke(rig, stall):
    rig.prepare()
    rig.start_role("hub", environment=stall.environment)
    rig.start_role(*ROLES[1:])
    rig.wait()
    with stall.of("*/spokes/n/*"):
        rig.source.query("update item set qty = 0")
        stall.wait_until_reached()
        rig.source.query("update item set qty = 1")
        rig.assert_exact("s")
        assert rig.north.value("select min(qty) from item") == 10
    rig.assert_exact()


def test_a_reload_does_not_wait_for_a_removed_spoke_that_is_connecting(rig):
    rig.prepare()
    with socket.create_server((LOOPBACK, 0)) as silent:
        silent.settimeout(PATIENCE_SECONDS)
        rig.config["spokes"]["n"]["dsn"] = f"host={LOOPBACK} port={silent.getsockname()[1]} connect_timeout=0"
        rig.start_role("run")
        with silent.accept()[0]:
            rig.wait("s")
            del rig.config["spokes"]["n"], rig.spokes["n"]
            rig.reload()
            rig.source.query("update item set qty = 0")
            rig.assert_exact()
