"""Defines the sequence model, which weighs a page's evidence against that of earlier pages."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pss_fast.splitting import tokens as text_tokens
from pss_fast.splitting.cues import Cues
from pss_fast.splitting.typography import PAGE_MEASURES, SIZE
from pss_fast.training.splitting.networks import (
    PageEncoder,
    PictureEvidence,
    PictureScorer,
    shift,
    with_neighbours,
)
from pss_fast.training.splitting.picture_pack import TRAITS

_WIDTH, _HEADS, _LAYERS, _MEMORY = 48, 4, 2, 40
# By whether the model takes the reader's measures of typography.
ARCHITECTURES = {False: "sequence-1", True: "sequence-2"}
_TYPOGRAPHY_SUMMARY = 12
MEMBERS = 3  # their mean is better calibrated than any one
_SIMILARITIES = 2 + text_tokens.SKETCHES
# The picture scorer, the input and the output each reach one page further in both directions.
LOOK_AHEAD = 3
LOOK_BACK = LOOK_AHEAD + (_LAYERS + 1) * _MEMORY  # the attention, and `_follow_sure_decisions`
REMEMBERED = LOOK_AHEAD + _MEMORY
# How far sure decisions move a logit, how alike two pages must look, and what one page weighs.
_PULL, _SHARPNESS, _PRIOR, _SURE_LOGIT = 1.0, 10.0, 0.1, 1.5


class Evidence(NamedTuple):
    """The sequence model's inputs. Each field has a row for each page of each stream."""

    picture: PictureEvidence
    word_logits: Tensor  # reads like a first page; like a last page
    sketches: Tensor
    cues: Tensor
    position: Tensor  # 1 for the first page of a stream, and 0 for the others
    typography: Tensor | None  # zeros for a page that was not read


class Memory:
    """What an earlier call computed for the pages before this call's, so that it need not again.

    A row is a page, and its first number is 1 if there is such a page. The last LOOK_AHEAD pages
    in it are also the call's first, since its other layers look at their neighbours. Training has
    whole streams, and so no rows.
    """

    def __init__(self, rows: Tensor | None = None) -> None:
        self._rows, self._parts = rows, list[Tensor]()
        if rows is not None:
            self._count = rows[:, 0].sum().long()
            self._shared = self._count.clamp(max=LOOK_AHEAD)

    def earlier(self, position: Tensor) -> Tensor:
        """Returns for each page the places of those before it in what `with_past` gives, or -1."""
        places = torch.arange(position.shape[1])[:, None] - 1 - torch.arange(_MEMORY)
        if self._rows is None:
            return places
        self.with_past(torch.ones_like(position)[..., None])
        places = places + REMEMBERED - self._shared
        return torch.where(places >= REMEMBERED - self._count, places, -1)

    def with_past(self, values: Tensor) -> Tensor:
        """Puts the earlier pages' values before these. Every call must ask in the same order."""
        if self._rows is None:
            return values
        start = sum(int(part.shape[-1]) for part in self._parts)
        past = self._rows[None, :, start : start + int(values.shape[-1])]
        self._parts.append(torch.cat([past, values[:, self._shared :]], 1))
        return self._parts[-1]

    def updated(self) -> Tensor:
        """Returns the rows, followed by those of this call's new pages."""
        return torch.cat(self._parts, -1)[0]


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

    def forward(self, state: Tensor, similarity: Tensor, earlier: Tensor, memory: Memory) -> Tensor:
        normal, pages = self.norm(state), earlier.clamp(min=0)
        kinds, own = (memory.with_past(head(normal)) for head in (self.by_kind, self.value))
        exists = (earlier >= 0)[..., None].float()
        scores = 6 * self.by_likeness(similarity) + kinds[:, pages] + 3 * self.by_age
        weights = (scores + 1e4 * (exists - 1)).softmax(2) * exists
        values = torch.cat([own[:, pages], 2 * similarity], -1)
        attended = (weights.transpose(2, 3) @ values).flatten(2)
        updated: Tensor = state + self.update(torch.cat([normal, attended], -1))
        return updated


class _Typography(nn.Module):
    """Sums up how each page is set, and how that differs from the page before."""

    def __init__(self) -> None:
        super().__init__()
        self.summary = nn.Sequential(
            nn.Linear(SIZE, _WIDTH),
            nn.GELU(),
            nn.Dropout(0.1),
            nn.Linear(_WIDTH, _TYPOGRAPHY_SUMMARY),
        )
        self.output = nn.Linear(3 * (_TYPOGRAPHY_SUMMARY + PAGE_MEASURES), 2 * _WIDTH, bias=False)
        # So it can join a trained model, whose scores it does not change at first.
        nn.init.zeros_(self.output.weight)

    def forward(self, measures: Tensor) -> Tensor:
        page = measures[..., :PAGE_MEASURES]
        before, is_measured = shift(page, 1), page[..., :1]
        both = is_measured * before[..., :1]
        # The root, since within a document the differences are small.
        changes = 2 * both * ((page - before)[..., 1:].abs() + 0.01).sqrt()
        features = torch.cat([self.summary(measures) * is_measured, both, changes], -1)
        output: Tensor = self.output(with_neighbours(features))
        return output


