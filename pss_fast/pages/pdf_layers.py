"""Tells whether a PDF page shows nothing but images, as a scan does, and how they lie on it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pikepdf
from pikepdf import Array, Dictionary, Matrix, Name, Object, Rectangle, Stream

from pss_fast.pages.page import WHOLE, Window
from pss_fast.pages.pdf_content import MAX_FORM_DEPTH, annotations_of, resource, visible_box
from pss_fast.pages.pdf_file import inherited
from pss_fast.pages.pdf_images import StoredImage, is_stencil
from pss_fast.pages.scan import Colour, Kept, Layer, Raster, Scan, kept_pixels
from pss_fast.pages.thumbnails import Placement

# As a share of the page: how far a scan may fall short of an edge, or be out of square.
_TOLERANCE = 0.002
_MOST_DRAWN = 256  # forms and images. A copier may make a mask of each block of text.
_MOST_BYTES = 300 << 20  # of several images, which are all decoded at once
_SHOW_TEXT = {"Tj", "TJ", "'", '"'}
_PAINT = {"f", "F", "f*", "B", "B*", "b", "b*", "S", "s", "sh", "INLINE IMAGE"}
_OPERATORS = "q Q cm Do Tr gs BDC re m n W W* BI ID EI " + " ".join(_SHOW_TEXT | _PAINT)
_SET_COLOUR = {"g", "rg", "k", "cs", "sc", "scn"}
_INVISIBLE_TEXT = 3


class StoredLayer(NamedTuple):
    """A `Layer` whose images are not yet decoded."""

    image: StoredImage
    placement: Placement
    area: Window
    paint: Colour | StoredImage | None


class StoredScan(NamedTuple):
    layers: list[StoredLayer]
    has_text: bool  # which is invisible, or hidden under the images

    def open(self, kept: Kept | None) -> Scan | None:
        """Returns None if the data of an image is such that PDFium must draw the page."""
        layers, once = [], Kept(0) if kept else None
        for image, placement, area, stored_paint in self.layers:
            # The masks of a layered page are all that is asked for again.
            is_needed_again = len(self.layers) == 1 or image.is_bitonal
            raster = image.open(kept_pixels(kept if is_needed_again else once, area))
            paint: Colour | Raster | None = (
                stored_paint.open(kept_pixels(once))
                if isinstance(stored_paint, StoredImage)
                else stored_paint
            )
            if raster is None or (paint is None and stored_paint is not None):
                return None
            layers.append(Layer(raster, placement, area, paint))
        return Scan(layers)


def find_scan(page: Object, images: Sequence[Stream]) -> StoredScan | None:
    """Returns the page's layers, if nothing else shows. `images` are those that it names."""
    if not 0 < len(images) <= _MOST_DRAWN:
        return None
    if any(annotation.get("/Subtype") != Name.Link for annotation in annotations_of(page)):
        return None
    try:
        walk = _ContentWalker(page, follows_colour=any(map(is_stencil, images)))
        walk.run(page, inherited(page, "/Resources"), _State(Matrix()), 0)
        if walk.shows_more or not walk.drawn:
            return None
        layers, sizes = [], list[int]()
        for drawn in walk.drawn:
            layers.append(layer := _stored_layer(*drawn))
            parts = layer.image, layer.paint
            sizes += (part.most_bytes for part in parts if isinstance(part, StoredImage))
            if len(sizes) > 1 and sum(sizes) > _MOST_BYTES:
                return None
    except (_NeedsRenderer, ValueError, TypeError, IndexError):  # the last three: bad operands
        return None
    return StoredScan(layers, walk.has_text)


class _NeedsRenderer(Exception):
    """The page shows more than plain images, so PDFium must render it."""


class _State(NamedTuple):
    matrix: Matrix
    text_mode: int = 0
    altered: bool = False  # by a clip, transparency or a transfer function
    colour: Colour | None = (0, 0, 0)  # None: it is not in grey or RGB


def _stored_layer(
    stream: Stream, placement: Placement, area: Window, colour: Colour | None
) -> StoredLayer:
    image, soft_mask = StoredImage.of(stream), stream.get("/SMask")
    mask = stream.get("/Mask") if soft_mask is None else soft_mask
    paint: Colour | StoredImage | None = None
    if mask is not None:
        if not isinstance(mask, Stream) or is_stencil(mask) != (soft_mask is None):
            raise _NeedsRenderer
        if not image.is_plain or is_stencil(stream):
            raise _NeedsRenderer
        paint, image = image, StoredImage.of(mask)
        if soft_mask is not None:  # White is opaque there.
            image = replace(image, inverted=not image.inverted)
    elif is_stencil(stream) and (paint := colour) is None:
        raise _NeedsRenderer
    if not image.is_plain or (paint is not None and not image.is_bitonal):
        raise _NeedsRenderer
    return StoredLayer(image, placement, area, paint)


