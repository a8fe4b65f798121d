"""Saves the groups of one collection as a template index, and matches later documents with it."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import InputError, OptionError, OutputError, check_format
from pss_fast.files.json_csv import json_bytes, read_json
from pss_fast.files.outputs import Inputs, one_file
from pss_fast.grouping.clustering.labels import Labels, cluster_sums, similarity_to_rest
from pss_fast.grouping.clustering.method import ClusterSettings, LevelSettings
from pss_fast.grouping.features import Features, Level, Rows
from pss_fast.runtime.neighbours import Vectors, nearest, unit_vectors
from pss_fast.runtime.network import Device

FORMAT = 1
_EXAMPLES = 3


class Centroid(NamedTuple):
    """The mean direction of a template's members."""

    vector: Vectors
    similarity: float | None  # of a typical member to the others; None if there was only one


@dataclass(frozen=True)
class Template:
    """One saved group, with a centroid for the picture alone and one for picture and words."""

    group: int
    name: str | None
    size: int
    examples: list[str]  # the most typical files
    picture: Centroid
    words: Centroid | None  # None if no member had words

    @property
    def tag(self) -> str:
        return tag_of(self.group, self.name)


class Matches(NamedTuple):
    """The template that each document fits best."""

    positions: Labels  # in the index; -1 if it fits none
    similarity: NDArray[np.float64]
    novelty: NDArray[np.float64]  # above 0 if it fits none; at least -1
    typical: NDArray[np.float64]  # the similarity of that template's own members; NaN if unknown


@dataclass(frozen=True)
class TemplateIndex:
    """The saved groups of a collection. It never changes; its methods return new indexes."""

    model: str  # its name and a digest of its weights
    level: Level
    one_offs: int = 0  # among the documents that it was made from
    next_group: int = 0  # so that the number of a removed group never means another
    templates: list[Template] = field(default_factory=list)

    @classmethod
    def load(cls, file: str | os.PathLike[str]) -> Self:
        """Reads an index from its JSON file."""
        stored = read_json(path := Path(file))
        if not isinstance(stored, dict) or "templates" not in stored:
            raise InputError(f"{path} is no template index", hint="save-templates")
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
            raise InputError(f"{path} is not as group wrote it; change only its names") from error
        if len({template.group for template in templates}) < len(templates):
            raise InputError(f"{path} lists a group twice")
        return index

    def as_json(self) -> dict[str, Any]:
        """Returns the content of the index's JSON file."""
        entries = [
            vars(t)
            | {"picture": _centroid_json(t.picture), "words": t.words and _centroid_json(t.words)}
            for t in self.templates
        ]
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
            raise OptionError(
                f"the template index was made with the model {self.model}, not {model}"
            )

    def match(self, features: Features, settings: LevelSettings, device: Device = "cpu") -> Matches:
        """Finds each document's best template. Words are compared only if both sides have some."""
        count, has_words = len(features.look), features.has_words
        best = Matches(np.full(count, -1), np.zeros(count), np.ones(count), np.full(count, np.nan))
        best.novelty[:] = np.inf if self.templates else 1
        words = {at: t.words for at, t in enumerate(self.templates) if t.words}
        pictures = {at: t.picture for at, t in enumerate(self.templates)}
        wordless = {at: centroid for at, centroid in pictures.items() if at not in words}
        rows, others = np.flatnonzero(has_words), np.flatnonzero(~has_words)
        _keep_best_matches(best, features, rows, settings.words, words, device)
        _keep_best_matches(best, features, rows, settings.picture, wordless, device)
        _keep_best_matches(best, features, others, settings.picture, pictures, device)
        best.positions[best.novelty > 0] = -1
        return best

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
        members: list[list[str]] = [[] for _ in range(count + 1)]
        for row in np.argsort(-similarity, kind="stable"):
            members[labels[row]].append(Path(names[row]).name)
        added = [
            Template(number, None, len(files), files[:_EXAMPLES], picture, centroid)
            for number, (files, picture, centroid) in enumerate(
                zip(members[:count], pictures, words, strict=True), self.next_group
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
    def documents(self) -> int:
        return self.one_offs + sum(template.size for template in self.templates)


def as_index(templates: str | os.PathLike[str] | TemplateIndex) -> TemplateIndex:
    return templates if isinstance(templates, TemplateIndex) else TemplateIndex.load(templates)


def tag_of(group: int, name: str | None) -> str:
    return name or f"group-{group}"


def _keep_best_matches(
    best: Matches,
    features: Features,
    rows: Rows,
    settings: ClusterSettings,
    centroids: dict[int, Centroid],
    device: Device,
) -> None:
    """Updates `best` for those of these rows that fit one of the centroids better."""
    if not (len(rows) and centroids):
        return
    vectors = features.subset(rows).weighted(settings.weights)
    if any(centroid.vector.shape != vectors.shape[1:] for centroid in centroids.values()):
        raise OptionError("the template index does not fit its model; change only its names")
    found = nearest([centroid.vector for centroid in centroids.values()], vectors, device=device)
    similarity, at = 1 - found.distances[:, 0], found.indexes[:, 0]
    novelty = (settings.match - similarity) / (1 - settings.match)
    typical = np.array([centroid.similarity for centroid in centroids.values()], float)
    is_better = novelty < best.novelty[rows]
    values = np.array(list(centroids))[at], similarity, novelty, typical[at]
    for column, value in zip(best, values, strict=True):
        column[rows[is_better]] = value[is_better]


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


def _centroid_json(centroid: Centroid) -> dict[str, Any]:
    vector = base64.b64encode(centroid.vector.astype("<f2").tobytes()).decode()
    return {"likeness": centroid.similarity and round(centroid.similarity, 3), "vector": vector}


def _parse_template(entry: dict[str, Any], path: Path) -> Template:
    group, name, words = entry["group"], entry.get("name"), entry["words"]
    if not isinstance(name, str | None):
        raise InputError(f"{path}: the name of group {group} must be a text in quotes")
    if type(group) is not int or not 0 <= group < 1 << 31 or (size := int(entry["size"])) < 1:
        raise ValueError
    examples, picture = list(map(str, entry["examples"])), _parse_centroid(entry["picture"])
    name = (name or "").strip() or None
    return Template(group, name, size, examples, picture, _parse_centroid(words) if words else None)


def _parse_centroid(stored: dict[str, Any]) -> Centroid:
    vector = np.frombuffer(base64.b64decode(stored["vector"]), "<f2").astype(np.float32)
    if not np.isfinite(vector).all():
        raise ValueError
    return Centroid(vector, None if stored["likeness"] is None else float(stored["likeness"]))
