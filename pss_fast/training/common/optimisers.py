"""Describes how a run changes its weights, and builds the optimisers that several models use."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

RateSchedule = Callable[[int], float]  # the learning rate of a step, which counts from 0
_MOMENTUM, _MUON_DECAY = 0.95, 0.05


@dataclass(frozen=True)
class Optimisation:
    """The parameters that are trained, their optimisers, the learning rate and the clipping."""

    parameters: Sequence[Tensor]
    optimisers: Sequence[Optimizer]
    schedule: RateSchedule | LRScheduler | None = None  # None keeps each optimiser's own rate
    max_norm: float | None = None  # of the gradient

    def step(self, number: int, compute_loss: Callable[[], Tensor]) -> None:
        """Computes the loss and its gradient, and changes the weights once."""

        def compute_gradient() -> Any:
            for parameter in self.parameters:
                parameter.grad = None
            loss = compute_loss()
            loss.backward()  # type: ignore[no-untyped-call]
            if self.max_norm is not None:
                nn.utils.clip_grad_norm_(self.parameters, self.max_norm)
            return loss.detach()

        if callable(self.schedule):
            for optimiser in self.optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = self.schedule(number)
        first, *others = self.optimisers
        first.step(compute_gradient)  # L-BFGS calls it many times, and the others once
        for optimiser in others:
            optimiser.step()
        if isinstance(self.schedule, LRScheduler):
            self.schedule.step()

    @property
    def state(self) -> dict[str, Any]:
        """What a checkpoint must hold of it."""
        state: dict[str, Any] = {f"optimiser{n}": item for n, item in enumerate(self.optimisers)}
        if isinstance(self.schedule, LRScheduler):
            state["schedule"] = self.schedule
        return state


def cosine_schedule(rate: float, steps: int, warm_up_share: float) -> RateSchedule:
    """Returns a schedule with a linear warm-up and a cosine decay to a hundredth of the rate."""

    def rate_at(step: int) -> float:
        warm_up = min((step + 1) / (warm_up_share * steps), 1)
        return rate * warm_up * (0.505 + 0.495 * math.cos(math.pi * step / steps))

    return rate_at


def adamw(parameters: Sequence[Tensor], weight_decay: float) -> Optimizer:
    """Returns an AdamW that leaves biases and normalisation scales without weight decay."""
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": weight_decay},
        {"params": [p for p in parameters if p.ndim == 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, fused=True)


def adamw_and_muon(network: nn.Module, kernels: Sequence[Tensor]) -> list[Optimizer]:
    """Returns Muon for these convolution kernels, and AdamW for the network's other parameters."""
    others = [p for p in network.parameters() if not any(p is kernel for kernel in kernels)]
    return [torch.optim.AdamW(others, weight_decay=0.01), _Muon(kernels)]


class _Muon(Optimizer):
    """Muon (Jordan et al., 2024): steps along the orthogonalised momentum, as far as AdamW would.

    torch's own takes only matrices, and computes in bfloat16, which most processors emulate.
    """

    def __init__(self, kernels: Sequence[Tensor]) -> None:
        super().__init__(kernels, {"lr": 1e-3})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum_buffer", torch.zeros_like(kernel))
            momentum.lerp_(kernel.grad, 1 - _MOMENTUM)
            direction = _orthogonalised(kernel.grad.lerp(momentum, _MOMENTUM).flatten(1))
            kernel.mul_(1 - group["lr"] * _MUON_DECAY)
            length = 0.2 * math.sqrt(max(direction.shape))
            kernel.sub_(direction.reshape(kernel.shape), alpha=group["lr"] * length)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Brings all singular values near to 1, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
