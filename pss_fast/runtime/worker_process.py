"""One worker process, which runs one task at a time, so that a crash or a hang costs only that.

`WorkerProcess` is the coordinator's end of it. The other public names are for code in a task.
"""

import contextlib
import gc
import multiprocessing
import os
import pickle
import select
import signal
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeVar, cast

from pss_fast.errors import DecoderError, WorkerCrash
from pss_fast.runtime.forks import inherit_values
from pss_fast.runtime.process import (
    configure_process,
    limit_inflation,
    memory_limit,
    over_memory_limit,
    resident_bytes,
)

if TYPE_CHECKING:
    from pss_fast.runtime.shared_pictures import SharedPictures

MAX_TIMEOUT = 86_400.0
_SECONDS_TO_START, _SECONDS_BETWEEN_POLLS = 30, 0.05
_LEAST_PAGE_SECONDS, _PAGES_PER_TIMEOUT = 15.0, 8
_MOST_KEPT_BYTES = 300 << 20
_HAS_TIMER = hasattr(signal, "setitimer")


class Closeable(Protocol):
    def close(self) -> None: ...


Kept = TypeVar("Kept", bound=Closeable)
Result = TypeVar("Result")


class _Call(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class _Answer(NamedTuple):
    result: Any
    error: Exception | None
    has_open_files: bool = False


@dataclass
class _WorkerState:
    pipe: Connection
    timeout: float
    pictures: "SharedPictures | None"
    last_message: float = 0.0  # when the coordinator last heard from this worker
    open_files: dict[str, Closeable] = field(default_factory=dict)
    files_of_task: set[str] = field(default_factory=set)
    received: list["Shared"] = field(default_factory=list)


_worker: _WorkerState | None = None  # None in the coordinator
_shares_pictures = False
_shared: "weakref.WeakValueDictionary[bytes, Shared]" = weakref.WeakValueDictionary()


class Shared:
    """Base of large objects that never change, such as models, which tasks take as arguments.

    A task carries only the object's key. A forked worker has the object already, and any other
    worker fetches it from the coordinator once.
    """

    _key: bytes

    def __new__(cls, *_: Any, **__: Any) -> Self:
        self = super().__new__(cls)
        self._key = os.urandom(8)
        _shared[self._key] = self
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _find_shared, (self._key,)

    def state_for_worker(self) -> dict[str, Any]:
        """Returns the attributes that a worker's copy gets."""
        return vars(self)


def _find_shared(key: bytes) -> Shared:
    if key not in _shared:
        kind, state = call_coordinator(_describe_shared, key)
        copy = object.__new__(kind)
        vars(copy).update(state)
        assert _worker is not None
        _worker.received.append(_shared.setdefault(key, copy))
    return _shared[key]


def _describe_shared(key: bytes) -> tuple[type[Shared], dict[str, Any]]:
    return type(_shared[key]), _shared[key].state_for_worker()


def is_worker() -> bool:
    return _worker is not None


def call_coordinator(function: Callable[..., Result], *arguments: Any) -> Result:
    """Has the coordinator call the function, on the thread that waits for this worker."""
    if _worker is None:
        raise pickle.PicklingError("a model can be sent only to the workers of its own process")
    _worker.pipe.send(_Call(function, arguments))
    result, error, _ = _worker.pipe.recv()
    if error is not None:
        raise error
    return cast(Result, result)


def share_pictures() -> None:
    """Gives each worker that starts from now on memory that it shares with this process."""
    global _shares_pictures
    _shares_pictures = True


def lend(pictures: Any) -> Any:
    """Returns what stands for an array of bytes in the next `call_coordinator`."""
    return _worker.pictures.lend(pictures) if _worker and _worker.pictures else pictures


def heartbeat() -> None:
    """Tells the coordinator now and then that a long task gets on, which restarts its timeout."""
    if _worker and time.monotonic() > _worker.last_message + _worker.timeout / _PAGES_PER_TIMEOUT:
        call_coordinator(int)
        _worker.last_message = time.monotonic()


def keep_open(key: str, new: Kept) -> Kept:
    """Returns the object that this worker's earlier tasks had under this key, or else `new`.

    The worker closes it before the first task whose arguments do not ask for it.
    """
    if _worker is None:
        return new
    _worker.files_of_task.add(key)
    return cast(Kept, _worker.open_files.setdefault(key, new))


@contextlib.contextmanager
def time_limit() -> Iterator[None]:
    """Ends a worker whose decoder computes for too long in the block. Elsewhere it does nothing."""
    if _worker is None or not _HAS_TIMER:
        yield
        return
    signal.setitimer(signal.ITIMER_PROF, _page_seconds(_worker.timeout))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _page_seconds(timeout: float) -> float:
    """Returns the processor time that one step of decoding may take."""
    return max(timeout / _PAGES_PER_TIMEOUT, _LEAST_PAGE_SECONDS)


class WorkerProcess:
    """Starts a worker, sends it tasks, and holds it to its limits of time and memory."""

    def __init__(self, *, fork: bool, timeout: float) -> None:
        context: Any = multiprocessing.get_context("fork" if fork else "spawn")
        self._pipe, worker_end = context.Pipe()
        self._page_seconds = _page_seconds(timeout)
        self._pictures: SharedPictures | None = None
        if _shares_pictures:
            from pss_fast.runtime import shared_pictures

            self._pictures = shared_pictures.SharedPictures()
        arguments = (worker_end, self._pipe if fork else None, timeout, self._pictures)
        self.process = context.Process(
            name="pss-fast-worker", target=_serve, args=arguments, daemon=True
        )
        self.process.start()
        # Or a fork of this process would end the worker when it exits. Closing the pipe does that.
        multiprocessing.process._children.discard(self.process)  # type: ignore[attr-defined]
        worker_end.close()
        self._has_message = _poller(self._pipe)
        self.has_open_files = False
        self._first_size = self._size = resident_bytes(self.process.pid)

    def call(
        self, function: Callable[..., Any], arguments: Any, seconds: float, more_bytes: int = 0
    ) -> tuple[Any, Exception | None]:
        """Runs one task, and returns its result and its exception, of which one is None.

        The task may take `more_bytes` of memory beyond the limit.
        """
        message: _Call | _Answer = _Call(function, arguments)
        has_fetched = False
        try:
            while True:
                self._pipe.send(message)
                self._wait(min(seconds, MAX_TIMEOUT), self._size + memory_limit() + more_bytes)
                if isinstance(reply := self._pipe.recv(), _Answer):
                    break
                has_fetched |= reply.function is _describe_shared
                given = (
                    map(self._pictures.resolve, reply.arguments)
                    if self._pictures
                    else reply.arguments
                )
                message = _answer(reply.function, *given)
        except (EOFError, OSError) as error:
            self.process.join(1)
            if _HAS_TIMER and self.process.exitcode == -signal.SIGPROF:
                limit = f"the time limit of {self._page_seconds:g} seconds"
                raise DecoderError(
                    f"decoding a page is over {limit}; the timeout sets it"
                ) from None
            raise WorkerCrash("the decoder crashed on this file") from error
        self.has_open_files, self._size = reply.has_open_files, resident_bytes(self.process.pid)
        if has_fetched:  # The memory of a model is no leak.
            self._first_size = self._size
        return reply.result, reply.error

    def is_bloated(self, more_bytes: int) -> bool:
        """Says whether the worker holds on to so much memory that it should be replaced."""
        return self._size > self._first_size + _MOST_KEPT_BYTES + more_bytes

    def ping(self) -> bool:
        """Sends an empty task, which also closes the worker's files. Stops it if that fails."""
        try:
            self.call(int, (), _SECONDS_TO_START)
        except DecoderError:
            self.stop()
            return False
        return True

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self._pipe.close()

    def _wait(self, seconds: float, most_bytes: int) -> None:
        """Waits for the worker's next message. Raises if it takes too much time or memory.

        Memory is polled: an address space limit would make the libraries abort, and not say why.
        """
        deadline = time.monotonic() + seconds
        while not self._has_message():
            if resident_bytes(self.process.pid) > most_bytes:
                raise DecoderError(over_memory_limit("the work on this file"))
            if time.monotonic() > deadline:
                raise DecoderError(
                    f"a decoder hung on this file for the time limit of {seconds:g} seconds"
                )


def _poller(pipe: Connection) -> Callable[[], object]:
    """Returns a function that waits a short while for a message, and says whether one is there."""
    if not hasattr(select, "poll"):
        return partial(pipe.poll, _SECONDS_BETWEEN_POLLS)
    (poller := select.poll()).register(pipe, select.POLLIN)  # `pipe.poll` makes one for each call
    return partial(poller.poll, 1000 * _SECONDS_BETWEEN_POLLS)


def _serve(
    pipe: Connection,
    inherited_end: Connection | None,
    timeout: float,
    pictures: "SharedPictures | None",
) -> None:
    """Runs tasks until the coordinator closes the pipe. This is a worker's main function."""
    global _worker
    _worker = worker = _WorkerState(pipe, timeout, pictures)
    if inherited_end is None:  # a fork has these settings from its parent
        configure_process()
    else:
        inherited_end.close()  # or this process would not notice its parent's death
        inherit_values()
        gc.freeze()  # or collecting would copy the memory that it shares with its parent
    limit_inflation()
    _end_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops us when it has cleaned up
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if _HAS_TIMER:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
    with contextlib.suppress(EOFError, OSError):
        while True:
            result, error, _ = _answer(_run_task, worker, pipe.recv_bytes())
            pipe.send(_Answer(result, error, bool(worker.open_files)))


def _run_task(worker: _WorkerState, message: bytes) -> Any:
    worker.files_of_task.clear()
    worker.last_message = time.monotonic()
    function, arguments = pickle.loads(message)  # which asks for the task's files and models
    for key in worker.open_files.keys() - worker.files_of_task:
        worker.open_files.pop(key).close()
    return function(*arguments)


def _answer(function: Callable[..., Any], *arguments: Any) -> _Answer:
    try:
        return _Answer(function(*arguments), None)
    except Exception as error:
        return _Answer(None, error)


def _end_with_parent() -> None:
    """Makes this process end when its parent does, even in the middle of a call.

    It watches a pipe from the parent, which closes when the parent dies.
    """
    parent = multiprocessing.parent_process()
    assert parent is not None

    def wait() -> None:
        parent.join()
        os._exit(1)

    if sys.platform != "linux":
        threading.Thread(target=wait, daemon=True).start()
        return
    import fcntl

    # The kernel's signal needs no GIL, which a decoder may hold. PR_SET_PDEATHSIG would come as
    # soon as the thread ends that started this process.
    fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(parent.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)
