"""Short random streams to learn from."""

from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from pss_fast.pages import Pixels
from pss_fast.splitting.model import turn_thumbnail
from pss_fast.training import augment
from pss_fast.training.corpus import Source

# One size for all batches, so that torch prepares each convolution once.
CONTENT_PAGES, SPARSE_PAGES = 46, 2
_MAX_DOCUMENT_PAGES = 5
_ORDERS = 4


@dataclass(frozen=True)
class Batch:
    """`CONTENT_PAGES` pages of documents, then `SPARSE_PAGES` that are blank or nearly so."""

    thumbnails: Pixels
    is_blank: NDArray[np.bool_]
    quarter_turns: NDArray[np.int64]  # this and the rest: content pages only
    document: NDArray[np.int64]
    run: NDArray[np.int64]  # documents of one source that went through one scanner
    is_first: NDArray[np.bool_]
    is_last: NDArray[np.bool_]
    orders: NDArray[np.int64]  # the same documents as several streams, which costs no encoding


def draw_batch(sources: list[Source], random: Random) -> Batch:
    thumbnails: list[Pixels] = []
    documents: list[list[int]] = []
    runs: list[list[list[int]]] = []
    while len(thumbnails) < CONTENT_PAGES:
        # Neighbours from one source are the hard case, and the usual one.
        source, scanner = _draw_source(sources, random), augment.Scanner.draw(random)
        letterhead = _letterhead(sources, scanner, random) if random.random() < 0.13 else None
        runs.append([])
        first = random.randrange(len(source.documents))
        for offset in range(random.randint(2, 4)):
            room = min(CONTENT_PAGES - len(thumbnails), _MAX_DOCUMENT_PAGES)
            if room == 0:
                break
            indexes = source.documents[(first + offset) % len(source.documents)]
            if source.spec.late:  # by length, so that the middles get their turn
                indexes = random.choices(source.documents, [len(d) + 2 for d in source.documents])[
                    0
                ]
            elif not source.spec.generated:  # which already has twins side by side
                indexes = random.choice(source.documents)
            pages = _shorten(indexes, room, random)
            documents.append(list(range(len(thumbnails), len(thumbnails) + len(pages))))
            runs[-1].append(documents[-1])
            for index in pages:
                # Scanners that choose a mode for each page change it within a document.
                settings = augment.Scanner.draw(random) if random.random() < 0.12 else scanner
                picture = source.pictures[index, int(settings.bitonal)]
                if letterhead is not None:
                    picture = augment.under_letterhead(picture, letterhead)
                thumbnails.append(settings.scan(picture, random))

    turns = random.choices(range(4), (0.92, 0.015, 0.05, 0.015), k=CONTENT_PAGES)
    thumbnails = [turn_thumbnail(t, k) for t, k in zip(thumbnails, turns, strict=True)]
    thumbnails += [_sparse_page(sources, random, blank=blank) for blank in (True, False)]

    orders = []
    for _ in range(_ORDERS):
        shuffled = (random.sample(run, len(run)) for run in random.sample(runs, len(runs)))
        orders.append([page for run in shuffled for document in run for page in document])
    positions = np.arange(CONTENT_PAGES)
    return Batch(
        thumbnails=np.stack(thumbnails),
        is_blank=np.arange(len(thumbnails)) == CONTENT_PAGES,
        quarter_turns=np.array(turns),
        document=np.repeat(np.arange(len(documents)), [len(d) for d in documents]),
        run=np.repeat(np.arange(len(runs)), [sum(map(len, run)) for run in runs]),
        is_first=np.isin(positions, [d[0] for d in documents]),
        is_last=np.isin(positions, [d[-1] for d in documents]),
        orders=np.array(orders),
    )


def _draw_source(sources: list[Source], random: Random) -> Source:
    return random.choices(sources, [source.spec.weight for source in sources])[0]


def _shorten(pages: list[int], limit: int, random: Random) -> list[int]:
    if len(pages) <= limit:
        return pages
    if limit < 3:
        return [pages[0], pages[-1]][:limit]
    start = 1 if random.random() < 0.5 else random.randint(1, len(pages) - limit + 1)
    return [pages[0], *pages[start : start + limit - 2], pages[-1]]


def _first_page(sources: list[Source], scanner: augment.Scanner, random: Random) -> Pixels:
    source = _draw_source(sources, random)
    page: Pixels = source.pictures[random.choice(source.documents)[0], int(scanner.bitonal)]
    return page


def _letterhead(sources: list[Source], scanner: augment.Scanner, random: Random) -> Pixels:
    page = _first_page(sources, scanner, random)
    ink = (255 - page[55:100]).sum(axis=1)
    return page[: 55 + int(ink.argmin())]  # cut between two lines


def _sparse_page(sources: list[Source], random: Random, *, blank: bool) -> Pixels:
    scanner = augment.Scanner.draw(random)
    page = _first_page(sources, scanner, random)
    if blank:
        return scanner.scan(augment.blank_back(page, scanner, random), random)
    scraps = (augment.few_words(page, random) for _ in range(30))
    return scanner.scan(next((scrap for scrap in scraps if scrap is not None), page), random)
