"""Reads the pages of the publishers that training never sees."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np

from pss_fast.errors import PssFastError
from pss_fast.grouping.degrade import degrade
from pss_fast.grouping.first_page import FirstPage, decode_page, picture_for_ocr, read_first_page
from pss_fast.pages import PageRef, open_stream
from pss_fast.reading.ocr import WordReader
from pss_fast.training.grouping.corpus import source_pages
from pss_fast.training.grouping.recipe import Recipe, SyntheticSet
from pss_fast.training.grouping.synthetic.documents import generate_document

_MOST_OF_A_TEMPLATE, _MOST_OF_A_SET = 12, 22
_DEGRADED_COPIES, _DEGRADED_DPI = 7, 90
_SYNTHETIC_TEMPLATES, _SYNTHETIC_COPIES = 14, 6
SYNTHETIC = "invented"  # as a publisher


@dataclass(frozen=True)
class HeldOut:
    type: str
    publisher: str
    template: str | None
    first_page: FirstPage
    degraded: FirstPage | None  # read by OCR, so only some pages have one


def read_held_out(recipe: Recipe, data: Path, reader: WordReader) -> Iterator[HeldOut]:
    def with_words(page: PageRef) -> FirstPage | None:
        first_page = read_first_page([page])
        if first_page is None or first_page.words:
            return first_page
        return replace(first_page, words=reader.read(picture_for_ocr([page], first_page)))

    for source in (source for source in recipe.sources if source.held_out):
        for files in source.sets:
            counts: Counter[str | None] = Counter()
            for sample, page in source_pages(source, files, data):
                counts[sample.template] += 1
                count = counts[sample.template]
                if count > (_MOST_OF_A_TEMPLATE if sample.template else _MOST_OF_A_SET):
                    continue
                with suppress(PssFastError):
                    first_page, degraded = with_words(page), None
                    if (
                        sample.template
                        and count <= _DEGRADED_COPIES
                        and _is_degraded(sample.template)
                    ):
                        seed = Random(sample.file).getrandbits(32)
                        damaged = degrade(decode_page(page, _DEGRADED_DPI, 0), seed)
                        degraded = with_words(open_stream(damaged).pages[0])
                    if first_page:
                        yield HeldOut(
                            sample.type, sample.publisher, sample.template, first_page, degraded
                        )


def generate_similar(
    kinds: dict[str, SyntheticSet], prose: Sequence[Sequence[str]]
) -> Iterator[HeldOut]:
    """Yields pages of synthetic templates that are much alike, which few publishers have."""
    for kind, amount in kinds.items():
        if amount.copies < 2:
            continue
        templates = min(_SYNTHETIC_TEMPLATES, amount.templates)
        for number, copy in np.ndindex(templates, _SYNTHETIC_COPIES):
            house, layout = divmod(number, amount.siblings)  # training's houses are far larger
            page, words = generate_document(kind, house, layout, copy, prose)
            if first_page := read_first_page(open_stream(page).pages):
                first_page = replace(first_page, words=tuple(words))
                yield HeldOut(kind, SYNTHETIC, f"{kind} {house} {layout}", first_page, None)


def _is_degraded(template: str) -> bool:
    return Random(template).random() < 0.5
