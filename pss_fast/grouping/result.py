"""The result of grouping one collection."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pss_fast.errors import OptionError
from pss_fast.grouping.blend import Level
from pss_fast.grouping.drift import Drift
from pss_fast.grouping.index import TemplateIndex, tag_of
from pss_fast.pages import Pixels
from pss_fast.runtime.neighbours import Vectors

FORMAT = 1


@dataclass(frozen=True, slots=True)
class GroupedFile:
    file: str
    group: int | None
    likeness: float | None = None  # to the rest of its group, up to 1
    unseen: bool | None = None  # beside a template index: whether it fits none of its templates
    novelty: float | None = None  # beside a template index: above 0 if it is unseen
    blank: bool = False
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Group:
    number: int
    size: int
    name: str | None = None  # from a template index
    is_new: bool = False  # the template index lacks it

    @property
    def title(self) -> str:
        return "new-" * self.is_new + tag_of(self.number, self.name)


@dataclass(frozen=True, eq=False)
class Grouping:
    level: Level
    model: str
    device: str
    items: list[GroupedFile] = field(repr=False)  # in the order of the input
    groups: list[Group]
    drift: Drift | None
    warnings: list[str]
    vectors: Vectors = field(repr=False)  # a row for each item; zeros if blank or unreadable
    paths: list[Path | None] = field(repr=False)  # None for data in memory
    thumbnails: Callable[[list[int]], list[Pixels | None]] = field(repr=False)
    _index: Callable[[], TemplateIndex] | None = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        def optional(item: GroupedFile) -> dict[str, Any]:
            values = asdict(item) | {"blank": item.blank or None}
            return {key: value for key, value in values.items() if value is not None}

        return {
            "format": FORMAT,
            "level": self.level,
            "model": self.model,
            "device": self.device,
            "items": [{"file": i.file, "group": i.group} | optional(i) for i in self.items],
            "groups": [
                {"group": g.number, "size": g.size, "name": g.name, "new": g.is_new}
                for g in self.groups
            ],
            **({"drift": asdict(self.drift)} if self.drift else {}),
            "warnings": list(self.warnings),
        }

    def template_index(self) -> TemplateIndex:
        """Of these groups or, if they were assigned to an index, that one with the new groups."""
        if self._index is None:
            raise OptionError("a template index is made with the default encoder")
        return self._index()

    def write(self, file: str | os.PathLike[str], *, force: bool = False) -> None:
        """A .json or a .csv file."""
        from pss_fast.grouping.output.tables import write_table

        write_table(self, Path(file), force)

    def write_report(self, file: str | os.PathLike[str], *, force: bool = False) -> None:
        """One HTML file that needs no other: a map, and a contact sheet for each group."""
        from pss_fast.grouping.output.report import write_report

        write_report(self, Path(file), force)

    def copy_to(self, folder: str | os.PathLike[str]) -> None:
        """Copies each file into a folder for its group, under a new or empty `folder`."""
        from pss_fast.grouping.output.copies import copy_groups

        copy_groups(self, Path(folder))
