"""Renders a report as one HTML file, which has no scripts and loads nothing."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path

from pss_fast.grouping.output.plot import escaped
from pss_fast.service.report.charts import Charts
from pss_fast.service.report.counts import Counts, added_up
from pss_fast.service.report.periods import DAY, MONTH, Period
from pss_fast.service.report.table import HEADINGS, cells, table

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_MOST_OPEN_ROWS = 40  # A longer table is folded.


def html_parts(
    folders: Sequence[Path], days: Mapping[date, Counts], problems: Sequence[str]
) -> Iterator[str]:
    span = " to ".join(map(str, sorted({min(days), max(days)}))) if days else "none"
    title, total = f"Scans split: {span}", added_up(days.values())
    style = Path(__file__).with_name("page.css").read_text("utf-8")
    yield (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f'<meta name="viewport" content="width=device-width"><title>{title}</title>'
        f"<style>{style}</style><h1>{title}</h1>"
        f"<p>From the manifests in {escaped(', '.join(map(str, folders)))}. "
        f"Scans that are still held: {total.scans_held:,}. Open doubts: {total.open_doubts:,}. "
        f"Unreadable pages: {total.pages_unreadable:,}.</p>\n"
    )
    if problems:
        entries = "".join(f"<li>{escaped(problem)}</li>" for problem in problems)
        heading = f"Skipped, and missing from these figures: {len(problems):,}"
        yield _section(heading, f"<ul>{entries}</ul>", len(problems), "problems")
    figures = zip(HEADINGS, cells(total), strict=True)
    yield f"<dl>{''.join(f'<div><dt>{name}<dd>{text}</div>' for name, text in figures)}</dl>\n"
    if days:
        yield f'<div class="charts">{"".join(_charts(Charts(days)))}</div>'
        if MONTH.number_of(min(days)) != MONTH.number_of(max(days)):
            yield _table(MONTH, days)
        yield _table(DAY, days)
    yield "</html>\n"


def _charts(charts: Charts) -> Iterator[str]:
    yield charts.bars("Pages", pages="pages")
    yield charts.bars("Documents", documents="documents")
    yield charts.shares(
        "Needing no review",
        share_of_documents_without_review="documents",
        share_of_scans_without_review="scans",
    )
    yield charts.bars("Corrected cuts", cuts_added="added", cuts_removed="removed")


def _table(period: Period, days: Mapping[date, Counts]) -> str:
    totals = reversed(period.totals(days.items()).items())
    head, *rows = table(period.name.title(), ((period.label_of(n), c) for n, c in totals))
    body = "".join(f"<tr><td>{'<td>'.join(row)}\n" for row in rows)
    content = f"<table><thead><tr><th>{'<th>'.join(head)}<tbody>{body}</table>"
    return _section(f"By {period.name}", content, len(rows), "table")


def _section(heading: str, content: str, rows: int, kind: str) -> str:
    state = " open" if rows <= _MOST_OPEN_ROWS else ""
    return f'<details class="{kind}"{state}><summary>{heading}</summary>{content}</details>\n'
