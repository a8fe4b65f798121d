"""The path of a page: `process_pages` is all that a worker does with it before it is scored.

`split`, `feed`, `watch`, `serve` and Ray all come here. What goes back to the coordinator is a
small record for each page, without a picture. Pages beside an uncertain cut come back to a worker
to be read, in `second_pass`.
"""

import math
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from pss_fast.errors import WorkerCrash
from pss_fast.manifest import Role
from pss_fast.pages import Page, PageRef, read_pages
from pss_fast.pages.parallel import CRASHED, map_pages, run_on_pages
from pss_fast.runtime.network import CPU_BATCH
from pss_fast.runtime.workers import Progress, Workers
from pss_fast.splitting.blanks import examine_empty_page, is_spotless, looks_empty
from pss_fast.splitting.code_finder import Detection
from pss_fast.splitting.cues import TextEvidence, text_evidence
from pss_fast.splitting.marks import SHOW_THROUGH, Mark, MarkReader
from pss_fast.splitting.model import Encoding, Floats, PageEncoder
from pss_fast.splitting.page_text import PageText, read_page_text
from pss_fast.splitting.text_layers import is_whole
from pss_fast.splitting.tokens import NO_TOKENS, TextTokens, tokenise
from pss_fast.splitting.typography import NO_TYPOGRAPHY


class PageRecord(NamedTuple):
    """What is known about one page before it is scored."""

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

    @property
    def is_printed(self) -> bool:
        """Whether the scorer sees the page. It skips the others, so blank backs change no cut."""
        return self.role not in ("blank", "separator")


@dataclass(frozen=True)
class PageSteps:
    """The models and the settings that `process_pages` works with."""

    encoder: PageEncoder
    marks: MarkReader | None = None  # None looks for no separators or barcodes
    will_read: bool = False  # whether the reader follows, for the pages that lack text
    keep_text: bool = True  # in every record, for a caller that will change or leave out pages
    magnify: bool = True  # decode a page again, larger, where its thumbnail leaves a doubt


def process_pages(refs: Sequence[PageRef], steps: PageSteps) -> list[PageRecord]:
    """Takes pages from their file to their records. It runs in a worker, or on a thread."""
    records = []
    for start in range(0, len(refs), CPU_BATCH):
        batch = refs[start : start + CPU_BATCH]
        pages = read_pages(batch, steps.encoder.size)  # a thumbnail, and the text layer if any
        thumbnails = [page.thumbnail for page in pages]
        encodings = steps.encoder.encode(thumbnails)
        codes = steps.marks.detect(thumbnails) if steps.marks else [None] * len(pages)
        for ref, page, encoding, code in zip(batch, pages, encodings, codes, strict=True):
            if page.error is not None:
                records.append(_unreadable(page.error, encoding))
                continue
            text = read_page_text(page.lines)
            role, mark = _role_and_mark(ref, page, text, encoding, code, steps)
            records.append(
                PageRecord(
                    role,
                    encoding.vector,
                    encoding.first_page_chance,
                    encoding.turns,
                    tokenise(text),
                    text,
                    mark=mark,
                    lacks_text=steps.will_read and role == "content" and not is_whole(page.lines),
                )
            )
    return records if steps.keep_text else replace_text_by_evidence(records)


def process_stream(
    steps: PageSteps, refs: Sequence[PageRef], workers: Workers, progress: Progress | None = None
) -> Generator[PageRecord, None, None]:
    """Runs `process_pages` on all cores, and yields the records in order."""
    process, network = partial(process_pages, steps=steps), steps.encoder.network

    def run_task(task: Sequence[PageRef]) -> list[PageRecord]:
        records = run_on_pages(process, task, workers, partial(_after_crash, steps, workers))
        if workers.processes and not network.runs_in_coordinator:  # for the server's metrics
            network.batcher.count(math.ceil(len(task) / CPU_BATCH), len(task))
        return records

    return map_pages(run_task, refs, workers, progress)


def _role_and_mark(
    ref: PageRef,
    page: Page,
    text: PageText | None,
    encoding: Encoding,
    code: Detection | None,
    steps: PageSteps,
) -> tuple[Role, Mark | None]:
    """Decides whether a readable page is a separator, blank or content."""
    if steps.marks and (mark := steps.marks.read(ref, page, code, magnify=steps.magnify)):
        return ("separator" if mark.kind == "separator" else "content"), mark
    if text is not None or not (encoding.looks_blank or looks_empty(page.thumbnail, steps.encoder)):
        return "content", None
    if is_spotless(page.thumbnail):
        return "blank", None
    found = examine_empty_page(ref) if steps.magnify else "content"
    if found == "show-through":
        return "blank", SHOW_THROUGH
    return ("blank" if found == "empty" else "content"), None  # A black page may be redacted.


def replace_text_by_evidence(records: list[PageRecord]) -> list[PageRecord]:
    """Compares each printed page's text with the one before it, and drops the text, which is large.

    A page keeps its text while a comparison is open: with a neighbour in another task, or where
    one of the two may yet be read.
    """
    printed = [index for index, record in enumerate(records) if record.is_printed]
    compact = list(records)
    for before, index in pairwise(printed):
        previous, page = compact[before], compact[index]
        if page.evidence is None and not (previous.lacks_text or page.lacks_text):
            compact[index] = page._replace(evidence=text_evidence(previous.text, page.text))
        if previous.text and previous.evidence and compact[index].evidence:
            compact[before] = previous._replace(text=None)
    return compact


def _after_crash(steps: PageSteps, workers: Workers, ref: PageRef) -> PageRecord:
    """Returns the record of a page that crashes its worker. Its thumbnail alone may decode."""
    with suppress(WorkerCrash):
        plainer = replace(steps, will_read=False, magnify=False)
        return workers.call(process_pages, [ref], plainer, retry=False)[0]
    stand_in = Page.unreadable(CRASHED, steps.encoder.size)
    return _unreadable(CRASHED, steps.encoder.encode([stand_in.thumbnail])[0])


def _unreadable(error: str, encoding: Encoding) -> PageRecord:
    chance = None if encoding.first_page_chance is None else 0.0
    return PageRecord("unreadable", np.zeros_like(encoding.vector), chance, error=error)
