"""Accuracy of the default model on labelled streams that it was neither trained nor tuned on.

Text layers are taken out, unless a row says otherwise.

PSS_FAST_DATA=... python benchmarks/accuracy.py      needs the extra `ocr`
"""

import argparse
import io
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pikepdf
from labelled import data_folder, found_starts, streams, true_starts
from tables import print_table

from pss_fast import Segmentation, Splitter, evaluate
from pss_fast.metrics import calibration_error, mean_scores, review_share, score_boundaries
from pss_fast.pages import Size, open_stream, read_pages
from pss_fast.splitting.model import DEFAULT_MODEL

MEASURES = {
    "Accuracy": "accuracy",
    "Page F1": "f1",
    "PQ": "pq",
    "Exact documents": "exact_documents",
}
CERTAINTIES = (0.5, 0.7, 0.9, 0.97, 0.99, 1.0)
DEFAULT, NO_READ, OCR = "default", "`--no-read`", "`--ocr`"
LAYER, LAYER_NO_READ = "with the text layer", "with the text layer, `--no-read`"

Results = dict[str, dict[Path, Segmentation]]


def without_text_layer(path: Path) -> bytes:
    """Returns the scan as a scanner would have written it."""
    with pikepdf.open(path) as pdf:
        for page in pdf.pages:
            steps = pikepdf.parse_content_stream(page, "q Q cm Do")
            page.Contents = pdf.make_stream(pikepdf.unparse_content_stream(steps))
        pdf.save(file := io.BytesIO())
    return file.getvalue()


def timed(splitter: Splitter, scan: bytes, variant: str) -> Segmentation:
    started, result = time.process_time(), splitter.split(scan)
    each = 1000 * (time.process_time() - started) / result.page_count
    print(f"  {variant}: {each:.1f} ms of processor time a page")
    return result


def split_all(model: str, paths: list[Path]) -> Results:
    plain, with_ocr = Splitter(model), Splitter(model, ocr=True)
    by_look, results = Splitter(model, read=False), Results()
    for path in paths:
        pictures = [
            page.thumbnail for page in read_pages(open_stream(path).pages, Size(1296, 1728))
        ]
        bare = without_text_layer(path)
        started = time.perf_counter()
        read = with_ocr.split(bare)
        count = sum("read by OCR" in page.reasons for page in read.pages)
        seconds = time.perf_counter() - started
        print(f"{path.stem}: OCR read {count} of {read.page_count} pages, in {seconds:.0f} s")
        variants = {
            DEFAULT: timed(plain, bare, DEFAULT),
            NO_READ: timed(by_look, bare, NO_READ),
            OCR: read,
            "`--count` given": plain.split(bare, count=int(true_starts(path).sum())),
            "as arrays, every second page upside down": plain.split(
                np.rot90(picture, 2 * index) for index, picture in enumerate(pictures)
            ),
            LAYER: plain.split(path),
            LAYER_NO_READ: by_look.split(path),
        }
        for name, result in variants.items():
            results.setdefault(name, {})[path] = result
    return results


def accuracy_table(groups: dict[str, list[Path]], results: Results) -> None:
    def row(name: str, variant: str, paths: list[Path]) -> list[str]:
        scores = mean_scores(
            score_boundaries(true_starts(path), found_starts(results[variant][path]))
            for path in paths
        )
        figures = (f"{getattr(scores, measure):.3f}" for measure in MEASURES.values())
        return [f"{name}, {variant}", *figures, str(scores.missed_cuts), str(scores.extra_cuts)]

    rows = [row(name, variant, paths) for name, paths in groups.items() for variant in results]
    rows += [row(f"`{path.stem}`", DEFAULT, [path]) for path in groups["Unseen"]]
    print_table(["Streams", *MEASURES, "Missed cuts", "Extra cuts"], rows)


def decisions(results: dict[Path, Segmentation], paths: list[Path]) -> tuple[np.ndarray, ...]:
    """Truth, probability and doubt for every page but each stream's first, which is given."""
    pages = [page for path in paths for page in results[path].pages[1:]]
    truth = np.concatenate([true_starts(path)[1:] for path in paths])
    return truth, *(
        np.array([getattr(p, name) for p in pages]) for name in ("start_probability", "doubtful")
    )


def review_table(groups: dict[str, list[Path]], results: Results) -> None:
    rows = []
    for name, paths in groups.items():
        for variant in (DEFAULT, NO_READ, OCR, LAYER):
            truth, chances, doubtful = decisions(results[variant], paths)
            wrong = truth != (chances >= 0.5)
            rows.append(
                [
                    f"{name}, {variant}",
                    f"{review_share(truth, chances):.0%}",
                    f"{doubtful.mean():.0%}",
                    f"{(wrong & doubtful).sum()} of {wrong.sum()}",
                    f"{calibration_error(truth, chances):.3f}",
                ]
            )
    header = ["To review for 99.5%", "Marked doubtful", "Errors marked", "Calibration error"]
    print_table(["Streams", *header], rows)


def calibration_table(results: dict[Path, Segmentation]) -> None:
    truth, chances, _ = decisions(results, list(results))
    certainty, right = np.maximum(chances, 1 - chances), truth == (chances >= 0.5)
    bands = np.digitize(certainty, CERTAINTIES[1:-1])
    rows = []
    for band, (low, high) in enumerate(pairwise(CERTAINTIES)):
        inside = bands == band
        means = (f"{values[inside].mean():.3f}" for values in (certainty, right))
        rows.append([f"{low} to {high}", str(inside.sum()), *means])
    print_table(["Certainty", "Decisions", "Promised right", "Right"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=DEFAULT_MODEL)
    groups = {"Tobacco800": streams("test"), "Unseen": streams("unseen")}
    results = split_all(parser.parse_args().model, [*groups["Tobacco800"], *groups["Unseen"]])
    for table in (accuracy_table, review_table):
        print()
        table(groups, results)
    print()
    calibration_table(results[DEFAULT])

    # This checks the measures, not the model: stored predictions whose scores are known.
    found, gold = (
        data_folder() / f"openpss/openpss_long_test_{n}.json" for n in ("bert_predictions", "gold")
    )
    check = mean_scores(result.scores for result in evaluate(found, gold).values())
    print(f"\nOpenPSS check: page F1 {check.f1:.4f} (0.8351), PQ {check.pq:.4f} (0.7845)")


if __name__ == "__main__":
    main()
