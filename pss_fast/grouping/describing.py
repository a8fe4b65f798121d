"""Documents -> what is kept of each, on all cores. One that cannot be read stops no other."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from pss_fast.errors import InputError, PageError, PasswordError, cause
from pss_fast.grouping.model import GroupingModel, feature_row
from pss_fast.grouping.reading import Document, Reader
from pss_fast.grouping.sheet import Sheet
from pss_fast.runtime.neighbours import Vectors
from pss_fast.runtime.workers import Progress


class Description(NamedTuple):
    parts: tuple[Vectors, ...] = ()  # none if the document is blank or unreadable
    page: int = 0  # the index of the page that stands for it
    quarter_turns: int = 0
    has_words: bool = False
    error: str | None = None

    @classmethod
    def of(cls, sheet: Sheet, parts: tuple[Vectors, ...]) -> "Description":
        return cls(parts, sheet.index, sheet.quarter_turns, bool(sheet.words))


Describe = Callable[[Reader, Document], Description]


def describe(model: GroupingModel, reader: Reader, document: Document) -> Description:
    if (sheet := reader.sheet(document)) is None:
        return Description()
    look = model.look(sheet)
    turns = int(look.turns.argmax())
    turned = reader.sheet(document, turns) if turns and look.turns[turns] > model.turned else None
    # Some pages look wrong whichever way they lie.
    if turned and (second := model.look(turned)).turns[0] > 0.5:
        sheet, look = turned, second
    sheet = reader.with_words(document, sheet)
    return Description.of(sheet, feature_row(sheet, look, model.lexicon))


def describe_all(
    describe: Describe,
    reader: Reader,
    documents: Sequence[Document],
    progress: Progress | None = None,
) -> list[Description]:
    def safely(document: Document) -> Description:
        try:
            return describe(reader, document)
        except (InputError, PageError, OSError) as error:
            is_locked = isinstance(error, PasswordError) and not reader.password
            return Description(error=cause(error) + "; give it with --password" * is_locked)

    found: list[Description] = []
    with closing(reader.workers.map(safely, documents)) as descriptions:
        for description in descriptions:
            found.append(description)
            if progress:
                progress(len(found), len(documents))
    return found
