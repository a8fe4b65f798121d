"""Packs flags, such as a strip's inked lines, into 64-bit words for the popcount kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint64]


def packed(flags: NDArray[Any]) -> Codes:
    """Packs the last axis into words. The spare bits are 0."""
    padding = [(0, 0)] * (flags.ndim - 1) + [(0, -flags.shape[-1] % 64)]
    bits = np.packbits(np.pad(flags.astype(bool), padding), axis=-1, bitorder="little")
    return np.ascontiguousarray(bits).view("<u8")
