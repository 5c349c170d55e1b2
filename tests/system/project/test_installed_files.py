"""The man page, the completion, and root's commands in a service's directory. `./dev install-test` has the rest."""
import os
import re
import shutil
import subprocess

import pytest

from support.postgres import SERVER_USER
from system.hints import follow_hint
from system.rig import ITEMS


def commands_in_help(rig):
    names = re.findall(r"^  ([a-z]+(?: [a-z]+)?)", rig.command("--help").stdout.split("example:")[0], re.MULTILINE)
    assert {"init", "certs init", "spoke"} <= set(names)
    return names


def squeezed(text):
    return "".join(text.split())


def test_the_man_page_has_all_that_help_says(rig):
    shown = subprocess.run(["man", "--warnings", "--local-file", rig.command("--man-page").stdout_path], text=True,
                           capture_output=True, check=True, env=os.environ | {"LC_ALL": "C.UTF-8", "MANWIDTH": "80"})
    assert shown.stderr == ""
    for name in commands_in_help(rig):
        for line in rig.command(*name.split(), "--help").stdout.splitlines():
            for part in re.split(r"^usage:|^example:|  +", line):
                assert squeezed(part) in squeezed(shown.stdout)


def test_bash_completes_commands_their_options_and_paths(rig):
    script = rig.command("--bash-completion").stdout_path

    def choices(line):
        driver = ('source "$0"; COMP_WORDS=(trailhub "$@"); COMP_CWORD=$#; '
                  '_trailhub trailhub "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"')
        return subprocess.run(["bash", "-c", driver, script, *line.split(" ")], cwd=rig.directory, text=True,
                              capture_output=True, check=True).stdout.split()

    assert set(choices("")) == {name.split()[0] for name in commands_in_help(rig)} | {"--help", "--version"}
    assert choices("pre") == ["prepare"]
    assert choices("certs in") == ["init"]
    assert choices("certs init --d") == ["--data-dir"]
    assert choices("prepare --reset hq --d") == ["--dry-run"]
    assert choices("run -c trail") == choices("run --config = trail") == ["trailhub.yaml"]
    assert choices("run --data-dir ") == ["logs"]
    assert choices("wait --timeout ") == []


@pytest.mark.skipif(SERVER_USER is None, reason="needs root")
def test_root_leaves_only_files_that_the_owner_of_data_dir_can_read(rig):
    rig.define(ITEMS, item={})
    rig.data.mkdir()
    shutil.chown(rig.data, SERVER_USER)
    # LeakSanitizer cannot attach to a process that has changed its user.
    rig.environment["ASAN_OPTIONS"] = "detect_leaks=0"
    assert f"acts as {SERVER_USER}" in rig.command("certs", "init", expect=1).stderr
    rig.directory.chmod(0o755)
    rig.command("certs", "init")
    assert {path.owner() for path in rig.data.rglob("*")} == {SERVER_USER}

    shutil.chown(rig.data / "certs/operator", "root")
    follow_hint(rig, rig.command("status", expect=1).stderr)
    follow_hint(rig, rig.command("status", expect=1).stderr, start="`trailhub hub`")
    rig.wait_for_log("hub", "listens on")
    assert rig.status().spokes
