"""Splits a stream from only a vector, or a start score, for each page.

These are the methods of "Using Deep-Learned Vector Representations for Page Stream Segmentation by
Agglomerative Clustering" (2023), and answers to what it left open.
"""

import numbers
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pss_fast import _core
from pss_fast.errors import InputError, OptionError, naming
from pss_fast.runtime.neighbours import as_rows, check_finite, neighbour_distances, unit_vectors
from pss_fast.splitting import starts as decoding
from pss_fast.splitting.logistic import Doubles, fit_logistic, sigmoid

VectorMethod = Literal["classifier", "top-k", "cluster", "switch", "viterbi", "mean-length"]
Linkage = int | Literal["all"]
Examples = tuple[ArrayLike, ArrayLike]  # vectors, and for each whether it starts a document

NEED_SCORES = ("classifier", "top-k")
_PENALTY = 0.01
_CHANGE_WEIGHT = 0.5  # of a gap, against a page's own place among the stream's pages
_POWER_STEPS = 30
_LEAST_SPREAD = 1e-3  # distances that differ by less are all low or all high


class VectorSplit(NamedTuple):
    starts: decoding.Starts
    scores: Doubles  # from 0 to 1: what the method ranks the pages by

    @property
    def documents(self) -> list[list[int]]:
        """The pages of each document, counted from 1."""
        pages = np.arange(1, len(self.starts) + 1)
        return [part.tolist() for part in np.split(pages, np.flatnonzero(self.starts)[1:])]


@dataclass(frozen=True)
class VectorSplitter:
    method: VectorMethod
    linkage: Linkage = 1

    def __post_init__(self) -> None:
        if self.method not in get_args(VectorMethod):
            names = ", ".join(get_args(VectorMethod))
            raise OptionError(f"method {self.method!r} is neither sequence nor one of {names}")
        is_number = isinstance(self.linkage, numbers.Integral) and self.linkage >= 1
        if not is_number and self.linkage != "all":
            raise OptionError(f"linkage must be a number of pages or 'all', not {self.linkage!r}")
        if self.linkage != 1 and self.method != "cluster":
            raise OptionError(f"linkage is for the method cluster, not for {self.method}")

    def split(self, rows: NDArray[Any], scores: Doubles | None, count: int | None) -> VectorSplit:
        """Splits the pages into `count` documents, or into an estimated number.

        `scores` are a start-page classifier's probabilities, if there is one.
        """
        if count is not None:
            decoding.check_count(count, len(rows))
        if self.method in NEED_SCORES:
            if scores is None:
                raise OptionError(
                    f"the method {self.method} needs a start probability for each page, or "
                    "labelled examples to learn them from"
                )
            if count is None and self.method == "classifier":
                return VectorSplit(decoding.by_threshold(scores, 0.5), scores)
            return VectorSplit(decoding.by_count(scores, count or _expected_count(scores)), scores)

        distances = neighbour_distances(rows)
        if count is None:
            count = _estimate_count(distances) if scores is None else _expected_count(scores)
        count, gaps = int(count), _normalised(distances)
        if self.method == "mean-length":
            return _mean_length(len(rows), count)
        if self.method == "viterbi":
            return _viterbi(rows, gaps, count)
        if self.linkage != 1:
            reach = len(rows) if self.linkage == "all" else min(self.linkage, len(rows))
            starts, distances = _core.merge_neighbours(unit_vectors(rows), reach, count)
            return VectorSplit(starts, np.append(1, _normalised(distances)))
        if self.method == "switch":
            gaps = _core.switch_gaps(gaps, count)
        return VectorSplit(_core.cut_chain(gaps, count), np.append(1, gaps.clip(max=1)))


def split_vectors(
    vectors: ArrayLike,
    method: VectorMethod = "cluster",
    *,
    count: int | None = None,
    linkage: Linkage = 1,
    examples: Examples | None = None,
) -> VectorSplit:
    """Splits a stream that is given as a row of numbers for each page.

    A single number for each page is its start probability. With `examples`, a classifier is
    fitted to them and gives those probabilities. Without `count`, the count is estimated.
    """
    splitter, rows = VectorSplitter(method, linkage), as_rows(vectors)
    return splitter.split(rows, start_scores(rows, examples, method), count)


