"""Builds a recogniser from a recipe. The work folder keeps the lines and the checkpoint."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import torch
from torch import Tensor, nn

from pss_fast.reading.alphabet import SYMBOLS
from pss_fast.reading.lines import FRAME, ROWS, Strip
from pss_fast.reading.recogniser import NETWORK, Recogniser
from pss_fast.runtime.models import drafting_model, move_model, write_card
from pss_fast.training.common.checkpoints import checkpoint_path
from pss_fast.training.common.export import end_at_logits, export_graph, halve, quantise
from pss_fast.training.reading.corpus import load_corpus
from pss_fast.training.reading.fit import batch_of, fit_recogniser
from pss_fast.training.reading.labelled_lines import LabelledLine
from pss_fast.training.reading.network import LineNetwork
from pss_fast.training.reading.recipe import Recipe

log = logging.getLogger(__name__)


class _Exported(nn.Module):
    """Gives each frame's likeliest class and its chance, which is all that decoding needs."""

    def __init__(self, network: LineNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, strips: Tensor) -> tuple[Tensor, Tensor]:
        chances = self.network(strips).softmax(2)
        return chances.argmax(2), chances.amax(2)


def build(recipe: Recipe, data: Path, work: Path, output: Path, device: torch.device) -> None:
    corpus = load_corpus(recipe, data, work)
    checkpoint = checkpoint_path(work, "recogniser", replace(recipe, name=""))
    network = fit_recogniser(corpus, recipe.steps, device, checkpoint)
    sources = [
        {
            "name": spec.name,
            "commit": spec.commit,
            "licence": spec.licence,
            "labels": "model-labelled by OCR" if spec.ocr else "text layers",
        }
        for spec in recipe.sources
        if not spec.held_out
    ]
    sources.append({"name": "wordfreq's word lists, by Robyn Speer", "licence": "CC BY-SA 4.0"})
    card = {"name": recipe.name, "job": "read", "symbols": SYMBOLS, "sources": sources}
    with drafting_model(output) as draft:
        export_recogniser(network, [*corpus.synthetic, *corpus.from_layers], draft)
        write_card(card, draft)
        if corpus.held_out:
            right = share_of_lines_right(Recogniser(draft, "cpu"), corpus.held_out)
            log.info("held-out lines that are read without an error: %.3f", right)
        move_model(draft, output)


def export_recogniser(network: LineNetwork, lines: Sequence[LabelledLine], folder: Path) -> None:
    """Writes the network in int8, calibrated on these lines, and in fp16."""
    exact, path, random = folder / "exact.onnx", folder / NETWORK, Random(0)
    example = {"thumbnails": torch.zeros((2, ROWS, 16 * FRAME), dtype=torch.uint8)}
    export_graph(_Exported(network), example, ("classes", "chances"), exact, any_size=True)
    quantise(exact, (batch_of([random.choices(lines, k=6)]).strip.numpy() for _ in range(60)), path)
    end_at_logits(path)
    halve(exact, path.with_stem(f"{path.stem}-fp16"))
    exact.unlink()


def share_of_lines_right(recogniser: Recogniser, lines: Sequence[LabelledLine]) -> float:
    right = 0
    for line in lines:
        strip = Strip(line.pixels.T.copy(), torch.tensor([0, len(line.pixels)]).numpy())
        right += recogniser.read([strip])[0].symbols.split() == line.text.split()
    return right / len(lines)
