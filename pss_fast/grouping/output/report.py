"""Renders a grouping as one HTML file without scripts. It loads nothing, and links to the files."""

import base64
import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from pss_fast.grouping.drift import Drift
from pss_fast.grouping.groups import Group, GroupedFile
from pss_fast.grouping.output.plot import MOST_POINTS, Point, colour, escaped, plot_svg
from pss_fast.runtime.neighbours import Vectors

_SHOWN_FIRST = 14  # of each group; a click unfolds the others
# More pictures get a lower resolution, so that the file stays near 50 MB.
_BEST_DPI, _PICTURES_AT_BEST_DPI, _MOST_PICTURES = 90, 1000, 10_000
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"

# Returns a WebP picture at some dpi for each of these rows of the items; None if it is unreadable.
Previews = Callable[[list[int], float], list[bytes | None]]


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
    paths: list[Path | None]  # None for data in memory
    folder: Path  # of the report, from which its links start

    def html(self) -> Iterator[str]:
        """Yields the file in parts, so that only one group's pictures are in memory."""
        items, title = self.items, f"Documents by {self.level}"
        members: dict[int | None, list[int]] = {None: []}
        for row, item in enumerate(items):
            if not item.error:
                members.setdefault(item.group, []).append(row)
        unreadable = [row for row, item in enumerate(items) if item.error]
        style = Path(__file__).with_name("report.css").read_text("utf-8")
        yield (
            '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
            f'<meta name="viewport" content="width=device-width"><title>{title}</title>'
            f"<style>{style}</style><h1>{title}</h1>"
            f"<p>Files: {len(items):,}. Groups: {len(self.groups):,}. "
            f"Ungrouped: {len(members[None]):,}. Unreadable: {len(unreadable):,}. "
            "Click a page to enlarge it, and its name to open the file.</p>"
        )
        yield from (f'<p class="remark">{escaped(warning)}</p>' for warning in self.warnings)
        if drift := self.drift:
            findings = _list(map(escaped, drift.findings or ["none"]))
            yield f"<section><h2>Drift</h2>{findings}</section>"
        if self.vectors.any():
            yield self._map()

        for group in self.groups:
            rows = sorted(members[group.number], key=lambda row: -(items[row].likeness or 0))
            heading = f'<i style="background:{colour(group.number)}"></i>{escaped(group.title)}'
            yield self._section(f"group-{group.number}", heading, rows)
        if rows := members[None]:
            yield self._section("ungrouped", "Ungrouped", rows)
        if unreadable:
            problems = _list(
                f"{self._link(row, items[row].file)}: {escaped(items[row].error or '')}"
                for row in unreadable
            )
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

    def _section(self, key: str, heading: str, rows: list[int]) -> str:
        """Renders a group, whose rows run from the most typical to the least."""
        count = "1 document" if len(rows) == 1 else f"{len(rows):,} documents"
        if len(rows) > _SHOWN_FIRST and key != "ungrouped":
            # A misplaced document is among the least typical, so those come next.
            rows = rows[: _SHOWN_FIRST // 2] + rows[_SHOWN_FIRST // 2 :][::-1]
            count += f": the {_SHOWN_FIRST // 2} most typical, then from the least typical"
        pictured = rows[: math.ceil(len(rows) * _MOST_PICTURES / len(self.items))]
        share = _PICTURES_AT_BEST_DPI / min(len(self.items), _MOST_PICTURES)
        pictures = self.previews(pictured, _BEST_DPI * math.sqrt(min(share, 1)))
        figures = [self._figure(pictured, at, picture) for at, picture in enumerate(pictures)]
        first, others, more = figures[:_SHOWN_FIRST], figures[_SHOWN_FIRST:], ""
        if len(first) < len(rows):
            names = _list(self._link(row, self.items[row].file) for row in rows[len(pictured) :])
            more = (
                f"<details><summary>The other {len(rows) - len(first):,}</summary>"
                f'<div class="sheet">{"".join(others)}</div>{names}</details>'
            )
        return (
            f'<section id="{key}"><h2>{heading} <small>{count}</small></h2>'
            f'<div class="sheet">{"".join(first)}</div>{more}</section>\n'
        )

    def _figure(self, rows: list[int], at: int, picture: bytes | None) -> str:
        """Renders one of these pages. The style enlarges it while the address points to it."""
        item, key = self.items[row := rows[at]], f"file-{rows[at]}"
        source = (
            f' src="data:image/webp;base64,{base64.b64encode(picture).decode()}"' if picture else ""
        )
        caption = self._link(row, Path(item.file).name)
        if item.blank:
            caption += " (blank)"
        facts = item.file if item.likeness is None else f"{item.file}, likeness {item.likeness:.2f}"
        steps = (
            f'<a href="#file-{rows[at - 1]}">Previous</a>'
            f'<a href="#file-{rows[(at + 1) % len(rows)]}">Next</a>'
        )
        # No element has the id "close", so the page stays where it is scrolled to.
        return (
            f'<figure title="{escaped(facts)}"><div id="{key}">'
            f'<a class="page" href="#{key}"><img alt="First page" loading="lazy"{source}></a>'
            f"<figcaption>{caption}</figcaption>"
            f'<nav>{steps if len(rows) > 1 else ""}<a class="close" href="#close">Close</a></nav>'
            "</div></figure>"
        )

    def _link(self, row: int, text: str) -> str:
        """Returns the text as a link to the row's file, if it has one."""
        if (path := self.paths[row]) is None:
            return escaped(text)
        try:
            # Relative, so that it holds where a share is mounted under another name.
            address = quote(os.fsencode(Path(os.path.relpath(path, self.folder)).as_posix()))
        except ValueError:  # on another drive
            address = path.as_uri()
        return f'<a href="{address}" target="_blank">{escaped(text)}</a>'


def _list(entries: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{entry}</li>' for entry in entries)}</ul>"
