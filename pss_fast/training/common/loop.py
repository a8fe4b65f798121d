"""Weights with the number of their step, from which a stopped run goes on."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn


def save_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    partial = path.with_suffix(".partial")
    save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, partial)
    partial.replace(path)


def resume(network: nn.Module, checkpoint: Path | None) -> int:
    """The steps that are done. An optimiser's moments are not kept, and start again."""
    if checkpoint is None or not checkpoint.exists():
        return 0
    weights = load_file(checkpoint)
    done = int(weights.pop("step"))
    network.load_state_dict(weights)
    return done


def keep(network: nn.Module, step: int, checkpoint: Path | None) -> None:
    if checkpoint:
        save_tensors(network.state_dict() | {"step": torch.tensor(step)}, checkpoint)


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
