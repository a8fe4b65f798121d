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

_TIMES_SURER = 5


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
    if turns := sheet.text_turns:
        sheet = reader.sheet(document, turns) or sheet
    look = model.look(sheet)
    if turns is None and (upright := look.turns[0]) < model.upright:
        # It knows an upright page better than it knows which way another one lies.
        others = filter(None, (reader.sheet(document, turns) for turns in (1, 2, 3)))
        for other, second in ((other, model.look(other)) for other in others):
            if (
                1 - second.turns[0] < (1 - upright) / _TIMES_SURER
                and second.turns[0] > look.turns[0]
            ):
                sheet, look = other, second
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
