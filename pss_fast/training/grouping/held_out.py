"""Pages of the publishers that training never sees."""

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
    sheet: FirstPage
    degraded: FirstPage | None  # read by OCR, so only some pages have one


def read_held_out(recipe: Recipe, data: Path, reader: WordReader) -> Iterator[HeldOut]:
    def with_words(page: PageRef) -> FirstPage | None:
        sheet = read_first_page([page])
        if sheet is None or sheet.words:
            return sheet
        return replace(sheet, words=reader.read(picture_for_ocr([page], sheet)))

    for source in (source for source in recipe.sources if source.held_out):
        for files in source.sets:
            counts: Counter[str | None] = Counter()
            for sample, page in source_pages(source, files, data):
                counts[sample.template] += 1
                count = counts[sample.template]
                if count > (_MOST_OF_A_TEMPLATE if sample.template else _MOST_OF_A_SET):
                    continue
                with suppress(PssFastError):
                    sheet, degraded = with_words(page), None
                    if (
                        sample.template
                        and count <= _DEGRADED_COPIES
                        and _is_degraded(sample.template)
                    ):
                        seed = Random(sample.file).getrandbits(32)
                        damaged = degrade(decode_page(page, _DEGRADED_DPI, 0), seed)
                        degraded = with_words(open_stream(damaged).pages[0])
                    if sheet:
                        yield HeldOut(
                            sample.type, sample.publisher, sample.template, sheet, degraded
                        )


def generate_similar(
    kinds: dict[str, SyntheticSet], prose: Sequence[Sequence[str]]
) -> Iterator[HeldOut]:
    """Templates that are much alike, some with one letterhead. Few publishers have such."""
    for kind, amount in kinds.items():
        templates = min(_SYNTHETIC_TEMPLATES, amount.templates) * (amount.copies > 1)
        for number, copy in np.ndindex(templates, _SYNTHETIC_COPIES):
            house, layout = divmod(number, amount.siblings)  # training's houses are far larger
            page, words = generate_document(kind, house, layout, copy, prose)
            if sheet := read_first_page(open_stream(page).pages):
                sheet = replace(sheet, words=tuple(words))
                yield HeldOut(kind, SYNTHETIC, f"{kind} {house} {layout}", sheet, None)


def _is_degraded(template: str) -> bool:
    return Random(template).random() < 0.5
