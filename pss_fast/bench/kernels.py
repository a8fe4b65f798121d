"""Times the kernels on the request path, each beside the library call that it replaces."""

import io
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from random import Random

import numpy as np
from PIL import Image

from pss_fast import _core
from pss_fast.bench.timing import Measure, seconds_for
from pss_fast.example.mail import generate_mail
from pss_fast.example.scanner import scan_page
from pss_fast.pages import open_stream
from pss_fast.pages.bitonal import Fax
from pss_fast.runtime.neighbours import has_gpu, nearest, unit_vectors
from pss_fast.runtime.network import Device

_THUMBNAIL = 192, 256
_GAPS, _VECTORS, _QUERIES, _NEIGHBOURS = 1_000_000, 20_000, 1024, 10  # the queries of one thread


def kernel_times(device: str) -> Iterator[Measure]:
    with closing(open_stream(generate_mail(1, seed=2)[0])) as mail:
        g4, size = scan_page(mail.pages[0], "g4", 300, Random(0))
        jpeg = scan_page(mail.pages[0], "jpeg", 300, Random(0))[0]
    fax = Fax([g4], *size, size.height)
    packed = np.packbits(_core.Runs.of_fax(fax)[0].pixels(), axis=1)
    picture = Image.frombytes("1", size, packed.tobytes(), "raw", "1;I")
    picture.save(tiff := io.BytesIO(), "TIFF", compression="group4")

    def draft() -> None:
        image = Image.open(io.BytesIO(jpeg))
        image.draft("L", _THUMBNAIL)
        image.load()

    def shrink(image: Image.Image) -> Image.Image:
        return image.convert("L").resize(_THUMBNAIL, reducing_gap=1)

    yield _measure(
        "A G4 page to a thumbnail",
        lambda: _core.shrink_fax(fax, (0, 0, *size), *_THUMBNAIL),
        "libtiff and Pillow",
        lambda: shrink(Image.open(tiff)),
    )
    yield _measure(
        "Packed bits to a thumbnail",
        lambda: _core.downscale_bits(packed, (0, 0, *size), *_THUMBNAIL),
        "Pillow",
        lambda: shrink(picture),
    )
    yield _measure(
        "Decode a JPEG page at 1/8", lambda: _core.JpegBlocks.find(jpeg), "libjpeg", draft
    )

    random = np.random.default_rng(0)
    gaps = random.random(_GAPS)
    yield _measure(
        f"Cut a chain of {_GAPS:,} pages",
        lambda: _core.cut_chain(gaps, _GAPS // 4),
        "NumPy's stable sort",
        lambda: np.argsort(-gaps, kind="stable"),
    )
    rows = unit_vectors(random.standard_normal((_VECTORS, 192), np.float32))
    queries = rows[:_QUERIES]
    devices: list[Device] = ["cpu", "cuda"] if device == "cuda" and has_gpu() else ["cpu"]
    for where in devices:
        yield _measure(
            f"{_QUERIES:,} searches of {_VECTORS:,} vectors, {where}",
            partial(nearest, rows, queries, _NEIGHBOURS, device=where),
            "NumPy",
            lambda: np.argpartition(-queries @ rows.T, _NEIGHBOURS),
            on_gpu=where == "cuda",
        )


def _measure(
    name: str,
    ours: Callable[[], object],
    peer_name: str,
    peer: Callable[[], object],
    *,
    on_gpu: bool = False,
) -> Measure:
    times = 1000 * seconds_for(ours, on_gpu=on_gpu), 1000 * seconds_for(peer)
    return Measure("Kernels", name, "ms", *times, peer_name)
