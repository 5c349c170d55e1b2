"""A name server, or reads from a disk, that hang on demand. stall.c is the part inside the role."""
import contextlib
from collections.abc import Iterator
from pathlib import Path

from support.host import wait_until
from support.programs import preloadable


class Stall:
    """For processes that are started with `environment`."""

    def __init__(self, directory: Path) -> None:
        self._order = directory / "stall"
        self._reached = directory / "reached"
        self.environment = {"LD_PRELOAD": preloadable(Path(__file__).with_suffix(".c"), directory),
                            "STALL": str(self._order), "STALL_REACHED": str(self._reached)}

    @contextlib.contextmanager
    def of(self, pattern: str) -> Iterator[None]:
        """Look-ups of the names that match, and reads of such paths, hang until the block ends."""
        self._order.symlink_to(pattern)
        try:
            yield
        finally:
            self._order.unlink()

    def wait_until_reached(self) -> None:
        wait_until(self._reached.exists, "the role hangs")
