"""One caller's work, across threads and child processes, so that it can be given up at once."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")

_thread = threading.local()


class Job:
    def __init__(self) -> None:
        self._stoppers: set[Callable[[], object]] = set()
        self._is_abandoned = False

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """What the function does on this thread belongs to this job."""
        self.check()
        outer, _thread.job = getattr(_thread, "job", None), self
        try:
            return function(*arguments)
        finally:
            _thread.job = outer

    def check(self) -> None:
        if self._is_abandoned:
            raise CancelledError

    @contextmanager
    def stopping_with(self, stop: Callable[[], object]) -> Iterator[None]:
        """If the job is abandoned during the block, `stop` is called."""
        self._stoppers.add(stop)
        try:
            self.check()
            yield
        finally:
            self._stoppers.discard(stop)

    def abandon(self) -> None:
        self._is_abandoned = True
        for stop in self._stoppers.copy():
            stop()


def current_job() -> Job:
    return getattr(_thread, "job", None) or Job()
