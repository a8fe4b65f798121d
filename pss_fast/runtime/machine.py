"""Describes this machine's hardware and installed packages, without loading those packages."""

import os
import platform
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pss_fast import __version__, _core
from pss_fast.errors import ModelError
from pss_fast.runtime.cores import core_count
from pss_fast.runtime.driver import find_gpu

# The builds of each of these install into one folder, and overwrite each other's files.
CONFLICTING_BUILDS = ("onnxruntime", "faiss")
_OTHERS = (
    "numba numpy pikepdf pillow pypdfium2 scikit-learn zxing-cpp fastapi uvicorn rapidocr ray "
    "torch nvidia-cuda-runtime nvidia-cudnn-cu13 tensorrt-cu13-libs"
)
_NO_BUILDS = ("onnxruntime-extensions", "onnxruntime-genai", "onnxruntime-tools", "onnxruntime-ep")


@dataclass(frozen=True)
class Machine:
    system: str
    python: str
    processor: str
    cores: int
    vector_instructions: list[str]
    gpu: str | None
    versions: dict[str, str]

    def __str__(self) -> str:
        instructions = ", ".join(self.vector_instructions) or "no known vector instructions"
        return f"{self.cores} cores of {self.processor} ({instructions}), Python {self.python}"

    def builds_of(self, package: str) -> list[str]:
        return [name for name in self.versions if name.partition("-")[0] == package]


def this_machine() -> Machine:
    processor, gpu = platform.processor() or platform.machine(), None
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    with suppress(ModelError):
        found = find_gpu()
        gpu = f"{found}, driver for CUDA {found.cuda_major}"
    return Machine(
        platform.platform(),
        platform.python_version(),
        processor,
        core_count(),
        _core.vector_instructions(),
        gpu,
        {"pss-fast": __version__} | _versions(),
    )


def _versions() -> dict[str, str]:
    from importlib import metadata  # only now, since it would delay every split

    found: dict[str, str] = {}
    for distribution in metadata.distributions():
        name = (distribution.metadata["Name"] or "").lower().replace("_", "-")
        is_build = name.partition("-")[0] in CONFLICTING_BUILDS and not name.startswith(_NO_BUILDS)
        if is_build or name in _OTHERS.split():
            found.setdefault(name, distribution.version)
    return dict(sorted(found.items()))


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "pss-fast"
