"""What is known about a page before it is scored. It has no picture, so it is cheap to send."""

from itertools import pairwise
from typing import Literal, NamedTuple

from pss_fast.manifest import Role
from pss_fast.splitting.cues import TextEvidence, text_evidence
from pss_fast.splitting.marks import Mark
from pss_fast.splitting.model import Floats
from pss_fast.splitting.page_text import PageText
from pss_fast.splitting.tokens import NO_TOKENS, TextTokens
from pss_fast.splitting.typography import NO_TYPOGRAPHY


class Guess(NamedTuple):
    """What a worker has read ahead, while it had the page decoded."""

    read: "PageRecord | None"  # the page with its text; None if only the page before it was read
    evidence: TextEvidence | None  # if both pages turn out to be read, or not, as was guessed


class PageRecord(NamedTuple):
    """One page of a stream."""

    role: Role
    vector: Floats  # zeros for an unreadable page
    first_page_chance: float | None = None  # from the encoder's classifier, if it has one
    quarter_turns: int = 0
    tokens: TextTokens = NO_TOKENS
    text: PageText | None = None
    # From this page's text and the previous printed page's. None if the scorer must compute it.
    evidence: TextEvidence | None = None
    mark: Mark | None = None
    error: str | None = None
    text_source: Literal["layer", "reader", "ocr", "failed"] = "layer"
    lacks_text: bool = False  # and so the reader may yet give it some
    typography: Floats = NO_TYPOGRAPHY  # from the reader
    guess: Guess | None = None

    @property
    def is_printed(self) -> bool:
        """Whether the scorer sees the page. It skips the others, so blank backs change no cut."""
        return self.role not in ("blank", "separator")


def with_evidence(records: list[PageRecord], start: int) -> list[PageRecord]:
    """Compares the text of each printed page from `start` on with that of the one before it."""
    compared = list(records)
    for before, index in pairwise(_printed_places(records)):
        if index >= start:
            evidence = text_evidence(records[before].text, records[index].text)
            compared[index] = records[index]._replace(evidence=evidence)
    return compared


def without_spare_text(records: list[PageRecord]) -> list[PageRecord]:
    """Drops the text, which is large, of the pages that have been compared for good.

    That leaves it with the first and the last page, and beside a page that may yet be read.
    """
    places, compact = _printed_places(records), list(records)
    for three in zip(places, places[1:], places[2:], strict=False):
        if not any(records[index].lacks_text for index in three):
            compact[three[1]] = records[three[1]]._replace(text=None)
    return compact


def _printed_places(records: list[PageRecord]) -> list[int]:
    return [index for index, record in enumerate(records) if record.is_printed]
