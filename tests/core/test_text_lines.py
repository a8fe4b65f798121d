"""The reference is where the lines were drawn and, for painting, Pillow's resampling."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from pss_fast._core import LETTER_ROWS, LINE_ROWS, Runs, TextLines

TEXT = "Handle this parcel with the highest care"


def whole(numbers):
    return [(number, -np.inf, np.inf) for number in numbers]


def lines_of(image, pixel_width=1.0):
    ink = np.asarray(image) < 128
    return TextLines(Runs.of_bits(np.packbits(ink, 1), ink.shape[1]), pixel_width)


def page(places, size=28, fill=0, on=None):
    image = on or Image.new("L", (1700, 2200), 255)
    for place in places:
        ImageDraw.Draw(image).text(place, TEXT, fill, anchor="ls", font_size=size)
    return image


def long_lines(found):
    geometry = found.geometry()
    return geometry[geometry[:, 5] > 20]


@settings(max_examples=15)
@given(st.floats(-7, 7), st.integers(16, 40))
def test_two_skewed_columns_give_each_line_once(degrees, size):
    places = [(x, 500 + row * 1.25 * size) for row in range(20) for x in (130, 930)]
    found = lines_of(page(places, size).rotate(degrees, Image.Resampling.BILINEAR, fillcolor=255))
    assert len(found.geometry()) == 40
    assert found.slope == pytest.approx(-np.tan(np.radians(degrees)), abs=0.004)
    assert found.geometry()[:, 4] == pytest.approx(0.73 * size, rel=0.15)


def test_a_footer_of_six_points_is_painted_as_large_as_a_heading():
    found = lines_of(page([(200, 2100)], 17, on=page([(200, 300)], 60)))
    (heading, footer), (_, starts) = found.geometry(), found.paint(whole([0, 1]), 16, 4)
    assert (heading[2], footer[2]) == pytest.approx((300, 2100), abs=1)
    assert starts[1] - starts[0] == pytest.approx(starts[2] - starts[1], rel=0.12)


@pytest.mark.parametrize("size", [14, 30, 70])
def test_painting_equals_resampling(size):
    image = page([(100, 300)], size).point(lambda level: 255 * (level > 150))
    found = lines_of(image)
    ((left, right, baseline, tilt, height, _),) = found.geometry().tolist()
    strip, _ = found.paint(whole([0]), 0, 1)
    baseline += found.slope * (left + right) / 2
    step = height / LETTER_ROWS
    box = (
        left - step,
        baseline - 18.5 * step,
        left + (strip.shape[1] - 1) * step,
        baseline + 5.5 * step,
    )
    large = image.crop((0, 0, 1700, 400)).resize((1700 * 4, 1600), Image.Resampling.NEAREST)
    expected = large.resize(strip.shape[::-1], Image.Resampling.BOX, [4 * side for side in box])
    assert len(strip) == LINE_ROWS and abs(found.slope + tilt) < 0.001
    assert np.abs(255 - np.asarray(expected, int) - strip).mean() < 4


def test_rules_that_touch_the_letters_a_dark_border_and_specks():
    image = page([(203, y) for y in range(400, 900, 50)])
    draw, random = ImageDraw.Draw(image), np.random.default_rng(0)
    for y in range(351, 900, 50):
        draw.line([(203, y), (1400, y)], 0, 3)
    for x in (204, 900, 1400):
        draw.line([(x, 351), (x, 851)], 0, 3)
    draw.rectangle((0, 0, 60, 2200), 0)
    draw.point(random.integers(0, 1700, (800, 2)).ravel().tolist(), 0)
    found = long_lines(lines_of(image.rotate(0.7, Image.Resampling.BILINEAR, fillcolor=255)))
    assert len(found) == 10
    assert found[:, 1] - found[:, 0] == pytest.approx(490, abs=40)


def test_white_letters_on_a_dark_bar():
    image = page([(200, 600), (200, 650)])
    ImageDraw.Draw(image).rectangle((150, 360, 1500, 415), 0)
    found = lines_of(page([(200, 400)], fill=255, on=image))
    assert found.geometry()[:, 2] == pytest.approx([400, 600, 650], abs=1)
    white, black = (found.paint(whole([number]), 0, 1)[0].mean() for number in (0, 1))
    assert white == pytest.approx(black, rel=0.15)


def test_the_dots_of_a_dot_matrix_printer_are_joined():
    small = Image.new("1", (425, 550), 1)
    for row in range(8):
        ImageDraw.Draw(small).text((30, 100 + 20 * row), TEXT, 0, font_size=10)
    dot = np.pad(np.ones((3, 3), bool), ((0, 1), (0, 1)))
    found = lines_of(255 * ~np.kron(~np.asarray(small), dot))
    assert len(found.geometry()) == len(long_lines(found)) == 8


def test_a_fax_is_painted_in_its_true_proportions():
    image = page([(200, y) for y in range(400, 700, 50)], 34)
    square, fax = lines_of(image), lines_of(image.resize((1700, 1100), Image.Resampling.BOX), 0.5)
    assert len(fax.geometry()) == 6
    assert fax.paint(whole([0]), 0, 1)[0].shape == pytest.approx(
        square.paint(whole([0]), 0, 1)[0].shape, rel=0.1
    )


@settings(max_examples=150)
@given(
    st.integers(1, 300),
    st.integers(1, 300),
    st.floats(0, 1),
    st.integers(1, 9),
    st.sampled_from([1 / 64, 0.25, 1, 2, 64]),
)
def test_noise_gives_finite_lines_inside_the_page(width, height, density, grain, pixel_width):
    cells = np.random.default_rng([width, height]).random((height, width)) < density
    ink = cells.repeat(grain, 0).repeat(grain, 1)[:height, :width]
    found = lines_of(255 * ~ink, pixel_width)
    geometry = found.geometry()
    strip, starts = found.paint(whole(list(range(len(geometry)))), 16, 4)
    assert np.isfinite(geometry).all() and (np.diff(starts) > 16).all()
    assert (geometry[:, 0] >= 0).all() and (geometry[:, 1] <= width * pixel_width).all()
    assert strip.shape == (LINE_ROWS, starts[-1] - 8)


def test_refuses_a_line_that_is_not_there_and_an_impossible_pixel():
    with pytest.raises(ValueError, match="no such line"):
        lines_of(page([])).paint(whole([0]), 16, 4)
    with pytest.raises(ValueError, match="pixel_width"):
        lines_of(page([]), float("nan"))
