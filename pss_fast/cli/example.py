"""`pss-fast example`"""

import argparse
import json
from pathlib import Path
from typing import Any

from pss_fast.cli.console import EXIT_DONE, counted, say
from pss_fast.cli.shared_options import add_command
from pss_fast.errors import OptionError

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
    from pss_fast.files.outputs import Inputs, check_file, check_free, one_file

    if not 1 <= options.documents <= _MAX_DOCUMENTS:
        raise OptionError(f"--documents must be between 1 and {_MAX_DOCUMENTS}")
    check_file(options.file, (".pdf",), Inputs(), options.force)
    label_file = options.file.with_suffix(".json")
    check_free(label_file, Inputs(), options.force)

    scan, documents = example_stream(options.documents, options.seed)
    labels = {"format": 1, "documents": [{"pages": pages} for pages in documents]}
    for path, data in ((options.file, scan), (label_file, f"{json.dumps(labels)}\n".encode())):
        with one_file(path, Inputs(), options.force) as file:
            file.write(data)
    sizes = f"{counted(documents[-1][-1], 'page')}, {counted(len(documents), 'document')}"
    say(f"{options.file}: {sizes}, listed in {label_file}")
    return EXIT_DONE
