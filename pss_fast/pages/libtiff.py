"""Decodes unusual TIFF frames with libtiff. Pillow refuses some of them, and scrambles others."""

import mmap
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import TiffImagePlugin as Tiff

from pss_fast.pages import tiff
from pss_fast.pages.files import FileData, open_file
from pss_fast.pages.limits import check_decodable
from pss_fast.pages.strips import DEFLATE, PACKBITS
from pss_fast.pages.thumbnails import ORIENTATIONS, UPRIGHT

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR, _LAB = 0, 1, 2, 3, 5, 6, 8
_USUAL_COMPRESSIONS = {*range(1, DEFLATE + 1), PACKBITS}
_ASSOCIATED_ALPHA, _ALPHA = 1, 2


def pillow_reads(tags: tiff.Tags) -> bool:
    """Whether the frame is of a kind that Pillow is known to decode right."""
    compression = tiff.compression_of(tags)
    space = tags.get(
        Tiff.PHOTOMETRIC_INTERPRETATION, _WHITE_IS_ZERO if compression in tiff.FAX else None
    )
    bits, samples = set(tags.get(Tiff.BITSPERSAMPLE, (1,))), tags.get(Tiff.SAMPLESPERPIXEL, 1)
    extra, is_planar = tags.get(Tiff.EXTRASAMPLES, ()), tags.get(Tiff.PLANAR_CONFIGURATION) == 2
    is_unsigned = _is_unsigned(tags)
    if compression not in _USUAL_COMPRESSIONS or (tags.prefix == b"MM" and tags._bigtiff):
        return False
    if Tiff.TILEWIDTH in tags and Tiff.TILEOFFSETS not in tags:  # tiles under the tags of strips
        return False
    if compression == tiff.OLD_JPEG:
        return bool(samples == 3)
    if tags.get(Tiff.FILLORDER, 1) != 1 and bits != {1}:
        return False
    if samples == 1 and not extra and space in (_WHITE_IS_ZERO, _BLACK_IS_ZERO):
        is_plain = space == _BLACK_IS_ZERO or bits <= {1, 2, 4, 8}
        return (is_plain and not is_planar) or not is_unsigned
    if not is_unsigned or (is_planar and (bits != {8} or space != _RGB or extra)):
        return False
    if space == _PALETTE:  # Pillow takes colours of 8 bits, which some writers store, for black.
        return samples == 1 and bits <= {1, 2, 4, 8} and max(tags.get(Tiff.COLORMAP, [0])) > 255
    if space == _YCBCR:
        return compression == tiff.JPEG and samples == 3 and bits == {8}
    kinds = [(_RGB, 3, ()), (_RGB, 4, (_ALPHA,)), (_CMYK, 4, ())]
    if bits == {8}:
        kinds += [(_BLACK_IS_ZERO, 2, (_ALPHA,)), (_LAB, 3, ()), (_RGB, 4, ())]
        kinds += [(_RGB, 4, (0,)), (_RGB, 4, (_ASSOCIATED_ALPHA,))]
    return bits in ({8}, {16}) and (space, samples, extra) in kinds


def decode_frame(data: FileData, offset: int, tags: tiff.Tags) -> NDArray[Any]:
    """Decodes a frame, upright and opaque.

    The array is (height, width, 1 or 3) of bool, uint8 or uint16. Zero is black.
    """
    import imagecodecs

    bits, samples = max(tags.get(Tiff.BITSPERSAMPLE, (1,))), tags.get(Tiff.SAMPLESPERPIXEL, 1)
    check_decodable(tags[Tiff.IMAGEWIDTH], tags[Tiff.IMAGELENGTH], 8 + 2 * samples * -(-bits // 8))
    # libtiff's conversion to RGBA knows every colour space, but keeps only 8 bits of a sample.
    as_stored = (
        bits in (8, 16)
        and _is_unsigned(tags)
        and tags.get(Tiff.PHOTOMETRIC_INTERPRETATION) in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB)
        and tags.get(Tiff.COMPRESSION) not in (tiff.JPEG, tiff.OLD_JPEG)
    )
    with open_file(data) as file:
        header = tiff.header_for(file, offset)
        copy: Any = (
            nullcontext(bytearray(data))
            if isinstance(data, bytes)
            else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        )
        with copy as content:
            content[: len(header)] = header
            try:
                values = imagecodecs.tiff_decode(content, asrgb=not as_stored)
            except Exception as error:
                # Its traceback holds a view of the mapping, which could then not be closed.
                raise error.with_traceback(None) from None
    placement = ORIENTATIONS.get(tags.get(tiff.ORIENTATION, 1), UPRIGHT)
    if as_stored:
        return placement.turn(_from_stored(values, tags))
    # libtiff has flipped it, but it never transposes, and then takes one flip for the other.
    if placement.transpose and placement.flip_x != placement.flip_y:
        values = values[::-1, ::-1]
    values = _from_rgba(values)
    return np.ascontiguousarray(values.swapaxes(0, 1) if placement.transpose else values)


def _is_unsigned(tags: tiff.Tags) -> bool:
    return set(tags.get(Tiff.SAMPLEFORMAT, (1,))) == {1}


def _from_stored(values: NDArray[Any], tags: tiff.Tags) -> NDArray[Any]:
    """Converts samples as they are stored to grey or RGB on white paper."""
    if values.ndim == 3 and tags.get(Tiff.PLANAR_CONFIGURATION) == 2:
        values = np.moveaxis(values, 0, -1)
    values = np.atleast_3d(values.view(f"u{values.itemsize}"))
    space = tags[Tiff.PHOTOMETRIC_INTERPRETATION]
    count = 3 if space == _RGB and values.shape[2] >= 3 else 1
    colours = ~values[:, :, :count] if space == _WHITE_IS_ZERO else values[:, :, :count]
    kind = (*tags.get(Tiff.EXTRASAMPLES, ()), 0)[0]
    if kind and values.shape[2] > count:
        alpha = values[:, :, count : count + 1]
        if kind != _ASSOCIATED_ALPHA:
            colours = (colours * (alpha / np.float32(np.iinfo(alpha.dtype).max))).astype(
                alpha.dtype
            )
        colours = np.minimum(colours, alpha) + ~alpha
    return colours


def _from_rgba(values: NDArray[np.uint8]) -> NDArray[Any]:
    """Converts premultiplied RGBA to RGB, grey or bitonal on white paper."""
    alpha = values[:, :, 3:]
    colours = np.minimum(values[:, :, :3], alpha) + ~alpha
    if (colours[:, :, 1:] != colours[:, :, :1]).any():
        return colours
    grey = colours[:, :, :1]
    return grey if ((grey > 0) & (grey < 255)).any() else grey > 0
