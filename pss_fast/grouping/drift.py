"""Measures how a batch differs from the collection that a template index was made from."""

import math
from dataclasses import dataclass

import numpy as np

from pss_fast.grouping.index import TemplateIndex
from pss_fast.grouping.matching import Matches

_STANDARD_ERRORS = 3  # a smaller change of a share may be chance
_LEAST_FACTOR = 1.5  # and a smaller one than this matters to nobody
_LEAST_DROP, _LEAST_DOCUMENTS = 0.1, 3  # in similarity


@dataclass(frozen=True)
class TemplateDrift:
    """How one template's share and similarity have changed."""

    group: int
    size: int  # in this batch
    share: float
    share_before: float
    likeness_change: float | None  # of this batch's members, against the index's own


@dataclass(frozen=True)
class Drift:
    """How a batch differs from the documents of a template index."""

    unseen_share: float
    unseen_share_before: float  # the one-offs when the index was made
    findings: list[str]  # the changes that are beyond chance; none means no drift
    templates: list[TemplateDrift]


def measure_drift(index: TemplateIndex, matches: Matches, new_sizes: list[int]) -> Drift:
    """Compares a batch's matches with the index. `new_sizes` are those of its new groups."""
    count, slots = len(matches.positions), len(index.templates) + 1
    sizes = np.bincount(matches.positions + 1, minlength=slots).tolist()
    sizes[0] = int((matches.novelty > 0).sum())  # not those that fit two names
    changes = np.bincount(
        matches.positions + 1, matches.similarity - matches.typical, slots
    ).tolist()
    earlier = index.documents

    def shares(size: int, before: int) -> tuple[float, float]:
        return round(size / max(count, 1), 4), round(before / max(earlier, 1), 4)

    findings, templates = [], []
    unseen, unseen_before = shares(sizes[0], index.one_offs)
    if unseen > unseen_before and _is_beyond_chance(unseen, count, unseen_before, earlier):
        findings.append(
            f"{_percent(unseen)} of the documents are unseen, "
            f"against {_percent(unseen_before)} before"
        )
    if new_sizes:
        groups = (
            "1 new group holds" if len(new_sizes) == 1 else f"{len(new_sizes):,} new groups hold"
        )
        findings.append(f"{groups} {sum(new_sizes):,} documents")
    for template, size, total in zip(index.templates, sizes[1:], changes[1:], strict=True):
        share, before = shares(size, template.size)
        change = round(total / size, 3) if size and not math.isnan(total) else None
        templates.append(TemplateDrift(template.group, size, share, before, change))
        if _is_beyond_chance(share, count, before, earlier):
            findings.append(
                f"{template.tag} is {_percent(share)} of the documents, "
                f"against {_percent(before)} before"
            )
        if size >= _LEAST_DOCUMENTS and change is not None and change <= -_LEAST_DROP:
            findings.append(f"{template.tag} has changed: its likeness has fallen by {-change:.2f}")
    return Drift(unseen, unseen_before, findings, templates)


def _is_beyond_chance(share: float, count: int, before: float, count_before: int) -> bool:
    """Tests whether two shares differ, on the arcsine scale, which holds for small ones too."""
    if not (count and count_before) or max(share, before) < _LEAST_FACTOR * min(share, before):
        return False
    change = 2 * abs(math.asin(math.sqrt(share)) - math.asin(math.sqrt(before)))
    return change > _STANDARD_ERRORS * math.sqrt(1 / count + 1 / count_before)


def _percent(share: float) -> str:
    return f"{share:.{0 if share >= 0.03 or not share else 2}%}"
