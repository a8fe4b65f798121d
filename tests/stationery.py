"""Documents of four templates, each filled in at random."""

import io
from random import Random

import numpy as np
import pikepdf
from PIL import Image

from pss_fast.example.phrases import Phrases
from pss_fast.example.typeset import Style, Typesetter
from pss_fast.pages import Size
from samples import read, saved


def _invoice(page, words, random):
    page.box(50, 40, 512, 46, 0.75)
    page.text(60, 72, "Example Freight Ltd", 2.4, True)
    page.text(550, 120, "INVOICE", 2, True, 1)
    for row, label in enumerate(("Invoice number", "Customer number", "Date of issue", "Due date")):
        page.text(370, 150 + 15 * row, f"{label}:", bold=True)
        page.text(470, 150 + 15 * row, words.reference())
    page.y = 130
    for line in ("Bill to", words.organisation(), *words.address()):
        page.line(line)
    page.box(50, 240, 512, 18, 0.8)
    for x, head in (55, "Description of goods"), (330, "Quantity"), (420, "Price"), (500, "Amount"):
        page.text(x, 253, head, bold=True)
    for row in range(random.randint(2, 9)):
        for x, cell in (55, words.one("goods")), (330, "1"), (420, words.amount()), (500, "9.00"):
            page.text(x, 278 + 20 * row, cell)
        page.rule(284 + 20 * row)
    page.text(50, 740, "Payable within thirty days by transfer. Goods remain ours until paid.", 0.9)


def _letter(page, words, random):
    page.line("SPECIMEN HOUSING ASSOCIATION", 1.6, True, 0.5)
    page.line("Office of the Secretary, 4 Orchard Road, Exampleton", 0.9, align=0.5)
    page.line("Registered charity. Open Monday to Friday, nine to five", 0.9, align=0.5)
    page.rule(page.y + 8, 2)
    page.y += 40
    for line in (
        words.date(),
        "",
        words.organisation(),
        *words.address(),
        "",
        "Dear customer,",
        "",
    ):
        page.line(line)
    for _ in range(3):
        page.paragraph(words.sentence() + " " + words.sentence() * random.randint(1, 2))
    page.line("Yours sincerely,")


def _form(page, words, random):
    page.line("LABORATORY TEST REQUEST - FORM 7B", 1.5, True)
    labels = "Sample|Batch|Requested by|Department|Method|Received|Storage|Hazard|Result|Checked by"
    for row, label in enumerate(labels.split("|") * 2):
        x, y = 45 + 265 * (row % 2), 100 + 56 * (row // 2)
        page.draw(f"1 w {x} {792 - y - 48} 255 48 re S")
        page.text(x + 5, y + 12, f"{row + 1}. {label.upper()}", 0.9, True)
        page.text(x + 20, y + 36, words.reference() * (random.random() < 0.8))


def _receipt(page, words, random):
    for line in (
        "** CORNER MARKET **",
        "12 Canal Road",
        "Open 7 days",
        "VAT no 123 4567",
        "-" * 28,
    ):
        page.line(line, bold=True, align=0.5)
    for _ in range(random.randint(4, 7)):
        page.line(f"{words.one('goods').upper()[:16]:20}{words.amount():>8}")
    for line in (
        "-" * 28,
        f"TOTAL {words.amount():>22}",
        "CASH",
        "CHANGE",
        "THANK YOU, CALL AGAIN",
    ):
        page.line(line)


_TEMPLATES = {
    "invoice": (_invoice, Style("sans", 10, 1.3, 50, 562, 50, 760)),
    "letter": (_letter, Style("serif", 12, 1.25, 85, 527, 50, 760)),
    "form": (_form, Style("sans", 9, 1.3, 45, 565, 50, 760)),
    "receipt": (_receipt, Style("typewriter", 10, 1.2, 220, 390, 60, 760)),
}


def filled(*documents):
    """A PDF with a text layer, and a page for each template and seed."""
    pdf = pikepdf.new()
    for template, seed in documents:
        draw, style = _TEMPLATES[template]
        draw(page := Typesetter(style), Phrases("en", random := Random(seed)), random)
        page.append_to(pdf)
    return saved(pdf)


def scanned(template, seed):
    return read(filled((template, seed)), size=Size(765, 990))[0].thumbnail


def png(pixels):
    Image.fromarray(np.ascontiguousarray(pixels)).save(
        file := io.BytesIO(), "PNG", compress_level=1
    )
    return file.getvalue()


def write_documents(folder, seeds=range(4), templates=("invoice", "letter", "form")):
    """As `<template>/<seed>.pdf`."""
    for template in templates:
        (folder / template).mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            (folder / template / f"{seed}.pdf").write_bytes(filled((template, seed)))
    return folder


def groups_of(grouping):
    return [item.group for item in grouping.items]
