"""A source under Patroni, which drops the slots that it does not know. And the slot that a switchover leaves behind."""
import json
import re
import shutil
import subprocess
from contextlib import closing, contextmanager

import pytest
import yaml

from support.deployment import PROJECT
from support.host import LOOPBACK, Port, wait_until
from support.postgres import SERVER_USER, Cluster, Database
from system.hints import follow_hint
from system.rig import BY_ZONE, PINGS

GUIDE = (PROJECT / "docs/how-to/use-patroni.md").read_text()


@pytest.fixture(autouse=True)
def pings(rig):
    rig.define(PINGS + "insert into ping values ('n', 0);", ping=BY_ZONE)


def notice(rig, kind):
    notices = json.loads(rig.command("status", "--json", expect=None).stdout or "{}").get("notices", [])
    return next((notice for notice in notices if notice["kind"] == kind), None)


def check_output(rig):
    done = rig.command("check", expect=None)
    return done.stdout + done.stderr


def slot_of(database):
    return database.value("select min(slot_name) from pg_replication_slots where slot_name ~ '^trailhub_hq'")


@pytest.mark.own_source
def test_check_and_status_tell_whether_patroni_keeps_the_slot(rig):
    file = rig.source_cluster.data / "patroni.dynamic.json"
    rig.replicate()
    slot = slot_of(rig.source)
    assert "Patroni" not in check_output(rig)
    certain = "Patroni drops the slot" if rig.source_version < 17 else "may drop the slot"
    with rig.source.session() as patroni:
        patroni.query("set application_name = 'Patroni heartbeat'")
        for config, keeps in [({"ignore_slots": [{"name": slot}]}, True),
                              ({"ignore_slots": [{"type": "physical"}, {"type": "logical", "database": None}]}, True),
                              ({"slots": {slot: {"type": "logical"}}}, True),
                              ({"ignore_slots": [{"name": slot, "plugin": "wal2json"}, {"name": "other"}]}, False),
                              ({"postgresql": {"ignore_slots": [{"name": slot}]}, "slots": None}, False)]:
            file.write_text(json.dumps(config))
            assert (certain in check_output(rig)) != keeps, config
        wait_until(lambda: notice(rig, "patroni"), "status has noticed Patroni")
        assert f"`{{name: {slot}}}` to the list ignore_slots" in str(notice(rig, "patroni"))
        file.write_text("{")
        assert "may drop the slot" in check_output(rig)
        file.write_text(json.dumps({"ignore_slots": [{"name": slot}]}))
        wait_until(lambda: not notice(rig, "patroni"), "status has seen the setting")

        rig.roles["run"].stop()
        rig.source_cluster.create_user("plain")
        rig.config["sources"]["hq"]["dsn"] = rig.source.dsn_as("plain")
        assert "may drop the slot" in check_output(rig)


@contextmanager
def managed_by_patroni(cluster, directory):
    """Yields a function that changes Patroni's configuration. Patroni takes over the running server."""
    raft, api = Port(), Port()
    directory.mkdir()
    config = {"scope": "shop", "name": "db1",
              "restapi": {"listen": f"{LOOPBACK}:{api.number}", "connect_address": f"{LOOPBACK}:{api.number}"},
              "raft": {"self_addr": f"{LOOPBACK}:{raft.number}", "data_dir": str(directory)},
              "bootstrap": {"dcs": {"loop_wait": 1, "postgresql": {"parameters": {"wal_level": "logical"}}}},
              "postgresql": {"listen": f"{LOOPBACK}:{cluster.port.number}", "data_dir": str(cluster.data),
                             "connect_address": f"{LOOPBACK}:{cluster.port.number}", "pgpass": f"{directory}/pgpass",
                             "bin_dir": str(cluster.programs),
                             "authentication": {role: {"username": "postgres", "password": cluster.password}
                                                for role in ("superuser", "replication")}}}
    (directory / "patroni.yml").write_text(yaml.safe_dump(config))
    if SERVER_USER:
        shutil.chown(directory, SERVER_USER)

    def edit_config(text):
        subprocess.run(["patronictl", "-c", "patroni.yml", "edit-config", "--force", "--quiet", "--apply", "-"],
                       input=text, text=True, cwd=directory, check=True)

    with open(directory / "log", "w") as log, closing(raft), closing(api):
        patroni = subprocess.Popen(["patroni", "patroni.yml"], cwd=directory, user=SERVER_USER, stderr=log)
        try:
            wait_until(lambda: "the leader with the lock" in (directory / "log").read_text(), "Patroni leads")
            yield edit_config
        finally:
            patroni.kill()
            patroni.wait()


