"""`pss-fast explain`"""

import argparse
import sys
from pathlib import Path
from typing import Any

from pss_fast.cli.console import EXIT_DONE, say
from pss_fast.cli.shared_options import add_command, add_reading_options
from pss_fast.errors import OutputError, naming


def add_to(commands: Any) -> None:
    parser = add_command(
        commands, "explain", "draw what drove a page's start score (Grad-CAM; extra `train`)"
    )
    add = parser.add_argument
    add("input", metavar="INPUT", help="a PDF, a TIFF or a folder of page images")
    add("pages", nargs="+", type=int, metavar="PAGE", help="counted from 1")
    add("-o", "--output", type=Path, default=Path("out"), metavar="DIR", help="default: out")
    add("--force", action="store_true", help="replace earlier pictures of the same name")
    add_reading_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import explain
    from pss_fast.files.outputs import Inputs, check_free, one_file
    from pss_fast.pages import open_stream
    from pss_fast.splitting.model import DEFAULT_MODEL

    model = options.model or DEFAULT_MODEL
    with naming(options.input):
        stream = open_stream(options.input, options.password)
    paths = {
        page: options.output / f"{stream.stem}-page{page}.gradcam.png" for page in options.pages
    }
    if stream.path and options.output.resolve() == stream.path.resolve():
        raise OutputError("the pictures would become pages of the input; choose another folder")
    inputs = Inputs([Path(options.input)])
    for path in paths.values():
        check_free(path, inputs, options.force)
    for path, result in zip(paths.values(), explain(stream, paths, model), strict=True):
        with one_file(path, inputs, options.force) as file:
            result.picture.save(file, "PNG")
        say(f"{path}  {result.caption}", sys.stdout)
    return EXIT_DONE
