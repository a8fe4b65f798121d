"""Formats a grouping's files and groups as JSON objects and as a CSV table."""

from collections.abc import Sequence
from typing import Any

from pss_fast.files.json_csv import csv_bytes
from pss_fast.grouping.groups import Group, GroupedFile

_COLUMNS = "file", "group", "name", "likeness", "note"


def json_item(item: GroupedFile) -> dict[str, Any]:
    """Returns a file's entry. Keys that do not apply to it are left out."""
    optional = {
        "likeness": item.likeness,
        "unseen": item.unseen,
        "novelty": item.novelty,
        "confidence": item.confidence,
        "reason": item.reason,
        "blank": item.blank or None,
        "error": item.error,
    }
    present = {key: value for key, value in optional.items() if value is not None}
    return {"file": item.file, "group": item.group, **present}


def json_group(group: Group) -> dict[str, Any]:
    return {"group": group.number, "size": group.size, "name": group.name, "new": group.is_new}


def csv_table(items: Sequence[GroupedFile], groups: Sequence[Group]) -> bytes:
    """Returns a table with a row for each file. Assigned files also have a confidence."""
    names: dict[int | None, str | None] = {group.number: group.name for group in groups}
    rows = [(i.file, i.group, names.get(i.group), i.likeness, _note(i)) for i in items]
    if all(item.confidence is None for item in items):
        return csv_bytes([_COLUMNS, *rows])
    longer = ((*row, item.confidence) for row, item in zip(rows, items, strict=True))
    return csv_bytes([(*_COLUMNS, "confidence"), *longer])


def _note(item: GroupedFile) -> str:
    if item.error:
        return item.error
    if item.blank:
        return "blank"
    return "unseen" if item.unseen else item.reason or ""
