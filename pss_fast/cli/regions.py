"""`pss-fast regions`"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from pss_fast.cli.console import (
    EXIT_DONE,
    EXIT_PARTLY_FAILED,
    EXIT_USAGE,
    counted,
    progress_bar,
    say,
    show_log,
)
from pss_fast.cli.shared_options import add_command, add_device_option, add_model_option, given
from pss_fast.runtime.process import limit_inflation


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
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import RegionFinder

    limit_inflation()
    show_log()
    finder = RegionFinder(**given(options, ("model", "device")))
    settings = given(options, ("output", "density", "force"))
    done = failed = 0
    with progress_bar("Finding regions", 0, "screenshots") as progress:
        for name, page, file, error in finder.find_all(
            options.inputs, progress=progress, **settings
        ):
            done, failed = done + bool(page), failed + (not page)
            if page is None:
                say(f"pss-fast: {name}: {error}")
            elif options.json:
                print(json.dumps(page.as_json()), flush=True)
            else:
                counts = Counter(region.label for region in page.regions)
                found = ", ".join(f"{counts[c]:,} {c}" for c in page.classes if c in counts)
                say(
                    f"{name}  density {page.density:g}  {found or 'no regions'}"
                    + f"  {file}" * bool(file),
                    sys.stdout,
                )
    if not done:
        return EXIT_USAGE
    hint = "; add -o DIR to write masks, overlays and labels" * (
        not options.output and not options.json
    )
    say(counted(done, "screenshot") + f", {failed:,} failed" * bool(failed) + hint)
    return EXIT_PARTLY_FAILED if failed else EXIT_DONE
