"""Defines the appearance encoder, which learns a page's template and type."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pss_fast.grouping.first_page import THUMBNAIL_SIZE
from pss_fast.training.common.backbone import CHANNELS, STRIDE, Backbone, Conv

TEMPLATE_SIZE, TYPE_SIZE = 128, 48
_GRID_CHANNELS, _TEXTURE_CHANNELS, _BANDS = 24, 320, 2


class AppearanceEncoder(nn.Module):
    """Maps thumbnails to unit vectors for template and type, and logits for quarter turns."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone()
        # One branch knows where things stand. The other only whether they are above or below.
        self.layout = Conv(CHANNELS, _GRID_CHANNELS, 1)
        self.texture = Conv(CHANNELS, _TEXTURE_CHANNELS, 1)
        cells = (THUMBNAIL_SIZE.width // STRIDE) * (THUMBNAIL_SIZE.height // STRIDE)
        size = _GRID_CHANNELS * cells + _BANDS * _TEXTURE_CHANNELS
        self.dropout = nn.Dropout(0.1)
        self.template = nn.Sequential(nn.Linear(size, TEMPLATE_SIZE), nn.BatchNorm1d(TEMPLATE_SIZE))
        self.kind = nn.Sequential(nn.Linear(size, TYPE_SIZE), nn.BatchNorm1d(TYPE_SIZE))
        self.turns = nn.Linear(size, 4)

    def features(self, thumbnails: Tensor) -> Tensor:
        # White is zero, so that padding outputs like more paper.
        grid = self.backbone((thumbnails.float().unsqueeze(1) - 255) / 64)
        band = THUMBNAIL_SIZE.height // STRIDE // _BANDS, THUMBNAIL_SIZE.width // STRIDE
        texture = functional.avg_pool2d(self.texture(grid), band)
        # The grid has the more numbers, and would drown the texture.
        return torch.cat([self.layout(grid).flatten(1) / 3, texture.flatten(1)], 1)

    def forward(self, thumbnails: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self.dropout(self.features(thumbnails))
        template, kind = (
            functional.normalize(head(features)) for head in (self.template, self.kind)
        )
        return template, kind, self.turns(features)
