"""What tests can do with a database of any kind."""
import abc
import contextlib
from collections.abc import Iterator
from typing import Any, TypeVar

Row = tuple[Any, ...]
Same = TypeVar("Same", bound="AnyDatabase")


class AnyDatabase(abc.ABC):
    """One session with a database, opened at its first use. Each statement commits by itself."""
    kind: str
    name: str

    @property
    @abc.abstractmethod
    def dsn(self) -> str:
        """As the configuration has it."""

    @abc.abstractmethod
    def query(self, sql: str, *parameters: object) -> list[Row]:
        """Runs one statement, in which `%s` stands for a parameter."""

    @abc.abstractmethod
    def script(self, text: str) -> str:
        """Runs several statements, and stops at the first error."""

    @abc.abstractmethod
    def has_table(self, table: str) -> bool:
        pass

    @abc.abstractmethod
    def close(self) -> None:
        """Ends the session; the next query opens another."""

    @abc.abstractmethod
    def _another(self: Same) -> Same:
        pass

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.query(sql, *parameters)]

    def value(self, sql: str, *parameters: object) -> Any:
        (only,) = self.column(sql, *parameters)
        return only

    @contextlib.contextmanager
    def session(self: Same) -> Iterator[Same]:
        """Another session with the same database."""
        with contextlib.closing(self._another()) as other:
            yield other
