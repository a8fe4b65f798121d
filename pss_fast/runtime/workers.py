"""The worker pool, on which every job spreads its work over the cores.

`Workers.call` runs one task in a worker process. `Workers.map` keeps several such calls going,
each from a thread of the coordinator. A pool without processes runs the tasks on those threads.
"""

import multiprocessing
import os
import queue
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from numbers import Integral
from typing import Any, Self, TypeVar

from pss_fast.errors import (
    InputError,
    OptionError,
    OutputError,
    PageError,
    PssFastError,
    WorkerCrash,
    cause,
)
from pss_fast.runtime.cancellation import current_scope
from pss_fast.runtime.cores import core_count
from pss_fast.runtime.forks import PerProcess, can_fork
from pss_fast.runtime.process import memory_limit
from pss_fast.runtime.threads import TaskGroup, ThreadPool
from pss_fast.runtime.worker_process import MAX_TIMEOUT, WorkerProcess

MAX_WORKERS = 256
DEFAULT_TIMEOUT = 120.0
MEMORY_PER_FILE_BYTE = 8  # what a task may take beyond the limit if it works through a whole file
# While `map` waits for one slow item, it finishes up to so many later ones for each thread.
_RESULTS_AHEAD_PER_THREAD = 32

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]  # called with how much is done, and the total


def default_workers() -> int:
    return min(core_count(), MAX_WORKERS)


