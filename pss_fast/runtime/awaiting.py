"""Blocking work for asyncio, which neither fills the loop's own executor nor outlives its task."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from pss_fast.runtime.jobs import Job

Result = TypeVar("Result")


class Awaiter:
    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads, "pss-fast-task")

    async def run(self, work: Callable[[], Result]) -> Result:
        import asyncio  # The caller has it, and a command need not load it.

        job = Job()
        future = self._pool.submit(job.run, work)
        result = asyncio.wrap_future(future)
        try:
            return await asyncio.shield(result)
        except asyncio.CancelledError:
            future.cancel()
            job.abandon()
            with suppress(Exception):
                await result  # so that the caller may then remove the input
            raise
