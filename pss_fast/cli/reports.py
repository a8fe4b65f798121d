"""Prints manifests and boundary scores, for the commands that share them."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pss_fast.cli.console import print_json, print_table, say

if TYPE_CHECKING:
    from pss_fast.manifest import Manifest
    from pss_fast.metrics import BoundaryScores

_MAX_LISTED = 20


def report_problems(source: object, manifest: Mapping[str, Any]) -> None:
    """Prints a manifest's unreadable pages and warnings on standard error."""
    problems = [
        f"page {page['page']}{_origin(page)} is unreadable: {page['reasons'][-1]}"
        for page in manifest["pages"]
        if page["role"] == "unreadable"
    ] + manifest["warnings"]
    for problem in problems[:_MAX_LISTED]:
        say(f"pss-fast: {source}: {problem}")
    if len(problems) > _MAX_LISTED:
        say(f"pss-fast: {source}: and {len(problems) - _MAX_LISTED} more, listed in the manifest")


def report(source: object, manifest: "Manifest", folder: Path, *, as_json: bool) -> None:
    """Prints a manifest's problems, and then its documents or its JSON."""
    report_problems(source, manifest)
    if as_json:
        print_json(manifest)
        return
    for document in manifest["documents"]:
        where = folder / document["file"] if document["file"] else source
        doubts = [str(n) for n in document["pages"] if manifest["pages"][n - 1].get("doubtful")]
        note = f"  (doubtful at page {', '.join(doubts)})" if doubts else ""
        parts = [str(where), _spans(document["pages"]), *_index_values(document)]
        say("  ".join(parts) + note, sys.stdout)
    for role in ("separator", "blank"):
        pages = [p["page"] for p in manifest["pages"] if p.get("left_out") and p["role"] == role]
        if pages:
            say(f"{source}  left out as {role}: {_spans(pages)}", sys.stdout)


def _index_values(document: Mapping[str, Any]) -> list[str]:
    """Returns a document's template, class and fields, or why it has none, for one line."""
    tags = [document[key] or f"no {key}" for key in ("template", "class") if key in document]
    reasons = document.get("reasons", {})
    return tags + [
        f"{name}={value}" if value else f"no {name} ({reasons.get(name, 'removed by hand')})"
        for name, value in document.get("fields", {}).items()
    ]


def print_boundary_scores(
    title: str, rows: "list[tuple[str, BoundaryScores]]", *, streams: bool
) -> None:
    """Prints a table of scores. `streams` says that rows are whole streams, which can be exact."""
    table = [
        [title, "Page F1", "PQ", "Exact documents", "Exact streams", "Missed cuts", "Extra cuts"]
    ]
    for name, scores in rows:
        shares = f"{scores.exact_documents:.1%}", f"{scores.exact_streams:.0%}"
        cuts = f"{scores.missed_cuts:,}", f"{scores.extra_cuts:,}"
        table.append([name, f"{scores.f1:.4f}", f"{scores.pq:.4f}", *shares, *cuts])
    print_table(table if streams else [row[:4] + row[5:] for row in table])


def _origin(page: Mapping[str, Any]) -> str:
    """Returns in brackets where a page is from, if its stream has several files."""
    if "source" in page:
        return f" ({page['source']}, page {page.get('source_page')})"
    return f" ({page['image']})" if "image" in page else ""


def _spans(pages: list[int]) -> str:
    """Returns page numbers as ranges, such as "pages 1-3, 7"."""
    from pss_fast.manifest import page_ranges

    return f"{'pages' if len(pages) > 1 else 'page'} {page_ranges(pages)}"
