"""Computes Grad-CAM: a late feature grid, weighted by the gradient of the start logit."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pss_fast.pages import Pixels
from pss_fast.training.splitting.sequence import SplittingNetworks
from pss_fast.training.splitting.vgg16 import Vgg16


def grad_cam(
    network: SplittingNetworks | Vgg16, thumbnail: Pixels
) -> tuple[float | None, NDArray[np.float32]]:
    """Returns the start probability, if there is one, and each cell's part in it from -1 to 1."""
    batch = torch.tensor(thumbnail)[None]
    if isinstance(network, Vgg16):
        outputs, grid = _run(network, network.features[-2], batch)
        score, has_score = outputs[-1].sum(), network.first is not None
        weights = torch.autograd.grad(score, grid)[0].mean((2, 3), keepdim=True)
    else:
        layer = network.encoder.backbone.blocks[2]
        outputs, grid = _run(network.encoder, layer, batch)
        score, has_score = network.scorer.pictures.ends(outputs[0])[0, 0], True
        # Ours weighs a feature by where it stands, so each cell keeps its own gradient. Its
        # features are not zero on empty paper, so they count from there.
        weights = torch.autograd.grad(score, grid)[0]
        grid = grid - _run(network.encoder, layer, torch.full_like(batch, 255))[1]
    heat = (weights * grid).sum(1)[0].detach()
    probability = float(score.detach().sigmoid()) if has_score else None
    return probability, (heat / heat.abs().max().clamp(min=1e-9)).numpy()


def _run(network: nn.Module, layer: nn.Module, batch: Tensor) -> tuple[tuple[Tensor, ...], Tensor]:
    """Runs the network, and returns its outputs and those of one layer."""
    grids: list[Tensor] = []
    with layer.register_forward_hook(lambda _, __, grid: grids.append(grid)):
        return network(batch), grids[0]
