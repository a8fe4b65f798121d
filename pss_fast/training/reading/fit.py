"""Trains the recogniser with the CTC loss."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pss_fast.reading.alphabet import SYMBOLS
from pss_fast.reading.lines import FRAME
from pss_fast.training.common.device import on_device
from pss_fast.training.common.loop import Metrics, run_steps
from pss_fast.training.common.optimisers import Optimisation, adamw_and_muon
from pss_fast.training.reading.corpus import Corpus
from pss_fast.training.reading.labelled_lines import LabelledLine
from pss_fast.training.reading.network import LineNetwork

_CLASSES = {symbol: number for number, symbol in enumerate(SYMBOLS, 1)}
# Each batch has a group of lines of each kind, with so many columns.
_COLUMNS = {"synthetic": 7500, "from_layers": 5500, "from_ocr": 600}
_RATE, _WARM_UP, _DECAY = 3e-3, 0.02, 0.6
# Once the network reads, a line that costs more than this for each symbol is illegible or has a
# wrong label, as from a garbled text layer. It then counts less.
_MOST_LOSS, _READS_AFTER = 1.0, 0.1


class Batch(NamedTuple):
    strip: Tensor
    groups: Sequence[Sequence[LabelledLine]]  # in the strip's order


def batch_of(groups: Sequence[Sequence[LabelledLine]]) -> Batch:
    pixels = np.concatenate([line.pixels for group in groups for line in group])
    return Batch(torch.from_numpy(np.ascontiguousarray(pixels.T))[None], groups)


class _Sampler:
    """Draws lines of about one width, since the loss pads a group's lines to its widest."""

    def __init__(self, lines: list[LabelledLine]) -> None:
        order = np.random.default_rng(0).permutation(len(lines))
        self._lines = sorted((lines[at] for at in order), key=lambda line: len(line.pixels))
        # Short lines, which hold the numbers and the headings, come more often than their width.
        self._ends = np.cumsum([len(line.pixels) + 30 for line in self._lines])

    def draw(self, columns: int, random: np.random.Generator) -> list[LabelledLine]:
        middle = int(np.searchsorted(self._ends, random.uniform(0, self._ends[-1])))
        count = max(round(columns / (len(self._lines[middle].pixels) + 30)), 1)
        reach = len(self._lines) // 25 + 1
        places = random.integers(
            max(middle - reach, 0), min(middle + reach, len(self._lines)), count
        )
        return [self._lines[place] for place in places]


def fit_recogniser(
    corpus: Corpus, steps: int, device: torch.device, checkpoint: Path
) -> LineNetwork:
    torch.manual_seed(0)
    network = LineNetwork()
    samplers = {kind: _Sampler(lines) for kind in _COLUMNS if (lines := getattr(corpus, kind))}
    held_out = _Sampler(corpus.held_out or corpus.synthetic)

    def forward(step: int) -> Metrics:
        random = np.random.default_rng(step)
        groups = [
            sampler.draw(_COLUMNS[kind] // 2, random)
            for kind, sampler in samplers.items()
            for _ in range(2)
        ]
        is_robust = step > _READS_AFTER * steps
        return {"loss": _loss(network, batch_of(groups), device, is_robust=is_robust)}

    def validate() -> list[Metrics]:
        groups = (held_out.draw(4000, np.random.default_rng(seed)) for seed in range(60))
        return [
            {"loss": _loss(network, batch_of([group]), device, is_robust=True)} for group in groups
        ]

    def rate_at(step: int) -> float:
        return _RATE * min((step + 1) / (_WARM_UP * steps), 1, (steps - step) / (_DECAY * steps))

    # oneDNN would compile its kernels again for each batch's width, which doubles the time.
    without_onednn = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    with on_device(network, device, channels_last=True), without_onednn:
        kernels = [weights for weights in network.parameters() if weights.ndim == 4][:-1]
        optimisers = adamw_and_muon(network, kernels)
        optimisation = Optimisation(list(network.parameters()), optimisers, rate_at, max_norm=2)
        run_steps(
            "recogniser",
            network,
            optimisation,
            forward,
            steps,
            checkpoint=checkpoint,
            report_every=500,
            validate=validate,
        )
    return network


def _loss(network: LineNetwork, batch: Batch, device: torch.device, *, is_robust: bool) -> Tensor:
    """Returns the mean CTC loss for each symbol."""
    log_chances = network(batch.strip.to(device))[0].log_softmax(1)
    frames = [[len(line.pixels) // FRAME for line in group] for group in batch.groups]
    losses, lengths = [], list[int]()
    for group, widths, part in zip(
        batch.groups, frames, log_chances.split(list(map(sum, frames))), strict=True
    ):
        symbols = [_CLASSES[symbol] for line in group for symbol in line.text]
        # The loss takes time for every class that it is given, and most do not occur here.
        classes, targets = torch.unique(
            torch.tensor([0, *symbols], device=device), return_inverse=True
        )
        losses.append(_ctc(part, classes, widths, targets[1:], [len(line.text) for line in group]))
        lengths += (len(line.text) for line in group)
    loss, counts = torch.cat(losses), torch.tensor(lengths, device=device) + 2
    if is_robust:
        loss = loss * (_MOST_LOSS * counts / loss.detach().clamp(min=1e-6)).clamp(max=1) ** 2
    return loss.sum() / counts.sum()


def _ctc(
    log_chances: Tensor, classes: Tensor, widths: list[int], targets: Tensor, lengths: list[int]
) -> Tensor:
    """Returns each line's loss. `targets` are places in `classes`.

    torch's gradient is right only for log chances that come straight from a softmax over all its
    classes. So the others are joined into one more class, and the softmax is taken again.
    """
    chosen = log_chances[:, classes]
    others = (1 - chosen.exp().sum(1, keepdim=True)).clamp(min=1e-6).log()
    lines = torch.split(torch.cat([chosen, others], 1).log_softmax(1), widths)
    padded = torch.nn.utils.rnn.pad_sequence(list(lines))
    sizes = torch.tensor(widths), torch.tensor(lengths)
    return functional.ctc_loss(padded, targets, *sizes, reduction="none", zero_infinity=True)
