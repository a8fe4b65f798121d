"""SciPy's labelling is the reference."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from pss_fast._core import find_components


@given(st.integers(1, 40), st.integers(1, 40), st.floats(0, 1), st.integers(0, 99))
def test_equals_scipy(width, height, density, seed):
    random = np.random.default_rng(seed)
    pixels = random.integers(1, 256, (height, width), np.uint8)
    pixels *= random.random(pixels.shape) < density
    labels, _ = ndimage.label(pixels, np.ones((3, 3)))
    expected = [
        [x.start, y.start, x.stop, y.stop, pixels[labels == n].sum(), pixels[labels == n].max()]
        for n, (y, x) in enumerate(ndimage.find_objects(labels), 1)
    ]
    assert find_components(pixels).tolist() == expected
