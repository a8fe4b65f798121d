"""Defines the records that a grouping lists: one for each file, and one for each group."""

from dataclasses import dataclass

from pss_fast.errors import Hint
from pss_fast.grouping.index import tag_of


@dataclass(frozen=True, slots=True)
class GroupedFile:
    """One document and its group."""

    file: str
    group: int | None
    likeness: float | None = None  # its cosine similarity to the rest of its group
    unseen: bool | None = None  # beside an index: whether it fits none of its templates
    novelty: float | None = None  # beside an index: above 0 if it is unseen
    blank: bool = False
    error: str | None = None
    hint: Hint | None = None  # what would cure the error; no output file holds it
    confidence: float | None = None  # beside an index: as that of a `Tag`
    reason: str | None = None  # beside an index: why it gets none of its names


@dataclass(frozen=True, slots=True)
class Group:
    """One group of documents."""

    number: int
    size: int
    name: str | None = None  # from a template index
    is_new: bool = False  # the template index lacks it

    @property
    def title(self) -> str:
        tag = tag_of(self.number, self.name)
        return f"new-{tag}" if self.is_new else tag
