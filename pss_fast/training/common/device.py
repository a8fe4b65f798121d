"""Chooses the device that trains, and moves networks there and back."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from torch import nn

from pss_fast.errors import OptionError


def choose_device(name: str) -> torch.device:
    """Returns the device for "cpu", "cuda" or "auto", which is CUDA if torch finds it."""
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        has_cuda = torch.version.cuda is not None
        reason = "torch finds no GPU" if has_cuda else "this build of torch has no CUDA"
        raise OptionError(f"device cuda: {reason}")
    return torch.device("cpu")


@contextmanager
def on_device(
    network: nn.Module, device: torch.device, *, channels_last: bool = False
) -> Iterator[None]:
    """Keeps the network on the device in the block, and leaves it on the CPU in evaluation mode.

    Make optimisers inside the block, since they refer to the tensors that are moved.
    """
    network.to(device)
    if channels_last:
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    try:
        yield
    finally:
        network.cpu().eval()


def mixed_precision(device: torch.device, *, on_cpu: bool) -> AbstractContextManager[object]:
    """Computes in bfloat16 on a GPU and, with `on_cpu`, on a processor that has such arithmetic."""
    is_fast_cpu = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    if device.type == "cuda" or (on_cpu and is_fast_cpu):
        return torch.autocast(device.type, torch.bfloat16)
    return nullcontext()
