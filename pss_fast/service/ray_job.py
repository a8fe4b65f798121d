"""A batch on Ray Data. Each actor has one model, takes whole files, and writes their outputs."""

import logging
import os
import pickle
import warnings
from collections.abc import Iterator
from contextlib import suppress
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

_Setup = tuple[Batch, Pool, bool]  # what an actor is made from


class _Actor:
    def __init__(self, batch: Batch, pool: Pool, has_children: bool) -> None:
        configure_process()
        limit_inflation()
        self._batch, self._workers, self._threads = batch, pool.cpus * has_children, pool.cpus + 1
        self._splitter: Splitter | None = None

    def __call__(self, rows: dict[str, Any]) -> dict[str, list[bytes]]:
        # Pickled, because Arrow cannot hold every file name. Only this job's processes see it.
        return {
            "outcomes": [
                pickle.dumps(list(self.run(pickle.loads(tasks)))) for tasks in rows["tasks"]
            ]
        }

    def run(self, tasks: list[tuple[int, Task]]) -> Iterator[tuple[int, Outcome]]:
        for number, task in tasks:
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
    if not tasks:
        return
    # The actors have another working folder.
    waiting = {
        number: task._replace(source=task.source and str(Path(task.source).absolute()))
        for number, task in enumerate(tasks)
    }
    problem = f"its Ray worker died {_TRIES} times"
    with connected(address) as ray:
        try:
            pool = plan_pool(ray, batch.profile)
            for attempt in (_together, _each_alone):
                for number, outcome in attempt(ray, (batch, pool, workers > 0), dict(waiting)):
                    if waiting.pop(number, None):
                        yield outcome._replace(source=tasks[number].source)
        except ray.exceptions.RayError as error:
            problem = f"the Ray job failed: {cause(error)}"
    yield from (Outcome(tasks[number].source, error=DecoderError(problem)) for number in waiting)


def _together(ray: Any, setup: _Setup, tasks: dict[int, Task]) -> Iterator[tuple[int, Outcome]]:
    """Leaves out the files of a worker that dies."""
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    pool = setup[1]
    actors = min(pool.actors, len(tasks))
    rows = [{"tasks": pickle.dumps(block)} for block in _blocks(tasks, actors)]
    dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
    dataset.context.max_errored_blocks = -1  # the other files go on
    dataset.context.enable_progress_bars = dataset.context.print_on_execution_start = False
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        dataset = dataset.map_batches(
            _Actor,
            fn_constructor_args=setup,
            batch_size=1,
            compute=ray.data.ActorPoolStrategy(size=actors, max_tasks_in_flight_per_actor=2),
            num_cpus=pool.cpus,
            num_gpus=pool.gpus or None,
            max_restarts=0,  # Ray would try a file for ever. It still replaces a dead actor.
        )
    for results in dataset.iter_batches(batch_size=None, prefetch_batches=0):
        for outcomes in results["outcomes"]:
            yield from pickle.loads(outcomes)


def _each_alone(ray: Any, setup: _Setup, tasks: dict[int, Task]) -> Iterator[tuple[int, Outcome]]:
    """As plain tasks, since Ray Data also fails the files that it sends to an actor just dead."""
    pool = setup[1]
    remote = ray.remote(num_cpus=pool.cpus, num_gpus=pool.gpus, max_retries=_TRIES - 2)(_run_one)
    for pending in [remote.remote(setup, *pair) for pair in tasks.items()]:
        with suppress(ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError):
            number, outcome = ray.get(pending)
            # What this try finds done, the first has written.
            yield number, outcome._replace(was_done=False)


def _run_one(setup: _Setup, number: int, task: Task) -> tuple[int, Outcome]:
    return next(_Actor(*setup).run([(number, task)]))


def _blocks(tasks: dict[int, Task], actors: int) -> Iterator[list[tuple[int, Task]]]:
    """The largest files first, so that the actors finish together."""
    sizes = {number: _size(task.source) for number, task in tasks.items()}
    enough = min(_BYTES_PER_BLOCK, sum(sizes.values()) / (_MIN_BLOCKS_PER_ACTOR * actors))
    block, total = [], 0
    for number in sorted(tasks, key=lambda number: -sizes[number]):
        block.append((number, tasks[number]))
        total += sizes[number]
        if total >= enough or len(block) == _MAX_FILES_PER_BLOCK:
            yield block
            block, total = [], 0
    if block:
        yield block


def _size(source: str) -> int:
    """A folder counts as a whole block, and so does what only the workers can see."""
    is_file = os.path.isfile(source)  # noqa: PTH113 - Path.is_file raises on some names
    return Path(source).stat().st_size if is_file else _BYTES_PER_BLOCK
