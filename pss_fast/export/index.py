"""A manifest -> a CSV file with a row for each document."""

import csv
import io

from pss_fast.export.manifests import Manifest

_COLUMNS = "file", "source", "document", "first_page", "last_page", "pages", "barcode", "confidence"


def index_of(manifest: Manifest) -> bytes:
    writer = csv.writer(table := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_COLUMNS)
    for number, document in enumerate(manifest["documents"], 1):
        pages = document["pages"]
        names = map(_as_text, (document["file"], manifest["source"]))
        barcode, confidence = _as_text(document.get("barcode") or ""), document.get("confidence", 1)
        writer.writerow([*names, number, pages[0], pages[-1], len(pages), barcode, confidence])
    return table.getvalue().encode("utf-8-sig", "replace")  # Excel needs the mark


def _as_text(value: str) -> str:
    """A spreadsheet would run these as formulas."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
