import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from pss_fast import Rules
from pss_fast.splitting.blanks import has_no_ink
from samples import encoded, labelled, letter


def creased():
    page = np.full((256, 192), 244, np.uint8)
    page[100:130, ::10] = 228
    page[3:7, 4:8] = 110
    return page


def test_creases_and_a_corner_mark_are_no_ink():
    assert has_no_ink(creased())


def test_one_pale_word_is_ink():
    page = creased()
    page[60, 50:58] = 205
    assert not has_no_ink(page)


def test_a_page_of_faint_print_is_ink():
    page = creased()
    page[30:90:3, 20:170] = 226
    assert not has_no_ink(page)


def scanned_back(*, holes=False, shows_through=False, draw=lambda pen: None):
    pen = ImageDraw.Draw(sheet := Image.new("L", (1275, 1650), 255))
    for y in (190, 825, 1460) if holes else ():
        pen.ellipse((55, y - 20, 95, y + 20), 0)
    draw(pen)
    front = np.asarray(ImageOps.mirror(letter()).filter(ImageFilter.BoxBlur(1))) / 255
    grain = np.random.default_rng(0).normal(0, 5, front.shape)
    light = np.asarray(sheet) * 0.92 * (1 - 0.1 * shows_through * (1 - front)) + grain
    return light.clip(0, 255).astype(np.uint8)


DIRT = [{}, {"holes": True}, {"shows_through": True}, {"holes": True, "shows_through": True}]


@pytest.mark.parametrize("dirt", DIRT)
def test_grain_holes_and_show_through_are_blank(splitter, dirt):
    assert splitter.split(scanned_back(**dirt)).pages[0].role == "blank"


@pytest.mark.parametrize("dirt", DIRT)
def test_one_pale_line_a_signature_or_a_footer_is_not_blank(splitter, dirt):
    loops = [(500 + 2 * t + 12 * np.sin(t / 3), 1200 + 25 * np.sin(t / 2.2)) for t in range(120)]
    marks = (
        lambda pen: pen.text((200, 700), "Please sign and return.", 110, font_size=18),
        lambda pen: pen.line(loops, 120, 2),
        lambda pen: pen.text((600, 1550), "Page 4", 0, font_size=18),
        lambda pen: pen.text((300, 30), "A line at the very top of the sheet", 0, font_size=20),
        lambda pen: pen.text((200, 200), "Pencil on white paper", 195, font_size=30),
    )
    pages = splitter.split([scanned_back(draw=mark, **dirt) for mark in marks]).pages
    assert [page.role for page in pages] == ["content"] * len(marks)


def with_text(text, place, ink=(0, 0, 0), paper=(250, 250, 250), size=17):
    page = Image.new("RGB", (1275, 1650), paper)
    ImageDraw.Draw(page).text(place, text, ink, font_size=size)
    return page


LINES = "Thank you for your letter of the first of May, which came today.\n" * 12


def on_a_band(text, box):
    pen = ImageDraw.Draw(page := Image.new("RGB", (1275, 1650), "white"))
    pen.rectangle(box, (10, 20, 70))
    pen.text((box[0] + 20, box[1] + 20), text, "white", font_size=40)
    return page


SPARSE = {
    "white on a band": on_a_band("Annex B withdrawn", (0, 1550, 1275, 1650)),
    "white on a tab": on_a_band("A", (1195, 300, 1275, 400)),
    "yellow": with_text("Paid", (300, 500), (255, 255, 130), size=24),
    "as bright as its paper": with_text(LINES, (200, 300), (255, 170, 200), (150, 225, 200), 24),
    "white on grey": with_text("Annex", (300, 500), (255, 255, 255), (190, 190, 190), 24),
    "pale": with_text(LINES, (200, 300), (232, 232, 232), size=22),
    "1 at the foot": with_text("1", (630, 1615)),
    "7 in a corner": with_text("7", (1235, 1615)),
    "ii at the side": with_text("ii", (25, 800)),
    "a line at the top": with_text("From: 0123 456 789", (300, 2)),
    "dark picture": Image.radial_gradient("L").resize((1275, 1650)).point(lambda v: v // 8),
}


@pytest.mark.parametrize("form", ["JPEG", "PNG", "PDF"])
@pytest.mark.parametrize("page", SPARSE)
def test_ink_of_any_colour_and_at_any_place_is_content(splitter, page, form):
    assert splitter.split(encoded(SPARSE[page], form)).pages[0].role == "content"


@pytest.mark.parametrize("paper", [(250, 250, 250), (250, 240, 150), (200, 40, 40)])
def test_empty_paper_of_any_colour_is_blank(splitter, paper):
    grain = np.random.default_rng(0).normal(0, 3, (1650, 1275, 3))
    page = Image.fromarray((grain + paper).clip(0, 255).astype(np.uint8))
    assert splitter.split(encoded(page, "JPEG")).pages[0].role == "blank"


@pytest.mark.parametrize("degrees", [0.4, 2])
def test_a_blank_sheet_on_a_black_backing_is_blank(splitter, degrees):
    page = ImageOps.expand(Image.fromarray(scanned_back()), 20, 10)
    page = page.rotate(degrees, Image.Resampling.BILINEAR, fillcolor=10)
    pages = splitter.split([page, page.point(lambda value: 255 * (value > 128))]).pages
    assert [page.role for page in pages] == ["blank"] * 2


def test_only_what_is_surely_blank_is_left_out_between_separators(splitter):
    between = [scanned_back(), SPARSE["yellow"], scanned_back(shows_through=True)]
    pages = [page for other in between for page in (labelled(), other)] + [labelled()]
    result = splitter.split(pages)
    assert [document.pages for document in result.documents] == [[4], [6]]
    assert result.pages[5].doubtful
    assert splitter.with_rules(Rules(duplex=True)).split(pages[4:6]).documents == []
