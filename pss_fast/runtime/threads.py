"""Runs groups of tasks on threads, and cancels a group's unfinished tasks when it ends."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from pss_fast.runtime.cancellation import CancelScope, current_scope

Item = TypeVar("Item")
Result = TypeVar("Result")


class TaskGroup:
    """One caller's tasks on a `ThreadPool`."""

    def __init__(self, executor: ThreadPoolExecutor) -> None:
        self._executor, self._scope = executor, CancelScope()
        self.unfinished: set[Future[Any]] = set()

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        future: Future[Result] = self._executor.submit(self._scope.run, function, *arguments)
        self.unfinished.add(future)
        future.add_done_callback(self.unfinished.discard)
        return future

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        most_unfinished: int,
        most_ahead: int,
    ) -> Iterator[Result]:
        """Submits a task for each item, and yields the results in order.

        A slow task holds up no other, until `most_ahead` results wait behind it.
        """
        pending: deque[Future[Result]] = deque()
        finished: queue.SimpleQueue[Future[Result]] = queue.SimpleQueue()
        for submitted, item in enumerate(items, 1):
            pending.append(self.submit(function, item))
            pending[-1].add_done_callback(finished.put)
            if submitted >= most_unfinished:
                finished.get()
            while pending and (pending[0].done() or len(pending) >= most_ahead):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def cancel(self) -> None:
        """Stops the running tasks as soon as they can be stopped, and starts no other."""
        self._scope.cancel()


class ThreadPool:
    """Threads that exist only while a task group is open, so an idle process can fork safely."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._groups: set[TaskGroup] = set()
        self._executor: ThreadPoolExecutor | None = None

    @property
    def unfinished(self) -> int:
        """The tasks of all groups that wait or run."""
        return sum(len(group.unfinished) for group in self._groups.copy())

    @contextmanager
    def task_group(self, threads: int) -> Iterator[TaskGroup]:
        """Opens a group. No task of it outlives the block: those unfinished are cancelled."""
        with self._lock:
            executor = self._executor = self._executor or ThreadPoolExecutor(threads, "pss-fast")
            self._groups.add(group := TaskGroup(executor))
        try:
            with current_scope().on_cancel(group.cancel):
                yield group
        finally:
            try:
                group.cancel()
                wait([future for future in group.unfinished.copy() if not future.cancel()])
            finally:
                with self._lock:
                    self._groups.remove(group)
                    if not self._groups:
                        self._executor = None
                        executor.shutdown()
