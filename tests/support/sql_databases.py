"""The targets that are not PostgreSQL. They have the methods of postgres.py's Cluster and Database that a rig uses."""
import abc
import contextlib
import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from support.database import AnyDatabase, Row

Same = TypeVar("Same", bound="SqlDatabase")


class SqlServer(abc.ABC):
    """Holds databases. close() removes it with all its files."""
    log_path: Path
    environment: Mapping[str, str] = {}  # what trailhub's processes need to reach it

    @abc.abstractmethod
    def create_database(self, name: str, options: str = "") -> "SqlDatabase":
        pass

    @abc.abstractmethod
    def drop_database(self, database: Any) -> None:
        pass

    @abc.abstractmethod
    def close(self) -> None:
        pass


class SqlDatabase(AnyDatabase):
    """On every kind, double quotes enclose a name, and times are in UTC."""
    begin_reading = "begin"

    def __init__(self, cluster: SqlServer, name: str) -> None:
        self.cluster = cluster
        self.name = name
        self._connection: Any = None

    @abc.abstractmethod
    def _connect(self) -> Any:
        """A DB-API connection that commits each statement."""

    @abc.abstractmethod
    def table_names(self) -> list[str]:
        """As the catalog spells them, sorted, with trailhub's own."""

    @abc.abstractmethod
    def column_names(self, table: str) -> list[str]:
        """As the catalog spells them, in their order. `table` is one of table_names()."""

    def is_filling(self) -> bool:
        """Whether thousands of rows have been written, committed or not."""
        raise NotImplementedError(f"{self.kind} does not show rows before their commit")

    def table_name(self, schema: str, name: str) -> str:
        """The name that a table of the source has here."""
        return name if schema == "public" else f"{schema}_{name}"

    def column_name(self, name: str) -> str:
        return name

    @staticmethod
    def quote(name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def has_table(self, table: str) -> bool:
        """`table` is the source's name, without quotes: `item` or `other.item`."""
        schema, _, name = table.rpartition(".")
        return self.table_name(schema or "public", name) in self.table_names()

    def rows(self, table: str, columns: Sequence[str]) -> list[Row]:
        """All of them. The names are the catalog's."""
        return self.query(f"select {', '.join(map(self.quote, columns)) or 1} from {self.quote(table)}")

    def query(self, sql: str, *parameters: object) -> list[Row]:
        if self._connection is None:
            self._connection = self._connect()
        with contextlib.closing(self._connection.cursor()) as cursor:
            cursor.execute(sql, *[parameters] if parameters else [])
            return list(cursor.fetchall()) if cursor.description is not None else []

    def script(self, text: str) -> str:
        """Each semicolon outside quotes ends a statement, so create a trigger with query()."""
        for statement in re.findall(r"""(?:'[^']*'|"[^"]*"|[^;])+""", text):
            if statement.strip():
                self.query(statement)
        return ""

    @contextlib.contextmanager
    def reading(self: Same) -> Iterator[Same]:
        """A transaction whose queries all see the state that the first of them sees."""
        self.query(self.begin_reading)
        try:
            yield self
        finally:
            self.query("rollback")

    def _another(self: Same) -> Same:
        other = copy.copy(self)
        other._connection = None
        return other

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None
