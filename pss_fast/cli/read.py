"""`pss-fast read`"""

import argparse
import sys
from typing import TYPE_CHECKING, Any

from pss_fast.cli.console import (
    EXIT_DONE,
    EXIT_PARTLY_FAILED,
    exit_code_of,
    print_json,
    progress_bar,
    say,
    show_log,
)
from pss_fast.cli.hints import with_hint
from pss_fast.cli.shared_options import (
    add_command,
    add_device_option,
    add_reading_options,
    add_workers_option,
    given,
)
from pss_fast.errors import InputError, PssFastError

if TYPE_CHECKING:
    from pss_fast import Transcript


def add_to(commands: Any) -> None:
    parser = add_command(commands, "read", "print the text of scanned pages")
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a PDF, a TIFF, an image or a folder of images")
    add("--json", action="store_true", help="print each input's lines and boxes on one line")
    add_reading_options(parser)
    add_device_option(parser)
    add_workers_option(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import Reader

    show_log()
    errors: list[PssFastError] = []
    has_unreadable_page = False
    with Reader(**given(options, ("model", "device")), workers=options.workers) as reader:
        for source in options.inputs:
            try:
                with progress_bar(f"Reading {source}", 0) as progress:
                    transcript = reader.read(source, password=options.password, progress=progress)
            except InputError as error:
                say(f"pss-fast: {source}: {with_hint(error, options)}")
                errors.append(error)
                continue
            unreadable = [
                f"page {p.page} is unreadable: {p.error}" for p in transcript.pages if p.error
            ]
            for problem in (*transcript.warnings, *unreadable):
                say(f"pss-fast: {source}: {problem}")
            has_unreadable_page |= bool(unreadable)
            if options.json:
                print_json(transcript.as_json())
            else:
                _print_text(transcript)
    if len(errors) == len(options.inputs):
        return exit_code_of(errors)
    return EXIT_PARTLY_FAILED if errors or has_unreadable_page else EXIT_DONE


def _print_text(transcript: "Transcript") -> None:
    for page in transcript.pages:
        say(f"--- {transcript.source}, page {page.page} ---", sys.stdout)
        for line in page.lines:
            say(line.text, sys.stdout)
