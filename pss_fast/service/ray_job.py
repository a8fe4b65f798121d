"""A batch on Ray Data. Each actor has one model, takes whole files, and writes their outputs."""

import logging
import os
import pickle
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pss_fast.errors import DecoderError, PssFastError, cause
from pss_fast.runtime.process import configure_process, limit_inflation
from pss_fast.service.batch import Batch, Outcome, Task
from pss_fast.service.ray_cluster import Pool, connected, plan_pool
from pss_fast.splitting.splitter import Splitter

_TRIES = 3
# A block costs Ray some milliseconds, so small files travel together.
_BYTES_PER_BLOCK, _MAX_FILES_PER_BLOCK, _MIN_BLOCKS_PER_ACTOR = 8 << 20, 32, 4


class _Actor:
    def __init__(self, batch: Batch, workers: int, threads: int) -> None:
        configure_process()
        limit_inflation()
        self._batch, self._workers, self._threads = batch, workers, threads
        self._splitter: Splitter | None = None

    def __call__(self, rows: dict[str, Any]) -> dict[str, list[bytes]]:
        # Pickled, because Arrow cannot hold every file name. Only this job's processes see it.
        return {"outcomes": [pickle.dumps(list(self._run(tasks))) for tasks in rows["tasks"]]}

    def _run(self, tasks: bytes) -> Iterator[tuple[int, Outcome]]:
        for number, task in pickle.loads(tasks):
            try:
                # Here, so that a model that this machine lacks is reported like any other error.
                if self._splitter is None:
                    self._splitter = self._batch.profile.splitter(self._workers, self._threads)
                yield number, self._batch.run(self._splitter, task)
            except PssFastError as error:
                yield number, Outcome(task.source, error=error)


def run_on_ray(batch: Batch, tasks: list[Task], address: str, workers: int) -> Iterator[Outcome]:
    """In the order in which they finish. With `workers`, the actors decode in child processes."""
    # A wrong option is refused once, and before Ray starts. Only the cluster need have a GPU.
    replace(batch.profile, device="cpu").splitter().close()
    waiting, problem = dict(enumerate(tasks)), f"its Ray worker died {_TRIES} times"
    with connected(address) as ray:
        try:
            pool = plan_pool(ray, batch.profile)
            # A file that kills its worker takes others with it, so those are tried again alone.
            for is_alone in [False] + [True] * (_TRIES - 1):
                for number, outcome in _round(ray, batch, dict(waiting), pool, workers, is_alone):
                    if task := waiting.pop(number, None):
                        # What a later try finds done, the first try has written.
                        was_done = outcome.was_done and not is_alone
                        yield outcome._replace(source=task.source, was_done=was_done)
        except ray.exceptions.RayError as error:
            problem = f"the Ray job failed: {cause(error)}"
    yield from (Outcome(task.source, error=DecoderError(problem)) for task in waiting.values())


def _round(
    ray: Any, batch: Batch, tasks: dict[int, Task], pool: Pool, workers: int, is_alone: bool
) -> Iterator[tuple[int, Outcome]]:
    if not tasks:
        return
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    actors = min(pool.actors, len(tasks))
    blocks = _blocks(tasks, actors, 1 if is_alone else _MAX_FILES_PER_BLOCK)
    rows = [{"tasks": pickle.dumps(block)} for block in blocks]
    dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
    dataset.context.max_errored_blocks = -1  # the other files go on
    dataset.context.enable_progress_bars = dataset.context.print_on_execution_start = False
    in_flight = 1 if is_alone else 2
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        dataset = dataset.map_batches(
            _Actor,
            fn_constructor_args=(batch, pool.cpus if workers else 0, pool.cpus + 1),
            batch_size=1,
            compute=ray.data.ActorPoolStrategy(
                size=actors, max_tasks_in_flight_per_actor=in_flight
            ),
            num_cpus=pool.cpus,
            num_gpus=pool.gpus or None,
            max_restarts=0,  # Ray would try a file for ever. It still replaces a dead actor.
        )
    for results in dataset.iter_batches(batch_size=None, prefetch_batches=0):
        for outcomes in results["outcomes"]:
            yield from pickle.loads(outcomes)


def _blocks(tasks: dict[int, Task], actors: int, most: int) -> Iterator[list[tuple[int, Task]]]:
    """The largest files first, so that the actors finish together."""
    sizes = {number: _size(task.source) for number, task in tasks.items()}
    enough = min(_BYTES_PER_BLOCK, sum(sizes.values()) / (_MIN_BLOCKS_PER_ACTOR * actors))
    block, total = [], 0
    for number in sorted(tasks, key=lambda number: -sizes[number]):
        source = tasks[number].source and str(Path(tasks[number].source).absolute())
        block.append((number, tasks[number]._replace(source=source)))
        total += sizes[number]
        if total >= enough or len(block) == most:
            yield block
            block, total = [], 0
    if block:
        yield block


def _size(source: str) -> int:
    """A folder counts as a whole block, and so does what only the workers can see."""
    is_file = os.path.isfile(source)  # noqa: PTH113 - Path.is_file raises on some names
    return Path(source).stat().st_size if is_file else _BYTES_PER_BLOCK
