"""Takes the channels out of an encoder that cost the most time for what they add to its vectors.

A channel that the others can predict is cheap to lose, since the next convolution is refitted to
them by least squares.
"""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pss_fast.training.common.backbone import Bottleneck, Conv
from pss_fast.training.splitting.networks import PageEncoder

_STEP = 16  # ONNX Runtime's int8 kernels work on so many channels at once
# Nanoseconds on one core with AVX2: for a product, for one in a depthwise layer, for an output.
_PRODUCT, _DEPTHWISE_PRODUCT, _OUTPUT = 0.012, 0.06, 0.3
_PLACES_PER_PAGE = 192
_RIDGE = 1e-5  # a dead channel would leave no inverse


@dataclass(eq=False)
class _Site:
    """Channels that nothing reads but one convolution."""

    makers: list[Conv]
    reader: Conv
    nanoseconds: float = 0  # for each channel
    moments: Any = 0  # of the reader's patches, with a 1 after each
    sensitivity: Any = 0  # of the vectors to the reader's outputs

    @property
    def channels(self) -> int:
        return int(self.reader.conv.weight.shape[1])


def slimmed(encoder: PageEncoder, batches: Iterable[Tensor], nanoseconds: float) -> PageEncoder:
    """A copy that takes about so much less time for a page."""
    slim = copy.deepcopy(encoder).eval()
    sites = list(_sites(slim))
    _observe(slim, sites, batches)
    plans = {site: list(_removals(site)) for site in sites}
    chosen: dict[_Site, tuple[Tensor, Tensor]] = {}
    while nanoseconds > 0 and any(plans.values()):
        site = min((s for s in sites if plans[s]), key=lambda s: plans[s][0][0] / s.nanoseconds)
        chosen[site] = plans[site].pop(0)[1:]
        nanoseconds -= _STEP * site.nanoseconds
    # All the refits first, because one site's reader is the next one's maker.
    for site, (_, weights) in chosen.items():
        conv = site.reader.conv
        conv.weight = nn.Parameter(
            weights[:, :-1].float().reshape(len(weights), -1, *conv.kernel_size)
        )
        site.reader.bn.running_mean -= weights[:, -1].float()  # type: ignore[operator]
    for site, (kept, _) in chosen.items():
        for maker in site.makers:
            _keep_outputs(maker, kept)
    return slim


def _sites(encoder: PageEncoder) -> Iterator[_Site]:
    layers = [encoder.backbone.stem, *(b for stage in encoder.backbone.blocks for b in stage)]  # type: ignore[attr-defined]
    for before, layer in pairwise(layers):
        if isinstance(layer, Bottleneck):
            makers = [part for part in (layer.pw_exp, layer.dw_mid) if isinstance(part, Conv)]
            yield _Site(makers, layer.pw_proj)
        else:
            yield _Site([before], layer)


def _observe(encoder: PageEncoder, sites: list[_Site], batches: Iterable[Tensor]) -> None:
    seen: dict[nn.Module, tuple[Tensor, Tensor]] = {}
    hooks = [
        layer.register_forward_hook(lambda conv, x, y: seen.update({conv: (x[0].detach(), y)}))
        for layer in encoder.requires_grad_().modules()
        if isinstance(layer, nn.Conv2d)
    ]
    for batch in batches:
        vectors = encoder(batch)[0]
        outputs = [seen[site.reader.conv][1] for site in sites]
        slopes = torch.autograd.grad(vectors, outputs, torch.randn_like(vectors))
        for site, slope in zip(sites, slopes, strict=True):
            conv: Any = site.reader.conv
            patches = functional.unfold(
                seen[conv][0], conv.kernel_size, 1, conv.padding, conv.stride
            )
            places = torch.randperm(patches.shape[2])[:_PLACES_PER_PAGE]
            rows = functional.pad(patches[..., places].mT.flatten(0, 1), (0, 1), value=1).double()
            site.moments += rows.T @ rows / len(places)
            site.sensitivity += torch.einsum("nayx,nbyx->ab", slope, slope).double()
    for site in sites:
        reader = site.reader.conv
        site.nanoseconds = _PRODUCT * seen[reader][1][0].numel() * reader.weight[0, 0].numel()
        for conv in (maker.conv for maker in site.makers):
            price = _DEPTHWISE_PRODUCT if conv.groups > 1 else _PRODUCT
            site.nanoseconds += seen[conv][1][0, 0].numel() * (
                _OUTPUT + price * conv.weight[0].numel()
            )
    for hook in hooks:
        hook.remove()


def _removals(site: _Site) -> Iterator[tuple[float, Tensor, Tensor]]:
    """For each step: its error, the channels that stay, and the reader's weights and bias."""
    weights = functional.pad(site.reader.conv.weight.detach().flatten(1), (0, 1)).double()
    taps = (weights.shape[1] - 1) // site.channels
    ridge = _RIDGE * site.moments.diagonal().mean() * torch.eye(len(site.moments))
    inverse = torch.linalg.inv(site.moments + ridge)
    columns, error = torch.arange(site.channels * taps).view(-1, taps), 0.0
    while len(columns) > max(_STEP, site.channels // 4):
        blocks = torch.linalg.inv(inverse[columns[:, :, None], columns[:, None]])
        own, weighed = (w[:, columns] for w in (weights, site.sensitivity @ weights))
        errors = torch.einsum("oca,cab,ocb->c", own, blocks, weighed)
        least = int(errors.argmin())
        shift = blocks[least] @ inverse[columns[least]]
        weights = weights - weights[:, columns[least]] @ shift
        inverse = inverse - inverse[:, columns[least]] @ shift
        columns, error = columns[torch.arange(len(columns)) != least], error + float(errors[least])
        if len(columns) % _STEP == 0:
            yield error, columns[:, 0] // taps, weights[:, [*columns.flatten().tolist(), -1]]
            error = 0


def _keep_outputs(layer: Conv, kept: Tensor) -> None:
    for part, name in ((layer.conv, "weight"), (layer.bn, "weight"), (layer.bn, "bias")):
        setattr(part, name, nn.Parameter(getattr(part, name).detach()[kept]))
    for name in ("running_mean", "running_var"):
        setattr(layer.bn, name, getattr(layer.bn, name)[kept])
    if layer.conv.groups > 1:
        layer.conv.groups = len(kept)
