"""Draws what drove a start score. Importing this loads no torch."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from pss_fast.errors import InputError, OptionError, needs_extra
from pss_fast.pages import Pixels, Size, Source, Stream, open_stream, read_pages
from pss_fast.splitting.model import DEFAULT_MODEL, SplittingModel, turn_thumbnail

_PICTURE, _CAPTION_HEIGHT = Size(720, 960), 56
_FOR, _AGAINST = (255, 110, 0), (0, 110, 255)  # told apart with any colour vision


class Explanation(NamedTuple):
    page: int
    start_probability: float | None  # from this page's picture alone
    heat: NDArray[np.float32]  # a coarse grid over the upright page, from -1 (against) to 1 (for)
    caption: str
    picture: Image.Image


def explain(
    source: Source | Stream,
    pages: int | Iterable[int],
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    *,
    password: str | None = None,
) -> Iterator[Explanation]:
    """Yields a Grad-CAM explanation for each of the pages, which count from 1."""
    stream = source if isinstance(source, Stream) else open_stream(source, password)
    numbers = [*pages] if isinstance(pages, Iterable) else [pages]
    for number in numbers:
        if not 1 <= number <= len(stream.pages):
            raise OptionError(f"there is no page {number}; the stream ends at {len(stream.pages)}")
    with needs_extra("train"):
        from pss_fast.training.splitting.grad_cam import grad_cam
        from pss_fast.training.splitting.stored_networks import load_network
    loaded = SplittingModel(model)
    network = load_network(loaded.folder)
    with closing(stream):
        refs = [stream.pages[number - 1] for number in numbers]
        read = read_pages(refs, loaded.encoder.size)
        for number, page in zip(numbers, read, strict=True):
            if page.error:
                raise InputError(f"page {number} is unreadable: {page.error}")
        for number, ref, page in zip(numbers, refs, read, strict=True):
            turns = int(loaded.encoder.encode([page.thumbnail])[0].turns)
            probability, heat = grad_cam(network, turn_thumbnail(page.thumbnail, turns))
            caption = f"page {number}: " + (
                "this model has no start score, so the picture shows what fills its vector"
                if probability is None
                else f"looks like a first page with probability {probability:.2f}"
            )
            shown = turn_thumbnail(read_pages([ref], _PICTURE)[0].thumbnail, turns)
            yield Explanation(number, probability, heat, caption, _draw(shown, heat, caption))


def _draw(page: Pixels, heat: NDArray[np.float32], caption: str) -> Image.Image:
    smooth = np.asarray(Image.fromarray(heat).resize(_PICTURE, Image.Resampling.BICUBIC))[..., None]
    tint = 1 - 0.7 * np.abs(smooth).clip(max=1) * (1 - np.where(smooth > 0, _FOR, _AGAINST) / 255)
    picture = Image.new("RGB", (_PICTURE.width, _PICTURE.height + _CAPTION_HEIGHT), (40, 40, 40))
    # Tinted like paper, so that the print stays readable; black areas are lifted to show it too.
    picture.paste(Image.fromarray(((50 + 0.8 * page[..., None]) * tint).astype(np.uint8)))
    text = f"{caption}\norange speaks for it, and blue against"
    font = ImageFont.load_default(17)
    ImageDraw.Draw(picture).text((12, _PICTURE.height + 7), text, "white", font)
    return picture
