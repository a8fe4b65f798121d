"""`pss-fast shred`"""

import argparse
from pathlib import Path
from typing import Any

from pss_fast.cli.console import EXIT_DONE, counted, say
from pss_fast.cli.shared_options import add_command, add_password_option, given

_DAMAGE = {
    "bow": ("MM", "of a strip, sideways; default: 1.7"),
    "skew": ("DEGREES", "of a page as it goes in; default: 1"),
    "offset": ("MM", "of a strip, up or down; default: 1"),
    "ragged": ("MM", "by which a cut strays; default: 0.3"),
    "lost": ("MM", "paper that each edge loses; default: 0.2"),
}


def add_to(commands: Any) -> None:
    parser = add_command(commands, "shred", "simulate a shredder, to try or to measure unshred")
    add = parser.add_argument
    help_text = "a PDF, a TIFF, an image, or a .txt file to typeset; none is changed"
    add("inputs", nargs="+", type=Path, metavar="INPUT", help=help_text)
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    add("--width", type=float, metavar="MM", help="of a strip; default: 3")
    add("--pages", type=int, metavar="N", help="stop after so many")
    add("--upside-down", type=float, metavar="SHARE", help="of the strips; default: 0")
    add("--missing", type=float, metavar="SHARE", help="of the strips; default: 0")
    add("--font", help="a file, for texts; default: Song for Chinese, and else one like Times")
    add("--seed", type=int, help="default: 0")
    add_password_option(parser)
    add = parser.add_argument_group("damage, each at most").add_argument
    for name, (unit, help_text) in _DAMAGE.items():
        add(f"--{name}", type=float, metavar=unit, help=help_text)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from pss_fast import Damage, shred
    from pss_fast.shreds.simulate.piles import TRUTH, prepare_folder

    prepare_folder(options.output)
    names = "width", "pages", "upside_down", "missing", "font", "seed", "password"
    shredded = shred(
        options.inputs, damage=Damage(**given(options, _DAMAGE)), **given(options, names)
    )
    shredded.write(options.output)
    sizes = f"{counted(len(shredded.strips), 'strip')} of {counted(len(shredded.pages), 'page')}"
    say(f"{options.output}: {sizes}, in order in {options.output / TRUTH}")
    return EXIT_DONE
