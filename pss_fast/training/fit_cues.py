"""Weighs the text cues against the pictures.

The picture scorer is far too sure of the sources that it was trained on, so its share is fitted
only on documents that it has not seen. The cues also learn from all the others, without pictures.
"""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from pss_fast.splitting.cues import Cues, text_cues
from pss_fast.splitting.page_text import read_page_text
from pss_fast.training.augment import Scanner
from pss_fast.training.corpus import Source
from pss_fast.training.networks import BoundaryScorer, PictureModel

_WEIGHT_DECAY = 5e-5
_SCALE_PULL = 1.5e-3  # or the scale would grow to escape the weight decay
_SHARE_WITHOUT_TEXT = 0.15


class Examples(NamedTuple):
    """One source's documents as a stream, less its first page."""

    starts: NDArray[np.bool_]
    cues: NDArray[np.float32]
    picture_logits: NDArray[np.float32] | None
    weight: float


def make_examples(source: Source, unseen_by: PictureModel | None, seed: int) -> Examples:
    random = Random(seed)
    order = [index for document in source.documents for index in document]
    first_pages = {document[0] for document in source.documents}
    starts = np.array([index in first_pages for index in order])
    texts = [read_page_text(source.lines[index]) for index in order]
    cues = np.zeros((len(order), len(Cues._fields)), np.float32)
    for position in range(1, len(order)):
        pair = texts[position - 1 : position + 1]
        # Text that comes and goes with the files would give them away. Here it goes at random.
        if all(pair) and order[position] not in source.after_gap:
            before, page = (None if random.random() < _SHARE_WITHOUT_TEXT / 2 else t for t in pair)
            cues[position] = text_cues(before, page)
    logits = None if unseen_by is None else _picture_logits(unseen_by, source, order, random)
    return Examples(starts[1:], cues[1:], logits, source.spec.weight)


@torch.no_grad()
def _picture_logits(
    model: PictureModel, source: Source, order: list[int], random: Random
) -> NDArray[np.float32]:
    vectors = []
    for start in range(0, len(order), 64):
        scanner = Scanner.draw(random)
        pictures = (source.pictures[i, int(scanner.bitonal)] for i in order[start : start + 64])
        thumbnails = np.stack([scanner.scan(picture, random) for picture in pictures])
        vectors.append(model.encoder(torch.from_numpy(thumbnails))[0])
    padded = functional.pad(torch.cat(vectors), (0, 0, 0, 1))
    logits: NDArray[np.float32] = model.scorer(padded.unfold(0, 3, 1).transpose(1, 2)).numpy()
    return logits


def fit_cues(scorer: BoundaryScorer, examples: Sequence[Examples]) -> None:
    """Logistic regression. Sets `scorer.cues` and `scorer.picture_share`."""
    # Without pictures the same cues count for more, and each source has its own share of starts.
    alone_scale = nn.Parameter(torch.ones(()))
    alone_offsets = nn.Parameter(torch.zeros(len(examples)))
    parameters = [*scorer.cues.parameters(), scorer.picture_share, alone_scale, alone_offsets]
    optimiser = torch.optim.LBFGS(parameters, max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        total = _WEIGHT_DECAY * scorer.cues.weight.square().sum()
        for offset, stream in zip(alone_offsets, examples, strict=True):
            cues, truth = torch.from_numpy(stream.cues), torch.from_numpy(stream.starts).float()
            if stream.picture_logits is None:
                logits = alone_scale * scorer.cues(cues)[:, 0] + offset
            else:
                logits = scorer.combine(torch.from_numpy(stream.picture_logits), cues)
            errors = functional.binary_cross_entropy_with_logits(logits, truth)
            total = total + errors * stream.weight / sum(e.weight for e in examples)
        total = total + _SCALE_PULL * (alone_scale - 1).square()
        total.backward()  # type: ignore[no-untyped-call]
        return total.detach()

    optimiser.step(loss)  # type: ignore[no-untyped-call]
