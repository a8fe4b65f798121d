"""Corrects a scorer's logits from labelled examples, by kernel logistic regression.

An example moves only the pages that look like it, so other paper is scored as before. The
exception is a house rule, such as one that every page is a document, which moves all pages.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import ModelError, cause, check_format
from pss_fast.splitting.learning.kernels import Floats, Parts, look_alike
from pss_fast.splitting.logistic import Doubles, fit_logistic, log_losses

_FORMAT = 1
_AMPLITUDE, _SHARPNESS, _JITTER = 10, 10, 0.01
_MOST_EXAMPLES, _ROUNDS = 2000, 4
_ROWS_AT_ONCE = 2048
# Labels show a house rule if this many of them stay wrong without one, and it mends most of those.
_LEAST_WRONG, _LEAST_WRONG_SHARE, _SHARE_LEFT = 8, 0.2, 1 / 3
_FOLDS, _MOST_TO_CROSS_VALIDATE = 5, 500


class Examples(NamedTuple):
    """Labelled decisions, with a row for each printed page."""

    starts: NDArray[np.bool_]
    logits: Doubles  # infinite where the decision is not the scorer's
    features: Floats

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def subset(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Examples":
        return Examples(self.starts[rows], self.logits[rows], self.features[rows])


@dataclass(frozen=True, eq=False)
class Adapter:
    """Some decisions' features, each with the weight by which it moves those that are like it."""

    features: Floats
    weights: Floats
    sharpness: Floats  # of each one's kernel; with 0, it moves every page
    vector_size: int  # of the encoder

    @classmethod
    def fit(cls, examples: Examples, vector_size: int) -> Self:
        """Fits an adapter, whose corrections stay local unless the labels show a house rule."""
        examples = examples.subset(np.isfinite(examples.logits))
        return cls._fit(
            examples, vector_size, 0 if _show_house_rule(examples, vector_size) else _SHARPNESS
        )

    @classmethod
    def _fit(cls, examples: Examples, vector_size: int, sharpness: float) -> Self:
        """Fits the weights. Of very many examples, it keeps those that it would get most wrong."""
        starts, logits, features = examples
        adapter = cls(features[:0], none := np.zeros(0, np.float32), none, vector_size)
        is_kept = np.zeros(len(starts), bool)
        rounds = _ROUNDS if len(starts) > _MOST_EXAMPLES else min(len(starts), 1)
        for _ in range(rounds):
            losses = log_losses(logits + adapter.corrections(features), starts)
            is_kept[np.where(is_kept, 0, -losses).argsort()[: _MOST_EXAMPLES // rounds]] = True
            each = np.full(np.count_nonzero(is_kept), sharpness, np.float32)
            kept = cls(features[is_kept], none, each, vector_size)
            kernel = kept._kernel(kept.features) + _JITTER * np.eye(len(kept.features))
            # The rows of the kernel's root are features whose products are the kernel.
            root = np.linalg.cholesky(kernel).astype(np.float64)
            fitted = fit_logistic(root, starts[is_kept], 1, logits[is_kept])
            weights = np.linalg.solve(root.T, fitted).astype(np.float32)
            adapter = cls(kept.features, weights, each, vector_size)
        return adapter

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path) as stored:
                check_format(stored["format"].item(), _FORMAT, path, ModelError)
                features = stored["features"].astype(np.float32)
                weights, each = (stored[k].reshape(len(features)) for k in ("weights", "sharpness"))
                return cls(features, weights, each, int(stored["vector_size"]))
        except ModelError:
            raise
        except Exception as error:  # NumPy lets through what zipfile and its parser raise.
            raise ModelError(f"{path} cannot be read: {cause(error)}") from error

    def save(self, path: Path) -> None:
        halves, size = self.features.astype(np.float16), self.vector_size
        np.savez(
            path,
            format=_FORMAT,
            features=halves,
            weights=self.weights,
            sharpness=self.sharpness,
            vector_size=size,
        )

    def plus(self, other: "Adapter | None") -> "Adapter":
        """Returns an adapter that makes the corrections of both."""
        if other is None:
            return self
        features = np.vstack([self.features, other.features])
        weights, each = (
            np.append(self.weights, other.weights),
            np.append(self.sharpness, other.sharpness),
        )
        return Adapter(features, weights, each, self.vector_size)

    def corrections(self, features: Floats) -> Floats:
        """Returns what is to be added to each decision's logit."""
        parts = np.split(features, range(_ROWS_AT_ONCE, len(features), _ROWS_AT_ONCE))
        return np.concatenate([self._kernel(part) @ self.weights for part in parts])

    def _kernel(self, features: Floats) -> Floats:
        alike = look_alike(Parts.of(features, self.vector_size).look, self._looks, self.sharpness)
        return np.asarray(_AMPLITUDE * alike * (features @ self.features.T))

    @cached_property
    def _looks(self) -> Floats:
        return Parts.of(self.features, self.vector_size).look


def _show_house_rule(examples: Examples, vector_size: int) -> bool:
    """Whether only corrections that reach all paper explain the labels, in cross-validation."""
    sample = examples.subset(np.arange(len(examples.starts))[-_MOST_TO_CROSS_VALIDATE:])
    folds = np.arange(len(sample.starts)) * _FOLDS // max(len(sample.starts), 1)
    least = max(_LEAST_WRONG, _LEAST_WRONG_SHARE * len(folds))

    def errors(sharpness: float) -> int:
        logits = sample.logits.copy()
        for fold in range(_FOLDS):
            adapter = Adapter._fit(sample.subset(folds != fold), vector_size, sharpness)
            logits[folds == fold] += adapter.corrections(sample.features[folds == fold])
        return int(np.count_nonzero((logits >= 0) != sample.starts))

    if np.count_nonzero((sample.logits >= 0) != sample.starts) < least:
        return False
    return (local := errors(_SHARPNESS)) >= least and errors(0) <= _SHARE_LEFT * local
