"""The parsers on seeded mutations of sound data. `.ci/sanitize` runs these under ASan and UBSan."""

import io
from random import Random

import numpy as np
import pytest
from PIL import Image

from pss_fast._core import (
    JpegBlocks,
    Runs,
    downscale_bits,
    fax_to_g4,
    join_lzw,
    join_packbits,
    shrink_fax,
)
from pss_fast.pages import tiff
from pss_fast.pages.bitonal import Fax
from samples import encoded, sheet

EXTREMES = 0x00, 0x01, 0x0F, 0x10, 0x7F, 0x80, 0xC0, 0xC4, 0xD0, 0xD9, 0xDA, 0xDD, 0xFF


def mutations(data, seed, count, head=None):
    """Half of the changes fall into the first `head` bytes."""
    random = Random(seed)
    for _ in range(count):
        mutant = bytearray(data)
        for _ in range(random.choice((1, 1, 2, 5))):
            at = random.randrange(min(random.choice((head, None)) or len(data), len(mutant) + 1))
            length, other = random.choice((1, 2, 8, 99)), random.randrange(len(data))
            mutant[at : at + random.choice((0, 1, 1, 1, length, len(data)))] = random.choice(
                (
                    bytes([random.choice(EXTREMES)]),
                    random.randbytes(1),
                    data[other : other + length],
                    b"",
                )
            )
        yield bytes(mutant)


def noisy(size):
    noise = np.random.default_rng(0).integers(-40, 40, (*size[::-1], 3))
    return Image.fromarray(
        (np.asarray(sheet(0, size))[..., None] + noise).clip(0, 255).astype("u1")
    )


def strip_of(image, compression, **options):
    file = io.BytesIO(encoded(image, "TIFF", compression=compression, **options))
    return tiff.read_blocks(file, tiff.read_tags(file, tiff.empty_tags(file).next))[0]


@pytest.mark.parametrize("k", [-1, 0, 1])
@pytest.mark.parametrize("width", [1, 61, 3000])
def test_the_fax_kernels_agree_on_damaged_data(width, k):
    image, random = Image.fromarray(np.asarray(noisy((width, 24)))[..., 0] < 220), Random(width)
    data = strip_of(image, "group4" if k < 0 else "group3", tiffinfo={292: 1} if k > 0 else {})
    for mutant in mutations(data, width, 600):
        columns, aligned = random.choice((width, width, width + 7, 5)), random.random() < 0.2
        fax, box = Fax([mutant, data], columns, 48, 24, k, aligned), (0, 0, columns, 48)
        (runs, sound_rows), (pixels, also_sound) = Runs.of_fax(fax), shrink_fax(fax, box, 9, 7)
        assert sound_rows == also_sound
        assert np.array_equal(pixels, downscale_bits(np.packbits(runs.pixels(), 1), box, 9, 7))
        joined = Runs.of_fax(Fax([fax_to_g4(fax)[0]], columns, 48, 48))[0]
        assert np.array_equal(joined.pixels(), runs.pixels())


@pytest.mark.parametrize(("join", "codec"), [(join_lzw, "tiff_lzw"), (join_packbits, "packbits")])
def test_damaged_strips_are_joined_to_a_bounded_size_or_not_at_all(join, codec):
    data = strip_of(noisy((300, 40)).convert("L"), codec)
    results = [(join([mutant] * 2, 12_000, 24_000), mutant) for mutant in mutations(data, 0, 1500)]
    spare = [2 * len(mutant) + 3 - len(joined) for joined, mutant in results if joined]
    assert 0 < len(spare) < len(results)
    assert min(spare) >= 0


@pytest.mark.parametrize(
    "options", [{}, {"subsampling": 0, "optimize": True}, {"restart_marker_blocks": 3}]
)
@pytest.mark.parametrize(("size", "count"), [((50, 41), 4000), ((700, 600), 300)])  # 1 and 4 pieces
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_damaged_jpeg_gives_a_picture_of_bounded_size_or_nothing(mode, size, count, options):
    file = encoded(noisy(size).convert(mode), "JPEG", quality=90, **options)
    head = file.index(b"\xff\xda") + 14
    results = map(JpegBlocks.find, mutations(file, 0, count, head))
    sizes = [blocks.decode(2).size // 16 for blocks in results if blocks is not None]
    assert 0 < len(sizes) < count
    assert max(sizes) <= 4 * (len(file) + 1024)
