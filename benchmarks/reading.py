"""The reader's words and time on rescanned digital pages, beside Tesseract's.

python benchmarks/reading.py [--data DATA]          needs Linux, `tesseract` and the extra `train`

DATA has the repositories that the reader's recipe marks `held_out`, as `<owner>/<name>`.
"""

import argparse
import io
import os
import re
import resource
import subprocess
import sys
import tempfile
import unicodedata
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageFilter
from tables import machine, print_table

from pss_fast import Reader
from pss_fast.errors import PageError
from pss_fast.pages import Size
from pss_fast.pages.magnify import read_at_dpi
from pss_fast.reading.alphabet import to_symbols
from pss_fast.training.reading.labelled_lines import source_pages
from pss_fast.training.reading.recipe import BUNDLED, load_recipe

# The resolution across and down, and whether the scan is bitonal.
SCANS = {
    "300 dpi, bitonal": (300, 300, True),
    "300 dpi, grey JPEG": (300, 300, False),
    "200 dpi, bitonal": (200, 200, True),
    "150 dpi, bitonal": (150, 150, True),
    "150 dpi, grey JPEG": (150, 150, False),
    "Fax, 204 x 98 dpi": (204, 98, True),
}
CHINESE = "ASROC-Taiwan/website"
TESSERACT_LANGUAGES = {
    "pep-dortmund/homepage": "deu",
    "pskrivanek/sedlackova2902": "ces",
    "Flaux-Village/flaux-village.github.io": "fra",
    "morres79/erino5": "rus",
    "kerly1111/BELLA-MARIA": "spa",
}


def words_of(text: str) -> Counter:
    return Counter(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text)))


def digital_pages(spec, data: Path, least_letters: int = 300):
    """Yields pages without a scan in them, as a picture at 300 dpi and their words."""
    for ref in source_pages(spec, data, Random(1)):
        with suppress(PageError), ref.source.file.use() as pdf:
            images = pdf.get_object(ref.object_id).get("/Resources", {}).get("/XObject", {})
            if any(
                image.get("/Width", 0) * image.get("/Height", 0) > 500_000
                for _, image in images.items()
            ):
                continue
            text = "\n".join(line.text for line in ref.read(Size(64, 64)).lines)
            if len(to_symbols(re.sub(r"[^\w\s]", "", text)) or "") > least_letters:
                yield Image.fromarray(read_at_dpi(ref, 300)), words_of(text)


def rescanned(picture: Image.Image, across: int, down: int, is_bitonal: bool, seed: int) -> bytes:
    """Skews, blurs and adds grain, with other code than training has."""
    noise, file = np.random.default_rng(seed), io.BytesIO()
    picture = picture.rotate(noise.uniform(-1.5, 1.5), Image.Resampling.BICUBIC, fillcolor=255)
    size = picture.width * across // 300, picture.height * down // 300
    grey = np.asarray(
        picture.filter(ImageFilter.GaussianBlur(0.6)).resize(size, Image.Resampling.BOX)
    )
    grey = 25 + 0.85 * grey + 8 * noise.standard_normal(grey.shape, np.float32)
    if is_bitonal:
        scan = Image.fromarray(grey > noise.uniform(140, 175))
        scan.save(file, "TIFF", compression="group4", dpi=(across, down))
    else:
        scan = Image.fromarray(grey.clip(0, 255).astype(np.uint8))
        scan.save(file, "JPEG", quality=75, dpi=(across, down))
    return file.getvalue()


def shares(truths: list[Counter], texts: list[str]) -> tuple[float, float]:
    """Returns the share of the true words that were read, and of the read words that are true."""
    read = list(map(words_of, texts))
    right = sum((truth & words).total() for truth, words in zip(truths, read, strict=True))
    return right / sum(map(Counter.total, truths)), right / max(sum(map(Counter.total, read)), 1)


