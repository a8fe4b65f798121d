"""Makes the sequence model's inputs: predictions by models that never saw a page's publisher.

The base sources are there too, as paper that the encoder knows: by heart or, of those that keep
documents back, by its kind alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from pss_fast.splitting.cues import Cues, text_cues
from pss_fast.splitting.page_text import PageText, read_page_text
from pss_fast.splitting.tokens import BUCKETS, tokenise
from pss_fast.training.common.device import on_device
from pss_fast.training.common.loop import Metrics, run_steps
from pss_fast.training.common.optimisers import Optimisation
from pss_fast.training.splitting.corpus import SourceText
from pss_fast.training.splitting.fit_pictures import encode
from pss_fast.training.splitting.networks import VECTOR_SIZE
from pss_fast.training.splitting.picture_stage import load_packs, load_pictures
from pss_fast.training.splitting.recipe import Recipe, SourceSpec
from pss_fast.training.splitting.sequence import Evidence

_BASE, _KEPT_BACK = -1, -2


@dataclass(frozen=True)
class Subset:
    """One source's documents, all with a text layer or all without, in one mode.

    Streams are drawn from one subset, so that neither difference can give a boundary away.
    """

    source: SourceSpec
    fold: int
    documents: list[range]
    has_text: bool

    @property
    def page_count(self) -> int:
        return sum(map(len, self.documents))


class SequenceBatch(NamedTuple):
    evidence: Evidence
    starts: Tensor
    is_scored: Tensor  # false where there is nothing to decide, or the true predecessor is missing


class OutOfFoldPages:
    def __init__(self, recipe: Recipe, work: Path, device: torch.device) -> None:
        self._device = device
        self.texts: list[PageText | None] = []
        self._after_gap: set[int] = set()
        self.subsets: list[Subset] = []
        sources, folds, ends = [], [], []
        kept_back: list[int] = []
        packs = load_packs(recipe, work)
        trained = (load_pictures(recipe, work, f"fold{fold}") for fold in range(recipe.folds))
        models, held_out_vectors = zip(*trained, strict=True)
        self._scorers = [model.scorer.requires_grad_(False) for model in models]
        self.vectors = torch.zeros(sum(len(pack.sizes) for pack in packs), VECTOR_SIZE)
        for number, (spec, pack) in enumerate(zip(recipe.sources, packs, strict=True)):
            stored, offset = SourceText.load(work / "cache" / f"{spec.key}.json"), len(self.texts)
            self.texts += map(read_page_text, stored.lines)
            self._after_gap |= {offset + page for page in stored.after_gap}
            fold = recipe.fold_of(spec)
            sources += [number] * len(pack.sizes)
            folds += [_BASE if fold is None else fold] * len(pack.sizes)
            ends += [(page == 0, page == n - 1) for n in pack.lengths for page in range(n)]
            by_mode = pack.documents_by_mode(offset).values()
            if spec.keep_back:
                pictures = torch.from_numpy(pack.pictures()).to(device)
                for fold, documents in product(range(recipe.folds), by_mode):
                    kept = documents[::2][fold :: recipe.folds]
                    if pages := [page for document in kept for page in document]:
                        self.subsets.append(Subset(spec, fold, kept, has_text=True))
                        self.vectors[pages] = encode(
                            models[fold], pictures[np.subtract(pages, offset)]
                        )
                        kept_back += pages
                continue
            if fold is None:
                # Without its text, which the word weights have learnt by heart.
                fold = number % recipe.folds
                self.subsets += [Subset(spec, fold, part, has_text=False) for part in by_mode]
                vectors = encode(models[fold], torch.from_numpy(pack.pictures()).to(device))
                self.vectors[offset : offset + len(vectors)] = vectors
                continue
            for documents, has_text in product(by_mode, (True, False)):
                if alike := [pages for pages in documents if self._has_text(pages) == has_text]:
                    self.subsets.append(Subset(spec, fold, alike, has_text))
        self._sources, self._folds, self._ends = np.array(sources), np.array(folds), np.array(ends)
        self._folds[kept_back] = _KEPT_BACK
        tokens, sketches = zip(*map(tokenise, self.texts), strict=True)
        self._tokens, self._sketches = np.stack(tokens), torch.from_numpy(np.stack(sketches))
        self._cues: Callable[[int | None, int | None], Cues] = cache(self._cues_of)

        self._word_logits = torch.zeros(len(folds), 2)
        for fold, vectors in enumerate(held_out_vectors):
            inside = self._folds == fold
            self.vectors[inside] = vectors
            inside |= self._folds == _KEPT_BACK
            self._word_logits[inside] = self.word_weights(fold)[self._tokens[inside]].sum(1)

    def word_weights(self, without_fold: int | None) -> Tensor:
        left_out = [] if without_fold is None else [without_fold, _KEPT_BACK]
        pages = ~np.isin(self._folds, left_out) & self._tokens.any(axis=1)
        return fit_words(self._tokens[pages], self._ends[pages], self._sources[pages], self._device)

    def streams(self, pages: list[list[int]], shown: list[list[bool]], fold: int) -> SequenceBatch:
        """Returns a batch of streams of one length. A page has text only where `shown` says so."""
        indexes, has_text = torch.tensor(pages), torch.tensor(shown)
        cues = []
        for stream, flags in zip(pages, shown, strict=True):
            visible = [page if flag else None for page, flag in zip(stream, flags, strict=True)]
            cues.append([self._cues(*pair) for pair in pairwise([None, *visible])])
        is_first = (torch.arange(indexes.shape[1]) == 0).expand(indexes.shape)
        evidence = Evidence(
            self._scorers[fold](self.vectors[indexes]),
            self._word_logits[indexes] * has_text[..., None],
            self._sketches[indexes] * has_text[..., None, None],
            torch.from_numpy(np.array(cues, np.float32)),
            is_first.float(),
        )
        after_gap = torch.tensor([[page in self._after_gap for page in row] for row in pages])
        return SequenceBatch(
            evidence, torch.from_numpy(self._ends[pages, 0]), ~is_first & ~after_gap
        )

    def whole_subset(self, subset: Subset, *, with_text: bool) -> SequenceBatch:
        documents = Random(0).sample(subset.documents, len(subset.documents))
        pages = [page for document in documents for page in document]
        return self.streams([pages], [[with_text and subset.has_text] * len(pages)], subset.fold)

    def _has_text(self, document: range) -> bool:
        return bool(self.texts[document[0]] and self.texts[document[-1]])

    def _cues_of(self, previous: int | None, page: int | None) -> Cues:
        if page in self._after_gap:
            previous = None
        before, here = (None if i is None else self.texts[i] for i in (previous, page))
        return text_cues(before, here)


def draw_stream(
    subsets: Sequence[Subset], weights: Sequence[float], length: int, random: Random
) -> tuple[list[int], list[bool]]:
    """Draws a stream of pages from one fold, and for each page whether its text is shown."""
    first = random.choices(subsets, weights)[0]
    kind_of_first = first.has_text, first.source.keep_back
    alike = [
        weight if (subset.has_text, subset.source.keep_back) == kind_of_first else 0
        for subset, weight in zip(subsets, weights, strict=True)
    ]
    is_mixed = random.random() < 0.25  # documents of several sources, as in a day's mail
    subset = first
    pages: list[int] = []
    while len(pages) < length:
        count = len(subset.documents)
        if is_mixed:
            documents = random.sample(subset.documents, min(random.choice((1, 1, 2, 4)), count))
        elif random.random() < 0.4:
            start = random.randrange(count)
            documents = subset.documents[start:] + subset.documents[:start]
        else:
            documents = random.sample(subset.documents, count)
        pages += [page for document in documents[:length] for page in document]
        subset = random.choices(subsets, alike)[0]
    del pages[length:]

    kind = random.random() if first.has_text else 1
    if kind < 0.6:
        return pages, [random.random() > 0.01 for _ in pages]
    shown = [False] * length
    if kind < 0.8:  # as after OCR around the doubtful cuts
        for page in random.sample(range(1, length), random.randint(1, length // 3)):
            shown[page - 1] = shown[page] = True
    return pages, shown


_PENALTY = 25.0


# A token of one source only is a name or a template, which says nothing about other paper.
_MIN_SOURCES = 3


def fit_words(
    tokens: NDArray[np.int32],
    ends: NDArray[np.bool_],
    sources: NDArray[np.int64],
    device: torch.device,
) -> Tensor:
    """Fits a logistic regression that tells first and last pages by their hashed tokens.

    The sum of a page's rows in the result is its two logits.
    """
    pairs = np.unique(sources[:, None] * BUCKETS + tokens)
    is_common = np.bincount(pairs % BUCKETS, minlength=BUCKETS) >= _MIN_SOURCES
    is_common[0] = False  # the padding
    kept = is_common[tokens]
    indexes = torch.from_numpy(tokens[kept])
    offsets = torch.from_numpy(np.append(0, kept.sum(1).cumsum()[:-1]).astype(np.int32))
    truth = torch.from_numpy(ends).float()
    # Large sources would drown the small ones.
    importance = torch.from_numpy(np.bincount(sources)[sources] ** -0.5).float()[:, None]
    importance /= importance.mean()

    indexes, offsets, truth, importance = (
        tensor.to(device) for tensor in (indexes, offsets, truth, importance)
    )
    table = nn.EmbeddingBag.from_pretrained(torch.zeros(BUCKETS, 2), freeze=False, mode="sum")

    def forward(_: int) -> Metrics:
        errors = functional.binary_cross_entropy_with_logits(
            table(indexes, offsets), truth, importance, reduction="sum"
        )
        return {"loss": (errors + _PENALTY / 2 * table.weight.square().sum()) / max(len(truth), 1)}

    with on_device(table, device):
        optimiser = torch.optim.LBFGS(
            table.parameters(), max_iter=60, history_size=10, line_search_fn="strong_wolfe"
        )
        # One step of L-BFGS is the whole fit, so there is nothing to resume.
        optimisation = Optimisation([table.weight], [optimiser])
        run_steps("word weights", table, optimisation, forward, 1, checkpoint=None)
    return table.weight.detach()
