"""`pss-fast export`"""

import argparse
from pathlib import Path
from typing import Any

from pss_fast.cli.console import EXIT_DONE, EXIT_PARTLY_FAILED, counted, say
from pss_fast.cli.profile_options import add_indexing_options, add_layout_options, given_settings
from pss_fast.cli.reports import report
from pss_fast.cli.shared_options import (
    add_command,
    add_device_option,
    add_password_option,
    add_source_option,
    add_workers_option,
)


def add_to(commands: Any) -> None:
    parser = add_command(commands, "export", "write the documents again from a corrected manifest")
    add = parser.add_argument
    add("manifest", type=Path, metavar="MANIFEST", help="the .json file that split wrote")
    add("-o", "--output", type=Path, metavar="DIR", help="default: the manifest's folder")
    add("--force", action="store_true", help="also replace files that the split did not write")
    add("--json", action="store_true", help="print the manifest on one line")
    add_source_option(parser)
    add_password_option(parser)
    add_device_option(parser)
    add_workers_option(parser)
    add_indexing_options(parser)
    add_layout_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import export_manifest

    names = "source", "password", "force", "workers"
    settings = given_settings(options) | {name: getattr(options, name) for name in names}
    manifest = export_manifest(options.manifest, options.output, **settings)
    folder = options.output or options.manifest.parent
    report(manifest["source"], manifest, folder, as_json=options.json)
    documents = counted(len(manifest["documents"]), "document")
    say(f"{documents} from {counted(manifest['page_count'], 'page')}")
    is_whole = all(page["role"] != "unreadable" for page in manifest["pages"])
    return EXIT_DONE if is_whole else EXIT_PARTLY_FAILED
