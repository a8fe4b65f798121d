"""Decoding, shrinking and encoding of faxes. The reference is libtiff, through Pillow."""

import io

import numpy as np
import pikepdf
import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from pss_fast._core import Runs, bits_to_g4, downscale_bits, fax_to_g4, shrink_fax
from pss_fast.example.scanner import append_scan
from pss_fast.pages import Size, tiff
from pss_fast.pages.bitonal import Fax
from samples import saved

T4_OPTIONS = 292
CODINGS = {
    "G4": ("group4", {}),
    "G3": ("group3", {}),
    "G3 with rows that refer to the last": ("group3", {T4_OPTIONS: 1}),
    "the same with fill bits": ("group3", {T4_OPTIONS: 5}),
    "runs without ends of lines": ("tiff_ccitt", {}),
}


def by_libtiff(black, coding="G4", strip_rows=None):
    compression, tags = CODINGS[coding]
    strip_size = (strip_rows or len(black)) * -(-black.shape[1] // 8)
    options = {"compression": compression, "tiffinfo": tags, "strip_size": strip_size}
    Image.fromarray(black).save(file := io.BytesIO(), "TIFF", **options)
    tags = tiff.read_tags(file, tiff.empty_tags(file).next)
    return tiff.fax_of(tiff.read_strips(file, tags), tags)


def decoded(fax):
    runs, sound_rows = Runs.of_fax(fax)
    return runs.pixels(), sound_rows


@st.composite
def pictures(draw):
    """Rows that resemble the one above exercise the vertical and pass modes."""
    width, height = draw(st.integers(1, 200)), draw(st.integers(1, 40))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    flips = random.random((height, width)) < draw(st.floats(0, 0.3))
    flips[0] = random.random(width) < draw(st.floats(0, 1))
    return np.logical_xor.accumulate(flips) & (random.random((height, 1)) < 0.9)


def every_run_length():
    black = np.zeros((2 * 2700, 5500), bool)
    for run in range(2700):
        black[2 * run, run : 2 * run + 1] = True
    return black


@settings(max_examples=300)
@given(pictures(), st.sampled_from(list(CODINGS)), st.integers(1, 50))
def test_inverts_libtiff_and_gives_its_g4_in_one_strip(black, coding, strip_rows):
    fax = by_libtiff(black, coding, strip_rows)
    pixels, sound_rows = decoded(fax)
    assert sound_rows == len(black)
    assert np.array_equal(pixels, black)
    (expected,) = by_libtiff(black).strips
    assert fax_to_g4(fax) == (expected, len(black))
    assert bits_to_g4(np.packbits(black, axis=1), black.shape[1]) == expected


@pytest.mark.parametrize("coding", ["G4", "G3"])
def test_knows_every_run_length_in_both_colours(coding):
    black = every_run_length()
    assert np.array_equal(decoded(fax := by_libtiff(black, coding))[0], black)
    assert [fax_to_g4(fax)[0]] == by_libtiff(black).strips


def test_the_bits_that_fill_up_a_row_are_no_ink():
    rows = np.full((2, 2), 255, np.uint8)
    assert [bits_to_g4(rows, 9)] == by_libtiff(np.ones((2, 9), bool)).strips


def test_rows_aligned_to_bytes():
    # Horizontal mode with 2 white and 6 black pixels, then a row that repeats it.
    rows = bytes([0b001_0111_0, 0b010_00000, 0b11_000000])
    pixels, sound_rows = decoded(Fax([rows], 8, 2, 2, byte_aligned=True))
    assert (np.packbits(pixels).tolist(), sound_rows) == ([0b00111111] * 2, 2)


@pytest.mark.parametrize("coding", CODINGS)
def test_counts_the_rows_before_the_data_runs_out(coding):
    black = np.random.default_rng(0).random((100, 64)) < 0.3
    (data,), *rest = by_libtiff(black, coding)
    pixels, sound_rows = decoded(Fax([data[: len(data) // 2]], *rest))
    assert 45 <= sound_rows <= 55
    assert np.array_equal(pixels[:45], black[:45])
    assert not pixels[sound_rows:].any()


def test_an_early_end_of_block_leaves_white_rows():
    fax = by_libtiff(np.ones((3, 8), bool))._replace(height=5, strip_rows=5)
    pixels, sound_rows = decoded(fax)
    assert (pixels[:, 0].tolist(), sound_rows) == ([True, True, True, False, False], 5)


def test_pdfium_sees_in_joined_strips_with_a_flipped_bit_what_was_decoded():
    random = np.random.default_rng(0)
    black = np.logical_xor.accumulate(random.random((48, 120)) < 0.04)
    (first, *later), *rest = by_libtiff(black, strip_rows=16)
    for bit in range(8 * len(first)):
        flipped = (int.from_bytes(first) ^ 1 << bit).to_bytes(len(first))
        fax = Fax([flipped, *later], *rest)
        append_scan(pdf := pikepdf.new(), fax_to_g4(fax)[0], Size(120, 48), "g4")
        with pypdfium2.PdfDocument(saved(pdf)) as document:
            seen = next(document[0].get_objects()).get_bitmap().to_numpy().reshape(48, -1) < 128
        assert np.array_equal(seen, decoded(fax)[0])


def spans(length):
    return st.lists(st.integers(0, length), min_size=2, max_size=2, unique=True).map(sorted)


@settings(max_examples=300)
@given(st.data(), pictures(), st.sampled_from(list(CODINGS)), st.integers(1, 50))
def test_shrinking_and_joining_equal_decoding_also_of_cut_off_strips(data, black, coding, rows):
    (first, *later), *rest = by_libtiff(black, coding, rows)
    strips = [first[: data.draw(st.none() | st.integers(0, 50))], *later]
    fax = Fax(strips[: data.draw(st.none() | st.integers(0, 3))], *rest)
    (left, right), (top, bottom) = data.draw(spans(fax.width)), data.draw(spans(fax.height))
    box, size = (left, top, right, bottom), data.draw(st.tuples(*[st.integers(1, 90)] * 2))

    pixels, sound_rows = decoded(fax)
    expected = downscale_bits(np.packbits(pixels, axis=1), box, *size)
    shrunk, also_sound = shrink_fax(fax, box, *size)
    assert np.array_equal(shrunk, expected)
    assert np.array_equal(Runs.of_fax(fax)[0].shrunk(box, *size), expected)
    joined, sound_when_joined = fax_to_g4(fax)
    assert np.array_equal(decoded(Fax([joined], fax.width, fax.height, fax.height))[0], pixels)
    assert sound_rows == also_sound == sound_when_joined


@pytest.mark.parametrize(
    ("width", "strip_rows", "box"),
    [(0, 8, (0, 0, 8, 8)), (8, 0, (0, 0, 8, 8)), (8, 8, (0, 0, 9, 8))],
)
def test_refuses_what_is_not_in_the_image(width, strip_rows, box):
    with pytest.raises(ValueError, match="must"):
        shrink_fax(Fax([b""], width, 8, strip_rows), box, 2, 2)
