"""A template index: the groups of one collection, saved so that later documents can be assigned."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import InputError, OptionError, check_format
from pss_fast.files.json_csv import read_json
from pss_fast.grouping.blend import Blend, Blends, Features, Level, Rows
from pss_fast.grouping.choice import Labels, group_sums, likeness_to_rest
from pss_fast.runtime.neighbours import Vectors, nearest, unit_vectors

FORMAT = 1
_EXAMPLES = 3


class Centre(NamedTuple):
    vector: Vectors
    likeness: float | None  # of a typical member to the others; None if there was only one


@dataclass(frozen=True)
class Template:
    group: int
    name: str | None
    size: int
    examples: list[str]  # the most typical files
    picture: Centre
    words: Centre | None  # None if no member had words

    @property
    def tag(self) -> str:
        return tag_of(self.group, self.name)


class Matches(NamedTuple):
    """For each document, the template that it fits best."""

    positions: Labels  # in the index; -1 if it fits none
    likeness: NDArray[np.float64]
    novelty: NDArray[np.float64]  # above 0 if it fits none; at least -1
    typical: NDArray[np.float64]  # the likeness of that template's own members; NaN if unknown


@dataclass(frozen=True)
class TemplateIndex:
    model: str  # its name and a digest of its weights
    level: Level
    one_offs: int = 0  # among the documents that it was made from
    next_group: int = 0  # so that the number of a removed group never means another
    templates: list[Template] = field(default_factory=list)

    @classmethod
    def load(cls, file: str | os.PathLike[str]) -> Self:
        stored = read_json(path := Path(file))
        if not isinstance(stored, dict) or "templates" not in stored:
            raise InputError(f"{path} is no template index", hint="save-templates")
        check_format(stored.get("format"), FORMAT, path)
        try:
            templates = [_template(entry, path) for entry in stored["templates"]]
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
        entries = [
            vars(t) | {"picture": _stored(t.picture), "words": t.words and _stored(t.words)}
            for t in self.templates
        ]
        return {"format": FORMAT, **vars(self), "templates": entries}

    def save(self, file: str | os.PathLike[str], *, force: bool = False) -> None:
        from pss_fast.grouping.output.tables import write_index

        write_index(self, Path(file), force)

    def named(self, group: int, name: str | None) -> Self:
        """An index in which this group has this name. Several may have the same."""
        if not isinstance(name, str | None):
            raise OptionError(f"a name is a text, not {name!r}")
        templates, at = list(self.templates), self._position(group)
        templates[at] = replace(templates[at], name=(name or "").strip() or None)
        return replace(self, templates=templates)

    def without(self, group: int) -> Self:
        at = self._position(group)
        return replace(self, templates=self.templates[:at] + self.templates[at + 1 :])

    def _position(self, group: int) -> int:
        for at, template in enumerate(self.templates):
            if template.group == group:
                return at
        raise OptionError(f"the index has no group {group!r}")

    def check_model(self, model: str) -> None:
        if model != self.model:
            raise OptionError(
                f"the template index was made with the model {self.model}, not {model}"
            )

    def match(self, features: Features, blends: Blends) -> Matches:
        """By words and look where both sides have words, and by the look alone where not."""
        count, has_words = len(features.look), features.has_words
        best = Matches(np.full(count, -1), np.zeros(count), np.ones(count), np.full(count, np.nan))
        best.novelty[:] = np.inf if self.templates else 1
        words = {at: t.words for at, t in enumerate(self.templates) if t.words}
        pictures = {at: t.picture for at, t in enumerate(self.templates)}
        wordless = {at: centre for at, centre in pictures.items() if at not in words}
        _match(best, features, np.flatnonzero(has_words), blends.words, words)
        _match(best, features, np.flatnonzero(has_words), blends.picture, wordless)
        _match(best, features, np.flatnonzero(~has_words), blends.picture, pictures)
        best.positions[best.novelty > 0] = -1
        return best

    def with_groups(
        self, features: Features, labels: Labels, names: Sequence[str], blends: Blends
    ) -> Self:
        """Adds a template for each label from 0, numbered on from `next_group`."""
        count, has_words = int(labels.max(initial=-1)) + 1, features.has_words
        pictures, likeness = _centres(blends.picture.vectors(features), labels, count)
        words, _ = _centres(blends.words.vectors(features), np.where(has_words, labels, -1), count)
        members: list[list[str]] = [[] for _ in range(count + 1)]
        for row in np.argsort(-likeness, kind="stable"):
            members[labels[row]].append(Path(names[row]).name)
        added = [
            Template(number, None, len(files), files[:_EXAMPLES], picture, centre)
            for number, (files, picture, centre) in enumerate(
                zip(members[:count], pictures, words, strict=True), self.next_group
            )
            if picture
        ]
        one_offs, templates = self.one_offs + len(members[-1]), self.templates + added
        return replace(
            self, one_offs=one_offs, next_group=self.next_group + count, templates=templates
        )

    def counting(self, positions: Labels) -> Self:
        """With these documents added to its templates' sizes. Their centres stay where they are."""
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


def _match(
    best: Matches, features: Features, rows: Rows, blend: Blend, centres: dict[int, Centre]
) -> None:
    if not (len(rows) and centres):
        return
    vectors = blend.vectors(features.of(rows))
    if any(centre.vector.shape != vectors.shape[1:] for centre in centres.values()):
        raise OptionError("the template index does not fit its model; change only its names")
    found = nearest([centre.vector for centre in centres.values()], vectors)
    likeness, at = 1 - found.distances[:, 0], found.indexes[:, 0]
    novelty = (blend.match - likeness) / (1 - blend.match)
    typical = np.array([centre.likeness for centre in centres.values()], float)
    is_better = novelty < best.novelty[rows]
    values = np.array(list(centres))[at], likeness, novelty, typical[at]
    for column, value in zip(best, values, strict=True):
        column[rows[is_better]] = value[is_better]


def _centres(
    vectors: Vectors, labels: Labels, count: int
) -> tuple[list[Centre | None], NDArray[np.float64]]:
    sums, likeness = group_sums(vectors, labels, count), likeness_to_rest(vectors, labels)
    sizes = np.bincount(labels + 1, minlength=count + 1)[1:]
    totals = np.bincount(labels + 1, np.nan_to_num(likeness), count + 1)[1:]
    centres = [
        Centre(unit_vectors(vector[None])[0], total / size if size > 1 else None) if size else None
        for vector, total, size in zip(sums, totals.tolist(), sizes.tolist(), strict=True)
    ]
    return centres, likeness


def _stored(centre: Centre) -> dict[str, Any]:
    vector = base64.b64encode(centre.vector.astype("<f2").tobytes()).decode()
    return {"likeness": centre.likeness and round(centre.likeness, 3), "vector": vector}


def _template(entry: dict[str, Any], path: Path) -> Template:
    group, name, words = entry["group"], entry.get("name"), entry["words"]
    if not isinstance(name, str | None):
        raise InputError(f"{path}: the name of group {group} must be a text in quotes")
    if type(group) is not int or not 0 <= group < 1 << 31 or (size := int(entry["size"])) < 1:
        raise ValueError
    examples, picture = list(map(str, entry["examples"])), _centre(entry["picture"])
    name = (name or "").strip() or None
    return Template(group, name, size, examples, picture, _centre(words) if words else None)


def _centre(stored: dict[str, Any]) -> Centre:
    vector = np.frombuffer(base64.b64decode(stored["vector"]), "<f2").astype(np.float32)
    if not np.isfinite(vector).all():
        raise ValueError
    return Centre(vector, None if stored["likeness"] is None else float(stored["likeness"]))
