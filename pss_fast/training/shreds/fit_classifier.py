"""Trains the seam classifier on the candidates that the rounds of assembly produce."""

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
_NOISE = 0.15  # Without it, features of a new kind get wild answers.
_EASY_KEPT = 0.05  # of the seams that trail far behind a competing seam

log = logging.getLogger(__name__)


class ClassifierNetwork(nn.Module):
    """An ensemble of small networks, since there are few real pages to learn on."""

    def __init__(self, features: Tensor) -> None:
        super().__init__()
        self.size = features.shape[1]
        self.mean, self.spread = nn.Buffer(features.mean(0)), nn.Buffer(features.std(0) + 0.1)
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

    def logits(self, features: Tensor) -> Tensor:
        return torch.stack(
            [member((features - self.mean) / self.spread) for member in self.members]
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.logits(features).mean(0).sigmoid()


def fit_classifier(
    strip_sets: list[LabelledStrips], workers: Workers, device: torch.device, work: Path
) -> ClassifierNetwork:
    """Collects labelled candidate seams in two passes, and trains a network after each.

    The first pass joins strips by their lead alone, and the second by the network so far.
    """
    random, examples = np.random.default_rng(0), []
    classify: Classifier | None = None
    for number in range(_PASSES):
        for whole_set in strip_sets:
            strips = whole_set.part(random)
            for round in rounds(strips.edges, classify or _by_lead, workers):
                truth = strips.truth(round.ends.edges[round.seams.pairs])
                is_easy = (_by_lead(round.features)[:, 0] < 0.02) & ~truth[:, 0]
                kept = ~is_easy | (random.random(len(truth)) < _EASY_KEPT)
                weights = np.where(is_easy, 1 / _EASY_KEPT, 1)
                examples.append((round.features[kept], truth[kept], weights[kept]))
        columns = [np.concatenate(column) for column in zip(*examples, strict=True)]
        features, labels, importance = (torch.tensor(column).float() for column in columns)
        checkpoint = checkpoint_path(work, "classifier", _STEPS, *columns)
        network = fit_network(features, labels, importance, _STEPS, device, checkpoint)
        classify = partial(_classify, network)
        log.info(
            "seam classifier, pass %d: %d seams",
            number + 1,
            sum(len(truth) for _, truth, _ in examples),
        )
    return network


@torch.no_grad()
def _classify(network: ClassifierNetwork, features: Floats) -> Floats:
    return np.asarray(network(torch.from_numpy(features)))


def _by_lead(features: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-1.5 * features[:, [LEAD, LEAD]])))


def fit_network(
    features: Tensor,
    truth: Tensor,
    weights: Tensor,
    steps: int,
    device: torch.device,
    checkpoint: Path | None = None,
) -> ClassifierNetwork:
    """Trains a new network on these seams, a row for each."""
    torch.manual_seed(0)
    network = ClassifierNetwork(features)
    # Whether two touch is asked only of those that are next in order.
    weights = torch.stack([weights, truth[:, 0] * 2], 1)
    features, truth, weights = (tensor.to(device) for tensor in (features, truth, weights))

    def forward(_: int) -> Metrics:
        rows = torch.randint(len(truth), (_BATCH,), device=device)
        noise = _NOISE * network.spread * torch.randn(_BATCH, network.size, device=device)
        logits = network.logits(features[rows] + noise)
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
