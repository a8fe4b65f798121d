"""Renders a grouping as one HTML file, without scripts or links to anything outside it."""

import base64
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from pss_fast.grouping.drift import Drift
from pss_fast.grouping.groups import Group, GroupedFile
from pss_fast.grouping.output.plot import MOST_POINTS, Point, colour, escaped, plot_svg
from pss_fast.pages import Pixels
from pss_fast.runtime.neighbours import Vectors

_PER_GROUP, _UNGROUPED, _MOST_PICTURES = 16, 48, 4000
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


# Returns a small picture for each of these rows of the items, or None if it cannot be read.
Previews = Callable[[list[int]], list[Pixels | None]]


@dataclass(frozen=True, eq=False)
class Report:
    """The parts of a grouping that its report shows."""

    level: str
    items: list[GroupedFile]
    groups: list[Group]
    drift: Drift | None
    warnings: list[str]
    vectors: Vectors
    previews: Previews

    def html(self) -> Iterator[str]:
        """Yields the file in parts, so that only one group's pictures are in memory."""
        items, title = self.items, f"Documents by {self.level}"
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
            f"<p>Files: {len(items):,}. Groups: {len(self.groups):,}. "
            f"Ungrouped: {len(members[None]):,}. Unreadable: {len(unreadable):,}.</p>"
        )
        yield from (f'<p class="remark">{escaped(warning)}</p>' for warning in self.warnings)
        if drift := self.drift:
            yield f"<section><h2>Drift</h2>{_list(drift.findings or ['none'])}</section>"
        if self.vectors.any():
            yield self._map()

        room = max(min(_PER_GROUP, _MOST_PICTURES // max(len(self.groups), 1)), 2)
        for group in self.groups:
            rows = sorted(members[group.number], key=lambda row: -(items[row].likeness or 0))
            # A misplaced document is among the least typical.
            shown = rows if len(rows) <= room else rows[: room // 2] + rows[-(room // 2) :]
            heading = f'<i style="background:{colour(group.number)}"></i>{escaped(group.title)}'
            yield self._section(f"group-{group.number}", heading, rows, shown)
        if rows := members[None]:
            yield self._section("ungrouped", "Ungrouped", rows, rows[:_UNGROUPED])
        if unreadable:
            problems = _list(f"{item.file}: {item.error}" for item in unreadable)
            yield f"<section><h2>Unreadable</h2>{problems}</section>"
        yield "</html>\n"

    def _map(self) -> str:
        titles = {group.number: group.title for group in self.groups}
        points = [
            Point(item.file, None, link="#ungrouped")
            if item.group is None
            else Point(item.file, titles[item.group], item.group, f"#group-{item.group}")
            for item in self.items
        ]
        sample = f", for a sample of {MOST_POINTS:,}" if len(points) > MOST_POINTS else ""
        remark = f"alike documents lie together{sample}; a dot leads to its group"
        svg = plot_svg(self.vectors, points)
        return f"<section><h2>Map <small>{remark}</small></h2>{svg}</section>"

    def _section(self, key: str, heading: str, rows: list[int], shown: list[int]) -> str:
        pictures = zip(shown, self.previews(shown), strict=True)
        figures = "".join(_figure(self.items[row], picture) for row, picture in pictures)
        count = "1 document" if len(rows) == 1 else f"{len(rows):,} documents"
        if len(shown) < len(rows):
            which = "first" if key == "ungrouped" else "most and the least typical"
            count += f", of which these are the {which}"
        files = _list(self.items[row].file for row in rows)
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
    caption = escaped(Path(item.file).name)
    if item.blank:
        caption += " (blank)"
    return (
        f'<figure title="{escaped(item.file)}">{image}<figcaption>{caption}</figcaption></figure>'
    )


def _list(lines: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{escaped(line)}</li>' for line in lines)}</ul>"
