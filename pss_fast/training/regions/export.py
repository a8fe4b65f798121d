"""Writes trained region networks as the files of a model folder."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from pss_fast.regions.model import DENSITY_NETWORK, DENSITY_VIEW, HALF_NETWORK, NETWORK
from pss_fast.training.common.export import (
    export_graph,
    halve,
    quantise,
    save_weights,
    with_rounded_weights,
)
from pss_fast.training.regions.network import DensityNetwork, RegionNetwork

_BETWEEN_CONVOLUTIONS = "Add", "Resize"


class _Probabilities(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, thumbnails: Tensor) -> Tensor:
        probabilities: Tensor = self.network(thumbnails).softmax(1)
        return probabilities


def export_exact(network: nn.Module, path: Path) -> None:
    _export(_Probabilities(network), 4, "chances", path)


def export_int8(network: RegionNetwork, calibration: Sequence[Tensor], folder: Path) -> None:
    """Writes the int8 network, its fp16 form for a GPU, and the weights for fine-tuning."""
    with tempfile.TemporaryDirectory() as scratch:
        export_exact(network, exact := Path(scratch, NETWORK))
        halve(exact, folder / HALF_NETWORK)
        export_exact(with_rounded_weights(network, calibration), exact)
        batches = (batch.numpy() for batch in calibration)
        quantise(exact, batches, folder / NETWORK, _BETWEEN_CONVOLUTIONS)
    save_weights(network, folder)


def export_density(network: DensityNetwork, calibration: Sequence[Tensor], folder: Path) -> None:
    pictures = [batch[..., :3].contiguous() for batch in calibration]
    with tempfile.TemporaryDirectory() as scratch:
        _export(
            with_rounded_weights(network, pictures),
            3,
            "larger",
            exact := Path(scratch, DENSITY_NETWORK),
        )
        quantise(
            exact,
            (batch.numpy() for batch in pictures),
            folder / DENSITY_NETWORK,
            _BETWEEN_CONVOLUTIONS,
        )


def _export(network: nn.Module, channels: int, output: str, path: Path) -> None:
    example = {"thumbnails": torch.zeros((1, *DENSITY_VIEW[::-1], channels), dtype=torch.uint8)}
    export_graph(network, example, (output,), path, any_size=True)
