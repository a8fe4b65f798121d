"""Defines the options that a job profile can hold too. One that is not given is None."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pss_fast.cli.shared_options import given
from pss_fast.service.choices import choice

if TYPE_CHECKING:
    from pss_fast import Profile

_SWITCH = argparse.BooleanOptionalAction


def add_profile_options(parser: argparse.ArgumentParser, *, of_files: bool = True) -> None:
    """Adds the options that decide the cuts and, with `of_files`, those for the documents."""
    add = parser.add_argument
    add("--profile", type=Path, metavar="TOML", help="a job profile; flags override it")
    add("--count", type=int, metavar="K", help="the number of documents in each input, if known")
    add("--sure", type=float, metavar="P", help="a decision less certain than this is doubtful")
    add("--timeout", type=float, metavar="S", help="for a decoder that hangs; default: 120")

    add = parser.add_argument_group("rules that override the model").add_argument
    add("--separators", action=_SWITCH, help="PATCHT barcodes and Patch-T bars; default: on")
    add("--patch-codes", metavar="LIST", help="more patch codes, from 1,2,3,4,6,T")
    add("--black-separators", action=_SWITCH, help="black sheets are separators too")
    add("--blank-separators", action=_SWITCH, help="so are blank sheets; see also --duplex")
    add("--colour-separators", action=_SWITCH, help="so are empty sheets of coloured paper")
    add("--separator-text", metavar="REGEX", help="so are sheets with only this text, in any case")
    add(
        "--printed-separators",
        action=_SWITCH,
        help="leave out a separator sheet that has other print too; no real page may have its code",
    )
    add("--separator-pattern", metavar="REGEX", help="the whole text of other separator barcodes")
    add("--only-separators", action=_SWITCH, help="cut only at separators and start barcodes")
    add("--start-barcode", metavar="REGEX", help="the whole text of a first page's barcode")
    add("--barcode-changes", action=_SWITCH, help="the same barcode again starts nothing")
    add("--fixed-pages", type=int, metavar="N", help="cut every N scanned pages")
    add("--min-pages", type=int, metavar="N", help="printed pages in a document")
    add("--max-pages", type=int, metavar="N", help="printed pages in a document")
    add("--blanks", type=choice, choices=("keep", "trim", "drop"), help="default: keep")
    add("--duplex", action=_SWITCH, help="never cut a front from its back")
    add(
        "--two-pass",
        type=choice,
        choices=("reversed", "in-order"),
        help="all fronts, then all backs",
    )
    if of_files:
        add_indexing_options(parser)
        add_layout_options(parser)


def add_indexing_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what is found out about each document").add_argument
    add("--classes", metavar="JSON", help="classify it by a file from teach")
    add("--templates", metavar="JSON", help="tag it by an index from group --save-templates")
    add(
        "--field",
        dest="fields",
        action="append",
        metavar="NAME=REGEX",
        help="take a value from its text; also NAME=@date, NAME=@barcode and NAME=@barcode:REGEX",
    )
    add("--date-order", type=choice, choices=("dmy", "mdy"), help="for dates that read both ways")
    add("--upright", action=_SWITCH, help="turn its pages the right way up, without loss")


def add_layout_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("files").add_argument
    add("--format", type=choice, choices=("pdf", "tiff"), help="tiff is for TIFF and image input")
    add(
        "--names",
        metavar="PATTERN",
        help="default: {source}-{number}; also {class}, {barcode}, fields, and / for folders",
    )
    add("--bookmarked", action=_SWITCH, help="one PDF, with a bookmark for each document")
    add("--index", action=_SWITCH, help="also write a CSV file")
    add("--searchable", action=_SWITCH, help="add a text layer by OCR (extra `searchable`)")
    add("--language", metavar="LANG", help="for --searchable, such as deu+eng; default: eng")
    add(
        "--metadata", action="append", metavar="KEY=VALUE", help="for each PDF, such as Author=Post"
    )


def given_settings(options: argparse.Namespace) -> dict[str, Any]:
    from pss_fast.service.profile import KEYS

    return given(options, KEYS)


def profile_of(options: argparse.Namespace) -> "Profile":
    """Returns the job profile of `--profile`, if any, with the given flags on top."""
    from pss_fast import Profile

    file, settings = getattr(options, "profile", None), given_settings(options)
    return Profile.load(file, **settings) if file else Profile.of(**settings)
