"""Puts fields and rotations into a fresh split's result, or into a corrected manifest."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from pss_fast.manifest import (
    Manifest,
    Role,
    has_current_fields,
    set_fields,
    set_indexing,
    set_rotations,
)
from pss_fast.pages import Stream
from pss_fast.runtime.workers import Progress, Workers
from pss_fast.splitting.indexing.indexer import Indexer
from pss_fast.splitting.indexing.phrases import Found
from pss_fast.splitting.segmentation import Segmentation


def index_result(indexer: Indexer, result: Segmentation, progress: Progress | None) -> Segmentation:
    """Returns the result with its documents' fields, and its pages' rotations."""
    roles = [page.role for page in result.pages]
    printed = [_printed(document.pages, roles) for document in result.documents]
    to_turn = [number for pages in printed for number in pages] if indexer.settings.upright else []
    values, rotations = indexer.index(result.stream, printed, to_turn, result.workers, progress)
    documents = [
        replace(document, fields=_values(found), reasons=document.reasons | _reasons(found))
        for document, found in zip(result.documents, values, strict=True)
    ]
    pages = [replace(page, rotation=rotations.get(page.page)) for page in result.pages]
    return replace(result, documents=documents, pages=pages)


def index_manifest(indexer: Indexer, stream: Stream, manifest: Manifest, workers: Workers) -> None:
    """Indexes what a correction, or a change of the settings, has left without its values."""
    settings, earlier = indexer.settings, manifest.get("settings", {})
    is_same = all(earlier.get(key) == getattr(settings, key) for key in ("fields", "date_order"))
    set_indexing(manifest, vars(settings))
    documents, entries = manifest["documents"], manifest["pages"]
    roles = [entry["role"] for entry in entries]
    stale = [d for d in documents if settings.fields and not (is_same and has_current_fields(d))]
    printed = _printed((number for document in documents for number in document["pages"]), roles)
    to_turn = [n for n in printed if settings.upright and "rotation" not in entries[n - 1]]
    pages = [_printed(document["pages"], roles) for document in stale]
    values, rotations = indexer.index(stream, pages, to_turn, workers)
    for document, found in zip(stale, values, strict=True):
        set_fields(document, _values(found), _reasons(found))
    set_rotations(manifest, rotations)


def _printed(pages: Iterable[int], roles: Sequence[Role]) -> list[int]:
    return [number for number in pages if roles[number - 1] != "blank"]


def _values(found: Mapping[str, Found]) -> dict[str, str | None]:
    return {name: one.value for name, one in found.items()}


def _reasons(found: Mapping[str, Found]) -> dict[str, str]:
    return {name: one.reason for name, one in found.items() if one.reason}
