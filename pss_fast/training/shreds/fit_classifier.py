"""Trains the judge on the very rounds that it will see at work."""

import logging
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from pss_fast.runtime.workers import Workers
from pss_fast.shreds.assembly import Classifier, rounds
from pss_fast.shreds.features import LEAD
from pss_fast.shreds.seams import Floats
from pss_fast.training.shreds.labelled_strips import LabelledStrips

_HIDDEN = 48
_MEMBERS = 3
_PASSES = 2
_STEPS, _BATCH = 2500, 512
_NOISE = 0.15  # Without it, evidence of a new kind gets wild answers.
_EASY_KEPT = 0.05  # of the seams that trail far behind a rival

log = logging.getLogger(__name__)


class JudgeNetwork(nn.Module):
    """The mean of a few, since there are few real pages to learn on."""

    def __init__(self, evidence: Tensor) -> None:
        super().__init__()
        self.size = evidence.shape[1]
        self.mean, self.spread = nn.Buffer(evidence.mean(0)), nn.Buffer(evidence.std(0) + 0.1)
        self.members = nn.ModuleList(
            nn.Sequential(
                nn.Linear(self.size, _HIDDEN),
                nn.SiLU(),
                nn.Linear(_HIDDEN, _HIDDEN),
                nn.SiLU(),
                nn.Linear(_HIDDEN, 2),
            )
            for _ in range(_MEMBERS)
        )

    def odds(self, evidence: Tensor) -> Tensor:
        return torch.stack(
            [member((evidence - self.mean) / self.spread) for member in self.members]
        )

    def forward(self, evidence: Tensor) -> Tensor:
        return self.odds(evidence).mean(0).sigmoid()


def fit_classifier(piles: list[LabelledStrips], workers: Workers) -> JudgeNetwork:
    """The first pass makes its seams by their lead alone, and later ones by the judge so far."""
    random, lessons = np.random.default_rng(0), []
    judge: Classifier | None = None
    for number in range(_PASSES):
        for stock in piles:
            pile = stock.part(random)
            for round in rounds(pile.edges, judge or _by_lead, workers):
                truth = pile.truth(round.ends.edges[round.seams.pairs])
                is_easy = (_by_lead(round.features)[:, 0] < 0.02) & ~truth[:, 0]
                kept = ~is_easy | (random.random(len(truth)) < _EASY_KEPT)
                weights = np.where(is_easy, 1 / _EASY_KEPT, 1)
                lessons.append((round.features[kept], truth[kept], weights[kept]))
        network = _fitted(
            *(torch.tensor(np.concatenate(part)).float() for part in zip(*lessons, strict=True))
        )
        judge = partial(judged, network)
        log.info("judge, pass %d: %d seams", number + 1, sum(len(truth) for _, truth, _ in lessons))
    return network


@torch.no_grad()
def judged(network: JudgeNetwork, evidence: Floats) -> Floats:
    return np.asarray(network(torch.from_numpy(evidence)))


def _by_lead(evidence: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-1.5 * evidence[:, [LEAD, LEAD]])))


def _fitted(evidence: Tensor, truth: Tensor, weights: Tensor) -> JudgeNetwork:
    torch.manual_seed(0)
    network = JudgeNetwork(evidence)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.2)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=_STEPS)
    # Whether two touch is asked only of those that are next in order.
    counts = torch.stack([weights, truth[:, 0] * 2], 1)
    for _ in range(_STEPS):
        rows = torch.randint(len(truth), (_BATCH,))
        odds = network.odds(
            evidence[rows] + _NOISE * network.spread * torch.randn(_BATCH, network.size)
        )
        wanted = truth[rows].expand_as(odds)
        loss = nn.functional.binary_cross_entropy_with_logits(odds, wanted, counts[rows])
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    return network.eval()
