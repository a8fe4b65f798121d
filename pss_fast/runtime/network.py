"""A network that takes pictures, on the device that the user has asked for."""

import logging
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import ModelError, OptionError, cause
from pss_fast.runtime import cuda
from pss_fast.runtime.batching import Batcher
from pss_fast.runtime.bound_session import BoundSession
from pss_fast.runtime.forks import PerProcess
from pss_fast.runtime.sessions import CPU, Outputs, Session
from pss_fast.runtime.threads import core_count

Device = Literal["auto", "cpu", "cuda"]

# Larger batches are no faster on a CPU, and each thread holds one batch's activations.
CPU_BATCH = 8
GPU_BATCHES = (8, 32, 128)

log = logging.getLogger(__name__)


def check_device(device: str) -> None:
    if device not in ("auto", "cpu", "cuda"):
        raise OptionError(f"device must be auto, cpu or cuda, not {device!r}")


class Network:
    """Any number of threads may run it. `path` is for the CPU, and `gpu_path` for a GPU.

    Without a `picture_shape` it takes pictures of any size, and joins none into batches.
    """

    def __init__(
        self, path: Path, gpu_path: Path, picture_shape: tuple[int, ...] | None, device: str
    ) -> None:
        check_device(device)
        self.device, self.device_reason = "cpu", "as asked"
        if device == "auto" and not cuda.is_gpu_build():
            self.device_reason = "onnxruntime-gpu is not installed"
        elif device != "cpu":
            try:
                on_gpu, self.device_reason = _on_gpu(gpu_path, picture_shape)
            except ModelError as error:
                if device == "cuda":
                    raise ModelError(f"device cuda: {error}; run pss-fast doctor") from error
                self.device_reason = f"CUDA does not load: {error}"
                log.warning("running on the CPU, because %s", self.device_reason)
            else:
                self.device = "cuda"
                self._batch(on_gpu, 1, max(GPU_BATCHES) if picture_shape else 1)
                return
        self._batch(Session(path), core_count(), CPU_BATCH if picture_shape else 1)

    @property
    def batcher(self) -> Batcher:
        return self._batcher.get()

    def run(self, pictures: NDArray[np.uint8]) -> Outputs:
        return self.batcher.run(pictures)

    def _batch(self, session: Session | BoundSession, slots: int, size: int) -> None:
        def run(pictures: NDArray[np.uint8]) -> Outputs:
            return session.run(thumbnails=pictures)

        self.output_names = session.output_names
        self._batcher = PerProcess(lambda: Batcher(run, slots, size))


def _on_gpu(
    path: Path, picture_shape: tuple[int, ...] | None
) -> tuple[Session | BoundSession, str]:
    gpu = cuda.load_cuda()
    if picture_shape is None:  # TensorRT would build an engine for each size
        return Session(path, [cuda.CUDA, CPU]), f"{gpu.name}, CUDA"
    *faster, (last, plain) = cuda.gpu_providers(path, gpu).items()
    for name, providers in faster:
        log.info("loading %s; the first time, it builds its engines, which takes minutes", name)
        try:
            return BoundSession(path, providers, picture_shape, GPU_BATCHES), f"{gpu.name}, {name}"
        except (ModelError, OSError) as error:
            log.warning("running on %s without %s: %s", last, name, cause(error))
    return BoundSession(path, plain, picture_shape, GPU_BATCHES), f"{gpu.name}, {last}"
