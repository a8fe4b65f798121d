import io
import math

import numpy as np
import pikepdf
import pytest
from PIL import Image

from pss_fast import degrade
from pss_fast.grouping.first_page import find_first_page, read_page
from pss_fast.grouping.straighten import remove_shadows
from pss_fast.pages import open_stream
from samples import saved
from stationery import filled, scanned


def first_page_of(source, quarter_turns=0):
    found = find_first_page(open_stream(source).pages)
    return found and read_page(found[0], quarter_turns, found[1].index)


@pytest.mark.parametrize("degrees", [-9, -2.5, 0, 0.7, 6])
def test_skew_is_found(degrees):
    page = Image.fromarray(scanned("letter", 0)).rotate(-degrees, Image.BICUBIC, fillcolor=255)
    assert math.degrees(first_page_of(page).content_box.skew) == pytest.approx(degrees, abs=0.3)


def test_a_shadow_goes_and_the_print_stays():
    page = scanned("invoice", 0)
    flat = remove_shadows((page * np.linspace(0.5, 1, page.shape[1])).astype(np.uint8))
    assert np.median(flat[page == 255]) == 255
    assert np.median(flat[page < 40]) < 40


def test_a_receipt_on_the_glass_gets_the_box_of_a_cropped_one():
    page = scanned("receipt", 0)
    whole, cropped = (
        first_page_of(pixels).thumbnail.astype(float) for pixels in (page, page[40:420, 262:500])
    )
    assert np.corrcoef(whole.mean(axis=0), cropped.mean(axis=0))[0, 1] > 0.5
    assert whole.mean() == pytest.approx(cropped.mean(), abs=5)


@pytest.mark.parametrize("turns", range(4))
def test_words_lie_where_they_are_printed(turns):
    with pikepdf.open(io.BytesIO(filled(("invoice", 0)))) as pdf:
        pdf.pages[0].Rotate = 90 * turns
        word = next(w for w in first_page_of(saved(pdf), turns).words if w.text == "Example")
    assert (word.left * 612, word.bottom * 792) == pytest.approx((60, 77), abs=4)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize(("drawn", "matrix"), [(0, b"1 0 0 1 0 0"), (1, b"0 -1 1 0 0 700")])
def test_a_text_layer_says_which_way_is_up(turns, drawn, matrix):
    with pikepdf.open(io.BytesIO(filled(("form", 0)))) as pdf:
        pdf.pages[0].Rotate = 90 * turns
        pdf.pages[0].contents_add(matrix + b" cm\n", prepend=True)
        assert first_page_of(saved(pdf)).text_turns == (turns + drawn) % 4


def test_blank_pages_in_front_are_passed_over():
    blank = np.full((990, 765), 250, np.uint8)
    assert first_page_of([blank, blank, scanned("form", 0)]).index == 2
    assert first_page_of([blank]) is None


def test_a_page_without_small_type_is_not_blank():
    page = np.full((990, 765), 255, np.uint8)
    page[300:360, 300:400] = 0
    assert first_page_of(page) is not None


@pytest.mark.parametrize("shape", [(1, 1), (3, 4000), (4000, 3)])
def test_odd_shapes_are_read(shape):
    assert first_page_of(np.full(shape, 255, np.uint8)) is None


def test_degradation_is_seeded():
    page = scanned("form", 0)
    before = page.copy()
    assert np.array_equal(degrade(page, 1), degrade(page, 1))
    assert degrade(page, 1).tobytes() != degrade(page, 2).tobytes()
    assert np.array_equal(page, before)
    assert 1 <= abs(math.degrees(first_page_of(degrade(page, 1)).content_box.skew)) <= 5.3
