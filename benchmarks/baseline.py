"""The published pipeline on one core: render at 300 dpi, resize to 224, VGG16 in torch.

The weights are random, since they do not change the time. Start-up is not counted, and nothing
is written.
"""

import statistics
import time
from pathlib import Path

import numpy as np
import pypdfium2
import torch
from torch import nn

BATCH, BATCHES = 4, 6


def vgg16() -> nn.Module:
    layers, channels = [], 3
    for width, depth in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        for _ in range(depth):
            layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(inplace=True)]
            channels = width
        layers.append(nn.MaxPool2d(2))
    dense = [nn.Linear(512 * 7 * 7, 4096), nn.ReLU(), nn.Linear(4096, 4096)]
    return nn.Sequential(*layers, nn.Flatten(), *dense).eval()


@torch.inference_mode()
def seconds_per_page(path: Path) -> tuple[float, float]:
    """Medians for rendering and for the network, after one batch of warm-up."""
    torch.set_num_threads(1)
    network, rendering, inference = vgg16(), [], []
    with pypdfium2.PdfDocument(path) as pdf:
        for batch in range(BATCHES + 1):
            start = time.perf_counter()
            pages = (pdf[batch * BATCH + index] for index in range(BATCH))
            pictures = [page.render(scale=300 / 72).to_pil().resize((224, 224)) for page in pages]
            inputs = torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255
            rendered = time.perf_counter()
            network(inputs)
            rendering.append((rendered - start) / BATCH)
            inference.append((time.perf_counter() - rendered) / BATCH)
    return statistics.median(rendering[1:]), statistics.median(inference[1:])
