"""`pss-fast serve`"""

import argparse
import os
import sys
from typing import TYPE_CHECKING, Any

from pss_fast.cli.console import EXIT_DONE, say, show_log
from pss_fast.cli.profile_options import add_profile_options, given_settings, profile_of
from pss_fast.cli.shared_options import add_command, add_join_option, add_splitter_options, given
from pss_fast.errors import OptionError

if TYPE_CHECKING:
    from pss_fast import Profile


def add_to(commands: Any) -> None:
    parser = add_command(commands, "serve", "split scans over HTTP (extra `serve`)")
    add, token = parser.add_argument, os.environ.get("PSS_FAST_TOKEN")
    add("--host", help="default: 127.0.0.1; any address but loopback needs a token")
    add("--port", type=int, metavar="N", help="default: 8000; 0 is any free port")
    add("--token", default=token, help="that clients must send; or set PSS_FAST_TOKEN")
    add(
        "--queue", type=int, metavar="N", help="requests in progress, beyond which 429; default: 64"
    )
    add("--max-mb", type=float, metavar="MB", help="of a body, beyond which 413; default: 4000")
    add(
        "--access-log",
        nargs="?",
        const="-",
        metavar="FILE",
        help="append a line of JSON for each request; without FILE, to standard output",
    )
    add(
        "--named-profile",
        action="append",
        default=[],
        metavar="NAME=TOML",
        help="a job profile that a request chooses with profile=NAME; flags override it",
    )
    add_join_option(parser, "the files of one upload are one stream")
    add_splitter_options(parser, more_workers=", and two more")
    add_profile_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import serve

    show_log("uvicorn")
    names = "host", "port", "token", "password", "workers", "queue", "max_mb"
    serve(
        profile_of(options),
        profiles=_named_profiles(options),
        access_log=sys.stdout if options.access_log == "-" else options.access_log,
        on_ready=lambda url: say(url, sys.stdout),
        **given(options, names),
    )
    return EXIT_DONE


def _named_profiles(options: argparse.Namespace) -> "dict[str, Profile]":
    from pss_fast import Profile
    from pss_fast.splitting.indexing.options import as_mapping

    files = as_mapping(options.named_profile, "profile", "NAME=TOML")
    if lacking := [name for name, file in files.items() if not file]:
        raise OptionError(f"profile {lacking[0]} needs a file after the =")
    return {name: Profile.load(file, **given_settings(options)) for name, file in files.items()}
