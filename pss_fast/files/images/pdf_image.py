"""An image page -> a PDF image object: as stored where PDF can hold that, else lossless."""

import io
import struct
import zlib
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pikepdf import Dictionary, Name, Pdf, Stream, String
from PIL import Image
from PIL import TiffImagePlugin as Tiff

from pss_fast.files.images.jpeg_strips import join_strips
from pss_fast.files.images.samples import decode_samples, encode_g4, encode_packed_g4
from pss_fast.files.private_metadata import plain_jpeg, plain_jpeg_2000
from pss_fast.pages import tiff
from pss_fast.pages.image_facts import ImageFacts
from pss_fast.pages.images import ImagePage
from pss_fast.pages.thumbnails import BAND_PIXELS, G4Image

_SPACES = {1: Name.DeviceGray, 3: Name.DeviceRGB, 4: Name.DeviceCMYK}
_PROFILE_SPACES = {1: b"GRAY", 3: b"RGB ", 4: b"CMYK"}
_PNG_PREDICTORS = 15


def stored_image(pdf: Pdf, page: ImagePage, facts: ImageFacts) -> Stream | None:
    """The page's own compressed data, if PDF has its codec."""
    if isinstance(page.data, np.ndarray):
        return None
    if (tags := page.tiff_tags()) is not None:
        return _from_tiff(pdf, page, tags, facts)
    with page.open(to_decode=False) as image, page.open_file() as file:
        if image.format in ("JPEG", "MPO"):
            return _from_jpeg(pdf, file.read(), facts)
        if image.format == "PNG":
            return _from_png(pdf, file.read(), facts)
        if image.format == "JPEG2000" and image.mode in ("L", "RGB"):
            return _image(
                pdf, plain_jpeg_2000(file.read()), facts, Name.JPXDecode, len(image.mode), 8
            )
    return None


def encoded_image(pdf: Pdf, page: ImagePage, facts: ImageFacts) -> Stream:
    samples = decode_samples(page)
    values = samples.values
    if values.dtype == bool:
        return _from_g4(pdf, encode_g4(values[:, :, 0]), facts)
    image = _deflated(pdf, values[:, :, : samples.colours], facts)
    alpha = values[:, :, samples.colours :]
    if alpha.size and alpha.min() < np.iinfo(alpha.dtype).max:
        image.SMask = _deflated(pdf, alpha, facts)
        image.SMask.ColorSpace = Name.DeviceGray
    return image


def _image(
    pdf: Pdf, data: bytes, facts: ImageFacts, codec: Name, colours: int, bits: int
) -> Stream:
    space: Any = _SPACES[colours]
    if facts.profile and facts.profile[16:20] == _PROFILE_SPACES[colours] and bits > 1:
        profile = pdf.make_stream(zlib.compress(facts.profile), N=colours, Filter=Name.FlateDecode)
        space = [Name.ICCBased, profile]
    return pdf.make_stream(
        data,
        Type=Name.XObject,
        Subtype=Name.Image,
        Width=facts.width,
        Height=facts.height,
        ColorSpace=space,
        BitsPerComponent=bits,
        Filter=codec,
    )


def _from_g4(pdf: Pdf, data: bytes, facts: ImageFacts, *, inverted: bool = False) -> Stream:
    image = _image(pdf, data, facts, Name.CCITTFaxDecode, 1, 1)
    image.DecodeParms = Dictionary(K=-1, Columns=facts.width, Rows=facts.height, BlackIs1=inverted)
    return image


