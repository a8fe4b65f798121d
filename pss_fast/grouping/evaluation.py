"""Scores a grouping, new or stored, against the documents' labels."""

import os
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from pss_fast.errors import InputError, OptionError, check_format
from pss_fast.files.json_csv import is_json_with, read_json
from pss_fast.grouping.features import Level
from pss_fast.grouping.grouper import Algorithm, Grouper
from pss_fast.grouping.output.plot import Point, plot_svg
from pss_fast.grouping.result import FORMAT, Grouping
from pss_fast.metrics.clusters import ClusterScores, score_clusters
from pss_fast.pages.collection import collect
from pss_fast.pages.stream import PathLike
from pss_fast.runtime.workers import Progress


@dataclass(frozen=True)
class GroupEvaluation:
    """The scores of a grouping, with the labels that it was scored against."""

    scores: ClusterScores
    labels: list[str | None] = field(repr=False)  # of each document; None for a one-off
    grouping: Grouping | None = field(repr=False)  # None for a stored one

    def write_plot(self, file: PathLike, *, force: bool = False) -> None:
        """Writes a t-SNE plot as SVG, coloured by the labels."""
        if self.grouping is None:
            raise OptionError("a stored grouping has no vectors to plot; evaluate the documents")
        colours = {label: number for number, label in enumerate(dict.fromkeys(self.labels))}
        pairs = zip(self.grouping.items, self.labels, strict=True)
        points = [Point(item.file, label, colours[label]) for item, label in pairs]
        with self.grouping.open_output(file, force, ".svg") as output:
            output.write(plot_svg(self.grouping.vectors, points).encode())


def evaluate_groups(
    inputs: PathLike | Sequence[PathLike],
    labels: PathLike | None = None,
    *,
    grouper: Grouper | None = None,
    level: Level = "template",
    give_count: bool = False,
    algorithm: Algorithm | None = None,
    eps: float | None = None,
    password: str | None = None,
    progress: Progress | None = None,
) -> GroupEvaluation:
    """Groups documents and scores the result, or scores the .json file that `group` wrote.

    A document's label is the folder that it lies in, unless the file `labels` gives it. An
    unreadable document counts as ungrouped.
    """
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if len(paths) == 1 and is_stored_grouping(Path(paths[0])):
        if give_count or algorithm or eps:
            raise OptionError(f"{paths[0]} is a stored grouping, which no option changes")
        files, stored = zip(*_read_items(Path(paths[0])), strict=True)
        numbers = {name: number for number, name in enumerate(dict.fromkeys(stored))}
        groups = [None if name is None else numbers[name] for name in stored]
        truth = _labels(files, labels)
        return GroupEvaluation(score_clusters(_distinct(truth), groups), truth, None)
    if not (names := collect(paths).names):
        raise InputError("there are no documents")
    truth = _labels(names, labels)  # before the slow part
    count = len(set(_distinct(truth))) if give_count else None
    grouping = (grouper or Grouper()).group(
        names,
        level=level,
        count=count,
        algorithm=algorithm,
        eps=eps,
        password=password,
        progress=progress,
    )
    if all(item.error for item in grouping.items):
        first = grouping.items[0]
        raise InputError(f"{names[0]}: {first.error}", hint=first.hint)
    groups = [item.group for item in grouping.items]
    return GroupEvaluation(
        score_clusters(_distinct(truth), groups, grouping.vectors), truth, grouping
    )


def is_stored_grouping(path: Path) -> bool:
    return is_json_with(path, "items")


def _labels(files: Sequence[str], path: PathLike | None) -> list[str | None]:
    """Returns each file's label, from the labels file or else from its folder."""
    if path is None:
        folders = [Path(file).absolute().parent for file in files]
        if len(set(folders)) < 2:
            raise InputError(
                "the documents need a folder for each label, or a file of labels", hint="labels"
            )
        root = os.path.commonpath(folders)
        return [folder.relative_to(root).as_posix() for folder in folders]
    items = [
        (PurePath(file.replace("\\", "/")).parts, label) for file, label in _read_items(Path(path))
    ]
    if twice := [
        parts for parts, count in Counter(parts for parts, _ in items).items() if count > 1
    ]:
        raise InputError(f"{path} lists {PurePath(*twice[0])} twice")
    known = dict(items)

    def label_of(file: str) -> str | None:
        """Finds a file's label by the longest end of its path that the labels hold."""
        for parts in PurePath(file).parts, Path(file).absolute().parts:
            for start in range(len(parts)):
                if parts[start:] in known:
                    return known[parts[start:]]
        raise InputError(f"{path} has no label for {file}")

    return list(map(label_of, files))


def _read_items(path: Path) -> list[tuple[str, str | None]]:
    content = read_json(path)
    items: Any = content.get("items") if isinstance(content, dict) else None
    if not (isinstance(items, list) and items and all(map(_is_item, items))):
        raise InputError(f'{path}: expected "items", each with a "file" and a "group"')
    check_format(content.get("format", FORMAT), FORMAT, path)
    return [(i["file"], None if i["group"] is None else str(i["group"])) for i in items]


def _is_item(item: Any) -> bool:
    return (
        isinstance(item, dict)
        and isinstance(item.get("file"), str)
        and isinstance(item.get("group", ()), int | str | None)
    )


def _distinct(labels: list[str | None]) -> list[Hashable]:
    """Gives each one-off a label of its own."""
    return [row if label is None else label for row, label in enumerate(labels)]