class _ContentWalker:
    """Follows the drawing operators. An opaque image that fills the page hides all before it."""

    def __init__(self, page: Object, *, follows_colour: bool) -> None:
        self.box = visible_box(page)
        self.quarter_turns = int(inherited(page, "/Rotate") or 0) // 90 % 4
        self.operators = " ".join([_OPERATORS, *(_SET_COLOUR if follows_colour else ())])
        self.drawn: list[tuple[Stream, Placement, Window, Colour | None]] = []
        self.has_text = self.shows_more = False
        self.draws_left = _MOST_DRAWN

    def run(self, content: Object, resources: Object | None, state: _State, depth: int) -> None:
        stack: list[_State] = []
        path_covers_page: bool | None = None  # None: no path yet
        for instruction in pikepdf.parse_content_stream(content, self.operators):
            name = str(instruction.operator)
            operands: Any = instruction.operands
            if name in _SHOW_TEXT:
                self.has_text = True
                if state.text_mode != _INVISIBLE_TEXT:
                    self.paint()
            elif name == "q":
                stack.append(state)
            elif name == "Q":
                state = stack.pop() if stack else state
            elif name == "cm":
                state = state._replace(matrix=Matrix(*map(float, operands)) @ state.matrix)
            elif name == "Tr":
                clips = int(operands[0]) > _INVISIBLE_TEXT
                state = state._replace(text_mode=int(operands[0]), altered=state.altered or clips)
            elif name == "gs":
                settings = resource(resources, "/ExtGState", operands[0])
                state = state._replace(altered=state.altered or _alters_pixels(settings))
            elif name in _SET_COLOUR:
                state = state._replace(colour=_colour(operands) if name in ("g", "rg") else None)
            elif name == "re":
                x, y, width, height = map(float, operands)
                rectangle = Rectangle(x, y, x + width, y + height)
                path_covers_page = path_covers_page is None and self.covers(rectangle, state)
            elif name == "m":
                path_covers_page = False
            elif name in ("W", "W*"):
                state = state._replace(altered=state.altered or not path_covers_page)
            elif name == "Do":
                drawn = resource(resources, "/XObject", operands[0])
                self.draw(drawn, resources, state, depth)
            elif name == "BDC":
                if operands[0] == Name.OC:
                    raise _NeedsRenderer
            else:
                path_covers_page = None
                if name in _PAINT:
                    self.paint()

    def paint(self) -> None:
        """Notes something visible that is no image."""
        if self.drawn:
            raise _NeedsRenderer
        self.shows_more = True

    def draw(
        self, drawn: Object | None, resources: Object | None, state: _State, depth: int
    ) -> None:
        self.draws_left -= 1
        if not isinstance(drawn, Stream) or "/OC" in drawn or self.draws_left < 0:
            raise _NeedsRenderer
        if drawn.get("/Subtype") == Name.Image:
            if state.altered:
                raise _NeedsRenderer
            placement, area = self.place(state.matrix)
            if area == WHOLE and not (is_stencil(drawn) or "/Mask" in drawn or "/SMask" in drawn):
                self.drawn, self.shows_more = [], False
            self.drawn.append((drawn, placement, area, state.colour))
            return
        if depth >= MAX_FORM_DEPTH:
            raise _NeedsRenderer
        if isinstance(matrix := drawn.get("/Matrix"), Array):
            state = state._replace(matrix=Matrix(matrix) @ state.matrix)
        box = drawn.get("/BBox")
        if not isinstance(box, Array) or not self.covers(Rectangle(box), state):
            state = state._replace(altered=True)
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

    def place(self, matrix: Matrix) -> tuple[Placement, Window]:
        """Returns how an image is shown, and the area of the page that it fills."""
        box, to_image = self.box, matrix.inverse()
        clockwise = [(box.llx, box.ury), (box.urx, box.ury), (box.urx, box.lly), (box.llx, box.lly)]
        # Where the shown page's top left, top right and bottom left corners lie in the image.
        corners = [to_image.transform(clockwise[k - self.quarter_turns]) for k in (0, 1, 3)]
        xs, ys = [x for x, _ in corners], [1 - y for _, y in corners]
        transpose = abs(xs[1] - xs[0]) < abs(xs[2] - xs[0])
        along_x, along_y = (2, 1) if transpose else (1, 2)
        if abs(ys[along_x] - ys[0]) + abs(xs[along_y] - xs[0]) > _TOLERANCE:  # askew
            raise _NeedsRenderer
        crop = Window(max(min(xs), 0), max(min(ys), 0), min(max(xs), 1), min(max(ys), 1))
        if crop[0] >= crop[2] or crop[1] >= crop[3]:
            raise _NeedsRenderer
        across, down = _covered(xs[0], xs[along_x]), _covered(ys[0], ys[along_y])
        (left, right), (top, bottom) = (down, across) if transpose else (across, down)
        placement = Placement(xs[along_x] < xs[0], ys[along_y] < ys[0], transpose, crop)
        return placement, Window(left, top, right, bottom)


def _covered(start: float, end: float) -> tuple[float, float]:
    """Returns the stretch of a page's side that an image covers, given where its ends lie in it."""
    first, last = sorted((edge - start) / (end - start) for edge in (0, 1))
    return first if first > _TOLERANCE else 0.0, last if last < 1 - _TOLERANCE else 1.0


def _colour(operands: Any) -> Colour:
    levels = [255 * min(max(float(value), 0), 1) for value in operands]
    red, green, blue = levels * 3 if len(levels) == 1 else levels
    return red, green, blue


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
