"""The reference is NumPy, on the pixels themselves."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pss_fast._core import Runs
from pss_fast.files.images.samples import encode_g4
from pss_fast.pages.bitonal import Fax


@st.composite
def bitmaps(draw):
    shape, density = (draw(st.integers(1, 50)), draw(st.integers(1, 200))), draw(st.floats(0, 1))
    random = np.random.default_rng(shape)
    return (random.random(shape) < density) & (random.random((shape[0], 1)) < 0.8)


def runs_of(ink):
    return Runs.of_bits(np.packbits(ink, 1), ink.shape[1])


@given(bitmaps())
def test_packed_bits_whatever_their_padding(ink):
    assert np.array_equal(runs_of(ink).pixels(), ink)
    assert np.array_equal(Runs.of_bits(~np.packbits(~ink, 1), ink.shape[1]).pixels(), ink)


@given(bitmaps(), st.integers(1, 50))
def test_g4_strips(ink, rows):
    strips = [encode_g4(~ink[top : top + rows]) for top in range(0, len(ink), rows)]
    runs, sound_rows = Runs.of_fax(Fax(strips, ink.shape[1], len(ink), rows))
    assert (runs.pixels().tolist(), sound_rows) == (ink.tolist(), len(ink))
    runs, sound_rows = Runs.of_fax(Fax(strips[:-1], ink.shape[1], len(ink), rows))
    assert sound_rows == rows * (len(strips) - 1)
    assert runs.height == len(ink) and not runs.pixels()[sound_rows:].any()


@given(bitmaps(), st.booleans(), st.booleans())
def test_inverting_flipping_and_transposing(ink, across, down):
    runs = runs_of(ink)
    assert np.array_equal(runs.inverted().pixels(), ~ink)
    assert np.array_equal(runs.transposed().pixels(), ink.T)
    flipped = ink[:: -1 if down else 1, :: -1 if across else 1]
    assert np.array_equal(runs.flipped(across, down).pixels(), flipped)


@given(bitmaps(), st.data())
def test_cropping(ink, data):
    spans = (st.lists(st.integers(0, n), min_size=2, max_size=2, unique=True) for n in ink.shape)
    (top, bottom), (left, right) = (sorted(data.draw(span)) for span in spans)
    cropped = runs_of(ink).cropped((left, top, right, bottom))
    assert np.array_equal(cropped.pixels(), ink[top:bottom, left:right])


@given(st.integers(0, 110), st.integers(170, 255), st.integers(0, 99))
def test_grey_print_is_found_on_any_paper_and_in_a_shadow(ink_level, paper_level, seed):
    ink = np.random.default_rng(seed).random((60, 90)) < 0.2
    shadow = np.linspace(1, 0.85, 90)
    grey = (np.where(ink, ink_level, paper_level) * shadow).astype(np.uint8)
    assert np.array_equal(Runs.of_grey(grey).pixels()[:, 2::4], ink)


def test_grain_is_no_ink():
    grain = np.random.default_rng(0).integers(205, 240, (80, 80), np.uint8)
    assert not Runs.of_grey(grain).pixels().any()


def test_a_grey_edge_is_placed_between_pixels():
    widths = [
        Runs.of_grey(np.array([[255, 255, 0, 0, level, 255]], np.uint8)).pixels().sum()
        for level in (255, 160, 0)
    ]
    assert widths[0] < widths[1] < widths[2] == widths[0] + 4


def test_refuses_what_is_not_in_the_picture():
    with pytest.raises(ValueError, match="shorter"):
        Runs.of_bits(np.zeros((2, 2), np.uint8), 17)
    with pytest.raises(ValueError, match="must"):
        runs_of(np.ones((2, 2), bool)).cropped((0, 0, 3, 1))
    with pytest.raises(ValueError, match="too many runs"):
        Runs.of_bits(np.full((4200, 1024), 0x55, np.uint8), 8192)


@given(st.lists(st.tuples(st.integers(-20, 40), st.integers(-20, 40)), max_size=4))
def test_patches_are_united_and_cut_off_at_the_edges(corners):
    random, expected, patches = np.random.default_rng(0), np.zeros((90, 100), bool), []
    for left, top in corners:
        ink = random.random((17, 23)) < 0.4
        expected[top + 20 : top + 37, left + 20 : left + 43] |= ink
        patches.append((Runs.of_bits(np.packbits(ink, axis=1), 23), left, top))
    united = Runs.of_patches(patches, 35, 30)
    assert np.array_equal(united.pixels(), expected[20:50, 20:55])
    assert len(united) == len(Runs.of_bits(np.packbits(united.pixels(), axis=1), 35))


@pytest.mark.parametrize("step", [1, 2, 5])
def test_thinning_keeps_every_so_many_rows(step):
    ink = np.random.default_rng(0).random((11, 16)) < 0.4
    assert np.array_equal(Runs.of_bits(np.packbits(ink, 1), 16).thinned(step).pixels(), ink[::step])
