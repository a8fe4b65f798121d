"""Checks the installation for `pss-fast doctor`. It works even where the libraries are broken."""

import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pss_fast.errors import ModelError, cause
from pss_fast.runtime.driver import ANY_GPU, find_gpu
from pss_fast.runtime.machine import CONFLICTING_BUILDS, Machine, this_machine

if TYPE_CHECKING:
    from pss_fast.runtime.network import Device

# The FAISS build for CUDA 13, as ONNX Runtime's is. Its 1.15.0 lets pip pick a cuVS that breaks it.
GPU_BUILDS = {"onnxruntime": "onnxruntime-gpu[cuda,cudnn]", "faiss": "faiss-gpu-cuvs>=1.15.1"}
_CPU_BUILDS = {"onnxruntime": "onnxruntime", "faiss": "faiss-cpu"}
_MIN_CORRELATION = 0.95  # between a page's vectors in int8 and in half precision
_SEARCH_SECONDS = 120  # A driver may first have to compile FAISS's kernels.
_SEARCH = "import sys; from pss_fast.service.doctor import _search; _search(sys.argv[1])"
_ON_GPU_BUILD = "searches on cpu, with a GPU build"
_NEW_DRIVER = "install NVIDIA's driver 580 or later, and give a container the GPU (--gpus all)"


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
    found.check("FAISS", lambda: _search_in_child("cpu"), fixes["faiss"])
    if machine.gpu and found.checks["FAISS"] == _ON_GPU_BUILD:
        found.check("FAISS on cuda", lambda: _search_in_child("cuda"), _fix_for_search(machine))
    if not found.check("ONNX Runtime", runtime, fixes["onnxruntime"]):
        return found
    reinstall = "install pss-fast again, in a new virtual environment"
    if not found.check("Splitting on cpu", lambda: _try_split("cpu"), reinstall):
        return found
    if "CUDAExecutionProvider" in found.providers:
        fix = _fix_for_cuda(machine, fixes["onnxruntime"])
        found.check("Splitting on cuda", lambda: _try_split("cuda"), fix)
    elif not is_for_gpu:
        found.notes.append(_note_on_cpu_builds(machine))
    return found


def _fix_for_search(machine: Machine) -> str:
    """Returns what to do if FAISS searches on the CPU and fails on the GPU."""
    from pss_fast.runtime.neighbours import needs_newer_driver

    cpu_build = _reinstall_command(machine, {"faiss": _CPU_BUILDS["faiss"]})
    if needs_newer_driver(find_gpu()):
        return f"install an NVIDIA driver for CUDA 13.2 or later, or search on the CPU: {cpu_build}"
    return f"search on the CPU, which slows only very large searches: {cpu_build}"


def _fix_for_cuda(machine: Machine, reinstall: str) -> str:
    """Returns what to do if ONNX Runtime lists CUDA and cannot split with it."""
    from pss_fast.runtime.cuda import has_code_for, needed_cuda

    if machine.gpu is None:
        return _NEW_DRIVER
    if not has_code_for(gpu := find_gpu()):
        return (
            "choose another card with CUDA_VISIBLE_DEVICES, or build ONNX Runtime for this one and "
            f"set {ANY_GPU}=1, or run on the CPU: {_reinstall_command(machine, _CPU_BUILDS)}"
        )
    return _NEW_DRIVER if gpu.cuda_major < needed_cuda() else reinstall


def _note_on_cpu_builds(machine: Machine) -> Finding:
    from pss_fast.runtime.cuda import has_code_for

    what = "this installation runs on the CPU alone, and the device cuda needs the GPU builds"
    install = _reinstall_command(machine, GPU_BUILDS)
    if machine.gpu and not has_code_for(gpu := find_gpu()):
        return Finding(f"{what}, which have no code for {gpu}", f"with another card, {install}")
    return Finding(what, install)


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


def _search_in_child(device: "Device") -> str:
    """Runs `_search` in a process of its own, since FAISS aborts where others raise an error."""
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-c", _SEARCH, device],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},  # for the same packages
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_SEARCH_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ModelError(f"the search hangs, and was stopped after {_SEARCH_SECONDS} s") from None
    if not child.returncode:
        return _last_line(child.stdout)
    said = _last_line(child.stderr)
    if child.returncode == 1 and said:
        raise ModelError(said)
    how = signal.strsignal(-child.returncode) if child.returncode < 0 else None
    crash = f"the search ends its process ({how or f'exit code {child.returncode}'})"
    raise ModelError(f"{crash}: {said}" if said else crash)


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def _search(device: "Device") -> None:
    """Searches with FAISS and prints how it went, or exits with the cause. The child runs this."""
    try:
        from pss_fast.runtime.neighbours import is_gpu_build, nearest

        if nearest([[1, 0], [0, 1]], [[1, 9]], device=device).indexes[0, 0] != 1:
            raise ModelError("it finds the wrong neighbour")
    except Exception as error:  # A broken library raises anything.
        sys.exit(cause(error))
    result = _ON_GPU_BUILD if device == "cpu" and is_gpu_build() else f"searches on {device}"
    sys.stdout.write(f"\n{result}\n")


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
