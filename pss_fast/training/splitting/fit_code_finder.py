"""Trains the barcode finder on generated codes, pasted onto the pages that a recipe has cached."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageFilter, ImageOps
from torch import Tensor, nn
from torch.nn import functional

from pss_fast.example.codes import modules, patch_modules, printed
from pss_fast.pages import Pixels
from pss_fast.runtime.models import writing_model
from pss_fast.splitting.code_finder import CELL, JOB, NETWORK, SIZE
from pss_fast.training.common.checkpoints import checkpoint_path
from pss_fast.training.common.device import on_device
from pss_fast.training.common.export import export_graph
from pss_fast.training.common.loop import Metrics, run_steps
from pss_fast.training.common.optimisers import Optimisation
from pss_fast.training.splitting.picture_stage import load_packs
from pss_fast.training.splitting.recipe import Recipe

_BATCH_PAGES, _STICKERS, _PAGES_PER_SOURCE = 24, 5000, 200
_OVERSAMPLE = 6
_PIXELS_PER_MM = _OVERSAMPLE * SIZE.width / 213
_LINEAR, _SQUARE = ("Code39", "Code39", "Code39", "Code128"), ("QRCode",) * 3 + ("DataMatrix",)
_HARDEST_CELLS = 4

Sticker = NDArray[np.float32]  # three layers: ink, the code's area, the paper that it covers


class CodeNetwork(nn.Module):
    """Maps thumbnails to a logit for each cell that it lies on a code, in 0.2 ms a page."""

    def __init__(self) -> None:
        super().__init__()
        shapes = (1, 16, 4, 4, 0), (16, 16, 3, 2, 1), (16, 16, 3, 1, 1), (16, 32, 3, 2, 1)
        layers = ((nn.Conv2d(*s), nn.BatchNorm2d(s[1]), nn.ReLU()) for s in shapes)
        self.layers = nn.Sequential(*(part for layer in layers for part in layer))
        self.layers.append(nn.Conv2d(32, 1, 3, 1, 1))

    def forward(self, thumbnails: Tensor) -> Tensor:
        logits: Tensor = self.layers((255 - thumbnails.unsqueeze(1).float()) / 128)
        return logits[:, 0]


def draw_sticker(random: Generator) -> Sticker:
    def between(low: float, high: float) -> float:
        return float(np.exp(random.uniform(np.log(low), np.log(high))))

    letters = random.choice(list("ABCDEFGHKMNPRSTUVXZ-0123456789"), random.integers(3, 14))
    text, kind = "PATCHT" if random.random() < 0.5 else "".join(letters), random.random()
    if kind < 0.5:
        code = modules(text, random.choice(_LINEAR))
        width, height = min(code.shape[1] * between(0.27, 1.8), 195), between(7, 60)
    elif kind < 0.85:
        code = modules(text * random.choice((1, 1, 1, 4)), random.choice(_SQUARE))
        width = between(12, 140)
        height = width * len(code) / code.shape[1]
    else:
        code, width, height = patch_modules(), between(15, 26), between(45, 260)
    ink = ImageOps.invert(printed(code, width * _PIXELS_PER_MM, height * _PIXELS_PER_MM))
    if random.random() < 0.4:  # a scanner's threshold makes the bars thick or thin
        level = random.uniform(70, 185)
        ink = ink.filter(ImageFilter.GaussianBlur(0.8)).point(
            lambda value: 255 if value > level else 0
        )
    area = Image.new("L", ink.size, 255)
    quiet = round(between(2, 8) * _PIXELS_PER_MM)
    layers = [ImageOps.expand(ink, quiet), ImageOps.expand(area, quiet)]
    sticker = Image.merge("RGB", [*layers, ImageOps.expand(area, quiet, 255)])
    skew = random.choice((0, random.normal(0, 2), random.normal(0, 10)))
    angle = skew + random.choice((0, 90, 180, 270), p=(0.5, 0.15, 0.2, 0.15))
    sticker = sticker.rotate(angle, Image.Resampling.BILINEAR, expand=True)
    # A page in landscape is stretched to the same thumbnail.
    across, down = (0.75, 1.33) if random.random() < 0.15 else (1, between(0.94, 1.06))
    size = (sticker.width * across / _OVERSAMPLE, sticker.height * down / _OVERSAMPLE)
    method = random.choice((Image.Resampling.BOX, Image.Resampling.HAMMING))
    small = np.asarray(sticker.resize((round(size[0]), round(size[1])), method), np.float32)
    return small.transpose(2, 0, 1)[:, : SIZE.height, : SIZE.width] / np.float32(255)


def draw_batch(pages: Pixels, stickers: list[Sticker], random: Generator) -> tuple[Tensor, Tensor]:
    """Pastes a code onto the first half of the pages, and returns thumbnails and code masks."""
    stored = 1 - torch.from_numpy(pages)[:, None] / 255
    # Stored pictures are softer than a scan's thumbnail, and sharpness must not give a code away.
    sharp = stored.lerp(_blurred(stored), -1.5 * torch.rand(len(pages), 1, 1, 1)).clamp(0, 1)
    ink = sharp[:, 0].numpy()
    areas = np.zeros_like(ink)
    for page, area in zip(ink[: _BATCH_PAGES // 2], areas, strict=False):
        if random.random() >= 0.75:  # a code on an empty sheet
            page[:] = 0
        code, inside, paper = stickers[random.integers(len(stickers))]
        top, left = random.integers(0, np.subtract(page.shape, code.shape) + 1)
        place = np.s_[top : top + len(code), left : left + code.shape[1]]
        page[place] = page[place] * (1 - paper) + code * min(random.uniform(0.65, 1.4), 1)
        area[place] = inside
    light = torch.from_numpy(1 - ink)[:, None]
    softness, gain, tint, grain = torch.rand(4, _BATCH_PAGES, 1, 1, 1)
    light = light.lerp(_blurred(light), 0.8 * softness - 0.3).clamp(0, 1) ** (0.75 + 0.55 * gain)
    light = light * (255 - 110 * tint**4) + 10 * grain**4 * torch.randn_like(light)
    return light[:, 0].clamp(0, 255), torch.from_numpy(areas)


def _blurred(pictures: Tensor) -> Tensor:
    padded = functional.pad(pictures, (1, 1, 1, 1), "replicate")
    rows = padded[..., 2:, :] + padded[..., 1:-1, :] + padded[..., :-2, :]
    return (rows[..., 2:] + rows[..., 1:-1] + rows[..., :-2]) / 9


def fit_code_finder(
    pages: Pixels, steps: int, device: torch.device, checkpoint: Path | None = None
) -> CodeNetwork:
    """Trains the network. Pages that nearly gave a false alarm are drawn more often."""
    torch.manual_seed(0)
    random, network = np.random.default_rng(0), CodeNetwork()
    stickers = [draw_sticker(random) for _ in range(min(_STICKERS, 2 * steps))]
    sampling = {"weights": torch.full((len(pages),), 0.3, dtype=torch.float64)}

    def forward(_: int) -> Metrics:
        weights = sampling["weights"].numpy()
        chosen = random.choice(len(pages), _BATCH_PAGES, p=weights / weights.sum())
        thumbnails, areas = draw_batch(pages[chosen], stickers, random)
        loss, false_alarms = _loss(network(thumbnails.to(device)), areas.to(device))
        weights[chosen] = 0.03 + false_alarms.cpu().numpy()
        return {"loss": loss}

    with on_device(network, device, channels_last=True):
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, steps + 1, pct_start=0.1)
        run_steps(
            "code finder",
            network,
            Optimisation(list(network.parameters()), [optimiser], schedule),
            forward,
            steps,
            checkpoint=checkpoint,
            report_every=500,
            state={"random": random, "sampling": sampling},
        )
    return network


def _loss(logits: Tensor, areas: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the loss, and each page's highest probability far from any code."""
    logits, covered = logits.flatten(1), functional.avg_pool2d(areas[:, None], CELL)
    on_code = covered.flatten(1) > 0.1
    away = functional.max_pool2d(covered, 3, 1, 1).flatten(1) == 0
    # One cell is enough to find a code, and one is enough for a false alarm.
    best = logits.masked_fill(~on_code, -30).amax(1)[: _BATCH_PAGES // 2]
    worst = logits.masked_fill(~away, -30).topk(_HARDEST_CELLS).values
    loss = functional.softplus(-best).mean() + 2 * functional.softplus(worst).mean()
    loss = loss + 0.1 * functional.softplus(-logits[covered.flatten(1) > 0.5]).mean()
    return loss, worst[:, 0].detach().sigmoid()


def build(recipe: Recipe, steps: int, work: Path, output: Path, device: torch.device) -> None:
    """Trains the code finder on the recipe's cached pages, and writes its model folder."""
    # Tobacco800's pages stay out, to count false alarms on.
    packs = zip(recipe.sources, load_packs(recipe, work), strict=True)
    others = (pack for source, pack in packs if not source.stream)
    pages = np.concatenate([pack.pictures()[:_PAGES_PER_SOURCE].copy() for pack in others])
    card = {
        "name": output.name,
        "job": JOB,
        "thresholds": {"possible": 0.25, "likely": 0.8},
        "training": {
            "command": f"python -m pss_fast.training.code_finder WORK -o {output.name}",
            "sources": f"generated codes on {len(pages)} pages from the sources of {recipe.name}",
        },
    }
    checkpoint = checkpoint_path(work, "code-finder", pages, steps)
    network = fit_code_finder(pages, steps, device, checkpoint)
    example = {"thumbnails": torch.from_numpy(pages[:2])}
    with writing_model(output, card) as folder:
        export_graph(network, example, ("logits",), folder / NETWORK)
