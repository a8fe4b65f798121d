"""`pss-fast embed`"""

import argparse
import sys
from pathlib import Path
from typing import Any

from pss_fast.cli.console import (
    EXIT_DONE,
    EXIT_PARTLY_FAILED,
    counted,
    exit_code_of,
    print_json,
    progress_bar,
    say,
    show_log,
)
from pss_fast.cli.hints import with_hint
from pss_fast.cli.reports import report_problems
from pss_fast.cli.shared_options import (
    add_command,
    add_device_option,
    add_reading_options,
    add_workers_option,
)
from pss_fast.errors import InputError, OptionError, OutputError, PssFastError


def add_to(commands: Any) -> None:
    parser = add_command(commands, "embed", "write a vector for each page")
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a PDF, a TIFF or a folder of page images")
    help_text = "a folder, or a .npy file for one input; default: out"
    add("-o", "--output", type=Path, default=Path("out"), metavar="PATH", help=help_text)
    add("--force", action="store_true", help="replace earlier vectors of the same name")
    add("--json", action="store_true", help="describe each file on one line")
    add_reading_options(parser)
    add_device_option(parser)
    add_workers_option(parser)
    parser.set_defaults(run=run, device="auto")


def run(options: argparse.Namespace) -> int:
    from pss_fast.files.outputs import Inputs, check_free
    from pss_fast.splitting.model import DEFAULT_MODEL
    from pss_fast.splitting.output.stream_names import stream_names
    from pss_fast.splitting.splitter import embedder

    show_log()
    is_file = options.output.suffix.lower() == ".npy" and not options.output.is_dir()
    if is_file and len(options.inputs) > 1:
        raise OptionError(f"{options.output} holds the vectors of one input; name a folder")
    inputs = Inputs([Path(path) for path in options.inputs])
    errors: list[PssFastError] = []
    has_unreadable_page = False
    with embedder(options.model or DEFAULT_MODEL, options.device, options.workers) as splitter:
        names = stream_names(list(map(Path, options.inputs)), None)
        for source, name in zip(options.inputs, names, strict=True):
            path = options.output if is_file else options.output / f"{name}.npy"
            try:
                check_free(path, inputs, options.force)
                stream = splitter.open(source, options.password)
                with progress_bar(f"Reading {stream.name}", len(stream.pages)) as progress:
                    embedding = splitter.embed(stream, progress=progress)
                embedding.write(path, force=options.force)
            except (InputError, OutputError) as error:
                say(f"pss-fast: {source}: {with_hint(error, options)}")
                errors.append(error)
                continue
            has_unreadable_page |= bool(embedding.errors)
            _report(source, embedding.summary() | {"file": str(path)}, as_json=options.json)
    if len(errors) == len(options.inputs):
        return exit_code_of(errors)
    return EXIT_PARTLY_FAILED if errors or has_unreadable_page else EXIT_DONE


def _report(source: str, summary: dict[str, Any], *, as_json: bool) -> None:
    report_problems(source, summary)
    if as_json:
        print_json(summary)
        return
    shape = f"{counted(summary['page_count'], 'page')} of {summary['dimensions']} numbers"
    say(f"{summary['file']}  {shape}, on {summary['device']}", sys.stdout)
