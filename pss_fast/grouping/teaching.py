"""Learns classes from folders of examples. The result is an index with a template for each."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from pss_fast.errors import Hint, InputError, cause
from pss_fast.grouping.clustering.labels import Labels
from pss_fast.grouping.features import Features, stack_features
from pss_fast.grouping.index import TemplateIndex
from pss_fast.grouping.matching import Tag, match
from pss_fast.grouping.pipeline import EmbeddedCollection
from pss_fast.grouping.settings import ModelSettings, View
from pss_fast.pages.folders import is_scan, visible_entries
from pss_fast.runtime.neighbours import Vectors

_MOST_LAYOUTS = 100  # of a class; its centroid is that of all its examples
_RIDGE = 0.1
_FOLDS = 10
_ENOUGH_EXAMPLES = 3
_MOST_NAMED = 3


class Example(NamedTuple):
    """One file in a class's folder."""

    file: str
    name: str  # of its class
    # What it gets from the other examples. None if it is unused, or its class's only one.
    check: Tag | None = None
    blank: bool = False
    error: str | None = None
    hint: Hint | None = None  # what would cure the error

    @property
    def is_used(self) -> bool:
        return not (self.blank or self.error)


@dataclass(frozen=True, eq=False)
class Teaching:
    """The classes that were learnt, and what became of each example."""

    index: TemplateIndex = field(repr=False)
    examples: list[Example] = field(repr=False)
    warnings: list[str]

    @property
    def classes(self) -> dict[str, int]:
        """The number of examples that each class was learnt from."""
        return {template.tag: template.size for template in self.index.templates}

    def save(self, file: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes the classes as a .json file."""
        self.index.save(file, force=force)


def class_folders(folder: Path) -> tuple[list[Path], list[str]]:
    """Returns the subfolders, and a warning if scans lie beside them."""
    try:
        entries = visible_entries(folder)
    except OSError as error:
        raise InputError(f"{folder}: {cause(error)}") from error
    if not (folders := [entry for entry in entries if entry.is_dir()]):
        raise InputError(f"{folder} has no subfolders; put each class's examples into one")
    loose = [entry.name for entry in entries if not entry.is_dir() and is_scan(entry)]
    more = f" and {len(loose) - _MOST_NAMED:,} more" if len(loose) > _MOST_NAMED else ""
    warning = f"skipped files that are in no class's folder: {', '.join(loose[:_MOST_NAMED])}{more}"
    return folders, [warning] if loose else []


def learn_classes(
    folders: Sequence[Path], embedded: EmbeddedCollection, model: str, settings: ModelSettings
) -> Teaching:
    """Learns a class from the documents under each of these folders, which have one parent."""
    depth, examples = len(folders[0].parts) - 1, []
    for file, record in zip(embedded.collection.names, embedded.records, strict=True):
        name, is_blank = _class_name(Path(file).parts[depth]), not (record.features or record.error)
        examples.append(Example(file, name, None, is_blank, record.error, record.hint))
    if not (used := [row for row, example in enumerate(examples) if example.is_used]):
        problem = next((f"; {e.file}: {e.error}" for e in examples if e.error), "")
        hint = next((e.hint for e in examples if e.error), None)
        raise InputError(f"{folders[0].parent} holds no readable example{problem}", hint=hint)

    names = list(dict.fromkeys(examples[row].name for row in used))
    labels = np.array([names.index(examples[row].name) for row in used])
    features = stack_features([embedded.records[row].features for row in used])
    index = index_of_classes(
        model, features, labels, names, settings, embedded.names_with_features()
    )
    for row, check in zip(used, _cross_check(features, labels, names, settings), strict=True):
        examples[row] = examples[row]._replace(check=check)
    every_name = dict.fromkeys(_class_name(folder.name) for folder in folders)
    return Teaching(index, examples, embedded.collection.warnings + _advice(every_name, examples))


def index_of_classes(
    model: str,
    features: Features,
    labels: Labels,
    names: Sequence[str],
    settings: ModelSettings,
    files: Sequence[str] = (),
) -> TemplateIndex:
    """Returns an index by type, in which each class also has a regression and its layouts."""
    files = files or [""] * len(labels)
    index = TemplateIndex(model, "type").with_groups(
        features, labels, files, settings.levels["type"]
    )
    by_layout, templates = settings.levels["template"], []
    regressions = {
        view: _ridge(features.weighted(settings.of("type", view).weights)[rows], labels[rows])
        for view, rows in zip(get_args(View), (features.has_words, labels >= 0), strict=True)
    }
    for template in index.templates:
        own = features.subset(np.flatnonzero(labels == template.group))
        layouts: dict[View, Vectors] = {"picture": _varied(own.weighted(by_layout.picture.weights))}
        if template.words:
            layouts["words"] = _varied(own.weighted(by_layout.words.weights)[own.has_words])
        name, regression = (
            names[template.group],
            {v: regressions[v][template.group] for v in layouts},
        )
        templates.append(replace(template, name=name, layouts=layouts, regression=regression))
    return replace(index, templates=templates)


def _ridge(vectors: Vectors, labels: Labels) -> dict[int, Vectors]:
    """Fits a ridge regression of each class against the rest. It discounts what classes share."""
    classes = np.unique(labels)
    left, values, right = np.linalg.svd(vectors, full_matrices=False)
    scaled = (labels == classes[:, None]) @ left * (values / (values**2 + _RIDGE))
    return dict(zip(classes.tolist(), scaled @ right, strict=True))


def _class_name(folder: str) -> str:
    return unicodedata.normalize("NFC", folder).strip() or "_"


def _varied(vectors: Vectors) -> Vectors:
    """Keeps, of very many examples, those that are least like each other."""
    if len(vectors) <= _MOST_LAYOUTS:
        return vectors
    chosen, closest = [0], vectors @ vectors[0]
    while len(chosen) < _MOST_LAYOUTS:
        chosen.append(int(closest.argmin()))
        closest = np.maximum(closest, vectors @ vectors[chosen[-1]])
    return vectors[chosen]


def _cross_check(
    features: Features, labels: Labels, names: Sequence[str], settings: ModelSettings
) -> list[Tag | None]:
    """Classifies each example by the others. A class's only example is never left out."""
    checks: list[Tag | None] = [None] * len(labels)
    folds = np.empty_like(labels)
    folds[labels.argsort(kind="stable")] = np.arange(len(labels)) % _FOLDS
    folds[np.bincount(labels)[labels] == 1] = -1
    for fold in np.setdiff1d(folds, -1):
        asked, kept = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        index = index_of_classes("", features.subset(kept), labels[kept], names, settings)
        for row, tag in zip(
            asked, match(index, features.subset(asked), settings).tags, strict=True
        ):
            checks[row] = tag
    return checks


def _advice(names: dict[str, None], examples: Sequence[Example]) -> list[str]:
    """Returns warnings about examples and classes that someone should look at."""
    warnings = []
    for file, name, check, is_blank, *_ in examples:
        if is_blank:
            warnings.append(f"{file} is blank, and is not used")
        elif check and check.name not in (None, name):
            warnings.append(f"{file} is more like {check.name} than {name}; is it misfiled?")
    sizes = Counter(example.name for example in examples if example.is_used)
    warnings += [
        f"{name} has no usable example, and is left out" for name in names if not sizes[name]
    ]
    if any(name.casefold() == "unknown" for name in names):
        warnings.append("in file names, unknown also stands for no class; rename that class")
    if few := [name for name in names if 0 < sizes[name] < _ENOUGH_EXAMPLES]:
        warnings.append(f"few examples of {', '.join(few)}; five of a class are much safer")
    return warnings
