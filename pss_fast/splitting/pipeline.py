"""The path of a page: `process_pages` is all that a worker does with it.

`split`, `feed`, `watch`, `serve` and Ray all come here. What goes back to the coordinator is a
small record for each page, without a picture.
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
from pss_fast.reading.recogniser import Recogniser
from pss_fast.runtime.network import CPU_BATCH
from pss_fast.runtime.worker_process import heartbeat
from pss_fast.runtime.workers import Progress, Workers
from pss_fast.splitting.blanks import examine_empty_page, is_spotless, looks_empty
from pss_fast.splitting.code_finder import Detection
from pss_fast.splitting.cues import TextEvidence, text_evidence
from pss_fast.splitting.marks import SHOW_THROUGH, Mark, MarkReader
from pss_fast.splitting.model import Encoding, Floats, PageEncoder
from pss_fast.splitting.page_text import PageText, read_page_text
from pss_fast.splitting.tokens import NO_TOKENS, TextTokens, tokenise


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
    text_source: Literal["layer", "reader", "ocr"] = "layer"

    @property
    def is_printed(self) -> bool:
        """Whether the scorer sees the page. It skips the others, so blank backs change no cut."""
        return self.role not in ("blank", "separator")


@dataclass(frozen=True)
class PageSteps:
    """The models and the settings that `process_pages` works with."""

    encoder: PageEncoder
    marks: MarkReader | None = None  # None looks for no separators or barcodes
    recogniser: Recogniser | None = None  # None reads only text layers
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
            vector, chance, turns = encoding.vector, encoding.first_page_chance, encoding.turns
            record = PageRecord(role, vector, chance, turns, text=text, mark=mark)
            if steps.recogniser and role == "content":
                # Only now, since a split that does not read need not compile its patterns.
                from pss_fast.splitting.outer_lines import better_than_layer

                heartbeat()
                if lines := better_than_layer(ref, page.lines, turns, steps.recogniser):
                    record = record._replace(text=read_page_text(lines), text_source="reader")
            records.append(record._replace(tokens=tokenise(record.text)))
    return records if steps.keep_text else _replace_text_by_evidence(records)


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


def _replace_text_by_evidence(records: list[PageRecord]) -> list[PageRecord]:
    """Compares each printed page's text with the one before it, and drops the text, which is large.

    The first and the last printed page keep theirs, since their neighbours are in other tasks.
    """
    printed = [index for index, record in enumerate(records) if record.is_printed]
    compact = list(records)
    for before, index in pairwise(printed):
        text = records[index].text
        evidence = text_evidence(records[before].text, text)
        kept = text if index == printed[-1] else None
        compact[index] = records[index]._replace(text=kept, evidence=evidence)
    return compact


def _after_crash(steps: PageSteps, workers: Workers, ref: PageRef) -> PageRecord:
    """Returns the record of a page that crashes its worker. Its thumbnail alone may decode."""
    with suppress(WorkerCrash):
        return workers.call(
            process_pages, [ref], replace(steps, recogniser=None, magnify=False), retry=False
        )[0]
    stand_in = Page.unreadable(CRASHED, steps.encoder.size)
    return _unreadable(CRASHED, steps.encoder.encode([stand_in.thumbnail])[0])


def _unreadable(error: str, encoding: Encoding) -> PageRecord:
    chance = None if encoding.first_page_chance is None else 0.0
    return PageRecord("unreadable", np.zeros_like(encoding.vector), chance, error=error)
