"""Turns documents into small records. `embed_document` is all that a worker does with one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from pss_fast.errors import Hint, PssFastError, cause
from pss_fast.grouping.first_page import (
    LEAST_WORDS,
    FirstPage,
    decode_page,
    picture_for_ocr,
    read_first_page,
)
from pss_fast.grouping.model import EncoderOutputs, GroupingModel, extract_features
from pss_fast.pages import PageRef, Pixels, open_stream
from pss_fast.pages.collection import Collection
from pss_fast.pages.stream import Item
from pss_fast.reading.ocr import WordReader
from pss_fast.runtime.neighbours import Vectors
from pss_fast.runtime.workers import Progress, Workers

# A page is turned only if that makes it this many times less likely to lie the wrong way.
_TIMES_SURER = 5
_PREVIEW_DPI = 28


@dataclass(frozen=True)
class DocumentPages:
    """A document that is some pages of an open stream, and no file of its own."""

    pages: Sequence[PageRef]


Document = Item | DocumentPages


class DocumentRecord(NamedTuple):
    """What a worker returns for one document."""

    features: tuple[Vectors, ...] = ()  # none if the document is blank or unreadable
    page: int = 0  # the index of its first printed page
    quarter_turns: int = 0
    has_words: bool = False
    error: str | None = None
    hint: Hint | None = None  # what would cure the error

    @classmethod
    def of(cls, page: FirstPage, features: tuple[Vectors, ...]) -> Self:
        return cls(features, page.index, page.quarter_turns, bool(page.words))


# A worker's task. It takes a document, the OCR reader and the password.
EmbedTask = Callable[[Document, WordReader | None, str | None], DocumentRecord]


def embed_document(
    model: GroupingModel, document: Document, ocr: WordReader | None, password: str | None
) -> DocumentRecord:
    """Takes a document from its file to its record. It runs in a worker, or on a thread."""
    with open_pages(document, password) as pages:
        page = read_first_page(pages)  # decoded and straightened, with its text layer if any
        if page is None:
            return DocumentRecord()
        page, outputs = _encode_upright(model, pages, page)
        page = add_ocr_words(pages, page, ocr)
    return DocumentRecord.of(page, extract_features(page, outputs, model.lexicon))


def embed_documents(
    task: EmbedTask,
    documents: Sequence[Document],
    workers: Workers,
    ocr: WordReader | None,
    password: str | None = None,
    progress: Progress | None = None,
    more_bytes: int = 0,
) -> list[DocumentRecord]:
    """Runs the task for each document on all cores. One that fails gets a record of its error."""
    results = workers.run_each(
        task, documents, ocr, password, more_bytes=more_bytes, progress=progress
    )
    with closing(results):
        return [
            DocumentRecord(error=cause(result), hint=result.hint)
            if isinstance(result, PssFastError)
            else result
            for result in results
        ]


@contextmanager
def open_pages(document: Document, password: str | None) -> Iterator[Sequence[PageRef]]:
    """Yields a document's pages, and keeps its file open for the block."""
    if isinstance(document, DocumentPages):
        yield document.pages
        return
    with closing(open_stream(document, password, probe=False)) as stream:
        yield stream.pages


def add_ocr_words(pages: Sequence[PageRef], page: FirstPage, ocr: WordReader | None) -> FirstPage:
    """Returns the page with the words that OCR reads, if it has no text layer."""
    if page.words or ocr is None:
        return page
    words = ocr.read(picture_for_ocr(pages, page))
    return replace(page, words=words) if len(words) >= LEAST_WORDS else page


def _encode_upright(
    model: GroupingModel, pages: Sequence[PageRef], page: FirstPage
) -> tuple[FirstPage, EncoderOutputs]:
    """Sets the page upright, by its text layer or else by the encoder, and encodes it."""
    if page.text_turns is not None:
        if page.text_turns:
            page = read_first_page(pages, page.text_turns) or page
        return page, model.encode(page)
    outputs = model.encode(page)
    if outputs.upright >= model.upright_threshold:
        return page, outputs
    # The encoder recognises an upright page more surely than it tells which way another one lies.
    most_doubt = (1 - outputs.upright) / _TIMES_SURER
    for quarter_turns in (1, 2, 3):
        if turned := read_first_page(pages, quarter_turns):
            turned_outputs = model.encode(turned)
            if 1 - turned_outputs.upright < most_doubt and turned_outputs.upright > outputs.upright:
                page, outputs = turned, turned_outputs
    return page, outputs


@dataclass(frozen=True, eq=False)
class EmbeddedCollection:
    """A collection with a record for each of its documents, as `Grouper.read` returns it."""

    collection: Collection = field(repr=False)
    records: list[DocumentRecord] = field(repr=False)
    model: str
    device: str
    workers: Workers = field(repr=False)
    password: str | None = field(repr=False)

    def subset(self, rows: Iterable[int]) -> Self:
        """Returns the collection of only these documents."""
        whole, chosen = self.collection, list(rows)
        part = Collection([whole.names[r] for r in chosen], [whole.documents[r] for r in chosen])
        return replace(self, collection=part, records=[self.records[row] for row in chosen])

    def names_with_features(self) -> list[str]:
        """Returns the names of the documents that are neither blank nor unreadable."""
        pairs = zip(self.collection.names, self.records, strict=True)
        return [name for name, record in pairs if record.features]

    def previews(self, rows: list[int]) -> list[Pixels | None]:
        """Decodes a small picture of each of these documents; None for a file that has gone."""
        documents, records = self.collection.documents, self.records
        pages = [(documents[r], records[r].page, records[r].quarter_turns) for r in rows]
        with closing(self.workers.run_each(_read_preview, pages, self.password)) as results:
            return [None if isinstance(result, PssFastError) else result for result in results]


def _read_preview(page: tuple[Document, int, int], password: str | None) -> Pixels:
    document, index, quarter_turns = page
    with open_pages(document, password) as pages:
        return decode_page(pages[index], _PREVIEW_DPI, quarter_turns)
