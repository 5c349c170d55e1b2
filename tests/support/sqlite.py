"""Throwaway SQLite files."""
import shutil
import sqlite3
import tempfile
from pathlib import Path

from support.database import Row
from support.host import PATIENCE_SECONDS
from support.sql_databases import SqlDatabase, SqlServer


class SqliteDatabase(SqlDatabase):
    """The file appears when somebody first opens it."""
    kind = "sqlite"

    def __init__(self, cluster: "SqliteDirectory", name: str) -> None:
        super().__init__(cluster, name)
        self.path = cluster.directory / f"{name}.db"

    @property
    def dsn(self) -> str:
        return f"sqlite:{self.path}"

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.path, timeout=PATIENCE_SECONDS, isolation_level=None, check_same_thread=False)

    def query(self, sql: str, *parameters: object) -> list[Row]:
        return super().query(sql % (("?",) * len(parameters)) if parameters else sql, *parameters)

    def table_names(self) -> list[str]:
        return self.column("select name from sqlite_schema where type = 'table' and name not glob 'sqlite_*' "
                           "order by 1")

    def column_names(self, table: str) -> list[str]:
        return self.column("select name from pragma_table_xinfo(%s) order by cid", table)

    def is_filling(self) -> bool:
        # Pages that do not fit into the writer's cache go to the WAL before the commit.
        return sum(path.stat().st_size for path in self.path.parent.glob(f"{self.path.name}*")) > 500_000


class SqliteDirectory(SqlServer):
    def __init__(self, parent: str | None = None) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="trailhub-sqlite-", dir=parent))
        self.log_path = Path("/dev/null")

    def create_database(self, name: str, options: str = "") -> SqliteDatabase:
        assert not options, "SQLite has no CREATE DATABASE"
        return SqliteDatabase(self, name)

    def drop_database(self, database: SqliteDatabase) -> None:
        database.close()
        for path in self.directory.glob(f"{database.path.name}*"):
            path.unlink()

    def close(self) -> None:
        shutil.rmtree(self.directory)
