"""Loads CUDA and TensorRT, and says why if they do not load."""

import ctypes
import functools
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from importlib.util import find_spec
from pathlib import Path

from pss_fast.errors import ModelError, cause
from pss_fast.runtime.driver import Gpu, find_gpu
from pss_fast.runtime.forks import forbid_forks
from pss_fast.runtime.sessions import CPU, Provider, load_runtime
from pss_fast.runtime.tensorrt import TENSORRT, tensorrt_provider

# An exhaustive search of each convolution's algorithms would take seconds for each batch size.
CUDA: Provider = "CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC"}

# The wheels for CUDA 13 have machine code for these, and no PTX that a driver could compile.
_WHEEL_CUDA, _WHEEL_TARGETS = 13, ((7, 5), (8, 0), (9, 0), (12, 0))
_IS_WINDOWS = sys.platform == "win32"
_TENSORRT_LIBRARIES = (
    ("nvinfer_10.dll", "nvonnxparser_10.dll")
    if _IS_WINDOWS
    else ("libnvinfer.so.10", "libnvonnxparser.so.10")
)


def is_gpu_build() -> bool:
    return CUDA[0] in load_runtime().get_available_providers()


def needed_cuda() -> int:
    return int(load_runtime().cuda_version.partition(".")[0] or 0)


def has_code_for(gpu: Gpu) -> bool:
    """Says whether ONNX Runtime's GPU build, the installed one or today's, can run on this card.

    Builds for an earlier CUDA have code for other cards, so there only a run can tell.
    """
    return 0 < needed_cuda() < _WHEEL_CUDA or gpu.runs_code_for(_WHEEL_TARGETS)


def load_cuda() -> Gpu:
    """Loads the CUDA libraries and returns the GPU, or raises `ModelError` with the cause."""
    if not is_gpu_build():
        raise ModelError("this ONNX Runtime is a build for the CPU alone")
    gpu, needed = find_gpu(), needed_cuda()
    if not has_code_for(gpu):  # first, since a newer driver would not help
        raise ModelError(
            f"ONNX Runtime has no code for {gpu}; it needs compute capability 7.5 to 9.0, or 12"
        )
    if gpu.cuda_major < needed:
        raise ModelError(
            f"the NVIDIA driver runs CUDA {gpu.cuda_major}, and ONNX Runtime needs "
            f"{needed}; update the driver"
        )
    forbid_forks()
    _preload()
    libraries = () if _IS_WINDOWS else (f"libcudart.so.{needed}", f"libcublas.so.{needed}")
    for library in (*libraries, "cudnn64_9.dll" if _IS_WINDOWS else "libcudnn.so.9"):
        try:
            ctypes.CDLL(library)
        except OSError as error:
            raise ModelError(f"a CUDA library does not load ({cause(error)})") from error
    return gpu


@functools.cache
def _preload() -> None:
    with redirect_stdout(sys.stderr):  # or its troubles would stand among the results
        load_runtime().preload_dlls()


def has_tensorrt() -> bool:
    """Says whether TensorRT's libraries load, from its Python package or from the system."""
    package = find_spec("tensorrt_libs")
    for folder in [*((package and package.submodule_search_locations) or ()), ""]:
        with suppress(OSError):
            for library in _TENSORRT_LIBRARIES:
                ctypes.CDLL(str(Path(folder, library)))
            return TENSORRT in load_runtime().get_available_providers()
    return False


def _tensorrt(network: Path, gpu: Gpu, batch_size: int) -> list[Provider]:
    return [tensorrt_provider(network, gpu, batch_size), CUDA, CPU]


def gpu_providers(network: Path, gpu: Gpu) -> dict[str, Callable[[int], list[Provider]]]:
    """Returns each way to run the network, the fastest first, as providers for a batch size."""
    fastest = {"TensorRT": functools.partial(_tensorrt, network, gpu)} if has_tensorrt() else {}
    return {**fastest, "CUDA": lambda _: [CUDA, CPU]}