def on_one_core(*command: object) -> tuple[str, float]:
    """Returns what a command prints, and its processor time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    core = str(min(os.sched_getaffinity(0)))
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    done = subprocess.run(
        ["taskset", "-c", core, *map(str, command)],
        env=environment,
        check=True,
        capture_output=True,
        text=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def beside_tesseract(sources: dict[str, list], scans: dict[str, list[bytes]]) -> None:
    rows, their_seconds, reader = [], 0.0, Reader()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "pages")).mkdir()
        for number, (name, pages) in enumerate(sources.items()):
            files = [folder / f"{number}-{at}.tif" for at in range(len(pages))]
            for file, scan in zip(files, scans[name], strict=True):
                file.write_bytes(scan)
            (listing := Path(scratch, "list")).write_text("".join(f"{file}\n" for file in files))
            language = TESSERACT_LANGUAGES.get(name, "eng")
            theirs, seconds = on_one_core("tesseract", listing, "-", "-l", language)
            their_seconds += seconds
            texts = (
                [page.text for page in reader.read(scans[name]).pages],
                theirs.split("\f")[: len(pages)],
            )
            truths = [words for _, words in pages]
            rows.append(
                [
                    f"{name} ({language})",
                    str(len(pages)),
                    *(f"{shares(truths, t)[0]:.3f}" for t in texts),
                ]
            )
        _, seconds = on_one_core(sys.executable, "-P", "-m", "pss_fast", "read", folder, "--json")
    print_table(["Words right at 300 dpi, bitonal", "Pages", "Reader", "Tesseract"], rows)
    count = sum(map(len, sources.values()))
    print(
        f"\nThe whole command on one core, ms a page: {1000 * seconds / count:.0f}, and Tesseract "
        f"{1000 * their_seconds / count:.0f}, which is {their_seconds / seconds:.0f} times as long"
    )


def on_chinese(pages: list) -> None:
    """Of another script the reader should give the numbers, and no noise."""
    scans = [rescanned(picture, 300, 300, True, seed) for seed, (picture, _) in enumerate(pages)]
    texts = [page.text for page in Reader().read(scans).pages]
    truths = [" ".join(words.elements()) for _, words in pages]
    numbers = shares(
        [Counter(re.findall("[0-9]+", t)) for t in truths],
        [re.sub("[^0-9]", " ", t) for t in texts],
    )
    noise = sum(
        (Counter(filter(str.isalpha, text)) - Counter(truth)).total()
        for text, truth in zip(texts, truths, strict=True)
    )
    characters = sum(letter >= "\u4e00" for truth in truths for letter in truth)
    print(
        f"\n{len(pages)} Chinese pages: {numbers[0]:.2f} of the numbers are read, and "
        f"{numbers[1]:.2f} of those read are true; {noise} stray letters for {characters} "
        "Chinese characters"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=os.environ.get("PSS_FAST_DATA"))
    parser.add_argument("--pages", type=int, default=10, help="of each source")
    options = parser.parse_args()
    held_out = [spec for spec in load_recipe(BUNDLED).sources if spec.held_out]
    sources = {
        spec.name: list(islice(digital_pages(spec, options.data), options.pages))
        for spec in held_out
        if spec.name != CHINESE
    }
    sources = {name: pages for name, pages in sources.items() if pages}
    truths = [words for pages in sources.values() for _, words in pages]
    print(machine("onnxruntime"), end="\n\n")
    rows, scans = [], {}
    with Reader() as reader:
        for kind, settings in SCANS.items():
            scans[kind] = {
                name: [
                    rescanned(picture, *settings, seed) for seed, (picture, _) in enumerate(pages)
                ]
                for name, pages in sources.items()
            }
            read = reader.read([scan for files in scans[kind].values() for scan in files])
            rows.append(
                [
                    kind,
                    *(
                        f"{share:.3f}"
                        for share in shares(truths, [page.text for page in read.pages])
                    ),
                ]
            )
    print_table([f"{len(truths)} pages", "Words right", "Read words that are true"], rows)
    print()
    beside_tesseract(sources, scans["300 dpi, bitonal"])
    (chinese,) = (spec for spec in held_out if spec.name == CHINESE)
    on_chinese(list(islice(digital_pages(chinese, options.data, least_letters=0), options.pages)))


if __name__ == "__main__":
    main()
