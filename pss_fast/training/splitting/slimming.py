"""Prunes the int8 encoder for speed, and distils the whole encoder into it.

It removes the channels that cost the most time for what they add to the vectors. A channel that the
others can predict is cheap to lose, since the next convolution is refitted to them by least
squares.
"""

import copy
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pss_fast.splitting.model import ENCODER
from pss_fast.training.common.backbone import Bottleneck, Conv
from pss_fast.training.common.checkpoints import checkpoint_path
from pss_fast.training.common.device import on_device
from pss_fast.training.common.loop import Metrics, run_steps
from pss_fast.training.common.optimisers import Optimisation
from pss_fast.training.splitting.augment import augment_batch
from pss_fast.training.splitting.batches import draw_batch
from pss_fast.training.splitting.export import export_int8_encoder
from pss_fast.training.splitting.fit_pictures import calibration_batches
from pss_fast.training.splitting.networks import PageEncoder
from pss_fast.training.splitting.picture_stage import load_packs, training_pages
from pss_fast.training.splitting.recipe import Recipe
from pss_fast.training.splitting.stored_networks import load_sequence_networks

_STEP = 16  # ONNX Runtime's int8 kernels work on so many channels at once
# Nanoseconds on one core with AVX2: for a product, for one in a depthwise layer, for an output.
_PRODUCT, _DEPTHWISE_PRODUCT, _OUTPUT = 0.012, 0.06, 0.3
_PLACES_PER_PAGE = 192
_RIDGE = 1e-5  # a dead channel would leave no inverse


@dataclass(eq=False)
class _ChannelGroup:
    """Channels that nothing reads but one convolution."""

    producers: list[Conv]
    consumer: Conv
    nanoseconds: float = 0  # for each channel
    moments: Any = 0  # of the consumer's patches, with a 1 after each
    sensitivity: Any = 0  # of the vectors to the consumer's outputs

    @property
    def channels(self) -> int:
        return int(self.consumer.conv.weight.shape[1])


def slimmed(encoder: PageEncoder, batches: Iterable[Tensor], nanoseconds: float) -> PageEncoder:
    """Returns a pruned copy that takes about so many nanoseconds less for a page."""
    slim = copy.deepcopy(encoder).eval()
    groups = list(_channel_groups(slim))
    _observe(slim, groups, batches)
    plans = {group: list(_removals(group)) for group in groups}
    chosen: dict[_ChannelGroup, tuple[Tensor, Tensor]] = {}
    while nanoseconds > 0 and any(plans.values()):
        group = min((s for s in groups if plans[s]), key=lambda s: plans[s][0][0] / s.nanoseconds)
        chosen[group] = plans[group].pop(0)[1:]
        nanoseconds -= _STEP * group.nanoseconds
    # All the refits first, because one group's consumer is the next one's producer.
    for group, (_, weights) in chosen.items():
        conv = group.consumer.conv
        conv.weight = nn.Parameter(
            weights[:, :-1].float().reshape(len(weights), -1, *conv.kernel_size)
        )
        group.consumer.bn.running_mean -= weights[:, -1].float()  # type: ignore[operator]
    for group, (kept, _) in chosen.items():
        for producer in group.producers:
            _keep_outputs(producer, kept)
    return slim


def _channel_groups(encoder: PageEncoder) -> Iterator[_ChannelGroup]:
    layers = [encoder.backbone.stem, *(b for stage in encoder.backbone.blocks for b in stage)]  # type: ignore[attr-defined]
    for before, layer in pairwise(layers):
        if isinstance(layer, Bottleneck):
            producers = [part for part in (layer.pw_exp, layer.dw_mid) if isinstance(part, Conv)]
            yield _ChannelGroup(producers, layer.pw_proj)
        else:
            yield _ChannelGroup([before], layer)


