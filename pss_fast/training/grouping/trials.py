"""Draws labelled collections from the held-out pages, on which settings are scored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple, TypeVar

import numpy as np

from pss_fast.grouping.features import Rows
from pss_fast.training.grouping.held_out import SYNTHETIC, HeldOut

_TRADE = "receipt", "invoice", "order", "form", "statement"

Item = TypeVar("Item")


class Trial(NamedTuple):
    kind: str
    rows: Rows
    labels: Rows


def template_trials(pages: Sequence[HeldOut]) -> Iterator[Trial]:
    random, listed = Random(0), list(enumerate(pages))
    real = [(row, page) for row, page in listed if page.publisher != SYNTHETIC]
    synthetic = [(row, page) for row, page in listed if page.publisher == SYNTHETIC]
    degraded = list(enumerate((page for page in pages if page.degraded), len(pages)))
    # A name, the pages to draw from, and how many templates and one-offs.
    draws = 4 * [
        ("mixed", real, 30, 0),
        ("trade", [(row, page) for row, page in real if page.type in _TRADE], 30, 0),
        ("degraded", degraded, 30, 0),
        ("with one-offs", real, 15, 30),
        ("few", real, 3, 2),
    ]
    for kind in sorted({page.type for _, page in synthetic}):
        pool = [(row, page) for row, page in synthetic if page.type == kind]
        draws.append(("synthetic, of one type", pool, 8, 6))
    for name, pool, templates, one_offs in draws:
        copies = defaultdict(list)
        for row, page in pool:
            copies[page.template].append(row)
        families = [rows for template, rows in copies.items() if template and len(rows) >= 5]
        if len(drawn := some(families, templates + one_offs, random)) > one_offs + 1:
            sizes = [1] * one_offs + [10] * templates
            yield _trial(name, [some(*pair, random) for pair in zip(drawn, sizes, strict=False)])


def type_trials(pages: Sequence[HeldOut]) -> Iterator[Trial]:
    random = Random(0)
    types: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, page in enumerate(pages):
        if page.publisher != SYNTHETIC:
            types[page.type][page.publisher].append(row)
    trade = [rows for kind in _TRADE for rows in types.get(kind, {}).values() if len(rows) >= 5]
    others = [max(rows.values(), key=len) for kind, rows in types.items() if kind not in _TRADE]
    for count in 4 * (3, 5, 6, 7, 7, 7, 8, 8, 10, 12):
        # A type is one publisher's, or it is varied: no template has more than two copies.
        alike, varied = [], []
        for publishers in some(list(types.values()), count, random):
            lists = list(publishers.values())
            alike.append(
                some(random.choices(lists, [min(len(r), 22) ** 2 for r in lists])[0], 22, random)
            )
            copies = defaultdict(list)
            for row in (row for rows in lists for row in rows):
                copies[pages[row].template or row].append(row)
            varied.append(
                some([r for rows in copies.values() for r in some(rows, 2, random)], 18, random)
            )
        yield _trial("one publisher each", alike)
        yield _trial("varied", varied)
        yield _trial("mostly one type", varied[:1] + [rows[:4] for rows in varied[1:4]])
        # Trade documents are the hardest to tell apart. In the paper, a type is a source.
        sources = some(trade, 4, random) + some(others, count - 3, random)
        yield _trial("by source", [some(rows, 22, random) for rows in sources])
        yield _trial("few", [rows[:size] for rows, size in zip(alike, (3, 2, 1), strict=False)])
        if min(count, len(types)) > 7:
            yield _trial("with one-offs", [rows[:1] for rows in alike[:3]] + alike[3:])


def some(items: Sequence[Item], count: int, random: Random) -> list[Item]:
    """Draws so many items, or all if there are fewer."""
    return random.sample(items, min(count, len(items)))


def _trial(kind: str, groups: list[list[int]]) -> Trial:
    labels = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    return Trial(kind, np.concatenate(groups), labels)
