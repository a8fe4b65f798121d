"""Measures `--upright` on pages turned at random, and times `--searchable` and `--join`."""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from random import Random

import pikepdf
from tables import machine, print_table

from pss_fast import Rules, Splitter

WHOLE_FILE = Rules(only_separators=True)
# Pages that lie sideways as they were published, by the degrees that set them upright. These are
# model-labelled, and only the pages that `--upright` changed were looked at.
SIDEWAYS = {
    "tobacco800": dict.fromkeys((2, *range(45, 51), 119, 121, 157, 166, 169, 238), 90)
    | dict.fromkeys((114, 115), 270),
    "nl_wob_amsterdam": dict.fromkeys((193, 194, 197, 199, 200, 202, 203), 270),
}


def without_text(pdf: pikepdf.Pdf) -> None:
    for page in pdf.pages:
        operators = pikepdf.parse_content_stream(page, "q Q cm Do")
        page.Contents = pdf.make_stream(pikepdf.unparse_content_stream(operators))
        page.Resources = pikepdf.Dictionary(XObject=page.Resources.XObject)


def turned_at_random(path: Path) -> tuple[bytes, list[int]]:
    random = Random(0)
    with pikepdf.open(path) as pdf:
        without_text(pdf)
        angles = [random.choice((0, 90, 180, 270)) for _ in pdf.pages]
        for page, angle in zip(pdf.pages, angles, strict=True):
            page.rotate(angle, relative=True)
        pdf.save(file := io.BytesIO())
    return file.getvalue(), angles


def upright_row(path: Path, show: bool) -> list[str]:
    (data, angles), seconds = turned_at_random(path), []
    for splitter in Splitter(rules=WHOLE_FILE), Splitter(rules=WHOLE_FILE, upright=True):
        started = time.process_time()
        pages = splitter.split(data).pages
        seconds.append(time.process_time() - started)
    outcomes, as_published = Counter(), 0
    for page, angle in zip(pages, angles, strict=True):
        if page.role == "content":
            turned = (angle + (page.rotation or 0)) % 360
            is_upright = turned == SIDEWAYS.get(path.stem, {}).get(page.page, 0)
            as_published += turned == 0
            outcomes["right" if is_upright else "left" if page.rotation is None else "wrong"] += 1
            if show and not is_upright:
                print(path.name, page.page, angle, page.rotation)
    count = outcomes.total()
    shares = (f"{outcomes[kind] / count:.1%}" for kind in ("right", "wrong", "left"))
    cost = f"{1000 * (seconds[1] - seconds[0]) / count:.1f}"
    return [path.stem, str(count), *shares, f"{as_published / count:.1%}", cost]


def run(*arguments) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - started


def searchable_rows(path: Path, pages: int):
    """Times a searchable split, and a plain one followed by OCRmyPDF on each document."""
    with tempfile.TemporaryDirectory() as scratch, pikepdf.open(path) as pdf:
        del pdf.pages[pages:]
        without_text(pdf)
        pdf.save(scan := Path(scratch, "scan.pdf"))
        ours = run("pss_fast", "split", scan, "-o", f"{scratch}/ours", "--searchable")
        peer = run("pss_fast", "split", scan, "-o", f"{scratch}/peer")
        for document in Path(scratch, "peer").glob("*.pdf"):
            peer += run("ocrmypdf", "--output-type", "pdf", "-O", "0", document, document)
    for title, seconds in ("`--searchable`", ours), ("`split`, then OCRmyPDF on each", peer):
        yield [title, f"{seconds / pages:.2f}", f"{peer / seconds:.2f}"]


def joined_rows(path: Path, pages: int):
    """Times the same pages as one PDF, and as a PDF for each page."""
    with tempfile.TemporaryDirectory() as scratch, pikepdf.open(path) as pdf, ExitStack() as files:
        without_text(pdf)
        (folder := Path(scratch, "pages")).mkdir()
        whole = pikepdf.new()
        for number in range(pages):
            with pikepdf.new() as single:
                single.pages.append(pdf.pages[number % len(pdf.pages)])
                single.save(data := io.BytesIO())
            (folder / f"{number}.pdf").write_bytes(data.getvalue())
            whole.pages.append(files.enter_context(pikepdf.open(data)).pages[0])
        whole.save(scan := Path(scratch, "scan.pdf"))
        one = run("pss_fast", "split", scan, "-o", f"{scratch}/one")
        many = run("pss_fast", "split", folder, "--join", "-o", f"{scratch}/many")
    for title, seconds in ("One PDF", one), ("A PDF for each page, `--join`", many):
        yield [title, f"{pages / seconds:.0f}", f"{seconds / one:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true", help="print each page that is not upright")
    parser.add_argument("--ocr-pages", type=int, default=0, help="also time OCR on so many pages")
    parser.add_argument("--join-pages", type=int, default=0, help="also time joining so many files")
    options = parser.parse_args()
    streams = Path(os.environ["PSS_FAST_DATA"], "streams")
    paths = sorted([*streams.glob("unseen/*.pdf"), *streams.glob("test/*.pdf")])
    print(machine("onnxruntime"))
    header = ["Stream", "Pages", "Upright", "Wrongly turned", "Left as it lay"]
    header += ["As published", "ms more for each"]
    print_table(header, (upright_row(path, options.show) for path in paths))
    if options.ocr_pages:
        rows = searchable_rows(paths[-1], options.ocr_pages)
        print_table(["Way", "Seconds a page", "Times as fast"], rows)
    if options.join_pages:
        rows = joined_rows(paths[-1], options.join_pages)
        print_table(["Input", "Pages a second", "Time, against one PDF"], rows)


if __name__ == "__main__":
    main()
