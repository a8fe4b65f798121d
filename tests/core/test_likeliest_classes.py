"""The reference is a softmax in NumPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pss_fast._core import likeliest_classes


@given(st.integers(1, 9), st.integers(1, 400), st.integers(1, 256), st.floats(0.01, 1))
def test_equals_a_softmax(rows, columns, levels, step):
    logits = np.random.default_rng(columns).integers(0, levels, (rows, columns), np.uint8)
    classes, chances = likeliest_classes(logits, step)
    weights = np.exp(step * (logits - logits.max(1, keepdims=True).astype(float)))
    assert np.array_equal(classes, logits.argmax(1))
    np.testing.assert_allclose(chances, 1 / weights.sum(1), rtol=5e-3)
