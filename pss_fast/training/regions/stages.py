"""Builds a region model from a recipe. The work folder keeps screenshots and checkpoints."""

from dataclasses import asdict, replace
from pathlib import Path

import torch

from pss_fast.regions.labelme import LabelFile, find_labels
from pss_fast.regions.shapes import CLASSES
from pss_fast.runtime.models import writing_model
from pss_fast.training.regions import corpus
from pss_fast.training.regions.batches import Source
from pss_fast.training.regions.examples import read_examples
from pss_fast.training.regions.export import export_density, export_int8
from pss_fast.training.regions.fit_density import fit_density
from pss_fast.training.regions.fit_regions import (
    SCALE,
    calibration_batches,
    fit_regions,
    network_spec,
)
from pss_fast.training.regions.network import RegionNetwork
from pss_fast.training.regions.recipe import Recipe


def gather_labels(recipe: Recipe, data: Path, work: Path) -> dict[str, list[LabelFile]]:
    real = [replace(f, density=recipe.real_density) for f in find_labels([data / recipe.real])]
    sites = corpus.open_sites(recipe, data, held_out=False)
    assets = corpus.gather_assets(sites, data / recipe.emblems, work / "html")
    corpus.render_synthetic(recipe.invented_pages, assets, work / "html", work / "invented")
    corpus.render_sites(sites, data, work / "templates")
    corpus.render_extremes(sites, data, work / "extremes")
    rendered = "invented", "templates", "extremes"
    return {"real": real} | {name: find_labels([work / name]) for name in rendered}


def build(recipe: Recipe, data: Path, work: Path, output: Path, device: torch.device) -> None:
    labels = gather_labels(recipe, data, work)
    used = {name for stage in recipe.stages for name in stage.shares}
    examples = {name: read_examples(labels[name], SCALE) for name in used}
    torch.manual_seed(0)
    (network := RegionNetwork(len(CLASSES))).backbone.load_pretrained()
    for number, stage in enumerate(recipe.stages, 1):
        sources = [Source(examples[name], share) for name, share in stage.shares.items()]
        checkpoint = work / f"stage-{number}.safetensors"
        fit_regions(
            network, sources, CLASSES, stage.steps, stage.rate, device, checkpoint=checkpoint
        )
    card = {"name": recipe.name, "job": "regions", **asdict(network_spec(CLASSES))}
    with writing_model(output, card | {"sources": recipe.sources}) as folder:
        export_int8(network, calibration_batches(sources, CLASSES), folder)
        checkpoint = work / "gauge.safetensors"
        export_density(*fit_density(labels, recipe.gauge_steps, device, checkpoint), folder)
