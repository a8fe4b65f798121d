import io
import json
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import pikepdf
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

import pss_fast
from pss_fast import InputError, ModelError, Reader
from pss_fast.reading.recogniser import NETWORK
from pss_fast.runtime.models import find_model
from pss_fast.runtime.sessions import Session
from samples import encoded, pdf_of, saved

LINES = [
    "Invoice 2027-0815",
    "Dear customer, thank you for your order of 14 March.",
    "The goods have left our warehouse this morning.",
    "Total due: 1,249.50",
    "Page 2 of 3",
]


def written(lines=LINES, font=None, left=200, on=None):
    image = on or Image.new("L", (1700, 2200), 255)
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((left, 300 + 60 * row), line, 0, font, font_size=32)
    return image


def system_font(name):
    if not (files := sorted(Path("/usr/share/fonts").rglob(name))):
        pytest.skip(f"the font {name} is not installed")
    return ImageFont.truetype(files[0], 32)


@pytest.fixture(scope="module")
def reader():
    return Reader(device="cpu")


def texts(reader, source):
    return [line.text for line in reader.read(source).pages[0].lines]


def bitonal(image):
    return image.convert("1", dither=Image.Dither.NONE)


def with_orientation(image, turn, orientation, format, **options):
    (exif := Image.Exif())[274] = orientation
    return encoded(image.transpose(turn), format, exif=exif, **options)


def turned_pdf(image):
    pdf = pikepdf.open(io.BytesIO(pdf_of([image.rotate(180)])))
    pdf.pages[0].Rotate = 180
    return saved(pdf)


FORMS = {
    "array": np.asarray,
    "G4 PDF": lambda image: pdf_of([image]),
    "G4 PDF with /Rotate": turned_pdf,
    "JPEG PDF": lambda image: encoded(image.convert("RGB"), "PDF", resolution=200),
    "G4 TIFF": lambda image: encoded(bitonal(image), "TIFF", compression="group4"),
    "bitonal PNG": lambda image: encoded(bitonal(image), "PNG"),
    "tinted JPEG": lambda image: encoded(ImageOps.colorize(image, "navy", "wheat"), "JPEG"),
    "JPEG at 600 dpi": lambda image: encoded(image.resize((5100, 6600)), "JPEG"),
    "JPEG with EXIF": lambda image: with_orientation(image, Image.Transpose.ROTATE_90, 6, "JPEG"),
    "skewed": lambda image: np.asarray(image.rotate(4, Image.Resampling.BICUBIC, fillcolor=255)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_to_store_a_page_gives_its_text(reader, form):
    (page,) = reader.read(FORMS[form](written())).pages
    assert (page.text.splitlines(), page.rotation) == (LINES, 0)


def test_a_fax_of_100_lines_an_inch_is_read_with_few_errors(reader):
    fax = encoded(bitonal(written().resize((1700, 1100))), "TIFF", dpi=(200, 100))
    assert SequenceMatcher(None, " ".join(texts(reader, fax)), " ".join(LINES)).ratio() > 0.97


@pytest.mark.parametrize("turns", range(4))
def test_a_turned_page_is_read_and_its_boxes_lie_on_its_print(reader, turns):
    picture = np.rot90(np.asarray(written()), turns)
    (page,) = reader.read(picture).pages
    assert (page.text.splitlines(), page.rotation) == (LINES, 90 * turns)
    rest, (height, width) = picture.copy(), picture.shape
    for line in page.lines:
        assert " ".join(word.text for word in line.words) == line.text
        left, top, right, bottom = np.multiply(line.box, [width, height] * 2).round().astype(int)
        rest[top - 1 : bottom + 1, left - 1 : right + 1] = 255
        assert min(right - left, bottom - top) < 40 and line.confidence > 0.9
    assert rest.min() > 128


def test_columns_of_prose_are_read_one_after_the_other_and_a_table_by_rows(reader):
    left, right = (
        [f"This is line {n} of the {side} column" for n in range(2, 8)]
        for side in ("left", "right")
    )
    assert texts(reader, written(right, left=900, on=written(left))) == left + right
    table = written(["12.50", "7.95"], left=900, on=written(["Paper", "Staples"]))
    assert texts(reader, table) == ["Paper", "12.50", "Staples", "7.95"]


@pytest.mark.parametrize(
    "lines",
    [
        ["Vážený pane, děkujeme za zprávu", "Größe und Übergabe der Wohnung"],
        ["Протокол общего собрания", "Страница 2 из 5"],
        ["Σελίδα 3 από 7", "Απόφαση του συμβουλίου"],
    ],
)
def test_the_alphabets_of_europe(reader, lines):
    assert texts(reader, written(lines, system_font("DejaVuSans.ttf"))) == lines


def test_of_another_script_only_the_digits_are_read(reader):
    lines = ["本合同经双方签字盖章后生效", "合同编号 20270815 号", "请在收到通知后及时办理有关手续"]
    assert texts(reader, written(lines, system_font("gbsn00lp.ttf"))) == ["20270815"]


def test_pages_without_print_have_no_lines(reader):
    noise = np.random.default_rng(0).random((1100, 850))
    pages = [noise > 2, noise > -1, noise > 0.002, noise > 0.5, np.zeros((1, 1), np.uint8)]
    assert [page[1:] for page in reader.read(pages).pages] == [([], 0, None)] * 5


def test_the_fp16_twin_reads_what_the_int8_network_does():
    from pss_fast.pages import open_stream
    from pss_fast.pages.bitmap import read_bitmap
    from pss_fast.reading.lines import PageLines

    path = find_model("read-small-1", "read").path / NETWORK
    (page,) = open_stream(np.asarray(written())).pages
    lines = PageLines(read_bitmap(page, 200))
    strip = lines.paint(lines.whole(range(5))).pixels[None]
    int8 = Session(path).run(thumbnails=strip)["logits"][0].argmax(2)
    fp16 = Session(path.with_stem("recogniser-fp16")).run(thumbnails=strip)["classes"]
    assert (int8 == fp16).mean() > 0.97 and len(np.unique(fp16)) > 30


def test_the_command_goes_on_after_a_bad_page_and_a_bad_file(run, tmp_path):
    (folder := tmp_path / "pages").mkdir()
    written().save(folder / "1.png")
    (folder / "2.png").write_bytes(encoded(written(), "PNG")[:2000])
    (tmp_path / "half.pdf").write_bytes(pdf_of([written()])[:900])
    done = run("read", "half.pdf", "pages", "--json")
    first, second = json.loads(done.stdout)["pages"]
    assert [line["text"] for line in first["lines"]] == LINES
    assert first["lines"][0].keys() == {"text", "box", "confidence"}
    assert (second["page"], second["lines"]) == (2, []) and second["error"]
    assert (
        done.returncode == 1
        and "truncated" in done.stderr
        and "page 2 is unreadable" in done.stderr
    )
    assert run("read", "pages/1.png").stdout.splitlines() == ["--- 1.png, page 1 ---", *LINES]
    assert run("read", "half.pdf").returncode == 2


def test_workers_read_what_threads_do(reader, scan):
    with Reader(device="cpu", workers=2) as with_workers:
        assert with_workers.read(scan) == reader.read(scan) == pss_fast.read(scan, device="cpu")


def test_a_wrong_model_and_a_missing_file_are_named(reader):
    with pytest.raises(ModelError, match="read-small-1"):
        Reader("pss-small-2")
    with pytest.raises(InputError):
        reader.read("missing.pdf")
