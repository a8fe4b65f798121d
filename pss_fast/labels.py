"""Reads label files: manifests, of which `documents[].pages` counts, and OpenPSS start vectors."""

import json
import os
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import InputError, check_format
from pss_fast.files.json_csv import read_json

FORMAT = 1  # of manifests too
LEFT_OUT = -1

Item = TypeVar("Item")


@dataclass(frozen=True)
class Labels:
    """The documents of one stream, as a label file or a manifest gives them."""

    origin: str  # for messages
    documents: list[list[int]]  # pages count from 1
    page_count: int | None = None  # if the file states it
    not_content: frozenset[int] = frozenset()  # pages that need not be in any document
    unreadable: frozenset[int] = frozenset()
    is_as_split: bool = False  # a manifest that nobody has corrected or reviewed
    order: list[int] | None = None  # of the paper, after two passes through a scanner

    def in_order(self, pages: Sequence[Item]) -> Sequence[Item]:
        return [pages[number - 1] for number in self.order] if self.order else pages

    def check_fit(self, page_count: int) -> None:
        """Refuses labels that cannot fit a stream of this length, whichever pages are blank."""
        self.by_page(page_count, range(page_count + 1))

    def by_page(self, page_count: int, not_content: Collection[int] = ()) -> NDArray[np.int64]:
        """Returns each page's document, or LEFT_OUT, in the order of the paper.

        Labels that do not fit the stream are refused.
        """
        documents = {}
        for page, number in sorted((p, n) for n, pages in enumerate(self.documents) for p in pages):
            if page > page_count:
                problem = f"page {page} is labelled, but the stream ends at page {page_count}"
                raise self._misfit(problem)
            if page in documents:
                raise self._misfit(f"page {page} is listed twice")
            documents[page] = number
        order = self.order or range(1, page_count + 1)
        last, ended = None, set()
        for page in order:
            if page in documents:
                if documents[page] != last and documents[page] in ended:
                    raise self._misfit(f"page {page} is cut off from its document by another one")
                ended.add(last := documents[page])
            elif page not in self.not_content and page not in not_content:
                raise self._misfit(f"page {page} of {page_count} is in no document")
        if self.page_count not in (None, page_count):
            raise self._misfit(f"it ends at page {self.page_count}, and the stream at {page_count}")
        return np.array([documents.get(page, LEFT_OUT) for page in order])

    def _misfit(self, problem: str) -> InputError:
        return InputError(f"{self.origin}: {problem}")


def read_labels(file: str | os.PathLike[str]) -> dict[str, Labels]:
    """Reads the labels by stream: a manifest's one, named like the file, or an OpenPSS file's."""
    path = Path(file)
    content = read_json(path)
    if isinstance(content, dict) and "documents" in content:
        return {path.stem: labels_of_manifest(content, str(path))}
    vectors = content.values() if isinstance(content, dict) else ()
    if not vectors or not all(
        isinstance(v, list) and v and not isinstance(v[0], dict) for v in vectors
    ):
        raise InputError(f'{path}: expected the key "documents", or a start vector for each stream')
    return {name: _of_start_vector(v, f"{path}, stream {name}") for name, v in content.items()}


def labels_of_manifest(manifest: Mapping[str, Any], origin: str) -> Labels:
    """Checks a manifest's documents, and returns them as labels."""
    check_format(manifest.get("format", FORMAT), FORMAT, origin)
    entries = manifest["documents"]
    # A stream of only separators has no documents, and its manifest says why.
    if not isinstance(entries, list) or not (entries or manifest.get("pages")):
        raise InputError(f'{origin}: "documents" must be a list that is not empty')
    for number, entry in enumerate(entries, 1):
        pages = entry.get("pages") if isinstance(entry, dict) else None
        if not isinstance(pages, list) or not pages:
            raise InputError(f'{origin}: document {number} has no list of "pages"')
        for page in pages:
            if type(page) is not int or page < 1:
                raise InputError(
                    f"{origin}: document {number} has page {json.dumps(page)[:40]}; pages are "
                    "whole numbers that count from 1"
                )
    try:
        pages = manifest.get("pages", ())
        not_content = frozenset(p["page"] for p in pages if p["role"] in ("blank", "separator"))
        unreadable = frozenset(int(p["page"]) for p in pages if p["role"] == "unreadable")
        page_count = int(manifest["page_count"]) if "page_count" in manifest else None
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f'{origin}: "pages" or "page_count" is not as in a manifest') from error
    documents = [entry["pages"] for entry in entries]
    is_as_split = manifest.get("checksum") == checksum(documents) and not manifest.get("reviewed")
    if (order := manifest.get("order")) is not None and not _is_order(order, page_count):
        raise InputError(f'{origin}: "order" must list every page once')
    return Labels(origin, documents, page_count, not_content, unreadable, is_as_split, order)


def _is_order(order: Any, page_count: int | None) -> bool:
    is_numbers = isinstance(order, list) and all(type(page) is int for page in order)
    return is_numbers and len(order) == page_count and sorted(order) == [*range(1, len(order) + 1)]


def checksum(documents: list[list[int]]) -> str:
    """Returns the checksum that a manifest keeps, so that a correction to its documents shows."""
    return f"{zlib.crc32(json.dumps(documents).encode()):08x}"


def _of_start_vector(vector: list[Any], origin: str) -> Labels:
    documents: list[list[int]] = []
    for page, value in enumerate(vector, 1):
        if value not in (0, 1):
            raise InputError(f"{origin}: page {page} has {json.dumps(value)[:40]}, not 0 or 1")
        if value or page == 1:
            documents.append([])
        documents[-1].append(page)
    return Labels(origin, documents, len(vector))


def starts_of(document: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Turns the result of `Labels.by_page` into starts. A page that is left out starts nothing."""
    starts, kept = np.zeros(len(document), bool), np.flatnonzero(document != LEFT_OUT)
    starts[kept] = np.diff(document[kept], prepend=LEFT_OUT) != 0
    return starts
