"""Copies the metadata of a PDF and of its images, without what is private."""

from contextlib import suppress

from pikepdf import Array, Dictionary, Name, Object, Pdf, Stream

from pss_fast.files.private_metadata import clean_jpeg, clean_jpeg_2000, clean_xmp
from pss_fast.pages.limits import MAX_XMP_BYTES
from pss_fast.pages.pdf_file import QPDF_ERRORS
from pss_fast.pages.pdf_streams import TooLarge, decode_partly, decoded, filters_of

_MAX_IMAGE_BYTES = 256 << 20
_CLEANERS = {"/DCTDecode": clean_jpeg, "/DCT": clean_jpeg, "/JPXDecode": clean_jpeg_2000}


def xmp_packet(metadata: Object | None) -> bytes | None:
    """Returns the cleaned XMP packet.

    None if it is damaged or over the limit, which is no reason to lose the pages.
    """
    with suppress(*QPDF_ERRORS, TooLarge):
        if isinstance(metadata, Stream):
            return clean_xmp(decoded(metadata, MAX_XMP_BYTES))
    return None


def copy_xmp(metadata: Object | None, target: Pdf) -> Stream | None:
    if (packet := xmp_packet(metadata)) is None:
        return None
    return target.make_stream(packet, Type=Name.Metadata, Subtype=Name.XML)


def clean_data(stream: Object) -> bytes:
    """Returns a stream's raw data, without the EXIF data of a photo.

    A phone's scanning app embeds photos whole.
    """
    data, filters = stream.read_raw_bytes(), filters_of(stream)
    return _CLEANERS[filters[0]](data) if filters and filters[0] in _CLEANERS else data


def clean_image(copy: Object, original: Object) -> None:
    """Removes private metadata from a copied image, in the cases that `clean_data` leaves.

    Those are a stream that is its own copy, and one with several filters.
    """
    filters = filters_of(original)
    if not filters or filters[-1] not in _CLEANERS or (len(filters) == 1 and copy is not original):
        return
    with suppress(*QPDF_ERRORS, TooLarge):  # Then no viewer gets at that data either.
        data = decode_partly(original, len(filters) - 1, _MAX_IMAGE_BYTES)
        if len(cleaned := _CLEANERS[filters[-1]](data)) < len(data):
            settings = copy.get("/DecodeParms")
            copy.write(cleaned, filter=Name(filters[-1]))
            if isinstance(settings, Array) and len(settings) == len(filters):
                settings = settings[-1]
            if isinstance(settings, Dictionary):
                copy.DecodeParms = settings
