"""`pss-fast unshred`"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pss_fast.cli.console import EXIT_DONE, EXIT_PARTLY_FAILED, counted, progress_bar, say, show_log
from pss_fast.cli.hints import with_hint
from pss_fast.cli.shared_options import (
    add_command,
    add_device_option,
    add_reading_options,
    add_workers_option,
    given,
)

if TYPE_CHECKING:
    from pss_fast import Unshredding


def add_to(commands: Any) -> None:
    parser = add_command(commands, "unshred", "put strip-cut shreds back into pages")
    add = parser.add_argument
    help_text = "a folder or a file; a picture is one strip, or many on a coloured backing"
    add("inputs", nargs="+", metavar="PATH", help=help_text)
    add("-o", "--output", type=Path, metavar="DIR", help="write the pages, a PDF and JSON")
    help_text = "default: seams, the best; layout is the shred clustering paper's, for Chinese"
    add("--method", choices=("seams", "layout"), help=help_text)
    add("--json", action="store_true", help="print the result as one line of JSON")
    add("--force", action="store_true", help="replace an earlier result in DIR")
    add_reading_options(parser)
    add_device_option(parser)
    add_workers_option(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import unshred
    from pss_fast.shreds.output import prepare_folder

    show_log()
    if options.output:  # before the slow part
        prepare_folder(options.output, options.force)
    settings = given(options, ("method", "model", "device", "password"))
    with progress_bar("Reading and matching", 0, "steps") as progress:
        result = unshred(options.inputs, workers=options.workers, progress=progress, **settings)
    for name, error in result.failures.items():
        say(f"pss-fast: {name}: {with_hint(error, options)}")
    for warning in result.warnings:
        say(f"pss-fast: {warning}")
    manifest = result.as_json()
    if options.output:
        with progress_bar("Writing", 0) as progress:
            manifest = result.write(options.output, force=options.force, progress=progress)
    if options.json:
        print(json.dumps(manifest), flush=True)
    else:
        _print(result, manifest, options.output)
    summary = _summary(result)
    if not options.output and not options.json:
        summary += "; add -o DIR to write the pages"
    say(summary)
    return EXIT_PARTLY_FAILED if result.errors else EXIT_DONE


def _print(result: "Unshredding", manifest: dict[str, Any], folder: Path | None) -> None:
    for number, (page, entry) in enumerate(zip(result.pages, manifest["pages"], strict=True), 1):
        counts = {
            "doubtful seam": sum(seam.is_doubtful for seam in page.seams),
            "gap": sum(seam.gap for seam in page.seams),
        }
        notes = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
        title = folder / entry["file"] if folder else f"page {number}"
        line = f"{title}  {counted(len(page.strips), 'strip')}"
        say(f"{line}  ({notes})" if notes else line, sys.stdout)
    if result.doubtful_edges:
        say(f"doubtful as a page's edge: {', '.join(result.doubtful_edges)}", sys.stdout)


def _summary(result: "Unshredding") -> str:
    total = (
        sum(len(page.strips) for page in result.pages) + len(result.unplaced) - len(result.errors)
    )
    reasons = (f"{count:,} {why}" for why, count in Counter(result.unplaced.values()).items())
    whole = f"{counted(len(result.pages), 'page')} from {counted(total, 'strip')}"
    return f"{whole}; unplaced: {', '.join(reasons)}" if result.unplaced else whole
