"""Encoded pages -> a start probability for each, looking one page back and one ahead."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from pss_fast.pages import Page
from pss_fast.splitting.blanks import has_no_ink
from pss_fast.splitting.cues import describe, text_cues
from pss_fast.splitting.model import BoundaryModel, Floats
from pss_fast.splitting.page_text import PageText, read_page_text

Role = Literal["content", "blank", "unreadable"]

_WINDOWS_PER_CALL = 64


@dataclass(frozen=True, slots=True)
class EncodedPage:
    role: Role
    vector: Floats  # zeros for an unreadable page
    text: PageText | None
    error: str | None


@dataclass(frozen=True, slots=True)
class PageScore:
    role: Role
    start_probability: float
    reasons: tuple[str, ...]


_BLANK = PageScore("blank", 0.0, ("blank page",))


def encode_pages(model: BoundaryModel, pages: Sequence[Page]) -> list[EncodedPage]:
    vectors, looks_blank = model.encode([page.thumbnail for page in pages])
    encoded = []
    for page, vector, blank in zip(pages, vectors, looks_blank, strict=True):
        text = read_page_text(page.lines)
        if page.error is not None:
            encoded.append(EncodedPage("unreadable", np.zeros_like(vector), None, page.error))
        else:
            is_blank = text is None and (blank or has_no_ink(page.thumbnail))
            role: Role = "blank" if is_blank else "content"
            encoded.append(EncodedPage(role, vector, text, None))
    return encoded


def score_pages(model: BoundaryModel, pages: Iterable[EncodedPage]) -> list[PageScore]:
    """Blank pages are looked through, so that blank backs change no cut."""
    scores: list[PageScore] = []

    def printed_pages() -> Iterator[tuple[int, EncodedPage]]:
        for index, page in enumerate(pages):
            scores.append(PageScore("unreadable", 0.0, (page.error,)) if page.error else _BLANK)
            if page.role != "blank":
                yield index, page

    windows = (window for window in _windows(printed_pages()) if window.page.role == "content")
    while chunk := list(islice(windows, _WINDOWS_PER_CALL)):
        for window, score in zip(chunk, _score_windows(model, chunk), strict=True):
            scores[window.index] = score

    first = scores[0]
    reasons = ("first page of the stream", *(first.reasons if first.role != "content" else ()))
    scores[0] = PageScore(first.role, 1.0, reasons)
    return scores


@dataclass(frozen=True, slots=True)
class _Window:
    index: int
    before: EncodedPage | None
    page: EncodedPage
    after: EncodedPage | None

    def vectors(self) -> list[Floats]:
        nothing = np.zeros_like(self.page.vector)
        return [page.vector if page else nothing for page in (self.before, self.page, self.after)]


def _windows(pages: Iterator[tuple[int, EncodedPage]]) -> Iterator[_Window]:
    before, current = None, next(pages, None)
    while current is not None:
        following = next(pages, None)
        yield _Window(current[0], before, current[1], following[1] if following else None)
        before, current = current[1], following


def _score_windows(model: BoundaryModel, windows: list[_Window]) -> Iterator[PageScore]:
    cues = [text_cues(w.before.text if w.before else None, w.page.text) for w in windows]
    both, pictures = model.score(
        np.array([window.vectors() for window in windows]), np.array(cues, np.float32)
    )
    for window, cue, probability, by_look in zip(windows, cues, both, pictures, strict=True):
        if window.before is None:
            yield PageScore("content", 0.0, ("only blank pages come before it",))
            continue
        reasons = describe(cue, window.page.text)
        if max(by_look, 1 - by_look) >= model.sure_threshold:
            reasons.append(f"looks like a {'first' if by_look > 0.5 else 'following'} page")
        yield PageScore("content", float(probability), tuple(reasons))
