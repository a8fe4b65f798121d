"""`pss-fast templates`: lists, names and removes the groups of a template index."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from pss_fast.cli.console import EXIT_DONE, counted, say
from pss_fast.cli.shared_options import add_command
from pss_fast.errors import OptionError


def add_to(commands: Any) -> None:
    parser = add_command(
        commands, "templates", "list, name and remove the groups of a template index"
    )
    add = parser.add_argument
    add(
        "index",
        type=Path,
        metavar="INDEX",
        help="the file from group --save-templates, or from teach",
    )
    help_text = "give group N this name, and save the index; may be repeated"
    add("--name", nargs=2, action="append", default=[], metavar=("N", "NAME"), help=help_text)
    add("--remove", action="append", default=[], metavar="N", help="take group N out of it")
    add("--json", action="store_true", help="print the list as one line of JSON")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast.grouping.index import FORMAT, TemplateIndex

    index = TemplateIndex.load(options.index)
    for group, name in options.name:
        index = index.named(_number(group), name)
    for group in options.remove:
        index = index.without(_number(group))
    if options.name or options.remove:
        index.save(options.index.resolve(), force=True)
    if options.json:
        keys = "group", "name", "size", "examples"
        listed = [{key: getattr(template, key) for key in keys} for template in index.templates]
        print(json.dumps({"format": FORMAT, "level": index.level, "templates": listed}))
        return EXIT_DONE
    for template in index.templates:
        examples = f"{counted(template.size, 'document')}, such as {', '.join(template.examples)}"
        say(f"{template.group}  {template.name or '(no name)'}  {examples}", sys.stdout)
    say(f"{counted(len(index.templates), 'group')} by {index.level}")
    return EXIT_DONE


def _number(group: str) -> int:
    number = group.removeprefix("new-").removeprefix("group-")
    if not (number.isdecimal() and len(number) < 12):
        raise OptionError(f"expected the number of a group, not {group!r}")
    return int(number)
