"""Defines UNet, Seg-UNet and FCN-8.

`channels` is the first level's width, and 64 gives their published size.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pss_fast.training.common.backbone import Conv
from pss_fast.training.regions.network import colours_of

DROPOUT = 0.5


def _plain(inputs: int, outputs: int, kernel: int = 3) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)
    nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(layer, nn.ReLU(inplace=True))


def _block(inputs: int, outputs: int, depth: int, *, normalised: bool = False) -> nn.Module:
    sizes = [(inputs, outputs)] + [(outputs, outputs)] * (depth - 1)
    return nn.Sequential(*(Conv(*size, 3) if normalised else _plain(*size) for size in sizes))


class UNet(nn.Module):
    """A UNet with two padded convolutions a level, and transposed ones on the way up."""

    reach, _depth, _normalised = 128, 2, False

    def __init__(self, classes: int, channels: int) -> None:
        super().__init__()
        widths = [channels << level for level in range(5)]
        self.down = nn.ModuleList(map(self._level, [3, *widths[:-1]], widths))
        self.dropout = nn.Dropout(DROPOUT)
        self.enlarge = nn.ModuleList(map(self._enlarger, widths[-2::-1]))
        self.up = nn.ModuleList(self._level(2 * width, width) for width in widths[-2::-1])
        self.head = nn.Conv2d(channels, classes, 1)

    def _level(self, inputs: int, outputs: int) -> nn.Module:
        return _block(inputs, outputs, self._depth, normalised=self._normalised)

    def _enlarger(self, outputs: int) -> nn.Module:
        return nn.ConvTranspose2d(2 * outputs, outputs, 2, 2)

    def forward(self, pictures: Tensor) -> Tensor:
        x, skips = colours_of(pictures), []
        for level in self.down[:-1]:
            skips.append(level(x))
            x = functional.max_pool2d(skips[-1], 2)
        x = self.dropout(self.down[-1](x))
        for enlarge, level in zip(self.enlarge, self.up, strict=True):
            x = level(torch.cat([skips.pop(), enlarge(x)], 1))
        logits: Tensor = self.head(x)
        return logits


class SegUNet(UNet):
    """A UNet with SegNet's levels: three convolutions with batch normalisation."""

    reach, _depth, _normalised = 160, 3, True

    def _enlarger(self, outputs: int) -> nn.Module:
        return nn.Sequential(Conv(2 * outputs, outputs, 1), nn.Upsample(scale_factor=2))


class Fcn8(nn.Module):
    """VGG-16 with convolutions for its dense layers, which adds up three levels' scores."""

    reach = 256

    def __init__(self, classes: int, channels: int) -> None:
        super().__init__()
        widths, dense = [channels * factor for factor in (1, 2, 4, 8, 8)], 64 * channels
        self.levels = nn.ModuleList(map(_block, [3, *widths[:-1]], widths, (2, 2, 3, 3, 3)))
        self.dense = nn.Sequential(
            _plain(widths[-1], dense, 7),
            nn.Dropout(DROPOUT),
            _plain(dense, dense, 1),
            nn.Dropout(DROPOUT),
        )
        self.scores = nn.ModuleList(nn.Conv2d(w, classes, 1) for w in (dense, widths[3], widths[2]))
        self.enlarge = nn.ModuleList(_bilinear(classes, factor) for factor in (2, 2, 8))

    def forward(self, pictures: Tensor) -> Tensor:
        x = colours_of(pictures)
        *_, at_8, at_16, at_32 = [x := functional.max_pool2d(level(x), 2) for level in self.levels]
        logits = torch.zeros(())
        parts = self.dense(at_32), at_16, at_8
        for features, score, enlarge in zip(parts, self.scores, self.enlarge, strict=True):
            logits = enlarge(logits + score(features))
        return logits


def _bilinear(classes: int, factor: int) -> nn.Module:
    """Returns a trainable upsampling layer that begins as bilinear interpolation."""
    layer = nn.ConvTranspose2d(classes, classes, 2 * factor, factor, factor // 2, bias=False)
    ramp = 1 - (torch.arange(2 * factor) - factor + 0.5).abs() / factor
    layer.weight.data = torch.eye(classes)[..., None, None] * ramp.outer(ramp)
    return layer


NETWORKS: dict[str, type[UNet | Fcn8]] = {"seg-unet": SegUNet, "unet": UNet, "fcn8": Fcn8}
