"""libtiff, through Pillow, is the encoder that the kernel must invert."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pss_fast._core import decode_g4
from pss_fast.files.images.samples import encode_g4


def assert_round_trip(black):
    height, width = black.shape
    packed, sound_rows = decode_g4(encode_g4(~black), width, height)
    assert sound_rows == height
    assert np.array_equal(packed, np.packbits(black, axis=1))


@given(
    st.integers(1, 200), st.integers(1, 40), st.floats(0, 1), st.floats(0, 0.3), st.integers(0, 99)
)
def test_inverts_libtiff(width, height, density, drift, seed):
    # Rows that resemble the one above exercise the vertical and pass modes.
    random = np.random.default_rng(seed)
    flips = random.random((height, width)) < drift
    flips[0] = random.random(width) < density
    assert_round_trip(np.logical_xor.accumulate(flips))


def test_knows_every_run_length_in_both_colours():
    black = np.zeros((2 * 2700, 5500), bool)
    for run in range(2700):
        black[2 * run, run : 2 * run + 1] = True
    assert_round_trip(black)


def test_rows_aligned_to_bytes():
    # Horizontal mode with 2 white and 6 black pixels, then a row that repeats it.
    rows = bytes([0b001_0111_0, 0b010_00000, 0b11_000000])
    packed, sound_rows = decode_g4(rows, 8, 2, byte_aligned=True)
    assert (packed.tolist(), sound_rows) == ([[0b00111111]] * 2, 2)


def test_counts_the_rows_before_the_data_runs_out():
    black = np.random.default_rng(0).random((100, 64)) < 0.3
    data = encode_g4(~black)
    packed, sound_rows = decode_g4(data[: len(data) // 2], 64, 100)
    assert 45 <= sound_rows <= 55
    assert np.array_equal(packed[:45], np.packbits(black, axis=1)[:45])
    assert not packed[sound_rows:].any()


def test_an_early_end_of_block_leaves_white_rows():
    packed, sound_rows = decode_g4(encode_g4(np.zeros((3, 8), bool)), 8, 5)
    assert (packed[:, 0].tolist(), sound_rows) == ([255, 255, 255, 0, 0], 5)


@given(st.binary(max_size=300), st.integers(1, 70), st.booleans())
def test_any_bytes_give_a_bitmap_with_clear_padding(data, width, byte_aligned):
    packed, sound_rows = decode_g4(data, width, 30, byte_aligned)
    assert 0 <= sound_rows <= 30
    assert not np.unpackbits(packed, axis=1)[:, width:].any()


def test_refuses_an_empty_size():
    with pytest.raises(ValueError, match="width"):
        decode_g4(b"", 0, 1)
