"""Warns when coloured separator sheets are asked for in a scan that has no colour."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from pss_fast.errors import PssFastError
from pss_fast.pages import PageRef
from pss_fast.pages.paper_colour import has_colour
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.marks import Mark
from pss_fast.splitting.scoring import PageScore

_PAGES_OF_A_KIND = 4


def colour_warnings(
    refs: Sequence[PageRef],
    scores: Sequence[PageScore],
    marks: Mapping[int, Mark],
    workers: Workers,
) -> list[str]:
    """Looks for colour in a few blank and a few printed pages, unless a sheet has shown some."""
    if any(mark.kind == "colour" for mark in marks.values()):
        return []
    sample: list[PageRef] = []
    for role in ("blank", "content"):
        pages = [ref for ref, score in zip(refs, scores, strict=True) if score.role == role]
        sample += pages[:: len(pages) // _PAGES_OF_A_KIND + 1]
    with suppress(PssFastError):  # A page that fails now is no reason to refuse the stream.
        if sample and not workers.call(_any_has_colour, sample):
            return ["the scan seems to have no colour, so coloured sheets cannot be recognised"]
    return []


def _any_has_colour(refs: Sequence[PageRef]) -> bool:
    return any(map(has_colour, refs))
