"""Trains the page encoder and the picture scorer together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from pss_fast.training.common.device import mixed_precision, on_device
from pss_fast.training.common.loop import Metrics, run_steps
from pss_fast.training.common.optimisers import Optimisation, adamw, cosine_schedule
from pss_fast.training.splitting.augment import augment_batch
from pss_fast.training.splitting.batches import DocumentPool, TrainingBatch, draw_batch
from pss_fast.training.splitting.networks import EMBEDDING_SIZE, PictureModel
from pss_fast.training.splitting.picture_pack import UNKNOWN

_LABEL_SMOOTHING = 0.03  # some published files are bundles, so some labels are wrong
_LOSS_WEIGHTS = {
    "start": 1.0,
    "ends": 0.8,
    "traits": 1.0,
    "style": 0.15,
    "template": 0.04,
    "blank": 0.5,
    "turn": 0.4,
}


@dataclass(frozen=True)
class TrainingPages:
    pictures: Tensor  # uint8, on the device that trains
    traits: Tensor
    pools: Sequence[DocumentPool]


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_pages: int
    rate: float
    seed: int
    # For a run that is too short, and of too few kinds of paper, to measure activations again.
    freezes_batch_norm: bool = False


def fit_pictures(
    model: PictureModel, pages: TrainingPages, schedule: Schedule, checkpoint: Path | None = None
) -> None:
    """Trains the model on the pages' device, and leaves the weights' moving average in it."""
    device = pages.pictures.device
    torch.manual_seed(schedule.seed)
    model.train()
    for layer in model.modules():
        if schedule.freezes_batch_norm and isinstance(layer, nn.BatchNorm2d):
            layer.eval()
    with on_device(model, device, channels_last=True):
        # One for the first pages of each source, and one for its other pages.
        kinds = 2 * (max(pool.source for pool in pages.pools) + 1)
        prototypes = nn.Parameter(0.05 * torch.randn(kinds, EMBEDDING_SIZE, device=device))
        decay = get_ema_multi_avg_fn(1 - min(20 / schedule.steps, 1))  # type: ignore[no-untyped-call]
        average = AveragedModel(model, multi_avg_fn=decay, use_buffers=True)
        trained = [prototypes, *(p for p in model.parameters() if p.requires_grad)]
        rates = cosine_schedule(schedule.rate, schedule.steps, warm_up_share=0.04)

        def forward(step: int) -> Metrics:
            random = Random(f"{schedule.seed} {step}")
            batch = draw_batch(pages.pools, schedule.batch_pages, random)
            return _losses(model, prototypes, pages, batch, random.getrandbits(64))

        run_steps(
            "picture model",
            model,
            Optimisation(trained, [adamw(trained, weight_decay=0.1)], rates, max_norm=3.0),
            forward,
            schedule.steps,
            checkpoint=checkpoint,
            state={"prototypes": nn.ParameterList([prototypes]), "average": average},
            after_step=lambda: average.update_parameters(model),
        )
        if average.n_averaged:  # none, after a finished checkpoint that holds only weights
            model.load_state_dict(average.module.state_dict())


def calibration_batches(pages: TrainingPages) -> Iterator[NDArray[np.uint8]]:
    """Yields augmented thumbnails, to measure the int8 ranges on."""
    for seed in range(8):
        batch = draw_batch(pages.pools, 48, Random(seed))
        yield augment_batch(pages.pictures, batch, seed).thumbnails.byte().cpu().numpy()


@torch.no_grad()
def encode(model: PictureModel, pictures: Tensor) -> Tensor:
    """Encodes the pictures on their device, and returns the vectors on the CPU."""
    with on_device(model, pictures.device):
        return torch.cat([model.encoder(batch)[0] for batch in torch.split(pictures, 64)]).cpu()


def _binary_loss(logits: Tensor, truth: Tensor, weight: Tensor | None = None) -> Tensor:
    target = truth.float() * (1 - _LABEL_SMOOTHING) + _LABEL_SMOOTHING / 2
    return functional.binary_cross_entropy_with_logits(logits, target, weight)


def _losses(
    model: PictureModel, prototypes: Tensor, pages: TrainingPages, batch: TrainingBatch, seed: int
) -> Metrics:
    device, count = pages.pictures.device, len(batch.document)
    augmented = augment_batch(pages.pictures, batch, seed)
    with mixed_precision(device, on_cpu=False):
        outputs = model.encoder(augmented.thumbnails)
    vectors, blank, turns = (output.float() for output in outputs)
    columns = batch.is_first, batch.is_last, batch.document, batch.source, batch.run[:count]
    table = torch.from_numpy(np.stack([*columns, batch.pages[:count], *batch.orders]))
    table = table.to(device, non_blocking=True)
    (is_first, is_last, document, source, run, indexes), orders = table[:6], table[6:]

    evidence = model.scorer(vectors[:count])
    is_readable = torch.rand(*orders.shape, 1, device=device) > 0.01
    starts = model.scorer(vectors[orders] * is_readable).start
    # A change of scanner gives a cut away, and real streams have none.
    weight = torch.where(run[orders[:, 1:]] == run[orders[:, :-1]], 1.0, 0.3)
    traits = pages.traits[indexes]
    is_known = (traits != UNKNOWN) & augmented.is_intact[:count, None]

    # Every page should be nearer to the rest of its document than to the other documents.
    itself = torch.eye(count, dtype=torch.bool, device=device)
    choice = (8 * evidence.style @ evidence.style.T).masked_fill(itself, -1e4).log_softmax(1)
    siblings = (document[:, None] == document) & ~itself
    kinds = 10 * evidence.template @ functional.normalize(prototypes).T

    is_sparse = torch.arange(len(blank), device=device) >= count
    blank_weight = augmented.is_clear * (1.0 + 5 * is_sparse)
    losses = {
        "start": _binary_loss(
            starts[:, 1:], is_first[orders[:, 1:]], weight * is_readable[:, 1:, 0]
        ),
        "ends": _binary_loss(evidence.ends, torch.stack([is_first, is_last], 1)),
        "traits": _binary_loss(evidence.traits, traits.clamp(min=0), is_known),
        "style": -((choice * siblings).sum(1) / siblings.sum(1).clamp(min=1)).mean(),
        "template": functional.cross_entropy(kinds, 2 * source + is_first),
        "blank": functional.binary_cross_entropy_with_logits(
            blank, augmented.is_blank.float(), blank_weight
        ),
        "turn": functional.cross_entropy(turns[:count], augmented.quarter_turns[:count]),
    }
    weighted = [weight * losses[name] for name, weight in _LOSS_WEIGHTS.items()]
    return {"loss": torch.stack(weighted).sum()} | losses
