"""Spreads batches over the cores: threads in this process, each of which may borrow a child."""

import contextlib
import multiprocessing
import os
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, wait
from numbers import Integral
from typing import Any, Self, TypeVar

from pss_fast.errors import OptionError
from pss_fast.runtime.child import MAX_TIMEOUT, Child, WorkerCrash
from pss_fast.runtime.forks import PerProcess
from pss_fast.runtime.jobs import Job, current_job
from pss_fast.runtime.memory import memory_limit
from pss_fast.runtime.threads import SharedThreads, core_count

MAX_WORKERS = 256
DEFAULT_TIMEOUT = 120.0
_MEMORY_PER_FILE_BYTE = 8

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
        if not all(isinstance(count, Integral) for count in (processes, threads or 0)):
            raise OptionError("workers and threads must be whole numbers")
        if not 0 < timeout <= MAX_TIMEOUT:
            raise OptionError(f"timeout must be seconds up to {MAX_TIMEOUT:.0f}, not {timeout}")
        if threads is not None and threads < 1:
            raise OptionError(f"threads must be at least 1, not {threads}")
        if not 0 <= processes <= MAX_WORKERS:
            raise OptionError(f"workers must be between 0 and {MAX_WORKERS}, not {processes}")
        if processes and multiprocessing.current_process().daemon:
            raise OptionError(
                "a daemonic process, such as a worker of Celery or of a multiprocessing pool, "
                "cannot have child processes; leave workers at 0"
            )
        memory_limit()  # a wrong setting is refused now
        self.processes, self._timeout = processes, timeout
        self.threads = threads or max(core_count(), processes)
        # Jobs queue for the threads with only so many items each, and so take turns.
        self.items_per_job: int | None = None
        self._shared_threads = PerProcess(SharedThreads)
        self._owner = os.getpid()
        # None stands for a child that has died, and is replaced when it is next needed.
        self._idle: queue.SimpleQueue[Child | None] = queue.SimpleQueue()
        # A fork starts at once with the libraries loaded, but is safe only without other threads.
        # Whoever limits ours, as a Ray actor does, may have some that Python cannot see.
        can_fork = sys.platform == "linux" and threading.active_count() == 1 and threads is None
        for _ in range(processes):
            self._idle.put(Child(can_fork=can_fork, timeout=timeout))

    def __reduce__(self) -> tuple[Any, ...]:
        """A result that goes to another process is written there on threads."""
        return Workers, (0,)

    def without_children(self) -> Self:
        """On the same threads."""
        workers = object.__new__(type(self))
        vars(workers).update(vars(self), processes=0)
        return workers

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Generator[Result, None, None]:
        """Results in order. Only a few items run ahead, so memory does not grow with the job."""
        job, ahead = Job(), self.items_per_job or 2 * self.threads + 1
        pending: deque[Future[Result]] = deque()

        def oldest() -> Result:
            result = pending[0].result()
            pending.popleft()  # only now, so that an interrupt still waits for it
            return result

        threads = self._shared_threads.get().in_use(self.threads)
        with current_job().stopping_with(job.abandon), threads as pool:
            try:
                for item in items:
                    pending.append(pool.submit(job.run, function, item))
                    if len(pending) >= ahead:
                        yield oldest()
                while pending:
                    yield oldest()
            finally:
                job.abandon()
                wait([future for future in pending if not future.cancel()])
                self.close_files()

    def close_files(self) -> None:
        """Makes the children close their inputs. Windows and SMB move no file that is open.

        A busy child needs no telling, since it keeps only the files of its call.
        """
        for _ in range(self._idle.qsize() if self.processes and os.getpid() == self._owner else 0):
            try:
                child = self._idle.get_nowait()
            except queue.Empty:
                return
            is_sound = False
            try:
                is_sound = child is not None and (not child.keeps_files or child.answers())
            finally:
                if child and not is_sound:
                    child.stop()
                self._idle.put(child if is_sound else None)

    def call(
        self,
        function: Callable[..., Result],
        *arguments: Any,
        effort: float = 1,
        file_bytes: int = 0,
        is_retry: bool = False,
    ) -> Result:
        """Runs the function in a child, or here if there are none.

        `effort` scales the timeout. `file_bytes` is the size of a file that the function works
        through whole, for which it may take more memory.
        """
        if not self.processes or os.getpid() != self._owner:
            return function(*arguments)
        seconds, more_bytes = self._timeout * max(effort, 1), _MEMORY_PER_FILE_BYTE * file_bytes
        job, child = current_job(), self._idle.get()
        if not self.processes:  # closed meanwhile
            self._idle.put(child)
            return job.run(function, *arguments)
        try:
            job.check()
            # What killed one child may have killed the next, which is not yet seen to be dead.
            if child is None or not child.process.is_alive() or (is_retry and not child.answers()):
                child = Child(can_fork=False, timeout=self._timeout)
            with job.stopping_with(child.process.kill):
                result, error = child.call(function, arguments, seconds, more_bytes)
            if child.is_bloated(more_bytes):
                child.stop()
                child = None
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
        self,
        function: Callable[..., Result],
        *arguments: Any,
        effort: float = 1,
        file_bytes: int = 0,
    ) -> Result:
        """A child can be killed from outside, through no fault of this call."""
        with contextlib.suppress(WorkerCrash):
            return self.call(function, *arguments, effort=effort, file_bytes=file_bytes)
        return self.call(function, *arguments, effort=effort, file_bytes=file_bytes, is_retry=True)

    def close(self) -> None:
        count, self.processes = self.processes * (os.getpid() == self._owner), 0
        for _ in range(count):
            if child := self._idle.get():
                child.stop()
        if count:
            self._idle.put(None)  # for the threads that still wait
