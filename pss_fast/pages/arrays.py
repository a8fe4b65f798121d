"""Pages that a caller hands over as arrays or Pillow images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from pss_fast.errors import InputError
from pss_fast.pages.images import ImagePage
from pss_fast.pages.thumbnails import sixteen_bit_grey


def is_one_page(array: NDArray[Any]) -> bool:
    """As opposed to a stack of pages."""
    return array.ndim < 3 or (array.ndim == 3 and array.shape[2] <= 4)


def array_page(item: Any, number: int, *, copy: bool) -> ImagePage:
    dpi = (0.0, 0.0)
    if isinstance(item, Image.Image):
        dpi, item = item.info.get("dpi", dpi), _pixels(item, number)
    array = np.array(item, copy=copy or None)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    is_grey = array.ndim == 2 and array.dtype in (np.bool_, np.uint8, np.uint16)
    is_colour = array.ndim == 3 and array.dtype == np.uint8 and array.shape[2] in (3, 4)
    if not (is_grey or is_colour) or array.size == 0:
        raise InputError(
            f"page {number} is {array.dtype} of shape {array.shape}; a page is (height, width) "
            "of bool, uint8 or uint16, or (height, width, 3 or 4) of uint8"
        )
    return ImagePage(array, array_dpi=dpi)


def _pixels(image: Image.Image, number: int) -> NDArray[Any]:
    if image.format != "MPO" and getattr(image, "is_animated", False):
        raise InputError(f"page {number} has several frames; pass its file, or a copy of each")
    if image.mode.startswith("I;16"):
        return sixteen_bit_grey(image)
    image = ImageOps.exif_transpose(image)
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("1", "L", "I", "F"):
        image = image.convert("RGB")
    return np.asarray(image)
