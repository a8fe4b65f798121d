"""Has OCRmyPDF make a text layer for each page that lacks one.

OCRmyPDF gets only pictures of the pages, and only its text is taken. So it cannot recompress an
image or drop what a document keeps, and it never parses a scan that nobody has checked.
"""

import math
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pikepdf
from PIL import Image

from pss_fast.errors import OptionError, PssFastError, cause
from pss_fast.files.finishing import TEXT_FORM, TextLayerPage
from pss_fast.manifest import TextLayerState
from pss_fast.pages import PageRef, why_unreadable
from pss_fast.pages.bitmap import read_bitmap
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.pages.pdf import PdfPage
from pss_fast.reading.orientation import find_orientation
from pss_fast.reading.pipeline import read_whole_page
from pss_fast.reading.recogniser import Recogniser
from pss_fast.runtime.cancellation import current_scope
from pss_fast.runtime.worker_process import heartbeat
from pss_fast.runtime.workers import Progress, Workers

_DPI, _ORIENTATION_DPI, _QUALITY = 300, 200, 90
_MOST_IN_A_STAMP = 100  # characters
_MOST_PAGES_PER_RUN = 8  # OCRmyPDF takes half a second to start
_SECONDS_PER_PAGE = 180
# Tesseract's own text layer has a font without glyphs. A real font's subset would show one
# document which letters the others have.
_OPTIONS = "--pdf-renderer sandwich --rasterizer pypdfium --output-type pdf -O 0 --jobs 1 --quiet"


class Recognised(NamedTuple):
    """What became of one page."""

    state: TextLayerState
    layer: TextLayerPage | None = None
    error: str | None = None


class _Page(NamedTuple):
    ref: PageRef
    rotation: int | None  # that sets it upright, if that is known


def check_searchable(language: str) -> None:
    """Refuses before the work if OCRmyPDF, Tesseract or one of the languages is missing."""
    if not find_spec("ocrmypdf"):
        raise OptionError("searchable documents need the extra `searchable`", code="missing_extra")
    if not (tesseract := shutil.which("tesseract")):
        raise OptionError(
            "searchable documents need Tesseract; Debian's package is tesseract-ocr",
            code="missing_extra",
        )
    installed = _languages(tesseract)
    if missing := [name for name in language.split("+") if name not in installed]:
        raise OptionError(
            f"Tesseract lacks the language {missing[0]}, and has {', '.join(installed) or 'none'}; "
            "Debian's packages have names such as tesseract-ocr-deu",
            code="missing_extra",
        )


@cache
def _languages(tesseract: str) -> list[str]:
    listing = subprocess.run([tesseract, "--list-langs"], capture_output=True, text=True)
    return [name for name in listing.stdout.splitlines()[1:] if name != "osd"]


