"""Rounds an encoder's convolutions to the int8 model's 7 bits, and makes up for it."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

from pss_fast.training.backbone import Conv

Encoder = TypeVar("Encoder", bound=nn.Module)

_LEVELS = 64  # on each side of zero, as ONNX Runtime's quantiser has them


@torch.no_grad()
def with_rounded_weights(encoder: Encoder, batches: Sequence[Tensor]) -> Encoder:
    """Pages are mostly paper, so nearly all of the rounding's error is a shift of each channel."""
    rounded = copy.deepcopy(encoder).eval()
    layers = [layer for layer in rounded.modules() if isinstance(layer, Conv)]
    means: dict[nn.Module, Tensor | float] = defaultdict(float)

    def note(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        means[layer] += inputs[0].mean(0, keepdim=True) / len(batches)

    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    for batch in batches:
        rounded(batch)
    for layer, hook in zip(layers, hooks, strict=True):
        hook.remove()
        weights, before = layer.conv.weight, layer.conv(means[layer])
        step = weights.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / _LEVELS
        weights.copy_((weights / step).round() * step)
        layer.bn.running_mean += (layer.conv(means[layer]) - before).mean((0, 2, 3))
    return rounded
