"""Learns which words and line shapes mark a first page or a last one."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from pss_fast.splitting.tokens import BUCKETS
from pss_fast.training.common.device import on_device
from pss_fast.training.common.loop import Metrics, run_steps
from pss_fast.training.common.optimisers import Optimisation

_PENALTY = 25.0
# A token of one source only is a name or a template, which says nothing about other paper.
_MIN_SOURCES = 3


def fit_words(
    tokens: NDArray[np.int32],
    ends: NDArray[np.bool_],
    sources: NDArray[np.int64],
    device: torch.device,
) -> Tensor:
    """Fits a logistic regression that tells first and last pages by their hashed tokens.

    The sum of a page's rows in the result is its two logits.
    """
    pairs = np.unique(sources[:, None] * BUCKETS + tokens)
    is_common = np.bincount(pairs % BUCKETS, minlength=BUCKETS) >= _MIN_SOURCES
    is_common[0] = False  # the padding
    kept = is_common[tokens]
    indexes = torch.from_numpy(tokens[kept])
    offsets = torch.from_numpy(np.append(0, kept.sum(1).cumsum()[:-1]).astype(np.int32))
    truth = torch.from_numpy(ends).float()
    # Large sources would drown the small ones.
    importance = torch.from_numpy(np.bincount(sources)[sources] ** -0.5).float()[:, None]
    importance /= importance.mean()

    indexes, offsets, truth, importance = (
        tensor.to(device) for tensor in (indexes, offsets, truth, importance)
    )
    table = nn.EmbeddingBag.from_pretrained(torch.zeros(BUCKETS, 2), freeze=False, mode="sum")

    def forward(_: int) -> Metrics:
        errors = functional.binary_cross_entropy_with_logits(
            table(indexes, offsets), truth, importance, reduction="sum"
        )
        return {"loss": (errors + _PENALTY / 2 * table.weight.square().sum()) / max(len(truth), 1)}

    with on_device(table, device):
        optimiser = torch.optim.LBFGS(
            table.parameters(), max_iter=60, history_size=10, line_search_fn="strong_wolfe"
        )
        # One step of L-BFGS is the whole fit, so there is nothing to resume.
        optimisation = Optimisation([table.weight], [optimiser])
        run_steps("word weights", table, optimisation, forward, 1, checkpoint=None)
    return table.weight.detach()
