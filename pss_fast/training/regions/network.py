"""Defines the bundled model's networks: one finds regions, and one estimates pixel density."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from pss_fast.training.common.backbone import CHANNELS, Backbone, Conv

_WIDE = 128


def colours_of(pictures: Tensor) -> Tensor:
    """Normalises the colours to nearly ImageNet's scale, in a way that is exact in 8 bits."""
    return (pictures[..., :3].permute(0, 3, 1, 2).float() - 116) / 64


def _trunk() -> Backbone:
    """Returns a backbone with its large depthwise kernels frozen.

    Their gradients would take half of each step.
    """
    backbone = Backbone(colours=3)
    for layer in backbone.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.requires_grad_(layer.kernel_size == (3, 3) and layer.stride == (1, 1))
    return backbone


def _doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2)


def _strip(inputs: int, outputs: int, kernel: tuple[int, int], gap: int, relu: bool) -> Conv:
    layer = Conv(inputs, outputs, 1, relu=relu)
    padding = kernel[0] // 2, kernel[1] // 2 * gap
    layer.conv = nn.Conv2d(inputs, outputs, kernel, 1, padding, (1, gap), bias=False)
    return layer


class _Context(nn.Module):
    """Adds context from far to the sides, where a menu or a paragraph goes on after its last word.

    It reaches only a little way up and down, which keeps the overlap of tiles small.
    """

    def __init__(self, gap: int) -> None:
        super().__init__()
        self.across = _strip(_WIDE, _WIDE // 2, (1, 7), gap, relu=True)
        self.row = Conv(_WIDE, _WIDE // 2, 1)
        self.down = _strip(_WIDE // 2, _WIDE, (5, 1), 1, relu=False)
        nn.init.constant_(self.down.bn.weight, 0.2)

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = x + self.down(self.across(x) + self.row(x.amax(3, keepdim=True)))
        return out


class RegionNetwork(nn.Module):
    """Maps pictures with their depth to class logits for cells of 4 x 4 pixels."""

    reach = 672

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.backbone = _trunk()
        self.from_32 = Conv(CHANNELS, _WIDE, 1, relu=False)
        self.from_16 = Conv(96, _WIDE, 1, relu=False)
        self.from_depth = nn.Sequential(Conv(4, 32, 1), Conv(32, _WIDE, 1, relu=False))
        self.context = nn.Sequential(_Context(1), _Context(3), _Context(1), _Context(2))
        self.to_8, self.from_8 = Conv(_WIDE, 64, 1), Conv(64, 64, 1)
        self.at_8 = nn.Sequential(Conv(64, 64, 3), Conv(64, 32, 3))
        self.from_4, self.at_4 = Conv(32, 32, 1), Conv(32, 16, 3)
        self.head = nn.Conv2d(16, classes, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        x = self.backbone.stem(colours_of(pictures).contiguous(memory_format=torch.channels_last))
        at_4, at_8, at_16, at_32 = [x := stage(x) for stage in self.backbone.blocks]
        depth = pictures[:, 8::16, :1, 3].unsqueeze(1).float()
        nearness = torch.cat([torch.exp(-depth / span) for span in (8, 24, 72, 216)], 1)
        x = _doubled(self.from_32(at_32)) + self.from_16(at_16) + self.from_depth(nearness)
        x = self.at_8(_doubled(self.to_8(self.context(x))) + self.from_8(at_8))
        logits: Tensor = self.head(self.at_4(_doubled(x) + self.from_4(at_4)))
        return logits

    def rename_classes(self, known: Sequence[str], classes: Sequence[str]) -> None:
        old, self.head = self.head.state_dict(), nn.Conv2d(self.head.in_channels, len(classes), 1)
        for key, values in self.head.state_dict().items():
            for number, name in enumerate(classes):
                if name in known:
                    values[number] = old[key][known.index(name)]


class DensityNetwork(nn.Module):
    """Estimates from a screenshot's top the logarithm of its scale, relative to training."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = _trunk()
        del self.backbone.blocks[-1]
        self.votes = nn.Sequential(Conv(96, 64, 1), nn.Conv2d(64, 2, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        # Each cell votes, and says how much its vote counts: an empty margin knows nothing.
        size, weight = self.votes(self.backbone(colours_of(pictures))).float().flatten(2).unbind(1)
        estimate: Tensor = (size * weight.softmax(1)).sum(1)
        return estimate
