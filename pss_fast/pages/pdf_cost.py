"""Estimates what drawing a PDF page would take, so that a small file cannot inflate without end.

PDFium sets no limit of its own. Every name in a content stream counts as used, which can only
overstate the cost, and needs no parsing.
"""

from collections.abc import Iterator
from typing import NamedTuple

from pikepdf import Array, Dictionary, Name, Object, Stream

from pss_fast.errors import PageError
from pss_fast.pages.limits import check_pixel_count
from pss_fast.pages.pdf_content import (
    MAX_FORM_DEPTH,
    OperatorBudget,
    annotations_of,
    content_streams,
    mentioned_names,
    resource,
)
from pss_fast.pages.pdf_file import QPDF_ERRORS, ObjectId, PdfFile, inherited
from pss_fast.pages.pdf_streams import TooLarge, decode_partly, decoded_size, filters_of, worst_size
from pss_fast.runtime.process import memory_limit, over_memory_limit

_BYTES_PER_FORM = 256  # what each drawing of a form costs, however empty it is
_MAX_DATA_BYTES = 256 << 20
_DRAWN = "/XObject", "/Pattern"
_OTHERS = "/Font", "/ColorSpace", "/ExtGState", "/Shading"
# These lead away from what is drawn, or to long lists of numbers.
_NOT_FOLLOWED = frozenset({
    "/Parent", "/P", "/Metadata", "/PieceInfo", "/OC", "/AF", "/Alternates", "/Resources",
    "/Widths", "/W", "/W2", "/Differences", "/FontBBox", "/BBox", "/Matrix", "/Decode",
})  # fmt: skip


class _Content(NamedTuple):
    size: int
    forms: list[tuple[Stream, Object | None, int]]  # each with its resources, and how often


class PageCost:
    """Counts a page's operators and lists its images.

    It raises `PageError` if the page is over a limit, and one of qpdf's errors if it is damaged.
    """

    def __init__(self, file: PdfFile, page: Object) -> None:
        self.operators = OperatorBudget(file)  # with a form counted each time that it is drawn
        self.images: list[Stream] = []
        self._page = page
        self._contents: dict[ObjectId, _Content] = {}
        self._image_ids: set[ObjectId] = set()
        self._seen: set[ObjectId] = set()
        self._used: list[tuple[Object, Object | None]] = []  # fonts and so on, with the resources
        self._draw(page, inherited(page, "/Resources"), ())

    def check_for_pdfium(self, *, text_only: bool = False) -> None:
        """Refuses the page if PDFium would need too much memory to draw it.

        This counts annotations, fonts, colour profiles, and the images with their masks.
        """
        for annotation in annotations_of(self._page):
            if "/AP" in annotation:
                self._used.append((annotation.AP, None))
        if not text_only:
            self._used += ((image, None) for image in self.images)
        pixel_bytes, data = 0, []
        try:
            for stream in self._streams():
                if "/Width" in stream:
                    pixel_bytes += _pixel_bytes(stream)
                    # Only the last filter of an image is decoded row by row.
                    if (
                        len(filters := filters_of(stream)) > 1
                        and worst_size(stream) > _MAX_DATA_BYTES
                    ):
                        decode_partly(stream, len(filters) - 1, _MAX_DATA_BYTES)
                else:
                    data.append(stream)
            left = _MAX_DATA_BYTES
            for stream in data if sum(map(worst_size, data)) > left else ():
                left -= decoded_size(stream, left)
        except TooLarge:
            limit = f"the limit of {_MAX_DATA_BYTES >> 20} MiB"
            raise PageError(
                f"the page's fonts and other data inflate to over {limit}", code="limit"
            ) from None
        except QPDF_ERRORS:
            pass  # PDFium does without a damaged font.
        if pixel_bytes > memory_limit():
            raise PageError(over_memory_limit("decoding the page's images and masks"), code="limit")

    def _draw(self, owner: Object, resources: Object | None, path: tuple[ObjectId, ...]) -> None:
        if len(path) > MAX_FORM_DEPTH:
            raise PageError(
                f"the page nests forms deeper than the limit of {MAX_FORM_DEPTH}", code="limit"
            )
        if (content := self._contents.get(key := owner.objgen)) is None:
            content = self._contents[key] = self._read(owner, resources)
        else:
            self.operators.spend(content.size)
        self.operators.spend(_BYTES_PER_FORM)
        for form, inner, count in content.forms:
            if (form_id := form.objgen) != key and form_id not in path:  # as PDFium ends a loop
                before = self.operators.spent
                self._draw(form, inner, (*path, key))
                self.operators.spend((count - 1) * (self.operators.spent - before))

    def _read(self, owner: Object, resources: Object | None) -> _Content:
        streams = [owner] if isinstance(owner, Stream) else content_streams(owner)
        content = b"\n".join(map(self.operators.read, streams))
        forms = []
        categories = [
            c for c in (*_DRAWN, *_OTHERS) if isinstance(resources, Dictionary) and c in resources
        ]
        for name, count in mentioned_names(content).items() if categories else ():
            for category in categories:
                if (entry := resource(resources, category, name)) is None:
                    continue
                if category not in _DRAWN or not isinstance(entry, Stream):
                    self._used.append((entry, resources))
                elif entry.get("/Subtype") != Name.Image:
                    # A pattern is parsed once, however many shapes it fills.
                    times = count if category == "/XObject" else 1
                    forms.append((entry, entry.get("/Resources", resources), times))
                elif entry.objgen not in self._image_ids:
                    self._image_ids.add(entry.objgen)
                    self.images.append(entry)
        return _Content(len(content), forms)

    def _streams(self) -> Iterator[Stream]:
        """Yields each stream that the used resources lead to, once.

        Forms among them are counted as drawn.
        """
        while self._used:
            value, resources = self._used.pop()
            if value.is_indirect:
                if value.objgen in self._seen:
                    continue
                self._seen.add(value.objgen)
            if isinstance(value, Stream) and "/BBox" in value:
                known = len(self.images)
                self._draw(value, value.get("/Resources", resources), ())
                self._used += ((image, None) for image in self.images[known:])
                continue
            if isinstance(value, Stream):
                yield value
            if isinstance(value, Array):
                inner = list(value.as_list())
            elif isinstance(value, Dictionary | Stream):
                inner = [value[key] for key in value.keys() - _NOT_FOLLOWED]
            else:
                continue
            self._used += (
                (v, resources) for v in inner if isinstance(v, Array | Dictionary | Stream)
            )


def _pixel_bytes(image: Stream) -> int:
    width, height = (
        side if isinstance(side := image.get(key), int) else 0 for key in ("/Width", "/Height")
    )
    check_pixel_count(width, height)
    space = image.get("/ColorSpace")
    channels = 1 if space is None or space == Name.DeviceGray else 3
    if "/JPXDecode" in filters_of(image):  # Its decoder holds every sample in four bytes.
        return width * height * channels * 5
    is_bitonal = image.get("/BitsPerComponent", 1) == 1
    return width * height * channels // (2 if is_bitonal else 1)
