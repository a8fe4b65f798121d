"""How well `pss-fast unshred` puts pages together, beside the baselines.

python benchmarks/shreds.py [--keep DIR] [real] [chinese] [scripts]

It needs the fonts of Debian's fonts-arphic-gbsn00lp, fonts-noto-core and fonts-nanum.
"""

import argparse
from pathlib import Path

import numpy as np
import shred_sets
from scipy.spatial.distance import cdist
from shred_sets import truth_of
from sklearn.cluster import AgglomerativeClustering, KMeans
from tables import machine, print_table, streams_folder

from pss_fast import Damage, unshred
from pss_fast.metrics.shreds import score_shreds
from pss_fast.pages.colours import read_picture
from pss_fast.pages.images import ImagePage
from pss_fast.shreds.bands import BAND, OUTSIDE, ROWS, edge_bands, ink_view
from pss_fast.shreds.paper.blocks import BlockType
from pss_fast.shreds.paper.method import sort_by_layout
from pss_fast.shreds.pieces import find_pieces
from pss_fast.shreds.straighten import straighten

PILES = 3
K_MEANS_RUNS = 100
HARSH = Damage(skew=3, offset=2, ragged=0, lost=0.3)
SQUARE = Damage(skew=0.2, lost=0.3)
SCRIPTS = {
    "Greek": ("α", "ω", "NotoSerif-Regular.ttf"),  # noqa: RUF001
    "Thai": ("ก", "ฮ", "NotoSerifThai-Regular.ttf"),
    "Hangul": ("가", "깋", "NanumMyeongjo.ttf"),
    "Georgian": ("ა", "ჰ", "NotoSerifGeorgian-Regular.ttf"),
}


def views_of(folder: Path) -> dict[str, np.ndarray]:
    names = sorted(name for page in truth_of(folder) for name in page)
    pictures = (read_picture(ImagePage(folder / name)).pixels for name in names)
    strips = [straighten(find_pieces(picture)[0].pixels) for picture in pictures]
    scale = ROWS / np.median([len(strip) for strip in strips])
    return {name: ink_view(strip, scale) for name, strip in zip(names, strips, strict=True)}


def by_edge_cosine(folder: Path) -> list[list[str]]:
    """The usual baseline: the nearest edges by their pixels are chained first."""
    views = views_of(folder)
    rim = slice(BAND - OUTSIDE - 4, BAND)
    edges = np.array([edge_bands(view)[:, 0, :, rim].max(2) for view in views.values()]) + 1e-3
    distances = cdist(edges[:, 1], edges[:, 0, ::-1], "cosine")
    chains = {name: [name] for name in views}
    names = list(views)
    for left, right in zip(
        *np.unravel_index(distances.argsort(None), distances.shape), strict=True
    ):
        first, second = chains[names[left]], chains[names[right]]
        if first is not second and first[-1] == names[left] and second[0] == names[right]:
            first += second
            chains |= dict.fromkeys(second, first)
    return [chains[names[0]]]


def outcome(folder: Path, method: str = "seams", vectors=None):
    result = unshred(folder, method=method)
    return result, score_shreds([p.strips for p in result.pages], truth_of(folder), vectors)


def order_row(name: str, folder: Path, peer: bool = False) -> list[str]:
    (result, scores), truth = outcome(folder), truth_of(folder)
    true = {pair for page in truth for pair in zip(page, page[1:], strict=False)}  # noqa: RUF007
    seams = [
        ((a, b) in true, seam.is_doubtful)
        for page in result.pages
        for a, b, seam in zip(page.strips, page.strips[1:], page.seams, strict=False)
    ]
    wrong = [is_doubtful for is_right, is_doubtful in seams if not is_right]
    return [
        name,
        f"{sum(map(len, truth)):,}",
        f"{scores.neighbour_accuracy:.3f}",
        f"{score_shreds(by_edge_cosine(folder), truth).neighbour_accuracy:.3f}" if peer else "",
        f"{scores.accuracy:.1%}",
        f"{scores.page_count} of {scores.true_page_count}",
        str(scores.unplaced),
        f"{len(wrong)} ({sum(wrong)})",
        str(sum(is_doubtful for _, is_doubtful in seams)),
    ]


