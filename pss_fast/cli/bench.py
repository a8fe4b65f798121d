"""`pss-fast bench`"""

import argparse
import sys
from pathlib import Path
from typing import Any

from pss_fast.cli.console import EXIT_DONE, print_json, print_table, say, show_log
from pss_fast.cli.shared_options import add_command, add_device_option, add_reading_options, given
from pss_fast.errors import OptionError


def add_to(commands: Any) -> None:
    parser = add_command(commands, "bench", "measure speed and memory on this machine")
    add = parser.add_argument
    add("inputs", nargs="*", metavar="INPUT", help="your own scans; default: generated ones")
    add("-o", "--output", type=Path, default=Path("bench"), metavar="DIR", help="default: bench")
    add("--force", action="store_true", help="replace an earlier report")
    add("--json", action="store_true", help="print the report on one line, in place of the table")
    add("--pages", type=int, metavar="N", help="in each generated scan; default: 400")
    add("--runs", type=int, metavar="N", help="of the whole command; default: 3")
    add_reading_options(parser)
    add_device_option(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import benchmark
    from pss_fast.bench.report import HEADER, free_paths
    from pss_fast.files.outputs import Inputs

    show_log()
    if options.inputs and options.pages is not None:
        raise OptionError("--pages is for the generated scans; your own are measured whole")
    if any(options.output.resolve() == Path(path).resolve() for path in options.inputs):
        raise OptionError(f"{options.output} is an input; write the report elsewhere")
    free_paths(options.output, Inputs([Path(path) for path in options.inputs]), options.force)
    names = "pages", "runs", "model", "device", "password"
    report = benchmark(options.inputs, **given(options, names))
    paths = report.write(options.output, force=options.force)
    if options.json:
        print_json(report.as_json())
    else:
        say(report.title, sys.stdout)
        for section, rows in report.sections():
            say("", sys.stdout)
            print_table([[section, *HEADER[1:]], *rows])
    say(f"wrote {', '.join(map(str, paths))}")
    return EXIT_DONE
