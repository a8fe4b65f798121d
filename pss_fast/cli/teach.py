"""`pss-fast teach`: learns classes from folders of examples."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pss_fast.cli.console import (
    EXIT_DONE,
    EXIT_PARTLY_FAILED,
    counted,
    print_json,
    print_table,
    progress_bar,
    say,
    show_log,
)
from pss_fast.cli.group_options import (
    add_timeout_option,
    add_words_options,
    grouper_of,
    report_problems,
)
from pss_fast.cli.shared_options import (
    add_command,
    add_device_option,
    add_password_option,
    add_workers_option,
)

if TYPE_CHECKING:
    from pss_fast import Teaching

_FORMAT = 1


def add_to(commands: Any) -> None:
    parser = add_command(commands, "teach", "learn classes of documents from a few examples")
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="each subfolder holds examples of one class")
    help_text = "the file to write, for --classes"
    add("-o", "--output", type=Path, required=True, metavar="JSON", help=help_text)
    add("--force", action="store_true", help="replace an earlier file of that name")
    add("--json", action="store_true", help="print the classes and examples as one line of JSON")
    add_words_options(parser)
    add_password_option(parser)
    add_device_option(parser)
    add_workers_option(parser)
    add_timeout_option(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast.files.outputs import Inputs, check_file

    show_log()
    check_file(options.output, (".json",), Inputs(), options.force)
    with grouper_of(options) as grouper, progress_bar("Reading", 0, "examples") as progress:
        teaching = grouper.teach(options.folder, password=options.password, progress=progress)
    report_problems(teaching.examples, teaching.warnings, options)
    teaching.save(options.output, force=options.force)
    if options.json:
        print_json(_as_json(teaching))
    else:
        _print_classes(teaching)
    count, examples = len(teaching.classes), counted(sum(teaching.classes.values()), "example")
    say(f"{count:,} {'class' if count == 1 else 'classes'} from {examples}, in {options.output}")
    return EXIT_PARTLY_FAILED if any(e.error for e in teaching.examples) else EXIT_DONE


def _print_classes(teaching: "Teaching") -> None:
    rows = [["Class", "Examples", "Recognised from the others"]]
    for name, size in teaching.classes.items():
        checks = [e.check.name == name for e in teaching.examples if e.name == name and e.check]
        rows.append([name, f"{size:,}", f"{sum(checks):,}" if checks else "-"])
    print_table(rows)


def _as_json(teaching: "Teaching") -> dict[str, Any]:
    classes = [{"name": name, "size": size} for name, size in teaching.classes.items()]
    examples = [
        {
            "file": file,
            "class": name,
            "check": check and check._asdict(),
            "blank": blank,
            "error": error,
        }
        for file, name, check, blank, error, _ in teaching.examples
    ]
    return {
        "format": _FORMAT,
        "classes": classes,
        "examples": examples,
        "warnings": teaching.warnings,
    }
