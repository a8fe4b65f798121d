"""Holds the pages that the sequence model learns from, and makes its inputs for any stream of them.

Evidence should be as unreliable as it will be on new scans. So word weights come from other
publishers, and pictures from an encoder that never saw the page's publisher, where there is one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pss_fast.splitting.cues import text_cues
from pss_fast.splitting.model import Floats
from pss_fast.splitting.page_text import PageText, read_page_text
from pss_fast.splitting.text_layers import is_whole
from pss_fast.splitting.tokens import TextTokens, tokenise
from pss_fast.training.splitting.corpus import SourceText
from pss_fast.training.splitting.fit_pictures import encode
from pss_fast.training.splitting.networks import PictureEvidence, PictureModel, PictureScorer
from pss_fast.training.splitting.picture_pack import PicturePack
from pss_fast.training.splitting.picture_stage import load_packs, load_pictures
from pss_fast.training.splitting.recipe import Recipe, SourceSpec
from pss_fast.training.splitting.scanned_text import ScannedText
from pss_fast.training.splitting.sequence import Evidence
from pss_fast.training.splitting.word_weights import fit_words


class TextKind(IntEnum):
    """The text that a page has in one stream."""

    NONE = 0
    READ = 1
    LAYER = 2  # A page without a whole layer has the reader's text instead.


@dataclass(frozen=True, eq=False, slots=True)
class Text:
    features: PageText | None
    tokens: TextTokens

    @classmethod
    def of(cls, features: PageText | None) -> "Text":
        return cls(features, tokenise(features))


_NO_TEXT = Text.of(None)


@dataclass(frozen=True, eq=False, slots=True)
class TrainingPage:
    vector: Floats
    read: Text
    typography: Floats
    layer: Text | None
    is_first: bool
    is_last: bool
    follows_gap: bool  # Its true predecessor was left out.

    def text(self, kind: TextKind) -> Text:
        if kind == TextKind.NONE:
            return _NO_TEXT
        return self.layer if kind == TextKind.LAYER and self.layer else self.read


Document = Sequence[TrainingPage]


@dataclass(frozen=True)
class Subset:
    """One source's documents in one mode, so that grey or bitonal cannot give a cut away."""

    source: SourceSpec
    fold: int
    documents: list[Document]
    is_known: bool  # The encoder has been trained on these very pages.

    @property
    def page_count(self) -> int:
        return sum(map(len, self.documents))


class TrainingStream(NamedTuple):
    pages: Sequence[TrainingPage]
    kinds: Sequence[TextKind]
    fold: int


class SequenceBatch(NamedTuple):
    evidence: Evidence
    vectors: Tensor
    starts: Tensor
    is_scored: Tensor  # false where there is nothing to decide, or the true predecessor is missing


