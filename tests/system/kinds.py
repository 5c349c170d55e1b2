"""The kinds of database that a rig's spokes can have."""
import os

import pytest

from support.mariadb import MariadbServer, MysqlServer
from support.oracle.stand_in import OracleStandIn
from support.postgres import memory_if_ample
from support.sqlite import SqliteDirectory


def _oracle_stand_in(request):
    cluster = request.getfixturevalue("shared_target")
    if not cluster.admin.query("select 1 from pg_available_extensions where name = 'orafce'"):
        pytest.skip("the targets' PostgreSQL lacks orafce")
    return OracleStandIn(cluster)


# Each is called with pytest's request, and with the settings of the mark `own_target`.
SERVERS = {
    "sqlite": lambda request: SqliteDirectory(memory_if_ample()),
    "mariadb": lambda request, **settings: MariadbServer(memory_if_ample(), **settings),
    "mysql": lambda request, **settings: MysqlServer(memory_if_ample(), **settings),
    "oracle": _oracle_stand_in,
}


def with_mysql(*names):
    """Debian has no MySQL. If $MYSQL_BIN names one, it runs all that MariaDB runs."""
    return [*names, *["mysql"] * ("mariadb" in names and "MYSQL_BIN" in os.environ)]


def kinds(*names):
    """A mark that runs a test with the rig's spokes on each of these."""
    return pytest.mark.parametrize("target_kind", with_mysql(*names))


on_each_kind = kinds("postgres", "sqlite", "mariadb")
