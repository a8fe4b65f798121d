"""Draws batches of augmented windows. A step's batch depends only on its number."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pss_fast.regions.tiles import GRID
from pss_fast.training.regions.augment import Variation, varied
from pss_fast.training.regions.examples import Example

_PLAIN_BATCH, _MOST_PLAIN_BATCHES = 5, 10


class Source(NamedTuple):
    examples: Sequence[Example]
    share: float  # of the windows


class WindowSampler:
    """Draws each step's batch. A source is shuffled for each epoch, and shown in full."""

    def __init__(
        self,
        sources: Sequence[Source],
        size: int,
        window: tuple[int, int],
        classes: Sequence[str],
        variation: Variation,
        steps: int,
    ) -> None:
        self._window, self._classes, self._variation = window, classes, variation
        random, total, self.steps = (
            np.random.default_rng(steps),
            sum(s.share for s in sources),
            steps,
        )
        turns = []
        for examples, share in sources:
            count = int(np.ceil(steps * size * share / total))
            rounds = (random.permutation(len(examples)) for _ in range(-(-count // len(examples))))
            numbers = np.concatenate(list(rounds))[:count]
            turns += [((i + random.random()) / count, examples[n]) for i, n in enumerate(numbers)]
        order = [example for _, example in sorted(turns, key=lambda turn: turn[0])]
        self._examples_by_step = [order[step * size : (step + 1) * size] for step in range(steps)]

    def __call__(self, step: int) -> tuple[Tensor, Tensor]:
        random, examples = np.random.default_rng([self.steps, step]), self._examples_by_step[step]
        width, height = self._window
        # A wide page's margins must be learnt too. The other pages of its batch are padded.
        if examples[0].pixels.shape[1] > 1.4 * width:
            width, height = (round(side / GRID) * GRID for side in (width * 1.5, height / 1.5))
        pairs = (
            varied(e, (width, height), self._classes, self._variation, random) for e in examples
        )
        pictures, masks = (torch.from_numpy(np.stack(part)) for part in zip(*pairs, strict=True))
        return pictures, masks


def plain_batches(
    examples: Sequence[Example], window: tuple[int, int], classes: Sequence[str]
) -> list[tuple[Tensor, Tensor]]:
    """Returns a few batches without augmentation, for the held-out curves."""
    steps = min(-(-len(examples) // _PLAIN_BATCH), _MOST_PLAIN_BATCHES)
    if not steps:
        return []
    batches = WindowSampler(
        [Source(examples, 1)], _PLAIN_BATCH, window, classes, Variation(), steps
    )
    return [batches(step) for step in range(steps)]
