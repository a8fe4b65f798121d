"""Where a photo was taken reaches no output. PLACE marks that."""

import io
import zlib

import numpy as np
import pikepdf
import pytest
from PIL import Image

from samples import all_bytes, difference, encoded, read, saved, scanned_pdf, sheet

XMP = b'<x xmlns:e="http://ns.adobe.com/exif/1.0/" e:GPSLatitude="PLACE"/>'


def photo(format="JPEG", **options):
    (exif := Image.Exif())[274] = 6
    exif.get_ifd(0x8825)[18] = "PLACE"
    return encoded(sheet().convert("RGB"), format, exif=exif, **options)


def jpeg_2000():
    file = encoded(sheet(), "JPEG2000")
    at = file.index(b"jp2c") - 4
    return file[:at] + (8 + len(XMP)).to_bytes(4) + b"xml " + XMP + file[at:]


PHOTOS = {
    "EXIF": photo(),
    "XMP and a comment": photo(xmp=XMP, comment="PLACE"),
    "progressive": photo(progressive=True),
    "a maker's trailer": photo() + b"PLACE",
    "a preview": encoded(sheet(), "JPEG") + encoded(sheet().reduce(4), "JPEG", xmp=XMP),
    "PNG": photo("PNG"),
    "JPEG 2000": jpeg_2000(),
    "TIFF": encoded(sheet(), "TIFF", tiffinfo={700: XMP}),
    "TIFF, of type undefined": encoded(sheet(), "TIFF", tiffinfo={700: XMP}).replace(
        b"\xbc\2\1\0", b"\xbc\2\7\0"
    ),
}


@pytest.mark.parametrize("output_format", ["pdf", "tiff"])
@pytest.mark.parametrize("kind", PHOTOS)
def test_from_an_image(cut, kind, output_format):
    assert b"PLACE" in PHOTOS[kind]
    (file,) = cut(PHOTOS[kind], [[1]], format=output_format)
    assert b"PLACE" not in file.read_bytes()
    assert difference(read(file)[0].thumbnail, read(PHOTOS[kind])[0].thumbnail) < 2


@pytest.mark.usefixtures("both_ways")
@pytest.mark.parametrize("is_deflated", [False, True])
def test_from_a_photo_in_a_pdf(cut, is_deflated):
    image = (pdf := scanned_pdf(1, "jpeg")).pages[0].Resources.XObject.Scan
    filters = [pikepdf.Name.FlateDecode] * is_deflated + [pikepdf.Name.DCTDecode]
    image.write(zlib.compress(photo()) if is_deflated else photo(), filter=filters)
    image.Metadata = pdf.make_stream(XMP)
    (file,) = cut(saved(pdf), [[1]])
    assert b"PLACE" not in all_bytes(file)
    with pikepdf.open(file) as copy:
        kept = copy.pages[0].Resources.XObject.Scan.read_raw_bytes()
    assert np.array_equal(*(np.asarray(Image.open(io.BytesIO(data))) for data in (kept, photo())))


@pytest.mark.parametrize("before", [b"\r\n", encoded(sheet(), "JPEG")], ids=["bytes", "a JPEG"])
def test_from_a_photo_that_is_not_at_the_start_of_its_stream(cut, before):
    image = (pdf := scanned_pdf(1, "jpeg")).pages[0].Resources.XObject.Scan
    image.write(before + photo(), filter=pikepdf.Name.DCTDecode)
    assert b"PLACE" not in all_bytes(cut(saved(pdf), [[1]])[0])
