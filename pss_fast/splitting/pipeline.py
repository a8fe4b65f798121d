"""The path of a page: `process_pages` is all that a worker does with it before it is scored.

`split`, `feed`, `watch`, `serve` and Ray all come here. What goes back to the coordinator is a
small record for each page, without a picture. `second_pass` decides which pages are read.
"""

import math
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pss_fast.errors import WorkerCrash
from pss_fast.manifest import Role
from pss_fast.pages import Page, PageRef, read_pages
from pss_fast.pages.parallel import CRASHED, map_pages, run_on_pages
from pss_fast.runtime.network import CPU_BATCH
from pss_fast.runtime.workers import Progress, Workers
from pss_fast.splitting.blanks import examine_empty_page, is_bare_inside, is_spotless, looks_empty
from pss_fast.splitting.code_finder import Detection
from pss_fast.splitting.marks import BARCODE_DPI, Mark, MarkReader, blank_mark
from pss_fast.splitting.model import Encoding, PageEncoder
from pss_fast.splitting.outer_lines import LEAST_DPI
from pss_fast.splitting.page_text import PageText, read_page_text
from pss_fast.splitting.read_ahead import ReadAhead
from pss_fast.splitting.record import PageRecord, with_evidence, without_spare_text
from pss_fast.splitting.second_pass import SecondPass
from pss_fast.splitting.text_layers import is_whole
from pss_fast.splitting.tokens import tokenise

# A call to the coordinator costs it about as much whatever it holds.
_PAGES_PER_CALL_TO_A_DEVICE = 16


@dataclass(frozen=True)
class PageSteps:
    """The models and the settings that `process_pages` works with."""

    encoder: PageEncoder
    marks: MarkReader | None = None  # None looks for no separators or barcodes
    will_read: bool = False  # whether the reader follows, for the pages that lack text
    read_ahead: SecondPass | None = None  # that pass, if the worker is to begin with it
    keep_text: bool = True  # in every record, for a caller that will change or leave out pages
    magnify: bool = True  # decode a page again, larger, where its thumbnail leaves a doubt

    def keeping(self, ref: PageRef) -> PageRef:
        """Returns a reference to the page that decodes it once for all the steps."""
        return ref if ref.kept else ref.keeping(kept_dpi(self.marks, will_read=self.will_read))


def kept_dpi(marks: MarkReader | None, *, will_read: bool) -> float:
    """Returns the resolution at which most pages are needed again, after their thumbnail."""
    if marks and marks.rules.start_barcode:
        return BARCODE_DPI
    return LEAST_DPI if will_read or (marks and marks.rules.separator_text) else 0


def process_pages(refs: Sequence[PageRef], steps: PageSteps) -> list[PageRecord]:
    """Takes pages from their file to their records. It runs in a worker, or on a thread."""
    size = _PAGES_PER_CALL_TO_A_DEVICE if steps.encoder.network.device == "cuda" else CPU_BATCH
    records, ahead = list[PageRecord](), steps.read_ahead and ReadAhead(steps.read_ahead, size)
    for start in range(0, len(refs), size):
        batch = list(map(steps.keeping, refs[start : start + size]))
        pages = read_pages(batch, steps.encoder.size)  # a thumbnail, and the text layer if any
        thumbnails = [page.thumbnail for page in pages]
        encodings = steps.encoder.encode(thumbnails)
        codes = steps.marks.detect(thumbnails) if steps.marks else [None] * len(pages)
        records += map(partial(_record, steps), batch, pages, encodings, codes)
        records = with_evidence(records, start)
        if ahead:
            ahead.add(batch, records[start:])
    records = ahead.with_guesses(records) if ahead else records
    return records if steps.keep_text else without_spare_text(records)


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


def _record(
    steps: PageSteps, ref: PageRef, page: Page, encoding: Encoding, code: Detection | None
) -> PageRecord:
    if page.error is not None:
        return _unreadable(page.error, encoding)
    text = read_page_text(page.lines)
    role, mark = _role_and_mark(ref, page, text, encoding, code, steps)
    return PageRecord(
        role,
        encoding.vector,
        encoding.first_page_chance,
        encoding.turns,
        tokenise(text),
        text,
        mark=mark,
        lacks_text=steps.will_read and role == "content" and not is_whole(page.lines),
    )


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
    role, mark = (
        _blank_or_content(ref, page, encoding, steps) if text is None else ("content", None)
    )
    if role == "content" and steps.marks:
        mark = steps.marks.read_word(ref, page, magnify=steps.magnify)
    return ("separator" if mark and mark.kind == "separator" else role), mark


def _blank_or_content(
    ref: PageRef, page: Page, encoding: Encoding, steps: PageSteps
) -> tuple[Role, Mark | None]:
    with_tone = bool(steps.marks and steps.marks.rules.colour_separators)
    seems_empty = encoding.looks_blank or looks_empty(page.thumbnail, steps.encoder)
    # The edge of a coloured sheet that is smaller than the scan looks like print.
    if not (seems_empty or (with_tone and is_bare_inside(page.thumbnail))):
        return "content", None
    if is_spotless(page.thumbnail):
        return "blank", None
    if not steps.magnify:
        return "content", None
    found = examine_empty_page(ref, with_tone=with_tone)
    has_no_print = found.finding in ("empty", "show-through")  # A black page may be redacted.
    if has_no_print and (seems_empty or found.tone == "coloured"):
        return "blank", blank_mark(found)
    return "content", None


def _after_crash(steps: PageSteps, workers: Workers, ref: PageRef) -> PageRecord:
    """Returns the record of a page that crashes its worker. Its thumbnail alone may decode."""
    unread = replace(steps, read_ahead=None)  # If it is the reading, the second pass marks that.
    plainer = replace(unread, will_read=False, magnify=False)
    for tried in (unread, plainer) if steps.read_ahead else (plainer,):
        with suppress(WorkerCrash):
            return workers.call(process_pages, [ref], tried, retry=False)[0]
    stand_in = Page.unreadable(CRASHED, steps.encoder.size)
    return _unreadable(CRASHED, steps.encoder.encode([stand_in.thumbnail])[0])


def _unreadable(error: str, encoding: Encoding) -> PageRecord:
    chance = None if encoding.first_page_chance is None else 0.0
    return PageRecord("unreadable", np.zeros_like(encoding.vector), chance, error=error)
