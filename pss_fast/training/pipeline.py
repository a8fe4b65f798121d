"""A recipe -> a model folder."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch

from pss_fast.metrics import score_boundaries
from pss_fast.runtime import model_folder
from pss_fast.splitting.cues import Cues
from pss_fast.splitting.model import ENCODER, SCORER
from pss_fast.training import backbone
from pss_fast.training.batches import draw_batch
from pss_fast.training.corpus import THUMBNAIL, Source, cache_source, load_source
from pss_fast.training.fit_cues import Examples, fit_cues, make_examples
from pss_fast.training.fit_pictures import fit_pictures
from pss_fast.training.networks import BoundaryScorer, PictureModel
from pss_fast.training.recipe import Recipe
from pss_fast.training.to_onnx import export_encoder, export_scorer

_LEARNING_RATES = 1e-3, 6e-4, 2.5e-4
_CALIBRATION_BATCHES = 8
_THRESHOLDS = {"start": 0.5, "sure": 0.8, "blank": 0.8, "turned": 0.8}

log = logging.getLogger(__name__)


def train(recipe: Recipe, data: Path, work: Path, output: Path) -> None:
    """Run again with the same `work` folder, it goes on from its last checkpoint."""
    (cache := work / "cache").mkdir(parents=True, exist_ok=True)
    sources = [load_source(spec, cache_source(spec, data, cache)) for spec in recipe.sources]
    run = _run_name(recipe)
    torch.manual_seed(recipe.seed)
    pictures = PictureModel()
    if recipe.pretrained:
        pictures.encoder.backbone.load_pretrained()

    def fit(stage: int, chosen: list[Source]) -> None:
        settings = recipe.steps[stage], _LEARNING_RATES[stage], recipe.seed + stage
        fit_pictures(pictures, chosen, *settings, work / f"{run}-{stage}.safetensors")

    early = [source for source in sources if not source.spec.late]
    seen = [source.split()[0] for source in early if not source.spec.held_out]
    fit(0, seen)

    unseen = [source if source.spec.held_out else source.split()[1] for source in early]
    unseen = [source for source in unseen if len(source.documents) > 1]
    examples = [make_examples(source, pictures, recipe.seed) for source in unseen]
    scorer = BoundaryScorer(pictures.scorer)
    fit_cues(scorer, examples + [make_examples(source, None, recipe.seed) for source in seen])
    held_out = _held_out_scores(scorer, unseen, examples)

    fit(1, early)
    fit(2, sources)

    output.mkdir(parents=True, exist_ok=True)
    random = Random(recipe.seed)
    calibration = (draw_batch(sources, random).thumbnails for _ in range(_CALIBRATION_BATCHES))
    export_encoder(pictures.encoder, calibration, output / ENCODER)
    export_scorer(scorer, output / SCORER)
    card = _card(recipe, sources, held_out)
    (output / model_folder.CARD).write_text(json.dumps(card, indent=2) + "\n")
    log.info("wrote %s", output)


def _run_name(recipe: Recipe) -> str:
    """A changed recipe must not resume from another's checkpoints."""
    sources = [replace(source, licence="") for source in recipe.sources]
    return hashlib.sha256(repr(replace(recipe, name="", sources=sources)).encode()).hexdigest()[:12]


@torch.no_grad()
def _held_out_scores(
    scorer: BoundaryScorer, sources: Sequence[Source], examples: Sequence[Examples]
) -> dict[str, dict[str, float]]:
    results = {}
    for source, stream in zip(sources, examples, strict=True):
        logits = scorer.combine(torch.tensor(stream.picture_logits), torch.from_numpy(stream.cues))
        found = logits.sigmoid().numpy() >= _THRESHOLDS["start"]
        scores = score_boundaries(np.append(True, stream.starts), np.append(True, found))
        part = "held out whole" if source.spec.held_out else "its last eighth"
        log.info("%s, %s: F1 %.3f, PQ %.3f", source.spec.name, part, scores.f1, scores.pq)
        if source.spec.held_out:
            results[source.spec.name] = {"f1": round(scores.f1, 3), "pq": round(scores.pq, 3)}
    return results


def _card(recipe: Recipe, sources: Sequence[Source], held_out: dict[str, Any]) -> dict[str, Any]:
    start = f"{backbone.CHECKPOINT} (Apache-2.0)" if recipe.pretrained else None
    return {
        "format": model_folder.FORMAT,
        "name": recipe.name,
        "job": "split",
        "thumbnail": {**THUMBNAIL._asdict(), "pixels": "uint8 grey, stretched to this size"},
        "cues": list(Cues._fields),
        "thresholds": _THRESHOLDS,
        "training": {
            "command": f"python -m pss_fast.training --data DATA --work WORK -o {recipe.name}",
            "fine_tuned_from": start,
            "steps": recipe.steps,
            "held_out_after_first_stage": held_out,
            "sources": [
                {
                    "name": source.spec.name,
                    "repository": source.spec.repository or None,
                    "commit": source.spec.commit or None,
                    "licence": source.spec.licence,
                    "documents": len(source.documents),
                    "pages": len(source.lines),
                }
                for source in sources
            ],
        },
    }
