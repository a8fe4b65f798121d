"""The training loop of every model, with its progress reports and checkpoints."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pss_fast.training.common.checkpoints import State, load_checkpoint, save_checkpoint
from pss_fast.training.common.optimisers import Optimisation

# What is measured on one batch, as scalars. "loss" is minimised, and the others are only reported.
Metrics = dict[str, Tensor]

log = logging.getLogger(__name__)


class ProgressReport(NamedTuple):
    step: int
    training: dict[str, float]  # means since the report before
    held_out: dict[str, float]  # empty without held-out batches


def run_steps(
    name: str,
    network: nn.Module,
    optimisation: Optimisation,
    forward: Callable[[int], Metrics],
    steps: int,
    *,
    checkpoint: Path | None,
    report_every: int = 250,
    state: State | None = None,
    after_step: Callable[[], None] | None = None,
    validate: Callable[[], Sequence[Metrics]] | None = None,
) -> list[ProgressReport]:
    """Trains the network for so many steps, and returns the reports that this call has logged.

    `forward` takes a step's number, from 0, and runs the network on that step's batch. `validate`
    does so for the held-out batches. Each report also saves the checkpoint, and a run that finds
    one goes on from it. It ends with the same weights as a run that was never stopped, provided
    that `state` names all else that the callbacks change.
    """
    state = {**optimisation.state, **(state or {})}
    done = load_checkpoint(checkpoint, network, state) if checkpoint and checkpoint.exists() else 0
    reports: list[ProgressReport] = []
    recent: dict[int, Metrics] = {}

    def compute_loss(step: int) -> Tensor:
        metrics = forward(step)
        recent[step] = {key: value.detach() for key, value in metrics.items()}
        return metrics["loss"]

    for step in range(done, steps):
        optimisation.step(step, partial(compute_loss, step))
        if after_step:
            after_step()
        if _is_report_due(step + 1, steps, report_every):
            with torch.no_grad():
                held_out = validate() if validate else []
            reports.append(ProgressReport(step + 1, _means([*recent.values()]), _means(held_out)))
            recent.clear()
            log.info("%s, step %d of %d: %s", name, step + 1, steps, _describe(reports[-1]))
            if checkpoint:
                save_checkpoint(checkpoint, network, step + 1, state)
    return reports


def _is_report_due(done: int, steps: int, every: int) -> bool:
    return done % every == 0 or done == steps


def _means(batches: Sequence[Metrics]) -> dict[str, float]:
    if not batches:
        return {}
    table = torch.stack([torch.stack(list(metrics.values())) for metrics in batches])
    return dict(zip(batches[0], table.mean(0).tolist(), strict=True))


def _describe(report: ProgressReport) -> str:
    parts = [f"{name} {mean:.4f}" for name, mean in report.training.items()]
    if report.held_out:
        parts.append(f"held-out loss {report.held_out['loss']:.4f}")
    return ", ".join(parts)
