"""Gives the review page what it shows of a manifest. Its pages are in the order of the paper."""

from typing import Any

import numpy as np

from pss_fast.manifest import TAG_SETTINGS, Manifest, reading_order
from pss_fast.splitting.learning.review import Review


def fixed_view(manifest: Manifest) -> dict[str, Any]:
    """Returns what no edit changes."""
    entries = (manifest["pages"][number - 1] for number in reading_order(manifest))
    names = {
        key: sorted({str(p.get(key) or "") for p in manifest["pages"]} - {""})
        for key in TAG_SETTINGS
    }
    return {
        "source": manifest["source"],
        "held": bool(manifest.get("held")),
        "kept": bool(manifest.get("kept")),
        "pages": [
            {"page": e["page"], "role": e.get("role_as_split", e["role"]), "reasons": e["reasons"]}
            for e in entries
        ],
        "keys": value_names(manifest),
        "suggestions": names,
    }


def changing_view(manifest: Manifest, review: Review) -> dict[str, Any]:
    """Returns the decisions and values.

    Each page has a letter: `s` starts a document, `f` follows, and `x` is left out. A capital is in
    doubt.
    """
    letters = np.where(review.is_out, "x", np.where(review.starts, "s", "f"))
    keys, values = value_names(manifest), {}
    for document in manifest["documents"] if keys else ():
        own = {key: document.get(key) for key in TAG_SETTINGS} | document.get("fields", {})
        values[document["pages"][0]] = {
            "values": {key: own.get(key) for key in keys},
            "reasons": document.get("reasons", {}),
        }
    return {
        "decisions": "".join(np.where(review.doubts, np.char.upper(letters), letters).tolist()),
        "percents": np.rint(100 * review.chances).astype(int).tolist(),
        "moved": np.flatnonzero(review.has_moved).tolist(),
        "answered": np.flatnonzero(review.is_as_answered).tolist(),
        "changed": np.flatnonzero(~review.is_as_split).tolist(),
        "delivered": np.flatnonzero(review.is_delivered).tolist(),
        "next": review.next_question(),
        "errors_left": review.errors_left,
        "is_safe": review.is_safe_to_stop,
        "finished": bool(manifest.get("reviewed")),
        "rotations": {
            e["page"]: e["rotation"] for e in manifest["pages"] if e.get("rotation") is not None
        },
        "documents": values,
    }


def value_names(manifest: Manifest) -> list[str]:
    """Returns the names of the tags and fields that the documents have."""
    settings = manifest.get("settings", {})
    tags = [key for key, setting in TAG_SETTINGS.items() if setting in settings]
    return [*tags, *settings.get("fields", ())]
