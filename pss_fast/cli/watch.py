"""`pss-fast watch`"""

import argparse
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pss_fast.cli.console import EXIT_DONE, EXIT_PARTLY_FAILED, counted, print_json, say, show_log
from pss_fast.cli.profile_options import add_profile_options, profile_of
from pss_fast.cli.reports import report_problems
from pss_fast.cli.shared_options import add_command, add_join_option, add_splitter_options

if TYPE_CHECKING:
    from pss_fast.service.watch.delivery import Event

_FORMAT = 1


def add_to(commands: Any) -> None:
    parser = add_command(commands, "watch", "split every scan that arrives in a folder")
    add = parser.add_argument
    add("inbox", type=Path, metavar="IN", help="the folder that scanners write to")
    add("-o", "--output", type=Path, default=Path("out"), metavar="OUT", help="default: out")
    add("--done", type=Path, metavar="DIR", help="for delivered scans; default: IN/done")
    add("--failed", type=Path, metavar="DIR", help="for refused scans; default: IN/failed")
    add("--hold", action="store_true", help="keep scans with doubtful cuts in IN/held for review")
    add(
        "--deliver-sure",
        action="store_true",
        help="with --hold: deliver its sure documents at once",
    )
    add("--learn", action="store_true", help="adapt the model to reviewed scans, if that is better")
    add(
        "--go-back", action="store_true", help="with --learn: first give up the newest learnt model"
    )
    add("--interval", type=float, default=1, metavar="S", help="between two polls; default: 1")
    add("--settle", type=float, default=5, metavar="S", help="without a change; default: 5")
    add("--patience", type=float, default=600, metavar="S", help="with half a file; default: 600")
    add("--once", action="store_true", help="stop when nothing is left to do")
    add("--json", action="store_true", help="print each event on one line")
    add_join_option(parser, "take each subfolder of IN as one stream")
    add_splitter_options(parser)
    add_profile_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import watch

    show_log()
    names = (
        "done",
        "failed",
        "hold",
        "deliver_sure",
        "learn",
        "go_back",
        "interval",
        "settle",
        "patience",
        "once",
    )
    settings = {name: getattr(options, name) for name in (*names, "password", "workers")}
    status = EXIT_DONE
    with closing(watch(options.inbox, options.output, profile_of(options), **settings)) as events:
        for event in events:
            _report(event, as_json=options.json)
            pages = event.manifest["pages"] if event.manifest else ()
            if event.reason or any(page["role"] == "unreadable" for page in pages):
                status = EXIT_PARTLY_FAILED
    return status


def _report(event: "Event", *, as_json: bool) -> None:
    detail = event.reason or "begun by an earlier run"
    if event.manifest:
        report_problems(event.source, event.manifest)
        doubts = sum(bool(page.get("doubtful")) for page in event.manifest["pages"])
        documents = counted(len(event.manifest["documents"]), "document")
        pages = counted(event.manifest["page_count"], "page")
        detail = f"{documents} from {pages}, {counted(doubts, 'doubtful cut')}"
    if as_json:
        print_json({"format": _FORMAT, **event._asdict()})
    else:
        say(f"{event.kind} {event.source}: {detail}", sys.stdout)
