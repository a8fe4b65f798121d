"""Keeps a forked process from using threads and locks that belonged to its parent."""

import os
import sys
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

_is_fork_safe = sys.platform == "linux"
_inherits_from: dict[int, int] = {}  # by process id: whose values that process may use


def can_fork() -> bool:
    """Says whether a fork is safe now: on Linux, with no other thread, and without CUDA."""
    return _is_fork_safe and threading.active_count() == 1


def forbid_forks() -> None:
    """Notes that a library has started threads that Python cannot see."""
    global _is_fork_safe
    _is_fork_safe = False


def inherit_values() -> None:
    """Lets this process use its parent's `PerProcess` values. Only for a fork that was safe."""
    _inherits_from[os.getpid()] = _inherits_from.get(os.getppid(), os.getppid())


class PerProcess(Generic[Value]):
    """A value that is made now, and made again in each other process that asks for it."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make = make
        # A parent's value is kept, because even its destructor could wait for a lock.
        self._values = {_process(): make()}

    def __reduce__(self) -> tuple[Any, ...]:
        return PerProcess, (self._make,)

    def get(self) -> Value:
        if (process := _process()) in self._values:
            return self._values[process]
        return self._values.setdefault(process, self._make())


def _process() -> int:
    process = os.getpid()
    return _inherits_from.get(process, process)
