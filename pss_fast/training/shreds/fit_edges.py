"""Trains the edge encoder to pick each edge's neighbour out of a batch."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from pss_fast.training.common.loop import keep, resume
from pss_fast.training.common.optimisers import MuonWithAdam
from pss_fast.training.shreds.batches import EdgeBatch
from pss_fast.training.shreds.network import EdgeEncoder, pooled

_RATE = 4e-3
_WINDOWS = 4
_PLAY = 1  # fine steps by which a label may be off
_TRIM = 4  # fine steps at each end of a stretch, which lack context
_CHECKPOINT_STEPS = 100

log = logging.getLogger(__name__)


def fit_edges(
    draw: Callable[[np.random.Generator], EdgeBatch], steps: int, checkpoint: Path
) -> EdgeEncoder:
    torch.manual_seed(0)
    network = EdgeEncoder()
    done = resume(network, checkpoint)
    inner = [p for name, p in network.named_parameters() if p.ndim == 4 and "head" not in name][1:]
    optimiser = MuonWithAdam(network, inner)
    seen = []
    for step in range(done, steps):
        batch = draw(np.random.default_rng(step))
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            fine, coarse, odds = network(torch.from_numpy(batch.bands))
        losses = _losses(fine, coarse, odds, torch.from_numpy(batch.upright), step)
        network.zero_grad()
        losses.sum().backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimiser.step(_RATE * min((step - done + 1) / 50, 1, 1.5 * (1 - step / steps)))
        seen.append(losses.detach())
        if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == steps:
            log.info("step %d: losses %s", step + 1, torch.stack(seen).mean(0).numpy().round(3))
            keep(network, step + 1, checkpoint)
            seen.clear()
    return network.eval()


def _losses(fine: Tensor, coarse: Tensor, odds: Tensor, upright: Tensor, step: int) -> Tensor:
    """Short windows keep the task hard, and make the score a sum of log odds along the seam."""
    count = len(fine)
    partner = (torch.arange(count) + count // 2) % count
    own = torch.eye(count) * 1e4

    def missed(scores: Tensor) -> Tensor:
        chances = (scores - own).log_softmax(-1)
        return -chances[..., torch.arange(count), partner].mean()

    def windows(vectors: Tensor, shift: int) -> Tensor:
        kept = vectors[:, _TRIM + shift : vectors.shape[1] - _TRIM + shift]
        return kept.reshape(count, _WINDOWS, -1).transpose(0, 1)

    facing, here = _facing(fine), windows(fine, 0)
    shifted = torch.stack([here @ windows(facing, s).mT for s in range(-_PLAY, _PLAY + 1)])
    # At work, the coarse grids of two edges are out of step by up to half a step.
    slip = step % 5 - 2
    rough = (
        pooled(coarse[:, 2:-2]),
        _facing(pooled(coarse[:, 2 - slip : coarse.shape[1] - 2 - slip])),
    )
    known = ~upright.isnan()
    return torch.stack(
        [
            missed(shifted.logsumexp(0)),
            0.5 * missed(0.7 * shifted.sum(1).logsumexp(0)),
            0.5 * missed(rough[0].flatten(1) @ rough[1].flatten(1).T),
            0.3 * nn.functional.binary_cross_entropy_with_logits(odds[known] / 8, upright[known]),
        ]
    )


def _facing(vectors: Tensor) -> Tensor:
    """As `shreds.seams.facing`."""
    half = vectors.shape[2] // 2
    return vectors.flip(1).roll(half, 2)
