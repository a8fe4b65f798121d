"""Runs a network that takes pictures on the device that the user has asked for."""

import logging
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import ModelError, OptionError, cause
from pss_fast.runtime import cuda
from pss_fast.runtime.batching import Batcher
from pss_fast.runtime.bound_session import BoundSession
from pss_fast.runtime.cores import core_count
from pss_fast.runtime.forks import PerProcess
from pss_fast.runtime.sessions import CPU, Outputs, Session, is_large
from pss_fast.runtime.worker_process import Shared, call_coordinator, is_worker

Device = Literal["auto", "cpu", "cuda"]

# Larger batches are no faster on a CPU, and each thread holds one batch's activations.
CPU_BATCH = 8
GPU_BATCHES = (8, 32, 128)

log = logging.getLogger(__name__)


def check_device(device: str) -> None:
    if device not in ("auto", "cpu", "cuda"):
        raise OptionError(f"device must be auto, cpu or cuda, not {device!r}")


class Network(Shared):
    """An ONNX network that takes pictures. Any number of threads and workers may run it.

    `path` is for the CPU, and `gpu_path` for a GPU. Without a `picture_shape` it takes pictures
    of any size, and joins none into batches. Each worker runs its own copy, unless the network is
    on a GPU or very large: then the workers send their pictures to the coordinator.
    """

    def __init__(
        self, path: Path, gpu_path: Path, picture_shape: tuple[int, ...] | None, device: str
    ) -> None:
        on_gpu, self.device_reason = _choose_device(gpu_path, picture_shape, device)
        session = on_gpu or Session(path)
        if on_gpu:
            self.device, slots, size = "cuda", 1, max(GPU_BATCHES)
        else:
            self.device, slots, size = "cpu", core_count(), CPU_BATCH
        self.output_names = session.output_names
        self.runs_in_coordinator = on_gpu is not None or is_large(path)
        run = partial(_run_session, session)
        self._batcher = PerProcess(partial(Batcher, run, slots, size if picture_shape else 1))

    @property
    def batcher(self) -> Batcher:
        return self._batcher.get()

    def run(self, pictures: NDArray[np.uint8]) -> Outputs:
        if self.runs_in_coordinator and is_worker():
            return call_coordinator(Network.run, self, pictures)
        return self.batcher.run(pictures)

    def state_for_worker(self) -> dict[str, Any]:
        if self.runs_in_coordinator:
            return {name: value for name, value in vars(self).items() if name != "_batcher"}
        return vars(self)


def _run_session(session: Session | BoundSession, pictures: NDArray[np.uint8]) -> Outputs:
    return session.run(thumbnails=pictures)


def _choose_device(
    gpu_path: Path, picture_shape: tuple[int, ...] | None, device: str
) -> tuple[Session | BoundSession | None, str]:
    """Returns the session on the GPU, or None for the CPU, and the reason for that choice."""
    check_device(device)
    if device == "cpu":
        return None, "as asked"
    if device == "auto" and not cuda.is_gpu_build():
        return None, "onnxruntime-gpu is not installed"
    try:
        return _on_gpu(gpu_path, picture_shape)
    except ModelError as error:
        if device == "cuda":
            raise ModelError(f"device cuda: {error}", hint="doctor") from error
        log.warning("running on the CPU, because CUDA does not load: %s", error)
        return None, f"CUDA does not load: {error}"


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
