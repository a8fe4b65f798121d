"""Runs the network that reads painted lines, and decodes its answer to symbols."""

import os
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.reading.lines import FRAME, Strip
from pss_fast.runtime.models import find_model
from pss_fast.runtime.worker_process import Shared

DEFAULT_MODEL = "read-small-1"
NETWORK = "recogniser.onnx"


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
        self.network = folder.network(NETWORK, None, device)

    def read(self, strip: Strip) -> list[Reading]:
        """Reads each line of the strip, by the likeliest class of each frame."""
        outputs = self.network.run(strip.pixels[None])
        classes, chances = outputs["classes"][0], outputs["chances"][0]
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
