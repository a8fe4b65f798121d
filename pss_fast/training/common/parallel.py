"""Spreads long preparatory tasks, such as reading a source, over all cores."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial

from pss_fast.runtime.workers import Item, Result, Workers

_SECONDS_PER_TASK, _BYTES_PER_TASK = 7200, 4 << 30


def map_on_all_cores(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Calls the function for each item in a worker process, and yields the results in order."""
    if not items:
        return
    with closing(Workers(None, _SECONDS_PER_TASK)) as workers:
        workers.start(len(items))
        yield from workers.map(partial(workers.call, function, more_bytes=_BYTES_PER_TASK), items)
