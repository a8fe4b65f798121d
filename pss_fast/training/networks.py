"""The page encoder and the boundary scorer, in torch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pss_fast.splitting.cues import Cues
from pss_fast.training.backbone import CHANNELS, STRIDE, Backbone, Conv
from pss_fast.training.corpus import THUMBNAIL

VECTOR_SIZE = 128


class PageEncoder(nn.Module):
    """uint8 thumbnails -> a vector, a logit for "blank", and logits for 0 to 3 quarter turns."""

    def __init__(self) -> None:
        super().__init__()
        cells = (THUMBNAIL.width // STRIDE) * (THUMBNAIL.height // STRIDE)
        self.backbone = Backbone()
        # Where things stand on the page matters, so one branch keeps the grid.
        self.layout = Conv(CHANNELS, 32, 1)
        self.texture = Conv(CHANNELS, 384, 1)
        self.project = nn.Sequential(nn.Dropout(0.15), nn.Linear(32 * cells + 384, VECTOR_SIZE))
        self.traits = nn.Linear(VECTOR_SIZE, 5)

    def forward(self, thumbnails: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # White is zero, so that padding looks like more paper.
        grid = self.backbone((thumbnails.unsqueeze(1).float() - 255) / 64)
        features = torch.cat([self.layout(grid).flatten(1), self.texture(grid).mean((2, 3))], 1)
        vectors = functional.layer_norm(self.project(features), (VECTOR_SIZE,))
        traits = self.traits(vectors)
        return vectors, traits[:, 0], traits[:, 1:]


class PictureScorer(nn.Module):
    """Vectors of the previous, the current and the next page -> a logit for "starts here".

    A neighbour that is unreadable, or beyond the end of the stream, is a vector of zeros.
    """

    def __init__(self) -> None:
        super().__init__()
        self.ends = nn.Linear(VECTOR_SIZE, 2)  # looks like a first page; like a last page
        self.style = nn.Linear(VECTOR_SIZE, 64, bias=False)  # alike within a document
        self.summary = nn.Linear(VECTOR_SIZE, 16)
        self.judge = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(3 * 16 + 2 * 64, 96), nn.ReLU(), nn.Linear(96, 1)
        )
        self.shortcut = nn.Linear(3 * 2 + 3, 1)

    def styles(self, vectors: Tensor) -> Tensor:
        return functional.normalize(self.style(vectors), dim=-1, eps=1e-4)

    def forward(self, windows: Tensor) -> Tensor:
        before, here, after = self.styles(windows).unbind(1)
        pairs = ((before, here), (here, after), (before, after))
        likeness = torch.stack([(a * b).sum(1) for a, b in pairs], 1)
        changes = [8 * (here - before).abs(), 8 * (after - here).abs()]
        detail = self.judge(torch.cat([self.summary(windows).flatten(1), *changes], 1))
        plain = self.shortcut(torch.cat([self.ends(windows).flatten(1), 4 * likeness], 1))
        logits: Tensor = (detail + plain)[:, 0]
        return logits


class PictureModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = PageEncoder()
        self.scorer = PictureScorer()


class BoundaryScorer(nn.Module):
    """Windows of vectors and text cues -> start probabilities, with and without the text."""

    def __init__(self, pictures: PictureScorer) -> None:
        super().__init__()
        self.pictures = pictures
        self.picture_share = nn.Parameter(torch.ones(()))
        self.cues = nn.Linear(len(Cues._fields), 1)

    def combine(self, picture_logits: Tensor, cues: Tensor) -> Tensor:
        logits: Tensor = self.picture_share * picture_logits + self.cues(cues)[:, 0]
        return logits

    def forward(self, windows: Tensor, cues: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.pictures(windows)
        without_text = self.picture_share * logits + self.cues.bias
        return self.combine(logits, cues).sigmoid(), without_text.sigmoid()
