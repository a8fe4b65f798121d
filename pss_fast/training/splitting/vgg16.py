"""Defines and fine-tunes VGG16 as the clustering paper uses it."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from pss_fast.training.common.backbone import published_weights
from pss_fast.training.common.device import on_device
from pss_fast.training.common.loop import Metrics, run_steps
from pss_fast.training.common.optimisers import Optimisation

CHECKPOINT = "timm/vgg16.tv_in1k"
SIDE = 224
PAPER_EPOCHS = 20
_PAPER_RATE, _BATCH = 1e-5, 32
_FIRST_TRAINED_LAYER = 21  # the last convolution of block 4
_IMAGENET = {"mean": (0.485, 0.456, 0.406), "spread": (0.229, 0.224, 0.225)}
_LEAK = 0.3  # as in Keras, which the paper used


class Vgg16(nn.Module):
    """Maps thumbnails to vectors of 4096 numbers or, with `fine_tuned`, of 256 and a logit."""

    mean: Tensor
    spread: Tensor

    def __init__(self, *, fine_tuned: bool) -> None:
        super().__init__()
        for name, values in _IMAGENET.items():
            self.register_buffer(name, torch.tensor(values)[:, None, None], persistent=False)
        layers: list[nn.Module] = []
        channels = 3
        for width, depth in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
            for _ in range(depth):
                layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU()]
                channels = width
            layers.append(nn.MaxPool2d(2))
        self.features = nn.Sequential(*layers)
        flat = channels * (SIDE // 32) ** 2
        if fine_tuned:
            self.dense = nn.Sequential(
                *(nn.Dropout(0.5), nn.Linear(flat, 512), nn.LeakyReLU(_LEAK)),
                *(nn.Dropout(0.5), nn.Linear(512, 256), nn.LeakyReLU(_LEAK)),
            )
        else:
            self.dense = nn.Sequential(
                nn.Linear(flat, 4096), nn.ReLU(), nn.Linear(4096, 4096), nn.ReLU()
            )
        self.first = nn.Linear(256, 1) if fine_tuned else None

    def frozen_part(self, thumbnails: Tensor) -> Tensor:
        colour = (thumbnails.float()[:, None] / 255 - self.mean) / self.spread
        colour = colour.contiguous(memory_format=torch.channels_last)
        grid: Tensor = self.features[:_FIRST_TRAINED_LAYER](colour)
        return grid

    def trained_part(self, grid: Tensor) -> tuple[Tensor, ...]:
        vectors = self.dense(self.features[_FIRST_TRAINED_LAYER:](grid).flatten(1))
        return (vectors,) if self.first is None else (vectors, self.first(vectors)[:, 0])

    def forward(self, thumbnails: Tensor) -> tuple[Tensor, ...]:
        return self.trained_part(self.frozen_part(thumbnails))

    def load_pretrained(self) -> None:
        weights = published_weights(CHECKPOINT)
        if self.first is None:
            for layer, name in ((0, "fc1"), (2, "fc2")):  # stored as convolutions
                weights[f"dense.{layer}.weight"] = weights[f"pre_logits.{name}.weight"].flatten(1)
                weights[f"dense.{layer}.bias"] = weights[f"pre_logits.{name}.bias"]
        self.load_state_dict(
            {name: weights.get(name, new) for name, new in self.state_dict().items()}
        )


def fine_tune(
    network: Vgg16,
    thumbnails: Sequence[NDArray[np.uint8]],
    starts: NDArray[np.bool_],
    epochs: int,
    device: torch.device,
    checkpoint: Path | None = None,
) -> None:
    """Trains the last layers to tell first pages from the others.

    The frozen layers are four fifths of the work, so they run once, into a temporary file.
    """
    torch.manual_seed(0)
    network.train().features[:_FIRST_TRAINED_LAYER].requires_grad_(False)
    # Fewer epochs than the paper's get a rate that is higher in proportion.
    rate = _PAPER_RATE * min(max(PAPER_EPOCHS / epochs, 1), 10)
    truth, steps_per_epoch = torch.from_numpy(starts).float(), math.ceil(len(starts) / _BATCH)
    epoch = {"order": torch.arange(len(truth))}
    with on_device(network, device, channels_last=True), tempfile.TemporaryFile() as file:
        for start in range(0, len(thumbnails), _BATCH // 4):
            pictures = torch.from_numpy(np.stack(thumbnails[start : start + _BATCH // 4]))
            grid = network.frozen_part(pictures.to(device)).permute(0, 2, 3, 1)
            file.write(grid.half().cpu().numpy().tobytes())
        cached = np.memmap(file, np.float16, "r", shape=(len(thumbnails), *grid.shape[1:]))

        def forward(step: int) -> Metrics:
            if step % steps_per_epoch == 0:
                epoch["order"] = torch.randperm(len(truth))
            batch = torch.split(epoch["order"], _BATCH)[step % steps_per_epoch]
            grid = torch.from_numpy(cached[batch.numpy()]).to(device).permute(0, 3, 1, 2)
            logits, wanted = network.trained_part(grid.float())[1], truth[batch].to(device)
            return {"loss": functional.binary_cross_entropy_with_logits(logits, wanted)}

        trained = [p for p in network.parameters() if p.requires_grad]
        run_steps(
            "VGG16",
            network,
            Optimisation(trained, [torch.optim.NAdam(trained, rate)]),
            forward,
            epochs * steps_per_epoch,
            checkpoint=checkpoint,
            report_every=steps_per_epoch,
            state={"epoch": epoch},
        )
