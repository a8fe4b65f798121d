"""How well predicted starts match true ones: page F1 and Panoptic Quality."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pss_fast.errors import OptionError


class BoundaryScores(NamedTuple):
    accuracy: float
    precision: float
    recall: float
    f1: float
    rq: float  # Recognition Quality: F1 over documents, matched where their IoU is above 0.5
    sq: float  # Segmentation Quality: the mean IoU of those matches
    pq: float  # their product


def start_vector(documents: Iterable[Iterable[int]], page_count: int) -> NDArray[np.bool_]:
    """True on the first page of each document. Pages count from 1."""
    starts = np.zeros(page_count, bool)
    starts[[min(pages) - 1 for pages in documents]] = True
    return starts


def score_boundaries(truth: ArrayLike, predicted: ArrayLike) -> BoundaryScores:
    """Scores one stream from two start vectors. Page 1 counts as a start in both."""
    true, found = np.array(truth, bool), np.array(predicted, bool)
    if true.ndim != 1 or true.shape != found.shape or not true.size:
        raise OptionError(f"start vectors of shapes {true.shape} and {found.shape} do not match")
    true[0] = found[0] = True
    hits, starts = int((true & found).sum()), int(true.sum() + found.sum())

    # Cutting at both sets of starts leaves exactly the overlaps of a true and a found document.
    pieces = np.flatnonzero(true | found)
    overlap = np.diff(pieces, append=len(true))
    iou = overlap / (_document_length(true)[pieces] + _document_length(found)[pieces] - overlap)
    matches = iou[iou > 0.5]
    rq, sq = 2 * len(matches) / starts, float(matches.mean()) if len(matches) else 0.0
    return BoundaryScores(
        accuracy=float((true == found).mean()),
        precision=hits / int(found.sum()),
        recall=hits / int(true.sum()),
        f1=2 * hits / starts,
        rq=rq,
        sq=sq,
        pq=rq * sq,
    )


def mean_scores(streams: Iterable[BoundaryScores]) -> BoundaryScores:
    """Each stream counts once, whatever its length, as in the literature."""
    return BoundaryScores(*np.mean(list(streams), axis=0).tolist())


def _document_length(starts: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each page, the length of its document."""
    document = np.cumsum(starts) - 1
    return np.take(np.bincount(document), document)
