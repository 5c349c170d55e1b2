import pytest


@pytest.fixture
def target_kind():
    return "oracle"


@pytest.fixture(autouse=True)
def stand_in(shared_server):
    """Afterwards, each statement that the test has made trailhub send must pass the grammar."""
    yield shared_server("oracle")
    shared_server("oracle").check_grammar()
