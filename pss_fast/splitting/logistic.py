"""Fits a logistic regression in NumPy, for what is learnt from a user's few hundred pages."""

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

_MAX_STEPS, _TOLERANCE = 50, 1e-4


def sigmoid(logits: Doubles) -> Doubles:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def log_losses(logits: Doubles, truth: NDArray[np.bool_]) -> Doubles:
    return np.logaddexp(0, np.where(truth, -logits, logits))


def fit_logistic(
    features: Doubles, truth: NDArray[np.bool_], penalty: float, offsets: Doubles | float = 0.0
) -> Doubles:
    """Fits the weights of `offsets + features @ weights` by Newton's method, with an L2 penalty."""
    if features.shape[1] > len(features):
        # The weights lie in the span of the examples, which is then the smaller space.
        basis, triangle = np.linalg.qr(features.T)
        return np.asarray(basis @ fit_logistic(triangle.T, truth, penalty, offsets))

    def cost(weights: Doubles) -> float:
        losses = log_losses(offsets + features @ weights, truth)
        return float(losses.sum() + penalty * (weights @ weights) / 2)

    weights = np.zeros(features.shape[1])
    for _ in range(_MAX_STEPS):
        found = sigmoid(offsets + features @ weights)
        gradient = features.T @ (found - truth) + penalty * weights
        scaled = features * np.sqrt(found * (1 - found))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + penalty * np.eye(len(weights)), gradient)
        if gradient @ step < _TOLERANCE:
            break
        # A full Newton step overshoots where the offsets are sure and wrong.
        before = cost(weights)
        while cost(weights - step) > before:
            step /= 2
        weights -= step
    return weights
