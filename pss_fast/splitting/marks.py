"""What operators put in the paper to mark a cut: separator sheets and barcodes."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from pss_fast.errors import cause
from pss_fast.pages import Page, PageRef
from pss_fast.pages.barcodes import Barcode, read_barcodes
from pss_fast.pages.close_up import close_up
from pss_fast.pages.page import WHOLE
from pss_fast.pages.patch_bars import find_patch_t
from pss_fast.runtime.child import WorkerCrash
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.blanks import looks_black, surface_of
from pss_fast.splitting.code_finder import MUCH_PRINT, CodeFinder, Sighting, printed_share
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.separator_sheet import is_separator_sheet

_DPI, _GLANCE_DPI = 300, 200
_PATCH_TEXT, _PATCH_KINDS = "PATCHT", "Code39,QRCode,Code128"


class Mark(NamedTuple):
    # A sticker is a separator's code on a page that might be a document, and so is kept.
    kind: Literal["separator", "sticker", "barcode", "unread", "show-through"]
    reason: str
    value: str | None = None


SHOW_THROUGH = Mark("show-through", "its faint marks may be print, so it is kept")


class MarkReader:
    def __init__(self, rules: Rules, finder: CodeFinder) -> None:
        self._rules, self._finder = rules, finder

    def read(
        self, refs: Sequence[PageRef], pages: Sequence[Page], workers: Workers
    ) -> Iterator[tuple[int, Mark]]:
        """The pages that have a mark, by their place in the batch."""
        rules, found = self._rules, self._finder.find([page.thumbnail for page in pages])
        for index, (ref, page, sighting) in enumerate(zip(refs, pages, found, strict=True)):
            if page.error is not None:
                continue
            may_be_black = rules.black_separators and not page.lines and looks_black(page.thumbnail)
            if may_be_black and surface_of(workers, ref) == "black":
                yield index, Mark("separator", "black sheet")
            elif sighting := _everywhere(sighting, page) if rules.start_barcode else sighting:
                try:
                    mark = workers.call_again_if_killed(_look, ref, sighting, rules)
                except WorkerCrash:
                    mark = Mark("unread", "the decoder crashed in the search for a barcode")
                if mark:
                    yield index, mark


def _everywhere(sighting: Sighting | None, page: Page) -> Sighting:
    """A label can be too small for the finder."""
    parts = [part for part in sighting.windows if part != WHOLE] if sighting else []
    is_full = sighting.has_much_print if sighting else printed_share(page.thumbnail) >= MUCH_PRINT
    return Sighting([*parts, WHOLE], is_full, is_likely=True)


def _look(ref: PageRef, sighting: Sighting, rules: Rules) -> Mark | None:
    try:
        return _find_mark(ref, sighting, rules)
    except Exception as error:  # Decoders raise all kinds of things on damaged data.
        return Mark("unread", f"cannot be searched for a barcode: {cause(error)}")


def _find_mark(ref: PageRef, sighting: Sighting, rules: Rules) -> Mark | None:
    parts, has_much_print, is_likely = sighting
    kinds = "" if rules.start_barcode or rules.separator_pattern else _PATCH_KINDS
    reason, codes = None, list[Barcode]()
    for part in parts:
        if reason and not rules.start_barcode and (has_much_print or part == WHOLE):
            break
        picture = close_up(ref, _DPI if is_likely else _GLANCE_DPI, part)
        for code in read_barcodes(picture, kinds, try_hard=is_likely):
            if match := _match(rules.start_barcode, code):
                value = (match.re.groups and match[1]) or match[0]
                return Mark("barcode", f"barcode {match[0]}", value)
            if name := _separator_name(code, rules):
                share = code.corners / picture.shape[::-1] * np.subtract(part[2:], part[:2])
                reason, codes = name, [*codes, code._replace(corners=part[:2] + share)]
        if rules.separators and is_likely and not reason and find_patch_t(picture, _DPI):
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
