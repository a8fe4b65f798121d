"""`pss-fast group`: groups documents by template or by type."""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pss_fast.cli.console import (
    EXIT_DONE,
    EXIT_PARTLY_FAILED,
    EXIT_USAGE,
    counted,
    progress_bar,
    say,
    show_log,
)
from pss_fast.cli.group_options import (
    LEVELS,
    add_paper_options,
    add_timeout_option,
    add_words_options,
    grouper_of,
    report_problems,
)
from pss_fast.cli.shared_options import (
    add_command,
    add_device_option,
    add_reading_options,
    add_workers_option,
    given,
)
from pss_fast.errors import OptionError

if TYPE_CHECKING:
    from pss_fast import Grouping


def add_to(commands: Any) -> None:
    parser = add_command(commands, "group", "group documents by template or by type")
    add = parser.add_argument
    add("inputs", nargs="+", metavar="PATH", help="a file, which is one document, or a folder")
    add("--level", choices=LEVELS, help="default: template")
    add("--count", type=int, metavar="K", help="the number of groups, if known")
    add("--templates", type=Path, metavar="JSON", help="assign the documents to this saved index")
    add("--classes", type=Path, metavar="JSON", help="assign them to the classes from teach")
    add_words_options(parser)
    add_reading_options(parser)
    add_device_option(parser)
    add_workers_option(parser)
    add_timeout_option(parser)
    add = parser.add_argument_group("outputs").add_argument
    add("--json", action="store_true", help="print the result as one line of JSON")
    add("-o", "--output", type=Path, metavar="FILE", help="write it to a .json or .csv file")
    add("--report", type=Path, metavar="HTML", help="write a map and contact sheets")
    add("--copy-to", type=Path, metavar="DIR", help="copy the files into a folder for each group")
    add("--save-templates", type=Path, metavar="JSON", help="save the groups as a template index")
    add("--force", action="store_true", help="replace earlier files of these names")
    add_paper_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    show_log()
    _check_outputs(options)
    names = "level", "count", "templates", "classes", "algorithm", "eps", "password"
    with grouper_of(options) as grouper:
        with progress_bar("Reading", 0, "documents") as progress:
            grouping = grouper.group(options.inputs, progress=progress, **given(options, names))
        report_problems(grouping.items, grouping.warnings, options)
        _print(grouping, as_json=options.json)
        if all(item.error for item in grouping.items):
            missing = "readable document" if grouping.items else "document"
            say(f"pss-fast: there is no {missing} to group")
            return EXIT_USAGE
        if options.output:
            grouping.write(options.output, force=options.force)
        if options.report:
            grouping.write_report(options.report, force=options.force)
        if options.copy_to:
            grouping.copy_to(options.copy_to)
        if options.save_templates:
            grouping.template_index().save(options.save_templates, force=options.force)
    say(_summary(grouping))
    return EXIT_PARTLY_FAILED if any(item.error for item in grouping.items) else EXIT_DONE


def _check_outputs(options: argparse.Namespace) -> None:
    """Refuses outputs that cannot be written, before the slow part."""
    from pss_fast.files.outputs import Inputs, check_empty, check_file
    from pss_fast.grouping.index import TemplateIndex

    if options.save_templates and options.encoder:
        raise OptionError("a template index is made with the bundled model, not with an encoder")
    inputs = [Path(path) for path in options.inputs]
    index = [path for path in (options.templates, options.classes) if path]
    if options.save_templates and any(TemplateIndex.load(path).holds_classes for path in index):
        raise OptionError("classes cannot be saved with new groups; add examples and teach again")
    outputs = (
        (options.output, (".json", ".csv"), inputs + index),
        (options.report, (".html", ".htm"), inputs + index),
        (options.save_templates, (".json",), inputs),
    )
    for path, suffixes, protected in outputs:
        if path:
            check_file(path, suffixes, Inputs(protected), options.force)
    if options.copy_to:
        check_empty(options.copy_to)
        for path in inputs:
            if Path(os.path.realpath(options.copy_to)).is_relative_to(os.path.realpath(path)):
                raise OptionError(
                    f"{options.copy_to} lies in the input {path}, which would then hold each file "
                    "twice; choose a folder outside it"
                )
    files = [Path(os.path.realpath(path)) for path, _, _ in outputs if path]
    if len(set(files)) < len(files):
        raise OptionError("two outputs have the same name")
    if options.copy_to and any(f.is_relative_to(os.path.realpath(options.copy_to)) for f in files):
        raise OptionError(f"{options.copy_to} is for the copies alone; write the others beside it")


def _print(grouping: "Grouping", *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(grouping.as_json()), flush=True)
        return
    titles = {group.number: group.title for group in grouping.groups}
    for item in sorted(grouping.items, key=lambda item: (item.group is None, item.group)):
        if item.group is not None:
            say(f"{titles[item.group]}  {item.file}", sys.stdout)
        elif not item.error:
            title = "blank" if item.blank else "unseen" if item.unseen else "ungrouped"
            why = f"  ({item.reason})" if item.reason and not item.unseen else ""
            say(f"{title}  {item.file}{why}", sys.stdout)
    if grouping.drift:
        for finding in grouping.drift.findings or ["none"]:
            say(f"drift: {finding}")


def _summary(grouping: "Grouping") -> str:
    items = grouping.items
    counts = {
        "ungrouped": sum(item.group is None and not item.error for item in items),
        "unseen": sum(bool(item.unseen) for item in items),
        "unreadable": sum(bool(item.error) for item in items),
    }
    whole = f"{counted(len(grouping.groups), 'group')} by {grouping.level}"
    parts = (f"{count:,} {name}" for name, count in counts.items() if count)
    return ", ".join([f"{whole} from {counted(len(items), 'file')}", *parts])