class ScorerPages:
    """All pages of a recipe. With `start`, that model's picture scorer serves every fold."""

    def __init__(
        self, recipe: Recipe, work: Path, start: PictureScorer | None, device: torch.device
    ) -> None:
        self._device, packs = device, load_packs(recipe, work)
        scans = [ScannedText.load(recipe, work, spec) for spec in recipe.sources]
        if start is None:
            trained = [load_pictures(recipe, work, f"fold{fold}") for fold in range(recipe.folds)]
            self.picture_scorers = [model.scorer for model, _ in trained]
            vectors = list(_fold_vectors(recipe, packs, trained, device))
        else:
            self.picture_scorers, vectors = [start] * recipe.folds, [s.vectors for s in scans]
        self.subsets: list[Subset] = []
        for spec, pack, scan, rows in zip(recipe.sources, packs, scans, vectors, strict=True):
            layers = SourceText.load(work / "cache" / f"{spec.key}.json")
            pages = list(_pages(spec, pack, scan, layers, rows))
            for ranges in pack.documents_by_mode(0).values():
                documents: list[Document] = [pages[r.start : r.stop] for r in ranges]
                subset = Subset(spec, recipe.turn_of(spec), documents, is_known=spec.base)
                if spec.keep_back and start is None:
                    subset = replace(subset, documents=documents[::2], is_known=False)
                self.subsets.append(subset)
        self.fold_words = [self.word_weights(fold) for fold in range(recipe.folds)]

    def word_weights(self, without_fold: int | None) -> Tensor:
        """Fits the word weights to the reader's text."""
        numbers = {subset.source.name: number for number, subset in enumerate(self.subsets)}
        rows = [
            (page.read.tokens.tokens, (page.is_first, page.is_last), numbers[subset.source.name])
            for subset in self.subsets
            if subset.fold != without_fold
            for document in subset.documents
            for page in document
        ]
        tokens, ends, sources = map(np.array, zip(*rows, strict=True))
        has_text = tokens.any(axis=1)
        return fit_words(tokens[has_text], ends[has_text], sources[has_text], self._device)

    @torch.no_grad()
    def batch(
        self, streams: Sequence[TrainingStream], words: Tensor | None = None
    ) -> SequenceBatch:
        """Returns the inputs for streams of one length. `words` replaces the folds' weights."""
        rows = [self._inputs(stream, words) for stream in streams]
        pictures, *columns = zip(*rows, strict=True)
        picture = PictureEvidence(*map(torch.cat, zip(*pictures, strict=True)))
        word_logits, sketches, cues, typography, vectors = map(torch.stack, columns)
        starts = torch.tensor([[page.is_first for page in s.pages] for s in streams])
        is_scored = ~torch.tensor([[page.follows_gap for page in s.pages] for s in streams])
        position = torch.zeros(starts.shape)
        position[:, 0], is_scored[:, 0] = 1, False
        evidence = Evidence(picture, word_logits, sketches, cues, position, typography)
        return SequenceBatch(evidence, vectors, starts, is_scored)

    def _inputs(
        self, stream: TrainingStream, words: Tensor | None
    ) -> tuple[PictureEvidence, Tensor, Tensor, Tensor, Tensor, Tensor]:
        pages = stream.pages
        texts = list(map(TrainingPage.text, pages, stream.kinds))
        pairs = zip(pages, pairwise([_NO_TEXT, *texts]), strict=True)
        cues = [
            _cues(_NO_TEXT if page.follows_gap else before, text) for page, (before, text) in pairs
        ]
        typography = [p.typography * (text is p.read) for p, text in zip(pages, texts, strict=True)]
        vectors = _stacked([page.vector for page in pages])
        tokens = _stacked([text.tokens.tokens for text in texts])
        return (
            self.picture_scorers[stream.fold](vectors[None]),
            (self.fold_words[stream.fold] if words is None else words)[tokens].sum(1),
            _stacked([text.tokens.sketches for text in texts]),
            _stacked(cues),
            _stacked(typography),
            vectors,
        )


def _stacked(rows: Sequence[NDArray[np.float32] | NDArray[np.int32]]) -> Tensor:
    return torch.from_numpy(np.array(rows))


@lru_cache(1 << 18)  # Most neighbours in a stream are those of a document, and come again.
def _cues(before: Text, text: Text) -> Floats:
    return np.array(text_cues(before.features, text.features), np.float32)


def _pages(
    spec: SourceSpec, pack: PicturePack, scan: ScannedText, layers: SourceText, vectors: Floats
) -> Iterator[TrainingPage]:
    ends = (
        (page == 0, page == length - 1)
        for length in pack.lengths.tolist()
        for page in range(length)
    )
    for number, (read, layer, end) in enumerate(zip(scan.pages, layers.lines, ends, strict=True)):
        # The layers of the base sources would double the memory, and add little.
        has_layer = not spec.base and is_whole(layer)
        yield TrainingPage(
            vectors[number],
            Text.of(read_page_text(read.lines)),
            read.typography,
            Text.of(read_page_text(layer)) if has_layer else None,
            *end,
            follows_gap=number in layers.after_gap,
        )


def _fold_vectors(
    recipe: Recipe,
    packs: Sequence[PicturePack],
    trained: Sequence[tuple[PictureModel, Tensor]],
    device: torch.device,
) -> Iterator[Floats]:
    """Yields each source's vectors by the encoder of its fold, which has stored those held out."""
    used = [0] * recipe.folds
    for spec, pack in zip(recipe.sources, packs, strict=True):
        model, held_out = trained[fold := recipe.turn_of(spec)]
        if spec.base:
            yield encode(model, torch.from_numpy(pack.pictures()).to(device)).numpy()
        else:
            used[fold] += len(pack.sizes)
            yield held_out[used[fold] - len(pack.sizes) : used[fold]].numpy()
