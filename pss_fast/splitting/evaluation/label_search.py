"""Finds the label file of each scan, and refuses one that is missing or could be the wrong one."""

from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from pss_fast.errors import InputError
from pss_fast.labels import Labels, labels_of_manifest, read_labels
from pss_fast.manifest import read_manifest
from pss_fast.pages.inputs import list_json, list_scans, stream_name, with_real_name


class LabelledScan(NamedTuple):
    path: Path
    labels: Labels


class LabelSearch:
    """Finds labels by their stream's name, beside the stream or in the given folder or file."""

    def __init__(self, given: str | PathLike[str] | None = None) -> None:
        self.given = None if given is None else Path(given)
        self._in_file = read_labels(self.given) if self.given and not self.given.is_dir() else None
        self._stream_by_origin: dict[str, Path] = {}

    def for_stream(self, stream: Path, name: str, *, is_alone: bool = False) -> Labels | None:
        """Returns the stream's labels, or None.

        `is_alone` says that there is no other stream that a given file could be meant for.
        """
        found = self._in_file
        if found is None:
            path = self._expected(stream, name)
            found = read_labels(path) if path.stem == name and path.is_file() else {}
        elif is_alone and self.given and self.given.stem in found:
            name = name if name in found else self.given.stem
        labels = found.get(name)
        if labels and labels.is_as_split:
            raise InputError(
                f"{labels.origin} is as split wrote it, and the model would be measured "
                'against itself; correct it or, if its cuts are right, add "reviewed": true'
            )
        if labels:
            place = stream.resolve()
            if (first := self._stream_by_origin.setdefault(labels.origin, place)) != place:
                raise InputError(f"{labels.origin} cannot label both {first} and {stream}")
        return labels

    def missing(self, stream: Path, name: str) -> InputError:
        """Returns the error for a stream that has no labels."""
        if self._in_file is not None:
            return InputError(f"{stream}: {self.given} has no labels for the stream {name}")
        expected = self._expected(stream, name)
        return InputError(f"{stream}: its label file {expected} is missing", hint="labels")

    def unused(self) -> list[str]:
        """Returns the streams of a given label file that nothing has asked for."""
        return [
            n
            for n, labels in (self._in_file or {}).items()
            if labels.origin not in self._stream_by_origin
        ]

    def scans(self, path: Path, *, is_alone: bool = False) -> list[LabelledScan]:
        """Returns the scan itself, or the scans in a folder, with their labels.

        A folder without any labels gives an empty list.
        """
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        members = list_scans(path) if path.is_dir() else []
        # In a watch folder's `done`, only the reviewed scans are labelled.
        members = [m for m in members if not self._was_only_delivered(m)] or members
        found = [self.for_stream(member, stream_name(member)) for member in members]
        if not any(found):
            if labels := self.for_stream(path, stream_name(path), is_alone=is_alone):
                return [LabelledScan(path, labels)]
            if not path.is_dir():
                raise self.missing(path, path.stem)
            return []
        scans = []
        for member, labels in zip(members, found, strict=True):
            if labels:
                scans.append(LabelledScan(member, labels))
            elif not member.is_dir() or _holds_page_images(member):
                raise self.missing(member, stream_name(member))
        return scans

    def _was_only_delivered(self, stream: Path) -> bool:
        with suppress(InputError):
            if (
                self._in_file is None
                and (path := self._expected(stream, stream_name(stream))).is_file()
            ):
                kept = read_manifest(path)
                return bool(kept.get("kept")) and labels_of_manifest(kept, str(path)).is_as_split
        return False

    def _expected(self, stream: Path, name: str) -> Path:
        return (self.given or with_real_name(stream).parent) / f"{name}.json"


def _holds_page_images(folder: Path) -> bool:
    """Whether the folder is a stream of page images, and not an output folder or a model."""
    files = [path for path in list_scans(folder) if not path.is_dir()]
    return bool(files) and not list_json(folder) and all(f.suffix.lower() != ".pdf" for f in files)
