"""Fits the sequence model mostly to held-out evidence, which calibrates it for unseen paper."""

from collections.abc import Sequence
from itertools import cycle, islice
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from pss_fast.training.splitting.out_of_fold import OutOfFoldPages, Subset, draw_stream
from pss_fast.training.splitting.sequence import SequenceModel, sequence_inputs

_STREAMS, _STREAM_PAGES = 12, 80
_RATE = 3e-3
_SIZE_EXPONENT = 0.7
# On new paper alone, the model learns to overrule the pictures even where they are right.
_KNOWN_PAPER_SHARE = 0.3


def fit_sequence(
    pages: OutOfFoldPages, subsets: Sequence[Subset], steps: int, seed: int
) -> SequenceModel:
    torch.manual_seed(seed)
    random, model = Random(seed), SequenceModel()
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, steps + 1, pct_start=0.1)
    folds = sorted({subset.fold for subset in subsets})
    by_fold = [[subset for subset in subsets if subset.fold == fold] for fold in folds]
    turns = zip(folds, by_fold, map(_weights, by_fold), strict=True)
    for fold, choice, weights in islice(cycle(turns), steps):
        drawn = [draw_stream(choice, weights, _STREAM_PAGES, random) for _ in range(_STREAMS)]
        batch = pages.streams([stream for stream, _ in drawn], [shown for _, shown in drawn], fold)
        verdict, guess = (
            functional.binary_cross_entropy_with_logits(logits, batch.starts.float(), batch.counts)
            for logits in model(*sequence_inputs(batch.evidence))
        )
        optimiser.zero_grad()
        (verdict + 0.3 * guess).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    return model.eval()


def _weights(subsets: Sequence[Subset]) -> list[float]:
    sizes = [subset.source.weight * subset.page_count**_SIZE_EXPONENT for subset in subsets]
    known = sum(size for size, subset in zip(sizes, subsets, strict=True) if subset.source.base)
    new = sum(sizes) - known
    return [
        size
        * (_KNOWN_PAPER_SHARE / known if subset.source.base else (1 - _KNOWN_PAPER_SHARE) / new)
        for size, subset in zip(sizes, subsets, strict=True)
    ]


@torch.no_grad()
def subset_logits(
    pages: OutOfFoldPages, subset: Subset, model: SequenceModel, *, with_text: bool
) -> tuple[Tensor, Tensor]:
    """The logits of the subset's documents as one stream, and the true starts."""
    stream = pages.whole_subset(subset, with_text=with_text)
    return model(*sequence_inputs(stream.evidence))[0][0], stream.starts[0]
