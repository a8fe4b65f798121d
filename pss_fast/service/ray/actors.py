"""Runs a batch on Ray Data. Each actor has one model, and splits and writes whole files."""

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
from pss_fast.service.batch import BatchInput, BatchSettings, Outcome, SplitBatch
from pss_fast.service.ray.cluster import Pool, connected, plan_pool

_TRIES = 3
# A block costs Ray some milliseconds, so small files travel together.
_BYTES_PER_BLOCK, _MAX_FILES_PER_BLOCK, _MIN_BLOCKS_PER_ACTOR = 8 << 20, 32, 4

_Setup = tuple[BatchSettings, Pool, bool]  # what an actor is made from


class _Actor:
    """Loads the model once, and splits the inputs of each block that Ray Data gives it."""

    def __init__(self, settings: BatchSettings, pool: Pool, has_workers: bool) -> None:
        configure_process()
        limit_inflation()
        self._settings, self._threads = settings, pool.cpus + 1
        self._workers = pool.cpus if has_workers else 0
        self._batch: SplitBatch | None = None

    def __call__(self, rows: dict[str, Any]) -> dict[str, list[bytes]]:
        # Pickled, because Arrow cannot hold every file name. Only this batch's processes see it.
        return {"outcomes": [pickle.dumps(self.run(pickle.loads(b))) for b in rows["inputs"]]}

    def run(self, block: dict[int, BatchInput]) -> list[tuple[int, Outcome]]:
        try:
            # Here, so that a model that this machine lacks is reported like any other error.
            if self._batch is None:
                splitter = self._settings.profile.splitter(self._workers, self._threads)
                self._batch = SplitBatch(self._settings, splitter)
        except PssFastError as error:
            return [(number, Outcome(one.source, error=error)) for number, one in block.items()]
        return list(zip(block, self._batch.run(list(block.values())), strict=True))


def run_on_ray(
    settings: BatchSettings, inputs: list[BatchInput], address: str, workers: int | None
) -> Iterator[Outcome]:
    """Yields the outcomes as they come. Unless `workers` is 0, actors have worker processes."""
    # A wrong option is refused once, and before Ray starts. Only the cluster need have a GPU.
    replace(settings.profile, device="cpu").splitter().close()
    if not inputs:
        return
    waiting = {number: one.anywhere() for number, one in enumerate(inputs)}
    problem = f"its Ray worker died {_TRIES} times"
    with connected(address) as ray:
        try:
            pool = plan_pool(ray, settings.profile)
            for attempt in (_together, _each_alone):
                for number, outcome in attempt(ray, (settings, pool, workers != 0), dict(waiting)):
                    if waiting.pop(number, None):
                        yield outcome._replace(source=inputs[number].source)
        except ray.exceptions.RayError as error:
            problem = f"the Ray job failed: {cause(error)}"
    yield from (Outcome(inputs[number].source, error=DecoderError(problem)) for number in waiting)


def _together(
    ray: Any, setup: _Setup, inputs: dict[int, BatchInput]
) -> Iterator[tuple[int, Outcome]]:
    """Runs the files in blocks on a pool of actors. It leaves out those of an actor that dies."""
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    pool = setup[1]
    actors = min(pool.actors, len(inputs))
    rows = [{"inputs": pickle.dumps(dict(block))} for block in _blocks(inputs, actors)]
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


def _each_alone(
    ray: Any, setup: _Setup, inputs: dict[int, BatchInput]
) -> Iterator[tuple[int, Outcome]]:
    """Runs each file as a plain Ray task, since Ray Data also fails those sent to a dead actor."""
    pool = setup[1]
    remote = ray.remote(num_cpus=pool.cpus, num_gpus=pool.gpus, max_retries=_TRIES - 2)(_run_one)
    for pending in [remote.remote(setup, *pair) for pair in inputs.items()]:
        with suppress(ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError):
            number, outcome = ray.get(pending)
            # What this try finds done, the first has written.
            yield number, outcome._replace(was_done=False)


def _run_one(setup: _Setup, number: int, one: BatchInput) -> tuple[int, Outcome]:
    return _Actor(*setup).run({number: one})[0]


def _blocks(inputs: dict[int, BatchInput], actors: int) -> Iterator[list[tuple[int, BatchInput]]]:
    """Yields blocks of files, the largest first, so that the actors finish together."""
    sizes = {number: _size(one.source) for number, one in inputs.items()}
    enough = min(_BYTES_PER_BLOCK, sum(sizes.values()) / (_MIN_BLOCKS_PER_ACTOR * actors))
    block, total = [], 0
    for number in sorted(inputs, key=lambda number: -sizes[number]):
        block.append((number, inputs[number]))
        total += sizes[number]
        if total >= enough or len(block) == _MAX_FILES_PER_BLOCK:
            yield block
            block, total = [], 0
    if block:
        yield block


def _size(source: str) -> int:
    """Returns a file's size. A folder, or what only the cluster can see, counts as a block."""
    is_file = os.path.isfile(source)  # noqa: PTH113 - Path.is_file raises on some names
    return Path(source).stat().st_size if is_file else _BYTES_PER_BLOCK
