"""libtiff writes the strips, and qpdf must find the same bytes in the joined stream."""

import io

import numpy as np
import pikepdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pss_fast._core import join_lzw, join_packbits
from pss_fast.pages import tiff

CODECS = {"tiff_lzw": (join_lzw, "/LZWDecode"), "packbits": (join_packbits, "/RunLengthDecode")}


def strips_of(rows, compression, strip_rows):
    strip_size = strip_rows * rows.shape[1]
    Image.fromarray(rows).save(
        file := io.BytesIO(), "TIFF", compression=compression, strip_size=strip_size
    )
    return tiff.read_blocks(file, tiff.read_tags(file, tiff.empty_tags(file).next)), strip_size


def by_qpdf(data, name):
    with pikepdf.new() as pdf:
        stream = pdf.make_stream(data, Filter=pikepdf.Name(name))
        return stream.read_bytes(pikepdf.StreamDecodeLevel.specialized)


@pytest.mark.parametrize("compression", CODECS)
@given(st.integers(1, 700), st.integers(1, 40), st.integers(1, 40), st.sampled_from([1, 2, 256]))
def test_the_joined_stream_holds_every_row(compression, width, height, strip_rows, levels):
    rows = np.random.default_rng(width).integers(0, levels, (height, width), np.uint8)
    join, name = CODECS[compression]
    assert (
        by_qpdf(join(*strips_of(rows, compression, strip_rows), rows.size), name) == rows.tobytes()
    )


def test_an_lzw_strip_may_end_where_its_codes_grow_wider():
    noise = np.random.default_rng(0).integers(0, 256, (2, 4200), np.uint8)
    for width in (*range(250, 260), *range(760, 780), *range(1790, 1830), *range(3920, 3980)):
        joined = join_lzw(*strips_of(noise[:, :width], "tiff_lzw", 1), 2 * width)
        assert by_qpdf(joined, "/LZWDecode") == noise[:, :width].tobytes()


@pytest.mark.parametrize("compression", CODECS)
def test_strips_that_are_short_or_missing_are_not_joined(compression):
    rows = np.random.default_rng(0).integers(0, 4, (9, 50), np.uint8)
    (join, _), (strips, size) = CODECS[compression], strips_of(rows, compression, 3)
    assert join([*strips[:2], strips[2] + b"padding"], size, rows.size) == join(
        strips, size, rows.size
    )
    assert join(strips[:2], size, rows.size) is None
    assert join([strips[0][:-9], *strips[1:]], size, rows.size) is None
