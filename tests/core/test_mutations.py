"""The parsers on seeded mutations of sound data. `.ci/sanitize` runs these under ASan and UBSan."""

from random import Random

import numpy as np
import pytest
from PIL import Image

from pss_fast._core import decode_g4, downscale_bits, jpeg_block_means, shrink_g4
from pss_fast.files.images.samples import encode_g4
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


@pytest.mark.parametrize("width", [1, 61, 3000])
def test_both_g4_kernels_agree_on_damaged_data(width):
    data, random = encode_g4(np.asarray(noisy((width, 24)))[..., 0] > 220), Random(width)
    for mutant in mutations(data, width, 1500):
        columns, aligned = random.choice((width, width, width + 7, 5)), random.random() < 0.2
        packed, sound_rows = decode_g4(mutant, columns, 24, aligned)
        box = 0, 0, columns, 24
        pixels, also_sound = shrink_g4([mutant], columns, 24, 24, aligned, box, 9, 7)
        assert sound_rows == also_sound
        assert np.array_equal(pixels, downscale_bits(packed, box, 9, 7))


@pytest.mark.parametrize(
    "options", [{}, {"subsampling": 0, "optimize": True}, {"restart_marker_blocks": 3}]
)
@pytest.mark.parametrize(("size", "count"), [((50, 41), 4000), ((700, 600), 300)])  # 1 and 4 pieces
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_damaged_jpeg_gives_a_picture_of_bounded_size_or_nothing(mode, size, count, options):
    file = encoded(noisy(size).convert(mode), "JPEG", quality=90, **options)
    head = file.index(b"\xff\xda") + 14
    results = [jpeg_block_means(mutant) for mutant in mutations(file, 0, count, head)]
    sizes = [means.size for means in results if means is not None]
    assert 0 < len(sizes) < count
    assert max(sizes) <= 4 * (len(file) + 1024)
