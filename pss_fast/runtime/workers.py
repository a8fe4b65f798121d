"""Spreads batches over the cores: threads in this process, each of which may borrow a child."""

import contextlib
import multiprocessing
import os
import queue
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from pss_fast.errors import OptionError

MAX_WORKERS = 256

Item = TypeVar("Item")
Result = TypeVar("Result")


class WorkerCrash(Exception):
    """The child process died in this call. Another has taken its place."""


def core_count() -> int:
    """The cores that this process may use, which in a container can be fewer than the machine's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Workers:
    def __init__(self, processes: int) -> None:
        if not 0 <= processes <= MAX_WORKERS:
            raise OptionError(f"workers must be between 0 and {MAX_WORKERS}, not {processes}")
        self.processes = processes
        self._owner = os.getpid()
        self._idle: queue.SimpleQueue[_Child] = queue.SimpleQueue()
        for _ in range(processes):
            self._idle.put(_Child())

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Generator[Result, None, None]:
        """Results in order. Only a few items run ahead, so memory does not grow with the job."""
        threads = max(core_count(), self.processes)
        pending: deque[Future[Result]] = deque()
        pool = ThreadPoolExecutor(threads, "pss-fast")
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Runs the function in a child process, or here if there are none."""
        if not self.processes or os.getpid() != self._owner:
            return function(*arguments)
        child = self._idle.get()
        try:
            child.pipe.send((function, arguments))
            result, error = child.pipe.recv()
        except (EOFError, OSError) as lost:
            child.stop()
            child = _Child()
            raise WorkerCrash from lost
        finally:
            self._idle.put(child)
        if error is not None:
            raise error
        return result  # type: ignore[no-any-return]

    def close(self) -> None:
        count, self.processes = self.processes, 0
        for _ in range(count if os.getpid() == self._owner else 0):
            self._idle.get().stop()


IN_PROCESS = Workers(0)


class _Child:
    def __init__(self) -> None:
        # A fork starts at once with the libraries loaded, but is safe only without other threads.
        can_fork = sys.platform == "linux" and threading.active_count() == 1
        context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
        self.pipe, child_end = context.Pipe()
        arguments = (child_end, self.pipe if can_fork else None)
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        child_end.close()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def _serve(pipe: Connection, inherited_end: Connection | None) -> None:
    if inherited_end is not None:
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