def recognise_pages(
    refs: Sequence[PageRef],
    rotations: Mapping[int, int | None],
    language: str,
    folder: Path,
    workers: Workers,
    progress: Progress | None,
) -> dict[int, Recognised]:
    """Recognises the pages whose numbers are the keys of `rotations`, on all cores.

    The text layers are files in `folder`.
    """
    numbers = list(rotations)
    size = min(max(math.ceil(len(numbers) / workers.threads), 1), _MOST_PAGES_PER_RUN)
    runs = [numbers[start : start + size] for start in range(0, len(numbers), size)]

    def run(part: list[int]) -> list[Recognised]:
        pages = [_Page(refs[number - 1], rotations[number]) for number in part]
        return _recognise(pages, language, folder / str(part[0]), workers)

    results: dict[int, Recognised] = {}
    with closing(workers.map(run, runs)) as finished:
        for part, recognised in zip(runs, finished, strict=True):
            results.update(zip(part, recognised, strict=True))
            if progress:
                progress(len(refs) * len(results) // len(numbers), len(refs))
    return results


def _recognise(pages: list[_Page], language: str, work: Path, workers: Workers) -> list[Recognised]:
    """Runs OCRmyPDF once for a few pages. If that fails, each of them is tried alone."""
    pictures, output = work / "pictures.pdf", work.with_suffix(".pdf")
    try:
        work.mkdir()
        results = workers.call(_draw, pages, pictures, output)
        if pictures.exists():
            _run_ocrmypdf(pictures, language, len(pages))
            has_text = _keep_text(work / "ocr.pdf", output)
            return [
                r if not r.layer or has_text[r.layer.position] else Recognised("none")
                for r in results
            ]
        return results
    except (PssFastError, OSError, subprocess.SubprocessError, pikepdf.PdfError) as error:
        current_scope().check()
        if len(pages) == 1:
            return [Recognised("failed", error=_why(error))]
    finally:
        shutil.rmtree(work, ignore_errors=True)
    alone = partial(_recognise, language=language, workers=workers)
    return [
        alone([page], work=work.with_name(f"{work.name}-{at}"))[0] for at, page in enumerate(pages)
    ]


def _draw(pages: list[_Page], pictures: Path, output: Path) -> list[Recognised]:
    """Saves the pages that lack text as one PDF of upright pictures, as a worker's task."""
    results, images = [], list[Image.Image]()
    for ref, rotation in pages:
        heartbeat()
        try:
            if _has_own_text(ref):
                results.append(Recognised("own"))
                continue
            ref = ref.keeping(_DPI)
            if rotation is None:
                found = find_orientation(read_bitmap(ref, _ORIENTATION_DPI), _recogniser())
                rotation = -90 * found.quarter_turns % 360
            images.append(Image.fromarray(np.rot90(read_at_dpi(ref, _DPI), -rotation // 90)))
            results.append(Recognised("added", TextLayerPage(output, len(images) - 1, rotation)))
        except Exception as error:  # Decoders raise all kinds of things on damaged data.
            results.append(Recognised("failed", error=why_unreadable(error)))
    if images:
        images[0].save(
            pictures, save_all=True, append_images=images[1:], resolution=_DPI, quality=_QUALITY
        )
    return results


def _has_own_text(ref: PageRef) -> bool:
    """Whether a page has a text layer, and not just a stamp on a scan that says much more."""
    if not isinstance(ref, PdfPage) or not (words := ref.read_words().words):
        return False
    if (letters := sum(len(word.text) for word in words)) > _MOST_IN_A_STAMP:
        return True
    with ref.as_scan() as scan:
        if scan:  # It shows only images, so its text is hidden, and from an earlier OCR.
            return True
    lines, _ = read_whole_page(read_bitmap(ref, _ORIENTATION_DPI), _recogniser())
    return sum(len(line.text) for line in lines) < 2 * letters + _MOST_IN_A_STAMP


@cache
def _recogniser() -> Recogniser:
    return Recogniser()


def _run_ocrmypdf(pictures: Path, language: str, page_count: int) -> None:
    # As a program: its library changes Pillow's limits, and uses PDFium without our lock.
    command = [sys.executable, "-m", "ocrmypdf", *_OPTIONS.split(), "--language", language]
    work, pipe = pictures.parent, subprocess.PIPE
    environment = os.environ | {"TMPDIR": str(work), "TEMP": str(work), "OMP_THREAD_LIMIT": "1"}
    with subprocess.Popen(
        [*command, pictures.name, "ocr.pdf"],
        cwd=work,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
    ) as process:
        try:
            with current_scope().on_cancel(process.terminate):
                _, errors = process.communicate(timeout=_SECONDS_PER_PAGE * (page_count + 1))
        finally:
            process.kill()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, "OCRmyPDF", stderr=errors)


def _keep_text(recognised: Path, output: Path) -> list[bool]:
    """Saves the PDF without its pictures, and says for each page whether it has got any text."""
    with pikepdf.open(recognised) as pdf:
        forms = list(map(_text_form, pdf.pages))
        for page, form in zip(pdf.pages, forms, strict=True):
            page.Resources = pikepdf.Dictionary(XObject={} if form is None else {TEXT_FORM: form})
        pdf.save(output)
        return [
            form is not None and bool(pikepdf.parse_content_stream(form, "TJ Tj")) for form in forms
        ]


def _text_form(page: pikepdf.Page) -> pikepdf.Object | None:
    """Returns the form with the text that OCR has added to a page of one image, if it has."""
    forms = (form for _, form in page.Resources.XObject.items() if form.Subtype == "/Form")
    return next(forms, None)


def _why(error: Exception) -> str:
    if isinstance(error, subprocess.TimeoutExpired):
        return "OCRmyPDF ran out of time"
    if isinstance(error, subprocess.CalledProcessError):
        lines = error.stderr.decode(errors="replace").strip().splitlines()
        return f"OCRmyPDF ended with code {error.returncode}" + (
            f": {lines[-1][:200]}" if lines else ""
        )
    return cause(error)
