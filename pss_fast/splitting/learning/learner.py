"""Rescores a stream's decisions after each answer, and picks the next question.

The model's error on a decision is taken for a Gaussian process, with a probit likelihood. Each
answer updates it by assumed density filtering. That adds one column to a low-rank factor, so an
answer takes a few milliseconds, and to take it back is to drop that column.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtr, ndtri

from pss_fast.splitting.learning.kernels import Floats, Parts, look_alike
from pss_fast.splitting.logistic import Doubles

Answer = tuple[int, bool]  # a row, and whether a document starts there

# The kernel's terms. They say that errors recur on pages that look alike, on pages that read alike,
# on pages close together, and wherever the model is about as sure.
_LOOK, _SHARPNESS, _TEXT, _NEAR, _NEAR_PAGES, _SURENESS = 10, 4, 2, 1, 30, 1 / 32
_LEAST_CHANCE = 1e-4
_CANDIDATES = 24  # the least certain decisions, of which one is asked
_MOST_ANSWERS = 2000  # Later ones teach nothing more.


class Learner:
    """Holds what the answers so far say about each decision. A decision is a row of the arrays."""

    def __init__(self, chances: Doubles, features: Floats, vector_size: int) -> None:
        chances = chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        self._look, text = Parts.of(features, vector_size)
        logits = np.log(chances / (1 - chances))[:, None]
        self._linear = np.hstack([text * _TEXT**0.5, logits * _SURENESS**0.5], dtype=np.float32)
        self._prior_variance = _LOOK + _NEAR + (self._linear**2).sum(axis=1, dtype=np.float64)
        # So that without answers, each decision has the model's own probability.
        self._mean = ndtri(chances) * np.sqrt(1 + self._prior_variance)
        self._variance = self._prior_variance.copy()
        self._answers: list[Answer] = []
        self._steps: list[float] = []  # of the mean, as multiples of each row of the factor
        self._factor = np.empty((min(len(chances), _MOST_ANSWERS), len(chances)), np.float32)

    def follow(self, answers: Sequence[Answer]) -> None:
        """Makes these the answers, and unlearns any earlier one that is not among them."""
        answers = list(answers[: len(self._factor)])
        while self._answers != answers[: len(self._answers)]:
            self._answers.pop()
            row = self._factor[len(self._answers)].astype(np.float64)
            self._mean -= self._steps.pop() * row
            self._variance += row**2
        for at, starts in answers[len(self._answers) :]:
            step, shrinkage = self._update(np.array([at]), starts)
            self._factor[len(self._answers)] = self._covariances(np.array([at]))[0] * shrinkage**0.5
            row = self._factor[len(self._answers)].astype(np.float64)
            self._steps.append(float(step[0] / shrinkage[0] ** 0.5))
            self._mean += self._steps[-1] * row
            self._variance -= row**2
            self._answers.append((at, starts))

    def chances(self) -> Doubles:
        """Returns each decision's start probability."""
        # The filter is too sure of itself. With half of its gain in precision, it is calibrated.
        variance = (self._variance + self._prior_variance) / 2
        return np.asarray(ndtr(self._mean / np.sqrt(1 + variance)))

    def most_useful(self, is_open: NDArray[np.bool_]) -> int:
        """Returns the open decision whose answer would leave the least doubt about all of them."""
        rows, scores = np.flatnonzero(is_open), self._mean / np.sqrt(1 + self._variance)
        asked = np.abs(scores[rows]).argsort(kind="stable")[:_CANDIDATES]
        covariances, doubt = self._covariances(rows[asked])[:, rows], np.zeros(len(asked))
        for starts in True, False:
            step, shrinkage = self._update(rows[asked], starts)
            mean = self._mean[rows] + step[:, None] * covariances
            variance = self._variance[rows] - shrinkage[:, None] * covariances**2
            chances = ndtr((mean / np.sqrt(1 + variance.clip(0))).astype(np.float32))
            chances[np.arange(len(asked)), asked] = 0
            likelihood = ndtr(scores[rows[asked]] * (1 if starts else -1))
            doubt += likelihood * (chances * (1 - chances)).sum(axis=1)
        return int(rows[asked[doubt.argmin()]])

    def _covariances(self, rows: NDArray[np.intp]) -> Floats:
        """Returns those between these decisions and all, given the answers."""
        distances = np.abs(rows[:, None] - np.arange(len(self._mean)), dtype=np.float32)
        factor = self._factor[: len(self._answers)]
        return np.asarray(
            _LOOK * look_alike(self._look[rows], self._look, _SHARPNESS)
            + _NEAR * np.exp(-distances / _NEAR_PAGES)
            + self._linear[rows] @ self._linear.T
            - factor[:, rows].T @ factor
        )

    def _update(self, rows: NDArray[np.intp], starts: bool) -> tuple[Doubles, Doubles]:
        """Returns how far this answer would move the mean and the variance, per covariance."""
        sign, spread = 1 if starts else -1, np.sqrt(1 + self._variance[rows])
        score = (sign * self._mean[rows] / spread).clip(max=8)  # beyond, the ratio underflows
        ratio = np.exp(-(score**2) / 2 - log_ndtr(score)) / np.sqrt(2 * np.pi)
        return sign * ratio / spread, ratio * (ratio + score) / spread**2
