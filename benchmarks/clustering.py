"""Chain clustering, distances included, beside scikit-learn's.

python benchmarks/clustering.py
"""

import statistics
import time

import numpy as np
from scipy.sparse import diags
from sklearn.cluster import AgglomerativeClustering
from tables import machine, print_table

from pss_fast import split_vectors

WIDTH, PAGES_PER_DOCUMENT = 256, 4


def median_seconds(function, runs: int):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def measure(pages: int, *, with_peer: bool) -> dict[str, str]:
    vectors = np.random.default_rng(0).standard_normal((pages, WIDTH), np.float32)
    count = pages // PAGES_PER_DOCUMENT

    def ours(method, runs, **options):
        return median_seconds(lambda: split_vectors(vectors, method, count=count, **options), runs)

    seconds, result = ours("cluster", 21)
    column = {
        "`cluster`, ms": f"{1000 * seconds:.1f}",
        "`cluster`, µs per page": f"{1e6 * seconds / pages:.3f}",
        "`switch`, ms": f"{1000 * ours('switch', 5)[0]:.1f}",
        "`cluster --linkage all`, ms": f"{1000 * ours('cluster', 3, linkage='all')[0]:.0f}",
    }
    if with_peer:
        chain = diags([1.0, 1.0], [-1, 1], (pages, pages))
        peer = AgglomerativeClustering(
            count, metric="cosine", linkage="average", connectivity=chain
        )
        peer_seconds, labels = median_seconds(lambda: peer.fit_predict(vectors), 3)
        same = (np.diff(labels, prepend=-1) != 0) == result.starts
        column |= {
            "scikit-learn, ms": f"{1000 * peer_seconds:.0f}",
            "**`cluster`, times faster**": f"**{peer_seconds / seconds:.0f}**",
            "Pages decided differently": str((~same).sum()),
        }
    return column


def main() -> None:
    sizes = (10_000, 100_000, 1_000_000)
    columns = [measure(pages, with_peer=pages < sizes[-1]) for pages in sizes]
    print(machine("faiss-cpu", "scikit-learn"), end="\n\n")
    rows = [[name, *(column.get(name, "") for column in columns)] for name in columns[0]]
    print_table([f"Vectors of {WIDTH}", *(f"{pages:,}" for pages in sizes)], rows)


if __name__ == "__main__":
    main()
