"""Scores predicted starts against true ones: page F1 and Panoptic Quality."""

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
    exact_documents: float  # the share of true documents that were found page for page
    exact_streams: float
    missed_cuts: int
    extra_cuts: int

    def as_json(self) -> dict[str, float]:
        return {name: round(value, 4) for name, value in self._asdict().items()}


def start_vector(documents: Iterable[Iterable[int]], page_count: int) -> NDArray[np.bool_]:
    """Returns a vector that is true on the first page of each document. Pages count from 1."""
    starts, first_pages = np.zeros(page_count, bool), [min(pages) for pages in documents]
    for page in first_pages:
        if not 1 <= page <= page_count:
            raise OptionError(f"there is no page {page} among pages 1 to {page_count}")
        starts[page - 1] = True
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
        exact_documents=int((iou == 1).sum()) / int(true.sum()),
        exact_streams=float((true == found).all()),
        missed_cuts=int(true.sum()) - hits,
        extra_cuts=int(found.sum()) - hits,
    )


def mean_scores(streams: Iterable[BoundaryScores]) -> BoundaryScores:
    """Averages the scores of streams, and sums their wrong cuts.

    Each stream counts once, whatever its length, as in the literature.
    """
    table = np.array(list(streams))
    if not len(table):
        raise OptionError("there are no scores to average")
    missed, extra = table[:, -2:].sum(axis=0).astype(int).tolist()
    return BoundaryScores._make([*table[:, :-2].mean(axis=0).tolist(), missed, extra])


def _document_length(starts: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Returns for each page the length of its document."""
    document = np.cumsum(starts) - 1
    return np.take(np.bincount(document), document)


# The definition of the paper that named it.
_MIN_PAGES, _MIN_STARTS = 11, 4


def entry_problems(truth: ArrayLike, predicted: ArrayLike) -> list[range]:
    """Returns the runs of 11 pages or more, with 4 true starts or more, that are wholly wrong."""
    true = np.asarray(truth, bool)
    edges = np.diff(true != np.asarray(predicted, bool), prepend=False, append=False)
    runs = (range(*pair) for pair in np.flatnonzero(edges).reshape(-1, 2).tolist())
    return [run for run in runs if len(run) >= _MIN_PAGES and true[run].sum() >= _MIN_STARTS]
