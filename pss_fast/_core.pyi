import numpy as np
from numpy.typing import NDArray

def downscale_bits(
    packed: NDArray[np.uint8], box: tuple[int, int, int, int], width: int, height: int
) -> NDArray[np.uint8]:
    """Shrink `box` (left, top, right, bottom) of packed rows to grey. Set bits are ink."""

def decode_g4(
    data: bytes, width: int, height: int, byte_aligned: bool = False
) -> tuple[NDArray[np.uint8], int]:
    """Return packed rows with black as set bits, and how many of them are sound."""

def jpeg_block_means(data: bytes) -> NDArray[np.uint8] | None:
    """The JPEG in grey at an eighth of its size. None for a rarer kind, or a damaged one."""
