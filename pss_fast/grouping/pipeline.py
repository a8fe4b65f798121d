"""Turns documents into small records. `embed_document` is all that a worker does with one."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from PIL import Image

from pss_fast.errors import Hint, PssFastError, cause
from pss_fast.grouping.first_page import FirstPage, decode_page, find_first_page, read_page
from pss_fast.grouping.model import EncoderOutputs, GroupingModel, extract_features
from pss_fast.grouping.words import Readers, add_words, read_any_way_up
from pss_fast.pages import PageRef, open_stream
from pss_fast.pages.collection import Collection
from pss_fast.pages.stream import Item
from pss_fast.runtime.neighbours import Vectors
from pss_fast.runtime.workers import Progress, Workers

# A page is turned only if that makes it this many times less likely to lie the wrong way.
_TIMES_SURER = 5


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


# A worker's task. It takes a document, the readers and the password.
EmbedTask = Callable[[Document, Readers, str | None], DocumentRecord]


def embed_document(
    model: GroupingModel, document: Document, readers: Readers, password: str | None
) -> DocumentRecord:
    """Takes a document from its file to its record. It runs in a worker, or on a thread."""
    with open_pages(document, password) as pages:
        if (found := find_first_page(pages)) is None:
            return DocumentRecord()
        page, outputs = encode_with_words(model, *found, readers)
    return DocumentRecord.of(page, extract_features(page, outputs, model.lexicon))


def embed_documents(
    task: EmbedTask,
    documents: Sequence[Document],
    workers: Workers,
    readers: Readers,
    password: str | None = None,
    progress: Progress | None = None,
    more_bytes: int = 0,
) -> list[DocumentRecord]:
    """Runs the task for each document on all cores. One that fails gets a record of its error."""
    results = workers.run_each(
        task, documents, readers, password, more_bytes=more_bytes, progress=progress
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


def encode_with_words(
    model: GroupingModel, ref: PageRef, page: FirstPage, readers: Readers
) -> tuple[FirstPage, EncoderOutputs]:
    """Sets a page upright, reads its words if it has none, and encodes it.

    The way up is that of the text layer, or else of the reader, or else of the encoder.
    """
    turns, read = page.text_turns, None
    if not page.words and readers.recogniser:
        read = read_any_way_up(ref, readers.recogniser)
        turns = read.quarter_turns if read.is_upright else None
    if turns is None:
        page, outputs = _encode_upright(model, ref, page)
    else:
        page = (read_page(ref, turns, page.index) if turns else None) or page
        outputs = model.encode(page)
    if read and read.quarter_turns == page.quarter_turns and not readers.ocr:
        return page.with_words(read.words, read.legibility), outputs
    return add_words(ref, page, readers), outputs


def _encode_upright(
    model: GroupingModel, ref: PageRef, page: FirstPage
) -> tuple[FirstPage, EncoderOutputs]:
    """Encodes a page the way up that the encoder takes for upright."""
    outputs = model.encode(page)
    if outputs.upright >= model.upright_threshold:
        return page, outputs
    # The encoder recognises an upright page more surely than it tells which way another one lies.
    most_doubt = (1 - outputs.upright) / _TIMES_SURER
    for quarter_turns in (1, 2, 3):
        if turned := read_page(ref, quarter_turns, page.index):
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

    def previews(self, rows: list[int], dpi: float) -> list[bytes | None]:
        """Returns a WebP picture of each of these documents; None for a file that has gone."""
        documents, records = self.collection.documents, self.records
        pages = [(documents[r], records[r].page, records[r].quarter_turns) for r in rows]
        with closing(self.workers.run_each(_read_preview, pages, dpi, self.password)) as results:
            return [None if isinstance(result, PssFastError) else result for result in results]


def _read_preview(page: tuple[Document, int, int], dpi: float, password: str | None) -> bytes:
    document, index, quarter_turns = page
    with open_pages(document, password) as pages:
        picture = Image.fromarray(decode_page(pages[index], dpi, quarter_turns))
    picture.save(file := io.BytesIO(), "WEBP", quality=30, method=2)
    return file.getvalue()
