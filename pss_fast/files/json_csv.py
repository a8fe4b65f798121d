"""Reads JSON files, and formats JSON and CSV for writing."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pss_fast.errors import InputError, cause

MAX_BYTES = 256 << 20  # five times the manifest of the longest stream that can be split


def read_json(path: Path) -> Any:
    """Reads a JSON file of limited size. Any failure becomes an `InputError`."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a JSON file is limited to {MAX_BYTES >> 20} MB")
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {cause(error)}") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not text in UTF-8: {cause(error)}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {cause(error)}") from error


def is_json_with(path: Path, key: str) -> bool:
    """Whether the file is a JSON object with this key, which tells the jobs' results apart."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    return isinstance(content := read_json(path), dict) and key in content


def json_bytes(content: Mapping[str, Any], *, ensure_ascii: bool = True) -> bytes:
    """Formats JSON with one document or page to a line, which suits both an editor and a diff."""
    dumps = json.JSONEncoder(ensure_ascii=ensure_ascii).encode
    # One call for a whole list is twice as fast. No JSON text holds a bare NUL.
    marked = json.JSONEncoder(ensure_ascii=ensure_ascii, separators=("\0", ": ")).encode

    def entries(values: list[Any]) -> str:
        if (text := marked(values)[1:-1]).count("}\0{") == len(values) - 1:
            return text.replace("}\0{", "},\n    {").replace("\0", ", ")
        return ",\n    ".join(map(dumps, values))

    def lines() -> Iterator[str]:
        for key, value in content.items():
            if isinstance(value, list) and value and not isinstance(value[0], int):
                text = f"[\n    {entries(value)}\n  ]"
            else:
                text = dumps(value)
            yield f"  {dumps(key)}: {text}"

    return ("{\n" + ",\n".join(lines()) + "\n}\n").encode(errors="backslashreplace")


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """Formats rows as CSV that a spreadsheet opens safely."""
    writer = csv.writer(table := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_escape_formula, row) for row in rows)
    return table.getvalue().encode("utf-8-sig", "replace")  # Excel needs the mark


def _escape_formula(value: object) -> object:
    """Puts an apostrophe before a text that a spreadsheet would run as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
