"""Decides which blank or coloured sheets are separators. That takes both sides of a sheet."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pss_fast.splitting.marks import COLOURED, SHOW_THROUGH, Mark
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.scoring import PageScore


class EmptySheet(NamedTuple):
    """A sheet that is a separator, or may be one."""

    pages: range
    is_separator: bool
    reason: str


def judge_sheet(
    page: int, scores: Sequence[PageScore], marks: Mapping[int, Mark], rules: Rules
) -> EmptySheet | None:
    """Judges the sheet that this page is a side of. None if it is surely no empty separator."""
    if not (rules.blank_separators or rules.colour_separators):
        return None
    pages = range(page & ~1, (page | 1) + 1) if rules.has_backs else range(page, page + 1)
    found = [marks[side] for side in pages if side in marks]
    if pages[-1] >= len(scores) or any(mark.kind == "separator" for mark in found):
        return None
    if any(scores[side].role != "blank" for side in pages):
        # As the back of a printed page, coloured paper is nothing unusual.
        if marks.get(pages[0]) == COLOURED:
            return EmptySheet(pages, False, "coloured paper with print on its back, so it is kept")
        return None
    if not rules.blank_separators and all(mark == SHOW_THROUGH for mark in found):
        return None  # white paper
    if faint := [mark for mark in found if mark.kind == "show-through"]:
        return EmptySheet(pages, False, faint[0].reason)
    if COLOURED in found:
        return EmptySheet(pages, True, COLOURED.reason)
    if rules.blank_separators:
        return EmptySheet(pages, True, "blank sheet")
    return EmptySheet(pages, False, found[0].reason)
