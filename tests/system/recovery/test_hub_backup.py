"""The guide to backing up and restoring a hub."""
import shutil

import pytest

from support.host import wait_until
from system.guides import follow_step
from system.rig import BY_ZONE, ITEMS, ROLES, noise, row_versions
from system.wire import WELCOME, Peer

GUIDE = "back-up-a-hub.md"


@pytest.fixture(autouse=True)
def notes(rig):
    rig.define(ITEMS + "create table note (id serial primary key, item int references item, body text);"
               "insert into note (item) values (1), (2), (3)", item=BY_ZONE, note={"follow": "public.item"})


def lose_hub(rig):
    """The agents share the rig's directory, so only what the hub alone has is removed."""
    rig.roles["hub"].kill()
    shutil.rmtree(rig.data / "hub")
    for name in ("ca", "hub", "issued", "revoked", "tokens"):
        shutil.rmtree(rig.data / "certs" / name, ignore_errors=True)


def start_and_check(rig):
    follow_step(rig, GUIDE, "### 3.")
    assert "equal" in follow_step(rig, GUIDE, "### 4.").stdout
    rig.assert_exact()


def test_a_small_backup_restores_the_hub_with_its_pauses_and_a_repeated_revocation(rig):
    rig.replicate(ROLES)
    versions = row_versions(rig.north, "item", "id = 1")
    shutil.copytree(rig.data / "certs/spoke-s", rig.data / "certs/stolen")
    rig.command("pause", "n")
    token = rig.command("certs", "token", "spoke", "s").stdout
    follow_step(rig, GUIDE, "## Back up\n")
    rig.command("certs", "revoke", "spoke", "s")
    lose_hub(rig)
    rig.source.query("update item set zone = 's' where id = 2")

    follow_step(rig, GUIDE, "### 1.")
    follow_step(rig, GUIDE, "### 2.", eu="s")
    follow_step(rig, GUIDE, "### 3.")
    rig.wait_for_state("spokes", "n", "paused")
    with Peer(rig, "stolen") as thief:
        assert "was revoked" in thief.refusal()
    assert "is not known" in rig.command("enrol", token, "--data-dir", "site", expect=1).stderr
    rig.command("certs", "issue", "spoke", "s")
    rig.command("resume", "n")
    assert "equal" in follow_step(rig, GUIDE, "### 4.").stdout
    rig.assert_exact()
    assert row_versions(rig.north, "item", "id = 1") == versions and set(rig.load_reasons()) == {"public.note"}


@pytest.mark.slow
def test_a_restored_hub_accepts_what_was_revoked_since_as_the_guide_warns(rig):
    rig.replicate(ROLES)
    rig.roles["spoke s"].stop()
    follow_step(rig, GUIDE, "## Back up\n")
    rig.command("certs", "revoke", "spoke", "s")
    lose_hub(rig)
    follow_step(rig, GUIDE, "### 1.")
    follow_step(rig, GUIDE, "### 3.")
    rig.wait("n")
    with Peer(rig, "spoke-s") as peer:
        peer.expect(WELCOME)


@pytest.mark.slow
@pytest.mark.parametrize("is_stale", [False, True], ids=["fresh", "stale"])
def test_a_backup_with_trails_spares_an_offline_site_a_load_while_it_is_fresh(rig, is_stale):
    def write_until_capture_purges():
        oldest = min(rig.segments("capture"))
        rig.source.script(f"insert into note (item, body) select 1, {noise(200_000)};" * 4)
        rig.wait("s")
        wait_until(lambda: not oldest.exists(), "capture purges")

    rig.use_small_segments(retain="0s")
    rig.replicate(ROLES)
    rig.roles["spoke n"].stop()
    write_until_capture_purges()
    rig.roles["hub"].stop()
    follow_step(rig, GUIDE, "## Move a hub")
    if is_stale:
        rig.start_role("hub")
        write_until_capture_purges()
        write_until_capture_purges()
    lose_hub(rig)
    rig.source.query("update item set zone = 's' where id = 2")
    follow_step(rig, GUIDE, "### 1.")
    rig.start_role("spoke n")
    start_and_check(rig)
    assert bool(rig.load_reasons()) == is_stale
