"""Builds a grouping model from a recipe. Each stage goes on from the work folder."""

import logging
import tempfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from pss_fast.errors import OptionError
from pss_fast.grouping.first_page import THUMBNAIL_SIZE
from pss_fast.grouping.model import ENCODER, HALF_ENCODER, LEXICON, EncoderOutputs
from pss_fast.runtime.models import writing_model
from pss_fast.runtime.workers import Workers
from pss_fast.training.common.backbone import CHECKPOINT
from pss_fast.training.common.export import export_graph, quantise, with_rounded_weights
from pss_fast.training.common.half_twin import write_half_twin
from pss_fast.training.grouping import corpus
from pss_fast.training.grouping.cached_ocr import CachedOcr
from pss_fast.training.grouping.fit_encoder import Sampler, fit_discriminant, fit_encoder
from pss_fast.training.grouping.fit_lexicon import SENTENCE_ENCODER, fit_lexicon
from pss_fast.training.grouping.network import AppearanceEncoder
from pss_fast.training.grouping.recipe import Recipe
from pss_fast.training.grouping.retune import tune_card

_UPRIGHT = 0.95  # under this probability, a page is tried the other ways round
_STEPS_PER_DISCRIMINANT_BATCH = 20
_CALIBRATION_BATCHES, _PAGES_PER_RANGE = 6, 4
_SECONDS_PER_SET = 7200  # a task reads or generates a whole set, of up to thousands of pages

log = logging.getLogger(__name__)


class _Outputs(torch.nn.Module):
    def __init__(self, encoder: AppearanceEncoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, thumbnails: torch.Tensor) -> tuple[torch.Tensor, ...]:
        template, kind, turns = self.encoder(thumbnails)
        return template, kind, turns.softmax(1)


def build(recipe: Recipe, data: Path, work: Path, output: Path, device: torch.device) -> None:
    real, synthetic = read(recipe, data, work / "cache")
    sampler = Sampler(corpus.load_samples(real + synthetic), corpus.load_views(real + synthetic))
    encoder = AppearanceEncoder()
    if recipe.pretrained:
        encoder.backbone.load_pretrained()
    fit_encoder(encoder, sampler, recipe.look_steps, device, work / "look.checkpoint")
    fit_discriminant(
        encoder, sampler, range(recipe.look_steps // _STEPS_PER_DISCRIMINANT_BATCH + 1), device
    )

    log.info("reading pages without a text layer, for the lexicon")
    reader = CachedOcr(work)
    for path in real:
        corpus.add_ocr_words(path, data, reader)
    samples = corpus.load_samples(real + synthetic)
    lexicon = fit_lexicon(samples, recipe.word_steps, device, work, pretrained=recipe.pretrained)

    card = _card(recipe)
    with writing_model(output, card) as folder:
        export_encoder(encoder, sampler, folder)
        lexicon.save(folder / LEXICON)
        card |= tune_card(recipe, data, folder)


def read(recipe: Recipe, data: Path, cache: Path) -> tuple[list[Path], list[Path]]:
    """Caches the real sets and the synthetic ones, and returns their files."""
    cache.mkdir(parents=True, exist_ok=True)
    with closing(Workers(None, timeout=_SECONDS_PER_SET)) as workers:
        sets = corpus.real_sets(recipe)
        workers.start(len(sets) + len(recipe.invented))
        real = list(workers.map(lambda s: workers.call(corpus.read_set, *s, data, cache), sets))
        if not (samples := corpus.load_samples(real)):
            raise OptionError(f"there is no readable document of the recipe under {data}")
        log.info("%d real pages", len(samples))

        def generate(kind: str) -> Path:
            prose = corpus.prose_for(kind, samples)
            return workers.call(corpus.generate_set, kind, recipe.invented[kind], prose, cache)

        return real, list(workers.map(generate, recipe.invented))


def export_encoder(encoder: AppearanceEncoder, sampler: Sampler, folder: Path) -> None:
    views = torch.cat([sampler.batch(seed).views.byte() for seed in range(_CALIBRATION_BATCHES)])
    batches = torch.split(views, _PAGES_PER_RANGE)
    example = {
        "thumbnails": torch.zeros(
            (2, THUMBNAIL_SIZE.height, THUMBNAIL_SIZE.width), dtype=torch.uint8
        )
    }
    with tempfile.TemporaryDirectory() as scratch:
        exact = Path(scratch, ENCODER)
        export_graph(
            _Outputs(with_rounded_weights(encoder, batches)), example, EncoderOutputs._fields, exact
        )
        quantise(exact, (batch.numpy() for batch in batches), folder / ENCODER)
    # From the int8 network, since a template index that one of them made must fit the other.
    write_half_twin(folder / ENCODER, folder / HALF_ENCODER)


def _card(recipe: Recipe) -> dict[str, Any]:
    starts = [CHECKPOINT, SENTENCE_ENCODER] if recipe.pretrained else []
    sources = [
        {"name": s.repository, "commit": s.commit, "licence": s.licence, "held_out": s.held_out}
        for s in recipe.sources
    ]
    return {
        "name": recipe.name,
        "job": "group",
        "architecture": "mobilenetv4-conv-small",
        "thumbnail": THUMBNAIL_SIZE._asdict()
        | {"pixels": "uint8 grey: flattened, level, from the print's top"},
        "thresholds": {"upright": _UPRIGHT},
        **dict.fromkeys(("levels", "sender", "classes")),  # tuned last
        "training": {
            "start": [{"name": name, "licence": "Apache-2.0"} for name in starts],
            "labels": "model-labelled",
            "invented": {kind: asdict(amount) for kind, amount in recipe.invented.items()},
            "sources": sources,
        },
    }
