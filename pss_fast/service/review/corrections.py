"""A manifest as the review page sees it, and the page's decisions written back into it.

The page has one letter for each page, in the order of the paper.
"""

from typing import Any

from pss_fast.errors import InputError
from pss_fast.export.manifests import MAY_BE_LEFT_OUT, Manifest, follow_documents

STARTS, FOLLOWS, LEFT_OUT = "s", "f", "x"  # in capitals while the decision is in doubt
_BY_REVIEW = "left out in review"


def reading_order(manifest: Manifest) -> list[int]:
    order: list[int] = manifest.get("order") or list(range(1, manifest["page_count"] + 1))
    return order


def as_shown(manifest: Manifest) -> dict[str, Any]:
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
        "pages": [{key: entry[key] for key in keys} for entry in entries],
        "decisions": "".join(
            letter.upper() if entry.get("doubtful") else letter
            for letter, entry in zip(decisions, entries, strict=True)
        ),
    }


def correct(manifest: Manifest, decisions: Any) -> None:
    order = reading_order(manifest)
    if not isinstance(decisions, str) or len(decisions) != len(order):
        raise InputError(f"expected a decision for each of {len(order)} pages")
    if set(decisions.lower()) - {STARTS, FOLLOWS, LEFT_OUT} or not decisions.isascii():
        raise InputError("a decision is s, f or x")
    documents: list[list[int]] = []
    for number, letter in zip(order, decisions, strict=True):
        _note(manifest["pages"][number - 1], letter)
        if letter.lower() == STARTS or (letter.lower() == FOLLOWS and not documents):
            documents.append([])
        if letter.lower() != LEFT_OUT:
            documents[-1].append(number)

    # A document that has changed has no file yet, and is as certain as its open doubts allow.
    before = {tuple(document["pages"]): document for document in manifest["documents"]}
    manifest["documents"] = [
        before.get(tuple(pages))
        or {"pages": pages, "confidence": _confidence(manifest, pages), "file": None}
        for pages in documents
    ]
    follow_documents(manifest)


def _note(entry: dict[str, Any], letter: str) -> None:
    entry["doubtful"] = letter.isupper()
    if letter.lower() == LEFT_OUT and entry["role"] not in MAY_BE_LEFT_OUT:
        entry["role_as_split"], entry["role"] = entry["role"], "separator"
        entry["reasons"].insert(0, _BY_REVIEW)
    elif letter.lower() != LEFT_OUT and entry.get("role_as_split") in ("content", "unreadable"):
        entry["role"] = entry.pop("role_as_split")
        entry["reasons"] = [reason for reason in entry["reasons"] if reason != _BY_REVIEW]


def _confidence(manifest: Manifest, pages: list[int]) -> float:
    entries = [manifest["pages"][number - 1] for number in pages]
    chances = (
        entry["start_probability"] if entry is entries[0] else 1 - entry["start_probability"]
        for entry in entries
        if entry["doubtful"]
    )
    return round(float(min(chances, default=1)), 4)
