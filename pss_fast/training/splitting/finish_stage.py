"""Runs the recipe stage that makes the word weights, the sequence model and the model folder."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pss_fast.metrics import calibration_error, mean_scores, score_boundaries
from pss_fast.runtime.models import writing_model
from pss_fast.splitting import tokens as text_tokens
from pss_fast.splitting.cues import Cues
from pss_fast.splitting.logistic import sigmoid
from pss_fast.training.common import backbone
from pss_fast.training.common.checkpoints import checkpoint_path
from pss_fast.training.splitting import sequence
from pss_fast.training.splitting.export import export_networks, new_card
from pss_fast.training.splitting.fit_pictures import calibration_batches
from pss_fast.training.splitting.fit_sequence import fit_sequence, subset_logits
from pss_fast.training.splitting.out_of_fold import OutOfFoldPages
from pss_fast.training.splitting.picture_pack import HEIGHT, WIDTH
from pss_fast.training.splitting.picture_stage import load_packs, load_pictures, training_pages
from pss_fast.training.splitting.recipe import Recipe

_MIN_SCORED_DOCUMENTS = 8
_CALIBRATION_SOURCES = 24

log = logging.getLogger(__name__)


def finish(recipe: Recipe, work: Path, output: Path, device: torch.device) -> None:
    """Trains the sequence models, scores them on held-out publishers, and writes the model."""
    pages, steps = OutOfFoldPages(recipe, work, device), recipe.sequence_steps

    def fit(seed: int, without_fold: int | None) -> sequence.SequenceModel:
        subsets = [subset for subset in pages.subsets if subset.fold != without_fold]
        inputs = recipe.key, steps, seed, without_fold, pages.vectors.numpy()
        checkpoint = checkpoint_path(work, "sequence", *inputs)
        return fit_sequence(pages, subsets, steps, seed, device, checkpoint)

    # Only to measure: these models have seen nothing of the fold that they are scored on.
    fold_models = [fit(seed=fold, without_fold=fold) for fold in range(recipe.folds)]
    held_out = {
        name: held_out_scores(pages, fold_models, with_text=with_text)
        for name, with_text in (("with_text", True), ("without_text", False))
    }
    log.info("publishers held out whole: %s", held_out)
    log.info("errors in the documents kept back: %s", kept_back_errors(pages, fold_models))

    seeds = range(recipe.seed, recipe.seed + sequence.MEMBERS)
    members = [fit(seed, without_fold=None) for seed in seeds]
    pictures, networks = load_pictures(recipe, work, "all")[0], sequence.SplittingNetworks(members)
    networks.encoder, networks.scorer.pictures = pictures.encoder, pictures.scorer
    networks.scorer.word_weights.data = pages.word_weights(None)
    some = replace(
        recipe, sources=recipe.sources[:: len(recipe.sources) // _CALIBRATION_SOURCES + 1]
    )
    calibration = calibration_batches(training_pages(some, load_packs(some, work), [], device)[0])
    with writing_model(output, _card(recipe, work, held_out)) as folder:
        export_networks(networks, calibration, folder)
    log.info("wrote %s", output)


def held_out_scores(
    pages: OutOfFoldPages, fold_models: list[sequence.SequenceModel], *, with_text: bool
) -> dict[str, float]:
    """Returns the mean scores over the sources, each by the model that left its fold out."""
    streams: dict[str, list[tuple[torch.Tensor, torch.Tensor]]] = {}
    for subset in (subset for subset in pages.subsets if not subset.source.base):
        result = subset_logits(pages, subset, fold_models[subset.fold], with_text=with_text)
        streams.setdefault(subset.source.name, []).append(result)
    scores, decisions = [], []
    for subsets in streams.values():
        logits, truth = (torch.cat(column).numpy() for column in zip(*subsets, strict=True))
        # A subset's first page is given, so it is no decision.
        is_decision = np.concatenate([np.arange(len(starts)) > 0 for _, starts in subsets])
        if truth.sum() >= _MIN_SCORED_DOCUMENTS:
            scores.append(score_boundaries(truth, (logits >= 0) | ~is_decision))
            decisions.append(np.stack([truth, sigmoid(logits)])[:, is_decision])
    if not scores:
        return {}
    mean, error = mean_scores(scores), calibration_error(*np.concatenate(decisions, axis=1))
    figures = {"f1": mean.f1, "pq": mean.pq, "calibration_error": error}
    return {"sources": len(scores)} | {name: round(value, 3) for name, value in figures.items()}


def kept_back_errors(
    pages: OutOfFoldPages, fold_models: list[sequence.SequenceModel]
) -> dict[str, int]:
    errors: Counter[str] = Counter()
    for subset in (subset for subset in pages.subsets if subset.source.keep_back):
        errors["decisions"] += subset.page_count - 1
        for name, with_text in (("with_text", True), ("without_text", False)):
            logits, truth = subset_logits(
                pages, subset, fold_models[subset.fold], with_text=with_text
            )
            errors[name] += int(((logits >= 0) != truth)[1:].sum())
    return dict(errors)


def _card(recipe: Recipe, work: Path, held_out: dict[str, Any]) -> dict[str, Any]:
    start = f"{backbone.CHECKPOINT} (Apache-2.0)" if recipe.pretrained else None
    return new_card(recipe.name, sequence.ARCHITECTURE, WIDTH, HEIGHT) | {
        "scorer": {
            "look_back": sequence.LOOK_BACK,
            "look_ahead": sequence.LOOK_AHEAD,
            "wording": text_tokens.NAME,
            "cues": list(Cues._fields),
        },
        "training": {
            "command": f"python -m pss_fast.training --data DATA --work WORK -o {recipe.name}",
            "fine_tuned_from": start,
            "steps": [recipe.base_steps, recipe.fold_steps, recipe.steps],
            "held_out": held_out,
            "sources": {
                source.name: f"{len(pack.lengths)} documents, {len(pack.sizes)} pages; "
                f"licence: {source.licence}"
                for source, pack in zip(recipe.sources, load_packs(recipe, work), strict=True)
            },
        },
    }
