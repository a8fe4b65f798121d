"""Blocking work for asyncio, which neither fills the loop's own executor nor outlives its task."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from pss_fast.runtime.workers import Progress

Result = TypeVar("Result")


class Awaiter:
    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads, "pss-fast-task")

    async def run(self, work: Callable[[Progress], Result]) -> Result:
        """`work` reports its progress, and is stopped there if the task has been cancelled."""
        import asyncio  # The caller has it, and a command need not load it.

        is_cancelled = threading.Event()

        def check(*_: int) -> None:
            if is_cancelled.is_set():
                raise CancelledError

        job = self._pool.submit(work, check)
        result = asyncio.wrap_future(job)
        try:
            return await asyncio.shield(result)
        except asyncio.CancelledError:
            is_cancelled.set()
            job.cancel()
            with suppress(Exception):
                await result  # so that the caller may then remove the input
            raise
