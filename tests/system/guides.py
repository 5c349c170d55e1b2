"""Runs the commands of a guide's step in a rig."""
import shlex
import subprocess

from support.docs import examples


def follow_step(rig, page, step, block=0, directory=None, **names):
    """Returns the last process of trailhub. `names` replace words. Other programs run in `directory`, or the rig's."""
    process = None
    for line in examples(f"docs/how-to/{page}", "sh", after=step)[block].splitlines():
        program, *words = [names.get(word, word) for word in shlex.split(line)]
        if program != "trailhub":
            subprocess.run([program, *words], cwd=directory or rig.directory, check=True)
        elif words == ["hub"]:
            rig.start_role("hub")
        else:
            process = rig.command(*words)
    return process
