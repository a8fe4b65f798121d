"""A grouping as JSON or CSV, and a template index as JSON."""

from pathlib import Path

from pss_fast.errors import OutputError
from pss_fast.files.json_csv import csv_bytes, json_bytes
from pss_fast.files.outputs import Inputs, one_file
from pss_fast.grouping.index import TemplateIndex
from pss_fast.grouping.result import Grouping

_COLUMNS = "file", "group", "name", "likeness", "note"


def write_table(grouping: Grouping, path: Path, force: bool) -> None:
    is_json = path.suffix.lower() == ".json"
    with one_file(path, inputs_of(grouping), force, (".json", ".csv")) as file:
        file.write(json_bytes(grouping.as_json()) if is_json else _as_csv(grouping))


def write_index(index: TemplateIndex, path: Path, force: bool) -> None:
    if not index.templates:  # It would also take the place of one that someone has named.
        raise OutputError(f"{path} is not written, since there is no group to save")
    with one_file(path, Inputs(), force, (".json",)) as file:
        file.write(json_bytes(index.as_json(), ensure_ascii=False))


def inputs_of(grouping: Grouping) -> Inputs:
    return Inputs([path for path in grouping.paths if path])


def _as_csv(grouping: Grouping) -> bytes:
    names = {group.number: group.name for group in grouping.groups}
    rows = (
        (
            item.file,
            item.group,
            None if item.group is None else names[item.group],
            item.likeness,
            item.error or "blank" * item.blank or "unseen" * bool(item.unseen),
        )
        for item in grouping.items
    )
    return csv_bytes([_COLUMNS, *rows])
