"""Draws a scan's pages for the review page, in colour and upright."""

import io

import numpy as np
from PIL import Image

from pss_fast.errors import PageError, WorkerCrash, cause
from pss_fast.pages import PageRef, Stream
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.pages.parallel import CRASHED
from pss_fast.reading.recogniser import Recogniser
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.indexing.page import IndexedPage
from pss_fast.splitting.learning.review import review_models
from pss_fast.splitting.model import PageEncoder

_DPI = {"small": 36, "medium": 80, "large": 200}


class Pictures:
    """The pictures of one stream. A rotation is in degrees, clockwise."""

    def __init__(self, stream: Stream, workers: Workers) -> None:
        self._stream, self._workers = stream, workers
        self._upright: dict[int, int] = {}

    def jpeg(self, number: int, size: str, rotation: int | None) -> bytes:
        """Returns a page with this rotation or, without one, upright."""
        if not 1 <= number <= len(self._stream.pages):
            raise KeyError(number)
        rotation = self._upright.get(number) if rotation is None else rotation
        ref, models = self._stream.pages[number - 1], _models() if rotation is None else None
        try:
            data, turned = self._workers.call(_jpeg, ref, _DPI[size], rotation or 0, models)
        except WorkerCrash as error:
            raise PageError(CRASHED) from error
        if models:
            self._upright[number] = turned
        return data

    def upright_rotation(self, number: int) -> int:
        """Returns the rotation with which a page is shown unless it has one of its own."""
        self.jpeg(number, "small", None)
        return self._upright[number]


def _models() -> tuple[Recogniser, PageEncoder]:
    model, recogniser = review_models()
    return recogniser, model.encoder


def _jpeg(
    ref: PageRef, dpi: int, rotation: int, models: tuple[Recogniser, PageEncoder] | None
) -> tuple[bytes, int]:
    """Returns a page's picture and its rotation, as a worker's task. `models` set it upright."""
    try:
        if models:
            rotation = -90 * (IndexedPage(ref, *models).quarter_turns or 0) % 360
        pixels = np.rot90(read_at_dpi(ref, dpi, colour=True), -rotation // 90)
        Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=85)
    except Exception as error:  # Decoders raise all kinds of things on damaged data.
        raise PageError(cause(error)) from error
    return file.getvalue(), rotation
