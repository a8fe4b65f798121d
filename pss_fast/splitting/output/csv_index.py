"""The CSV index, which has a row for each document."""

from collections.abc import Mapping
from typing import Any

from pss_fast.files.json_csv import csv_bytes
from pss_fast.files.names import free_name
from pss_fast.manifest import TAG_SETTINGS, Manifest, page_ranges
from pss_fast.splitting.output.layout import Layout

_COLUMNS = "file", "source", "document", "first_page", "last_page", "pages", "barcode", "confidence"


def csv_index(manifest: Manifest, layout: Layout) -> bytes:
    """Returns the file. An option that is off has no columns."""
    settings, documents = manifest.get("settings", {}), manifest["documents"]
    tags = [key for key, setting in TAG_SETTINGS.items() if setting in settings]
    columns = [*_COLUMNS, *(name for key in tags for name in (key, f"{key}_confidence"))]
    if settings.get("upright"):
        columns.append("turned_pages")
    if layout.searchable:
        columns.append("searchable")
    fields = dict.fromkeys(settings.get("fields", ()))
    fields |= dict.fromkeys(name for document in documents for name in document.get("fields", ()))
    last = ["reasons"] if tags or fields else []
    own_columns, is_taken = (*columns, *last), {*columns, *last, *fields}.__contains__
    header = [free_name(f"field_{n}", is_taken) if n in own_columns else n for n in fields]
    rows: list[list[object]] = [[*columns, *header, *last]]
    for number, document in enumerate(documents, 1):
        values, own = _values(manifest, number, document), document.get("fields", {})
        rows.append([*map(values.get, columns), *map(own.get, fields), *map(values.get, last)])
    return csv_bytes(rows)


def _values(manifest: Manifest, number: int, document: Mapping[str, Any]) -> dict[str, object]:
    pages = document["pages"]
    entries = [manifest["pages"][page - 1] for page in pages]
    has_failed = any(entry.get("text_layer") == "failed" for entry in entries)
    return {
        "confidence": 1,
        **document,
        "source": manifest["source"],
        "document": number,
        "first_page": pages[0],
        "last_page": pages[-1],
        "pages": len(pages),
        "turned_pages": page_ranges(entry["page"] for entry in entries if entry.get("rotation")),
        "searchable": "no" if has_failed else "yes",
        "reasons": "; ".join(f"{name}: {why}" for name, why in document.get("reasons", {}).items()),
    }
