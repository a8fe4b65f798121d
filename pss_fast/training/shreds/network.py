"""Defines the edge encoder, whose vectors have high dot products with the neighbouring edge's."""

import torch
from torch import Tensor, nn

from pss_fast.shreds.bands import BAND

FINE, COARSE = 48, 24  # numbers in a vector; there is one for each 4 and for each 16 rows
_WIDE = 160
_UNTRAINED_STEPS = 6  # steps of 4 rows


def _layer(
    inputs: int,
    outputs: int,
    kernel: tuple[int, int],
    stride: tuple[int, int] = (1, 1),
    dilation: int = 1,
) -> nn.Sequential:
    padding = kernel[0] // 2 * dilation, kernel[1] // 2 if kernel[0] > 1 else 0
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, (dilation, 1), bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class EdgeEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.across = nn.Sequential(
            _layer(2, 16, (5, 5), (2, 2)),
            _layer(16, 48, (3, 3), (2, 2)),
            _layer(48, 48, (3, 3)),
            _layer(48, 64, (3, 3), (1, 2)),
            _layer(64, _WIDE, (1, BAND // 8)),
        )
        self.along = nn.ModuleList(_layer(_WIDE, _WIDE, (3, 1), dilation=d) for d in (1, 2, 4, 1))
        self.head = nn.Conv2d(_WIDE, FINE + COARSE + 1, 1)
        nn.init.normal_(self.head.weight, std=0.005)

    def forward(self, bands: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Returns fine vectors, coarse ones that are still to be pooled, and the upright logit."""
        features = self.across((bands.float() / 255).contiguous(memory_format=torch.channels_last))
        for layer in self.along:
            features = features + layer(features)
        outputs = self.head(features)[..., 0].transpose(1, 2).float()
        fine, coarse, upright = outputs.split([FINE, COARSE, 1], 2)
        return fine, coarse, upright.sum((1, 2))


class ExportedEncoder(nn.Module):
    def __init__(self, encoder: EdgeEncoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, thumbnails: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine, coarse, upright = self.encoder(thumbnails)
        return (
            _with_mean_at_ends(fine, _UNTRAINED_STEPS),
            pooled(_with_mean_at_ends(coarse, _UNTRAINED_STEPS)),
            upright,
        )


def _with_mean_at_ends(vectors: Tensor, steps: int) -> Tensor:
    """Replaces the vectors at both ends, which were never trained, by the others' mean."""
    inner = vectors[:, steps:-steps]
    mean = inner.mean(1, keepdim=True).repeat(1, steps, 1)
    return torch.cat([mean, inner, mean], 1)


def pooled(coarse: Tensor) -> Tensor:
    """Averages each 16 rows with an overlap, so that a shift of half a step changes little."""
    return nn.functional.avg_pool1d(coarse.transpose(1, 2), 6, 4, 1).transpose(1, 2)
