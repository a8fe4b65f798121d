"""Times the encoder alone, across batch sizes and precisions. Copies to and from a GPU count."""

import logging
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from pss_fast.bench import baseline
from pss_fast.bench.timing import RATE, Measure, seconds_for
from pss_fast.errors import ModelError, cause
from pss_fast.runtime import cuda
from pss_fast.runtime.bound_session import BoundSession
from pss_fast.runtime.sessions import CPU, Provider
from pss_fast.runtime.tensorrt import with_whole_engines
from pss_fast.splitting.model import ENCODER, HALF_ENCODER, SplittingModel

_CPU_SIZES, _GPU_SIZES = (1, 8, 32), (1, 8, 32, 128, 512)
_PEER_SHAPE, _PEER_CPU_SIZE, _PEER_GPU_SIZE = (baseline.SIDE, baseline.SIDE, 3), 2, 32

ProvidersFor = Callable[[int], list[Provider]]

log = logging.getLogger(__name__)


def encoder_rates(model: SplittingModel) -> Iterator[Measure]:
    whole, half = model.folder.path / ENCODER, model.folder.path / HALF_ENCODER
    files = {"int8": whole, "fp16": half} if half.exists() else {"fp32": whole}
    measure = partial(_measures, model.encoder.size[::-1])
    yield from measure("one core", files, lambda _: [CPU], _CPU_SIZES, _peer(CPU, _PEER_CPU_SIZE))
    if model.encoder.network.device == "cuda":
        files.pop("int8", None)  # its operators are the CPU's
        (path,) = files.values()
        peer = cache(partial(_peer, cuda.CUDA, _PEER_GPU_SIZE))
        for name, providers in cuda.gpu_providers(path, cuda.load_cuda()).items():
            try:
                yield from measure(name, files, providers, _GPU_SIZES, peer())
            except (ModelError, OSError) as error:  # too little memory, most often
                log.warning("the encoder is not measured further on %s: %s", name, cause(error))


def _measures(
    shape: tuple[int, ...],
    where: str,
    files: dict[str, Path],
    providers: ProvidersFor,
    sizes: tuple[int, ...],
    peer: float,
) -> Iterator[Measure]:
    for precision, path in files.items():
        for size in sizes:
            rate, name = _rate(path, providers, shape, size), f"{precision}, batches of {size}"
            yield Measure(f"Encoder on {where}", name, RATE, rate, peer, "VGG16 in fp32")


def _peer(provider: Provider, size: int) -> float:
    return _rate(baseline.NETWORK, lambda _: [provider], _PEER_SHAPE, size)


def _rate(path: Path, providers: ProvidersFor, shape: tuple[int, ...], size: int) -> float:
    build = partial(BoundSession, path, providers, shape, [size])
    session = with_whole_engines(build, [providers(size)])
    pictures = np.random.default_rng(0).integers(0, 256, (size, *shape), np.uint8)
    return size / seconds_for(lambda: session.run(pictures), on_gpu=providers(size)[0] != CPU)
