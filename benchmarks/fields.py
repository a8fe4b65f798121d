"""Measures `--field` on rescanned ZUGFeRD invoices and on real receipts, without text layers."""

import argparse
import re
import time
from collections import Counter
from datetime import datetime
from pathlib import Path
from random import Random

import pikepdf
from tables import machine, print_table, streams_folder

from pss_fast import Rules, Splitter
from pss_fast.example.scanner import SENSOR_NOISE, append_scan, scan_page
from pss_fast.pages import open_stream

# As a bureau would write it for these senders, in German, French and English.
NUMBER = (
    r"(?i)(?:(?:Rechnungs|Beleg)-?(?:nummer|Nr)|(?:rechnung|korrektur|Versicherers|Bau)\)?"
    r"(?: \(\d+\))? (?:Nr|#)|Invoice(?: #)?|Facture|Avoir)[.: ]+(\S*\d\S*)"
)
FIELDS = {"number": NUMBER, "issued": "@date"}
SCANS = (("g4", 300), ("g4", 200), ("jpeg", 200))
MOST_PAGES = 3
HEAD = re.compile(rb"ExchangedDocument>.*?ID[^>]*>([^<]+)<.*?DateTimeString[^>]*>\s*(\d{8})", re.S)
WHOLE_FILE = Rules(only_separators=True)


def zugferd_invoices(folder: Path):
    """Yields each distinct invoice that prints the number and the date of its XML."""
    seen = set()
    for path in sorted(folder.rglob("*.pdf")):
        with pikepdf.open(path) as pdf:
            files = [spec.get_file().read_bytes() for spec in pdf.attachments.values()]
        if not (head := next(filter(None, map(HEAD.search, files)), None)):
            continue
        number, day = head[1].decode().strip(), datetime.strptime(head[2].decode(), "%Y%m%d")
        pages = open_stream(path).pages[:MOST_PAGES]
        text = " ".join(word.text for page in pages for word in page.read_words().words)
        forms = ("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%Y-%m-%d")
        if number in text and any(day.strftime(form) in text for form in forms):
            if text not in seen:
                yield path, pages, {"number": number, "issued": day.date().isoformat()}
            seen.add(text)


def rescanned(invoices, codec: str, dpi: int, folder: Path):
    random = Random(0)
    for position, (source, pages, truth) in enumerate(invoices):
        if not (path := folder / f"{codec}-{dpi}-{position}.pdf").exists():
            with pikepdf.new() as pdf:
                for page in pages:
                    append_scan(pdf, *scan_page(page, codec, dpi, random, SENSOR_NOISE), codec)
                pdf.save(path)
        yield source, path, truth


def receipts(folder: Path):
    """Yields the receipts whose file names hold their dates, as `aldi_02032020_19_02423.jpg`."""
    for path in sorted(folder.rglob("*.jpg")):
        if named := re.search(r"_(\d{8})_", path.name):
            yield path, path, {"issued": datetime.strptime(named[1], "%d%m%Y").date().isoformat()}


def rows(title: str, documents: list, show: bool):
    names, outcomes = list(documents[0][2]), Counter()
    fields = {name: FIELDS[name] for name in names}
    seconds = []
    for splitter in Splitter(rules=WHOLE_FILE), Splitter(rules=WHOLE_FILE, fields=fields):
        splitter.split(documents[0][1])
        started = time.process_time()
        results = [splitter.split(path).documents[0] for _, path, _ in documents]
        seconds.append(time.process_time() - started)
    for (source, _, truth), document in zip(documents, results, strict=True):
        for name in names:
            value = document.fields[name]
            outcomes[
                name, "none" if value is None else "right" if value == truth[name] else "wrong"
            ] += 1
            if show and value != truth[name]:
                print(source.name, truth[name], value or document.reasons[name], sep="\t")
    cost = f"{1000 * (seconds[1] - seconds[0]) / len(documents):.0f}"
    for name in names:
        shares = (outcomes[name, kind] / len(documents) for kind in ("right", "wrong", "none"))
        yield [f"{title}, {len(documents)}", name, *(f"{share:.1%}" for share in shares), cost]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zugferd", type=Path, help="a clone of ZUGFeRD/corpus")
    parser.add_argument("--receipts", type=Path, help="a clone of softmatic/vision-data")
    parser.add_argument("--keep", type=Path, help="keep the rescans in this folder")
    parser.add_argument("--show", action="store_true", help="print each value that is not right")
    options = parser.parse_args()
    print(machine("onnxruntime", "dateparser"))
    table = []
    with streams_folder(options.keep) as folder:
        invoices = list(zugferd_invoices(options.zugferd)) if options.zugferd else []
        for codec, dpi in SCANS if invoices else ():
            scans = list(rescanned(invoices, codec, dpi, folder))
            table += rows(f"Invoices, {codec.upper()} at {dpi} dpi", scans, options.show)
    if options.receipts:
        table += rows("Receipts", list(receipts(options.receipts)), options.show)
    print_table(["Documents", "Field", "Right", "Wrong", "None", "ms more for each"], table)


if __name__ == "__main__":
    main()
