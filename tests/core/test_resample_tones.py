import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pss_fast._core import resample_tones
from pss_fast.pages.page import Size, Window
from pss_fast.pages.thumbnails import Placement, resample

SIDES = st.integers(1, 90)


def span(data, side):
    begin = data.draw(st.integers(0, 4 * side - 1))
    return begin / 4, data.draw(st.integers(begin + 1, 4 * side)) / 4


@given(st.data(), SIDES, SIDES, SIDES, SIDES, st.sampled_from([(), (3,)]))
def test_equals_pillows_hamming_filter(data, columns, rows, width, height, channels):
    random = np.random.default_rng(data.draw(st.integers(0, 99)))
    pixels = random.integers(0, 256, (rows, columns, *channels), np.uint8)
    (left, right), (top, bottom) = span(data, columns), span(data, rows)
    box = left, top, right, bottom
    expected = Image.fromarray(pixels).resize((width, height), Image.Resampling.HAMMING, box)
    found = resample_tones(pixels, box, width, height)
    assert found.shape == (height, width, *channels)
    assert np.abs(found.astype(int) - expected).max() <= 1  # Pillow rounds after each pass.


@pytest.mark.parametrize("size", [Size(20, 9), Size(130, 200), Size(900, 700)])
def test_a_window_of_a_large_image_stays_in_its_place(size):
    coarse = np.random.default_rng(0).integers(0, 256, (9, 7), np.uint8)
    image = Image.fromarray(coarse).resize((1003, 1301), Image.Resampling.BICUBIC)
    placement = Placement(crop=Window(0.31, 0.2, 0.93, 1))
    expected = image.resize(size, Image.Resampling.HAMMING, placement.box(*image.size))
    assert np.abs(resample(image, image.size, size, placement).astype(int) - expected).max() <= 3


@pytest.mark.parametrize("box", [(-1, 0, 2, 2), (0, 0, 5, 2), (0, 3, 2, 2), (0, 0, np.nan, 2)])
def test_a_box_outside_the_picture_is_refused(box):
    with pytest.raises(ValueError, match="box"):
        resample_tones(np.zeros((4, 4), np.uint8), box, 2, 2)
