"""Generates the streams that speed is measured on: letter pages, scanned at 300 dpi."""

from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path
from random import Random

import pikepdf

from pss_fast.example.mail import generate_mail
from pss_fast.example.scanner import FRAYING, Codec, append_scan, scan_page
from pss_fast.pages import PageRef, Size, open_stream

CODECS: dict[Codec, str] = {"g4": "G4", "jpeg": "Colour JPEG"}


def scanned_stream(folder: Path, codec: Codec, pages: int, documents: int = 40) -> Path:
    """Writes a scan of so many pages, unless the folder has it, and returns its path.

    The documents repeat, but every page stores its own copy of the data, so no cache helps.
    """
    path = folder / f"{codec}-{pages}.pdf"
    if path.exists():
        return path
    distinct = write_distinct(
        folder, codec, lambda: open_stream(generate_mail(documents, seed=2)[0]).pages
    )
    with pikepdf.open(distinct) as source, pikepdf.new() as pdf:
        images = [page.Resources.XObject.Scan for page in source.pages]
        scans = [(i.read_raw_bytes(), Size(int(i.Width), int(i.Height))) for i in images]
        for data, size in islice(cycle(scans), pages):
            append_scan(pdf, data, size, codec)
        pdf.save(partial := path.with_suffix(".partial"))
    return partial.rename(path)


def write_distinct(
    folder: Path, codec: Codec, pages: Callable[[], Iterable[PageRef]], noise: int = FRAYING
) -> Path:
    """Scans the pages that `scanned_stream` repeats, unless the folder has such a scan."""
    path, random = folder / f"{codec}-distinct.pdf", Random(0)
    if not path.exists():
        with pikepdf.new() as pdf:
            for page in pages():
                append_scan(pdf, *scan_page(page, codec, 300, random, noise), codec)
            pdf.save(path)
    return path
