"""Defines the sequence model, which weighs a page's evidence against that of earlier pages."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pss_fast.splitting import tokens as text_tokens
from pss_fast.splitting.cues import Cues
from pss_fast.training.splitting.networks import (
    PageEncoder,
    PictureEvidence,
    PictureScorer,
    shift,
    with_neighbours,
)
from pss_fast.training.splitting.picture_pack import TRAITS

_WIDTH, _HEADS, _LAYERS, _MEMORY = 48, 4, 2, 40
ARCHITECTURE = "sequence-1"
MEMBERS = 3  # their mean is better calibrated than any one
_SIMILARITIES = 2 + text_tokens.SKETCHES
# The picture scorer, the input and the output each reach one page further in both directions.
LOOK_AHEAD = 3
LOOK_BACK = LOOK_AHEAD + _LAYERS * _MEMORY


class Evidence(NamedTuple):
    """The sequence model's inputs. Each field has a row for each page of each stream."""

    picture: PictureEvidence
    word_logits: Tensor  # reads like a first page; like a last page
    sketches: Tensor
    cues: Tensor
    position: Tensor  # 1 for the first page of a stream, and 0 for the others


class _Attention(nn.Module):
    """Attends to earlier pages, by their similarity and their distance."""

    def __init__(self) -> None:
        super().__init__()
        self.by_likeness = nn.Linear(_SIMILARITIES, _HEADS, bias=False)
        self.by_kind = nn.Linear(_WIDTH, _HEADS)
        self.by_age = nn.Parameter(torch.zeros(_MEMORY, _HEADS))
        self.value = nn.Linear(_WIDTH, 8)
        self.norm = nn.LayerNorm(_WIDTH)
        self.update = nn.Sequential(
            nn.Linear(_WIDTH + _HEADS * (8 + _SIMILARITIES), 2 * _WIDTH),
            nn.GELU(),
            nn.Dropout(0.1),
            nn.Linear(2 * _WIDTH, _WIDTH),
        )
        with torch.no_grad():
            self.by_age[:, 0] = -torch.arange(_MEMORY) / 2  # one head starts out short-sighted

    def forward(self, state: Tensor, similarity: Tensor, earlier: Tensor) -> Tensor:
        normal, pages = self.norm(state), earlier.clamp(min=0)
        scores = 6 * self.by_likeness(similarity) + self.by_kind(normal)[:, pages] + 3 * self.by_age
        exists = (earlier >= 0)[..., None]
        weights = scores.masked_fill(~exists, -1e4).softmax(2) * exists
        values = torch.cat([self.value(normal)[:, pages], 2 * similarity], -1)
        attended = (weights.transpose(2, 3) @ values).flatten(2)
        updated: Tensor = state + self.update(torch.cat([normal, attended], -1))
        return updated


class SequenceModel(nn.Module):
    """Computes start logits from logits, cues and similarities, so that any encoder fits."""

    def __init__(self) -> None:
        super().__init__()
        page_features = 3 + len(TRAITS) + 2 + len(Cues._fields) + 2 * _SIMILARITIES + 2
        self.read = nn.Sequential(
            nn.Linear(3 * page_features, 2 * _WIDTH),
            nn.GELU(),
            nn.Dropout(0.1),
            nn.Linear(2 * _WIDTH, _WIDTH),
        )
        # The stored weights fix these names: attention layers, auxiliary head, and main head.
        self.recalls = nn.ModuleList(_Attention() for _ in range(_LAYERS))
        self.guess = nn.Linear(_WIDTH, 1)
        self.verdict = nn.Sequential(nn.Linear(3 * _WIDTH, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, 1))
        self.shortcut = nn.Linear(3 * page_features, 1)

    def forward(
        self, page_features: Tensor, similarity: Tensor, earlier: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Returns the start logits, and auxiliary ones without attention that help training."""
        state = self.read(page_features)
        auxiliary = self.guess(state)
        for attention in self.recalls:
            state = attention(state, similarity, earlier)
        logits = self.verdict(with_neighbours(state)) + self.shortcut(page_features)
        return logits[..., 0], auxiliary[..., 0]


def sequence_inputs(evidence: Evidence) -> tuple[Tensor, Tensor, Tensor]:
    """Returns each page's evidence, its similarity to earlier pages, and their indexes."""
    picture, pages = evidence.picture, torch.arange(evidence.position.shape[1])
    earlier = pages[:, None] - 1 - torch.arange(_MEMORY)
    units = (picture.style, picture.template, *evidence.sketches.unbind(2))
    products = torch.stack([unit @ unit.transpose(1, 2) for unit in units], -1)
    similarity = products[:, pages[:, None], earlier.clamp(min=0)] * (earlier >= 0)[..., None]
    has_text = evidence.sketches.abs().sum((2, 3)) > 0
    page_features = [
        torch.cat([picture.start[..., None], picture.ends, picture.traits], -1) / 3,
        evidence.word_logits / 2,
        evidence.cues,
        2 * similarity[:, :, :2].flatten(2),
        torch.stack([has_text.float(), evidence.position], -1),
    ]
    return with_neighbours(torch.cat(page_features, -1)), similarity, earlier


class BoundaryScorer(nn.Module):
    """Runs all that comes after the encoder, for one run of pages. This is `scorer.onnx`."""

    def __init__(self, members: list[SequenceModel]) -> None:
        super().__init__()
        self.pictures, self.members = PictureScorer(), nn.ModuleList(members)
        self.word_weights = nn.Parameter(torch.zeros(text_tokens.BUCKETS, 2))

    def forward(
        self, vectors: Tensor, cues: Tensor, tokens: Tensor, sketches: Tensor, position: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Returns start logits from all evidence and from pictures, and the adapter's features."""
        picture = self.pictures(vectors[None])
        words = self.word_weights[tokens.long()].sum(1)
        evidence = Evidence(picture, words[None], sketches[None], cues[None], position[None])
        inputs = sequence_inputs(evidence)
        logits = torch.stack([member(*inputs)[0] for member in self.members]).mean(0)
        return logits[0], picture.start[0], adaptation_features(vectors[None], evidence, logits)[0]


class SplittingNetworks(nn.Module):
    def __init__(self, members: list[SequenceModel]) -> None:
        super().__init__()
        self.encoder = PageEncoder()
        self.scorer = BoundaryScorer(members)


def adaptation_features(vectors: Tensor, evidence: Evidence, logits: Tensor) -> Tensor:
    """Returns the adapter's features. A larger scale lets a feature adapt more readily."""
    unit = vectors / vectors.shape[-1] ** 0.5
    opening, ending, _ = evidence.sketches.unbind(2)
    style = evidence.picture.style
    scalars = torch.ones_like(logits), logits / 4, (style * shift(style, 1)).sum(-1)
    parts = [unit, 0.7 * shift(unit, 1), opening, 0.7 * shift(ending, 1), 0.5 * evidence.cues]
    return torch.cat([0.5 * torch.stack(scalars, -1), *parts], -1)
