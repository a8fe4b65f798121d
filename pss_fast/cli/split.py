"""`pss-fast split`"""

import argparse
import os
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from pss_fast.cli.console import (
    EXIT_DONE,
    EXIT_PARTLY_FAILED,
    counted,
    exit_code_of,
    progress_bar,
    say,
    show_log,
)
from pss_fast.cli.hints import with_hint
from pss_fast.cli.profile_options import add_profile_options, profile_of
from pss_fast.cli.reports import report
from pss_fast.cli.shared_options import add_command, add_join_option, add_splitter_options
from pss_fast.errors import InputError, OptionError, PssFastError, cause


def add_to(commands: Any) -> None:
    parser = add_command(commands, "split", "split scans into their documents")
    add = parser.add_argument
    add("inputs", nargs="*", metavar="INPUT", help="a PDF, a TIFF or a folder of page images")
    add("-o", "--output", type=Path, default=Path("out"), metavar="DIR", help="default: out")
    add("--force", action="store_true", help="replace an earlier split of the same name")
    add("--dry-run", action="store_true", help="write nothing")
    add("--json", action="store_true", help="print each manifest on one line")
    add_join_option(parser, "the inputs, or a folder's PDFs and images, are one stream")
    add_splitter_options(parser)
    add("--vectors", type=Path, metavar="NPY", help="your own row of numbers for each page")
    add(
        "--examples", type=Path, metavar="NPZ", help="`vectors` and `starts` to fit a classifier to"
    )
    add_profile_options(parser)
    add = parser.add_argument_group("many inputs").add_argument
    add("--list", metavar="FILE", help="more inputs, one to a line; - is standard input")
    add("--resume", action="store_true", help="pass over what is done; the default for a batch")
    add("--ray", nargs="?", const="local", metavar="ADDRESS", help="run on Ray (extra `ray`)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import split_batch

    show_log()
    options.inputs += _listed(options.list) if options.list else []
    if not options.inputs:
        raise OptionError("name a scan to split", hint="ray-last" if options.ray else None)
    profile = profile_of(options)
    is_batch = (len(options.inputs) > 1 or bool(options.list)) and not profile.join
    totals: Counter[str] = Counter()
    devices = set()
    errors: list[PssFastError] = []
    with ExitStack() as stack:
        outcomes = split_batch(
            options.inputs,
            None if options.dry_run else options.output,
            profile,
            resume=options.resume or (is_batch and not options.force),
            progress=stack.enter_context(progress_bar("Splitting", 0)),
            **{name: getattr(options, name) for name in ("force", "password", "workers", "ray")},
            **_own_arrays(options, is_joined=bool(profile.join)),
        )
        stack.enter_context(closing(outcomes))
        for source, manifest, error, was_done in outcomes:
            if manifest is None:
                assert error is not None
                say(f"pss-fast: {source}: {with_hint(error, options)}")
                errors.append(error)
                continue
            pages = manifest["pages"]
            totals.update(unreadable=sum(page["role"] == "unreadable" for page in pages))
            if options.json or not was_done:
                report(source, manifest, options.output, as_json=options.json)
            if was_done:
                totals["done before"] += 1
                continue
            devices.add(manifest["device"])
            doubts = sum(page["doubtful"] for page in pages)
            totals.update(pages=len(pages), documents=len(manifest["documents"]), doubtful=doubts)
    if not totals["pages"] and not totals["done before"]:
        return exit_code_of(errors)
    totals["failed"] = len(errors)
    say(_summary(totals, devices, options))
    return EXIT_PARTLY_FAILED if totals["failed"] or totals["unreadable"] else EXIT_DONE


def _listed(file: str) -> list[str]:
    """Reads the inputs that `--list` names, one to a line."""
    try:
        data = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    except OSError as error:
        raise InputError(f"{file}: {cause(error)}") from error
    if b"\0" in data:
        raise InputError(f"{file} is not text in UTF-8")
    lines = data.decode("utf-8-sig", "surrogateescape").replace("\r", "\n").split("\n")
    # Windows puts quotes around a copied path.
    return [line if os.path.lexists(line) else line.strip(' \t"') for line in lines if line.strip()]


def _own_arrays(options: argparse.Namespace, *, is_joined: bool) -> dict[str, Any]:
    """Loads the user's `--vectors` and `--examples`."""
    own: dict[str, Any] = {}
    if options.vectors:
        if len(options.inputs) > 1 and not is_joined:
            raise OptionError("--vectors describes one input; split the others separately")
        own["vectors"] = _load_arrays(options.vectors)[0]
    if options.examples:
        own["examples"] = _load_arrays(options.examples, "vectors", "starts")
    return own


def _load_arrays(path: Path, *names: str) -> list[Any]:
    """Loads the array in a .npy file, or the named ones in a .npz file. Nothing is unpickled."""
    import numpy as np

    try:
        if not names:
            return [np.lib.format.open_memmap(path, "r")]
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            return [arrays[name] for name in names]
    except Exception as error:  # NumPy lets through what zipfile and its parser raise.
        kind = f"a .npz file with {' and '.join(names)}" if names else "a .npy file of numbers"
        raise InputError(f"{path} cannot be read as {kind}: {cause(error)}") from error


def _summary(totals: Counter[str], devices: set[str], options: argparse.Namespace) -> str:
    rate = totals["pages"] / (time.perf_counter() - options.started)
    parts = [
        f"{counted(totals['documents'], 'document')} from {counted(totals['pages'], 'page')}",
        counted(totals["doubtful"], "doubtful cut"),
    ]
    if totals["unreadable"]:
        parts.append(counted(totals["unreadable"], "unreadable page"))
    if totals["failed"]:
        parts.append(counted(totals["failed"], "failed input"))
    if totals["done before"]:
        parts.append(f"{counted(totals['done before'], 'input')} done by an earlier run")
    if totals["pages"]:
        where = " and ".join(sorted(devices))
        parts.append(f"{rate:,.{0 if rate >= 10 else 1}f} pages per second on {where}")
    return ", ".join(parts) + ("; nothing written" if options.dry_run else "")
