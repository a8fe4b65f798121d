"""Holds one piece of paper, compressed until its page is drawn."""

import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pss_fast.pages import Pixels
from pss_fast.shreds.straighten import mean_width

Box = tuple[int, int, int, int]  # left, top, right and bottom


class Origin(NamedTuple):
    """Where a strip lay in a scan of many."""

    file: str
    page: int
    box: Box


@dataclass(frozen=True, slots=True)
class Strip:
    """A straight piece of paper, with its name and its compressed pixels."""

    name: str
    origin: Origin | None
    dpi: float
    width: float  # the mean of its paper's, in pixels
    shape: tuple[int, ...]
    data: bytes = field(repr=False)

    @classmethod
    def of(cls, pixels: Pixels, dpi: float) -> "Strip":
        """Compresses the pixels into a strip that has no name yet."""
        return cls(
            "", None, dpi, mean_width(pixels), pixels.shape, zlib.compress(pixels.tobytes(), 1)
        )

    @property
    def length(self) -> int:
        return self.shape[0]

    def pixels(self) -> Pixels:
        return np.frombuffer(zlib.decompress(self.data), np.uint8).reshape(self.shape)
