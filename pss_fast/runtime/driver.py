"""Asks NVIDIA's driver for its GPU."""

import ctypes
import os
import sys
from collections.abc import Iterable
from typing import NamedTuple

from pss_fast.errors import ModelError, cause

# For builds of one's own, and for wheels newer than the lists of cards in this package.
ANY_GPU = "PSS_FAST_ANY_GPU"
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76  # in CUdevice_attribute

Capability = tuple[int, int]


class Gpu(NamedTuple):
    name: str
    cuda_version: int  # the newest that the driver runs: 13000 for 13.0
    capability: Capability  # the compute capability: (8, 6) for sm_86

    @property
    def cuda_major(self) -> int:
        return self.cuda_version // 1000

    def __str__(self) -> str:
        return f"{self.name} (compute capability {self.capability[0]}.{self.capability[1]})"

    def runs_code_for(self, targets: Iterable[Capability]) -> bool:
        """Says whether it runs machine code that was compiled for these compute capabilities.

        Such code also runs on the later minor versions of its major version, and on no others.
        """
        if os.environ.get(ANY_GPU) == "1":
            return True
        major, minor = self.capability
        return any(target[0] == major and target[1] <= minor for target in targets)


def find_gpu() -> Gpu:
    """Returns the first GPU. It asks the driver, since ONNX Runtime only logs why it gave up."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError as error:
        raise ModelError(f"no NVIDIA driver is installed ({cause(error)})") from error
    version, device, name = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(256)
    major, minor = ctypes.c_int(), ctypes.c_int()
    if status := (
        driver.cuInit(0)
        or driver.cuDriverGetVersion(ctypes.byref(version))
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device)
    ):
        text = ctypes.c_char_p()
        driver.cuGetErrorString(status, ctypes.byref(text))
        reason = text.value.decode(errors="replace") if text.value else f"error {status}"
        raise ModelError(f"the NVIDIA driver gives no GPU: {reason}")
    return Gpu(name.value.decode(errors="replace"), version.value, (major.value, minor.value))
