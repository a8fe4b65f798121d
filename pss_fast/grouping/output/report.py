"""A grouping as one HTML file, without scripts or links to anything outside it."""

import base64
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image

from pss_fast.files.outputs import one_file
from pss_fast.grouping.output.map import MOST_POINTS, Point, colour, map_svg, plain
from pss_fast.grouping.output.tables import inputs_of
from pss_fast.grouping.result import GroupedFile, Grouping
from pss_fast.pages import Pixels

_PER_GROUP, _UNGROUPED, _MOST_PICTURES = 16, 48, 4000
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_report(grouping: Grouping, path: Path, force: bool) -> None:
    with one_file(path, inputs_of(grouping), force, (".html", ".htm")) as file:
        file.writelines(part.encode() for part in _page(grouping))


def _page(grouping: Grouping) -> Iterator[str]:
    items, title = grouping.items, f"Documents by {grouping.level}"
    members: dict[int | None, list[int]] = {None: []}
    for row, item in enumerate(items):
        if not item.error:
            members.setdefault(item.group, []).append(row)
    unreadable = [item for item in items if item.error]
    style = Path(__file__).with_name("report.css").read_text("utf-8")
    yield (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f'<meta name="viewport" content="width=device-width"><title>{title}</title>'
        f"<style>{style}</style><h1>{title}</h1>"
        f"<p>Files: {len(items):,}. Groups: {len(grouping.groups):,}. "
        f"Ungrouped: {len(members[None]):,}. Unreadable: {len(unreadable):,}.</p>"
    )
    yield from (f'<p class="remark">{plain(warning)}</p>' for warning in grouping.warnings)
    if drift := grouping.drift:
        yield f"<section><h2>Drift</h2>{_list(drift.findings or ['none'])}</section>"
    if grouping.vectors.any():
        yield _map(grouping)

    room = max(min(_PER_GROUP, _MOST_PICTURES // max(len(grouping.groups), 1)), 2)
    for group in grouping.groups:
        rows = sorted(members[group.number], key=lambda row: -(items[row].likeness or 0))
        # A stranger in a group is among the least typical.
        shown = rows if len(rows) <= room else rows[: room // 2] + rows[-(room // 2) :]
        heading = f'<i style="background:{colour(group.number)}"></i>{plain(group.title)}'
        yield _section(grouping, f"group-{group.number}", heading, rows, shown)
    if rows := members[None]:
        yield _section(grouping, "ungrouped", "Ungrouped", rows, rows[:_UNGROUPED])
    if unreadable:
        problems = _list(f"{item.file}: {item.error}" for item in unreadable)
        yield f"<section><h2>Unreadable</h2>{problems}</section>"
    yield "</html>\n"


def _map(grouping: Grouping) -> str:
    titles = {group.number: group.title for group in grouping.groups}
    points = [
        Point(item.file, None, link="#ungrouped")
        if item.group is None
        else Point(item.file, titles[item.group], item.group, f"#group-{item.group}")
        for item in grouping.items
    ]
    sample = f", for a sample of {MOST_POINTS:,}" * (len(points) > MOST_POINTS)
    remark = f"alike documents lie together{sample}; a dot leads to its group"
    svg = map_svg(grouping.vectors, points)
    return f"<section><h2>Map <small>{remark}</small></h2>{svg}</section>"


def _section(grouping: Grouping, key: str, heading: str, rows: list[int], shown: list[int]) -> str:
    pictures = zip(shown, grouping.thumbnails(shown), strict=True)
    figures = "".join(_figure(grouping.items[row], picture) for row, picture in pictures)
    count = f"{len(rows):,} document{'s' * (len(rows) != 1)}"
    if len(shown) < len(rows):
        which = "first" if key == "ungrouped" else "most and the least typical"
        count += f", of which these are the {which}"
    files = _list(grouping.items[row].file for row in rows)
    return (
        f'<section id="{key}"><h2>{heading} <small>{count}</small></h2>'
        f'<div class="sheet">{figures}</div>'
        f"<details><summary>All files</summary>{files}</details></section>\n"
    )


def _figure(item: GroupedFile, picture: Pixels | None) -> str:
    image = '<img alt="">'
    if picture is not None:
        Image.fromarray(picture).save(file := io.BytesIO(), "WEBP", quality=50, method=2)
        data = base64.b64encode(file.getvalue()).decode()
        image = f'<img alt="" src="data:image/webp;base64,{data}">'
    caption = plain(Path(item.file).name) + " (blank)" * item.blank
    return f'<figure title="{plain(item.file)}">{image}<figcaption>{caption}</figcaption></figure>'


def _list(lines: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{plain(line)}</li>' for line in lines)}</ul>"
