"""`pss-fast review`"""

import argparse
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from pss_fast.cli.console import EXIT_DONE, say
from pss_fast.cli.shared_options import (
    add_command,
    add_password_option,
    add_source_option,
    add_workers_option,
)


def add_to(commands: Any) -> None:
    parser = add_command(commands, "review", "check and correct cuts in your browser")
    add = parser.add_argument
    add("path", type=Path, metavar="PATH", help="a manifest, or a folder of them")
    add(
        "--port",
        type=int,
        default=0,
        metavar="N",
        help="default: a usual one for PATH, if it is free",
    )
    add("--no-browser", action="store_true", help="only print the address")
    add_source_option(parser)
    add_password_option(parser)
    add_workers_option(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    import threading
    import webbrowser

    from pss_fast import ReviewServer
    from pss_fast.runtime.workers import default_workers

    settings = {name: getattr(options, name) for name in ("port", "source", "password", "workers")}
    if options.workers is None:
        settings["workers"] = default_workers()
    with ReviewServer(options.path, **settings) as server, suppress(KeyboardInterrupt):
        say(server.url, sys.stdout)
        say("Every change is saved at once. Ctrl-C stops.")
        if not options.no_browser:
            threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
        server.serve_forever()
    return EXIT_DONE
