"""Rescans and reads the pages of the publishers that training never sees, for tuning."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np

from pss_fast.errors import PssFastError
from pss_fast.grouping.degrade import degrade
from pss_fast.grouping.first_page import FirstPage, decode_page, read_page
from pss_fast.grouping.words import Readers, add_words
from pss_fast.pages import Pixels, open_stream
from pss_fast.training.grouping.corpus import source_pages
from pss_fast.training.grouping.recipe import Recipe, SyntheticSet
from pss_fast.training.grouping.synthetic.documents import generate_document

_MOST_OF_A_TEMPLATE, _MOST_OF_A_SET = 12, 22
_DPIS = 90, 200  # a small picture and a scan
_DEGRADED_COPIES, _DEGRADED_DPI = 7, 90
_SYNTHETIC_TEMPLATES, _SYNTHETIC_COPIES, _OTHER_SENDERS = 14, 6, 2
SYNTHETIC = "invented"  # as a publisher


@dataclass(frozen=True)
class HeldOut:
    type: str
    publisher: str
    template: str | None
    first_page: FirstPage
    degraded: FirstPage | None = None  # only some pages have one
    imitates: str | None = None  # a template that it differs from only by its sender


def read_held_out(recipe: Recipe, data: Path, readers: Readers) -> Iterator[HeldOut]:
    """Yields the held-out sources' pages, with the words that the reader finds on a rescan."""
    for source in (s for s in recipe.sources if s.held_out and not s.measure_only):
        for files in source.sets:
            counts: Counter[str | None] = Counter()
            for sample, page in source_pages(source, files, data):
                counts[sample.template] += 1
                count = counts[sample.template]
                if count > (_MOST_OF_A_TEMPLATE if sample.template else _MOST_OF_A_SET):
                    continue
                with suppress(PssFastError):
                    random, original = Random(sample.file), read_page(page)
                    turns = (original and original.text_turns) or 0
                    scan = _read(decode_page(page, random.choice(_DPIS), turns), readers)
                    degraded = None
                    if count <= _DEGRADED_COPIES and sample.template:
                        small = decode_page(page, _DEGRADED_DPI, turns)
                        degraded = _read(degrade(small, random.getrandbits(32)), readers)
                    if scan:
                        yield HeldOut(
                            sample.type, sample.publisher, sample.template, scan, degraded
                        )


def generate_similar(
    kinds: dict[str, SyntheticSet], prose: Sequence[Sequence[str]], readers: Readers
) -> Iterator[HeldOut]:
    """Yields pages of synthetic templates that are much alike, which few publishers have."""
    for kind, amount in kinds.items():
        if amount.copies < 2:
            continue
        templates = min(_SYNTHETIC_TEMPLATES, amount.templates)
        for number, copy in np.ndindex(templates, _SYNTHETIC_COPIES + _OTHER_SENDERS):
            house, layout = divmod(number, amount.siblings)  # training's houses are far larger
            name, sender = f"{kind} {house} {layout}", max(copy + 1 - _SYNTHETIC_COPIES, 0)
            pixels, _ = generate_document(kind, house, layout, copy, prose, sender)
            if sender and np.array_equal(
                pixels, generate_document(kind, house, layout, copy, prose)[0]
            ):
                continue  # It names no sender, or another on every copy.
            if page := _read(pixels, readers):
                template, imitates = (None, name) if sender else (name, None)
                yield HeldOut(kind, SYNTHETIC, template, page, imitates=imitates)


def _read(pixels: Pixels, readers: Readers) -> FirstPage | None:
    page = read_page(ref := open_stream(pixels).pages[0])
    return page and add_words(ref, page, readers)
