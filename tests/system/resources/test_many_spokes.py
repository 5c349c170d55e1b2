"""The threads and files that a hub needs for each spoke. `./dev bench crowd` has a thousand."""
import re

from support.host import threads
from support.fake_spokes import FakeSpokes

SPOKES = 64


def limited_to(files):
    return ("prlimit", f"--nofile={files}")


def test_many_spokes_need_no_threads_and_no_more_files_than_the_hub_asks_for(rig):
    fakes = FakeSpokes(rig, rig.source, SPOKES, accounts=3, prices=10)
    rig.prepare()
    message = rig.start("hub", launcher=limited_to(100)).finish(expect=1).stderr
    assert "open files is too low: it is 100" in message and "LimitNOFILE" in message
    (needed,) = re.findall(rf"{SPOKES} spokes needs (\d+)", message)

    rig.start_role("hub", launcher=limited_to(needed))
    rig.start_role("capture hq")
    fakes.start()
    rig.wait()
    fakes.write()
    assert threads(rig.roles["hub"].pid) < 10
    assert "open files" not in rig.roles["hub"].stderr

    rig.roles["hub"].kill()
    fakes.write()
    rig.start_role("hub", launcher=limited_to(needed))
    fakes.finish()
