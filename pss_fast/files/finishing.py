"""Adds to a document as it is written: each page's rotation and text layer, and the metadata.

No image and no content stream of a page is changed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pikepdf
from pikepdf import Array, Dictionary, Matrix, Name, Object, Pdf, Rectangle, Stream

# By /Rotate: the matrix from a unit page as it is shown to that page as it is stored.
_UNTURNED = {
    0: Matrix(),
    90: Matrix(0, 1, -1, 0, 1, 0),
    180: Matrix(-1, 0, 0, -1, 1, 1),
    270: Matrix(0, -1, 1, 0, 0, 1),
}
# The values of a TIFF's Orientation tag, each a quarter turn clockwise after the one before.
_ORIENTATIONS = ((1, 6, 3, 8), (2, 7, 4, 5))
# PDF/A asks that XMP agrees with these entries of the document information.
_XMP_KEYS = {
    "Title": "dc:title",
    "Author": "dc:creator",
    "Subject": "dc:description",
    "Keywords": "pdf:Keywords",
    "Creator": "xmp:CreatorTool",
    "Producer": "pdf:Producer",
}
STANDARD_KEYS = tuple(_XMP_KEYS)
TEXT_FORM = "/TextLayer"


class TextLayerPage(NamedTuple):
    """A page of a scratch PDF, whose form `TEXT_FORM` holds invisible text."""

    file: Path
    position: int
    rotation: int  # by which the source's page was turned for the OCR, in degrees clockwise


@dataclass(frozen=True)
class Finish:
    """What one output file gets. Pages go by their number in the stream."""

    rotations: Mapping[int, int] = field(default_factory=dict)  # in degrees, clockwise
    text_layers: Mapping[int, TextLayerPage] = field(default_factory=dict)
    metadata: Mapping[str, str] = field(default_factory=dict)

    def apply_to_page(self, pdf: Pdf, number: int, page: Object) -> None:
        """Turns a page that has no inherited attributes, and lays its text under its print."""
        layer, rotation = self.text_layers.get(number), self.rotations.get(number)
        if not (layer or rotation):
            return
        own = page.get("/Rotate")
        own_rotation = own // 90 * 90 if isinstance(own, int) else 0
        if layer:
            _add_text_layer(pdf, page, layer, (own_rotation + layer.rotation) % 360)
        if rotation:
            page.Rotate = (own_rotation + rotation) % 360

    def apply_to_info(self, info: Object) -> None:
        for key, value in self.metadata.items():
            # A file name can have bytes that are not UTF-8.
            info[Name("/" + key)] = value.encode(errors="replace").decode()

    def apply_to_file(self, pdf: Pdf) -> None:
        """Writes the metadata to the document information and, if the file has it, to XMP."""
        self.apply_to_info(pdf.docinfo)
        standard = self.metadata.keys() & _XMP_KEYS.keys()
        if standard and "/Metadata" in pdf.Root:
            with pdf.open_metadata(set_pikepdf_as_editor=False, update_docinfo=False) as xmp:
                for key in sorted(standard):
                    value = str(pdf.docinfo["/" + key])
                    xmp[_XMP_KEYS[key]] = [value] if key == "Author" else value

    def tiff_orientation(self, number: int, stored: object) -> int | None:
        """Returns the Orientation tag that turns a frame. None if the frame stays as it is."""
        if not (rotation := self.rotations.get(number)):
            return None
        cycle = _ORIENTATIONS[stored in _ORIENTATIONS[1]]
        return cycle[((cycle.index(stored) if stored in cycle else 0) + rotation // 90) % 4]


def _add_text_layer(pdf: Pdf, page: Object, layer: TextLayerPage, rotation: int) -> None:
    with pikepdf.open(layer.file) as scratch:
        source = scratch.pages[layer.position]
        form, size = (
            pdf.copy_foreign(source.Resources.XObject[TEXT_FORM]),
            Rectangle(source.mediabox),
        )
    shown = _shown_area(page)
    matrix = (
        Matrix().scaled(1 / size.width, 1 / size.height)
        @ _UNTURNED[rotation]
        @ Matrix(shown.width, 0, 0, shown.height, shown.llx, shown.lly)
    )
    # New dictionaries, since other pages may share the present ones.
    page.Resources = Dictionary(dict(page.Resources.items()))
    forms = page.Resources.get("/XObject")
    forms = page.Resources.XObject = Dictionary(
        dict(forms.items()) if isinstance(forms, Dictionary) else {}
    )
    name = TEXT_FORM
    while name in forms:
        name += "X"
    page.Resources.XObject[name] = form
    # First, so that nothing that the page's own operators leave set can move it.
    drawing = pdf.make_stream(b"q %s cm %s Do Q\n" % (matrix.encode(), name.encode()))
    own = page.get("/Contents")
    rest = (
        list(own.as_list()) if isinstance(own, Array) else [own] if isinstance(own, Stream) else []
    )
    page.Contents = Array([drawing, *rest])


def _shown_area(page: Object) -> Rectangle:
    """Returns the part of the media box that lies in the crop box, as PDFium takes them."""
    media, crop = (_box(page.get(key)) for key in ("/MediaBox", "/CropBox"))
    media = media or Rectangle(0, 0, 612, 792)
    shown = media & (crop or media)
    return shown if shown.width > 0 and shown.height > 0 else media


def _box(value: object) -> Rectangle | None:
    try:
        box = Rectangle(value)  # type: ignore[call-overload]
    except (TypeError, ValueError):
        return None
    return box if box.width > 0 and box.height > 0 else None
