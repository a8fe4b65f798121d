"""A manifest -> a CSV file with a row for each document."""

import csv
import io
from collections.abc import Iterable, Sequence

from pss_fast.export.manifests import Manifest

_COLUMNS = "file", "source", "document", "first_page", "last_page", "pages", "barcode", "confidence"


def index_of(manifest: Manifest) -> bytes:
    is_tagged = "templates" in manifest.get("settings", ())
    rows: list[Sequence[object]] = [_COLUMNS + ("template",) * is_tagged]
    for number, document in enumerate(manifest["documents"], 1):
        pages = document["pages"]
        row = [document["file"], manifest["source"], number, pages[0], pages[-1], len(pages)]
        row += document.get("barcode"), document.get("confidence", 1)
        rows.append(row + [document.get("template")] * is_tagged)
    return csv_bytes(rows)


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    writer = csv.writer(table := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_inert, row) for row in rows)
    return table.getvalue().encode("utf-8-sig", "replace")  # Excel needs the mark


def _inert(value: object) -> object:
    """A spreadsheet would run these as formulas."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
