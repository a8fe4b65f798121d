"""Runs the recipe stage that trains the encoders. It reads only the cached picture packs."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from pss_fast.training.common.checkpoints import save_tensors
from pss_fast.training.splitting.batches import DocumentPool
from pss_fast.training.splitting.fit_pictures import Schedule, TrainingPages, encode, fit_pictures
from pss_fast.training.splitting.networks import PictureModel
from pss_fast.training.splitting.picture_pack import PicturePack
from pss_fast.training.splitting.recipe import Recipe

_RATE = 7e-4
# A source counts for more with its size, but far less than in proportion.
_SIZE_EXPONENT = 0.6
_VECTORS = "held_out_vectors"


def load_packs(recipe: Recipe, work: Path) -> list[PicturePack]:
    return [PicturePack.load(work / "cache" / f"{source.key}.npz") for source in recipe.sources]


def train_pictures(recipe: Recipe, work: Path, device: torch.device) -> None:
    """Trains the base encoder, from it one without each fold, and from their mean the last."""
    packs = load_packs(recipe, work)
    torch.manual_seed(recipe.seed)
    torch.backends.cudnn.benchmark = True
    model = PictureModel()

    def fit(name: str, steps: int, number: int, left_out: Collection[int]) -> dict[str, Tensor]:
        result = _result_path(recipe, work, name)
        if not result.exists():
            if name == "base" and recipe.pretrained:
                model.encoder.backbone.load_pretrained()
            pages, held_out = training_pages(recipe, packs, left_out, device)
            schedule = Schedule(steps, recipe.batch_pages, _RATE, recipe.seed + number)
            fit_pictures(model, pages, schedule, result.with_suffix(".checkpoint"))
            weights = model.state_dict()
            if len(left_out) == 1:
                weights[_VECTORS] = encode(model, pages.pictures[held_out]).half()
            save_tensors(weights, result)
        return load_pictures(recipe, work, name)[0].state_dict()

    base, folds = fit("base", recipe.base_steps, -1, range(recipe.folds)), []
    for fold in range(recipe.folds):
        model.load_state_dict(base)
        folds.append(fit(f"fold{fold}", recipe.fold_steps, fold, [fold]))
    # They set out from the same weights, so their mean is as good as either, and has seen all.
    model.load_state_dict({name: sum(fold[name] for fold in folds) / len(folds) for name in base})
    fit("all", recipe.steps, recipe.folds, [])


def load_pictures(recipe: Recipe, work: Path, name: str) -> tuple[PictureModel, Tensor]:
    """Returns a trained model, and the vectors of its held-out fold in recipe order."""
    weights = load_file(_result_path(recipe, work, name))
    vectors = weights.pop(_VECTORS, torch.empty(0)).float()
    model = PictureModel()
    model.load_state_dict(weights)
    return model.eval(), vectors


def training_pages(
    recipe: Recipe, packs: Sequence[PicturePack], left_out: Collection[int], device: torch.device
) -> tuple[TrainingPages, list[int]]:
    """Returns all pages with pools of those outside these folds, and the others' indexes."""
    held_out: list[int] = []
    pools, offset = [], 0
    for number, (source, pack) in enumerate(zip(recipe.sources, packs, strict=True)):
        if recipe.fold_of(source) in left_out:
            held_out += range(offset, offset + len(pack.sizes))
        else:
            share = source.weight * len(pack.lengths) ** (_SIZE_EXPONENT - 1)
            by_mode = pack.documents_by_mode(offset).items()
            for bitonal, documents in by_mode:
                seen = documents[1::2] if source.keep_back and left_out else documents
                if seen:
                    pools.append(DocumentPool(seen, number, share * len(documents), bitonal))
        offset += len(pack.sizes)
    pictures = torch.cat([torch.from_numpy(pack.pictures()).to(device) for pack in packs])
    traits = torch.from_numpy(np.concatenate([pack.traits for pack in packs])).to(device)
    return TrainingPages(pictures, traits, pools), held_out


def _result_path(recipe: Recipe, work: Path, name: str) -> Path:
    return work / f"{recipe.key}-{name}.safetensors"
