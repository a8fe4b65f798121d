"""Finds the marks that operators put in the paper for a cut: separator sheets and barcodes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from pss_fast.errors import cause
from pss_fast.pages import Page, PageRef, Pixels
from pss_fast.pages.barcode_parts import find_code_parts
from pss_fast.pages.barcodes import Barcode, read_barcodes
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.pages.page import WHOLE
from pss_fast.pages.patch_bars import find_patch_t
from pss_fast.splitting.blanks import examine_empty_page, looks_black
from pss_fast.splitting.code_finder import MUCH_PRINT, CodeFinder, Detection, printed_share
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.separator_sheet import is_separator_sheet

BARCODE_DPI, _QUICK_DPI = 300, 200
_PATCH_TEXT, _PATCH_KINDS = "PATCHT", "Code39,QRCode,Code128"


class Mark(NamedTuple):
    """What was found on a page, besides its print, that bears on the cuts."""

    # A sticker is a separator's code on a page that might be a document, and so is kept.
    kind: Literal["separator", "sticker", "barcode", "unread", "show-through"]
    reason: str
    value: str | None = None


SHOW_THROUGH = Mark("show-through", "its faint marks may be print, so it is kept")


@dataclass(frozen=True)
class MarkReader:
    """Finds the marks that the rules ask for: first in thumbnails, then at a higher resolution."""

    rules: Rules
    finder: CodeFinder

    def detect(self, thumbnails: Sequence[Pixels]) -> list[Detection | None]:
        """Returns for each thumbnail where it may have a code, or None."""
        return self.finder.find(thumbnails)

    def read(
        self, ref: PageRef, page: Page, detection: Detection | None, *, magnify: bool
    ) -> Mark | None:
        """Returns the page's mark. Without `magnify`, a page that may have a code is "unread"."""
        may_be_black = (
            self.rules.black_separators and not page.lines and looks_black(page.thumbnail)
        )
        if may_be_black and magnify and examine_empty_page(ref) == "black":
            return Mark("separator", "black sheet")
        if detection is None and not self.rules.start_barcode:
            return None
        if not magnify:
            return Mark("unread", "the decoder crashed in the search for a barcode")
        try:
            if detection and not self.rules.start_barcode:
                return _find_mark(ref, detection, self.rules)
            return _find_mark(ref, _with_all_parts(detection, ref, page), self.rules)
        except Exception as error:  # Decoders raise all kinds of things on damaged data.
            return Mark("unread", f"cannot be searched for a barcode: {cause(error)}")


def _with_all_parts(detection: Detection | None, ref: PageRef, page: Page) -> Detection:
    """Adds all that could be a code to the parts to search. A label can escape the finder."""
    parts = [*(detection.windows if detection else ()), *find_code_parts(ref)]
    is_full = detection.has_much_print if detection else printed_share(page.thumbnail) >= MUCH_PRINT
    from_the_top = sorted(dict.fromkeys(parts), key=lambda part: (part == WHOLE, part.top))
    return Detection(from_the_top, is_full, is_likely=True)


def _find_mark(ref: PageRef, detection: Detection, rules: Rules) -> Mark | None:
    parts, has_much_print, is_likely = detection
    kinds = "" if rules.start_barcode or rules.separator_pattern else _PATCH_KINDS
    reason, codes = None, list[Barcode]()

    def is_wanted(code: Barcode) -> object:
        """A start barcode may lie beside another code, and take more tries than that one."""
        pattern = rules.start_barcode
        return not pattern or _match(pattern, code) or _separator_name(code, rules)

    for part in parts:
        if reason and not rules.start_barcode and (has_much_print or part == WHOLE):
            break
        picture = read_at_dpi(ref, BARCODE_DPI if is_likely else _QUICK_DPI, part)
        for code in read_barcodes(picture, kinds, try_hard=is_likely, is_wanted=is_wanted):
            if match := _match(rules.start_barcode, code):
                value = (match.re.groups and match[1]) or match[0]
                return Mark("barcode", f"barcode {match[0]}", value)
            if name := _separator_name(code, rules):
                share = code.corners / picture.shape[::-1] * np.subtract(part[2:], part[:2])
                reason, codes = name, [*codes, code._replace(corners=part[:2] + share)]
        if rules.separators and is_likely and not reason and find_patch_t(picture, BARCODE_DPI):
            reason = "Patch-T bars"
    if reason is None:
        return None
    if not has_much_print and (rules.printed_separators or is_separator_sheet(ref, codes)):
        return Mark("separator", reason)
    return Mark("sticker", f"{reason} on a page with other print, which is kept")


def _separator_name(code: Barcode, rules: Rules) -> str | None:
    if rules.separators and code.readings[0].upper() == _PATCH_TEXT:
        return "Patch-T barcode"
    match = _match(rules.separator_pattern, code)
    return f"separator barcode {match[0]}" if match else None


def _match(pattern: str | None, code: Barcode) -> re.Match[str] | None:
    matches = (re.fullmatch(pattern, text) for text in code.readings) if pattern else ()
    return next(filter(None, matches), None)
