"""The seam model: an encoder for edges, and a judge of the evidence for each seam."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pss_fast.pages import Pixels
from pss_fast.runtime.models import find_model
from pss_fast.runtime.network import Network
from pss_fast.runtime.sessions import Session
from pss_fast.shreds.bands import BAND, INKED, OUTSIDE, ROWS, edge_bands
from pss_fast.shreds.seams import Floats
from pss_fast.shreds.straighten import outline, paper_of

DEFAULT_MODEL = "shred-small-1"
ENCODER, JUDGE = "encoder.onnx", "judge.onnx"
LINE_ROWS = 4  # for each bit of a layout code

_RIM = 6  # columns
_LEAST_INK = 20  # pixels, which is a full stop


class Edges(NamedTuple):
    """A row for each edge: a strip's left one, and then its right one."""

    fine: NDArray[np.int8]
    scales: Floats  # of `fine`
    coarse: Floats
    upright: Floats  # log odds, and overconfident, that the strip is upright with it on the right
    lines: NDArray[np.bool_]  # the layout code: where the strip has ink, with the edge on the right
    rim_ink: Floats  # rows in which ink comes near the edge
    cut_ink: Floats  # rows in which it is cut through
    raggedness: Floats
    outlines: Floats  # its bumps, at the steps of `lines`
    lengths: Floats  # of the strip, in rows; its view may show less
    widths: Floats  # of the strip, as a share of its length

    @classmethod
    def joined(cls, parts: list["Edges"]) -> "Edges":
        """Empties `parts` as it goes, so that a large pile is not held twice."""
        first: tuple[NDArray[Any], ...] = parts[0]
        whole = [np.empty((2 * len(parts), *values.shape[1:]), values.dtype) for values in first]
        while parts:
            for values, part in zip(whole, parts.pop(), strict=True):
                values[2 * len(parts) :][:2] = part
        return cls(*whole)

    def of_strips(self, strips: NDArray[Any]) -> "Edges":
        return Edges(*(values[(2 * strips[:, None] + [0, 1]).ravel()] for values in self))


def load_encoder(path: Path, device: str) -> Network:
    return Network(path, path, (2, ROWS, BAND), device)


def is_blank(view: Pixels) -> bool:
    return bool((view[..., 0] > INKED).sum() < _LEAST_INK)


def describe_edges(view: Pixels, encoder: Network, length: float = ROWS) -> Edges:
    bands = edge_bands(view)
    outputs = encoder.run(bands)
    scales = np.abs(outputs["fine"]).max((1, 2)) / 127 + 1e-9
    lines = view[..., 0].reshape(ROWS // LINE_ROWS, -1).max(1) > INKED
    ink = bands[:, 0] > INKED
    ends = np.array([outline(paper_of(band.transpose(1, 2, 0)))[1] for band in bands]).astype(int)
    last = np.take_along_axis(ink, (ends[..., None] - [1, 2]).clip(0), 2)
    upright = outputs["upright"][1] - outputs["upright"][0]
    return Edges(
        (outputs["fine"] / scales[:, None, None]).round().astype(np.int8),
        scales,
        outputs["coarse"],
        np.array([-upright, upright]),
        np.array([lines[::-1], lines]),
        ink[..., BAND - OUTSIDE - _RIM :].any(2).sum(1, dtype=np.float32),
        last.any(2).sum(1, dtype=np.float32),
        ends.std(1, dtype=np.float32),
        np.array([_bumps(view[::-1, ::-1]), _bumps(view)], np.float32),
        np.full(2, length, np.float32),
        np.full(2, paper_of(view).sum() / ROWS**2, np.float32),
    )


def _bumps(view: Pixels) -> Floats:
    edge = outline(paper_of(view))[1].reshape(-1, LINE_ROWS).mean(1)
    return np.asarray(ndimage.gaussian_filter1d(edge, 1) - ndimage.gaussian_filter1d(edge, 16))


@dataclass(frozen=True)
class SeamModel:
    name: str
    encoder: Network
    _judge: Session

    @classmethod
    def load(cls, model: str | os.PathLike[str], device: str) -> "SeamModel":
        folder = find_model(model, "unshred")
        with folder.reading_card() as card:
            name = str(card["name"])
        encoder = load_encoder(folder.path / ENCODER, device)
        return cls(name, encoder, Session(folder.path / JUDGE))

    def judge(self, evidence: Floats) -> Floats:
        return self._judge.run(evidence=evidence)["chances"]
