"""Trains the appearance encoder to give all copies of one template the same vector."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from scipy.linalg import eigh
from torch import Tensor, nn
from torch.nn import functional

from pss_fast.pages import Pixels
from pss_fast.training.common.device import on_device
from pss_fast.training.common.loop import Metrics, run_steps
from pss_fast.training.common.optimisers import Optimisation, adamw, cosine_schedule
from pss_fast.training.grouping.augment import marked, refill, rescan, turned
from pss_fast.training.grouping.corpus import Sample
from pss_fast.training.grouping.network import TEMPLATE_SIZE, TYPE_SIZE, AppearanceEncoder

_TOPICS, _PAIRS_PER_TOPIC, _TURNED = 7, 4, 6  # a batch
_RATE = 1.5e-3
_MEMORY = 12  # batches, whose vectors serve as further templates to tell apart
_TEMPERATURE, _TYPE_SCALE = 0.09, 10.0


class PairBatch(NamedTuple):
    """A batch of pairs of copies, followed by some rotated pages."""

    views: Tensor
    quarter_turns: Tensor
    # For each page of a pair: type, template, publisher, and whether the template is known.
    labels: Tensor


class Sampler:
    """Draws batches from a few topics. A topic is the real or the synthetic pages of one type.

    Pages of one topic are the hardest to tell apart.
    """

    def __init__(self, samples: Sequence[Sample], views: Pixels) -> None:
        self._views = views
        self.types = sorted({sample.type for sample in samples})
        names = [
            [sample.template or f"page {index}" for index, sample in enumerate(samples)],
            [sample.publisher for sample in samples],
        ]
        templates, publishers = (np.unique(column, return_inverse=True)[1] for column in names)
        types = [self.types.index(sample.type) for sample in samples]
        is_known = [sample.template is not None for sample in samples]
        self._labels = np.stack([types, templates, publishers, is_known], 1)
        self._copies: dict[int, list[int]] = defaultdict(list)
        topics: dict[tuple[str, bool], dict[str, list[int]]] = defaultdict(dict)
        for index, sample in enumerate(samples):
            self._copies[templates[index]].append(index)
            topics[sample.type, bool(sample.file)].setdefault(sample.publisher, []).append(index)
        self._topics = [list(topic.values()) for topic in topics.values()]
        # Real pages are fewer than synthetic ones, and worth more.
        sizes = [
            sum(map(len, topic.values())) * (2 if is_real else 1)
            for (_, is_real), topic in topics.items()
        ]
        self._shares = np.array(sizes) ** 0.7 / sum(np.array(sizes) ** 0.7)

    def batch(self, seed: int) -> PairBatch:
        random = np.random.default_rng(seed)
        pages = [
            page
            for topic in random.choice(len(self._topics), _TOPICS, p=self._shares)
            for pair in self._pairs(self._topics[topic], random)
            for page in pair
        ]
        labels, turns = self._labels[pages], [0] * len(pages) + [*random.integers(1, 4, _TURNED)]
        pages += random.choice(pages, _TURNED).tolist()
        views = []
        for page, quarter_turns in zip(pages, turns, strict=True):
            view = turned(self._views[page], quarter_turns) if quarter_turns else self._views[page]
            if random.random() < (0.8 if len(self._copies[self._labels[page, 1]]) == 1 else 0.25):
                view = refill(view, self._views[random.choice(pages)], random)
            views.append(marked(view, random) if random.random() < 0.5 else view)
        scans = rescan(torch.from_numpy(np.stack(views)), torch.Generator().manual_seed(seed))
        return PairBatch(scans, torch.tensor(turns), torch.from_numpy(labels))

    def _pairs(self, publishers: list[list[int]], random: Generator) -> Iterator[list[int]]:
        shares = np.sqrt([len(pages) for pages in publishers])
        chosen = random.choice(len(publishers), _PAIRS_PER_TOPIC, p=shares / shares.sum())
        if random.random() < 0.5:  # a publisher's own templates are the most alike
            chosen[1] = chosen[0]
        for publisher in chosen:
            copies = self._copies[self._labels[random.choice(publishers[publisher]), 1]]
            yield random.choice(copies, 2, replace=len(copies) < 2).tolist()


def fit_encoder(
    encoder: AppearanceEncoder,
    sampler: Sampler,
    steps: int,
    device: torch.device,
    checkpoint: Path | None = None,
) -> None:
    """Trains the encoder with a contrastive loss for templates, and classifiers for the rest."""
    torch.manual_seed(0)
    types = nn.Linear(TYPE_SIZE, len(sampler.types), bias=False)
    network = nn.ModuleDict({"encoder": encoder, "types": types}).train()
    # Like the stem, the first block sees strokes and nothing of a template, and is slow to train.
    encoder.backbone.blocks[0].requires_grad_(False)
    memory = {
        "vectors": torch.zeros(0, TEMPLATE_SIZE, device=device),
        "labels": torch.zeros((0, 4), dtype=torch.int64, device=device),
    }

    def forward(step: int) -> Metrics:
        batch = PairBatch(*(tensor.to(device) for tensor in sampler.batch(step)))
        count = len(batch.labels)
        template, kind, turns = encoder(batch.views)
        vectors = torch.cat([template[:count], memory["vectors"]])
        labels = torch.cat([batch.labels, memory["labels"]])
        memory.update(vectors=vectors[: _MEMORY * count].detach(), labels=labels[: _MEMORY * count])
        logits = _TYPE_SCALE * kind[:count] @ functional.normalize(types.weight).T
        losses = {
            "template": _template_loss(vectors, labels, count),
            "type": functional.cross_entropy(logits, batch.labels[:, 0], label_smoothing=0.05),
            "turn": functional.cross_entropy(turns, batch.quarter_turns),
        }
        return {"loss": torch.stack(list(losses.values())).sum()} | losses

    with on_device(network, device, channels_last=True):
        trained = [p for p in network.parameters() if p.requires_grad]
        rates = cosine_schedule(_RATE, steps, warm_up_share=0.03)
        run_steps(
            "appearance encoder",
            network,
            Optimisation(trained, [adamw(trained, weight_decay=0.05)], rates, max_norm=5.0),
            forward,
            steps,
            checkpoint=checkpoint,
            state={"memory": memory},
        )


def _template_loss(vectors: Tensor, labels: Tensor, count: int) -> Tensor:
    """Returns the contrastive loss of the first `count` pages, which come in pairs."""
    _, template, publisher, is_known = labels.T
    rows = torch.arange(count, device=vectors.device)
    # Two pages of one publisher may share a template, unless both are known not to.
    may_match = (publisher[:count, None] == publisher) & ((is_known[:count, None] & is_known) == 0)
    ignored = may_match | (template[:count, None] == template)
    ignored[rows, rows ^ 1] = False
    logits = (vectors[:count] @ vectors.T / _TEMPERATURE).masked_fill(ignored, -1e4)
    return functional.cross_entropy(logits, rows ^ 1)


_SIZE = 256


_WHITENING = 0.25  # 0 leaves each direction's spread as it is, and 0.5 makes them all equal


@torch.no_grad()
def fit_discriminant(
    encoder: AppearanceEncoder, sampler: Sampler, seeds: range, device: torch.device
) -> None:
    """Replaces the template head by a linear discriminant of the features before it.

    The head learns only the few directions that the training templates need. The discriminant keeps
    every direction in which copies agree, and so tells unseen templates apart better.
    """
    batches = map(sampler.batch, seeds)
    with on_device(encoder, device):
        pairs = (batch.views[: len(batch.labels)].to(device) for batch in batches)
        features = torch.cat([encoder.features(views).cpu() for views in pairs]).numpy()
    differences = features[::2] - features[1::2]
    within = differences.T @ differences / len(features)
    count = len(within)
    within += np.trace(within) / count * np.eye(count)  # there are hardly more pairs than features
    spreads, directions = eigh(
        np.cov(features.T), within, subset_by_index=(count - _SIZE, count - 1)
    )
    weights = directions * spreads.clip(1e-3) ** -_WHITENING
    head = nn.Linear(count, _SIZE)
    head.weight.copy_(torch.from_numpy(weights.T))
    head.bias.copy_(torch.from_numpy(-features.mean(axis=0) @ weights))
    encoder.template = nn.Sequential(head)
