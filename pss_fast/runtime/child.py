"""A child process that runs one call at a time, so that a crash or a hang costs only that call."""

import contextlib
import gc
import multiprocessing
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from pss_fast.errors import DecoderError
from pss_fast.runtime.process import configure_process, limit_inflation

MAX_TIMEOUT = 86_400.0
_SECONDS_TO_START = 30
_NAME = "pss-fast-worker"


class WorkerCrash(Exception):
    """The child process died in this call."""


def is_child() -> bool:
    return multiprocessing.current_process().name == _NAME


class Child:
    def __init__(self, *, can_fork: bool) -> None:
        context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
        self._pipe, child_end = context.Pipe()
        arguments = (child_end, self._pipe if can_fork else None)
        self.process = context.Process(name=_NAME, target=_serve, args=arguments, daemon=True)
        self.process.start()
        # Or a fork of this process would end the child when it exits. Closing the pipe does that.
        multiprocessing.process._children.discard(self.process)  # type: ignore[attr-defined]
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


def _serve(pipe: Connection, inherited_end: Connection | None) -> None:
    if inherited_end is None:  # a fork has these from its parent
        configure_process()
        limit_inflation()
    else:
        inherited_end.close()  # or this process would not notice its parent's death
        gc.freeze()  # or collecting would copy the memory that it shares with its parent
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
