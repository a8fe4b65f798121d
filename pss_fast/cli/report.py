"""`pss-fast report`"""

import argparse
from datetime import date
from pathlib import Path
from typing import Any

from pss_fast.cli.console import EXIT_DONE, EXIT_PARTLY_FAILED, print_json, print_table, say
from pss_fast.cli.shared_options import add_command


def add_to(commands: Any) -> None:
    parser = add_command(commands, "report", "count pages, documents and corrections by day")
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="DIR", help="with manifests, at any depth")
    add("--since", type=_day, metavar="DAY", help="the first day to count, such as 2027-01-01")
    add("--until", type=_day, metavar="DAY", help="the last day to count")
    add("--json", action="store_true", help="print the total and the days on one line")
    add("--csv", type=Path, metavar="FILE", help="also write a row for each day")
    add("--html", type=Path, metavar="FILE", help="also write a page with charts")
    add("--force", action="store_true", help="replace those files")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import report
    from pss_fast.files.outputs import Inputs, check_file
    from pss_fast.service.report.account import CSV_SUFFIXES, HTML_SUFFIXES
    from pss_fast.service.report.table import table

    for path, suffixes in (options.csv, CSV_SUFFIXES), (options.html, HTML_SUFFIXES):
        if path:
            check_file(path, suffixes, Inputs(), options.force)
    account = report(options.folders, since=options.since, until=options.until)
    for problem in account.problems:
        say(f"pss-fast: skipped {problem}")
    if options.csv:
        account.write_csv(options.csv, force=options.force)
    if options.html:
        account.write_html(options.html, force=options.force)
    if options.json:
        print_json(account.as_json())
    else:
        print_table(table("Day", [*account.days.items(), ("Total", account.total)]))
    if not account.days:
        say("pss-fast: found no scan to count")
    return EXIT_PARTLY_FAILED if account.problems else EXIT_DONE


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text} is not a day such as 2027-01-31") from None
