"""Runs the recipe stage that makes the word weights, the sequence model and the model folder."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import onnx
import torch

from pss_fast.runtime.models import find_model, writing_model
from pss_fast.splitting import outer_lines, typography
from pss_fast.splitting import tokens as text_tokens
from pss_fast.splitting.cues import Cues
from pss_fast.splitting.model import ENCODER, HALF_ENCODER
from pss_fast.training.common import backbone
from pss_fast.training.common.checkpoints import checkpoint_path
from pss_fast.training.common.export import widen_stem
from pss_fast.training.splitting import sequence
from pss_fast.training.splitting.export import export_networks, export_scorer, new_card
from pss_fast.training.splitting.fit_pictures import calibration_batches
from pss_fast.training.splitting.fit_sequence import fit_sequence
from pss_fast.training.splitting.held_out import SETTINGS, HeldOutScorer
from pss_fast.training.splitting.picture_pack import HEIGHT, WIDTH
from pss_fast.training.splitting.picture_stage import load_packs, load_pictures, training_pages
from pss_fast.training.splitting.recipe import Recipe
from pss_fast.training.splitting.scorer_pages import ScorerPages
from pss_fast.training.splitting.sequence import SequenceModel, SplittingNetworks
from pss_fast.training.splitting.stored_networks import load_sequence_networks

_CALIBRATION_SOURCES = 24

log = logging.getLogger(__name__)


def finish(recipe: Recipe, data: Path, work: Path, output: Path, device: torch.device) -> None:
    """Trains the sequence models, scores them on held-out publishers, and writes the model."""
    start_folder = data / recipe.start_model
    start = load_sequence_networks(start_folder) if recipe.start_model else None
    first_members: list[Any] = list(start.scorer.members) if start else [None] * sequence.MEMBERS
    pages = ScorerPages(recipe, work, start.scorer.pictures if start else None, device)

    def fit(without_fold: int | None) -> list[SequenceModel]:
        subsets = [s for s in pages.subsets if s.is_known or s.fold != without_fold]
        steps, members = recipe.sequence_steps, []
        for seed, first in enumerate(first_members, recipe.seed):
            checkpoint = checkpoint_path(
                work, "sequence", recipe.key, outer_lines.NAME, steps, seed, without_fold
            )
            members.append(fit_sequence(pages, subsets, first, steps, seed, device, checkpoint))
        return members

    # Only to measure and to calibrate: these have seen no page of the fold that they are scored on.
    # The word weights of the pages that they have seen were fitted with it, which is a slight leak.
    scorer = HeldOutScorer(pages, [fit(fold) for fold in range(recipe.folds)])
    members, factor = fit(None), scorer.calibration()
    log.info("the logits are scaled by %.3f", factor)
    for ensemble in (members, *scorer.ensembles):
        for member in ensemble:
            member.scale_logits(factor)
    scores = {"held_out": _held_out_scores(scorer, "this model")}
    if start:
        before = HeldOutScorer(pages, [first_members] * recipe.folds, start.scorer.word_weights)
        scores["start_model_held_out"] = _held_out_scores(before, "the start model")
    elif kept_back := [subset for subset in pages.subsets if subset.source.keep_back]:
        log.info("documents kept back: %d errors in %d decisions", *scorer.errors(kept_back))

    networks = SplittingNetworks(members)
    networks.scorer.word_weights.data = pages.word_weights(None)
    origin = _start_origin(start_folder) if start else _own_origin(recipe)
    with writing_model(output, _card(recipe, work, origin | scores)) as folder:
        if start:
            networks.encoder, networks.scorer.pictures = start.encoder, start.scorer.pictures
            shutil.copyfile(start_folder / HALF_ENCODER, folder / HALF_ENCODER)
            widen_stem(encoder := onnx.load(start_folder / ENCODER))
            onnx.save(encoder, folder / ENCODER)
            export_scorer(networks, folder)
        else:
            _export_with_own_encoder(recipe, work, networks, folder, device)
    log.info("wrote %s", output)


def _held_out_scores(scorer: HeldOutScorer, name: str) -> dict[str, Any]:
    scores: dict[str, Any] = {}
    for setting in SETTINGS:
        scores[setting] = scorer.scores(setting)
        log.info("%s on publishers held out whole, %s: %s", name, setting, scores[setting])
    return scores


def _export_with_own_encoder(
    recipe: Recipe, work: Path, networks: SplittingNetworks, folder: Path, device: torch.device
) -> None:
    pictures = load_pictures(recipe, work, "all")[0]
    networks.encoder, networks.scorer.pictures = pictures.encoder, pictures.scorer
    every = len(recipe.sources) // _CALIBRATION_SOURCES + 1
    some = replace(recipe, sources=recipe.sources[::every])
    calibration = calibration_batches(training_pages(some, load_packs(some, work), [], device)[0])
    export_networks(networks, calibration, folder)


def _own_origin(recipe: Recipe) -> dict[str, Any]:
    return {
        "fine_tuned_from": f"{backbone.CHECKPOINT} (Apache-2.0)" if recipe.pretrained else None,
        "steps": [recipe.base_steps, recipe.fold_steps, recipe.steps],
    }


def _start_origin(folder: Path) -> dict[str, Any]:
    card = find_model(folder).card
    encoder = {key: card.get("training", {}).get(key) for key in ("fine_tuned_from", "steps")}
    return {"start_model": {"name": card["name"], **encoder}}


def _card(recipe: Recipe, work: Path, facts: dict[str, Any]) -> dict[str, Any]:
    return new_card(recipe.name, sequence.ARCHITECTURES[True], WIDTH, HEIGHT) | {
        "scorer": {
            "look_back": sequence.LOOK_BACK,
            "look_ahead": sequence.LOOK_AHEAD,
            "wording": text_tokens.NAME,
            "typography": typography.NAME,
            "cues": list(Cues._fields),
        },
        "training": {
            "command": f"python -m pss_fast.training --data DATA --work WORK -o {recipe.name}",
            "sequence_steps": recipe.sequence_steps,
            **facts,
            "sources": {
                source.name: f"{len(pack.lengths)} documents, {len(pack.sizes)} pages; "
                f"licence: {source.licence}"
                for source, pack in zip(recipe.sources, load_packs(recipe, work), strict=True)
            },
        },
    }
