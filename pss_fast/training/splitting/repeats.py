"""Makes up runs of one short document that is issued again and again, as forms and notices are.

Real sources hold few such runs, since copies of one file are left out.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from pss_fast.pages import TextLine
from pss_fast.splitting.page_text import read_page_text
from pss_fast.training.splitting.scorer_pages import Document, Subset, Text, TrainingPage

_LONGEST = 4  # pages
_ONE_PAGE_SHARE = 0.7
# The last two digits of a longer number, unless it is a year.
_SERIAL = re.compile(r"(?<!\d)(?!(?:19|20)\d\d(?!\d))(\d*)(\d\d)(?!\d)")
_DIGITS = "0123456789"


def repeated_documents(subset: Subset, random: Random) -> list[Document]:
    """Returns a short document of the subset and a few others like it, or none if it lacks one."""
    lengths = range(1, 2) if random.random() < _ONE_PAGE_SHARE else range(2, _LONGEST + 1)
    short = [document for document in subset.documents if len(document) in lengths]
    if len(short) < 2:
        return []
    original = random.choice(short)
    fixed_rows = random.randint(2, 8), random.randint(0, 4)
    same_share, likeness = random.choice((0.15, 0.4, 0.7, 0.95)), random.uniform(0.55, 0.9)
    documents = [original]
    for _ in range(random.randint(2, 4) if len(original) == 1 else 1):
        other = random.choice(short)
        digits = str.maketrans(_DIGITS, "".join(random.sample(_DIGITS, len(_DIGITS))))
        pages = []
        for place, page in enumerate(original):
            donor = other[min(place, len(other) - 1)]
            lines = _varied_lines(page, donor, fixed_rows, same_share, digits, random)
            pages.append(_varied_page(page, donor, lines, likeness, random))
        documents.append(pages)
    return documents


def _varied_lines(
    page: TrainingPage,
    donor: TrainingPage,
    fixed_rows: tuple[int, int],
    same_share: float,
    digits: dict[int, int],
    random: Random,
) -> list[TextLine]:
    """Keeps the head and the foot, with other numbers. Some other rows become the donor's."""
    own, others = (p.read.features.lines if p.read.features else () for p in (page, donor))
    lines = []
    for row, (top, text) in enumerate(own):
        if (
            others
            and fixed_rows[0] <= row < len(own) - fixed_rows[1]
            and random.random() > same_share
        ):
            varied = others[min(row, len(others) - 1)].text
        elif top < 0.85 and random.random() < 0.6:  # Below that stands the page number.
            varied = _SERIAL.sub(lambda number: number[1] + number[2].translate(digits), text)
        else:
            varied = text
        if random.random() > 0.04:  # The reader misses a line now and then.
            lines.append(TextLine(top + random.gauss(0, 0.003), varied))
    return lines


def _varied_page(
    page: TrainingPage,
    donor: TrainingPage,
    lines: Sequence[TextLine],
    likeness: float,
    random: Random,
) -> TrainingPage:
    noise = np.random.default_rng(random.getrandbits(32))
    vector = likeness * page.vector + (1 - likeness) * donor.vector
    vector += noise.normal(0, 0.15, len(vector))
    typography = page.typography.copy()
    typography[1:] += typography[0] * noise.normal(0, 0.05, len(typography) - 1)
    return replace(
        page,
        vector=(vector - vector.mean()) / vector.std(),
        read=Text.of(read_page_text(lines)),
        typography=typography,
        layer=None,
    )
