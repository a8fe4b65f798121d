"""One page while it is indexed. It is decoded once, and read no further than it is asked."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count

from pss_fast._core import Runs
from pss_fast.pages import PageRef, TextLine
from pss_fast.pages.barcode_parts import find_code_parts
from pss_fast.pages.barcodes import Barcode, read_barcodes
from pss_fast.pages.bitmap import Bitmap, read_bitmap
from pss_fast.pages.magnify import read_at_dpi, width_by_height
from pss_fast.pages.page import TextLayer
from pss_fast.pages.pdf import PdfPage
from pss_fast.reading.lines import PageLines
from pss_fast.reading.orientation import Orientation, find_orientation
from pss_fast.reading.recogniser import Recogniser
from pss_fast.splitting.indexing.phrases import PagePhrases
from pss_fast.splitting.marks import BARCODE_DPI
from pss_fast.splitting.model import PageEncoder
from pss_fast.splitting.text_layers import is_whole, says_more

_LEAST_DPI = 200
# How else a page is read where a value is unsure: whether its strokes are thickened, which joins
# the dots of a receipt's print, and how much its letters are widened.
_VARIANTS = ((True, 1.3), (False, 1.3), (True, 1.0))


class IndexedPage:
    """A page's way up, its text and its barcodes. Each is found when it is first asked for."""

    def __init__(self, ref: PageRef, recogniser: Recogniser, encoder: PageEncoder) -> None:
        self._ref, self._recogniser, self._encoder = ref.keeping(_LEAST_DPI), recogniser, encoder
        self._readings: list[PagePhrases] = []
        self._unread = self._read()

    @cached_property
    def quarter_turns(self) -> int | None:
        """The turns that `np.rot90` needs to set the page upright; None if nothing shows them."""
        if self._has_whole_layer:
            return self._layer.quarter_turns
        if self._orientation.is_sure:
            return self._orientation.quarter_turns
        # Handwriting, drawings and other scripts. The encoder says 0 unless it is sure.
        return self._encoder.encode([self._ref.read(self._encoder.size).thumbnail])[0].turns or None

    def readings(self) -> Iterator[PagePhrases]:
        """Yields the page's text: from its text layer if that is of use, then from the reader."""
        for position in count():
            if position == len(self._readings):
                if (reading := next(self._unread, None)) is None:
                    return
                self._readings.append(reading)
            yield self._readings[position]

    @cached_property
    def barcodes(self) -> list[Barcode]:
        """The page's barcodes, from its top down."""
        parts = find_code_parts(self._ref)
        turns = (self.quarter_turns or 0) if len(parts) > 1 else 0
        parts.sort(key=lambda part: (part.top, -part.right, -part.bottom, part.left)[turns])
        pictures = (read_at_dpi(self._ref, BARCODE_DPI, part) for part in parts)
        return [code for picture in pictures for code in read_barcodes(picture)]

    def _read(self) -> Iterator[PagePhrases]:
        if self._has_whole_layer:
            yield self._layer_phrases
        first = PagePhrases.of_lines(self._orientation.lines, self._recogniser)
        # A short layer is either all the text of a digital page, or a stamp on a scan.
        is_short = bool(self._layer.words) and not self._has_whole_layer
        if is_short and not says_more(_as_lines(first), than=_as_lines(self._layer_phrases)):
            yield self._layer_phrases
        yield first
        upright = self._bitmap.turned(self._orientation.quarter_turns)
        for is_thickened, stretch in _VARIANTS:
            runs, pixel_width = _thickened(upright) if is_thickened else upright
            lines = PageLines(Bitmap(runs, pixel_width * stretch))
            yield PagePhrases.of_lines(lines, self._recogniser)

    @cached_property
    def _layer(self) -> TextLayer:
        return self._ref.read_words() if isinstance(self._ref, PdfPage) else TextLayer()

    @cached_property
    def _layer_phrases(self) -> PagePhrases:
        turns, ratio = self._layer.quarter_turns or 0, width_by_height(self._ref)
        words = [word.turned(turns) for word in self._layer.words]
        return PagePhrases.of_words(words, 1 / ratio if turns % 2 else ratio)

    @cached_property
    def _has_whole_layer(self) -> bool:
        return self._layer.quarter_turns is not None and is_whole(_as_lines(self._layer_phrases))

    @cached_property
    def _bitmap(self) -> Bitmap:
        return read_bitmap(self._ref, _LEAST_DPI)

    @cached_property
    def _orientation(self) -> Orientation:
        return find_orientation(self._bitmap, self._recogniser)


def _as_lines(page: PagePhrases) -> list[TextLine]:
    return [TextLine(phrase.baseline, phrase.text) for phrase in page]


def _thickened(bitmap: Bitmap) -> Bitmap:
    runs, pixel_width = bitmap
    across = max(round(1 / pixel_width), 1)
    copies = [(runs, x, y) for x in (0, across) for y in (0, 1)]
    return Bitmap(Runs.of_patches(copies, runs.width + across, runs.height + 1), pixel_width)
