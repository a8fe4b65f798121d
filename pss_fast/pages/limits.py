"""Limits what a file may ask of a decoder. Each limit lies above what real scans need."""

from pss_fast.errors import InputError, PageError
from pss_fast.runtime.process import memory_limit, over_memory_limit

MAX_PAGES = 200_000
MAX_PIXELS = 1_200_000_000  # twice A0 at 600 dpi
MAX_XMP_BYTES = 4 << 20
MAX_SCANS = 500  # of a progressive JPEG, each of which is a pass over the whole picture


def too_many_pages() -> InputError:
    return InputError(f"the input is over the limit of {MAX_PAGES:,} pages", code="limit")


def check_pixel_count(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise PageError(
            f"the image has {width} x {height} pixels; the limit is {MAX_PIXELS:,}", code="limit"
        )


def check_decodable(width: int, height: int, bytes_per_pixel: float) -> None:
    """Refuses an image whose decoder, at `bytes_per_pixel`, would exceed the memory limit."""
    if width * height * bytes_per_pixel > memory_limit():
        raise PageError(over_memory_limit(f"decoding {width} x {height} pixels"), code="limit")
