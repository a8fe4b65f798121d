"""Makes a PDF image object of an image page: as stored where PDF can hold that, else lossless."""

import io
import struct
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pikepdf import Dictionary, Name, Pdf, Stream, String
from PIL import Image
from PIL import TiffImagePlugin as Tiff

from pss_fast import _core
from pss_fast.files.images.samples import decode_samples, encode_g4
from pss_fast.files.private_metadata import clean_jpeg, clean_jpeg_2000
from pss_fast.pages import png, tiff
from pss_fast.pages.bitonal import K_OF_G4
from pss_fast.pages.image_facts import ImageFacts
from pss_fast.pages.images import ImagePage
from pss_fast.pages.limits import check_pixel_count
from pss_fast.pages.strips import DEFLATE, LZW, PACKBITS, decompress
from pss_fast.pages.thumbnails import BAND_PIXELS

_SPACES = {1: Name.DeviceGray, 3: Name.DeviceRGB, 4: Name.DeviceCMYK}
_PROFILE_SPACES = {1: b"GRAY", 3: b"RGB ", 4: b"CMYK"}
_START, _END = b"\xff\xd8", b"\xff\xd9"  # JPEG's markers
_BASELINE_FRAME, _RESTART_INTERVAL, _SCAN = 0xC0, 0xDD, 0xDA
_TIFF_PREDICTOR, _PNG_PREDICTORS = 2, 15


def stored_image(pdf: Pdf, page: ImagePage, facts: ImageFacts) -> Stream | None:
    """Makes an image object of the page's own compressed data. None if PDF lacks its codec."""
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
                pdf, clean_jpeg_2000(file.read()), facts, Name.JPXDecode, len(image.mode), 8
            )
    return None


def encoded_image(pdf: Pdf, page: ImagePage, facts: ImageFacts) -> Stream:
    """Decodes the page, and makes a losslessly compressed image object of it."""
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


def _from_fax_strips(
    pdf: Pdf, strips: list[bytes], tags: tiff.Tags, facts: ImageFacts, has_sound_lengths: bool
) -> Stream | None:
    """Copies G4 as it is coded. Viewers differ over Group 3, so its runs are written as G4."""
    fax, inverted = tiff.fax_of(strips, tags), tags.get(Tiff.PHOTOMETRIC_INTERPRETATION) == 1
    if fax.k == K_OF_G4 and fax.strip_rows == fax.height and has_sound_lengths:
        return _from_g4(pdf, strips[0], facts, inverted=inverted)
    check_pixel_count(fax.width, fax.height)
    data, sound_rows = _core.fax_to_g4(fax)
    if fax.needs_library(sound_rows):
        return None
    fax.check(sound_rows, 0.05)  # A partly damaged page is still worth more than a placeholder.
    return _from_g4(pdf, data, facts, inverted=inverted)


