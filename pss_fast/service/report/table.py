"""Words counts as a table for people, for the terminal and for the HTML page."""

import math
from collections.abc import Iterable

from pss_fast.service.report.counts import Counts

HEADINGS = [
    "Scans",
    "Pages",
    "Documents",
    "Scans needing no review",
    "Documents needing no review",
    "Doubts",
    "Cuts added",
    "Cuts removed",
]


def cells(counts: Counts) -> list[str]:
    """Returns the text under each of the headings."""
    amounts = counts.scans, counts.pages, counts.documents
    shares = counts.share_of_scans_without_review, counts.share_of_documents_without_review
    changes = counts.doubts, counts.cuts_added, counts.cuts_removed
    return [*(f"{n:,}" for n in amounts), *map(percent, shares), *(f"{n:,}" for n in changes)]


def table(title: str, rows: Iterable[tuple[object, Counts]]) -> list[list[str]]:
    return [[title, *HEADINGS], *([str(name), *cells(counts)] for name, counts in rows)]


def percent(share: float | None) -> str:
    """Formats a share, rounded down so that 100% means all."""
    return "-" if share is None else f"{math.floor(round(share * 1000, 6)) / 10:.1f}%"
