"""Small PDFs that ask for gigabytes, or for hours."""

import zlib
from functools import cache

import imagecodecs
import pikepdf
from pikepdf import Array, Dictionary, Name

from samples import saved


@cache
def zeros(megabytes, byte=b" "):
    """Deflated. A flushed block can be repeated."""
    packer = zlib.compressobj(9)
    head = packer.compress(byte * (1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    return head + head[2:] * (megabytes - 1) + b"\3\0" + bytes(4)


def _bomb(pdf, megabytes=2000, **entries):
    return pdf.make_stream(zeros(megabytes), Filter=Name.FlateDecode, **entries)


def _form(pdf, content, **resources):
    return pdf.make_stream(
        content, Subtype=Name.Form, BBox=[0, 0, 9, 9], Resources=Dictionary(**resources)
    )


def _image(pdf, side, **entries):
    data, space = zeros(max(side * side >> 20, 1)), entries.pop("ColorSpace", Name.DeviceGray)
    entries |= {"Width": side, "Height": side, "BitsPerComponent": 8, "Filter": Name.FlateDecode}
    return pdf.make_stream(data, Subtype=Name.Image, ColorSpace=space, **entries)


def _draw(pdf, page, drawn):
    page.Resources = Dictionary(XObject=Dictionary(X=drawn))
    page.Contents = pdf.make_stream(b"600 0 0 700 0 0 cm /X Do")


def _doubling(pdf):
    form = _form(pdf, b"0 0 1 1 re f")
    for _ in range(28):
        form = _form(pdf, b"/X Do /X Do", XObject=Dictionary(X=form))
    return form


def many_streams(pdf, page):
    page.Contents = Array([_bomb(pdf, 20)] * 200)
    page.Resources = Dictionary(XObject=Dictionary(X=_form(pdf, b"")))


def two_filters(pdf, page):
    page.Contents = pdf.make_stream(zlib.compress(zeros(4000)), Filter=[Name.FlateDecode] * 2)


def lzw_and_runs(pdf, page):
    data = imagecodecs.lzw_encode(b"\x81 " * (20 << 20))
    page.Contents = pdf.make_stream(data, Filter=[Name.LZWDecode, Name.RunLengthDecode])


def doubling_forms(pdf, page):
    _draw(pdf, page, _doubling(pdf))


def forms_in_a_loop(pdf, page):
    forms = [_form(pdf, b" ".join(b"/X%d Do" % n for n in range(12))) for _ in range(12)]
    for form in forms:
        form.Resources.XObject = Dictionary({f"/X{n}": other for n, other in enumerate(forms)})
    _draw(pdf, page, forms[0])


def annotation(pdf, page):
    looks = Dictionary(N=_doubling(pdf))
    page.Annots = [Dictionary(Subtype=Name.Stamp, Rect=[0, 0, 99, 99], AP=looks)]


def font(pdf, page):
    descriptor = Dictionary(FontName=Name.F, Flags=4, FontFile2=_bomb(pdf))
    entries = Dictionary(Type=Name.Font, Subtype=Name.TrueType, FontDescriptor=descriptor)
    page.Resources = Dictionary(Font=Dictionary(F=pdf.make_indirect(entries)))
    page.Contents = pdf.make_stream(b"BT /F 9 Tf (a) Tj ET")


def mask(pdf, page):
    _draw(pdf, page, _image(pdf, 8, SMask=_image(pdf, 34_000)))


def profile(pdf, page):
    _draw(pdf, page, _image(pdf, 8, ColorSpace=[Name.ICCBased, _bomb(pdf, N=1)]))


def metadata(pdf, page):
    _draw(pdf, page, _image(pdf, 8))
    pdf.Root.Metadata = _bomb(pdf)


def shared_by_many_pages(pdf, page):
    page.Contents = pdf.make_stream(zlib.compress(b"q Q " * 2_000_000), Filter=Name.FlateDecode)
    for _ in range(39):
        pdf.add_blank_page().Contents = page.Contents


def slow_drawing(pdf, page):
    """Within every limit that can be checked beforehand."""
    _draw(pdf, page, _image(pdf, 3000, SMask=_image(pdf, 2000)))
    page.Contents.write(
        zlib.compress(b"600 9 9 700 0 0 cm " + b"/X Do " * 99_000), filter=Name.FlateDecode
    )


KINDS = (
    many_streams, two_filters, lzw_and_runs, doubling_forms, forms_in_a_loop, annotation, font,
    mask, profile,
)  # fmt: skip


def inflating(kind):
    pdf = pikepdf.new()
    kind(pdf, pdf.add_blank_page().obj)
    if "/Metadata" not in pdf.Root:
        return saved(pdf, compress_streams=False)
    # qpdf would inflate it to store it as plain text.
    pdf.Root.Metadatb = pdf.Root.Metadata
    del pdf.Root.Metadata
    return saved(pdf, compress_streams=False).replace(b"/Metadatb", b"/Metadata")
