"""Separator sheets: how many are found, how many pages are taken for one, and what that costs.

python benchmarks/separators.py          with PSS_FAST_DATA, also on real pages
python benchmarks/separators.py --on-request     blank and coloured sheets, words, other patch codes
"""

import argparse
import io
import os
import statistics
import tempfile
import time
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw
from tables import machine, print_table, streams_folder

from pss_fast import Rules, Splitter
from pss_fast.bench.processes import run_split
from pss_fast.bench.scans import CODECS, scanned_stream
from pss_fast.example.codes import faxed, modules, on_paper, patch_modules, with_code, with_words
from pss_fast.pages import open_stream, read_pages
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.pages.patch_bars import PATCH_CODES
from pss_fast.splitting.code_finder import SIZE, CodeFinder

KINDS = {
    "Code 39, 40 to 150 mm wide": lambda r: (
        modules("PATCHT", "Code39"),
        (r.uniform(40, 150), r.uniform(8, 35)),
    ),
    "QR, 15 to 100 mm": lambda r: (modules("PATCHT", "QRCode"), (r.uniform(15, 100),) * 2),
    "Patch-T bars, 50 to 200 mm long": lambda r: (patch_modules(), (20.3, r.uniform(50, 200))),
}
LABELS = {
    "Code 39, 40 to 100 mm wide": lambda r: (
        modules("PATCHT", "Code39"),
        (r.uniform(40, 100), r.uniform(8, 25)),
    ),
    "QR, 15 to 50 mm": lambda r: (modules("PATCHT", "QRCode"), (r.uniform(15, 50),) * 2),
}

WORDS = "SEPARATOR", "NEXT DOCUMENT", "Divider", "Trennblatt", "SPLIT"
OPTIONS = {
    "`--blank-separators`": {"blank_separators": True},
    "`--colour-separators`": {"colour_separators": True},
    "`--separator-text`": {"separator_text": "|".join(WORDS)},
    "`--patch-codes 1,2,3,4,6,T`": {"patch_codes": "1,2,3,4,6,T"},
}
# Pink, blue, green, canary, lilac, orange and red.
DYED = [
    *((250, 200, 215), (190, 220, 245), (200, 235, 200), (250, 245, 150), (215, 195, 235)),
    *((250, 170, 80), (200, 45, 50)),
]
# White, recycled, ivory, yellowed and manila.
UNDYED = [(240, 243, 252), (215, 212, 200), (250, 246, 225), (228, 208, 165), (235, 210, 160)]


def turned(sheet, degrees):
    return sheet.rotate(degrees, Image.Resampling.BILINEAR, fillcolor=255)


WAYS = {
    "Clean": lambda sheet, r: sheet,
    "Upside down or sideways": lambda sheet, r: sheet.rotate(r.choice((90, 180, 270)), expand=True),
    "Skewed up to 15°": lambda sheet, r: turned(sheet, r.uniform(-15, 15)),
    "Faxed, 204 x 98 dpi": lambda sheet, r: faxed(turned(sheet, r.uniform(-3, 3))),
}


def draw_sheet(kind, random, has_print):
    sheet = Image.new("L", (1700, 2200), 255)
    text = "Separator sheet\n" + "Put it between two documents and use it again.\n" * 4
    ImageDraw.Draw(sheet).text(
        (250, 150), text[: random.choice((15, 300)) * has_print], 0, font_size=44
    )
    place = random.uniform(0.2, 0.8), random.uniform(0.35, 0.7)
    return with_code(sheet, *KINDS[kind](random), place)


def recall(splitter, sheets):
    random, rows = Random(0), []
    for kind in KINDS:
        for has_print in (False, True):
            rows.append([kind + (", with `--printed-separators`" if has_print else "")])
            finder = splitter.with_rules(Rules(printed_separators=has_print))
            for spoil in WAYS.values():
                pages = [spoil(draw_sheet(kind, random, has_print), random) for _ in range(sheets)]
                rows[-1].append(str(len(finder.split(pages).left_out)))
    print_table([f"Left out, of {sheets} sheets", *WAYS], rows)


