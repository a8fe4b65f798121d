"""Builds a seam model from a recipe. The work folder keeps pages and checkpoints."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import torch

from pss_fast.runtime.models import writing_model
from pss_fast.runtime.network import Network
from pss_fast.runtime.workers import Workers
from pss_fast.shreds.bands import BAND, ROWS
from pss_fast.shreds.model import CLASSIFIER, ENCODER, load_encoder
from pss_fast.training.common.export import export_graph
from pss_fast.training.shreds.batches import draw_batch
from pss_fast.training.shreds.fit_classifier import fit_classifier
from pss_fast.training.shreds.fit_edges import fit_edges
from pss_fast.training.shreds.labelled_strips import real_strips, simulated_strips
from pss_fast.training.shreds.network import EdgeEncoder, ExportedEncoder
from pss_fast.training.shreds.pages import PageMaker
from pss_fast.training.shreds.real_pages import real_pages
from pss_fast.training.shreds.recipe import Recipe

_REAL_REPEATS = 0.1  # of each real set, for each simulated one; each time with other parts
_SEED = 1000  # for the classifier's pages, so that the encoder has not seen them


def build(recipe: Recipe, data: Path, work: Path, output: Path, device: torch.device) -> None:
    cut = data / recipe.cut_strips if recipe.cut_strips else None
    real = real_pages(data / recipe.scans, cut, work / "real")
    held_out = set(sorted({page.name for page in real})[:: recipe.held_out_every])
    card = {"name": recipe.name, "job": "unshred", "sources": recipe.sources}
    with PageMaker(recipe, data) as maker:
        training = [page for page in real if page.name not in held_out]
        draw = partial(draw_batch, training, maker.cached_pages(work / "pages"))
        network = fit_edges(draw, recipe.steps, device, work / "edges.safetensors")
        with writing_model(output, card) as folder:
            encoder = export_encoder(network, folder / ENCODER)
            # A page that was cut out twice would compete with itself.
            once = {page.name: page for page in real}
            names, step = sorted(once), recipe.held_out_every
            parts = ([once[name] for name in names[first::step]] for first in range(step))
            unseen, *seen = (real_strips(pages, encoder) for pages in parts if pages)
            seeds = (np.random.default_rng([_SEED, n]) for n in range(recipe.judge_piles))
            simulated = [simulated_strips(maker, encoder, random) for random in seeds]
            repeats = math.ceil(recipe.judge_piles * _REAL_REPEATS)
            classifier = fit_classifier(
                [unseen, unseen, *seen] * repeats + simulated * 2, Workers(0), device, work
            )
            example = {"evidence": torch.zeros(2, classifier.size)}
            export_graph(classifier, example, ("chances",), folder / CLASSIFIER)


def export_encoder(network: EdgeEncoder, path: Path) -> Network:
    example = {"thumbnails": torch.zeros((2, 2, ROWS, BAND), dtype=torch.uint8)}
    export_graph(ExportedEncoder(network), example, ("fine", "coarse", "upright"), path)
    return load_encoder(path, "cpu")
