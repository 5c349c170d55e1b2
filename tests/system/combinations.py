"""Chooses which combinations of a test's parameters run in CI, and which of those need no sanitizers there."""
from collections import defaultdict

SANITIZED_EVERY = 4


def _axes(test):
    """The names that each `parametrize` of the test sets, and `target_kind` if a fixture varies it."""
    names = [marker.args[0] for marker in test.iter_markers("parametrize")]
    axes = [tuple(group.replace(",", " ").split() if isinstance(group, str) else group) for group in names]
    if "target_kind" in test.callspec.params and not any("target_kind" in axis for axis in axes):
        axes.append(("target_kind",))
    return axes


def _places(runs, axis):
    """For each run, which of the axis's values it has, counted from 0."""
    seen = {}
    return [seen.setdefault(tuple(id(run.callspec.params[name]) for name in axis), len(seen)) for run in runs]


def _surplus_of_test(runs):
    chosen = runs[0].get_closest_marker("in_ci")
    # A mark that names a run which is gone must not take the test out of CI.
    if chosen and set(chosen.args) <= {run.callspec.id for run in runs}:
        return [run for run in runs if run.callspec.id not in chosen.args]

    axes = _axes(runs[0])
    places = [_places(runs, axis) for axis in axes]
    if runs[0].get_closest_marker("each_in_ci"):
        rounds = max((max(axis) + 1 for axis in places), default=1)
    else:
        rounds = len({run.callspec.params.get("target_kind") for run in runs})
    if "mode" in runs[0].callspec.params and not any("mode" in axis for axis in axes):
        places.append(_places(runs, ("mode",)))
    kept = {tuple(number % (max(axis) + 1) for axis in places) for number in range(rounds)}
    return [run for run, *place in zip(runs, *places) if tuple(place) not in kept]


def _runs_by_test(items, *parameters):
    """The runs with a rig, in a group for each test and each value of `parameters`."""
    tests = defaultdict(list)
    for item in items:
        if hasattr(item, "callspec") and "rig" in item.fixturenames:
            tests[item.parent, item.originalname, *map(item.callspec.params.get, parameters)].append(item)
    return tests.values()


def surplus(items):
    """The runs with a rig that `in_ci` does not name. Without that mark, those that are left when the test has run once
    on each `target_kind`, or with `each_in_ci`, once with each value of each `parametrize`."""
    return [run for runs in _runs_by_test(items) for run in _surplus_of_test(runs)]


def repeats(items):
    """All runs of a test on one kind of target, except for the first and every fourth after it."""
    return [run for runs in _runs_by_test(items, "target_kind") for number, run in enumerate(runs)
            if number % SANITIZED_EVERY]
