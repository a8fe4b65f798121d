"""Holds the saved groups of a collection, or taught classes, and reads and writes their file."""

import base64
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import InputError, OptionError, OutputError, check_format
from pss_fast.files.json_csv import json_bytes, read_json
from pss_fast.files.outputs import Inputs, one_file
from pss_fast.grouping.clustering.labels import Labels, cluster_sums, similarity_to_rest
from pss_fast.grouping.clustering.method import LevelSettings
from pss_fast.grouping.features import Features, Level
from pss_fast.grouping.settings import View
from pss_fast.runtime.neighbours import Vectors, unit_vectors

FORMAT = 1
_EXAMPLES = 3


class Centroid(NamedTuple):
    """The mean direction of a template's members."""

    vector: Vectors
    similarity: float | None  # of a typical member to the others; None if there was only one


@dataclass(frozen=True)
class Template:
    """One saved group or class, with centroids for the picture alone and with the words."""

    group: int
    name: str | None
    size: int
    examples: list[str]  # the most typical files
    picture: Centroid
    words: Centroid | None  # None if no member had words
    head: Centroid | None = None  # of a template's letterheads, which tells its sender
    # Of a class: its examples' vectors by template, since it may hold many senders' layouts.
    layouts: Mapping[View, Vectors] = field(default_factory=dict)
    # Of a class: coefficients that give 1 for its examples' vectors, and 0 for the other classes'.
    regression: Mapping[View, Vectors] = field(default_factory=dict)

    @property
    def tag(self) -> str:
        return tag_of(self.group, self.name)


