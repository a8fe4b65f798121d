"""Weighs the hashed tokens of a page's text: does it read like a first page, or like a last?"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from pss_fast.splitting.tokens import BUCKETS

_PENALTY = 25.0
# A token of one source only is a name or a template, which says nothing about other paper.
_MIN_SOURCES = 3


def fit_words(
    tokens: NDArray[np.int32], ends: NDArray[np.bool_], sources: NDArray[np.int64]
) -> Tensor:
    """Logistic regression. The sum of a page's rows in the result is its two logits."""
    pairs = np.unique(sources[:, None] * BUCKETS + tokens)
    is_common = np.bincount(pairs % BUCKETS, minlength=BUCKETS) >= _MIN_SOURCES
    is_common[0] = False  # the filling
    kept = is_common[tokens]
    indexes = torch.from_numpy(tokens[kept])
    offsets = torch.from_numpy(np.append(0, kept.sum(1).cumsum()[:-1]).astype(np.int32))
    truth = torch.from_numpy(ends).float()
    # Large sources would drown the small ones.
    importance = torch.from_numpy(np.bincount(sources)[sources] ** -0.5).float()[:, None]
    importance /= importance.mean()

    weights = torch.zeros(BUCKETS, 2, requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [weights], max_iter=60, history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimiser.zero_grad()
        logits = functional.embedding_bag(indexes, weights, offsets, mode="sum")
        errors = functional.binary_cross_entropy_with_logits(
            logits, truth, importance, reduction="sum"
        )
        total = (errors + _PENALTY / 2 * weights.square().sum()) / max(len(truth), 1)
        total.backward()  # type: ignore[no-untyped-call]
        return total.detach()

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return weights.detach()
