"""`pss-fast example`"""

import argparse
import json
import os
from pathlib import Path
from typing import Any

from pss_fast.cli.console import EXIT_DONE, counted, say
from pss_fast.cli.shared_options import add_command
from pss_fast.errors import OptionError, OutputError, cause

_MAX_DOCUMENTS = 1000


def add_to(commands: Any) -> None:
    parser = add_command(
        commands,
        "example",
        "generate a small scan to try, and a label file with its true documents",
    )
    parser.add_argument(
        "file", nargs="?", type=Path, default=Path("example.pdf"), help="default: example.pdf"
    )
    parser.add_argument("--documents", type=int, default=6, metavar="N", help="default: 6")
    parser.add_argument("--seed", type=int, default=0, help="another seed gives other documents")
    parser.add_argument("--force", action="store_true", help="replace existing files")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast.example import example_stream

    if not 1 <= options.documents <= _MAX_DOCUMENTS:
        raise OptionError(f"--documents must be between 1 and {_MAX_DOCUMENTS}")
    if options.file.suffix.lower() != ".pdf":
        raise OptionError(f"{options.file} must end in .pdf")
    label_file = options.file.with_suffix(".json")
    for path in (options.file, label_file):
        if os.path.lexists(path) and not options.force:
            raise OutputError(f"{path} exists; use --force to replace it")

    scan, documents = example_stream(options.documents, options.seed)
    labels = {"format": 1, "documents": [{"pages": pages} for pages in documents]}
    try:
        options.file.write_bytes(scan)
        label_file.write_text(json.dumps(labels) + "\n")
    except OSError as error:
        raise OutputError(f"cannot write {options.file}: {cause(error)}") from error
    sizes = f"{counted(documents[-1][-1], 'page')}, {counted(len(documents), 'document')}"
    say(f"{options.file}: {sizes}, listed in {label_file}")
    return EXIT_DONE
