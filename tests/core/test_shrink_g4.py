"""The reference is the two steps that it joins, each of which has its own."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pss_fast._core import decode_g4, downscale_bits, shrink_g4
from pss_fast.files.images.samples import encode_g4


def spans(length):
    return st.lists(st.integers(0, length), min_size=2, max_size=2, unique=True).map(sorted)


@settings(max_examples=300)
@given(st.data(), st.integers(1, 150), st.integers(1, 60), st.integers(1, 60), st.floats(0, 1))
def test_equals_decoding_and_then_shrinking(data, columns, rows, strip_rows, density):
    random = np.random.default_rng(columns * rows)
    black = (random.random((rows, columns)) < density) & (random.random((rows, 1)) < 0.7)
    tops = range(0, rows, strip_rows)
    strips = [encode_g4(~black[top : top + strip_rows]) for top in tops]
    strips[0] = strips[0][: data.draw(st.none() | st.integers(0, 50))]
    strips = strips[: data.draw(st.none() | st.integers(0, 3))]
    (left, right), (top, bottom) = data.draw(spans(columns)), data.draw(spans(rows))
    box, size = (left, top, right, bottom), data.draw(st.tuples(*[st.integers(1, 90)] * 2))

    padded = zip(tops, strips + [b""] * rows, strict=False)
    parts = [decode_g4(strip, columns, min(strip_rows, rows - top)) for top, strip in padded]
    expected = downscale_bits(np.concatenate([packed for packed, _ in parts]), box, *size)
    pixels, sound_rows = shrink_g4(strips, columns, rows, strip_rows, False, box, *size)
    assert np.array_equal(pixels, expected)
    assert sound_rows == sum(sound for _, sound in parts)


@pytest.mark.parametrize(("strip_rows", "box"), [(0, (0, 0, 8, 8)), (8, (0, 0, 9, 8))])
def test_refuses_what_is_not_in_the_image(strip_rows, box):
    with pytest.raises(ValueError, match="must"):
        shrink_g4([b""], 8, 8, strip_rows, False, box, 2, 2)
