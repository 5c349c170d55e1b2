import pytest

from system.kinds import with_mysql


@pytest.fixture(params=with_mysql("sqlite", "mariadb"))
def target_kind(request):
    """A test with a rig in this folder runs on each of these, unless the mark `kinds()` names others."""
    return request.param
