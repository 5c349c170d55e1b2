"""Work that runs in the background of a test."""
import threading
from collections.abc import Callable

from support.host import wait_until


class Background:
    """Calls `step` repeatedly during a `with` block. An exception from a step is raised at the end of the block."""

    def __init__(self, step: Callable[[], object], pause_seconds: float) -> None:
        self._count = 0
        self._failure: Exception | None = None
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(step, pause_seconds))

    def _run(self, step: Callable[[], object], pause_seconds: float) -> None:
        try:
            while not self._done.wait(pause_seconds):
                step()
                self._count += 1
        except Exception as failure:
            self._failure = failure

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def wait_for(self, steps: int) -> None:
        goal = self._count + steps
        wait_until(lambda: self._failure or self._count >= goal, f"{steps} more steps have run")

    def __enter__(self) -> "Background":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        self.check()
