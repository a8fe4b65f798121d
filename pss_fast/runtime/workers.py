"""Spreads batches over the cores: threads in this process, each of which may borrow a child."""

import contextlib
import copy
import os
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, wait
from typing import Any, Self, TypeVar

from pss_fast.errors import OptionError
from pss_fast.runtime.child import MAX_TIMEOUT, Child, WorkerCrash
from pss_fast.runtime.forks import PerProcess
from pss_fast.runtime.threads import SharedThreads, core_count

MAX_WORKERS = 256
DEFAULT_TIMEOUT = 120.0

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]  # called with the pages done, and all


def default_workers() -> int:
    return min(core_count(), MAX_WORKERS)


class Workers:
    def __init__(
        self, processes: int, timeout: float = DEFAULT_TIMEOUT, threads: int | None = None
    ) -> None:
        """`timeout` is the seconds that a child may take for one call."""
        if not 0 < timeout <= MAX_TIMEOUT:
            raise OptionError(f"timeout must be seconds up to {MAX_TIMEOUT:.0f}, not {timeout}")
        if threads is not None and threads < 1:
            raise OptionError(f"threads must be at least 1, not {threads}")
        if not 0 <= processes <= MAX_WORKERS:
            raise OptionError(f"workers must be between 0 and {MAX_WORKERS}, not {processes}")
        self.processes, self._timeout = processes, timeout
        self.threads = threads or max(core_count(), processes)
        # Jobs queue for the threads with only so many items each, and so take turns.
        self.items_per_job: int | None = None
        self._shared_threads = PerProcess(SharedThreads)
        self._owner = os.getpid()
        # None stands for a child that has died, and is replaced when it is next needed.
        self._idle: queue.SimpleQueue[Child | None] = queue.SimpleQueue()
        self._thread = threading.local()
        # A fork starts at once with the libraries loaded, but is safe only without other threads.
        # Whoever limits ours, as a Ray actor does, may have some that Python cannot see.
        can_fork = sys.platform == "linux" and threading.active_count() == 1 and threads is None
        for _ in range(processes):
            self._idle.put(Child(can_fork=can_fork))

    def without_children(self) -> Self:
        """On the same threads."""
        workers = copy.copy(self)
        workers.processes = 0
        return workers

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Generator[Result, None, None]:
        """Results in order. Only a few items run ahead, so memory does not grow with the job."""
        job, ahead = _Job(), self.items_per_job or 2 * self.threads + 1
        pending: deque[Future[Result]] = deque()

        def run(item: Item) -> Result:
            self._thread.job = job
            return function(item)

        def oldest() -> Result:
            result = pending[0].result()
            pending.popleft()  # only now, so that an interrupt still waits for it
            return result

        with self._shared_threads.get().in_use(self.threads) as pool:
            try:
                for item in items:
                    pending.append(pool.submit(run, item))
                    if len(pending) >= ahead:
                        yield oldest()
                while pending:
                    yield oldest()
            finally:
                job.abandon()
                wait([future for future in pending if not future.cancel()])

    def call(self, function: Callable[..., Result], *arguments: Any, effort: float = 1) -> Result:
        """Runs the function in a child, or here if there are none. `effort` scales the timeout."""
        if not self.processes or os.getpid() != self._owner:
            return function(*arguments)
        job = getattr(self._thread, "job", None) or _Job()
        child = self._idle.get()
        try:
            job.check()
            if child is None or not child.process.is_alive():
                child = Child(can_fork=False)
            with job.using(child):
                result, error = child.call(function, arguments, self._timeout * max(effort, 1))
        except BaseException:
            # Also after an interrupt, or its late answer would be taken for the next call's.
            if child:
                child.stop()
            child = None
            raise
        finally:
            self._idle.put(child)
        if error is not None:
            raise error
        return result  # type: ignore[no-any-return]

    def call_again_if_killed(
        self, function: Callable[..., Result], *arguments: Any, effort: float = 1
    ) -> Result:
        """A child can be killed from outside, through no fault of this call."""
        with contextlib.suppress(WorkerCrash):
            return self.call(function, *arguments, effort=effort)
        return self.call(function, *arguments, effort=effort)

    def close(self) -> None:
        count, self.processes = self.processes, 0
        for _ in range(count if os.getpid() == self._owner else 0):
            if child := self._idle.get():
                child.stop()


class _Job:
    """The children that are busy for one `map`, so that Ctrl-C need not wait for a stuck one."""

    def __init__(self) -> None:
        self._busy: set[Child] = set()
        self._is_abandoned = False

    def check(self) -> None:
        if self._is_abandoned:
            raise CancelledError

    @contextlib.contextmanager
    def using(self, child: Child) -> Iterator[None]:
        self._busy.add(child)
        try:
            self.check()
            yield
        finally:
            self._busy.discard(child)

    def abandon(self) -> None:
        self._is_abandoned = True
        for child in self._busy.copy():
            child.process.kill()
