"""Runs a network on a GPU: in batches of a few fixed sizes, with buffers bound on the device."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import ModelError
from pss_fast.runtime.sessions import CPU, Outputs, Provider, load_runtime, open_session, running

# Batches that may be under way at once, so that one is copied while the device runs the other.
LANES = 2
_WARM_UP_RUNS = 2  # the first searches algorithms, and the second plans the memory


class BoundSession:
    """A session with IO binding, which threads may share. It runs on the CPU too, for tests."""

    def __init__(
        self,
        path: Path,
        providers_for: Callable[[int], Sequence[Provider]],
        picture_shape: tuple[int, ...],
        sizes: Sequence[int],
    ) -> None:
        self._path, self._owner = path, os.getpid()
        self._lanes: dict[int, SimpleQueue[_Lane]] = {}  # the free ones, by their batch size
        # A session for each size, because cuDNN plans every convolution again when it changes.
        for size in sorted(sizes):
            session = open_session(path, providers := providers_for(size), pages=size)
            self.output_names: list[str] = [output.name for output in session.get_outputs()]
            self._lanes[size], memory = SimpleQueue(), "cpu" if providers[0] == CPU else "cuda"
            with running(path):
                for _ in range(LANES):
                    self._lanes[size].put(_Lane(session, (size, *picture_shape), memory))
            for _ in range(_WARM_UP_RUNS):
                self.run(np.full((size, *picture_shape), 255, np.uint8))

    def run(self, *parts: NDArray[np.uint8]) -> Outputs:
        """Runs the pictures of all the parts, in their order."""
        if self._owner != os.getpid():
            raise ModelError("CUDA does not survive a fork; load the model in each forked worker")
        count, largest = sum(map(len, parts)), max(self._lanes)
        if count > largest:
            pictures = np.concatenate(parts) if len(parts) > 1 else parts[0]
            batches = [self.run(pictures[at : at + largest]) for at in range(0, count, largest)]
            return {name: np.concatenate([b[name] for b in batches]) for name in self.output_names}
        lanes = next(free for size, free in self._lanes.items() if size >= count)
        lane = lanes.get()
        try:
            with running(self._path):
                return dict(zip(self.output_names, lane.run(parts, count), strict=True))
        finally:
            lanes.put(lane)


class _Lane:
    """The buffers for one batch, on the host and on the device."""

    def __init__(self, session: Any, shape: tuple[int, ...], memory: str) -> None:
        self._session, self._staged = session, np.full(shape, 255, np.uint8)
        self._input = load_runtime().OrtValue.ortvalue_from_shape_and_type(shape, np.uint8, memory)
        self._binding = session.io_binding()
        self._binding.bind_ortvalue_input(session.get_inputs()[0].name, self._input)
        for output in session.get_outputs():
            self._binding.bind_output(output.name, memory)

    def run(self, parts: Sequence[NDArray[np.uint8]], count: int) -> list[NDArray[Any]]:
        """Runs one batch. Earlier pictures fill up a short one, since rows are independent."""
        np.concatenate(parts, out=self._staged[:count])
        # Each step returns when it is done. The binding's `synchronize_inputs` and `_outputs`
        # would wait for the whole device, and so for the other lane.
        self._input.update_inplace(self._staged)
        self._session.run_with_iobinding(self._binding)
        # On the CPU, that "copy" is the buffer that the next run fills.
        return [values[:count].copy() for values in self._binding.copy_outputs_to_cpu()]
