"""The last stage of a recipe: a faster int8 encoder that gives nearly the same vectors."""

import logging
import tempfile
from collections.abc import Callable
from pathlib import Path
from random import Random

import torch
from torch import Tensor

from pss_fast.errors import ModelError
from pss_fast.runtime.models import find_model
from pss_fast.splitting.model import ENCODER
from pss_fast.training.splitting.augment import scan_batch
from pss_fast.training.splitting.batches import draw_batch
from pss_fast.training.splitting.export import export_int8_encoder
from pss_fast.training.splitting.fit_pictures import calibration_batches
from pss_fast.training.splitting.networks import PageEncoder
from pss_fast.training.splitting.picture_stage import load_packs, training_pages
from pss_fast.training.splitting.recipe import Recipe
from pss_fast.training.splitting.sequence import SplittingNetworks
from pss_fast.training.splitting.slimming import slimmed
from pss_fast.training.splitting.stored_networks import load_network

# The most that leaves it as near to the trained encoder as plain int8 is, on training pages.
_NANOSECONDS_SAVED = 0.9e6
_RATE, _BATCH_PAGES, _OBSERVED_BATCHES, _STEPS_PER_REPORT = 6e-5, 16, 48, 250

log = logging.getLogger(__name__)


def slim(recipe: Recipe, work: Path, output: Path) -> None:
    """Replaces only the int8 encoder. It starts from the stored weights, so it can run again."""
    networks = load_network(find_model(output))
    if not isinstance(networks, SplittingNetworks):
        raise ModelError(f"{output} was not made from a recipe")
    torch.manual_seed(recipe.seed)
    pages = training_pages(recipe, load_packs(recipe, work), [])[0]

    def scanned(seed: int) -> Tensor:
        batch = draw_batch(pages.piles, _BATCH_PAGES, Random(seed))
        return scan_batch(pages.pictures, batch, seed).thumbnails.byte().cpu()

    observed = map(scanned, range(min(_OBSERVED_BATCHES, recipe.slim_steps)))
    student = slimmed(networks.encoder, observed, _NANOSECONDS_SAVED)
    _imitate(student, networks.encoder, scanned, recipe.slim_steps)
    networks.encoder = student
    with tempfile.TemporaryDirectory(prefix=".", dir=output) as scratch:
        export_int8_encoder(networks, calibration_batches(pages), Path(scratch, ENCODER))
        Path(scratch, ENCODER).replace(output / ENCODER)


def _imitate(
    student: PageEncoder, teacher: PageEncoder, scanned: Callable[[int], Tensor], steps: int
) -> None:
    for network in (student, teacher):
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    student.backbone.stem.requires_grad_(False)
    optimiser = torch.optim.Adam([p for p in student.parameters() if p.requires_grad], fused=True)
    total = 0.0
    for step in range(1, steps + 1):
        optimiser.param_groups[0]["lr"] = _RATE * min(10 * step / steps, 1.1 * (1 - step / steps))
        pictures = scanned(_OBSERVED_BATCHES + step)
        with torch.no_grad():
            wanted = teacher(pictures)[0]
        loss = (student(pictures)[0] - wanted).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        total += loss.item()
        if step % _STEPS_PER_REPORT == 0:
            log.info("slimming, step %d of %d: error %.4f", step, steps, total / _STEPS_PER_REPORT)
            total = 0
