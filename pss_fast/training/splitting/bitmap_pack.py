"""Stores the black-and-white pages of one source, so that the reader can run without the PDFs."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast._core import Runs
from pss_fast.files.atomic import whole_file
from pss_fast.pages.bitmap import Bitmap


class PackedBitmap(NamedTuple):
    data: bytes
    width: int
    pixel_width: float

    @classmethod
    def of(cls, ink: NDArray[np.bool_], pixel_width: float) -> "PackedBitmap":
        return cls(zlib.compress(np.packbits(ink, 1).tobytes(), 1), ink.shape[1], pixel_width)

    def unpacked(self) -> Bitmap:
        rows = np.frombuffer(zlib.decompress(self.data), np.uint8)
        runs = Runs.of_bits(rows.reshape(-1, (self.width + 7) // 8), self.width)
        return Bitmap(runs, self.pixel_width)


def save_bitmaps(bitmaps: Sequence[PackedBitmap], path: Path) -> None:
    files, widths, pixel_widths = zip(*bitmaps, strict=True)
    with whole_file(path) as file:
        data, sizes = np.frombuffer(b"".join(files), np.uint8), list(map(len, files))
        np.savez(file, data=data, sizes=sizes, widths=widths, pixel_widths=pixel_widths)


def load_bitmaps(path: Path) -> Iterator[Bitmap]:
    with np.load(path) as arrays:
        files = np.split(arrays["data"], arrays["sizes"].cumsum()[:-1])
        columns = files, arrays["widths"].tolist(), arrays["pixel_widths"].tolist()
    for file, width, pixel_width in zip(*columns, strict=True):
        yield PackedBitmap(file.tobytes(), width, pixel_width).unpacked()
