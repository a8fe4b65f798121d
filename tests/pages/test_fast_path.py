"""Both ways of reading a scanned page must give the model the same picture."""

import pytest
from pikepdf import Array, Dictionary, Name

from pss_fast.pages.pdfium import Renderer
from samples import LETTER_300_DPI, add_text, difference, read, rendered, saved, scanned_pdf

TOLERANCE = 3  # mean grey levels; a wrong turn or inversion gives more than 20


def content(operators):
    def change(pdf, page):
        page.Contents = pdf.make_stream(operators.encode())

    return change


def on_page(**entries):
    return lambda pdf, page: page.obj.update({f"/{k}": v for k, v in entries.items()})


def invert(pdf, page):
    image = page.Resources.XObject.Scan
    image.Decode = [1, 0] * (1 if image.BitsPerComponent == 1 else 3)


def black_is_one(pdf, page):
    if "/DecodeParms" in (image := page.Resources.XObject.Scan):
        image.DecodeParms.BlackIs1 = True


def inherit(pdf, page):
    pdf.Root.Pages.update({"/Rotate": 90, "/Resources": page.Resources, "/MediaBox": page.MediaBox})
    del page.obj.Resources, page.obj.MediaBox


def wrap_in_form(pdf, page):
    form = pdf.make_stream(b"/Scan Do", Subtype=Name.Form, BBox=[0, 0, 1, 1])
    form.Matrix, form.Resources = [612, 0, 0, 792, 0, 0], page.Resources
    page.Resources = Dictionary(XObject=Dictionary(Form=form))
    page.Contents = pdf.make_stream(b"/Form Do")


def half_transparent(pdf, page):
    page.Resources.ExtGState = Dictionary(G=Dictionary(ca=0.3))
    content("/G gs 612 0 0 792 0 0 cm /Scan Do")(pdf, page)


def mask(pdf, page):
    page.Resources.XObject.Scan.SMask = pdf.make_stream(
        b"\0\xff",
        Subtype=Name.Image,
        Width=2,
        Height=1,
        BitsPerComponent=8,
        ColorSpace=Name.DeviceGray,
    )


def stamp(pdf, page):
    look = pdf.make_stream(b"0 0 1 1 re f", Subtype=Name.Form, BBox=[0, 0, 1, 1])
    page.Annots = Array(
        [Dictionary(Subtype=Name.Stamp, Rect=[0, 0, 300, 300], AP=Dictionary(N=look))]
    )


FAST = {
    "plain": on_page(),
    "inverted": invert,
    "BlackIs1": black_is_one,
    **{f"rotated {angle}": on_page(Rotate=angle) for angle in (90, 180, 270, -90)},
    "cropped": on_page(CropBox=[60, 300, 400, 780]),
    "cropped and rotated": on_page(CropBox=[400, 780, 60, 300], Rotate=270),
    "user unit": on_page(UserUnit=10),
    "mirrored": content("-612 0 0 792 612 0 cm /Scan Do"),
    "flipped": content("612 0 0 -792 0 792 cm /Scan Do"),
    "drawn sideways": content("0 792 -612 0 612 0 cm /Scan Do"),
    "transposed": content("0 792 612 0 0 0 cm /Scan Do"),
    "overhanging": content("2 0 0 2 -90 -700 cm q 612 0 0 792 0 0 cm /Scan Do Q"),
    "clipped to the page": content("0 0 612 792 re W n 612 0 0 792 0 0 cm /Scan Do"),
    "over a background": content("0 0 612 792 re f 612 0 0 792 0 0 cm /Scan Do"),
    "inherited attributes": inherit,
    "inside a form": wrap_in_form,
    "smaller than the page": content("300 0 0 400 50 50 cm /Scan Do"),
    "drawn twice": content("612 0 0 792 0 0 cm /Scan Do -1 0 0 1 1 0 cm /Scan Do"),
    "sideways in a corner": content("0 400 -300 0 330 20 cm /Scan Do"),
    "half off the page": content("612 0 0 792 200 -300 cm /Scan Do"),
    "hidden text": lambda pdf, page: add_text(pdf, page, "Hidden words"),
}
RENDERED = {
    "beside a shape": content("0 0 99 99 re f 300 0 0 400 150 50 cm /Scan Do"),
    "askew": content("700 60 -60 900 0 -80 cm /Scan Do"),
    "clipped": content("0 0 300 792 re W n 612 0 0 792 0 0 cm /Scan Do"),
    "painted over": content("q 612 0 0 792 0 0 cm /Scan Do Q 0 0 300 300 re f"),
    "of no size": content("0 0 0 0 0 0 cm /Scan Do"),
    "visible text": lambda pdf, page: add_text(pdf, page, "COPY", mode=0),
    "transparent": half_transparent,
    "masked": mask,
    "stamped": stamp,
}


@pytest.mark.parametrize("codec", ["g4", "jpeg"])
@pytest.mark.parametrize("case", [*FAST, *RENDERED])
def test_takes_the_right_path_to_the_same_picture(case, codec, monkeypatch):
    pdf = scanned_pdf(codec=codec, size=LETTER_300_DPI)
    (FAST | RENDERED)[case](pdf, pdf.pages[0])
    file = saved(pdf)
    expected = rendered(file)

    calls, render = [], Renderer.render
    monkeypatch.setattr(Renderer, "render", lambda *args: calls.append(1) or render(*args))
    (page,) = read(file)
    assert page.error is None
    assert bool(calls) == (case in RENDERED)
    assert difference(page.thumbnail, expected) < TOLERANCE


def test_the_tolerance_tells_a_turned_page_from_an_upright_one():
    (page,) = read(saved(scanned_pdf()))
    assert difference(page.thumbnail, page.thumbnail[::-1, ::-1]) > 5 * TOLERANCE


@pytest.mark.parametrize(
    ("matrix", "top"),
    [
        ("1 0 0 1 72 700", 0.12),
        ("-1 0 0 -1 500 92", 0.12),
        ("0 1 -1 0 72 99", 0.12),
        ("0 -1 1 0 72 600", 0.88),
    ],
)
def test_text_lines_are_placed_as_the_text_itself_is_oriented(matrix, top):
    pdf = scanned_pdf()
    add_text(pdf, pdf.pages[0], "Page 1 of 3")
    contents = pdf.pages[0].Contents
    contents.write(contents.read_bytes().replace(b"72 700 Td", f"{matrix} Tm".encode()))
    (line,) = read(saved(pdf))[0].lines
    assert line.text == "Page 1 of 3"
    assert line.top == pytest.approx(top, abs=0.01)