def colour_scan(sheet, colour, random):
    """Returns a JPEG of the sheet on grainy paper, lying askew before a black or white backing."""
    paper = np.asarray(on_paper(sheet, colour))
    grain = np.random.default_rng(random.getrandbits(32)).normal(0, 3, (*paper.shape[:2], 1))
    scan = Image.fromarray((paper + grain).clip(0, 255).astype(np.uint8))
    scan = scan.rotate(random.uniform(-2, 2), fillcolor=random.choice(("black", "white")))
    scan.save(file := io.BytesIO(), "JPEG", quality=75)
    return file.getvalue()


def recall_on_request(splitter, sheets):
    random, white = Random(0), Image.new("L", (1700, 2200), 255)

    def word():
        place = 0.5, random.uniform(0.2, 0.8)
        return with_words(white, random.choice(WORDS), random.uniform(12, 60), place)

    def bars():
        code = patch_modules(random.choice(list(PATCH_CODES.values())))
        return with_code(white, code, (20.3, random.uniform(50, 200)), (random.random(), 0.5))

    def left_out(option, pages):
        return str(len(splitter.with_rules(Rules(**OPTIONS[option])).split(pages).left_out))

    blank, colour, text, patch = OPTIONS
    rows = [
        [option]
        + [
            left_out(option, [spoil(draw(), random) for _ in range(sheets)])
            for spoil in WAYS.values()
        ]
        for option, draw in ((text, word), (patch, bars))
    ]
    print_table([f"Left out, of {sheets} sheets", *WAYS], rows)
    papers = {
        "Dyed, empty": lambda: (white, random.choice(DYED)),
        "Dyed, with one word of 10 points": lambda: (
            with_words(white, "Annex", 10, (0.5, random.uniform(0.05, 0.95))),
            random.choice(DYED),
        ),
        "White, recycled or yellowed, empty": lambda: (white, random.choice(UNDYED)),
    }
    rows = []
    for name, draw in papers.items():
        pages = [colour_scan(*draw(), random) for _ in range(sheets)]
        rows.append([name, left_out(blank, pages), left_out(colour, pages)])
    print()
    print_table([f"Left out, of {sheets} colour scans", blank, colour], rows)


def real_files(data):
    """Yields the training streams, and the scanners' files that hold no separator."""
    yield from sorted((data / "streams/train").glob("*.pdf"))
    for path in sorted((data / "scanner_files").iterdir()):
        if not any(word in path.name for word in ("index.tsv", "password", "patch", "asn")):
            yield path


def false_alarms_on_request(splitter, data):
    """Splits real files with each option in turn, and compares them with a plain split."""
    splitters = {"Plain": splitter} | {
        name: splitter.with_rules(Rules(**rules)) for name, rules in OPTIONS.items()
    }
    pages, seconds = {name: [] for name in splitters}, dict.fromkeys(splitters, 0.0)
    for path in real_files(data):
        for name, one in splitters.items():
            start = time.process_time()
            pages[name] += one.split(path).pages
            seconds[name] += time.process_time() - start
    rows = []
    for name in OPTIONS:
        pairs = list(zip(pages["Plain"], pages[name], strict=True))
        taken = [plain.role for plain, page in pairs if page.role == "separator"]
        marked = sum(any("kept" in reason for reason in page.reasons) for _, page in pairs)
        counts = len(taken) - taken.count("blank"), taken.count("blank"), marked
        rows.append([name, *map(str, counts), f"{seconds[name] / seconds['Plain']:.2f}"])
    header = "Printed pages left out", "Blank pages left out", "Kept and marked", "Processor time"
    print_table([f"{len(pages['Plain']):,} real pages", *header], rows)


def cost_on_request(splitter, folder, pages, runs):
    """Times each option on generated streams, which have blank pages and colour."""
    splitters = [splitter, *(splitter.with_rules(Rules(**rules)) for rules in OPTIONS.values())]
    rows = []
    for codec, name in CODECS.items():
        path, seconds = scanned_stream(folder, codec, pages), [[] for _ in splitters]
        for _ in range(runs):
            for one, times in zip(splitters, seconds, strict=True):
                start = time.process_time()
                one.split(path)
                times.append(time.process_time() - start)
        plain, *others = map(statistics.median, seconds)
        rows.append([name, *(f"{other / plain:.2f}" for other in others)])
    print_table(["Processor time, times a plain split", *OPTIONS], rows)


