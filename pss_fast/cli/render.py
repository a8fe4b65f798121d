"""`pss-fast render`"""

import argparse
from pathlib import Path
from typing import Any

from pss_fast.cli.console import (
    EXIT_DONE,
    EXIT_PARTLY_FAILED,
    EXIT_USAGE,
    counted,
    progress_bar,
    say,
)
from pss_fast.cli.hints import with_hint
from pss_fast.cli.shared_options import add_command, given


def add_to(commands: Any) -> None:
    summary = "make labelled screenshots from local HTML (extra `render`)"
    parser = add_command(commands, "render", summary)
    add = parser.add_argument
    add("source", metavar="PATH", help="a folder of HTML, or one page; the network is blocked")
    help_text = "for a screenshot and a LabelMe file of each page"
    add("-o", "--output", type=Path, required=True, metavar="DIR", help=help_text)
    add("--width", type=int, metavar="PX", help="of the window, in CSS pixels; default: 1280")
    add("--density", type=float, metavar="D", help="pixels for each CSS pixel; default: 1")
    add("--max-height", type=int, metavar="PX", help="in CSS pixels; default: 20000")
    add("--force", action="store_true", help="replace earlier results, but never corrected labels")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import render

    settings = given(options, ("width", "density", "max_height", "force"))
    with progress_bar("Rendering", 0) as progress:
        result = render(options.source, options.output, progress=progress, **settings)
    for name, error in result.failures.items():
        say(f"pss-fast: {name}: {with_hint(error, options)}")
    for warning in result.warnings:
        say(f"pss-fast: {warning}")
    if not result.files:
        return EXIT_USAGE
    summary = f"{counted(len(result.files), 'page')} in {options.output}"
    say(f"{summary}, {len(result.errors):,} failed" if result.errors else summary)
    return EXIT_PARTLY_FAILED if result.errors else EXIT_DONE
