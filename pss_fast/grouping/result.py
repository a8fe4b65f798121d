"""Holds the result of grouping one collection, and writes it."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any

from pss_fast.errors import OptionError
from pss_fast.files.json_csv import json_bytes
from pss_fast.files.outputs import Inputs, one_file
from pss_fast.grouping.drift import Drift
from pss_fast.grouping.features import Level
from pss_fast.grouping.groups import Group, GroupedFile
from pss_fast.grouping.index import TemplateIndex
from pss_fast.grouping.output.copies import copy_groups
from pss_fast.grouping.output.report import Previews, Report
from pss_fast.grouping.output.tables import csv_table, json_group, json_item
from pss_fast.runtime.neighbours import Vectors

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Grouping:
    """The groups of one collection, and the group of each of its documents."""

    level: Level
    model: str
    device: str
    items: list[GroupedFile] = field(repr=False)  # in the order of the input
    groups: list[Group]
    drift: Drift | None
    warnings: list[str]
    vectors: Vectors = field(repr=False)  # a row for each item; zeros if blank or unreadable
    paths: list[Path | None] = field(repr=False)  # None for data in memory
    previews: Previews = field(repr=False)
    _make_index: Callable[[], TemplateIndex] | None = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        """Returns the content of the result's JSON file."""
        return {
            "format": FORMAT,
            "level": self.level,
            "model": self.model,
            "device": self.device,
            "items": list(map(json_item, self.items)),
            "groups": list(map(json_group, self.groups)),
            **({"drift": asdict(self.drift)} if self.drift else {}),
            "warnings": list(self.warnings),
        }

    def template_index(self) -> TemplateIndex:
        """Returns an index of these groups, added to the index that they were assigned to."""
        if self._make_index is None:
            raise OptionError(
                "a template index is made with the default encoder, and without classes"
            )
        return self._make_index()

    def write(self, file: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes the result as a .json or a .csv file."""
        with self.open_output(file, force, ".json", ".csv") as output:
            if Path(file).suffix.lower() == ".json":
                output.write(json_bytes(self.as_json()))
            else:
                output.write(csv_table(self.items, self.groups))

    def write_report(self, file: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes one HTML file, with a map, each first page, and links to the files."""
        report = Report(
            self.level,
            self.items,
            self.groups,
            self.drift,
            self.warnings,
            self.vectors,
            self.previews,
            self.paths,
            Path(file).absolute().parent,
        )
        with self.open_output(file, force, ".html", ".htm") as output:
            output.writelines(part.encode() for part in report.html())

    def copy_to(self, folder: str | os.PathLike[str]) -> None:
        """Copies each file into a folder for its group, under a new or empty `folder`."""
        copy_groups(self.items, self.groups, self.paths, Path(folder))

    def open_output(
        self, file: str | os.PathLike[str], force: bool, *suffixes: str
    ) -> AbstractContextManager[IO[bytes]]:
        """Opens a file that appears whole or not at all, and never replaces a document."""
        return one_file(Path(file), Inputs([path for path in self.paths if path]), force, suffixes)