class Workers:
    """A pool of worker processes and threads, which any number of callers may share.

    With `processes=None` it starts one process, and up to one for each core as tasks come.
    `timeout` is the seconds that a process may take for one task. Load models before making the
    pool: forked workers then share their memory, and need not load them again.
    """

    def __init__(
        self, processes: int | None, timeout: float = DEFAULT_TIMEOUT, threads: int | None = None
    ) -> None:
        self.processes = default_workers() if processes is None else processes
        _check_options(self.processes, timeout, threads)
        self.threads = threads or max(core_count(), self.processes)
        # The most unfinished tasks of one `map`. Callers queue with no more, and so take turns.
        self.tasks_per_caller: int | None = None
        self._timeout, self._owner = timeout, os.getpid()
        self._thread_pool = PerProcess(ThreadPool)
        # Whoever limits our threads, as a Ray actor does, may have some that Python cannot see.
        self._may_fork = threads is None
        # None stands for a worker that has died, and is replaced when it is next needed.
        self._idle: queue.SimpleQueue[WorkerProcess | None] = queue.SimpleQueue()
        # Without it, a thread that gives a worker back would take it again before those that wait.
        self._next_in_line = threading.Lock()
        self._started, self._starting = 0, threading.Lock()
        self.start(1 if processes is None else processes)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles as a pool of threads, since a result that holds it may go to another process."""
        return Workers, (0,)

    @property
    def is_full(self) -> bool:
        """Whether all the worker processes have been started."""
        return self._started >= self.processes

    @property
    def idle_threads(self) -> int:
        return max(self.threads - self._thread_pool.get().unfinished, 0)

    def start(self, tasks: int) -> None:
        """Starts as many of the worker processes as so many tasks can keep busy.

        Call it before threads run: a fork is ready at once, but is safe only without them. And
        call it before taking a file lock, which a fork would keep.
        """
        if os.getpid() != self._owner:
            return
        with self._starting:
            while self._started < min(tasks, self.processes):
                fork = self._may_fork and can_fork()
                self._idle.put(WorkerProcess(fork=fork, timeout=self._timeout))
                self._started += 1

    def on_threads(self) -> Self:
        """Returns a view of this pool that runs its tasks on the threads, and in no process."""
        view = object.__new__(type(self))
        vars(view).update(vars(self), processes=0)
        return view

    def call(
        self,
        function: Callable[..., Result],
        *arguments: Any,
        effort: float = 1,
        more_bytes: int = 0,
        retry: bool = True,
    ) -> Result:
        """Runs the function in a worker process or, if the pool has none, on this thread.

        `effort` scales the timeout, and `more_bytes` adds to the memory limit. A worker can be
        killed through no fault of the task, so with `retry` only its second death raises
        `WorkerCrash`.
        """
        if not self.processes or os.getpid() != self._owner:
            return function(*arguments)
        limits = self._timeout * max(effort, 1), more_bytes
        if retry:
            with suppress(WorkerCrash):
                return self._call_worker(function, arguments, *limits, ping=False)
        # What killed one worker may have killed the next, which is not yet seen to be dead.
        return self._call_worker(function, arguments, *limits, ping=retry)

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Generator[Result, None, None]:
        """Calls the function for each item on the pool's threads, and yields the results in order.

        The function sends its heavy work to a process with `call`. Closing the generator cancels
        what is unfinished. Only so many items are taken ahead, so memory stays flat.
        """
        most_unfinished = self.tasks_per_caller or 2 * self.threads + 1
        most_ahead = _RESULTS_AHEAD_PER_THREAD * self.threads
        with self.task_group() as group:
            yield from group.map(function, items, most_unfinished, most_ahead)

    def run_each(
        self,
        function: Callable[..., Result],
        inputs: Sequence[Any],
        *arguments: Any,
        more_bytes: int = 0,
        progress: Progress | None = None,
    ) -> Generator[Result | PssFastError, None, None]:
        """Runs `function(input, *arguments)` as one task for each input, and yields in order.

        An input that fails, or that crashes or hangs its worker, gives its error in place of a
        result, and stops no other.
        """

        def run(item: Any) -> Result | PssFastError:
            try:
                return self.call(function, item, *arguments, more_bytes=more_bytes)
            except (InputError, PageError, OutputError) as error:
                return error
            except OSError as error:
                return InputError(cause(error))

        self.start(len(inputs))
        with closing(self.map(run, inputs)) as results:
            for done, result in enumerate(results, 1):
                if progress:
                    progress(done, len(inputs))
                yield result

    @contextmanager
    def task_group(self) -> Iterator[TaskGroup]:
        """Opens a group of tasks on the pool's threads. At its end the workers close files."""
        try:
            with self._thread_pool.get().task_group(self.threads) as group:
                yield group
        finally:
            self.close_files()

    def close_files(self) -> None:
        """Makes the workers close their inputs, since Windows and SMB move no file that is open.

        A busy worker needs no telling: it keeps open only the files of its task.
        """
        for _ in range(self._idle.qsize() if self.processes and os.getpid() == self._owner else 0):
            try:
                worker = self._idle.get_nowait()
            except queue.Empty:
                return
            is_sound = False
            try:
                is_sound = worker is not None and (not worker.has_open_files or worker.ping())
            finally:
                if worker and not is_sound:
                    worker.stop()
                self._idle.put(worker if is_sound else None)

    def close(self) -> None:
        """Stops the worker processes. The pool goes on working with its threads."""
        had_processes, self.processes = self.processes > 0, 0
        if not had_processes or os.getpid() != self._owner:
            return
        for _ in range(self._started):
            if worker := self._idle.get():
                worker.stop()
        self._idle.put(None)  # for the threads that still wait

    def _call_worker(
        self,
        function: Callable[..., Result],
        arguments: tuple[Any, ...],
        seconds: float,
        more_bytes: int,
        *,
        ping: bool,
    ) -> Result:
        with self._next_in_line:
            scope, worker = current_scope(), self._idle.get()
        if not self.processes:  # closed meanwhile
            self._idle.put(worker)
            return scope.run(function, *arguments)
        try:
            scope.check()
            if worker is None or not worker.process.is_alive() or (ping and not worker.ping()):
                worker = WorkerProcess(fork=False, timeout=self._timeout)
            with scope.on_cancel(worker.process.kill):
                result, error = worker.call(function, arguments, seconds, more_bytes)
            if worker.is_bloated(more_bytes):
                worker.stop()
                worker = None
        except BaseException:
            # Also after an interrupt, or its late answer would be taken for the next task's.
            if worker:
                worker.stop()
            worker = None
            scope.check()  # A worker that was killed for a cancellation has not crashed.
            raise
        finally:
            self._idle.put(worker)
        if error is not None:
            raise error
        return result  # type: ignore[no-any-return]


def _check_options(processes: int, timeout: float, threads: int | None) -> None:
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