def print_order_table(rows: list[list[str]]) -> None:
    header = ["Pile", "Strips", "Neighbours", "By edge cosine", "On the right page", "Pages"]
    print_table([*header, "Unplaced", "Wrong seams (doubtful)", "Doubtful seams"], rows)


def real(keep: Path) -> None:
    print_order_table(
        [
            order_row("`isri`", shred_sets.real(keep, "isri"), peer=True),
            order_row("`isri`, half upside down", shred_sets.real(keep, "isri", 0.5)),
            order_row("`isri`, a tenth missing", shred_sets.real(keep, "isri", 0, 0.1)),
            order_row("`cumcm_strip`", shred_sets.real(keep, "cumcm_strip"), peer=True),
        ]
    )


def scripts(keep: Path) -> None:
    rows = []
    for name, (first, last, font) in SCRIPTS.items():
        words = shred_sets.random_words(first, last)
        options = {"pages": 5, "font": font, "width": 4, "damage": Damage(ragged=0)}
        rows.append(order_row(name, shred_sets.simulated(keep, f"{name}-0", words, **options)))
        if name == "Hangul":
            folder = shred_sets.simulated(keep, name, words, upside_down=0.5, **options)
            rows.append(order_row("Hangul, half upside down", folder))
    print_order_table(rows)


def chinese(keep: Path) -> None:
    def pile(name: str, seed: int, **options) -> Path:
        lines = shred_sets.chinese_lines()[110 * seed :]
        return shred_sets.simulated(keep, f"{name}-{seed}", lines, pages=10, seed=seed, **options)

    scores, steps = {}, []
    for folder in (pile("chinese", seed) for seed in range(PILES)):
        views, truth = views_of(folder), truth_of(folder)
        found = sort_by_layout(list(views.values()))
        steps.append([count / len(views) for count in found.placed.values()])
        lines = (found.codes.types != BlockType.BLANK).astype(float)
        vectors = dict(zip(views, lines, strict=True))
        for method in ("seams", "layout"):
            scores.setdefault(f"`{method}`", []).append(outcome(folder, method, vectors)[1])
        runs = [("k-means", KMeans(len(truth), random_state=n)) for n in range(K_MEANS_RUNS)]
        for name, clustering in [*runs, ("Ward", AgglomerativeClustering(len(truth)))]:
            labels = clustering.fit_predict(lines)
            pages = [list(np.array(list(views))[labels == label]) for label in set(labels)]
            scores.setdefault(f"{name}, K given", []).append(score_shreds(pages, truth, vectors))
    rows = []
    for name, found in scores.items():
        accuracy, purity, silhouette, order, count = np.mean([s[:5] for s in found], 0)
        worst, is_ordered = min(s.accuracy for s in found), "K given" not in name
        figures = f"{accuracy:.1%}", f"{worst:.1%}", f"{purity:.1%}", f"{silhouette:.2f}"
        rows.append([name, *figures, f"{order:.3f}" if is_ordered else "", f"{count:.1f}"])
    header = ["Method", "On the right page", "Worst", "Purity", "Silhouette", "Neighbours", "Pages"]
    print_table(header, rows)
    shares = (
        f"{s} {v:.1%}"
        for s, v in zip(("area 1", "area 2", "area 3", "TS"), np.mean(steps, 0), strict=True)
    )
    print(f"\nPlaced by `layout` after {', '.join(shares)}\n")

    harder = {
        "Skew 3, offset 2, straight cuts, lost 0.3": pile("harsh", 0, damage=HARSH),
        "Skew 0.2, lost 0.3": pile("square", 1, damage=SQUARE),
        "Half upside down": pile("turned", 2, upside_down=0.5),
        "A twentieth missing": pile("missing", 0, missing=0.05),
    }
    rows = []
    for name, folder in harder.items():
        both = (outcome(folder, method)[1] for method in ("seams", "layout"))
        rows.append([name, *(f"{s.accuracy:.1%} in {s.page_count} pages" for s in both)])
    print_table(["Damage", "`seams`", "`layout`"], rows)


def main() -> None:
    parts = {"real": real, "chinese": chinese, "scripts": scripts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--keep", type=Path, help="a folder for the piles, to use again")
    options = parser.parse_args()
    print(machine("onnxruntime", "numba", "scipy"))
    with streams_folder(options.keep) as keep:
        for name in options.parts:
            print()
            parts[name](keep)


if __name__ == "__main__":
    main()