def start_scores(rows: NDArray[Any], examples: Examples | None, method: str) -> Doubles | None:
    """Returns each page's start probability, if `examples` or the rows themselves give one."""
    if examples is not None:
        if not isinstance(examples, tuple | list) or len(examples) != 2:
            raise InputError("examples must be a pair: vectors, and for each whether it is a start")
        return _classify(rows, as_rows(examples[0]), as_rows(examples[1]).ravel())
    if rows.shape[1] > 1:
        return None
    check_finite(rows)
    if method not in (*NEED_SCORES, "mean-length"):
        raise InputError(f"the method {method} needs more than one number for each page")
    if not ((rows >= 0) & (rows <= 1)).all():
        raise InputError("a single number for each page must be a probability, from 0 to 1")
    return rows[:, 0].astype(np.float64)


def _estimate_count(distances: Doubles) -> int:
    """Estimates the number of documents, by dividing the gaps into low and high (Otsu's method)."""
    gaps = np.sort(distances)
    if not len(gaps) or gaps[-1] - gaps[0] < _LEAST_SPREAD:
        return 1 + int((gaps > 0.5).sum())
    low = np.arange(1, len(gaps))
    separation = (gaps.cumsum()[:-1] - low * gaps.mean()) ** 2 / (low * (len(gaps) - low))
    return 1 + len(gaps) - int(low[separation.argmax()])


def _expected_count(scores: Doubles) -> int:
    return 1 + round(float(scores[1:].sum()))


def _normalised(distances: Doubles) -> Doubles:
    spread = np.ptp(distances) if len(distances) else 0
    return (distances - distances.min()) / spread if spread else np.zeros_like(distances)


def _mean_length(pages: int, count: int) -> VectorSplit:
    starts = np.zeros(pages, bool)
    starts[np.arange(count) * pages // count] = True
    return VectorSplit(starts, np.append(1, np.full(pages - 1, (count - 1) / max(pages - 1, 1))))


def _classify(rows: NDArray[Any], known: NDArray[Any], starts: NDArray[Any]) -> Doubles:
    """Fits a logistic regression to the `known` vectors, and returns the rows' probabilities."""
    if known.shape[1] != rows.shape[1] or starts.shape != (len(known),):
        raise InputError(
            f"examples of the shapes {known.shape} and {starts.shape} do not fit vectors of "
            f"length {rows.shape[1]}"
        )
    if set(np.unique(starts).tolist()) != {0, 1}:
        raise InputError("the examples' starts must be 0 or 1, and hold both")
    with naming("examples"):
        check_finite(known)
    check_finite(rows)
    peak = float(np.abs(known).max()) or 1  # first, so that no square overflows
    centre = (known / peak).mean(axis=0, dtype=np.float64)
    scale = np.sqrt(np.square(known / peak - centre).sum(axis=1).mean()) or 1

    def features(vectors: NDArray[Any]) -> Doubles:
        return np.column_stack([(vectors / peak - centre) / scale, np.ones(len(vectors))])

    return sigmoid(features(rows) @ fit_logistic(features(known), starts == 1, _PENALTY))


def _viterbi(rows: NDArray[Any], gaps: Doubles, count: int) -> VectorSplit:
    """Labels each page as a first page or not, by Viterbi decoding.

    Like the switch, it takes a large gap for a change between the two labels. The switch knows only
    the changes, so one mistake turns all that follows into its opposite: the entry problem. Here
    each page's own side of the stream's main axis counts too.
    """
    if not gaps.any():
        return _mean_length(len(rows), count)
    change = _CHANGE_WEIGHT * (gaps - (gaps.mean() + 0.5) / 2) / gaps.std()
    axis = _main_axis(unit_vectors(rows))

    def decode(side: Doubles) -> tuple[float, VectorSplit]:
        # Exactly `count` pages lie above the middle.
        ranked = np.sort(side)[::-1]
        start = side - ranked[count - 1 : count + 1].mean()
        anchored = np.append(np.abs(change[0]) + 1, start[1:])  # page 1 is a start
        margins = _core.start_margins(anchored, change)
        starts = decoding.by_count(margins, count)
        fit = change[starts[1:] != starts[:-1]].sum() + side[starts].sum()
        return float(fit), VectorSplit(starts, sigmoid(margins))

    # Nothing says at which end of the axis the first pages lie.
    return max(decode(axis), decode(-axis), key=lambda result: result[0])[1]


def _main_axis(units: NDArray[np.float32]) -> Doubles:
    """Returns each page's place along the first principal component, in standard deviations."""
    centred = units - units.mean(axis=0)
    places = centred @ centred[np.square(centred).sum(axis=1).argmax()]
    for _ in range(_POWER_STEPS):
        places = centred @ (places / (np.abs(places).max() or 1) @ centred)
    return np.asarray(places / (places.std() or 1), np.float64)
