"""Checks the installation for `pss-fast doctor`. It works even where the libraries are broken."""

import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pss_fast.errors import ModelError, cause
from pss_fast.runtime.machine import CONFLICTING_BUILDS, Machine, this_machine

if TYPE_CHECKING:
    from pss_fast.runtime.network import Device

# The FAISS build for CUDA 13, as ONNX Runtime's is. Its 1.15.0 lets pip pick a cuVS that breaks it.
GPU_BUILDS = {"onnxruntime": "onnxruntime-gpu[cuda,cudnn]", "faiss": "faiss-gpu-cuvs>=1.15.1"}
_CPU_BUILDS = {"onnxruntime": "onnxruntime", "faiss": "faiss-cpu"}
_MIN_CORRELATION = 0.95  # between a page's vectors in int8 and in half precision


@dataclass(frozen=True)
class Finding:
    what: str
    fix: str


@dataclass
class Diagnosis:
    machine: Machine
    providers: list[str] = field(default_factory=list)
    checks: dict[str, str] = field(default_factory=dict)  # what was run, and how it went
    problems: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)

    def check(self, name: str, trial: Callable[[], str], fix: str) -> bool:
        """Runs a trial, and records its result or the problem with its fix. True if it passed."""
        try:
            self.checks[name] = trial()
        except Exception as error:  # A broken library raises anything.
            reason = cause(error).removeprefix("device cuda: ")
            self.checks[name] = "fails"
            self.problems.append(Finding(f"{name}: {reason}", fix))
        return self.checks[name] != "fails"


def diagnose() -> Diagnosis:
    """Lists what is installed, and runs a generated scan on each device."""
    found = Diagnosis(machine := this_machine())
    is_for_gpu = any(
        "gpu" in build for name in CONFLICTING_BUILDS for build in machine.builds_of(name)
    )
    wanted = GPU_BUILDS if is_for_gpu else _CPU_BUILDS
    for name in CONFLICTING_BUILDS:
        if len(builds := machine.builds_of(name)) > 1:
            what = f"{' and '.join(builds)} share one folder, and overwrite each other's files"
            found.problems.append(Finding(what, _reinstall_command(machine, {name: wanted[name]})))

    def runtime() -> str:
        from pss_fast.runtime.sessions import load_runtime

        found.providers = load_runtime().get_available_providers()
        return "loads"

    fixes = {name: _reinstall_command(machine, {name: wanted[name]}) for name in CONFLICTING_BUILDS}
    found.check("FAISS", _try_search, fixes["faiss"])
    if not found.check("ONNX Runtime", runtime, fixes["onnxruntime"]):
        return found
    reinstall = "install pss-fast again, in a new virtual environment"
    if not found.check("Splitting on cpu", lambda: _try_split("cpu"), reinstall):
        return found
    if "CUDAExecutionProvider" in found.providers:
        has_driver = machine.gpu is not None and not _needs_newer_driver()
        driver = "install NVIDIA's driver 580 or later, and give a container the GPU (--gpus all)"
        fix = fixes["onnxruntime"] if has_driver else driver
        found.check("Splitting on cuda", lambda: _try_split("cuda"), fix)
    elif not is_for_gpu:
        what = "this installation runs on the CPU alone, and the device cuda needs the GPU builds"
        found.notes.append(Finding(what, _reinstall_command(machine, GPU_BUILDS)))
    return found


def _reinstall_command(machine: Machine, wanted: dict[str, str]) -> str:
    """Returns the pip commands that replace the installed builds with the wanted ones.

    All the builds are uninstalled first, because removing one takes the others' files along.
    """
    pip = [sys.executable, "-m", "pip"]
    old = [build for name in wanted for build in machine.builds_of(name)]
    steps = []
    if GPU_BUILDS["faiss"] in wanted.values():  # Python 3.11's own pip misreads its pins.
        steps.append([*pip, "install", "-U", "pip"])
    if old:
        steps.append([*pip, "uninstall", "-y", *old])
    steps.append([*pip, "install", *wanted.values()])
    return " && ".join(map(shlex.join, steps))


def _needs_newer_driver() -> bool:
    from pss_fast.runtime.cuda import needed_cuda
    from pss_fast.runtime.driver import find_gpu

    return find_gpu().cuda_major < needed_cuda()


def _try_search() -> str:
    from pss_fast.runtime.neighbours import has_gpu, nearest

    device: Device = "cuda" if has_gpu() else "cpu"
    if nearest([[1, 0], [0, 1]], [[1, 9]], device=device).indexes[0, 0] != 1:
        raise ModelError("it finds the wrong neighbour")
    return f"searches on {device}"


def _try_split(device: "Device") -> str:
    import numpy as np

    from pss_fast import Splitter
    from pss_fast.example import example_stream

    scan, truth = example_stream(documents=2)
    splitter = Splitter(device=device)
    if [document.pages for document in splitter.split(scan).documents] != truth:
        raise ModelError("the example is cut in the wrong places")
    if device == "cpu":
        return "works"
    pairs = zip(*(s.embed(scan).vectors for s in (splitter, Splitter(device="cpu"))), strict=True)
    if not all(np.corrcoef(pair)[0, 1] > _MIN_CORRELATION for pair in pairs):
        raise ModelError("the GPU's vectors are not those of the CPU")
    return f"works ({splitter.device_reason})"
