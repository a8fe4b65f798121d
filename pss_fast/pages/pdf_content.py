"""Reads what a PDF page draws, and tells whether that is just one image that fills the page."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, cast
from urllib.parse import unquote

import pikepdf
from pikepdf import Array, Dictionary, Matrix, Name, Object, Rectangle, Stream

from pss_fast.errors import PageError
from pss_fast.pages.page import Window
from pss_fast.pages.pdf_file import QPDF_ERRORS, ObjectId, PdfFile, inherited
from pss_fast.pages.pdf_streams import TooLarge, as_list, decoded
from pss_fast.pages.thumbnails import Placement

MAX_FORM_DEPTH = 32
# PDFium needs up to thirty times as much memory as a page has operators.
MAX_OPERATOR_BYTES, _LEAST_OPERATOR_BYTES = 32 << 20, 1 << 20
_TIMES_THE_FILE, _TIMES_THE_STREAM = 100, 50  # Real operators deflate to a tenth or so.
# As a share of the page: how far a scan may fall short of an edge, or be out of square.
_TOLERANCE = 0.002
_NAME = re.compile(rb"/[^\s\0/<>\[\](){}%]*")
_STRAY_HASH = re.compile(rb"#(?![0-9A-Fa-f]{2})")
_BLOCK, _MAX_NAMES = 1 << 20, 500_000
_SHOW_TEXT = {"Tj", "TJ", "'", '"'}
_PAINT = {"f", "F", "f*", "B", "B*", "b", "b*", "S", "s", "sh", "INLINE IMAGE"}
_OPERATORS = "q Q cm Do Tr gs BDC re m n W W* BI ID EI " + " ".join(_SHOW_TEXT | _PAINT)
_INVISIBLE_TEXT = 3
_LETTER = Rectangle(0, 0, 612, 792)


def resource(resources: Object | None, category: str, name: Any) -> Object | None:
    """Returns `resources[category][name]`, or None if any step is missing or malformed."""
    entries = resources.get(category) if isinstance(resources, Dictionary) else None
    is_valid = isinstance(entries, Dictionary) and isinstance(name, Name)
    return entries.get(name) if entries is not None and is_valid else None


def parse_name(token: bytes) -> Name | None:
    """Parses a name as it stands in a content stream, with #xx escapes. None if it is malformed."""
    with suppress(*QPDF_ERRORS):
        return cast(Name, Object.parse(token))
    with suppress(ValueError):  # Early PDF had no escapes. qpdf holds such a # as a zero.
        return Name(unquote(_STRAY_HASH.sub(b"#00", token).replace(b"#", b"%"), errors="strict"))
    return None


def content_streams(page: Object) -> list[Stream]:
    return [part for part in as_list(page.get("/Contents")) if isinstance(part, Stream)]


def annotations_of(page: Object) -> list[Object]:
    """Returns the page's annotations, without any malformed entries."""
    listed = page.get("/Annots")
    if not isinstance(listed, Array):
        return []
    return [annotation for annotation in listed.as_list() if isinstance(annotation, Dictionary)]


