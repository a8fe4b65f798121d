"""Trains the judge on the very rounds that it will see at work."""

import logging
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from pss_fast.runtime.workers import Workers
from pss_fast.shreds.assembly import Classifier, rounds
from pss_fast.shreds.features import LEAD
from pss_fast.shreds.seams import Floats
from pss_fast.training.common.checkpoints import checkpoint_path
from pss_fast.training.common.device import on_device
from pss_fast.training.common.loop import Metrics, run_steps
from pss_fast.training.common.optimisers import Optimisation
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


def fit_classifier(
    piles: list[LabelledStrips], workers: Workers, device: torch.device, work: Path
) -> JudgeNetwork:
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
        columns = [np.concatenate(column) for column in zip(*lessons, strict=True)]
        evidence, labels, importance = (torch.tensor(column).float() for column in columns)
        checkpoint = checkpoint_path(work, "classifier", _STEPS, *columns)
        network = fit_network(evidence, labels, importance, _STEPS, device, checkpoint)
        judge = partial(judged, network)
        log.info("judge, pass %d: %d seams", number + 1, sum(len(truth) for _, truth, _ in lessons))
    return network


@torch.no_grad()
def judged(network: JudgeNetwork, evidence: Floats) -> Floats:
    return np.asarray(network(torch.from_numpy(evidence)))


def _by_lead(evidence: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-1.5 * evidence[:, [LEAD, LEAD]])))


def fit_network(
    evidence: Tensor,
    truth: Tensor,
    weights: Tensor,
    steps: int,
    device: torch.device,
    checkpoint: Path | None = None,
) -> JudgeNetwork:
    """Trains a new network on these seams, a row for each."""
    torch.manual_seed(0)
    network = JudgeNetwork(evidence)
    # Whether two touch is asked only of those that are next in order.
    weights = torch.stack([weights, truth[:, 0] * 2], 1)
    evidence, truth, weights = (tensor.to(device) for tensor in (evidence, truth, weights))

    def forward(_: int) -> Metrics:
        rows = torch.randint(len(truth), (_BATCH,), device=device)
        noise = _NOISE * network.spread * torch.randn(_BATCH, network.size, device=device)
        logits = network.odds(evidence[rows] + noise)
        wanted = truth[rows].expand_as(logits)
        return {
            "loss": nn.functional.binary_cross_entropy_with_logits(logits, wanted, weights[rows])
        }

    with on_device(network, device):
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.2)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=steps)
        run_steps(
            "seam classifier",
            network,
            Optimisation(list(network.parameters()), [optimiser], schedule),
            forward,
            steps,
            checkpoint=checkpoint,
            report_every=500,
        )
    return network