def on_request(splitter, options):
    recall_on_request(splitter, options.sheets)
    if data := os.environ.get("PSS_FAST_DATA"):
        print()
        false_alarms_on_request(splitter, Path(data))
    if options.runs:
        print()
        with streams_folder(options.keep) as folder:
            cost_on_request(splitter, folder, options.pages, options.runs)


def labels_on_real_pages(splitter, data):
    path, random, rows = data / "streams/train/tobacco800.pdf", Random(0), []
    roles = [page.role for page in splitter.split(path).pages]
    refs = [
        ref for ref, role in zip(open_stream(path).pages, roles, strict=True) if role != "blank"
    ]
    for kind, draw in LABELS.items():
        results = []
        for start in range(0, len(refs), 50):
            pages = [
                with_code(
                    Image.fromarray(read_at_dpi(ref, 200)),
                    *draw(random),
                    (random.random(), random.random()),
                )
                for ref in refs[start : start + 50]
            ]
            results += splitter.split(pages).pages
        left_out = sum(page.role != "content" for page in results)
        marked = sum(p.doubtful and any("Patch-T" in r for r in p.reasons) for p in results)
        rows.append([kind, f"{len(refs):,}", str(left_out), f"{marked:,}"])
    print_table(["Label", "Pages", "Left out", "Start a document, marked doubtful"], rows)


def seconds_to_split(splitter, path):
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        splitter.split(path).write(out)
        return time.perf_counter() - start


def false_alarms(splitter, data):
    finder, plain, rows = CodeFinder(), Splitter(rules=Rules(separators=False)), []
    for pattern in ("train/tobacco800.pdf", "unseen/*.pdf"):
        pages = looks = separators = 0
        seconds = {plain: 0.0, splitter: 0.0}
        for path in sorted((data / "streams").glob(pattern)):
            thumbnails = [page.thumbnail for page in read_pages(open_stream(path).pages, SIZE)]
            pages += len(thumbnails)
            looks += sum(finder.find([thumbnail]) != [None] for thumbnail in thumbnails)
            separators += sum(page.role == "separator" for page in splitter.split(path).pages)
            runs = [[seconds_to_split(one, path) for one in seconds] for _ in range(5)]
            for one, times in zip(seconds, zip(*runs, strict=True), strict=True):
                seconds[one] += statistics.median(times)
        shares = f"{looks / pages:.1%}", f"{1 - seconds[plain] / seconds[splitter]:.0%}"
        rows.append([f"`{pattern}`", f"{pages:,}", str(separators), *shares])
    header = (
        "Real pages",
        "Pages",
        "Taken for separators",
        "Looked at closely",
        "Speed lost",
    )
    print_table(list(header), rows)


def cost(folder, pages, runs):
    rows = []
    for codec, name in CODECS.items():
        path = scanned_stream(folder, codec, pages)
        # In turns, so that a busy spell of the host hits both.
        pairs = [
            (run_split(path, folder, "--no-separators").seconds, run_split(path, folder).seconds)
            for _ in range(runs)
        ]
        rates = (
            f"{pages / statistics.median(seconds):.0f}" for seconds in zip(*pairs, strict=True)
        )
        lost = 1 - statistics.median(without / default for without, default in pairs)
        rows.append([name, *rates, f"{lost:.0%}"])
    print_table(["Pages per second", "`--no-separators`", "Default", "Speed lost"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sheets", type=int, default=40, help="of each kind, in each state")
    parser.add_argument("--pages", type=int, default=1200)
    parser.add_argument("--runs", type=int, default=5, help="0 leaves the timing out")
    parser.add_argument("--keep", type=Path, help="keep the generated streams in this folder")
    parser.add_argument("--on-request", action="store_true", help="the kinds that take an option")
    options, splitter = parser.parse_args(), Splitter()
    print(machine("onnxruntime", "zxing-cpp"), end="\n\n")
    if options.on_request:
        on_request(splitter, options)
        return
    recall(splitter, options.sheets)
    if data := os.environ.get("PSS_FAST_DATA"):
        print()
        labels_on_real_pages(splitter, Path(data))
        print()
        false_alarms(splitter, Path(data))
    if options.runs:
        print()
        with streams_folder(options.keep) as folder:
            cost(folder, options.pages, options.runs)


if __name__ == "__main__":
    main()
