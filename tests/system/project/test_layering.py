"""The table of folders in docs/architecture.md, held against the #include lines."""
import re

from support.deployment import PROJECT

ROLES = {"capture", "hub", "spoke"}


def rows_of_folders():
    """The folders of each row, from the top down."""
    section = (PROJECT / "docs/architecture.md").read_text().split("\n## Folders\n")[1].split("\n## ")[0]
    return [re.findall(r"`(\w+)/`", line.split("|")[1]) for line in section.splitlines() if line.startswith("| `")]


def sources():
    return sorted(path for pattern in ("*/*.[ch]", "*/*.proto") for path in PROJECT.glob(pattern)
                  if not path.parent.name.startswith((".", "build", "tests")))


def includes():
    """The place of each, the folder that it stands in, and the first part of the path that it names."""
    folders = {path.parent.name for path in sources()}
    for path in sources():
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if found := re.match(r'\s*(?:#\s*include|import)\s*(["<])([^/">]+)', line):
                if found[1] == '"' or found[2] in folders:
                    yield f"{path.relative_to(PROJECT)}:{number}: {line}", path.parent.name, found[2]


def test_the_table_has_every_source_folder_once():
    listed = [folder for row in rows_of_folders() for folder in row]
    assert sorted(listed) == sorted({path.parent.name for path in sources()})


def test_every_include_starts_with_a_folder_of_the_table():
    listed = {folder for row in rows_of_folders() for folder in row}
    assert [place for place, _, used in includes() if used not in listed] == []


def test_no_folder_includes_one_of_a_higher_row():
    rows = rows_of_folders()
    above = {folder: {higher for row in rows[:i] for higher in row} for i in range(len(rows)) for folder in rows[i]}
    assert [place for place, user, used in includes() if used in above.get(user, ())] == []


def test_the_roles_do_not_include_each_other():
    assert ROLES in map(set, rows_of_folders())
    assert [place for place, user, used in includes() if user in ROLES and used in ROLES - {user}] == []


def test_no_two_folders_include_each_other():
    pairs = {(user, used) for _, user, used in includes() if user != used}
    assert {pair for pair in pairs if pair[::-1] in pairs} == set()
