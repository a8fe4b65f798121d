"""The published pipeline: render at 300 dpi, resize to 224 x 224, and run VGG16.

Here VGG16 runs in ONNX Runtime and lacks its dense layers, so that it needs neither torch nor a
download. Both make it faster than the published one. Its weights are constants.
"""

import os
import statistics
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pypdfium2

from pss_fast.bench.timing import seconds_for
from pss_fast.errors import InputError, PageError, PssFastError
from pss_fast.pages import PageRef, Pixels, open_stream
from pss_fast.pages.pdf import PdfPage
from pss_fast.runtime.sessions import Session

NAME, NETWORK, SIDE = "VGG16 pipeline", Path(__file__).with_name("vgg16.onnx"), 224
_PAGES, _BATCH = 12, 2


def seconds_per_page(scan: Path, password: str | None) -> tuple[float, float]:
    """Measures the processor time for reading a page, and for the network."""
    times, pictures = [], []
    with closing(open_stream(scan, password)) as stream, ExitStack() as files:
        first = stream.pages[0]
        pdf = None
        if isinstance(first, PdfPage):
            key = first.source.file.password or None
            pdf = files.enter_context(pypdfium2.PdfDocument(scan, password=key))
        for index in range(len(stream.pages))[:: len(stream.pages) // _PAGES + 1]:
            with suppress(PageError, pypdfium2.PdfiumError):
                start = time.process_time()
                pictures.append(_picture(stream.pages[index], pdf))
                times.append(time.process_time() - start)
    if not pictures:
        raise InputError("the baseline can read none of its pages")
    session, batch = Session(NETWORK), np.stack([pictures[0]] * _BATCH)
    return statistics.median(times), seconds_for(lambda: session.run(thumbnails=batch)) / _BATCH


def _picture(ref: PageRef, pdf: Any) -> Pixels:
    if isinstance(ref, PdfPage):
        return np.asarray(pdf[ref.index].render(scale=300 / 72).to_pil().resize((SIDE, SIDE)))
    with ref.open() as image:
        return np.asarray(image.convert("RGB").resize((SIDE, SIDE)))


if __name__ == "__main__":  # in a process of its own, for its memory
    try:
        print(*seconds_per_page(Path(sys.argv[1]), os.environ.get("PSS_FAST_PASSWORD")))
    except PssFastError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
