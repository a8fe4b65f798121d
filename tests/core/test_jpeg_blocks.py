"""libjpeg's own decoding is the reference."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pss_fast._core import JpegBlocks
from samples import encoded, sheet


def jpeg_block_means(file):
    return (blocks := JpegBlocks.find(file)) and blocks.decode(8)


def picture(width, height, grain, seed=0):
    noise = np.random.default_rng(seed).integers(-grain, grain + 1, (height, width, 3))
    page = np.asarray(sheet(seed, (width, height)).convert("RGB"))
    return Image.fromarray((page + noise).clip(0, 255).astype(np.uint8))


@given(
    size=st.tuples(st.integers(8, 150), st.integers(8, 150)),
    grain=st.sampled_from([0, 5, 255]),
    mode=st.sampled_from(["L", "RGB"]),
    quality=st.sampled_from([1, 50, 90, 100]),
    subsampling=st.integers(0, 2),
    optimize=st.booleans(),
    restart_marker_blocks=st.sampled_from([0, 1, 7]),
)
def test_equals_libjpeg(size, grain, mode, **options):
    file = encoded(picture(*size, grain).convert(mode), "JPEG", **options)
    reference = Image.open(io.BytesIO(file))
    reference.draft("L", (1, 1))
    assert np.array_equal(jpeg_block_means(file), np.asarray(reference))


@pytest.mark.parametrize("restart_marker_rows", [0, 1, 40])
@pytest.mark.parametrize(
    ("mode", "grain", "quality"),
    [("RGB", 12, 75), ("RGB", 0, 75), ("L", 40, 100), ("RGB", 255, 95)],
)
def test_a_page_in_many_pieces_equals_libjpeg(mode, grain, quality, restart_marker_rows):
    # On white without grain, a walk that begins out of step stays so.
    page = picture(1600, 2000, grain) if quality == 75 else picture(700, 900, grain)
    options = {"quality": quality, "restart_marker_rows": restart_marker_rows}
    file = encoded(page.convert(mode), "JPEG", **options)
    reference = Image.open(io.BytesIO(file))
    reference.draft("L", (1, 1))
    assert np.array_equal(jpeg_block_means(file), np.asarray(reference))
    assert jpeg_block_means(file[: len(file) * 9 // 10]) is None


@given(
    size=st.tuples(st.integers(1, 12), st.integers(1, 12)),
    grain=st.sampled_from([0, 5, 255]),
    factor=st.sampled_from([1, 2, 4]),
    quality=st.sampled_from([10, 75, 100]),
    subsampling=st.integers(0, 2),
    restart_marker_blocks=st.sampled_from([0, 7]),
)
def test_larger_sizes_equal_libjpegs_picture_reduced(size, grain, factor, **options):
    # Without black and white, which libjpeg clips before they are averaged.
    page = picture(8 * size[0], 8 * size[1], grain).point(lambda level: 80 + level // 3)
    reference = Image.open(io.BytesIO(file := encoded(page, "JPEG", **options)))
    reference.draft("L", page.size)
    expected = np.asarray(reference.reduce(factor), int)
    assert np.abs(JpegBlocks.find(file).decode(factor) - expected).max() <= 2


@pytest.mark.parametrize("quality", [30, 75, 95])
def test_leaving_the_paper_flat_changes_no_print(quality):
    blocks = JpegBlocks.find(encoded(picture(800, 1000, 6), "JPEG", quality=quality))
    whole, only_print = blocks.decode(2), blocks.decode(2, only_print=True)
    assert np.array_equal(whole < 128, only_print < 128)
    assert np.abs(whole.astype(int) - only_print).max() < 30
    assert quality == 30 or (whole != only_print).any()


def test_bits_that_are_no_code_are_noticed_in_any_piece():
    file = encoded(picture(800, 800, 30), "JPEG")
    for place in range(len(file) // 8, len(file), len(file) // 8):
        assert jpeg_block_means(file[: place - 99] + b"\xff\0" * 8 + file[place - 99 :]) is None


@pytest.mark.parametrize(
    ("mode", "options"), [("RGB", {"progressive": True}), ("RGB", {"keep_rgb": True}), ("CMYK", {})]
)
def test_leaves_rarer_kinds_to_libjpeg(mode, options):
    assert jpeg_block_means(encoded(picture(40, 40, 5).convert(mode), "JPEG", **options)) is None


def test_a_file_that_ends_early_gives_nothing():
    file = encoded(picture(40, 40, 5), "JPEG", restart_marker_blocks=2)
    assert all(jpeg_block_means(file[:length]) is None for length in range(len(file) - 2))
    assert np.array_equal(jpeg_block_means(file[:-2]), jpeg_block_means(file))


@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), max_size=5))
def test_changed_bytes_give_a_picture_or_nothing(changes):
    file = bytearray(encoded(picture(40, 40, 60), "JPEG"))
    for position, value in changes:
        file[position] = value
    means = jpeg_block_means(bytes(file))
    assert means is None or 0 < means.size <= 4 * (len(file) + 512)


@pytest.mark.parametrize("band", [(0, 0.1), (0.333, 0.41), (0.95, 1)])
def test_a_band_and_the_rows_beside_it_are_decoded_in_full(band):
    blocks = JpegBlocks.find(encoded(picture(400, 801, 20), "JPEG"))
    whole, part = blocks.decode(1), blocks.decode(1, band=band)
    rows = slice(max(int(801 * band[0]) - 8, 0), int(801 * band[1]) + 8)
    assert np.array_equal(whole[rows], part[rows])
    assert (whole != part).any()
