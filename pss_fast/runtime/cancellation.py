"""Cancels one caller's work at once, across threads and worker processes."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

Result = TypeVar("Result")

_thread = threading.local()


class Cancelled(BaseException):
    """Ends cancelled work. It is no `Exception`, so that nothing takes it for a bad input."""


class CancelScope:
    """Work that is cancelled together."""

    def __init__(self) -> None:
        self._callbacks: set[Callable[[], object]] = set()
        self._is_cancelled = False

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Calls the function on this thread, with this scope as the current one."""
        self.check()
        outer, _thread.scope = getattr(_thread, "scope", None), self
        try:
            return function(*arguments)
        finally:
            _thread.scope = outer

    def check(self) -> None:
        """Raises `Cancelled` if the scope is cancelled."""
        if self._is_cancelled:
            raise Cancelled

    @contextmanager
    def on_cancel(self, callback: Callable[[], object]) -> Iterator[None]:
        """Has `callback` called if the scope is cancelled during the block."""
        self._callbacks.add(callback)
        try:
            self.check()
            yield
        finally:
            self._callbacks.discard(callback)

    def cancel(self) -> None:
        self._is_cancelled = True
        for callback in self._callbacks.copy():
            callback()


def current_scope() -> CancelScope:
    """Returns the scope that this thread works in, or a new one that nobody can cancel."""
    return getattr(_thread, "scope", None) or CancelScope()


class AsyncRunner:
    """Runs blocking work for asyncio on threads of its own, and cancels it with its task."""

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads, "pss-fast-async")

    async def run(self, work: Callable[[], Result]) -> Result:
        import asyncio  # The caller has it, and a command need not load it.

        scope = CancelScope()
        future = self._pool.submit(scope.run, work)
        result = asyncio.wrap_future(future)
        try:
            return await asyncio.shield(result)
        except asyncio.CancelledError:
            future.cancel()
            scope.cancel()
            with suppress(Exception, Cancelled):
                await result  # so that the caller may then remove the input
            raise
