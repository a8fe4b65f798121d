"""What a forked process must not inherit: threads, and locks that one of them may have held."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class PerProcess(Generic[Value]):
    """Makes its value now, and again in each forked process that asks for it."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make = make
        # A parent's value is kept, because even its destructor could wait for a lock.
        self._values = {os.getpid(): make()}

    def get(self) -> Value:
        if (process := os.getpid()) in self._values:
            return self._values[process]
        return self._values.setdefault(process, self._make())