def _from_tiff(pdf: Pdf, page: ImagePage, tags: tiff.Tags, facts: ImageFacts) -> Stream | None:
    photometric = tags.get(Tiff.PHOTOMETRIC_INTERPRETATION, 0)
    has_sound_lengths = page.frame and page.frame.lengths is None
    with page.open_file() as file:
        if tiff.is_plain_g4(tags):
            strips, rows = tiff.read_fax_strips(file, tags), tiff.strip_rows(tags)
            if rows < facts.height or not has_sound_lengths:
                # PDF has no strips. A partly damaged page is still worth more than a placeholder.
                packed = G4Image(strips, facts.width, facts.height, rows).packed(min_sound=0.05)
                strips = [encode_packed_g4(packed, facts.width)]
            return _from_g4(pdf, strips[0], facts, inverted=photometric == 1)
        is_jpeg = tags.get(Tiff.COMPRESSION) == tiff.JPEG and Tiff.STRIPOFFSETS in tags
        colours = {1: 1, 2: 3, 6: 3}.get(photometric)
        if not is_jpeg or colours != tags.get(Tiff.SAMPLESPERPIXEL, 1):
            return None
        if colours == 3 and tags.get(Tiff.PLANAR_CONFIGURATION) == 2:
            return None
        strips = list(map(plain_jpeg, tiff.read_blocks(file, tags)))
    data = join_strips(tags.get(Tiff.JPEGTABLES, b""), strips, tiff.strip_rows(tags), facts.height)
    if data is None:
        return None
    if photometric == 2:
        # Adobe's marker for "RGB, not YCbCr", which more readers heed than /ColorTransform.
        data = data[:2] + b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\0" + data[2:]
    return _from_jpeg(pdf, data, facts)


def _from_jpeg(pdf: Pdf, data: bytes, facts: ImageFacts) -> Stream | None:
    header = Image.open(io.BytesIO(data), formats=["JPEG"])
    if header.size != (facts.width, facts.height):
        return None
    image = _image(pdf, plain_jpeg(data), facts, Name.DCTDecode, len(header.mode), 8)
    if header.mode == "CMYK" and "adobe" in header.info:
        image.Decode = [1, 0] * 4  # Adobe's programs store CMYK inverted
    return image


def _from_png(pdf: Pdf, data: bytes, facts: ImageFacts) -> Stream | None:
    chunks: dict[bytes, list[bytes]] = defaultdict(list)
    position = 8
    while position + 8 <= len(data) and b"IEND" not in chunks:
        length, kind = struct.unpack_from(">I4s", data, position)
        chunks[kind].append(data[position + 8 : position + 8 + length])
        position += 12 + length
    bits, colour_type, _, _, interlaced = chunks[b"IHDR"][0][8:13]
    if interlaced or colour_type not in (0, 2, 3) or b"tRNS" in chunks:
        return None
    colours = 3 if colour_type == 2 else 1
    image = _with_predictors(pdf, b"".join(chunks[b"IDAT"]), facts, colours, bits)
    if colour_type == 3:
        palette = b"".join(chunks[b"PLTE"])
        image.ColorSpace = [Name.Indexed, Name.DeviceRGB, len(palette) // 3 - 1, String(palette)]
    return image


def _deflated(pdf: Pdf, values: NDArray[Any], facts: ImageFacts) -> Stream:
    packer, parts, step = zlib.compressobj(3), [], max(BAND_PIXELS // values.shape[1], 1)
    above: Any = 0
    for top in range(0, len(values), step):
        band = np.ascontiguousarray(values[top : top + step], values.dtype.newbyteorder(">"))
        rows = band.view(np.uint8).reshape(len(band), -1)
        # PNG's filter 2: each row as its difference from the row above.
        filtered = np.full((len(rows), rows.shape[1] + 1), 2, np.uint8)
        filtered[:, 1:] = rows
        filtered[1:, 1:] -= rows[:-1]
        filtered[0, 1:] -= above
        parts.append(packer.compress(filtered.data))
        above = rows[-1]
    data = b"".join([*parts, packer.flush()])
    return _with_predictors(pdf, data, facts, values.shape[2], 8 * values.itemsize)


def _with_predictors(pdf: Pdf, data: bytes, facts: ImageFacts, colours: int, bits: int) -> Stream:
    image = _image(pdf, data, facts, Name.FlateDecode, colours, bits)
    image.DecodeParms = Dictionary(
        Predictor=_PNG_PREDICTORS, Colors=colours, BitsPerComponent=bits, Columns=facts.width
    )
    return image
