"""Detects barcodes in a thumbnail with a tiny network, as the cheap test for separator sheets.

It cannot read them. It says which few pages, and which part of each, are worth decoding larger.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pss_fast.pages.page import WHOLE, Pixels, Size, Window
from pss_fast.runtime.models import BUNDLED, find_model
from pss_fast.runtime.worker_process import Shared

NAME, JOB, NETWORK = "code-finder-1", "find-codes", "finder.onnx"
SIZE, CELL = Size(192, 256), 16
_DARKEST_PAPER, _PALE_PAPER = 50, 180
# Shares of the page that have print, apart from codes. A sheet's instructions stay under the
# second, and a letter goes over it.
_LITTLE_PRINT, MUCH_PRINT = 0.05, 0.33

Cells = NDArray[np.bool_]


class Detection(NamedTuple):
    """The parts of a page that may hold a code."""

    windows: list[Window]
    has_much_print: bool
    is_likely: bool  # to be a separator sheet, and so worth every effort


class CodeFinder(Shared):
    """The bundled network that marks the cells of a thumbnail that may hold a code."""

    def __init__(self, device: str = "cpu") -> None:
        folder = find_model(BUNDLED / NAME, JOB)
        thresholds = folder.card["thresholds"]
        self._possible, self._likely = (
            math.log(thresholds[name] / (1 - thresholds[name])) for name in ("possible", "likely")
        )
        self._network = folder.network(NETWORK, SIZE[::-1], device)

    def find(self, thumbnails: Sequence[Pixels]) -> list[Detection | None]:
        """Returns where each thumbnail may have a code; None if it is not worth a search."""
        batch = np.stack([_fitted(thumbnail) for thumbnail in thumbnails])
        logits = self._network.run(batch)["logits"]
        detections: list[Detection | None] = [None] * len(batch)
        for page in np.flatnonzero(logits.max((1, 2)) > self._possible):
            cells = logits[page] > self._possible
            share, is_clear = printed_share(batch[page], cells), logits[page].max() > self._likely
            # A full page is never left out, so there a missed code costs less than the look.
            if is_clear or share < MUCH_PRINT:
                # On a bare sheet, the finder may have seen only a part of the code.
                parts = _windows(cells)
                if is_clear and share < _LITTLE_PRINT:
                    parts.append(WHOLE)
                detections[page] = Detection(
                    parts, share >= MUCH_PRINT, is_clear and share < MUCH_PRINT
                )
        return detections


def printed_share(thumbnail: Pixels, codes: Cells | None = None) -> float:
    """Returns the share of the page that has print, without the cells in `codes`."""
    side = CELL // 2
    blocks = _fitted(thumbnail).reshape(SIZE.height // side, side, -1, side)
    has_print = blocks.max((1, 3)) - blocks.min((1, 3)) > 50
    if codes is not None:
        has_print &= ~codes.repeat(2, 0).repeat(2, 1)
    return float(has_print.mean())


def _fitted(thumbnail: Pixels) -> Pixels:
    """Brings a thumbnail to the finder's size, and lightens dark paper, such as red."""
    if thumbnail.shape != SIZE[::-1]:
        thumbnail = np.asarray(Image.fromarray(thumbnail).resize(SIZE, Image.Resampling.HAMMING))
    sample = np.sort(thumbnail[CELL::CELL, CELL::CELL], axis=None)
    if _DARKEST_PAPER <= (paper := int(sample[len(sample) * 3 // 4])) < _PALE_PAPER:
        return (thumbnail * np.float32(255 / paper)).clip(max=255).astype(np.uint8)
    return thumbnail


def _windows(cells: Cells) -> list[Window]:
    """Returns a part of the page around each group of cells, with room for a quiet zone."""
    boxes: list[NDArray[np.int64]] = []
    for cell in np.argwhere(cells):
        box = np.array([cell - 1, cell + 2])
        touching = [((other[0] <= box[1]) & (box[0] <= other[1])).all() for other in boxes]
        group = np.array([box, *(b for b, touches in zip(boxes, touching, strict=True) if touches)])
        boxes = [b for b, touches in zip(boxes, touching, strict=True) if not touches]
        boxes.append(np.array([group[:, 0].min(0), group[:, 1].max(0)]))
    return [Window(*(box / cells.shape).clip(0, 1)[:, ::-1].ravel().tolist()) for box in boxes]
