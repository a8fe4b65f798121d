"""`pss-fast split`"""

import argparse
import json
import os
import sys
import time
import unicodedata
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pss_fast.cli.console import (
    EXIT_DONE,
    EXIT_PARTLY_FAILED,
    EXIT_USAGE,
    counted,
    progress_bar,
    say,
)
from pss_fast.cli.shared_options import add_splitter_options, explained, start_splitter
from pss_fast.errors import InputError, OptionError, PssFastError, cause

if TYPE_CHECKING:
    from pss_fast import Splitter

_MAX_LISTED = 20


def add_to(commands: Any) -> None:
    summary = "split scans into their documents"
    parser = commands.add_parser("split", help=summary, description=summary.capitalize() + ".")
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a PDF, a TIFF or a folder of page images")
    add("-o", "--output", type=Path, default=Path("out"), metavar="DIR", help="default: out")
    add("--count", type=int, metavar="K", help="the number of documents in each input, if known")
    add("--format", choices=("pdf", "tiff"), default="pdf", help="tiff is for TIFF and image input")
    add("--force", action="store_true", help="replace an earlier split of the same name")
    add("--dry-run", action="store_true", help="write nothing")
    add("--json", action="store_true", help="print each manifest on one line")
    add_splitter_options(parser)
    add("--sure", type=float, metavar="P", help="a decision less certain than this is doubtful")
    add("--vectors", type=Path, metavar="NPY", help="your own row of numbers for each page")
    add(
        "--examples", type=Path, metavar="NPZ", help="`vectors` and `starts` to fit a classifier to"
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    if options.count is not None and options.count < 1:
        raise OptionError(f"--count must be at least 1, not {options.count}")
    options.own = _own_arrays(options)
    options.protect = _inputs_in(options.output, options.inputs)
    totals: Counter[str] = Counter()
    names: set[str] = set()
    with start_splitter(options, sure=options.sure) as splitter:
        for source in options.inputs:
            try:
                manifest = _split(splitter, source, names, options)
            except (PssFastError, OSError) as error:
                say(f"pss-fast: {source}: {explained(error, options)}")
                totals["failed"] += 1
                continue
            _report(source, manifest, options)
            pages = manifest["pages"]
            totals.update(
                pages=len(pages),
                documents=len(manifest["documents"]),
                doubtful=sum(page["doubtful"] for page in pages),
                unreadable=sum(page["role"] == "unreadable" for page in pages),
            )
    if not totals["pages"]:
        return EXIT_USAGE
    say(_summary(totals, options))
    return EXIT_PARTLY_FAILED if totals["failed"] or totals["unreadable"] else EXIT_DONE


def _inputs_in(folder: Path, inputs: list[str]) -> list[Path]:
    """One input's documents must not replace another input, even with --force."""
    real_folder = Path(os.path.realpath(folder))
    return [Path(path) for path in inputs if Path(os.path.realpath(path)).parent == real_folder]


def _own_arrays(options: argparse.Namespace) -> dict[str, Any]:
    own: dict[str, Any] = {}
    if options.vectors:
        if len(options.inputs) > 1:
            raise OptionError("--vectors describes one input; split the others separately")
        own["vectors"] = _load_arrays(options.vectors)[0]
    if options.examples:
        own["examples"] = _load_arrays(options.examples, "vectors", "starts")
    return own


def _load_arrays(path: Path, *names: str) -> list[Any]:
    """The array in a .npy file, or the named ones in a .npz file. Nothing is unpickled."""
    import numpy as np

    try:
        if not names:
            return [np.lib.format.open_memmap(path, "r")]
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            return [arrays[name] for name in names]
    except Exception as error:  # NumPy lets through what zipfile and its parser raise.
        kind = f"a .npz file with {' and '.join(names)}" if names else "a .npy file of numbers"
        raise InputError(f"{path} cannot be read as {kind}: {cause(error)}") from error


def _split(
    splitter: "Splitter", source: str, names: set[str], options: argparse.Namespace
) -> dict[str, Any]:
    from pss_fast.export import Destination, check_writable
    from pss_fast.pages import open_stream

    stream = open_stream(source, options.password)
    name = _unused_name(stream.stem, names)
    settings = {"format": options.format, "force": options.force, "protect": options.protect}
    if not options.dry_run:
        check_writable(stream, Destination(options.output, name, **settings))
    with progress_bar(f"Reading {stream.name}", len(stream.pages)) as progress:
        result = splitter.split(stream, count=options.count, progress=progress, **options.own)
    if options.dry_run:
        return result.manifest()
    with progress_bar(f"Writing {stream.name}", len(stream.pages)) as progress:
        return result.write(options.output, name=name, progress=progress, **settings)


def _unused_name(stem: str, used: set[str]) -> str:
    """Two inputs called scan must not share outputs, even on a disk that ignores case."""
    name, repeat = stem, 1
    while (key := unicodedata.normalize("NFC", name).casefold()) in used:
        repeat += 1
        name = f"{stem}_{repeat}"
    used.add(key)
    return name


def _report(source: str, manifest: dict[str, Any], options: argparse.Namespace) -> None:
    problems = [
        f"page {page['page']}{' (' + page['image'] + ')' if 'image' in page else ''} "
        f"is unreadable: {page['reasons'][-1]}"
        for page in manifest["pages"]
        if page["role"] == "unreadable"
    ] + manifest["warnings"]
    for problem in problems[:_MAX_LISTED]:
        say(f"pss-fast: {source}: {problem}")
    if len(problems) > _MAX_LISTED:
        say(f"pss-fast: {source}: and {len(problems) - _MAX_LISTED} more, listed in the manifest")

    if options.json:
        print(json.dumps(manifest), flush=True)
        return
    for document in manifest["documents"]:
        first, last = document["pages"][0], document["pages"][-1]
        span = f"page {first}" if first == last else f"pages {first}-{last}"
        where = options.output / document["file"] if document["file"] else source
        doubts = [str(n) for n in document["pages"] if manifest["pages"][n - 1]["doubtful"]]
        note = f"  (doubtful at page {', '.join(doubts)})" if doubts else ""
        say(f"{where}  {span}{note}", sys.stdout)


def _summary(totals: Counter[str], options: argparse.Namespace) -> str:
    rate = totals["pages"] / (time.perf_counter() - options.started)
    parts = [
        f"{counted(totals['documents'], 'document')} from {counted(totals['pages'], 'page')}",
        counted(totals["doubtful"], "doubtful cut"),
    ]
    if totals["unreadable"]:
        parts.append(counted(totals["unreadable"], "unreadable page"))
    if totals["failed"]:
        parts.append(counted(totals["failed"], "failed input"))
    parts.append(f"{rate:,.{0 if rate >= 10 else 1}f} pages per second")
    return ", ".join(parts) + ("; nothing written" if options.dry_run else "")
