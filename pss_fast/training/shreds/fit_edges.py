"""Trains the edge encoder to pick each edge's neighbour out of a batch."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from pss_fast.training.common.device import mixed_precision, on_device
from pss_fast.training.common.loop import Metrics, run_steps
from pss_fast.training.common.optimisers import Optimisation, adamw_and_muon
from pss_fast.training.shreds.batches import EdgeBatch
from pss_fast.training.shreds.network import EdgeEncoder, pooled

_RATE = 4e-3
_WINDOWS = 4
_LABEL_TOLERANCE = 1  # fine steps by which a label may be off
_TRIM = 4  # fine steps at each end of a stretch, which lack context


def fit_edges(
    draw: Callable[[np.random.Generator], EdgeBatch],
    steps: int,
    device: torch.device,
    checkpoint: Path | None = None,
) -> EdgeEncoder:
    torch.manual_seed(0)
    network = EdgeEncoder()

    def forward(step: int) -> Metrics:
        batch = draw(np.random.default_rng(step))
        with mixed_precision(device, on_cpu=True):
            fine, coarse, logits = network(torch.from_numpy(batch.bands).to(device))
        return _losses(fine, coarse, logits, torch.from_numpy(batch.upright).to(device), step)

    def rate_at(step: int) -> float:
        return _RATE * min((step + 1) / 50, 1, 1.5 * (1 - step / steps))

    with on_device(network, device):
        kernels = [
            p for name, p in network.named_parameters() if p.ndim == 4 and "head" not in name
        ]
        optimisers = adamw_and_muon(network, kernels[1:])
        run_steps(
            "edge encoder",
            network,
            Optimisation(list(network.parameters()), optimisers, rate_at, max_norm=5),
            forward,
            steps,
            checkpoint=checkpoint,
            report_every=100,
        )
    return network


def _losses(fine: Tensor, coarse: Tensor, logits: Tensor, upright: Tensor, step: int) -> Metrics:
    """Returns the contrastive losses and the loss for orientation.

    Short windows keep the task hard, and make the score a sum of log odds along the seam.
    """
    count = len(fine)
    rows = torch.arange(count, device=fine.device)
    partner = (rows + count // 2) % count
    own = torch.eye(count, device=fine.device) * 1e4

    def contrastive_loss(scores: Tensor) -> Tensor:
        log_probabilities = (scores - own).log_softmax(-1)
        return -log_probabilities[..., rows, partner].mean()

    def windows(vectors: Tensor, shift: int) -> Tensor:
        kept = vectors[:, _TRIM + shift : vectors.shape[1] - _TRIM + shift]
        return kept.reshape(count, _WINDOWS, -1).transpose(0, 1)

    facing, here = _facing(fine), windows(fine, 0)
    shifted = torch.stack(
        [here @ windows(facing, s).mT for s in range(-_LABEL_TOLERANCE, _LABEL_TOLERANCE + 1)]
    )
    # At work, the coarse grids of two edges are out of step by up to half a step.
    offset = step % 5 - 2
    rough = (
        pooled(coarse[:, 2:-2]),
        _facing(pooled(coarse[:, 2 - offset : coarse.shape[1] - 2 - offset])),
    )
    known = ~upright.isnan()
    binary_loss = nn.functional.binary_cross_entropy_with_logits
    losses = {
        "window": contrastive_loss(shifted.logsumexp(0)),
        "segment": 0.5 * contrastive_loss(0.7 * shifted.sum(1).logsumexp(0)),
        "coarse": 0.5 * contrastive_loss(rough[0].flatten(1) @ rough[1].flatten(1).T),
        "upright": 0.3 * binary_loss(logits[known] / 8, upright[known]),
    }
    return {"loss": torch.stack(list(losses.values())).sum()} | losses


def _facing(vectors: Tensor) -> Tensor:
    """Rearranges an edge's vectors to meet its neighbour's, as assembly does."""
    half = vectors.shape[2] // 2
    return vectors.flip(1).roll(half, 2)
