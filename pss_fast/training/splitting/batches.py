"""Draws training batches: short random streams, as lists of page indexes."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

Indexes = NDArray[np.int64]

_MAX_DOCUMENT_PAGES = 6
_ORDERS = 4
_PAGES_PER_SPARSE_PAGE = 32


@dataclass(frozen=True)
class DocumentPool:
    """Documents that could have come through one scanner in one job."""

    documents: Sequence[range]
    source: int
    weight: float
    bitonal: bool


@dataclass(frozen=True)
class TrainingBatch:
    """Pages of documents, then `sparse` pages that are made blank or nearly so."""

    pages: Indexes
    sparse: int
    run: Indexes  # documents of one pool that share a scanner; a sparse page has its own
    donors: Indexes  # for each run, a first page that lends its letterhead and stamps
    bitonal: NDArray[np.bool_]  # for each run
    document: Indexes  # this and the rest: without the sparse pages
    source: Indexes
    is_first: NDArray[np.bool_]
    is_last: NDArray[np.bool_]
    orders: Indexes  # the same documents as several streams, which costs no encoding


def draw_batch(pools: Sequence[DocumentPool], size: int, random: Random) -> TrainingBatch:
    """Draws a batch of exactly this size, so that torch prepares each convolution once."""
    sparse = max(size // _PAGES_PER_SPARSE_PAGE, 2)
    weights = np.cumsum([pool.weight for pool in pools]).tolist()

    def draw_pool() -> DocumentPool:
        return random.choices(pools, cum_weights=weights)[0]

    pages: list[int] = []
    runs: list[list[range]] = []
    origins: list[DocumentPool] = []
    while len(pages) < size - sparse:
        # Neighbours from one source are the hard case, and the usual one.
        origins.append(pool := draw_pool())
        runs.append([])
        for document in _draw_documents(pool, random):
            if room := min(size - sparse - len(pages), _MAX_DOCUMENT_PAGES):
                chosen = _shorten(document, room, random)
                runs[-1].append(range(len(pages), len(pages) + len(chosen)))
                pages += chosen

    documents = [document for run in runs for document in run]
    run_lengths = [sum(map(len, run)) for run in runs]
    positions = np.arange(len(pages))
    orders = []
    for _ in range(_ORDERS):
        shuffled = (random.sample(run, len(run)) for run in random.sample(runs, len(runs)))
        orders.append([page for run in shuffled for document in run for page in document])
    spare = [draw_pool() for _ in range(sparse)]
    return TrainingBatch(
        pages=np.array(pages + [random.choice(pool.documents)[0] for pool in spare]),
        sparse=sparse,
        run=np.repeat(np.arange(len(runs) + sparse), run_lengths + [1] * sparse),
        donors=np.array([random.choice(draw_pool().documents)[0] for _ in origins + spare]),
        bitonal=np.array([pool.bitonal for pool in origins + spare]),
        document=np.repeat(np.arange(len(documents)), [len(d) for d in documents]),
        source=np.repeat([pool.source for pool in origins], run_lengths),
        is_first=np.isin(positions, [d[0] for d in documents]),
        is_last=np.isin(positions, [d[-1] for d in documents]),
        orders=np.array(orders),
    )


def _draw_documents(pool: DocumentPool, random: Random) -> Sequence[range]:
    count = min(random.randint(3, 7), len(pool.documents))
    if random.random() < 0.4:  # neighbours by name often share a template
        first = random.randint(0, len(pool.documents) - count)
        return pool.documents[first : first + count]
    # Partly by length, so that the middles of long documents get their turn.
    drawn = random.choices(pool.documents, [len(d) + 4 for d in pool.documents], k=count)
    return list(dict.fromkeys(drawn))


def _shorten(pages: range, limit: int, random: Random) -> list[int]:
    if len(pages) <= limit:
        return list(pages)
    if limit < 3:
        return [pages[0], pages[-1]][:limit]
    start = 1 if random.random() < 0.5 else random.randint(1, len(pages) - limit + 1)
    return [pages[0], *pages[start : start + limit - 2], pages[-1]]
