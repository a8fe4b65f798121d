"""Opens and runs ONNX Runtime sessions."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from pss_fast.errors import ModelError, cause
from pss_fast.runtime.forks import PerProcess

Outputs = dict[str, NDArray[Any]]
Provider = tuple[str, dict[str, Any]]  # its name and its options

LARGE_WEIGHTS = ".weights"
_MOST_BYTES_TO_COPY = 50_000_000
CPU: Provider = "CPUExecutionProvider", {}


def is_large(path: Path) -> bool:
    """Says whether a network is too large for each worker to have its own copy."""
    return path.with_suffix(LARGE_WEIGHTS).exists() or path.stat().st_size > _MOST_BYTES_TO_COPY


def load_runtime() -> Any:
    """Imports ONNX Runtime, with its telemetry off."""
    # Official builds send telemetry unless this is set before the runtime starts.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # in case the caller imported it first
    except (ImportError, AttributeError) as error:  # what is left when one of two builds is removed
        raise ModelError(f"ONNX Runtime is broken: {cause(error)}", hint="doctor") from error
    return onnxruntime


def open_session(
    path: Path,
    providers: Sequence[Provider],
    pages: int | None = None,
    *,
    optimise: bool = True,
    content: bytes | None = None,
) -> Any:
    """Opens the ONNX file at `path`, or `content` if that has been read from it already.

    The session runs on the calling thread alone, since a thread for each batch scales better than
    a thread for each layer. `pages` fixes the size of its batches.
    """
    onnxruntime = load_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # failures come back as exceptions
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if pages:
        options.add_free_dimension_override_by_name("pages", pages)
    wanted = providers[0][0]
    try:
        # Weights of over 2 GB lie beside the graph, and are found by its path.
        model = (
            str(path) if path.with_suffix(LARGE_WEIGHTS).exists() else content or path.read_bytes()
        )
        session = onnxruntime.InferenceSession(
            model, options, list(providers), enable_fallback=False
        )
    except Exception as error:  # The runtime's exceptions share no other base.
        raise ModelError(f"{path} cannot be loaded by {wanted}: {cause(error)}") from error
    if wanted not in session.get_providers():  # listed, but its libraries did not load
        raise ModelError(f"{wanted} does not load; ONNX Runtime has logged why")
    return session


@contextmanager
def running(path: Path) -> Iterator[None]:
    """Turns a failure of the runtime in the block into a `ModelError`."""
    try:
        yield
    except Exception as error:
        raise ModelError(f"{path} does not fit its card or its device: {cause(error)}") from error


class Session:
    """An ONNX session for inputs of any size. Threads may share it, and it can be pickled."""

    def __init__(
        self, path: Path, providers: Sequence[Provider] = (CPU,), *, optimise: bool = True
    ) -> None:
        self._path, content = path, None
        # Kept, so that a worker that starts later gets these weights even if the file has changed.
        with suppress(OSError):  # Opening the session reports it.
            content = None if is_large(path) else path.read_bytes()
        self._session = PerProcess(
            partial(open_session, path.absolute(), providers, optimise=optimise, content=content)
        )
        session = self._session.get()
        self.output_names: list[str] = [output.name for output in session.get_outputs()]
        # A side that may have any length has a name in place of a number.
        self.input_shapes: dict[str, list[Any]] = {i.name: i.shape for i in session.get_inputs()}

    def run(self, **inputs: NDArray[Any]) -> Outputs:
        session = self._session.get()
        with running(self._path):
            return dict(zip(self.output_names, session.run(None, inputs), strict=True))
