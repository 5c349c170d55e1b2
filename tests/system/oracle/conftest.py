import pytest


@pytest.fixture
def target_kind():
    return "oracle"


@pytest.fixture(autouse=True)
def stand_in(shared_target, shared_server):
    """Afterwards, each statement that the test has made trailhub send must pass the grammar."""
    if not shared_target.admin.query("select 1 from pg_available_extensions where name = 'orafce'"):
        pytest.skip("the targets' PostgreSQL lacks orafce")
    yield shared_server("oracle")
    shared_server("oracle").check_grammar()
