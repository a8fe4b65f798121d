"""Writes trained splitting networks as the files of a model folder."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from pss_fast.pages import Pixels
from pss_fast.splitting import tokens as text_tokens
from pss_fast.splitting import typography
from pss_fast.splitting.cues import Cues
from pss_fast.splitting.model import ENCODER, HALF_ENCODER, SCORER, ScorerOutputs
from pss_fast.training.common.export import (
    export_graph,
    halve,
    quantise,
    save_weights,
    with_rounded_weights,
)
from pss_fast.training.splitting.networks import VECTOR_SIZE, PageEncoder
from pss_fast.training.splitting.picture_pack import HEIGHT, WIDTH
from pss_fast.training.splitting.sequence import REMEMBERED, SplittingNetworks
from pss_fast.training.splitting.vgg16 import SIDE, Vgg16

_ENCODER_OUTPUTS = "vectors", "first", "blank", "turns"
# A range is the mean of the extremes of so many pages. Rare peaks would waste the 256 levels.
_PAGES_PER_RANGE = 4
_WIDEST_MEMORY = 4096  # for a trial run, which shows how much of it the scorer uses


class _EncoderOutputs(nn.Module):
    def __init__(self, encoder: PageEncoder, ends: nn.Module) -> None:
        super().__init__()
        self.encoder, self.ends = encoder, ends

    def forward(self, thumbnails: Tensor) -> tuple[Tensor, ...]:
        vectors, blank, turns = self.encoder(thumbnails)
        return vectors, self.ends(vectors)[:, 0].sigmoid(), blank.sigmoid(), turns.softmax(1)


class _Vgg16Outputs(nn.Module):
    def __init__(self, network: Vgg16) -> None:
        super().__init__()
        self.network = network

    def forward(self, thumbnails: Tensor) -> tuple[Tensor, ...]:
        vectors, *logits = self.network(thumbnails)
        return vectors, *(logit.sigmoid() for logit in logits)


def export_networks(
    networks: SplittingNetworks, calibration: Iterable[Pixels], folder: Path
) -> None:
    networks.cpu().eval()
    export_int8_encoder(networks, calibration, folder / ENCODER)
    with _exact_encoder(networks, networks.encoder) as exact:
        halve(exact, folder / HALF_ENCODER)
    export_scorer(networks, folder)


def export_scorer(networks: SplittingNetworks, folder: Path) -> None:
    """Writes the scorer, and the weights of all the networks."""
    pages = 5
    example = {
        "vectors": torch.ones(pages, VECTOR_SIZE),
        "cues": torch.zeros(pages, len(Cues._fields)),
        "tokens": torch.zeros((pages, text_tokens.MAX_TOKENS), dtype=torch.int32),
        "sketches": torch.zeros(pages, text_tokens.SKETCHES, text_tokens.SKETCH_SIZE),
        "position": torch.zeros(pages),
        "past": torch.zeros(REMEMBERED, _WIDEST_MEMORY),
    }
    if networks.scorer.members[0].typography is not None:
        example["typography"] = torch.zeros(pages, typography.SIZE)
    example["past"] = torch.zeros(REMEMBERED, networks.scorer(**example)[-1].shape[1])
    export_graph(networks.scorer, example, ScorerOutputs._fields, folder / SCORER, fixed=["past"])
    save_weights(networks, folder)


def export_int8_encoder(
    networks: SplittingNetworks, calibration: Iterable[Pixels], path: Path
) -> None:
    """Writes the encoder with int8 convolutions, whose ranges are measured on `calibration`."""
    batches = [
        few for batch in calibration for few in torch.split(torch.tensor(batch), _PAGES_PER_RANGE)
    ]
    with _exact_encoder(networks, with_rounded_weights(networks.encoder, batches)) as exact:
        quantise(exact, (batch.numpy() for batch in batches), path)


@contextmanager
def _exact_encoder(networks: SplittingNetworks, encoder: PageEncoder) -> Iterator[Path]:
    example = {"thumbnails": torch.zeros((2, HEIGHT, WIDTH), dtype=torch.uint8)}
    with tempfile.TemporaryDirectory() as scratch:
        network = _EncoderOutputs(encoder, networks.scorer.pictures.ends)
        export_graph(network, example, _ENCODER_OUTPUTS, path := Path(scratch, ENCODER))
        yield path


def export_vgg16(network: Vgg16, folder: Path) -> None:
    example = {"thumbnails": torch.zeros((1, SIDE, SIDE), dtype=torch.uint8)}
    outputs = ("vectors",) if network.first is None else ("vectors", "first")
    export_graph(_Vgg16Outputs(network), example, outputs, folder / ENCODER)
    save_weights(network, folder)


THRESHOLDS = {"start": 0.5, "sure": 0.9, "blank": 0.8, "turned": 0.8}


def new_card(name: str, architecture: str, width: int, height: int) -> dict[str, Any]:
    return {
        "name": name,
        "job": "split",
        "architecture": architecture,
        "thumbnail": {
            "width": width,
            "height": height,
            "pixels": "uint8 grey, stretched to this size",
        },
        "thresholds": THRESHOLDS,
    }
