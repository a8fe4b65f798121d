"""Asks NVIDIA's driver for its GPU."""

import ctypes
import sys
from typing import NamedTuple

from pss_fast.errors import ModelError, cause


class Gpu(NamedTuple):
    name: str
    cuda_version: int  # the newest that the driver runs: 13000 for 13.0

    @property
    def cuda_major(self) -> int:
        return self.cuda_version // 1000


def find_gpu() -> Gpu:
    """Returns the first GPU. It asks the driver, since ONNX Runtime only logs why it gave up."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError as error:
        raise ModelError(f"no NVIDIA driver is installed ({cause(error)})") from error
    version, device, name = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(256)
    if status := (
        driver.cuInit(0)
        or driver.cuDriverGetVersion(ctypes.byref(version))
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
    ):
        text = ctypes.c_char_p()
        driver.cuGetErrorString(status, ctypes.byref(text))
        reason = text.value.decode(errors="replace") if text.value else f"error {status}"
        raise ModelError(f"the NVIDIA driver gives no GPU: {reason}")
    return Gpu(name.value.decode(errors="replace"), version.value)
