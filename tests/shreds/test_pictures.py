import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from pss_fast.shreds.bands import ROWS, edge_bands, ink_view, working_scales
from pss_fast.shreds.pieces import find_pieces
from pss_fast.shreds.simulate.shredder import Damage
from pss_fast.shreds.straighten import outline, paper_of, straighten
from pss_fast.shreds.strip import Strip
from pss_fast.shreds.warp import warp_rows
from shredded import on_backing, strips_of


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 4))
def test_warping_is_bilinear(seed, channels):
    random = np.random.default_rng(seed)
    picture = random.integers(256, size=(20, 30, channels), dtype=np.uint8)
    (x, y), (step_x, step_y) = random.uniform(-3, 25, (2, 9)), random.uniform(-1, 1, (2, 9))
    at = np.array([y, x])[..., None] + np.array([step_y, step_x])[..., None] * np.arange(12)
    inside = (at >= -0.5).all(0) & (at[0] <= 19.5) & (at[1] <= 29.5)
    planes = picture.transpose(2, 0, 1).astype(float)
    expected = [ndimage.map_coordinates(p, at, order=1, mode="nearest") * inside for p in planes]
    assert np.abs(warp_rows(picture, x, y, step_x, step_y, 12) - np.dstack(expected)).max() <= 0.51


def test_a_bowed_strip_becomes_straight_and_keeps_its_ink():
    bowed = max(strips_of(1, Damage(5, 0, 0, 0, 0)), key=lambda strip: strip.shape[1])
    straight = straighten(bowed)
    before, after = (np.ptp(outline(paper_of(strip))[0][5:-5]) for strip in (bowed, straight))
    assert before > 20 and after <= 2
    inks = [((255 - s[..., 0]) * paper_of(s)).sum() for s in (bowed, straight)]
    assert abs(inks[0] / inks[1] - 1) < 0.02


def test_turning_a_strip_swaps_its_bands():
    view = ink_view(strip := straighten(strips_of(1)[4]), ROWS / len(strip))
    assert np.array_equal(edge_bands(view[::-1, ::-1]), edge_bands(view)[::-1])


def test_strips_that_touch_on_the_backing_are_parted():
    strips = strips_of(1, Damage(0, 0, 0, 0, 0))[2:8]
    scan = np.array(on_backing(strips, (40, 110, 220)))
    touching = 12 + strips[0].shape[1]
    scan[400:700, touching : touching + 12] = 255
    widths = [np.median(paper_of(piece.pixels).sum(1)) for piece in find_pieces(scan)]
    assert widths == [strip.shape[1] for strip in strips]


def test_print_in_colour_or_black_is_no_backing():
    strip = np.full((1700, 60, 3), 255, np.uint8)
    for colour in (220, 30, 30), (0, 0, 0):
        strip[200:1200] = colour
        (piece,) = find_pieces(strip)
        assert (piece.pixels.shape[:2], piece.box) == ((1700, 60), None)


def test_a_coloured_letterhead_and_what_lies_around_the_backing_change_nothing():
    strips = strips_of(1, Damage(0, 0, 0, 0, 0))[2:8]
    scan = np.array(on_backing(strips, (250, 185, 85)))
    band = scan[100:160]
    band[(band == 255).all(2)] = 220, 30, 30
    for shade in 255, 85:
        pieces = find_pieces(np.pad(scan, ((60, 60), (30, 600), (0, 0)), constant_values=shade))
        assert [piece.pixels.shape[:2] for piece in pieces] == [s.shape[:2] for s in strips]


def test_a_torn_strip_is_no_other_resolution():
    sizes = [(3508, 80)] * 5 + [(4677, 107)] * 9 + [(4100, 106), (2800, 81), (3300, 80)]
    strips = [Strip("", None, 300, width, (length, width, 2), b"") for length, width in sizes]
    expected = ROWS / np.array([3508] * 5 + [4677] * 10 + [3508] * 2)
    assert np.allclose(working_scales(strips), expected)


def test_a_slit_in_a_mask_does_not_make_two_strips():
    strip = strips_of(1)[4].copy()
    strip[100:1500, 40:44, 1] = 0
    assert [piece.pixels.shape for piece in find_pieces(strip)] == [strip.shape]
