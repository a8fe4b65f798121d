"""Translates between a manifest and the decisions of the review page.

The page has one letter for each page, in the order of the paper.
"""

from typing import Any

from pss_fast.errors import InputError
from pss_fast.manifest import Manifest, apply_review, reading_order

STARTS, FOLLOWS, LEFT_OUT = "s", "f", "x"  # in capitals while the decision is in doubt


def as_shown(manifest: Manifest) -> dict[str, Any]:
    """Returns what the review page needs of a manifest."""
    order = reading_order(manifest)
    listed = [page for document in manifest["documents"] for page in document["pages"]]
    letters = dict.fromkeys(listed, FOLLOWS) | {
        d["pages"][0]: STARTS for d in manifest["documents"]
    }
    if listed != [page for page in order if page in letters]:
        raise InputError("its documents change the order of the pages, which a review would undo")
    entries = [manifest["pages"][number - 1] for number in order]
    decisions = (letters.get(entry["page"], LEFT_OUT) for entry in entries)
    keys = "page", "role", "start_probability", "reasons"
    return {
        "source": manifest["source"],
        "held": bool(manifest.get("held")),
        "pages": [{key: entry.get(key) for key in keys} for entry in entries],
        "decisions": "".join(
            letter.upper() if entry.get("doubtful") else letter
            for letter, entry in zip(decisions, entries, strict=True)
        ),
    }


def correct(manifest: Manifest, decisions: Any) -> None:
    """Checks the page's decisions, and writes them into the manifest."""
    order = reading_order(manifest)
    if not isinstance(decisions, str) or len(decisions) != len(order):
        raise InputError(f"expected a decision for each of {len(order)} pages")
    if set(decisions.lower()) - {STARTS, FOLLOWS, LEFT_OUT} or not decisions.isascii():
        raise InputError("a decision is s, f or x")
    documents: list[list[int]] = []
    for number, letter in zip(order, decisions.lower(), strict=True):
        if letter == STARTS or (letter == FOLLOWS and not documents):
            documents.append([])
        if letter != LEFT_OUT:
            documents[-1].append(number)
    doubtful = {number for number, letter in zip(order, decisions, strict=True) if letter.isupper()}
    apply_review(manifest, documents, doubtful)
