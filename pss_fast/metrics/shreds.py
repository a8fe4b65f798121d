"""Scores how well strips were sorted into pages and put in order."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Pages = Sequence[Sequence[str]]


class ShredScores(NamedTuple):
    accuracy: float  # the share of strips on the right page
    purity: float  # the mean over pages of the share of their commonest true page
    silhouette: float | None  # of the placed strips; None without vectors or two pages
    neighbour_accuracy: float
    page_count: int
    true_page_count: int
    unplaced: int


def score_shreds(
    pages: Pages, truth: Pages, vectors: Mapping[str, ArrayLike] | None = None
) -> ShredScores:
    """Scores rebuilt pages. Strips that `truth` lacks, such as blank ones, do not count."""
    from scipy.optimize import linear_sum_assignment

    page_of = {strip: number for number, strips in enumerate(truth) for strip in strips}
    pages = [kept for strips in pages if (kept := [s for s in strips if s in page_of])]
    table = np.zeros((len(pages), len(truth)))
    for row, strips in enumerate(pages):
        np.add.at(table[row], [page_of[strip] for strip in strips], 1)
    order = [strip for strips in pages for strip in strips]
    neighbours = {pair for strips in truth for pair in pairwise(strips)}
    firsts, lasts = ({strips[end] for strips in truth if strips} for end in (0, -1))
    right = sum(
        (a, b) in neighbours or (a in lasts and b in firsts and page_of[a] != page_of[b])
        for a, b in pairwise(order)
    )
    silhouette = None
    if vectors is not None and 1 < len(pages) < len(order):
        from sklearn.metrics import silhouette_score

        found = [number for number, strips in enumerate(pages) for _ in strips]
        silhouette = float(silhouette_score(np.array([vectors[s] for s in order]), found))
    return ShredScores(
        float(table[linear_sum_assignment(table, maximize=True)].sum() / len(page_of)),
        float((table.max(1) / table.sum(1)).mean()) if pages else 0.0,
        silhouette,
        right / max(len(page_of) - 1, 1),
        len(pages),
        len(truth),
        len(page_of) - len(order),
    )
