"""Does literally what a hint says, so that a test can show that this clears the error.

A hint must be fit to paste. A statement begins with its keyword in capitals, and runs to the end of the hint or stands
on the lines below. A command is in backticks, or follows a colon and runs to a semicolon or to the end.
"""
import re
import shlex

from support.programs import run

STATEMENT = r"(?:ALTER|CREATE|DELETE FROM|DROP|GRANT|PRAGMA|REINDEX|REVOKE|ROLLBACK PREPARED|SELECT|UPDATE) .*"
WORD = r"""(?:'[^']*'|\\.|[^\s;'`])+"""
COMMAND = rf"(?:^|(?<=[:;] )|(?<=`))(?:trailhub|chown)(?: {WORD})+"
STEP = re.compile(rf"{COMMAND}|\b(?P<statement>{STATEMENT})", re.DOTALL)
DAEMONS = ("run", "hub", "capture", "spoke", "ingest")


def hints_of(message):
    """Without repeats. The statements that `check` prints below a hint are part of it."""
    return list(dict.fromkeys(re.findall(r"^hint: (.*(?:\n    .*)*)", message, re.MULTILINE)))


def _run_command(rig, line):
    program, *words = shlex.split(line)
    if program != "trailhub":
        run(program, *words)
    elif words[0] in DAEMONS:
        rig.start_role(" ".join(words))
    else:
        rig.command(*words)


def _take_steps(rig, text, database):
    steps = list(STEP.finditer(text))
    for step in steps:
        if step["statement"]:
            assert database, f"the test must say where to run: {step[0]}"
            database.script(step[0])
        else:
            _run_command(rig, step[0])
    return [step[0] for step in steps]


def follow_hint(rig, message, database=None, start=""):
    """Runs the commands of one hint, and its statements on `database`. Each must succeed. Returns them.

    It is the first hint that has any, or that has the words `start`, from there on. It ends where it offers another
    way, with "; or".
    """
    for hint in hints_of(message):
        if start in hint and (steps := _take_steps(rig, hint[hint.index(start):].split("; or ")[0], database)):
            return steps
    raise AssertionError(f"no hint has a command or a statement{f' after {start!r}' * bool(start)}:\n{message}")


def follow_hints(rig, message, database=None):
    """Follows every hint that has commands or statements, and returns those."""
    steps = [step for hint in hints_of(message) for step in _take_steps(rig, hint.split("; or ")[0], database)]
    assert steps, f"no hint has a command or a statement:\n{message}"
    return steps
