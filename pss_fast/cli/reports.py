"""How the commands show a manifest."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pss_fast.cli.console import say

if TYPE_CHECKING:
    from pss_fast.manifest import Manifest

_MAX_LISTED = 20


def report_problems(source: object, manifest: Mapping[str, Any]) -> None:
    problems = [
        f"page {page['page']}{' (' + str(page['image']) + ')' if 'image' in page else ''} "
        f"is unreadable: {page['reasons'][-1]}"
        for page in manifest["pages"]
        if page["role"] == "unreadable"
    ] + manifest["warnings"]
    for problem in problems[:_MAX_LISTED]:
        say(f"pss-fast: {source}: {problem}")
    if len(problems) > _MAX_LISTED:
        say(f"pss-fast: {source}: and {len(problems) - _MAX_LISTED} more, listed in the manifest")


def report(source: object, manifest: "Manifest", folder: Path, *, as_json: bool) -> None:
    report_problems(source, manifest)
    if as_json:
        print(json.dumps(manifest), flush=True)
        return
    for document in manifest["documents"]:
        where = folder / document["file"] if document["file"] else source
        doubts = [str(n) for n in document["pages"] if manifest["pages"][n - 1].get("doubtful")]
        note = f"  (doubtful at page {', '.join(doubts)})" if doubts else ""
        tag = f"  {document['template'] or 'no template'}" if "template" in document else ""
        say(f"{where}  {_spans(document['pages'])}{tag}{note}", sys.stdout)
    for role in ("separator", "blank"):
        pages = [p["page"] for p in manifest["pages"] if p.get("left_out") and p["role"] == role]
        if pages:
            say(f"{source}  left out as {role}: {_spans(pages)}", sys.stdout)


def _spans(pages: list[int]) -> str:
    runs: list[list[int]] = []
    for page in pages:
        if runs and runs[-1][1] == page - 1:
            runs[-1][1] = page
        else:
            runs.append([page, page])
    spans = (str(first) if first == last else f"{first}-{last}" for first, last in runs)
    return f"page{'s' * (len(pages) > 1)} {', '.join(spans)}"
