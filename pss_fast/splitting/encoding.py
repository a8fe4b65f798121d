"""A stream's pages -> all that is known about each of them alone."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeVar

import numpy as np

from pss_fast.pages import Page, PageRef, Pixels, Size, TextLine, read_pages
from pss_fast.pages.stream import close_files
from pss_fast.runtime.child import WorkerCrash
from pss_fast.runtime.network import CPU_BATCH
from pss_fast.runtime.workers import Progress, Workers
from pss_fast.splitting.blanks import has_no_ink, is_spotless, surface_of, without_holes
from pss_fast.splitting.marks import SHOW_THROUGH, Mark, MarkReader
from pss_fast.splitting.model import Floats, PageEncoder
from pss_fast.splitting.page_text import PageText, read_page_text
from pss_fast.splitting.wording import Wording, read_wording

CRASHED = "the decoder crashed on this page"

Role = Literal["content", "blank", "separator", "unreadable"]
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class EncodedPage:
    role: Role
    vector: Floats  # zeros for an unreadable page
    looks_first: float | None
    quarter_turns: int
    text: PageText | None
    wording: Wording
    error: str | None = None
    read_by_ocr: bool = False
    mark: Mark | None = None

    @property
    def is_printed(self) -> bool:
        """Blank pages and separators are looked through, so that blank backs change no cut."""
        return self.role not in ("blank", "separator")

    def with_ocr_text(self, lines: Sequence[TextLine]) -> "EncodedPage":
        text = read_page_text(lines)
        return replace(self, text=text, wording=read_wording(text), read_by_ocr=True)


def encode_stream(
    encoder: PageEncoder,
    refs: Sequence[PageRef],
    workers: Workers,
    progress: Progress | None = None,
    marks: MarkReader | None = None,
) -> Generator[EncodedPage, None, None]:
    encode = partial(encode_batch, encoder, workers, marks)
    return in_batches(refs, encoder.size, workers, encode, progress)


def encode_batch(
    encoder: PageEncoder,
    workers: Workers,
    marks: MarkReader | None,
    refs: Sequence[PageRef],
    pages: list[Page],
) -> list[EncodedPage]:
    """With a closer look at the pages whose thumbnails leave a doubt."""
    encoded = encode_pages(encoder, pages)
    for index, (ref, page) in enumerate(zip(refs, pages, strict=True)):
        if encoded[index].role == "blank" and not is_spotless(page.thumbnail):
            surface = surface_of(workers, ref)
            if surface == "show-through":
                encoded[index] = replace(encoded[index], mark=SHOW_THROUGH)
            elif surface != "empty":  # A black page may be a redacted one.
                encoded[index] = replace(encoded[index], role="content")
    for index, mark in marks.read(refs, pages, workers) if marks else ():
        role: Role = "separator" if mark.kind == "separator" else "content"
        encoded[index] = replace(encoded[index], role=role, mark=mark)
    return encoded


def in_batches(
    refs: Sequence[PageRef],
    size: Size,
    workers: Workers,
    then: Callable[[Sequence[PageRef], list[Page]], list[Result]],
    progress: Progress | None = None,
) -> Generator[Result, None, None]:
    """Reads the pages on all cores, and yields in order what `then` makes of each batch."""

    # A short file too should keep several cores busy.
    length = min(CPU_BATCH, len(refs) // 4 + 1)

    def read_batch(start: int) -> list[Result]:
        batch = refs[start : start + length]
        return then(batch, read_safely(workers, batch, size))

    done = 0
    with closing(workers.map(read_batch, range(0, len(refs), length))) as batches:
        for batch in batches:
            start, done = done, done + len(batch)
            # The pages may come from more files than can be open at once.
            close_files(refs[start:done], keep=refs[done] if done < len(refs) else None)
            if progress:
                progress(done, len(refs))
            yield from batch


def encode_pages(encoder: PageEncoder, pages: Sequence[Page]) -> list[EncodedPage]:
    vectors, looks_first, looks_blank, turns = encoder.encode([page.thumbnail for page in pages])
    encoded = []
    for index, page in enumerate(pages):
        text, vector = read_page_text(page.lines), vectors[index]
        first = None if looks_first is None else float(looks_first[index]) * (page.error is None)
        role: Role = "content"
        if page.error is not None:
            role, vector = "unreadable", np.zeros_like(vector)
        elif text is None and (looks_blank[index] or _is_bare(encoder, page.thumbnail)):
            role = "blank"
        wording = read_wording(text)
        encoded.append(
            EncodedPage(role, vector, first, int(turns[index]), text, wording, page.error)
        )
    return encoded


def _is_bare(encoder: PageEncoder, thumbnail: Pixels) -> bool:
    if (cleared := without_holes(thumbnail)) is None or np.array_equal(cleared, thumbnail):
        return has_no_ink(thumbnail)
    return has_no_ink(cleared) or bool(encoder.encode([cleared]).looks_blank[0])


def read_safely(workers: Workers, refs: Sequence[PageRef], size: Size) -> list[Page]:
    """A page that kills its decoder comes back unreadable, and the others are read."""
    try:
        return workers.call(read_pages, refs, size)
    except WorkerCrash:
        return [_read_alone(workers, ref, size) for ref in refs]


def _read_alone(workers: Workers, ref: PageRef, size: Size) -> Page:
    try:
        return workers.call_again_if_killed(read_pages, [ref], size)[0]
    except WorkerCrash:
        return Page.unreadable(CRASHED, size)
