"""PostgreSQL with orafce, behind an ODBC driver that makes it look like Oracle 19c.

As in Oracle, names fold to upper case, an empty parameter is NULL, DDL commits, a failed statement leaves its
transaction open, and errors have ORA numbers. Unlike in Oracle, a name has at most 63 bytes, an index entry at most
2,700 after compression, and numbers and dates have PostgreSQL's ranges. The NLS settings have no effect.
"""
import ctypes
import re
import shutil
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

import psycopg2

from support.database import Row
from support.host import LOOPBACK, Failure
from support.oracle.grammar import Grammar
from support.postgres import Cluster, Database
from support.programs import run
from support.sql_databases import SqlDatabase, SqlServer

HERE = Path(__file__).parent
PSQLODBC = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"), "odbc/psqlodbca.so")
# With this protocol psqlodbc rolls back only the statement that has failed.
# It loses track of its savepoints for that if the server has prepared a ROLLBACK TO.
OPTIONS = "Protocol=7.4-2;UseServerSidePrepare=0;ByteaAsLongVarBinary=1;LFConversion=0"
TEMPLATE = "oracle_template"
SETTINGS = {"search_path": "public, oracle, pg_catalog", "oracle.ddl_lock_timeout": "0",
            "client_min_messages": "error", "log_min_messages": "error"}


def compile_driver(directory: Path, rewrites: Path, log: Path) -> Path:
    driver = directory / "driver.so"
    log.touch()
    run("cc", "-shared", "-fPIC", "-Wall", "-Werror", f'-DREWRITES="{rewrites}"', f'-DSTATEMENT_LOG="{log}"',
        "-o", driver, HERE / "driver.c", "-Wl,--no-as-needed,-z,nodelete", PSQLODBC, f"-Wl,-rpath,{PSQLODBC.parent}",
        *run("pkg-config", "--cflags", "--libs", "glib-2.0").split())
    return driver


class OracleDatabase(SqlDatabase):
    """query() takes Oracle's SQL. `postgres` is the same database without the translation."""
    kind = "oracle"
    begin_reading = "begin isolation level repeatable read"
    cluster: "OracleStandIn"

    def __init__(self, cluster: "OracleStandIn", postgres: Database) -> None:
        super().__init__(cluster, postgres.name)
        self.postgres = postgres

    @property
    def dsn(self) -> str:
        server = self.postgres.cluster
        return (f"odbc:Driver={self.cluster.driver};Server={LOOPBACK};Port={server.port.number};Database={self.name};"
                f"CommLog=0;UID=postgres;PWD={server.password};{OPTIONS}")

    def _connect(self) -> Any:
        connection = psycopg2.connect(self.postgres.dsn, options="-c TimeZone=UTC -c oracle.ddl_lock_timeout=60")
        connection.autocommit = True
        return connection

    def query(self, sql: str, *parameters: object) -> list[Row]:
        return super().query(self.cluster.translate(sql.strip()), *parameters)

    def table_names(self) -> list[str]:
        return self.column("select object_name from all_objects where object_type = 'TABLE' order by 1")

    def column_names(self, table: str) -> list[str]:
        return self.column("select column_name from all_tab_cols where table_name = %s order by column_id", table)

    def table_name(self, schema: str, name: str) -> str:
        return self.column_name(super().table_name(schema, name))

    def column_name(self, name: str) -> str:
        return name.upper() if re.fullmatch(r"(?!rowid$|rownum$)[a-z][a-z0-9_$#]*", name) else name


class OracleStandIn(SqlServer):
    """Keeps its databases in `cluster`."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._directory = Path(tempfile.mkdtemp(prefix="trailhub-oracle-"))
        self._log = self._directory / "statements"
        self._checked: set[str] = set()
        self.grammar = Grammar()
        self.log_path = cluster.log_path
        self.driver = compile_driver(self._directory, HERE / "rewrites.txt", self._log)
        self._translate = ctypes.CDLL(str(self.driver)).translate
        self._translate.restype = ctypes.c_char_p
        self._template = cluster.create_database(TEMPLATE)
        self._template.query((HERE / "catalog.sql").read_text())
        self._template.close()

    def translate(self, sql: str) -> str:
        return str(self._translate(sql.encode()).decode())

    def create_database(self, name: str, options: str = "") -> OracleDatabase:
        postgres = self._cluster.create_database(f"oracle_{name}", f"template {TEMPLATE}")
        for setting, value in SETTINGS.items():
            self._cluster.admin.query(f"alter database {postgres.name} set {setting} = {value}")
        return OracleDatabase(self, postgres)

    def statements(self) -> set[str]:
        """All that have been sent through the driver, to any of the databases."""
        return set(self._log.read_text().split("\0")[:-1])

    def drop_database(self, database: OracleDatabase) -> None:
        database.close()
        self._cluster.drop_database(database.postgres)

    def check_grammar(self) -> None:
        """Of the statements that it has not checked yet."""
        new = self.statements() - self._checked
        self._checked |= new
        if faults := [f"{errors[0]}: {sql[:1000]}" for sql in sorted(new) if (errors := self.grammar.errors(sql))]:
            raise Failure("Oracle's grammar rejects:\n" + "\n".join(faults))

    def close(self) -> None:
        try:
            self.check_grammar()
        finally:
            self.grammar.close()
            self._cluster.drop_database(self._template)
            shutil.rmtree(self._directory)