def _observe(encoder: PageEncoder, groups: list[_ChannelGroup], batches: Iterable[Tensor]) -> None:
    seen: dict[nn.Module, tuple[Tensor, Tensor]] = {}
    hooks = [
        layer.register_forward_hook(lambda conv, x, y: seen.update({conv: (x[0].detach(), y)}))
        for layer in encoder.requires_grad_().modules()
        if isinstance(layer, nn.Conv2d)
    ]
    for batch in batches:
        vectors = encoder(batch)[0]
        outputs = [seen[group.consumer.conv][1] for group in groups]
        gradients = torch.autograd.grad(vectors, outputs, torch.randn_like(vectors))
        for group, gradient in zip(groups, gradients, strict=True):
            conv: Any = group.consumer.conv
            patches = functional.unfold(
                seen[conv][0], conv.kernel_size, 1, conv.padding, conv.stride
            )
            places = torch.randperm(patches.shape[2])[:_PLACES_PER_PAGE]
            rows = functional.pad(patches[..., places].mT.flatten(0, 1), (0, 1), value=1).double()
            group.moments += rows.T @ rows / len(places)
            group.sensitivity += torch.einsum("nayx,nbyx->ab", gradient, gradient).double()
    for group in groups:
        consumer = group.consumer.conv
        group.nanoseconds = _PRODUCT * seen[consumer][1][0].numel() * consumer.weight[0, 0].numel()
        for conv in (producer.conv for producer in group.producers):
            price = _DEPTHWISE_PRODUCT if conv.groups > 1 else _PRODUCT
            group.nanoseconds += seen[conv][1][0, 0].numel() * (
                _OUTPUT + price * conv.weight[0].numel()
            )
    for hook in hooks:
        hook.remove()


def _removals(group: _ChannelGroup) -> Iterator[tuple[float, Tensor, Tensor]]:
    """Yields for each step its error, the channels that stay, and the consumer's parameters."""
    weights = functional.pad(group.consumer.conv.weight.detach().flatten(1), (0, 1)).double()
    taps = (weights.shape[1] - 1) // group.channels
    ridge = _RIDGE * group.moments.diagonal().mean() * torch.eye(len(group.moments))
    inverse = torch.linalg.inv(group.moments + ridge)
    columns, error = torch.arange(group.channels * taps).view(-1, taps), 0.0
    while len(columns) > max(_STEP, group.channels // 4):
        blocks = torch.linalg.inv(inverse[columns[:, :, None], columns[:, None]])
        own, weighed = (w[:, columns] for w in (weights, group.sensitivity @ weights))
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


# The most that leaves it as near to the trained encoder as plain int8 is, on training pages.
_NANOSECONDS_SAVED = 0.9e6


_RATE, _BATCH_PAGES, _OBSERVED_BATCHES = 6e-5, 16, 48


def slim(recipe: Recipe, work: Path, output: Path, device: torch.device) -> None:
    """Replaces only the int8 encoder. It starts from the stored weights, so it can run again."""
    networks = load_sequence_networks(output)
    torch.manual_seed(recipe.seed)
    pages = training_pages(recipe, load_packs(recipe, work), [], device)[0]

    def draw(seed: int) -> Tensor:
        batch = draw_batch(pages.pools, _BATCH_PAGES, Random(seed))
        return augment_batch(pages.pictures, batch, seed).thumbnails.byte().cpu()

    observed = map(draw, range(min(_OBSERVED_BATCHES, recipe.slim_steps)))
    student = slimmed(networks.encoder, observed, _NANOSECONDS_SAVED)
    weights = (parameter.detach().numpy() for parameter in student.parameters())
    checkpoint = checkpoint_path(work, "slim", recipe.key, recipe.slim_steps, *weights)
    distil(student, networks.encoder, draw, recipe.slim_steps, device, checkpoint)
    networks.encoder = student
    with tempfile.TemporaryDirectory(prefix=".", dir=output) as scratch:
        export_int8_encoder(networks, calibration_batches(pages), Path(scratch, ENCODER))
        Path(scratch, ENCODER).replace(output / ENCODER)


def distil(
    student: PageEncoder,
    teacher: PageEncoder,
    draw: Callable[[int], Tensor],
    steps: int,
    device: torch.device,
    checkpoint: Path | None = None,
) -> None:
    """Trains the student to give the teacher's vectors. `draw` makes a batch from a seed."""

    def forward(step: int) -> Metrics:
        pictures = draw(_OBSERVED_BATCHES + step + 1).to(device)
        with torch.no_grad():
            wanted = teacher(pictures)[0]
        return {"loss": (student(pictures)[0] - wanted).square().mean()}

    def rate_at(step: int) -> float:
        return _RATE * min(10 * (step + 1) / steps, 1.1 * (1 - (step + 1) / steps))

    student.backbone.stem.requires_grad_(False)
    with (
        on_device(student, device, channels_last=True),
        on_device(teacher, device, channels_last=True),
    ):
        trained = [p for p in student.parameters() if p.requires_grad]
        optimisation = Optimisation(trained, [torch.optim.Adam(trained, fused=True)], rate_at)
        run_steps("slim encoder", student, optimisation, forward, steps, checkpoint=checkpoint)
