"""Picks the real documents that speed is measured on, since generated mail needs little reading."""

import json
import os
from collections import defaultdict
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from random import Random

import pikepdf
from tables import streams_folder

from pss_fast import PssFastError
from pss_fast.bench.scans import CODECS, write_distinct
from pss_fast.example.scanner import SENSOR_NOISE
from pss_fast.pages import open_stream

MOST_PAGES_OF_A_DOCUMENT, DISTINCT_PAGES = 12, 300


def add_pdfs_option(parser) -> None:
    parser.add_argument(
        "--pdfs",
        type=Path,
        help="a folder of real PDFs, one document each, with a subfolder for each publisher; "
        "default: the documents of streams/unseen and streams/test in PSS_FAST_DATA",
    )


def real_pages(pdfs: Path | None, count: int) -> list:
    """Returns about so many pages: whole documents, and an equal share from each publisher."""
    publishers = published_documents(pdfs) if pdfs else labelled_documents()
    pages = []
    for done, documents in enumerate(publishers, 1):
        for document in documents:
            if len(pages) >= count * done / len(publishers):
                break
            if len(document) <= MOST_PAGES_OF_A_DOCUMENT:
                pages += document
    return pages


def published_documents(folder: Path) -> list:
    def opened(paths):
        for path in Random(0).sample(paths, len(paths)):
            with suppress(PssFastError):
                yield open_stream(path).pages

    by_publisher = defaultdict(list)
    for path in sorted(folder.rglob("*.pdf")):
        by_publisher[path.parent].append(path)
    return list(map(opened, by_publisher.values()))


def labelled_documents() -> list:
    if "PSS_FAST_DATA" not in os.environ:
        raise SystemExit("give --pdfs, or set PSS_FAST_DATA")
    streams, publishers = Path(os.environ["PSS_FAST_DATA"], "streams"), []
    for path in sorted(chain(streams.glob("unseen/*.pdf"), streams.glob("test/*.pdf"))):
        pages = open_stream(path).pages
        documents = json.loads(path.with_suffix(".json").read_bytes())["documents"]
        publishers.append([[pages[number - 1] for number in d["pages"]] for d in documents])
    return publishers


def joined(pages: list, path: Path) -> Path:
    """Writes these pages as they are into one PDF."""
    sources = {}
    with pikepdf.new() as pdf:
        for page in pages:
            file = page.source.file.data
            sources[file] = sources.get(file) or pikepdf.open(file)
            pdf.add_pages_from(sources[file], [page.index])
        pdf.save(path)
    return path


def repeated(sources: list[Path], pages: int, path: Path) -> Path:
    """Writes so many of the sources' pages, over and over, each with objects of its own."""
    if not path.exists():
        with pikepdf.new() as pdf:
            opened = []
            while len(pdf.pages) < pages:
                opened.append(pikepdf.open(sources[len(opened) % len(sources)]))
                count = min(len(opened[-1].pages), pages - len(pdf.pages))
                pdf.add_pages_from(opened[-1], range(count))
            pdf.save(path)
    return path


def small_files(whole: Path, pages: int) -> list[Path]:
    """Writes a PDF's pages as files of so many each."""
    (folder := whole.with_suffix("")).mkdir(exist_ok=True)
    with pikepdf.open(whole) as source:
        for start in range(0, len(source.pages), pages):
            with pikepdf.new() as pdf:
                pdf.pages.extend(source.pages[start : start + pages])
                pdf.save(folder / f"{start:05}.pdf")
    return sorted(folder.iterdir())


def add_pages_options(parser) -> None:
    add_pdfs_option(parser)
    parser.add_argument("--generated", action="store_true", help="generated mail, not real pages")
    parser.add_argument(
        "--keep", type=Path, help="keep the scans in this folder, for the same pages"
    )


@contextmanager
def scans_folder(options):
    """Yields a folder in which `scanned_stream` repeats rescans of real pages."""
    with streams_folder(options.keep) as folder:
        for codec in () if options.generated else CODECS:
            write_distinct(
                folder, codec, partial(real_pages, options.pdfs, DISTINCT_PAGES), SENSOR_NOISE
            )
        yield folder