@pytest.mark.slow
@pytest.mark.own_source
def test_the_setting_of_the_guide_keeps_the_slot_that_patroni_would_drop(rig):
    if not shutil.which("patroni") or rig.source_version > 15:
        pytest.skip("needs Debian's Patroni, and a server that it supports")
    rig.replicate()
    slot = slot_of(rig.source)
    with managed_by_patroni(rig.source_cluster, rig.source_cluster.data.with_name("patroni")) as edit_config:
        wait_until(lambda: "Patroni drops the slot" in str(notice(rig, "patroni")), "status has noticed Patroni")
        rig.roles["run"].stop()
        wait_until(lambda: not slot_of(rig.source), "Patroni has dropped the slot")
        rig.start_role("run")
        rig.wait_for_log("run", "Patroni drops slots that it does not know")

        setting = re.search(r"```yaml\n(ignore_slots:.*?)```", GUIDE, re.DOTALL)[1]
        edit_config(setting.replace("trailhub_hq_16384", slot))
        wait_until(lambda: "Patroni" not in check_output(rig), "Patroni has the setting")
        rig.command("prepare", "--reset", "hq")
        rig.assert_exact()
        rig.roles["run"].stop()
        rig.source.query("select pg_create_logical_replication_slot('unknown', 'pgoutput')")
        edit_config("slots: {other: {type: physical}}")  # Patroni reads the list of slots again after it has made one
        wait_until(lambda: not rig.source.query("select from pg_replication_slots where slot_name = 'unknown'"),
                   "Patroni has looked at the slots again")
        assert slot_of(rig.source) == slot


@pytest.mark.own_source
def test_check_and_status_name_the_slot_that_a_switchover_leaves_on_the_former_primary(rig):
    first = rig.source_cluster
    rig.prepare()
    with closing(Cluster(first)) as second, Database(second, rig.source.name).session() as promoted:
        rig.config["sources"]["hq"]["dsn"] += f" host={LOOPBACK},{LOOPBACK}"
        rig.config["sources"]["hq"]["dsn"] += f" port={first.port.number},{second.port.number}"
        assert "former" not in check_output(rig) and "standby" not in check_output(rig)
        first.stop()
        second.admin.query("select pg_promote()")
        assert f"cannot look for an old slot on {LOOPBACK}:{first.port.number}" in check_output(rig)
        first.follow(second)
        source = rig.config["sources"]["hq"]
        both, source["dsn"] = source["dsn"], rig.source.dsn
        rig.start_role("run")
        rig.wait_for_state("sources", "hq", "stopped")
        for output in (check_output(rig), rig.command("status", expect=1).stdout):
            assert "the standby that the dsn names still has the slot" in output and "dsn to the primary" in output
        rig.roles["run"].stop()
        source["dsn"] = both
        rig.command("prepare", "--reset", "hq")
        assert f"the standby {LOOPBACK}:{first.port.number} still has the slot" in (output := check_output(rig))
        rig.start_role("run")
        wait_until(lambda: notice(rig, "stale_slot"), "status names the slot")
        assert first.password not in output + rig.command("status", expect=None).stdout

        follow_hint(rig, output, rig.source, start="run on that standby")
        assert slot_of(promoted) and "still has the slot" not in check_output(rig)
        wait_until(lambda: not notice(rig, "stale_slot"), "status has seen that it is gone")
        rig.stop()
    (first.data / "standby.signal").unlink()
    first.stop()
