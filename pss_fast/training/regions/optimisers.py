"""How the weights are changed: as in the paper, or as for the bundled model."""

from collections.abc import Callable
from functools import partial

import torch
from torch import nn

from pss_fast.training.common.loop import training_device
from pss_fast.training.common.optimisers import MuonWithAdam
from pss_fast.training.regions.fit import Update

RATE, MOMENTUM, DECAY = 1e-4, 0.9, 0.9
# The paper gives neither the weight of L2 nor how often the rate decays.
L2, DECAYS = 1e-4, 10
OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, betas=(MOMENTUM, 0.999)),
    "adagrad": torch.optim.Adagrad,
    "sgd": partial(torch.optim.SGD, momentum=MOMENTUM),
}

_WARM_UP = 0.03


def paper_update(network: nn.Module, name: str) -> Update:
    optimiser = OPTIMISERS[name](network.to(training_device()).parameters(), RATE, weight_decay=L2)

    def update(done: float) -> None:
        optimiser.param_groups[0]["lr"] = RATE * DECAY ** int(done * DECAYS)
        optimiser.step()

    return update


def muon_update(network: nn.Module, rate: float) -> Update:
    layers = (m for m in network.to(training_device()).modules() if isinstance(m, nn.Conv2d))
    inner = [
        m.weight for m in layers if m.groups == 1 and m.bias is None and m.weight.requires_grad
    ]
    optimiser = MuonWithAdam(network, inner)

    def update(done: float) -> None:
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimiser.step(rate * min(done / _WARM_UP, 1, 1.4 * (1 - done)))

    return update
