"""Manifests as files: how they are laid out, and what a corrected one must still hold."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pss_fast.errors import InputError
from pss_fast.metrics.labels import checksum, front_page, labels_of_manifest, read_json

Manifest = dict[str, Any]

MAY_BE_LEFT_OUT = ("blank", "separator")


def manifest_bytes(manifest: Manifest, *, ensure_ascii: bool = True) -> bytes:
    """One document or page to a line, which suits both an editor and a diff."""
    dumps = json.JSONEncoder(ensure_ascii=ensure_ascii).encode

    def lines() -> Iterator[str]:
        for key, value in manifest.items():
            text = dumps(value)
            if isinstance(value, list) and value and not isinstance(value[0], int):
                text = "[\n    " + ",\n    ".join(map(dumps, value)) + "\n  ]"
            yield f"  {dumps(key)}: {text}"

    return ("{\n" + ",\n".join(lines()) + "\n}\n").encode(errors="backslashreplace")


def read_manifest(path: Path) -> Manifest:
    if path.is_dir() or path.suffix.lower() in (".pdf", ".tif", ".tiff"):
        raise InputError(f"{path} is no manifest; name the .json file that split wrote")
    manifest = read_json(path)
    if not isinstance(manifest, dict) or not {"documents", "pages", "source"} <= manifest.keys():
        raise InputError(f"{path} is no whole manifest; correct the one that split wrote")
    count = labels_of_manifest(manifest, str(path)).page_count
    pages, warnings = manifest["pages"], manifest.setdefault("warnings", [])
    if not isinstance(pages, list) or count != len(pages) or count != manifest["page_count"]:
        raise InputError(f'{path}: "pages" must have an entry for each of "page_count"')
    for number, entry in enumerate(pages, 1):
        if not _is_page_entry(entry, number):
            raise InputError(f'{path}: entry {number} of "pages" is not as split wrote it')
    if not isinstance(manifest.get("settings", {}), dict):
        raise InputError(f'{path}: "settings" is not as split wrote it')
    texts = [manifest["source"], manifest.get("source_path") or ""]
    texts += [d.get(key) or "" for d in manifest["documents"] for key in ("barcode", "template")]
    if not (_are_texts(texts) and _are_texts(warnings)):
        raise InputError(
            f"{path}: sources, barcodes, templates and warnings must be texts in quotes"
        )
    if problem := page_problem(manifest):
        raise InputError(f"{path}: {problem}")
    return manifest


def page_problem(manifest: Manifest) -> str | None:
    """Why these documents would lose or repeat a page, if they would."""
    if not all(document["pages"] for document in manifest["documents"]):
        return "a document is empty"
    counts = Counter(page for document in manifest["documents"] for page in document["pages"])
    for page, count in counts.items():
        if not 1 <= page <= manifest["page_count"]:
            return f"there is no page {page}; the stream has {manifest['page_count']}"
        if count > 1:
            return f"page {page} is listed twice"
    for entry in manifest["pages"]:
        if entry["page"] not in counts and entry["role"] not in MAY_BE_LEFT_OUT:
            return f"page {entry['page']} is in no document, and is neither blank nor a separator"
    return None


def follow_documents(manifest: Manifest) -> None:
    """Brings up to date what depends on the documents' pages, after a correction."""
    for entry in manifest["pages"]:
        entry["left_out"] = True
    _follow_tags(manifest)
    for document in manifest["documents"]:
        entries = [manifest["pages"][number - 1] for number in document["pages"]]
        for entry in entries:
            del entry["left_out"]
        barcodes = [entry["barcode"] for entry in entries if entry.get("barcode")]
        if barcodes and not document.get("barcode"):
            document["barcode"] = barcodes[0]


def _follow_tags(manifest: Manifest) -> None:
    """A tag goes with the page that it was read from, unless someone has plainly typed it."""
    documents, pages = manifest["documents"], manifest["pages"]
    roles, read = [entry["role"] for entry in pages], {entry.get("template") for entry in pages}
    is_as_split = manifest.get("checksum") == checksum([d["pages"] for d in documents])
    for document in documents:
        front = pages[front_page(document["pages"], roles) - 1]
        if "template" in document and (is_as_split or document["template"] not in read):
            front["template"] = document["template"]
        document.pop("template", None)
        if "template" in front:
            document["template"] = front["template"]


def _is_page_entry(entry: Any, number: int) -> bool:
    return (
        entry["page"] == number
        and _are_texts(reasons := entry.get("reasons"))
        and (entry["role"] != "unreadable" or bool(reasons))
        and isinstance(entry.get("start_probability"), int | float)
        and 0 <= entry["start_probability"] <= 1
        and isinstance(entry.get("barcode", ""), str)
        and isinstance(entry.get("template"), str | None)
    )


def _are_texts(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)
