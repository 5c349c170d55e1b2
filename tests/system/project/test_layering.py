"""The layout of the source: the table of folders in docs/architecture.md, and what may include what at every level."""
import re
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from pathlib import PurePath

import pytest

from support.deployment import PROJECT

ROLES = {"capture", "hub", "spoke", "ingest"}
MOST_MODULES = 22
# A rule is a tree, so the parts of its parser call each other, and so do those of its binder.
RECURSIVE = ("routing/parse/", "routing/compile/bind")


def rows_of_folders():
    """The folders of each row, from the top down."""
    section = (PROJECT / "docs/architecture.md").read_text().split("\n## Folders\n")[1].split("\n## ")[0]
    return [re.findall(r"`(\w+)/`", line.split("|")[1]) for line in section.splitlines() if line.startswith("| `")]


def files(*patterns):
    folders = [path for path in PROJECT.iterdir() if not path.name.startswith((".", "build", "tests"))]
    return sorted(path.relative_to(PROJECT) for folder in folders for name in patterns for path in folder.rglob(name))


def sources():
    return files("*.[ch]", "*.proto")


@pytest.fixture(scope="module")
def includes():
    """Pairs of a source file and a file of the project that it includes."""
    tops = {path.parts[0] for path in sources()}
    return [(path, PurePath(name)) for path in sources()
            for quote, name in re.findall(r'^\s*(?:#\s*include|import)\s*(["<])([^">]+)', (PROJECT / path).read_text(),
                                          re.MULTILINE)
            if quote == '"' or name.split("/")[0] in tops]


def module(path):
    return str(path).split(".")[0]


def assert_no_cycle(edges):
    graph = defaultdict(set)
    for user, used in edges:
        graph[user] |= {used} - {user}
    assert graph
    TopologicalSorter(graph).prepare()


def test_the_table_has_every_source_folder_once():
    listed = [folder for row in rows_of_folders() for folder in row]
    assert sorted(listed) == sorted({path.parts[0] for path in sources()})


def test_every_include_starts_with_a_folder_of_the_table(includes):
    listed = {folder for row in rows_of_folders() for folder in row}
    assert [(user, used) for user, used in includes if used.parts[0] not in listed] == []


def test_no_folder_includes_one_of_a_higher_row(includes):
    row_of = {folder: number for number, row in enumerate(rows_of_folders()) for folder in row}
    assert [(user, used) for user, used in includes if row_of[used.parts[0]] < row_of[user.parts[0]]] == []


def test_the_roles_do_not_include_each_other(includes):
    assert ROLES in map(set, rows_of_folders())
    assert [(user, used) for user, used in includes
            if user.parts[0] in ROLES and used.parts[0] in ROLES - {user.parts[0]}] == []


def test_top_folders_have_no_cycle(includes):
    assert_no_cycle((user.parts[0], used.parts[0]) for user, used in includes)


@pytest.mark.parametrize("top", sorted({path.parts[0] for path in sources() if len(path.parts) > 2}))
def test_sub_folders_have_no_cycle(includes, top):
    assert_no_cycle((str(user.parent), str(used.parent)) for user, used in includes if user.parts[0] == top)


@pytest.mark.parametrize("top", sorted({path.parts[0] for path in sources()}))
def test_modules_have_no_cycle(includes, top):
    def node(path):
        return next((group for group in RECURSIVE if str(path).startswith(group)), module(path))

    assert_no_cycle((node(user), node(used)) for user, used in includes if user.parts[0] == top)


def test_only_the_driver_for_postgresql_reaches_libpq(includes):
    reaching = {path for path in sources() if "<libpq-fe.h>" in (PROJECT / path).read_text()}
    while more := {user for user, used in includes if used in reaching} - reaching:
        reaching |= more
    assert PurePath("target/postgres/driver.c") in reaching
    assert [path for path in reaching
            if path.parts[0] in ("hub", "spoke", "routing", "target") and path.parts[1] != "postgres"] == []


def test_no_folder_has_too_many_modules():
    modules = {module(path) for path in files("*.[ch]", "*.proto", "*.sql")}
    modules |= {module(path.relative_to(PROJECT)) for path in (PROJECT / "tests").rglob("*test*.*")
                if path.suffix in (".c", ".py")}
    counts = Counter(PurePath(name).parent for name in modules)
    assert {str(folder): count for folder, count in counts.items() if count > MOST_MODULES} == {}


def test_no_type_name_is_defined_twice():
    places = defaultdict(set)
    for path in files("*.[ch]"):
        for names in re.findall(r"^\} (\w+);|^struct (\w+) \{", (PROJECT / path).read_text(), re.MULTILINE):
            places["".join(names)].add(module(path))
    assert places
    assert {name: sorted(modules) for name, modules in places.items() if len(modules) > 1} == {}