class OperatorBudget:
    """Limits the bytes of operators of one page, and raises `PageError` when they are spent.

    The limit follows the size of the file, or a few bytes that many pages share would take hours.
    """

    def __init__(self, file: PdfFile, scale: int = 1) -> None:
        self.spent, self._scale = 0, scale
        whole_file = MAX_OPERATOR_BYTES + _TIMES_THE_FILE * file.size
        self._allowance = max(whole_file // max(file.page_count, 1), _LEAST_OPERATOR_BYTES)
        self._read: set[ObjectId] = set()

    @property
    def limit(self) -> int:
        return self._scale * min(self._allowance, MAX_OPERATOR_BYTES)

    def read(self, stream: Object) -> bytes:
        if stream.objgen not in self._read and isinstance(stored := stream.get("/Length"), int):
            self._read.add(stream.objgen)
            self._allowance += _TIMES_THE_STREAM * max(stored, 0)
        try:
            content = decoded(stream, self.limit - self.spent)
        except TooLarge:
            raise self._exceeded() from None
        self.spend(len(content))
        return content

    def spend(self, size: int) -> None:
        self.spent += size
        if self.spent > self.limit:
            raise self._exceeded()

    def _exceeded(self) -> PageError:
        return PageError(
            "the page's operators, with each form as often as it is drawn, are over the limit of "
            f"{self.limit / 2**20:.3g} MiB for a file of this size"
        )


def mentioned_names(content: bytes) -> Counter[Name]:
    """Counts the names in a content stream, and also what looks like one in a string or comment."""
    tokens: Counter[bytes] = Counter()
    start = 0
    while start < len(content):  # in blocks, since a list of all would take twenty times the memory
        end = content.find(b"/", start + _BLOCK) % (len(content) + 1)
        tokens.update(_NAME.findall(content, start, end))
        start = end
        if len(tokens) > _MAX_NAMES:
            raise PageError(f"the page's content is over the limit of {_MAX_NAMES:,} names")
    names: Counter[Name] = Counter()
    for token, count in tokens.items():
        if (name := parse_name(token)) is not None:
            names[name] += count
    return names


def draws_missing_object(page: Object) -> bool:
    resources = inherited(page, "/Resources")
    return any(
        not isinstance(resource(resources, "/XObject", name), Stream)
        for instruction in pikepdf.parse_content_stream(page, "Do")
        for name in instruction.operands
    )


def visible_box(page: Object) -> Rectangle:
    media, crop = (inherited(page, key) for key in ("/MediaBox", "/CropBox"))
    box = Rectangle(media) if isinstance(media, Array) else _LETTER
    return box & Rectangle(crop) if isinstance(crop, Array) else box


@dataclass(frozen=True, slots=True)
class FullPageImage:
    placement: Placement
    has_text: bool


def find_full_page_image(page: Object) -> FullPageImage | None:
    """Returns how the page's one image lies on it, if it fills the page and nothing else shows."""
    if any(annotation.get("/Subtype") != Name.Link for annotation in annotations_of(page)):
        return None
    try:
        walk = _ContentWalker(page)
        walk.run(page, inherited(page, "/Resources"), _State(Matrix()), 0)
    except (
        _NeedsRenderer,
        ValueError,
        TypeError,
        IndexError,
    ):  # the last three: malformed operands
        return None
    return FullPageImage(walk.placement, walk.has_text) if walk.placement else None


class _NeedsRenderer(Exception):
    """The page shows more than one plain image, so PDFium must render it."""


@dataclass(frozen=True, slots=True)
class _State:
    matrix: Matrix
    text_mode: int = 0
    altered: bool = False  # by a clip, transparency or a transfer function


class _ContentWalker:
    """Follows the drawing operators. What comes before the image is hidden under it."""

    def __init__(self, page: Object) -> None:
        self.box = visible_box(page)
        self.quarter_turns = int(inherited(page, "/Rotate") or 0) // 90 % 4
        self.placement: Placement | None = None
        self.has_text = False
        self.forms_left = 256

    def run(self, content: Object, resources: Object | None, state: _State, depth: int) -> None:
        stack: list[_State] = []
        path_covers_page: bool | None = None  # None: no path yet
        for instruction in pikepdf.parse_content_stream(content, _OPERATORS):
            name = str(instruction.operator)
            operands: Any = instruction.operands
            if name in _SHOW_TEXT:
                self.has_text = True
                if self.placement and state.text_mode != _INVISIBLE_TEXT:
                    raise _NeedsRenderer
            elif name == "q":
                stack.append(state)
            elif name == "Q":
                state = stack.pop() if stack else state
            elif name == "cm":
                state = replace(state, matrix=Matrix(*map(float, operands)) @ state.matrix)
            elif name == "Tr":
                clips = int(operands[0]) > _INVISIBLE_TEXT
                state = _State(state.matrix, int(operands[0]), state.altered or clips)
            elif name == "gs":
                settings = resource(resources, "/ExtGState", operands[0])
                state = replace(state, altered=state.altered or _alters_pixels(settings))
            elif name == "re":
                x, y, width, height = map(float, operands)
                rectangle = Rectangle(x, y, x + width, y + height)
                path_covers_page = path_covers_page is None and self.covers(rectangle, state)
            elif name == "m":
                path_covers_page = False
            elif name in ("W", "W*"):
                state = replace(state, altered=state.altered or not path_covers_page)
            elif name == "Do":
                drawn = resource(resources, "/XObject", operands[0])
                self.draw(drawn, resources, state, depth)
            elif name == "BDC":
                if operands[0] == Name.OC:
                    raise _NeedsRenderer
            elif name in _PAINT and self.placement:
                raise _NeedsRenderer
            else:
                path_covers_page = None

    def draw(
        self, drawn: Object | None, resources: Object | None, state: _State, depth: int
    ) -> None:
        if not isinstance(drawn, Stream) or "/OC" in drawn:
            raise _NeedsRenderer
        if drawn.get("/Subtype") == Name.Image:
            if self.placement or state.altered:
                raise _NeedsRenderer
            self.placement = self.place(state.matrix)
            return
        self.forms_left -= 1
        if depth >= MAX_FORM_DEPTH or self.forms_left < 0:
            raise _NeedsRenderer
        if isinstance(matrix := drawn.get("/Matrix"), Array):
            state = replace(state, matrix=Matrix(matrix) @ state.matrix)
        box = drawn.get("/BBox")
        if not isinstance(box, Array) or not self.covers(Rectangle(box), state):
            state = replace(state, altered=True)
        self.run(drawn, drawn.get("/Resources", resources), state, depth + 1)

    def covers(self, rectangle: Rectangle, state: _State) -> bool:
        inner = state.matrix.inverse().transform(self.box)
        slack = _TOLERANCE * max(inner.width, inner.height)
        return (
            rectangle.llx <= inner.llx + slack
            and rectangle.lly <= inner.lly + slack
            and rectangle.urx >= inner.urx - slack
            and rectangle.ury >= inner.ury - slack
        )

    def place(self, matrix: Matrix) -> Placement:
        box, to_image = self.box, matrix.inverse()
        clockwise = [(box.llx, box.ury), (box.urx, box.ury), (box.urx, box.lly), (box.llx, box.lly)]
        # Where the shown page's top left, top right and bottom left corners lie in the image.
        corners = [to_image.transform(clockwise[k - self.quarter_turns]) for k in (0, 1, 3)]
        xs, ys = [x for x, _ in corners], [1 - y for _, y in corners]
        transpose = abs(xs[1] - xs[0]) < abs(xs[2] - xs[0])
        along_x, along_y = (2, 1) if transpose else (1, 2)
        askew = abs(ys[along_x] - ys[0]) + abs(xs[along_y] - xs[0]) > _TOLERANCE
        if askew or min(xs + ys) < -_TOLERANCE or max(xs + ys) > 1 + _TOLERANCE:
            raise _NeedsRenderer
        crop = Window(max(min(xs), 0), max(min(ys), 0), min(max(xs), 1), min(max(ys), 1))
        if crop[0] >= crop[2] or crop[1] >= crop[3]:
            raise _NeedsRenderer
        return Placement(xs[along_x] < xs[0], ys[along_y] < ys[0], transpose, crop)


def _alters_pixels(settings: Object | None) -> bool:
    if not isinstance(settings, Dictionary):
        return False
    plain = {
        "/ca": (1,),
        "/SMask": (Name("/None"),),
        "/BM": (Name.Normal, Name.Compatible),
        "/TR": (Name.Identity,),
        "/TR2": (Name.Identity, Name.Default),
    }
    return any(key in settings and settings[key] not in values for key, values in plain.items())
