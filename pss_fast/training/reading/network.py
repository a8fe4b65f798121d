"""The recogniser: convolutions that turn each 4 columns of a line into a symbol or a blank."""

import torch
from torch import Tensor, nn

from pss_fast.reading.alphabet import SYMBOLS
from pss_fast.reading.lines import FRAME, ROWS

_CHANNELS, _NARROW = 128, 64
_DILATIONS = (1, 1, 2, 1)


class _Block(nn.Module):
    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.along = nn.Conv2d(_CHANNELS, _NARROW, (1, 3), 1, (0, dilation), dilation)
        self.back = nn.Conv2d(_NARROW, _CHANNELS, 1)

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(features + self.back(torch.relu(self.along(features))))


class LineNetwork(nn.Module):
    """Maps strips (count, 24, width) to logits (count, width / 4, symbols + 1). 0 is the blank.

    Lines are scaled and levelled already, so one row of features suffices after three layers.
    """

    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Sequential(
            # A frame's columns are the channels, which ONNX Runtime's fast convolution needs.
            nn.Conv2d(FRAME, 48, (6, 3), (3, 1), (0, 1)),
            nn.ReLU(),
            nn.Conv2d(48, 80, (3, 1), (2, 1)),
            nn.ReLU(),
            nn.Conv2d(80, _CHANNELS, (3, 1)),
            nn.ReLU(),
            *map(_Block, _DILATIONS),
            nn.Conv2d(_CHANNELS, _NARROW, 1),
            nn.Conv2d(_NARROW, len(SYMBOLS) + 1, 1),
        )
        for layer in list(self.backbone)[:6]:
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)

    def forward(self, strips: Tensor) -> Tensor:
        frames = strips.reshape(strips.shape[0], ROWS, -1, FRAME).permute(0, 3, 1, 2)
        logits: Tensor = self.backbone(frames.float() * (1 / 255))
        return logits.permute(0, 2, 3, 1).flatten(1, 2)
