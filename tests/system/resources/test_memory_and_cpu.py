"""Memory and idle CPU, of the binary that users run."""
import os
import time

import pytest

from support.host import cpu_seconds, heap_bytes, peak_memory_bytes, wait_until
from system.rig import BY_ZONE, ITEMS, ROLES

pytestmark = pytest.mark.optimised

LARGE_ROWS = int(os.environ.get("TRAILHUB_TEST_ROWS", 1_000_000))
MEMORY_LIMIT_BYTES = 256 << 20
HUGE_VALUE_BYTES = 40 << 20
IDLE_WINDOW_SECONDS = 8
IN_4_GB = ("prlimit", f"--as={4 << 30}")


def test_a_large_transaction_arrives_whole_in_bounded_memory(rig):
    """A million of these rows exceed the memory limit of every role, so they must pass through in pieces."""
    rig.define("create table scan (id int primary key, zone text, image text);", scan=BY_ZONE)
    rig.replicate(ROLES)
    rig.source.query("insert into scan select g, case when g %% 100 = 0 then 's' else 'n' end, repeat(md5(g::text), 9) "
                     "from generate_series(1, %s) g", LARGE_ROWS)
    rig.wait(seconds=max(120, LARGE_ROWS // 3000))

    peaks = {role: peak_memory_bytes(process.pid) for role, process in rig.roles.items()}
    print("peak memory in MB:", {role: peak >> 20 for role, peak in peaks.items()})
    assert max(peaks.values()) < MEMORY_LIMIT_BYTES
    assert rig.north.value("select min(xmin::text) = max(xmin::text) from scan"), "it took several transactions"
    rig.assert_exact()


def test_an_idle_role_uses_under_one_percent_of_a_core(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate(ROLES)
    before = {role: cpu_seconds(process.pid) for role, process in rig.roles.items()}
    time.sleep(IDLE_WINDOW_SECONDS)
    shares = {role: (cpu_seconds(process.pid) - before[role]) / IDLE_WINDOW_SECONDS
              for role, process in rig.roles.items()}
    print("share of a core:", shares)
    assert max(shares.values()) < 0.01


FAMILY = """create table head (id int primary key, zone text, body text); insert into head values (1, 'n');
            create table line (id int primary key, head int references head, body text);
            insert into line values (1, 1, '');"""


def test_a_row_store_that_was_made_without_a_memory_limit_opens_under_one(rig):
    rig.define(FAMILY, head=BY_ZONE, line={"follow": "public.head"})
    rig.replicate()
    rig.roles["run"].stop()
    rig.start_role("run", launcher=IN_4_GB)
    rig.source.script(f"insert into line values (2, 1, repeat('x', {30 << 20})); update head set zone = 's';")
    rig.command("resync", "s")
    rig.assert_exact()
    assert "into its row store" not in rig.roles["run"].stderr


@pytest.mark.parametrize("table", ["head", "line"])
@pytest.mark.in_ci("line")
def test_a_huge_value_is_loaded_and_moved_in_a_limited_address_space_and_its_memory_is_given_back(rig, table):
    rig.define(FAMILY + f"update {table} set body = repeat('x', {HUGE_VALUE_BYTES});",
               head=BY_ZONE, line={"follow": "public.head"})
    rig.prepare()
    # Left to itself, malloc keeps some tens of MB of what was freed.
    rig.start_role("run", launcher=IN_4_GB, environment={"MALLOC_TRIM_THRESHOLD_": str(1 << 20)})
    rig.wait()
    rig.source.query("update head set zone = 's'")
    rig.wait()
    wait_until(lambda: heap_bytes(rig.roles["run"].pid) < HUGE_VALUE_BYTES, "no copy of the value is kept")
    rig.source.query("insert into head values (2, 'n'), (3, 's')")
    rig.assert_exact()
    assert rig.roles["run"].stderr.count(" loaded ") == 2
