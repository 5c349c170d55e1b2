"""Agents and commands that are given the hub's address instead of a configuration file."""
import pytest

from system.rig import BY_ZONE, ITEMS

NO_FILE = {"TRAILHUB_CONFIG": "absent.yaml"}


def test_options_or_variables_are_all_that_agents_and_commands_need(rig):
    rig.define(ITEMS, item=BY_ZONE)
    rig.prepare()
    rig.start_role("hub")
    options = ["--hub", str(rig.listen), "--data-dir", str(rig.data)]
    variables = {**NO_FILE, "TRAILHUB_HUB": str(rig.listen), "TRAILHUB_DATA_DIR": str(rig.data)}
    rig.start("capture", "hq", *options, "--dsn", rig.source.dsn, environment=NO_FILE)
    rig.start("spoke", "n", environment={**variables, "TRAILHUB_DSN": rig.north.dsn})
    rig.start("spoke", "s", "--dsn", rig.south.dsn, environment={**variables, "TRAILHUB_DSN": rig.north.dsn})
    rig.start("wait", "n", "s", *options, environment=NO_FILE).finish()
    assert rig.start("status", environment=variables).finish().stdout.count("streaming") == 3
    assert "nobody" in rig.start("wait", "nobody", environment=variables).finish(2).stderr
    rig.assert_exact()


def test_a_named_file_overrides_the_variable_and_an_option_overrides_the_file(rig):
    elsewhere = rig.directory / "elsewhere"
    rig.start("certs", "init", environment={"TRAILHUB_DATA_DIR": str(elsewhere)}).finish()
    assert (rig.data / "certs/hub").is_dir() and not elsewhere.exists()
    failure = rig.start("status", "-c", "trailhub.yaml", environment={"TRAILHUB_HUB": "127.0.0.1:1"}).finish(1)
    assert str(rig.listen) in failure.stderr
    rig.command("certs", "init", "--data-dir", "elsewhere")
    assert (elsewhere / "certs/hub").is_dir()


@pytest.mark.parametrize("words, cause", [
    ("spoke n --hub nowhere --dsn dbname=x", "must be host:port"),
    ("spoke n --hub 127.0.0.1:1", "set TRAILHUB_DSN"),
    ("spoke n --dsn password=hunter2", "add --hub"),
    ("spoke n --hub 127.0.0.1:1 -c trailhub.yaml", "remove -c or --hub"),
    ("spoke n --hub 127.0.0.1:1 --dsn hunter2", "--dsn or $TRAILHUB_DSN: the dsn is not"),
    ("spoke n --hub 127.0.0.1:1 --dns=password=hunter2", "--dns"),
    ("capture password=hunter2 --hub 127.0.0.1:1 --dsn dbname=x", "not a valid name")])
def test_a_mistake_is_named_without_the_password(rig, words, cause):
    message = rig.command(*words.split(), expect=2).stderr
    assert cause in message and "hunter2" not in message
