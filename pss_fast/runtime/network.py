"""Runs a network that takes pictures on the device that the user has asked for."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import ModelError, OptionError, cause
from pss_fast.runtime import cuda
from pss_fast.runtime.batching import Batcher
from pss_fast.runtime.bound_session import LANES, BoundSession
from pss_fast.runtime.cores import core_count
from pss_fast.runtime.forks import PerProcess
from pss_fast.runtime.sessions import CPU, Outputs, Session, is_large
from pss_fast.runtime.tensorrt import with_whole_engines
from pss_fast.runtime.worker_process import (
    Shared,
    call_coordinator,
    is_worker,
    lend,
    share_pictures,
)

Device = Literal["auto", "cpu", "cuda"]
Shape = tuple[int, ...]

# Larger batches are no faster on a CPU, and each thread holds one batch's activations.
CPU_BATCH = 8
GPU_BATCHES = (8, 32, 128)
_WARM_UP_SIDE = 256

log = logging.getLogger(__name__)


class DeviceSession(Protocol):
    output_names: list[str]

    def run(self, *parts: NDArray[np.uint8]) -> Outputs: ...


_simulated: Callable[[Path], DeviceSession] | None = None


def simulate_gpu(open_session: Callable[[Path], DeviceSession]) -> None:
    """Makes the device cuda, in this whole process, stand for the sessions that this gives."""
    global _simulated
    _simulated = open_session


def check_device(device: str) -> None:
    if device not in ("auto", "cpu", "cuda"):
        raise OptionError(f"device must be auto, cpu or cuda, not {device!r}")


class Network(Shared):
    """An ONNX network that takes pictures. Any number of threads and workers may run it.

    `path` is for the CPU, and `gpu_path` for a GPU. Without a `picture_shape` it takes pictures
    of any size, and joins none into batches; on a GPU, it may take only those of `gpu_shape`.

    Each worker runs its own copy, unless the network is on a GPU or very large. Then the workers
    put their pictures into shared memory, and the coordinator feeds them to it in batches.
    """

    def __init__(
        self,
        path: Path,
        gpu_path: Path,
        picture_shape: Shape | None,
        device: str,
        gpu_shape: Shape | None = None,
    ) -> None:
        on_gpu, self.device_reason = _choose_device(gpu_path, gpu_shape or picture_shape, device)
        self._session = on_gpu or Session(path)
        if on_gpu:
            self.device, slots = "cuda", LANES
            size = max(GPU_BATCHES) if gpu_shape or picture_shape else 1
        else:
            self.device, slots, size = "cpu", core_count(), CPU_BATCH if picture_shape else 1
        self.output_names = self._session.output_names
        self.runs_in_coordinator = on_gpu is not None or is_large(path)
        if self.runs_in_coordinator:
            share_pictures()
        self._batcher = PerProcess(partial(Batcher, partial(_run, self._session), slots, size))

    @property
    def batcher(self) -> Batcher:
        return self._batcher.get()

    def run(self, pictures: NDArray[np.uint8]) -> Outputs:
        if self.runs_in_coordinator and is_worker():
            return call_coordinator(Network.run, self, lend(pictures))
        return self.batcher.run(pictures)

    def run_alone(self, pictures: NDArray[np.uint8]) -> Outputs:
        """Runs a network of this process at once, whose outputs need no row for each picture."""
        return _run(self._session, pictures)

    def state_for_worker(self) -> dict[str, Any]:
        own = ("_batcher", "_session") if self.runs_in_coordinator else ()
        return {name: value for name, value in vars(self).items() if name not in own}


def _run(session: Session | DeviceSession, *parts: NDArray[np.uint8]) -> Outputs:
    if isinstance(session, Session):
        return session.run(thumbnails=np.concatenate(parts) if len(parts) > 1 else parts[0])
    return session.run(*parts)


def _choose_device(
    gpu_path: Path, picture_shape: Shape | None, device: str
) -> tuple[Session | DeviceSession | None, str]:
    """Returns the session on the GPU, or None for the CPU, and the reason for that choice."""
    check_device(device)
    if device == "cpu":
        return None, "as asked"
    if _simulated:
        return _simulated(gpu_path), "simulated"
    if device == "auto" and not cuda.is_gpu_build():
        return None, "onnxruntime-gpu is not installed"
    try:
        return _on_gpu(gpu_path, picture_shape)
    except ModelError as error:
        if device == "cuda":
            raise ModelError(f"device cuda: {error}", hint="doctor") from error
        log.warning("running on the CPU, because CUDA does not load: %s", error)
        return None, f"CUDA does not load: {error}"


def _on_gpu(path: Path, picture_shape: Shape | None) -> tuple[Session | DeviceSession, str]:
    gpu = cuda.load_cuda()
    if picture_shape is None:  # TensorRT would build an engine for each size
        session = Session(path, [cuda.CUDA, CPU])
        # A kernel or a part of cuDNN that is missing shows only at the first run.
        _, *sides = session.input_shapes["thumbnails"]
        shape = [side if isinstance(side, int) else _WARM_UP_SIDE for side in sides]
        session.run(thumbnails=np.full((1, *shape), 255, np.uint8))
        return session, f"{gpu.name}, CUDA"
    *faster, (last, plain) = cuda.gpu_providers(path, gpu).items()
    for name, providers in faster:
        log.info("loading %s; the first time, it builds its engines, which takes minutes", name)
        build = partial(BoundSession, path, providers, picture_shape, GPU_BATCHES)
        try:
            return with_whole_engines(build, map(providers, GPU_BATCHES)), f"{gpu.name}, {name}"
        except (ModelError, OSError) as error:
            log.warning("running on %s without %s: %s", last, name, cause(error))
    return BoundSession(path, plain, picture_shape, GPU_BATCHES), f"{gpu.name}, {last}"
