"""Runs a network on a GPU: in batches of a few fixed sizes, with buffers bound on the device."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import ModelError
from pss_fast.runtime.sessions import CPU, Outputs, Provider, load_runtime, open_session, running

_WARM_UP_RUNS = 2  # the first searches algorithms, and the second plans the memory


class BoundSession:
    """A session with IO binding, for one thread at a time. It runs on the CPU too, for tests."""

    def __init__(
        self,
        path: Path,
        providers_for: Callable[[int], Sequence[Provider]],
        picture_shape: tuple[int, ...],
        sizes: Sequence[int],
    ) -> None:
        self._path, self._owner = path, os.getpid()
        # A session for each size, because cuDNN plans every convolution again when it changes.
        self._by_size = [
            _OneSize(path, providers_for(n), (n, *picture_shape)) for n in sorted(sizes)
        ]
        self.output_names = self._by_size[0].output_names
        for session in self._by_size * _WARM_UP_RUNS:
            with running(path):
                session.run(session.staged)

    def run(self, thumbnails: NDArray[np.uint8]) -> Outputs:
        if self._owner != os.getpid():
            raise ModelError("CUDA does not survive a fork; load the model in each forked worker")
        parts, largest = [], self._by_size[-1]
        for start in range(0, len(thumbnails), len(largest.staged)):
            rest = thumbnails[start : start + len(largest.staged)]
            session = next(s for s in self._by_size if len(s.staged) >= len(rest))
            with running(self._path):
                parts.append(session.run(rest))
        return {name: np.concatenate([part[name] for part in parts]) for name in self.output_names}


class _OneSize:
    def __init__(self, path: Path, providers: Sequence[Provider], shape: tuple[int, ...]) -> None:
        self._session = open_session(path, providers, pages=shape[0])
        self.output_names: list[str] = [output.name for output in self._session.get_outputs()]
        self.staged = np.full(shape, 255, np.uint8)
        memory = "cpu" if providers[0] == CPU else "cuda"
        with running(path):
            self._input = load_runtime().OrtValue.ortvalue_from_shape_and_type(
                shape, np.uint8, memory
            )
            self._binding = self._session.io_binding()
            self._binding.bind_ortvalue_input(self._session.get_inputs()[0].name, self._input)
            for name in self.output_names:
                self._binding.bind_output(name, memory)

    def run(self, pictures: NDArray[np.uint8]) -> Outputs:
        """Runs one batch. Earlier pictures fill up a short one, since rows are independent."""
        count = len(pictures)
        if count < len(self.staged):
            self.staged[:count] = pictures
            pictures = self.staged
        self._input.update_inplace(pictures)
        self._binding.synchronize_inputs()
        self._session.run_with_iobinding(self._binding)
        self._binding.synchronize_outputs()
        outputs = zip(self.output_names, self._binding.copy_outputs_to_cpu(), strict=True)
        # On the CPU, that "copy" is the buffer that the next run fills.
        return {name: values[:count].copy() for name, values in outputs}
