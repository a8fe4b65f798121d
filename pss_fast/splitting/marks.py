"""What operators put in the paper to mark a cut: separator sheets and barcodes."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from pss_fast.errors import cause
from pss_fast.pages import Page, PageRef
from pss_fast.pages.barcodes import read_barcodes
from pss_fast.pages.close_up import close_up
from pss_fast.pages.page import WHOLE
from pss_fast.pages.patch_bars import has_patch_t
from pss_fast.runtime.child import WorkerCrash
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.blanks import is_black_sheet, shows_writing
from pss_fast.splitting.code_finder import MUCH_PRINT, CodeFinder, Sighting, printed_share
from pss_fast.splitting.rules import Rules

_DPI, _GLANCE_DPI = 300, 200
_PATCH_TEXT, _PATCH_KINDS = "PATCHT", "Code39,QRCode,Code128"


class Mark(NamedTuple):
    # A sticker is a separator's code on a page that has too much print to be left out.
    kind: Literal["separator", "sticker", "barcode", "unread"]
    reason: str
    value: str | None = None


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
            if rules.separators and is_black_sheet(page.thumbnail):
                if not (page.lines or shows_writing(workers, ref, is_black=True)):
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
    parts, has_much_print, is_likely = sighting
    kinds = "" if rules.start_barcode or rules.separator_pattern else _PATCH_KINDS
    separator = None
    for part in parts:
        try:
            picture = close_up(ref, _DPI if is_likely else _GLANCE_DPI, part)
        except Exception as error:  # Decoders raise all kinds of things on damaged data.
            return Mark("unread", f"cannot be searched for a barcode: {cause(error)}")
        for text in map(str.strip, read_barcodes(picture, kinds, try_hard=is_likely)):
            if rules.start_barcode and (match := re.fullmatch(rules.start_barcode, text)):
                value = (match.re.groups and match[1]) or text
                return Mark("barcode", f"barcode {text}", value)
            if rules.separators and text.upper() == _PATCH_TEXT:
                separator = "Patch-T barcode"
            elif rules.separator_pattern and re.fullmatch(rules.separator_pattern, text):
                separator = f"separator barcode {text}"
        may_have_bars = rules.separators and is_likely and not (separator or has_much_print)
        if may_have_bars and has_patch_t(picture, _DPI):
            separator = "Patch-T bars"
        if separator and not rules.start_barcode:
            break
    if separator and has_much_print:
        return Mark("sticker", f"{separator} on a page with other print, which is kept")
    return Mark("separator", separator) if separator else None
