"""Stores the pictures of one source in one small file, which is all that a GPU machine needs."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pss_fast.files.atomic import whole_file
from pss_fast.runtime.workers import Workers

WIDTH, HEIGHT = 192, 256
# Larger than the encoder's picture, so that shrinking it hides the damage of compression.
STORED_WIDTH, STORED_HEIGHT = 288, 384
# What the text layer says about a page. The encoder predicts it, as an auxiliary task.
TRAITS = (
    "numbered_first",
    "numbered_later",
    "numbered_last",
    "begins_mid_sentence",
    "ends_mid_sentence",
    "salutation",
    "heading_fields",
    "title",
    "annex",
    "closing",
)
UNKNOWN = -1
_QUALITY = 30  # about 9 kB a page


@dataclass(frozen=True)
class PicturePack:
    data: NDArray[np.uint8]  # WebP files, end to end
    sizes: NDArray[np.int64]  # of each page's file
    traits: NDArray[np.int8]  # for each page
    lengths: NDArray[np.int64]  # of each document, in pages
    bitonal: NDArray[np.bool_]  # for each document

    @classmethod
    def of(
        cls, files: list[bytes], traits: list[list[int]], lengths: list[int], bitonal: list[bool]
    ) -> "PicturePack":
        data, sizes = np.frombuffer(b"".join(files), np.uint8), [len(file) for file in files]
        return cls(
            data, np.array(sizes), np.array(traits, np.int8), np.array(lengths), np.array(bitonal)
        )

    @classmethod
    def load(cls, path: Path) -> "PicturePack":
        with np.load(path) as arrays:
            return cls(**arrays)

    def save(self, path: Path) -> None:
        with whole_file(path) as file:
            np.savez(file, **{field.name: getattr(self, field.name) for field in fields(self)})

    def documents_by_mode(self, offset: int) -> dict[bool, list[range]]:
        """Returns the grey and the bitonal documents, with pages counted from `offset`."""
        documents: dict[bool, list[range]] = {}
        for length, bitonal in zip(self.lengths.tolist(), self.bitonal.tolist(), strict=True):
            documents.setdefault(bitonal, []).append(range(offset, offset := offset + length))
        return documents

    def pictures(self) -> NDArray[np.uint8]:
        """Returns all pictures at the encoder's size."""
        return np.stack(list(Workers(0).map(_shrink, self.stored_pictures())))

    def stored_pictures(self) -> Iterator[Image.Image]:
        """Yields the pictures at their stored size."""
        for file in np.split(self.data, self.sizes.cumsum()[:-1]):
            yield Image.open(io.BytesIO(file.tobytes())).getchannel(0)


def compress(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "WEBP", quality=_QUALITY, method=2)
    return file.getvalue()


def _shrink(stored: Image.Image) -> NDArray[np.uint8]:
    return np.asarray(stored.resize((WIDTH, HEIGHT), Image.Resampling.HAMMING))
