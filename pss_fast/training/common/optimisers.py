"""Muon for the inner convolutions of a network, and AdamW for the rest."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class MuonWithAdam:
    def __init__(self, network: nn.Module, kernels: Sequence[Tensor]) -> None:
        self._kernels = kernels
        # Muon needs matrices, so it gets views of the kernels.
        self._matrices = [kernel.detach().flatten(1) for kernel in kernels]
        others = [p for p in network.parameters() if not any(p is kernel for kernel in kernels)]
        self._optimisers: list[torch.optim.Optimizer] = [
            torch.optim.Muon(self._matrices, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, weight_decay=0.01),
        ]

    def step(self, rate: float) -> None:
        for matrix, kernel in zip(self._matrices, self._kernels, strict=True):
            assert kernel.grad is not None
            matrix.grad = kernel.grad.flatten(1)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