@dataclass(frozen=True)
class TemplateIndex:
    """Saved groups or classes. An index never changes; its methods return new ones."""

    model: str  # its name and a digest of its weights
    level: Level
    one_offs: int = 0  # among the documents that it was made from
    next_group: int = 0  # so that the number of a removed group never means another
    templates: list[Template] = field(default_factory=list)

    @classmethod
    def load(cls, file: str | os.PathLike[str]) -> Self:
        """Reads an index from its JSON file."""
        stored = None if (path := Path(file)).is_dir() else read_json(path)
        if not isinstance(stored, dict) or "templates" not in stored:
            raise InputError(f"{path} holds no templates or classes", hint="save-templates")
        check_format(stored.get("format"), FORMAT, path)
        try:
            templates = [_parse_template(entry, path) for entry in stored["templates"]]
            next_group = max([int(stored["next_group"]), *(t.group + 1 for t in templates)])
            one_offs, level = int(stored["one_offs"]), stored["level"]
            index = cls(str(stored["model"]), level, one_offs, next_group, templates)
            if (
                level not in get_args(Level)
                or not min(one_offs, next_group) >= 0
                or next_group >> 31
            ):
                raise ValueError
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"{path} is not as it was written; change only its names") from error
        if len({template.group for template in templates}) < len(templates):
            raise InputError(f"{path} lists a group twice")
        return index

    def as_json(self) -> dict[str, Any]:
        """Returns the content of the index's JSON file."""
        entries = list(map(_template_json, self.templates))
        return {"format": FORMAT, **vars(self), "templates": entries}

    def save(self, file: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes the index as a .json file."""
        path = Path(file)
        if not self.templates:  # It would also take the place of one that someone has named.
            raise OutputError(f"{path} is not written, since there is no group to save")
        with one_file(path, Inputs(), force, (".json",)) as output:
            output.write(json_bytes(self.as_json(), ensure_ascii=False))

    def named(self, group: int, name: str | None) -> Self:
        """Returns an index in which this group has this name. Several may have the same."""
        if not isinstance(name, str | None):
            raise OptionError(f"a name is a text, not {name!r}")
        templates, at = list(self.templates), self._position(group)
        templates[at] = replace(templates[at], name=(name or "").strip() or None)
        return replace(self, templates=templates)

    def without(self, group: int) -> Self:
        """Returns an index that lacks this group."""
        at = self._position(group)
        return replace(self, templates=self.templates[:at] + self.templates[at + 1 :])

    def _position(self, group: int) -> int:
        for at, template in enumerate(self.templates):
            if template.group == group:
                return at
        raise OptionError(f"the index has no group {group!r}")

    def check_model(self, model: str) -> None:
        """Refuses a model other than the one that the index was made with."""
        if model != self.model:
            raise OptionError(f"the index was made with the model {self.model}, not {model}")

    def with_groups(
        self, features: Features, labels: Labels, names: Sequence[str], settings: LevelSettings
    ) -> Self:
        """Returns an index with a new template for each cluster, numbered on from `next_group`."""
        count, has_words = int(labels.max(initial=-1)) + 1, features.has_words
        pictures, similarity = _centroids(
            features.weighted(settings.picture.weights), labels, count
        )
        with_words = features.weighted(settings.words.weights)
        words, _ = _centroids(with_words, np.where(has_words, labels, -1), count)
        has_head = features.head.any(axis=1) & (self.level == "template")
        heads, _ = _centroids(unit_vectors(features.head), np.where(has_head, labels, -1), count)
        members: list[list[str]] = [[] for _ in range(count + 1)]
        for row in np.argsort(-similarity, kind="stable"):
            members[labels[row]].append(Path(names[row]).name)
        added = [
            Template(number, None, len(files), files[:_EXAMPLES], picture, centroid, head)
            for number, (files, picture, centroid, head) in enumerate(
                zip(members[:count], pictures, words, heads, strict=True), self.next_group
            )
            if picture
        ]
        one_offs, templates = self.one_offs + len(members[-1]), self.templates + added
        return replace(
            self, one_offs=one_offs, next_group=self.next_group + count, templates=templates
        )

    def with_documents(self, positions: Labels) -> Self:
        """Returns an index whose templates' sizes count these matches too. No centroid moves."""
        counts = np.bincount(positions, minlength=len(self.templates)).tolist()
        templates = [
            replace(t, size=t.size + n) for t, n in zip(self.templates, counts, strict=True)
        ]
        return replace(self, templates=templates)

    @property
    def holds_classes(self) -> bool:
        """Whether `teach` made it."""
        return bool(self.templates and self.templates[0].layouts)

    @property
    def documents(self) -> int:
        return self.one_offs + sum(template.size for template in self.templates)


def as_index(templates: str | os.PathLike[str] | TemplateIndex) -> TemplateIndex:
    if isinstance(templates, TemplateIndex):
        return templates
    if not isinstance(templates, str | os.PathLike):
        raise OptionError("templates and classes are a path or an index, such as teach(...).index")
    return TemplateIndex.load(templates)


def tag_of(group: int, name: str | None) -> str:
    return name or f"group-{group}"


def _centroids(
    vectors: Vectors, labels: Labels, count: int
) -> tuple[list[Centroid | None], NDArray[np.float64]]:
    """Returns each cluster's centroid, and each document's similarity to the rest of its own."""
    sums, similarity = cluster_sums(vectors, labels, count), similarity_to_rest(vectors, labels)
    sizes = np.bincount(labels + 1, minlength=count + 1)[1:]
    totals = np.bincount(labels + 1, np.nan_to_num(similarity), count + 1)[1:]
    centroids = [
        Centroid(unit_vectors(vector[None])[0], total / size if size > 1 else None)
        if size
        else None
        for vector, total, size in zip(sums, totals.tolist(), sizes.tolist(), strict=True)
    ]
    return centroids, similarity


def _template_json(template: Template) -> dict[str, Any]:
    entry = {key: getattr(template, key) for key in ("group", "name", "size", "examples")}
    entry["picture"] = _centroid_json(template.picture)
    entry["words"] = template.words and _centroid_json(template.words)
    if template.head:
        entry["head"] = _centroid_json(template.head)
    if template.layouts:
        entry["layouts"] = {
            v: list(map(_vector_json, rows)) for v, rows in template.layouts.items()
        }
        entry["regression"] = {v: _vector_json(row) for v, row in template.regression.items()}
    return entry


def _centroid_json(centroid: Centroid) -> dict[str, Any]:
    likeness = centroid.similarity and round(centroid.similarity, 3)
    return {"likeness": likeness, "vector": _vector_json(centroid.vector)}


def _vector_json(vector: Vectors) -> str:
    return base64.b64encode(vector.astype("<f2").tobytes()).decode()


def _parse_template(entry: dict[str, Any], path: Path) -> Template:
    group, name, words = entry["group"], entry.get("name"), entry["words"]
    if not isinstance(name, str | None):
        raise InputError(f"{path}: the name of group {group} must be a text in quotes")
    if type(group) is not int or not 0 <= group < 1 << 31 or (size := int(entry["size"])) < 1:
        raise ValueError
    examples, picture = list(map(str, entry["examples"])), _parse_centroid(entry["picture"])
    name = (name or "").strip() or None
    words, head = (_parse_centroid(c) if c else None for c in (words, entry.get("head")))
    template = Template(group, name, size, examples, picture, words, head)
    if "layouts" not in entry:
        return template
    views: list[View] = ["picture", "words"] if words else ["picture"]
    return replace(
        template,
        layouts={v: np.stack(list(map(_parse_vector, entry["layouts"][v]))) for v in views},
        regression={view: _parse_vector(entry["regression"][view]) for view in views},
    )


def _parse_centroid(stored: dict[str, Any]) -> Centroid:
    likeness = None if stored["likeness"] is None else float(stored["likeness"])
    if not abs(likeness or 0) <= 1:
        raise ValueError
    return Centroid(_parse_vector(stored["vector"]), likeness)


def _parse_vector(stored: str) -> Vectors:
    vector = np.frombuffer(base64.b64decode(stored), "<f2").astype(np.float32)
    if not np.isfinite(vector).all():
        raise ValueError
    return vector
