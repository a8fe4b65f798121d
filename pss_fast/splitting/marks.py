"""Finds the marks that operators put in the paper for a cut: separator sheets and barcodes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from pss_fast.errors import ModelError, cause
from pss_fast.pages import Page, PageRef, Pixels
from pss_fast.pages.barcode_parts import find_code_parts
from pss_fast.pages.barcodes import Barcode, read_barcodes
from pss_fast.pages.ink import DPI
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.pages.page import WHOLE
from pss_fast.pages.patch_bars import find_patches, may_have_patch
from pss_fast.reading.recogniser import Recogniser
from pss_fast.splitting.blanks import EmptyPage, examine_empty_page, looks_black
from pss_fast.splitting.code_finder import MUCH_PRINT, CodeFinder, Detection, printed_share
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.separator_sheet import is_separator_sheet, share_printed_beside
from pss_fast.splitting.word_sheet import find_word

BARCODE_DPI, _QUICK_DPI = 300, 200
_PATCH_TEXT, _PATCH_KINDS = "PATCHT", "Code39,QRCode,Code128"


class Mark(NamedTuple):
    """What was found on a page, besides its print, that bears on the cuts."""

    # A sticker is a separator's code or text on a page that might be a document, and so is kept.
    kind: Literal["separator", "sticker", "barcode", "unread", "show-through", "colour"]
    reason: str
    value: str | None = None

    @property
    def is_of_blank_page(self) -> bool:
        """Whether it only describes a blank page, whose sheet may yet be a separator."""
        return self.kind in ("show-through", "colour")


SHOW_THROUGH = Mark("show-through", "its faint marks may be print, so it is kept")
COLOURED = Mark("colour", "coloured sheet")
TINTED = Mark("colour", "its paper may be only yellowed or tinted, so it is kept")
_FAINT_ON_COLOUR = Mark("show-through", "coloured paper with faint marks, so it is kept")


def blank_mark(page: EmptyPage) -> Mark | None:
    """Returns the mark of a blank page that has been examined."""
    if page.finding == "show-through":
        return SHOW_THROUGH if page.tone == "plain" else _FAINT_ON_COLOUR
    return {"coloured": COLOURED, "tinted": TINTED}.get(page.tone)


@dataclass(frozen=True)
class MarkReader:
    """Finds the marks that the rules ask for: first in thumbnails, then at a higher resolution."""

    rules: Rules
    finder: CodeFinder
    recogniser: Recogniser | None = None  # for `separator_text`

    def detect(self, thumbnails: Sequence[Pixels]) -> list[Detection | None]:
        """Returns for each thumbnail where it may have a code, or None."""
        return (
            self.finder.find(thumbnails) if self.rules.reads_barcodes else [None] * len(thumbnails)
        )

    def read(
        self, ref: PageRef, page: Page, detection: Detection | None, *, magnify: bool
    ) -> Mark | None:
        """Returns the page's mark. Without `magnify`, a page that may have a code is "unread"."""
        may_be_black = (
            self.rules.black_separators and not page.lines and looks_black(page.thumbnail)
        )
        if may_be_black and magnify and examine_empty_page(ref).finding == "black":
            return Mark("separator", "black sheet")
        may_have_bars = bool(self.rules.patch_names) and may_have_patch(page.thumbnail)
        if detection is None and not self.rules.start_barcode and not may_have_bars:
            return None
        if not magnify:
            return Mark("unread", "the decoder crashed in the search for a barcode")
        try:
            if self.rules.start_barcode:
                detection = _with_all_parts(detection, ref, page)
            mark = detection and _find_mark(ref, detection, self.rules)
            if may_have_bars and (mark is None or mark.kind == "sticker"):
                return _find_listed_patch(ref, self.rules) or mark
            return mark
        except Exception as error:  # Decoders raise all kinds of things on damaged data.
            return Mark("unread", f"cannot be searched for a barcode: {cause(error)}")

    def read_word(self, ref: PageRef, page: Page, *, magnify: bool) -> Mark | None:
        """Returns the mark of a printed page that has the separator's text."""
        if not (self.rules.separator_text and self.recogniser):
            return None
        if not magnify:
            return Mark("unread", "the decoder crashed in the search for the separator's text")
        try:
            found = find_word(ref, page, self.rules.separator_text, self.recogniser)
        except ModelError:
            raise
        except Exception as error:  # Decoders raise all kinds of things on damaged data.
            return Mark("unread", f"cannot be searched for the separator's text: {cause(error)}")
        if found is None:
            return None
        if found.is_alone or (found.is_heading and self.rules.printed_separators):
            return Mark("separator", f'separator text "{found.text}"')
        return Mark(
            "sticker", f'has "{found.text}", but not just the separator text, so it is kept'
        )


def _find_listed_patch(ref: PageRef, rules: Rules) -> Mark | None:
    """Searches the whole page for the rules' patch codes, since the finder knows only Patch T."""
    grey = read_at_dpi(ref, DPI)
    if not (patches := find_patches(grey, DPI, rules.patch_names)):
        return None
    has_much_print = share_printed_beside(grey, patches) >= MUCH_PRINT
    return _sheet_or_sticker(ref, f"Patch-{patches[0].name} bars", [], has_much_print, rules)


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
        if (
            rules.separators
            and is_likely
            and not reason
            and find_patches(picture, BARCODE_DPI, "T")
        ):
            reason = "Patch-T bars"
    return _sheet_or_sticker(ref, reason, codes, has_much_print, rules) if reason else None


def _sheet_or_sticker(
    ref: PageRef, reason: str, codes: list[Barcode], has_much_print: bool, rules: Rules
) -> Mark:
    if not has_much_print and (rules.printed_separators or is_separator_sheet(ref, codes, rules)):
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
