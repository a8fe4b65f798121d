"""One bounded set of threads for all the jobs of a splitter."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


def core_count() -> int:
    """The cores that this process may use, which in a container can be fewer than the machine's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class SharedThreads:
    """They exist only while a job runs, so an idle process can fork safely."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._pool: ThreadPoolExecutor | None = None

    @contextmanager
    def in_use(self, count: int) -> Iterator[ThreadPoolExecutor]:
        """The caller waits for its own tasks before it leaves."""
        with self._lock:
            pool = self._pool = self._pool or ThreadPoolExecutor(count, "pss-fast")
            self._users += 1
        try:
            yield pool
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._pool = None
                    pool.shutdown()
