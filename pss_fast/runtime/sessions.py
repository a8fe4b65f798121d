"""ONNX Runtime sessions."""

import os
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from pss_fast.errors import ModelError, OptionError, cause

Device = Literal["auto", "cpu", "cuda"]


def choose_device(device: str) -> str:
    if device == "cuda":
        raise OptionError("device cuda is not available: this version runs on the CPU only")
    if device not in ("auto", "cpu"):
        raise OptionError(f"device must be auto, cpu or cuda, not {device!r}")
    return "cpu"


def load_runtime() -> Any:
    # Official builds send telemetry unless this is set before the runtime starts.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the caller imported it first
    return onnxruntime


class Session:
    """Runs on the calling thread alone: a thread per batch scales better than one per layer."""

    def __init__(self, path: Path) -> None:
        onnxruntime = load_runtime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # failures come back as exceptions
        self._path = path
        try:
            self._session = onnxruntime.InferenceSession(
                path.read_bytes(), options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # The runtime's exceptions share no other base.
            raise ModelError(f"{path} cannot be loaded: {cause(error)}") from error
        self.output_names: list[str] = [output.name for output in self._session.get_outputs()]

    def run(self, **inputs: NDArray[Any]) -> dict[str, NDArray[Any]]:
        try:
            return dict(zip(self.output_names, self._session.run(None, inputs), strict=True))
        except Exception as error:
            raise ModelError(f"{self._path} does not fit its card: {cause(error)}") from error
