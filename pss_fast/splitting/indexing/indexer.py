"""Indexes the documents of a stream on the workers: their fields, and each page's way up."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pss_fast.errors import ModelError
from pss_fast.pages import PageRef, Stream, why_unreadable
from pss_fast.pages.parallel import CRASHED, map_pages, run_on_pages
from pss_fast.reading.recogniser import Recogniser
from pss_fast.runtime.worker_process import heartbeat
from pss_fast.runtime.workers import Progress, Workers
from pss_fast.splitting.indexing.options import Field, Indexing
from pss_fast.splitting.indexing.page import IndexedPage
from pss_fast.splitting.indexing.phrases import Found
from pss_fast.splitting.indexing.values import take_value
from pss_fast.splitting.model import PageEncoder

_PAGES_WITH_ITS_DATE = 3  # A date further on is that of an enclosure.
_NOT_FOUND = {
    "text": "no text matches its pattern",
    "date": "no date of its own was found",
    "barcode": "no barcode matches",
}


class _Request(NamedTuple):
    """What is wanted of one page."""

    fields: Sequence[Field] = ()
    is_first: bool = False  # in its document
    turns: bool = False


class _Answer(NamedTuple):
    values: dict[str, Found]  # of the fields that the page has
    rotation: int | None = None


@dataclass(frozen=True)
class Indexer:
    """Holds the models and the settings that pages are indexed with."""

    settings: Indexing
    recogniser: Recogniser
    encoder: PageEncoder

    def index(
        self,
        stream: Stream,
        documents: Sequence[Sequence[int]],
        to_turn: Sequence[int],
        workers: Workers,
        progress: Progress | None = None,
    ) -> tuple[list[dict[str, Found]], dict[int, int | None]]:
        """Returns each document's values by their names, and the rotation of each page `to_turn`.

        A document is the numbers of its printed pages. A rotation is in degrees, clockwise, and
        None if it is not known.
        """
        fields = self.settings.parsed_fields()
        values: list[dict[str, Found]] = [{} for _ in documents]
        rotations = dict.fromkeys(to_turn)
        requests, start = dict.fromkeys(to_turn, _Request(turns=True)), 0
        # First pages first. Then ever more pages of the documents that still lack a value.
        while True:
            owners, end = {}, 2 * start + 1
            for found, pages in zip(values, documents, strict=True):
                for position, number in enumerate(pages[start:end], start):
                    if wanted := _still_wanted(fields, found, position):
                        turns, owners[number] = not start and number in rotations, found
                        requests[number] = _Request(wanted, position == 0, turns)
            if not requests:
                break
            for number, answer in self._ask(stream, requests, workers, None if start else progress):
                if requests[number].turns:
                    rotations[number] = answer.rotation
                for name, value in answer.values.items():
                    owners[number].setdefault(name, value)
            requests, start = {}, end
        stream.close()
        missing = {field.name: Found(None, reason=_NOT_FOUND[field.kind]) for field in fields}
        return [missing | found for found in values], rotations

    def _ask(
        self,
        stream: Stream,
        requests: Mapping[int, _Request],
        workers: Workers,
        progress: Progress | None,
    ) -> list[tuple[int, _Answer]]:
        """Has the workers answer the requests, which are by page number."""
        numbers = list(requests)
        refs = [stream.pages[number - 1] for number in numbers]
        by_ref = dict(zip(map(id, refs), requests.values(), strict=True))

        def run_task(task: Sequence[PageRef]) -> list[_Answer]:
            pages = [(ref, by_ref[id(ref)]) for ref in task]
            return run_on_pages(self._answer, pages, workers, lambda p: _failed(p[1], CRASHED))

        with closing(map_pages(run_task, refs, workers, progress)) as answers:
            return list(zip(numbers, answers, strict=True))

    def _answer(self, pages: Sequence[tuple[PageRef, _Request]]) -> list[_Answer]:
        """Indexes pages, as a worker's task."""
        answers, order = [], self.settings.date_order
        for ref, request in pages:
            heartbeat()
            page = IndexedPage(ref, self.recogniser, self.encoder)
            take = partial(take_value, page=page, order=order, is_first=request.is_first)
            try:
                values = {f.name: found for f in request.fields if (found := take(f))}
                turns = page.quarter_turns if request.turns else None
                answers.append(_Answer(values, None if turns is None else -90 * turns % 360))
            except ModelError:
                raise
            except Exception as error:  # Decoders raise all kinds of things on damaged data.
                answers.append(_failed(request, why_unreadable(error)))
        return answers


def _still_wanted(
    fields: Sequence[Field], found: Mapping[str, Found], position: int
) -> list[Field]:
    return [
        field
        for field in fields
        if field.name not in found and (field.kind != "date" or position < _PAGES_WITH_ITS_DATE)
    ]


def _failed(request: _Request, reason: str) -> _Answer:
    """Ends the search, since a later page's value may not be the one that this page has."""
    return _Answer({field.name: Found(None, reason=reason) for field in request.fields})
