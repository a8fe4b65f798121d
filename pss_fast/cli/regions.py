"""`pss-fast regions`"""

import argparse
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pss_fast.cli.console import (
    EXIT_DONE,
    EXIT_PARTLY_FAILED,
    EXIT_USAGE,
    counted,
    print_json,
    progress_bar,
    say,
    show_log,
)
from pss_fast.cli.hints import with_hint
from pss_fast.cli.shared_options import (
    add_command,
    add_device_option,
    add_model_option,
    add_workers_option,
    given,
)

if TYPE_CHECKING:
    from pss_fast import PageRegions


def add_to(commands: Any) -> None:
    summary = "find the logos, paragraphs, menus and images in screenshots of web pages"
    parser = add_command(commands, "regions", summary)
    add = parser.add_argument
    add("inputs", nargs="+", metavar="IMAGE", help="a screenshot, or a folder of them")
    help_text = "write a mask, an overlay and LabelMe JSON for each"
    add("-o", "--output", type=Path, metavar="DIR", help=help_text)
    help_text = (
        "pixels for each CSS pixel, such as 2 for a Retina screen; default: from the picture"
    )
    add("--density", type=float, metavar="D", help=help_text)
    add("--json", action="store_true", help="print one line of JSON for each screenshot")
    add("--force", action="store_true", help="replace earlier results, but never corrected labels")
    add_model_option(parser)
    add_device_option(parser)
    add_workers_option(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import RegionFinder

    show_log()
    settings = given(options, ("output", "density", "force"))
    done = failed = 0
    with (
        RegionFinder(**given(options, ("model", "device")), workers=options.workers) as finder,
        progress_bar("Finding regions", 0, "screenshots") as progress,
        closing(finder.find_all(options.inputs, progress=progress, **settings)) as outcomes,
    ):
        for name, page, file, error in outcomes:
            if page is None:
                assert error is not None
                say(f"pss-fast: {name}: {with_hint(error, options)}")
                failed += 1
                continue
            done += 1
            if options.json:
                print_json(page.as_json())
            else:
                say(_line(name, page, file), sys.stdout)
    if not done:
        return EXIT_USAGE
    summary = counted(done, "screenshot")
    if failed:
        summary += f", {failed:,} failed"
    if not options.output and not options.json:
        summary += "; add -o DIR to write masks, overlays and labels"
    say(summary)
    return EXIT_PARTLY_FAILED if failed else EXIT_DONE


def _line(name: str, page: "PageRegions", file: Path | None) -> str:
    counts = Counter(region.label for region in page.regions)
    found = ", ".join(f"{counts[label]:,} {label}" for label in page.classes if label in counts)
    line = f"{name}  density {page.density:g}  {found or 'no regions'}"
    return f"{line}  {file}" if file else line
