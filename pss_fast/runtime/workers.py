"""Spreads batches over the cores: threads in this process, each of which may borrow a child."""

import contextlib
import multiprocessing
import os
import queue
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from pss_fast.errors import DecoderError, OptionError
from pss_fast.runtime.process import configure_process, limit_inflation

MAX_WORKERS = 256
DEFAULT_TIMEOUT, MAX_TIMEOUT = 120.0, 86_400.0

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]  # called with the pages done, and all


class WorkerCrash(Exception):
    """The child process died in this call."""


def core_count() -> int:
    """The cores that this process may use, which in a container can be fewer than the machine's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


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
        self.processes, self._timeout, self._threads = processes, timeout, threads
        self._owner = os.getpid()
        # None stands for a child that has died, and is replaced when it is next needed.
        self._idle: queue.SimpleQueue[_Child | None] = queue.SimpleQueue()
        self._thread = threading.local()
        # A fork starts at once with the libraries loaded, but is safe only without other threads.
        # Whoever limits ours, as a Ray actor does, may have some that Python cannot see.
        can_fork = sys.platform == "linux" and threading.active_count() == 1 and threads is None
        for _ in range(processes):
            self._idle.put(_Child(can_fork=can_fork))

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Generator[Result, None, None]:
        """Results in order. Only a few items run ahead, so memory does not grow with the job."""
        threads, job = self._threads or max(core_count(), self.processes), _Job()
        pending: deque[Future[Result]] = deque()
        pool = ThreadPoolExecutor(threads, "pss-fast", setattr, (self._thread, "job", job))
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            job.abandon()
            pool.shutdown(cancel_futures=True)

    def call(self, function: Callable[..., Result], *arguments: Any, effort: float = 1) -> Result:
        """Runs the function in a child, or here if there are none. `effort` scales the timeout."""
        if not self.processes or os.getpid() != self._owner:
            return function(*arguments)
        job = getattr(self._thread, "job", None) or _Job()
        child = self._idle.get()
        try:
            job.check()
            if child is None or not child.process.is_alive():
                child = _Child(can_fork=False)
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
        self._busy: set[_Child] = set()
        self._is_abandoned = False

    def check(self) -> None:
        if self._is_abandoned:
            raise CancelledError

    @contextlib.contextmanager
    def using(self, child: "_Child") -> Iterator[None]:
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


class _Child:
    def __init__(self, *, can_fork: bool) -> None:
        context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
        self._pipe, child_end = context.Pipe()
        arguments = (child_end, self._pipe if can_fork else None)
        self.process = context.Process(target=_serve, args=arguments, daemon=True)
        self.process.start()
        child_end.close()

    def call(
        self, function: Callable[..., Any], arguments: Any, seconds: float
    ) -> tuple[Any, Exception | None]:
        try:
            self._pipe.send((function, arguments))
            if not self._pipe.poll(min(seconds, MAX_TIMEOUT)):
                raise DecoderError(f"a decoder hung on this file for {seconds:g} seconds")
            return self._pipe.recv()  # type: ignore[no-any-return]
        except (EOFError, OSError) as error:
            raise WorkerCrash from error

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self._pipe.close()


def _serve(pipe: Connection, inherited_end: Connection | None) -> None:
    if inherited_end is None:  # a fork has these from its parent
        configure_process()
        limit_inflation()
    else:
        inherited_end.close()  # or this process would not notice its parent's death
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops us when it has cleaned up
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with contextlib.suppress(EOFError, OSError):
        while True:
            function, arguments = pipe.recv()
            answer: tuple[Any, Exception | None]
            try:
                answer = function(*arguments), None
            except Exception as error:
                answer = None, error
            pipe.send(answer)
