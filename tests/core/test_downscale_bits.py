import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pss_fast._core import downscale_bits


def reference(bits, box, width, height):
    def cells(begin, end, count):
        edges = [int(begin + (end - begin) * i / count + 0.5 + 1e-9) for i in range(count + 1)]
        starts = [min(edge, end - 1) for edge in edges[:-1]]
        return [slice(a, max(b, a + 1)) for a, b in zip(starts, edges[1:], strict=True)]

    left, top, right, bottom = box
    return [
        [255 - int(255 * bits[y, x].mean() + 0.5 + 1e-9) for x in cells(left, right, width)]
        for y in cells(top, bottom, height)
    ]


@given(st.data(), st.integers(1, 300), st.integers(1, 300), st.sampled_from([0, 0.1, 0.5, 1]))
def test_equals_the_mean_of_each_cell(data, columns, rows, density):
    bits = np.random.default_rng(data.draw(st.integers(0, 99))).random((rows, columns)) < density
    left, top = data.draw(st.integers(0, columns - 1)), data.draw(st.integers(0, rows - 1))
    box = (
        left,
        top,
        data.draw(st.integers(left + 1, columns)),
        data.draw(st.integers(top + 1, rows)),
    )
    size = data.draw(st.integers(1, 20)), data.draw(st.integers(1, 20))
    result = downscale_bits(np.packbits(bits, axis=1), box, *size)
    assert result.tolist() == reference(bits, box, *size)


@pytest.mark.parametrize("box", [(0, 0, 17, 4), (0, 0, 16, 5), (3, 0, 3, 4)])
def test_refuses_a_box_outside_the_bitmap(box):
    with pytest.raises(ValueError, match="box"):
        downscale_bits(np.zeros((4, 2), np.uint8), box, 2, 2)
