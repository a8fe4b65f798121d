"""A child process that runs one call at a time, so that a crash or a hang costs only that call."""

import contextlib
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any, Protocol, TypeVar, cast

from pss_fast.errors import DecoderError
from pss_fast.runtime.memory import memory_limit, over_memory_limit, resident_bytes
from pss_fast.runtime.process import configure_process, limit_inflation

MAX_TIMEOUT = 86_400.0
_SECONDS_TO_START, _SECONDS_BETWEEN_LOOKS = 30, 0.02
_LEAST_PAGE_SECONDS, _PAGES_PER_TIMEOUT = 15.0, 8
_MOST_KEPT_BYTES = 300 << 20
_NAME = "pss-fast-worker"
_HAS_TIMER = hasattr(signal, "setitimer")

# The state of a child: the processor time for one step of decoding, what it keeps open from one
# call to the next, and which of that the call in hand has asked for.
_page_seconds = 0.0
_kept: dict[str, "Closeable"] = {}
_asked_for: set[str] = set()


class Closeable(Protocol):
    def close(self) -> None: ...


Kept = TypeVar("Kept", bound=Closeable)


class WorkerCrash(Exception):
    """The child process died in this call."""


def is_child() -> bool:
    return multiprocessing.current_process().name == _NAME


def keep_open(key: str, new: Kept) -> Kept:
    """In a child, gives the object that earlier calls had under this key, or else `new`.

    It is closed before the first call whose arguments do not ask for it.
    """
    if not is_child():
        return new
    _asked_for.add(key)
    return cast(Kept, _kept.setdefault(key, new))


@contextlib.contextmanager
def time_limit() -> Iterator[None]:
    """Ends a child whose decoder computes for too long in the block. Elsewhere it does nothing."""
    if not (_page_seconds and _HAS_TIMER):
        yield
        return
    signal.setitimer(signal.ITIMER_PROF, _page_seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


class Child:
    def __init__(self, *, can_fork: bool, timeout: float) -> None:
        context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
        self._pipe, child_end = context.Pipe()
        self._page_seconds = max(timeout / _PAGES_PER_TIMEOUT, _LEAST_PAGE_SECONDS)
        arguments = (child_end, self._pipe if can_fork else None, self._page_seconds)
        self.process = context.Process(name=_NAME, target=_serve, args=arguments, daemon=True)
        self.process.start()
        # Or a fork of this process would end the child when it exits. Closing the pipe does that.
        multiprocessing.process._children.discard(self.process)  # type: ignore[attr-defined]
        child_end.close()
        self.keeps_files = False
        self._first_size = self._size = resident_bytes(self.process.pid)

    def call(
        self, function: Callable[..., Any], arguments: Any, seconds: float, more_bytes: int = 0
    ) -> tuple[Any, Exception | None]:
        """The call may take `more_bytes` of memory beyond the limit."""
        try:
            self._pipe.send((function, arguments))
            self._wait(min(seconds, MAX_TIMEOUT), self._size + memory_limit() + more_bytes)
            result, failure, self.keeps_files = self._pipe.recv()
        except (EOFError, OSError) as error:
            self.process.join(1)
            if _HAS_TIMER and self.process.exitcode == -signal.SIGPROF:
                limit = f"the time limit of {self._page_seconds:g} seconds"
                raise DecoderError(
                    f"decoding a page is over {limit}; the timeout sets it"
                ) from None
            raise WorkerCrash from error
        self._size = resident_bytes(self.process.pid)
        return result, failure

    def is_bloated(self, more_bytes: int) -> bool:
        """Whether it holds on to so much memory that it should be replaced."""
        return self._size > self._first_size + _MOST_KEPT_BYTES + more_bytes

    def answers(self) -> bool:
        try:
            self.call(int, (), _SECONDS_TO_START)
        except (WorkerCrash, DecoderError):
            self.stop()
            return False
        return True

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self._pipe.close()

    def _wait(self, seconds: float, most_bytes: int) -> None:
        """Waits for the child's answer. Raises if the child takes too much time or memory.

        Memory is polled: an address space limit would make the libraries abort, and not say why.
        """
        deadline = time.monotonic() + seconds
        while not self._pipe.poll(_SECONDS_BETWEEN_LOOKS):
            if resident_bytes(self.process.pid) > most_bytes:
                raise DecoderError(over_memory_limit("the work on this file"))
            if time.monotonic() > deadline:
                raise DecoderError(
                    f"a decoder hung on this file for the time limit of {seconds:g} seconds"
                )


def _serve(pipe: Connection, inherited_end: Connection | None, page_seconds: float) -> None:
    global _page_seconds
    _page_seconds = page_seconds
    if inherited_end is None:  # a fork has these from its parent
        configure_process()
    else:
        inherited_end.close()  # or this process would not notice its parent's death
        gc.freeze()  # or collecting would copy the memory that it shares with its parent
    limit_inflation()
    _end_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops us when it has cleaned up
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if _HAS_TIMER:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
    with contextlib.suppress(EOFError, OSError):
        while True:
            _asked_for.clear()
            pipe.send((*_answer(*pipe.recv()), bool(_kept)))


def _answer(function: Callable[..., Any], arguments: Any) -> tuple[Any, Exception | None]:
    try:
        for key in _kept.keys() - _asked_for:
            _kept.pop(key).close()
        return function(*arguments), None
    except Exception as error:
        return None, error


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
