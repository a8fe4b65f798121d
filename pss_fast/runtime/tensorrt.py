"""Keeps TensorRT's engines on the disk, and sees to it that only whole ones are loaded.

ONNX Runtime writes an engine in place, never rebuilds one that exists, and locks only against
its own threads. So each folder of engines has a lock, and a checksum that is written last.
"""

import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import xxhash

from pss_fast.errors import ModelError, cause
from pss_fast.runtime.driver import Gpu
from pss_fast.runtime.machine import cache_folder
from pss_fast.runtime.sessions import Provider, load_runtime

TENSORRT = "TensorrtExecutionProvider"
_FOLDER_OPTION = "trt_engine_cache_path"
_REFUSAL = "deserialize"  # in "TensorRT EP could not deserialize engine from cache"

Built = TypeVar("Built")

log = logging.getLogger(__name__)


def tensorrt_provider(network: Path, gpu: Gpu, batch_size: int) -> Provider:
    """Returns the provider for TensorRT, with an engine cache for just these weights.

    An engine takes long to build, and TensorRT would not notice that the weights have changed.
    """
    facts = gpu, batch_size, load_runtime().__version__
    key = xxhash.xxh3_64_hexdigest(network.read_bytes() + repr(facts).encode())
    (cache := cache_folder() / "tensorrt" / key).mkdir(parents=True, exist_ok=True)
    return TENSORRT, {
        "trt_fp16_enable": True,
        "trt_layer_norm_fp32_fallback": True,
        "trt_engine_cache_enable": True,
        _FOLDER_OPTION: str(cache),
    }


def with_whole_engines(
    build: Callable[[], Built], providers: Iterable[Sequence[Provider]]
) -> Built:
    """Calls `build` while no other process uses its engines, after removing the damaged ones.

    `providers` has the providers of each session that `build` opens. It must also run each once,
    since TensorRT may write an engine only then. Without TensorRT, this just calls `build`.
    """
    folders = {
        Path(options[_FOLDER_OPTION])
        for of_session in providers
        for name, options in of_session
        if name == TENSORRT
    }
    with ExitStack() as locks:
        for folder in sorted(folders):  # in one order, or two processes could wait for each other
            locks.enter_context(_locked(folder))
        cached = [folder for folder in folders if _keep_if_whole(folder)]
        try:
            built = build()
        except ModelError as error:
            # Any other failure, such as too little memory, is no reason to spend minutes again.
            if not (cached and _REFUSAL in str(error)):
                raise
            log.warning("building TensorRT's engines again: %s", cause(error))
            for folder in folders:
                _empty(folder)
            built = build()
        for folder in folders:
            with suppress(OSError):  # The sessions work, and the next start builds them again.
                _checksum_file(folder).write_bytes(_checksum(folder))
        return built


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Holds the folder's lock for the block. The system frees it if the process dies."""
    import filelock  # late, since a start on the CPU should not pay for it

    lock = filelock.FileLock(folder.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        log.info("waiting for another process, which is loading or building the same engines")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _keep_if_whole(folder: Path) -> bool:
    """Says whether the engines are as a finished build left them, and else removes them."""
    with suppress(OSError):
        if _checksum_file(folder).read_bytes() == _checksum(folder):
            return True
    if any(folder.iterdir()):
        log.warning("building TensorRT's engine again: %s is unfinished or damaged", folder)
    _empty(folder)
    return False


def _empty(folder: Path) -> None:
    _checksum_file(folder).unlink(missing_ok=True)
    shutil.rmtree(folder)
    folder.mkdir(exist_ok=True)


def _checksum_file(folder: Path) -> Path:
    return folder.with_suffix(".checksum")


def _checksum(folder: Path) -> bytes:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    digests = [(path.name, xxhash.xxh3_64_hexdigest(path.read_bytes())) for path in files]
    return xxhash.xxh3_64_hexdigest(ascii(digests).encode()).encode()