class SequenceModel(nn.Module):
    """Computes start logits from logits, cues and similarities, so that any encoder fits."""

    def __init__(self, *, takes_typography: bool = True) -> None:
        super().__init__()
        self.typography = _Typography() if takes_typography else None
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
        self,
        page_features: Tensor,
        similarity: Tensor,
        earlier: Tensor,
        typography: Tensor | None,
        memory: Memory,
    ) -> tuple[Tensor, Tensor]:
        """Returns the start logits, and auxiliary ones without attention that help training.

        It takes each page's evidence, its similarity to earlier pages, and those pages' indexes.
        """
        first_layer, *later_layers = self.read
        state = first_layer(page_features)
        if self.typography is not None:
            state = state + self.typography(typography)
        for layer in later_layers:
            state = layer(state)
        auxiliary = self.guess(state)
        for attention in self.recalls:
            state = attention(state, similarity, earlier, memory)
        logits = self.verdict(with_neighbours(state)) + self.shortcut(page_features)
        return logits[..., 0], auxiliary[..., 0]

    @torch.no_grad()
    def scale_logits(self, factor: float) -> None:
        for layer in (self.verdict[-1], self.shortcut):
            for parameter in layer.parameters():
                parameter.mul_(factor)


def sequence_inputs(
    evidence: Evidence, memory: Memory | None = None
) -> tuple[Tensor, Tensor, Tensor, Tensor | None, Memory]:
    """Returns the arguments of `SequenceModel.forward`."""
    picture, pages = evidence.picture, torch.arange(evidence.position.shape[1])
    memory = memory or Memory()
    earlier = memory.earlier(evidence.position)
    units = (picture.style, picture.template, *evidence.sketches.unbind(2))
    products = torch.stack([unit @ memory.with_past(unit).transpose(1, 2) for unit in units], -1)
    similarity = products[:, pages[:, None], earlier.clamp(min=0)] * (earlier >= 0)[..., None]
    has_text = evidence.sketches.abs().sum((2, 3)) > 0
    page_features = [
        torch.cat([picture.start[..., None], picture.ends, picture.traits], -1) / 3,
        evidence.word_logits / 2,
        evidence.cues,
        2 * similarity[:, :, :2].flatten(2),
        torch.stack([has_text.float(), evidence.position], -1),
    ]
    features = with_neighbours(torch.cat(page_features, -1))
    return features, similarity, earlier, evidence.typography, memory


def ensemble_logits(
    members: Sequence[nn.Module], evidence: Evidence, vectors: Tensor, memory: Memory | None = None
) -> Tensor:
    """Returns a whole model's start logits: the mean of its members', adapted to the stream."""
    inputs = sequence_inputs(evidence, memory)
    logits = torch.stack([member(*inputs)[0] for member in members]).mean(0)
    if members[0].typography is None:  # The first architecture does not adapt.
        return logits
    return _follow_sure_decisions(logits, vectors, evidence.position, inputs[2], inputs[4])


def _follow_sure_decisions(
    logits: Tensor, vectors: Tensor, position: Tensor, earlier: Tensor, memory: Memory
) -> Tensor:
    """Moves each logit towards the sure decisions on earlier pages that look like its own.

    Only earlier pages count, so a feed gets the scores of a whole stream.
    """
    pages, before = torch.arange(logits.shape[1])[:, None], earlier.clamp(min=0)
    products = vectors @ memory.with_past(vectors).transpose(1, 2)
    cosines = (products / vectors.shape[-1])[:, pages, before]
    weights = (_SHARPNESS * (cosines - 1)).exp() * (earlier >= 0)
    votes = torch.where(position > 0, 1, (logits / 2).tanh() * (logits.abs() > _SURE_LOGIT))
    votes = memory.with_past(votes[..., None])[..., 0]
    return logits + _PULL * (weights * votes[:, before]).sum(2) / (_PRIOR + weights.sum(2))


class BoundaryScorer(nn.Module):
    """Runs all that comes after the encoder, for one run of pages. This is `scorer.onnx`."""

    def __init__(self, members: list[SequenceModel]) -> None:
        super().__init__()
        self.pictures, self.members = PictureScorer(), nn.ModuleList(members)
        self.word_weights = nn.Parameter(torch.zeros(text_tokens.BUCKETS, 2))

    def forward(
        self,
        vectors: Tensor,
        cues: Tensor,
        tokens: Tensor,
        sketches: Tensor,
        position: Tensor,
        past: Tensor,
        typography: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Returns the fields of `ScorerOutputs`. `past` has the rows of a `Memory`."""
        picture = self.pictures(vectors[None])
        words = self.word_weights[tokens.long()].sum(1)
        measures = None if typography is None else typography[None]
        evidence = Evidence(
            picture, words[None], sketches[None], cues[None], position[None], measures
        )
        logits = ensemble_logits(
            list(self.members), evidence, vectors[None], memory := Memory(past)
        )
        features = adaptation_features(vectors[None], evidence, logits)
        return logits[0], picture.start[0], features[0], memory.updated()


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
