"""From the labels of the documents that have vectors, back to every file of the collection."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import InputError, PageError
from pss_fast.grouping.blend import Level
from pss_fast.grouping.choice import Labels
from pss_fast.grouping.describing import Description
from pss_fast.grouping.drift import Drift
from pss_fast.grouping.index import TemplateIndex
from pss_fast.grouping.reading import Reader
from pss_fast.grouping.result import Group, GroupedFile, Grouping
from pss_fast.grouping.sheet import upright_page
from pss_fast.pages import PageRef, Pixels
from pss_fast.pages.collection import Collection
from pss_fast.runtime.neighbours import Vectors

_THUMBNAIL_DPI = 28


@dataclass(frozen=True, eq=False)
class Described:
    """A collection that has been read."""

    collection: Collection = field(repr=False)
    descriptions: list[Description] = field(repr=False)
    reader: Reader = field(repr=False)
    model: str
    device: str

    def subset(self, rows: Iterable[int]) -> "Described":
        whole, chosen = self.collection, list(rows)
        part = Collection([whole.names[r] for r in chosen], [whole.documents[r] for r in chosen])
        descriptions = [self.descriptions[row] for row in chosen]
        return Described(part, descriptions, self.reader, self.model, self.device)

    def names_with_vectors(self) -> list[str]:
        pairs = zip(self.collection.names, self.descriptions, strict=True)
        return [name for name, description in pairs if description.parts]

    def thumbnails(self, rows: list[int]) -> list[Pixels | None]:
        """Read again, since few are needed. None for a file that has gone meanwhile."""

        def read(row: int) -> Pixels | None:
            try:
                document, description = self.collection.documents[row], self.descriptions[row]
                return self.reader.call(_thumbnail, document, description._replace(parts=()))
            except (InputError, PageError, OSError):
                return None

        with closing(self.reader.workers.map(read, rows)) as pictures:
            return list(pictures)


class Found(NamedTuple):
    """Each array has an entry for each document that has vectors."""

    groups: Labels
    likeness: NDArray[np.float64]
    vectors: Vectors
    make_index: Callable[[], TemplateIndex] | None = None
    assigned_to: TemplateIndex | None = None
    novelty: NDArray[np.float64] | None = None
    drift: Drift | None = None


def assemble(described: Described, level: Level, found: Found) -> Grouping:
    collection, items, at = described.collection, [], 0
    vectors = np.zeros((len(collection.names), found.vectors.shape[1]), np.float32)
    for row, (name, description) in enumerate(
        zip(collection.names, described.descriptions, strict=True)
    ):
        if not description.parts:
            items.append(
                GroupedFile(name, None, blank=not description.error, error=description.error)
            )
            continue
        group, likeness = int(found.groups[at]), round(float(found.likeness[at]), 3)
        novelty = None if found.novelty is None else float(found.novelty[at])
        items.append(
            GroupedFile(
                name,
                None if group < 0 else group,
                None if np.isnan(likeness) else likeness,
                unseen=None if novelty is None else novelty > 0,
                novelty=novelty and round(novelty, 3),
            )
        )
        vectors[row], at = found.vectors[at], at + 1
    names = {t.group: t.name for t in found.assigned_to.templates} if found.assigned_to else {}
    sizes = Counter(item.group for item in items if item.group is not None)
    groups = [
        Group(number, size, names.get(number), bool(found.assigned_to) and number not in names)
        for number, size in sorted(sizes.items())
    ]
    paths = [document if isinstance(document, Path) else None for document in collection.documents]
    return Grouping(
        level,
        described.model,
        described.device,
        items,
        groups,
        found.drift,
        list(collection.warnings),
        vectors,
        paths,
        described.thumbnails,
        found.make_index,
    )


def _thumbnail(pages: Sequence[PageRef], description: Description) -> Pixels:
    return upright_page(pages[description.page], _THUMBNAIL_DPI, description.quarter_turns)
