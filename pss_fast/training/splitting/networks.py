"""Defines the networks that score pages by their pictures."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pss_fast.training.common.backbone import CHANNELS, STRIDE, Backbone, Conv
from pss_fast.training.splitting.picture_pack import HEIGHT, TRAITS, WIDTH

VECTOR_SIZE = 192
EMBEDDING_SIZE = 64


class PageEncoder(nn.Module):
    """Maps thumbnails to a vector, a logit for "blank", and logits for 0 to 3 quarter turns."""

    def __init__(self) -> None:
        super().__init__()
        cells = (WIDTH // STRIDE) * (HEIGHT // STRIDE)
        self.backbone = Backbone()
        # Where things stand on the page matters, so one branch keeps the grid.
        self.layout = Conv(CHANNELS, 32, 1)
        self.texture = Conv(CHANNELS, 384, 1)
        self.project = nn.Sequential(nn.Dropout(0.15), nn.Linear(32 * cells + 384, VECTOR_SIZE))
        self.state = nn.Linear(VECTOR_SIZE, 5)

    def forward(self, thumbnails: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # White is zero, so that padding looks like more paper.
        # The cast comes first, since TensorRT can do nothing else with uint8.
        grid = self.backbone((thumbnails.float().unsqueeze(1) - 255) / 64)
        features = torch.cat([self.layout(grid).flatten(1), self.texture(grid).mean((2, 3))], 1)
        vectors = functional.layer_norm(self.project(features), (VECTOR_SIZE,))
        state = self.state(vectors)
        return vectors, state[:, 0], state[:, 1:]


class PictureEvidence(NamedTuple):
    """What the pictures say, in terms that mean the same for every encoder."""

    start: Tensor  # a logit, from the page and its two neighbours
    ends: Tensor  # logits: looks like a first page; like a last page
    traits: Tensor  # a logit for each of TRAITS
    style: Tensor  # a unit vector, alike within a document
    template: Tensor  # a unit vector, alike for first or for following pages of one source


class PictureScorer(nn.Module):
    """Computes `PictureEvidence` from the vectors of a stream. An unreadable page is all zeros."""

    def __init__(self) -> None:
        super().__init__()
        self.ends = nn.Linear(VECTOR_SIZE, 2)
        self.traits = nn.Linear(VECTOR_SIZE, len(TRAITS))
        self.style = nn.Linear(VECTOR_SIZE, EMBEDDING_SIZE, bias=False)
        self.template = nn.Linear(VECTOR_SIZE, EMBEDDING_SIZE, bias=False)
        self.summary = nn.Linear(VECTOR_SIZE, 24)
        # The stored weights fix this name. It is the classifier of a page among its neighbours.
        self.judge = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(3 * 24 + 2 * EMBEDDING_SIZE, 128),
            nn.ReLU(),
            nn.Linear(128, 1),
        )
        self.shortcut = nn.Linear(3 * 2 + 3, 1)

    def forward(self, vectors: Tensor) -> PictureEvidence:
        ends, summary = self.ends(vectors), self.summary(vectors)
        style, template = (
            functional.normalize(head(vectors), dim=-1, eps=1e-4)
            for head in (self.style, self.template)
        )
        before, after = shift(style, 1), shift(style, -1)
        pairs = ((before, style), (style, after), (before, after))
        similarity = torch.stack([(a * b).sum(-1) for a, b in pairs], -1)
        changes = 8 * (style - before).abs(), 8 * (after - style).abs()
        detail = self.judge(torch.cat([with_neighbours(summary), *changes], -1))
        plain = self.shortcut(torch.cat([with_neighbours(ends), 4 * similarity], -1))
        return PictureEvidence(
            (detail + plain)[..., 0], ends, self.traits(vectors), style, template
        )


class PictureModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = PageEncoder()
        self.scorer = PictureScorer()


def shift(rows: Tensor, by: int) -> Tensor:
    """Gives each page the row of the page before it (1) or after it (-1). Beyond are zeros."""
    nothing = torch.zeros_like(rows[..., :1, :])
    return torch.cat([nothing, rows[..., :-1, :]] if by > 0 else [rows[..., 1:, :], nothing], -2)


def with_neighbours(rows: Tensor) -> Tensor:
    return torch.cat([shift(rows, 1), rows, shift(rows, -1)], -1)