def _from_lossless_strips(
    pdf: Pdf, strips: list[bytes], tags: tiff.Tags, facts: ImageFacts, colours: int, bits: int
) -> Stream | None:
    """Joins the strips as they are compressed. None if PDF cannot hold them so."""
    compression, rows = tiff.compression_of(tags), tiff.strip_rows(tags)
    row_bytes, predictor = -(-facts.width * colours * bits // 8), tags.get(Tiff.PREDICTOR, 1)
    sizes = rows * row_bytes, facts.height * row_bytes
    data, codec = None, Name.FlateDecode
    if compression == LZW:
        data, codec = _core.join_lzw(strips, *sizes), Name.LZWDecode
    elif compression == PACKBITS and predictor == 1:
        data, codec = _core.join_packbits(strips, *sizes), Name.RunLengthDecode
    elif compression == DEFLATE and rows == facts.height:
        data = strips[0]
    white_is_zero = tags[Tiff.PHOTOMETRIC_INTERPRETATION] == 0
    if data is None:
        if (
            bits > 1
            or (packed := decompress(strips, compression, row_bytes, facts.height, rows)) is None
        ):
            return None
        black = packed if white_is_zero else ~packed
        return _from_g4(pdf, _core.bits_to_g4(black, facts.width), facts)
    image = _image(pdf, data, facts, codec, colours, bits)
    if white_is_zero:
        image.Decode = [1, 0]
    if predictor == _TIFF_PREDICTOR:
        image.DecodeParms = Dictionary(Predictor=predictor, Colors=colours, Columns=facts.width)
    return image


def _has_plain_bytes(tags: tiff.Tags) -> bool:
    """Whether the frame is compressed strips of grey or RGB, with one byte for each sample."""
    layout = tags.get(Tiff.PHOTOMETRIC_INTERPRETATION), tags.get(Tiff.BITSPERSAMPLE)
    return (
        layout in ((0, (8,)), (1, (8,)), (2, (8, 8, 8)))
        and tags.get(Tiff.SAMPLESPERPIXEL, 1) == len(layout[1])
        and tiff.compression_of(tags) in (LZW, PACKBITS, DEFLATE)
        and tags.get(Tiff.PREDICTOR, 1) in (1, _TIFF_PREDICTOR)
        and tags.get(Tiff.PLANAR_CONFIGURATION, 1) == tags.get(Tiff.FILLORDER, 1) == 1
        and set(tags.get(Tiff.SAMPLEFORMAT, (1,))) == {1}
        and Tiff.STRIPOFFSETS in tags
        and Tiff.TILEWIDTH not in tags
    )


def _from_tiff(pdf: Pdf, page: ImagePage, tags: tiff.Tags, facts: ImageFacts) -> Stream | None:
    photometric = tags.get(Tiff.PHOTOMETRIC_INTERPRETATION, 0)
    has_sound_lengths = page.frame is not None and page.frame.lengths is None
    with page.open_file() as file:
        is_bitonal = tiff.is_plain_bitonal(tags)
        if is_bitonal and tiff.compression_of(tags) in tiff.FAX:
            strips = tiff.read_strips(file, tags)
            return _from_fax_strips(pdf, strips, tags, facts, has_sound_lengths)
        if has_sound_lengths and (is_bitonal or _has_plain_bytes(tags)):
            check_pixel_count(facts.width, facts.height)
            layout = 3 if photometric == 2 else 1, 1 if is_bitonal else 8
            return _from_lossless_strips(pdf, tiff.read_strips(file, tags), tags, facts, *layout)
        is_jpeg = tags.get(Tiff.COMPRESSION) == tiff.JPEG and Tiff.STRIPOFFSETS in tags
        colours = {1: 1, 2: 3, 6: 3}.get(photometric)
        if not is_jpeg or colours != tags.get(Tiff.SAMPLESPERPIXEL, 1):
            return None
        if colours == 3 and tags.get(Tiff.PLANAR_CONFIGURATION) == 2:
            return None
        # Each strip may have metadata of its own, and only strips with equal headers are joined.
        strips = list(map(clean_jpeg, tiff.read_blocks(file, tags)))
    data = _join_jpeg_strips(
        tags.get(Tiff.JPEGTABLES, b""), strips, tiff.strip_rows(tags), facts.height
    )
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
    image = _image(pdf, clean_jpeg(data), facts, Name.DCTDecode, len(header.mode), 8)
    if header.mode == "CMYK" and "adobe" in header.info:
        image.Decode = [1, 0] * 4  # Adobe's programs store CMYK inverted
    return image


def _from_png(pdf: Pdf, data: bytes, facts: ImageFacts) -> Stream | None:
    chunks = png.chunks_of(data)
    bits, colour_type, _, _, interlaced = chunks[b"IHDR"][8:13]
    if interlaced or colour_type not in (0, 2, 3) or b"tRNS" in chunks:
        return None
    colours = 3 if colour_type == 2 else 1
    image = _with_predictors(pdf, chunks[b"IDAT"], facts, colours, bits)
    if colour_type == 3:
        palette = chunks[b"PLTE"]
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


def _join_jpeg_strips(
    tables: bytes, strips: list[bytes], strip_rows: int, height: int
) -> bytes | None:
    """Joins the JPEG strips of a TIFF page into one JPEG, without decoding them.

    Each strip begins its coding afresh, exactly as a JPEG does after a restart marker. None if the
    strips are not coded alike, or have restart markers of their own.
    """
    tables = tables.removeprefix(_START).removesuffix(_END)
    parts = [_split_jpeg_strip(strip, height) for strip in strips]
    if parts[0] is None or len(strips) != -(-height // strip_rows):
        return None
    header, scan_header, frame, _ = parts[0]
    if len(parts) == 1:
        return _START + tables + strips[0][2:]
    if any(part is None or part[:2] != (header, scan_header) for part in parts):
        return None

    width, sampling = struct.unpack_from(">H", frame, 7)[0], frame[11::3]
    single = len(sampling) == 1
    block_width = 8 if single else 8 * max(factors >> 4 for factors in sampling)
    block_height = 8 if single else 8 * max(factors & 15 for factors in sampling)
    interval = -(-width // block_width) * (strip_rows // block_height)
    if strip_rows % block_height or interval > 0xFFFF or b"\xff\xdd\0\4" in tables + header:
        return None
    joined = [_START, tables, header, struct.pack(">BBHH", 0xFF, _RESTART_INTERVAL, 4, interval)]
    joined.append(scan_header)
    for index, part in enumerate(parts):
        assert part is not None
        joined += [part[3], bytes([0xFF, 0xD0 + index % 8])]
    return b"".join([*joined[:-1], _END])


def _split_jpeg_strip(strip: bytes, height: int) -> tuple[bytes, bytes, bytes, bytes] | None:
    """Splits a strip into the segments before its scan, the scan's header, the frame and the data.

    The frame gets the whole page's `height`. None unless it is a baseline JPEG with one scan.
    """
    header, frame, position = b"", b"", 2
    while height <= 0xFFFF and position + 4 <= len(strip) and strip[position] == 0xFF:
        marker, length = struct.unpack_from(">BH", strip, position + 1)
        segment = strip[position : position + 2 + length]
        position += len(segment)
        if marker == _BASELINE_FRAME:
            segment = frame = segment[:5] + struct.pack(">H", height) + segment[7:]
        elif marker == _SCAN:
            data, end, _ = strip[position:].rpartition(_END)
            has_all_components = len(frame) > 11 and segment[4:5] == frame[9:10]
            return (header, segment, frame, data) if end and has_all_components else None
        header += segment
    return None
