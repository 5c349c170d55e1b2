"""A spoke's table has the rows that a SELECT of the source's sees, wherever they are stored."""
import pytest

from support.host import Failure
from system.rig import BY_ZONE, ITEMS
from system.schemas import TRIPS


def test_a_partition_whose_detach_is_pending_is_no_longer_part_of_its_table(rig):
    rig.define(TRIPS, trip=BY_ZONE)
    rig.replicate()
    with rig.source.session() as reader:
        reader.query("begin; select from trip")
        with pytest.raises(Failure, match="statement timeout"):
            rig.source.script("set statement_timeout = 300; alter table trip detach partition trip_30 concurrently")
    assert rig.source.value("select count(*) from pg_inherits where inhdetachpending") == 1
    rig.assert_exact()
    rig.source.script("update trip_30 set zone = 's'; update trip set zone = 'n' where id = -7")
    rig.assert_exact()
    rig.command("verify")
    rig.source.query("alter table trip detach partition trip_30 finalize")
    rig.assert_exact()


@pytest.mark.parametrize("child", [
    "create unlogged table odd () inherits (item)",
    "create foreign data wrapper nothing; create server nowhere foreign data wrapper nothing;"
    "create foreign table odd () inherits (item) server nowhere",
], ids=["unlogged", "foreign"])
def test_a_child_whose_changes_are_not_logged_is_named_until_it_is_skipped(rig, child):
    rig.define(ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.source.script(child)
    assert "public.odd inherits from public.item" in rig.wait(expect=1).stderr
    assert "public.odd" in rig.command("status", expect=1).output
    assert "`public.odd: {skip: true}`" in rig.command("check", expect=2).output
    rig.tables["public.odd"] = {"skip": True}
    rig.reload()
    rig.source.query("update only item set qty = 0")
    rig.wait()
    assert rig.north.query("select id, qty from item order by 1") == [(1, 0), (2, 0)]
    rig.command("verify")
