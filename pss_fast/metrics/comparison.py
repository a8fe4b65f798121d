"""Compares a stream's found documents with its labelled ones."""

from typing import NamedTuple

import numpy as np

from pss_fast.errors import InputError
from pss_fast.labels import LEFT_OUT, Labels, starts_of
from pss_fast.metrics.boundaries import BoundaryScores, score_boundaries

_MAX_PAGES = 10_000_000


class Comparison(NamedTuple):
    """A stream's scores, and the pages at which it was split wrongly."""

    scores: BoundaryScores
    page_count: int
    missed_at: list[int]  # the pages before which a cut is missing
    extra_at: list[int]
    unreadable_at: list[int]


def compare(truth: Labels, found: Labels) -> Comparison:
    """Scores a split against its labels.

    Blank and separator pages that the labels leave out are not scored.
    """
    page_count = found.page_count or truth.page_count or max(map(max, found.documents))
    if not 0 < page_count <= _MAX_PAGES:
        raise InputError(f"{found.origin}: no stream has {page_count} pages")
    true = truth.by_page(page_count, found.not_content)
    if truth.order != found.order:
        raise InputError(f"{truth.origin} and {found.origin} have their pages in another order")
    kept = np.flatnonzero(true != LEFT_OUT)
    if not len(kept):
        raise InputError(f"{truth.origin} has no documents")
    numbers = np.array(truth.in_order(range(1, page_count + 1)))[kept]
    true_starts = starts_of(true[kept])
    found_starts = starts_of(found.by_page(page_count, truth.not_content)[kept])
    found_starts[0] = True
    missed = numbers[true_starts & ~found_starts]
    extra = numbers[found_starts & ~true_starts]
    scores = score_boundaries(true_starts, found_starts)
    return Comparison(scores, page_count, missed.tolist(), extra.tolist(), sorted(found.unreadable))
