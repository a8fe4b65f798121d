"""ONNX Runtime sessions."""

import os
import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from pss_fast.errors import ModelError, OptionError, cause

Device = Literal["auto", "cpu", "cuda"]

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


def devices_to_try(device: str) -> list[str]:
    """CUDA can be listed and still fail to load, which only a session shows."""
    if device not in ("auto", "cpu", "cuda"):
        raise OptionError(f"device must be auto, cpu or cuda, not {device!r}")
    is_listed = device != "cpu" and _CUDA in load_runtime().get_available_providers()
    if device == "cuda" and not is_listed:
        raise OptionError("device cuda needs onnxruntime-gpu in place of onnxruntime")
    return ["cuda"] * is_listed + ["cpu"] * (device != "cuda")


def load_runtime() -> Any:
    # Official builds send telemetry unless this is set before the runtime starts.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the caller imported it first
    return onnxruntime


class Session:
    """Runs on the calling thread alone: a thread per batch scales better than one per layer."""

    def __init__(self, path: Path, device: str = "cpu") -> None:
        onnxruntime = load_runtime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # failures come back as exceptions
        self._path = path
        providers = [_CUDA, _CPU] if device == "cuda" else [_CPU]
        try:
            # The runtime prints its troubles with CUDA on standard output, among the results.
            with redirect_stdout(sys.stderr) if device == "cuda" else nullcontext():
                if device == "cuda":
                    onnxruntime.preload_dlls()
                self._session = onnxruntime.InferenceSession(
                    path.read_bytes(), options, providers, enable_fallback=False
                )
        except Exception as error:  # The runtime's exceptions share no other base.
            raise ModelError(f"{path} cannot be loaded on {device}: {cause(error)}") from error
        if providers[0] not in self._session.get_providers():
            raise ModelError("CUDA does not load; onnxruntime-gpu needs CUDA 13 and cuDNN 9")
        self.output_names: list[str] = [output.name for output in self._session.get_outputs()]

    def run(self, **inputs: NDArray[Any]) -> dict[str, NDArray[Any]]:
        try:
            return dict(zip(self.output_names, self._session.run(None, inputs), strict=True))
        except Exception as error:
            raise ModelError(f"{self._path} does not fit its card: {cause(error)}") from error
