"""Runs the network that reads painted lines, and decodes its answer to symbols."""

import os
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pss_fast import _core
from pss_fast.reading.lines import FRAME, ROWS, Strip
from pss_fast.runtime.models import find_model
from pss_fast.runtime.worker_process import Shared

DEFAULT_MODEL = "read-small-1"
NETWORK = "recogniser.onnx"
_TILE, _OVERLAP = 1024, 24  # columns; the network sees that many to each side of a frame

_Frames = tuple[NDArray[np.int64], NDArray[np.float32]]  # the likeliest classes, and their chances


class Reading(NamedTuple):
    """What is read in one line. The arrays have a number for each symbol."""

    symbols: str
    chances: NDArray[np.float32]
    columns: NDArray[np.int64]  # from the line's start

    @property
    def confidence(self) -> float:
        return sum(self.chances.tolist()) / max(len(self.chances), 1)


class Recogniser(Shared):
    """A model folder for reading, loaded for a device. Threads and workers may share it."""

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_MODEL, device: str = "cpu") -> None:
        folder = find_model(model, "read")
        self.name = folder.name
        with folder.reading_card() as card:  # Class 0 is the blank.
            self._code_points = np.array([0, *map(ord, card["symbols"])], "<u4")
        self.network = folder.network(NETWORK, None, device, gpu_shape=(ROWS, _TILE))

    def read(self, strips: Sequence[Strip]) -> list[Reading]:
        """Reads each line of the strips, by the likeliest class of each frame."""
        on_device = self.network.device == "cuda" and strips
        frames = self._in_tiles(strips) if on_device else map(self._whole, strips)
        pairs = zip(strips, frames, strict=True)
        return [line for strip, found in pairs for line in self._decode(strip, *found)]

    def _whole(self, strip: Strip) -> _Frames:
        outputs = self.network.run_alone(strip.pixels[None])
        return _core.likeliest_classes(outputs["logits"][0, 0], outputs["step"].item())

    def _in_tiles(self, strips: Sequence[Strip]) -> Iterator[_Frames]:
        """Cuts the strips into overlapping tiles of one size, so that they go in one batch."""
        step, tiles = _TILE - 2 * _OVERLAP, []
        for pixels, _ in strips:
            padded = np.pad(pixels, ((0, 0), (_OVERLAP, _OVERLAP + -pixels.shape[1] % step)))
            tiles.append(sliding_window_view(padded, _TILE, 1)[:, ::step].swapaxes(0, 1))
        outputs, inner = self.network.run(np.concatenate(tiles)), _OVERLAP // FRAME
        ends = np.cumsum([len(own) for own in tiles])[:-1]
        parts = (np.split(outputs[name][:, inner:-inner], ends) for name in ("classes", "chances"))
        for (pixels, _), classes, chances in zip(strips, *parts, strict=True):
            count = pixels.shape[1] // FRAME
            yield classes.ravel()[:count], chances.ravel()[:count]

    def _decode(
        self, strip: Strip, classes: NDArray[np.int64], chances: NDArray[np.float32]
    ) -> list[Reading]:
        # A class that repeats is one symbol, which is as sure as its surest frame.
        changes = np.flatnonzero(np.diff(classes, prepend=-1))
        is_symbol = classes[changes] > 0
        frames, chances = changes[is_symbol], np.maximum.reduceat(chances, changes)[is_symbol]
        text = self._code_points[classes[frames]].tobytes().decode("utf-32-le")
        columns = frames * FRAME + FRAME // 2
        firsts = np.searchsorted(columns, strip.starts - strip.starts[0]).tolist()
        return [
            Reading(text[first:end], chances[first:end], columns[first:end] - start)
            for (first, end), start in zip(pairwise(firsts), strip.starts.tolist(), strict=False)
        ]
