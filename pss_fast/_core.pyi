from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

# The strips, the columns, the rows, those of a strip, PDF's K, and whether rows begin a byte.
_Fax: TypeAlias = tuple[list[bytes], int, int, int, int, bool]

def downscale_bits(
    packed: NDArray[np.uint8], box: tuple[int, int, int, int], width: int, height: int
) -> NDArray[np.uint8]:
    """Shrink `box` (left, top, right, bottom) of packed rows to grey. Set bits are ink."""

def shrink_fax(
    fax: _Fax, box: tuple[int, int, int, int], width: int, height: int
) -> tuple[NDArray[np.uint8], int]:
    """What `downscale_bits` gives for the decoded image, and how many of its rows are sound."""

def bits_to_g4(packed: NDArray[np.uint8], width: int) -> bytes:
    """Encode rows in which black is set as one strip of G4."""

def fax_to_g4(fax: _Fax) -> tuple[bytes, int]:
    """The image as one strip of G4, and how many of its rows are sound. The others are white."""

def join_lzw(strips: list[bytes], strip_bytes: int, image_bytes: int) -> bytes | None:
    """One LZW stream. None unless the strips decode to exactly these sizes."""

def join_packbits(strips: list[bytes], strip_bytes: int, image_bytes: int) -> bytes | None:
    """The same for PackBits, as a stream in PDF's run-length code."""

class JpegBlocks:
    """The brightness of a JPEG, as the mean and the place in the file of each 8 x 8 block."""

    @staticmethod
    def find(data: bytes) -> JpegBlocks | None:
        """None for a rarer kind of JPEG, or a damaged one."""
    def decode(
        self, factor: int, only_print: bool = False, band: tuple[float, float] = (0, 1)
    ) -> NDArray[np.uint8]:
        """Whole blocks, reduced by 1, 2, 4 or 8. `only_print` leaves those of plain paper flat.

        So are those outside `band`, a top and a bottom as shares of the height.
        """

def resample_tones(
    pixels: NDArray[np.uint8], box: tuple[float, float, float, float], width: int, height: int
) -> NDArray[np.uint8]:
    """A box of a grey or RGB picture, stretched to this size with a Hamming filter."""

def likeliest_classes(
    logits: NDArray[np.uint8], step: float
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """For each row of quantised logits, the first of its greatest, and its chance by softmax."""

def select_operators(content: bytes, wanted: list[str]) -> bytes | None:
    """A PDF content stream with only these operators, each instruction once. None if it is odd."""

def find_components(pixels: NDArray[np.uint8]) -> NDArray[np.int64]:
    """A row for each 8-connected component of pixels over 0: its box, its sum and its peak."""

def cut_chain(gaps: NDArray[np.float64], count: int) -> NDArray[np.bool_]:
    """Starts at page 1 and after the `count - 1` largest gaps; of equal gaps, the earlier."""

def switch_gaps(gaps: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """The gaps, with each that follows a likely start mirrored about their mean."""

def merge_neighbours(
    units: NDArray[np.float32], reach: int, count: int
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Average linkage over the `reach` pages on each side: starts, and each gap's last distance."""

def link_average(
    means: NDArray[np.float32],
    sizes: NDArray[np.int64],
    indexes: NDArray[np.int64],
    likenesses: NDArray[np.float32],
    floor: float,
    sure: float,
    slack: float,
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The merges that this graph proves: kept and absorbed rows, and likeness. Changes `means`."""

def start_margins(start: NDArray[np.float64], change: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each page, how much better the best labelling is with it as a start than without."""

def count_uncovered(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.uint16]:
    """For each pair of rows, the bits set in the first alone."""

def count_different(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.uint16]:
    """For each pair of rows, the bits that differ."""

def sole_contained(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.int64]:
    """For each of `first`, the one row of `second` whose set bits it all has, or -1."""

def most_different(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.int64]:
    """For each of `first`, the first row of `second` that differs from it in most bits."""

def most_alike_page(
    first: NDArray[np.uint64], second: NDArray[np.uint64], pages: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each of `first`, the one page of the rows most like it, or -1; and their XOR count."""

def vector_instructions() -> list[str]:
    """Those of this processor that matter to the kernels or to ONNX Runtime."""

LINE_ROWS: int
LETTER_ROWS: int

class Runs:
    """A black-and-white picture as the runs of ink in each row. Too many raise `ValueError`."""

    @staticmethod
    def of_fax(fax: _Fax) -> tuple[Runs, int]:
        """Decode Group 3 or 4, and say how many rows are sound."""
    @staticmethod
    def of_bits(packed: NDArray[np.uint8], width: int) -> Runs:
        """Take packed rows in which ink is set."""
    @staticmethod
    def of_grey(pixels: NDArray[np.uint8]) -> Runs:
        """Threshold a grey picture. The result has four columns for each of the picture's."""
    @staticmethod
    def of_patches(patches: list[tuple[Runs, int, int]], width: int, height: int) -> Runs:
        """Unite pictures on one page, each with its top left corner at a column and a row."""
    def __len__(self) -> int: ...
    def shrunk(self, box: tuple[int, int, int, int], width: int, height: int) -> NDArray[np.uint8]:
        """What `downscale_bits` gives for the same pixels."""
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    def inverted(self) -> Runs: ...
    def cropped(self, box: tuple[int, int, int, int]) -> Runs: ...
    def thinned(self, step: int) -> Runs:
        """Keep one row of every `step`."""
    def flipped(self, across: bool, down: bool) -> Runs: ...
    def transposed(self) -> Runs: ...
    def pixels(self) -> NDArray[np.bool_]: ...

class TextLines:
    """The lines of text in a picture whose columns are `pixel_width` rows wide."""

    def __init__(self, image: Runs, pixel_width: float) -> None: ...
    @property
    def slope(self) -> float: ...
    def geometry(self) -> NDArray[np.float32]:
        """A row for each line, with the fields of `TextLine` in text_lines.hpp."""
    def word_start_near(self, number: int, x: float, reach: float) -> float:
        """Where the letter after the line's widest gap within `reach` of `x` begins."""
    def paint(
        self, stretches: Sequence[tuple[int, float, float]], gap: int, multiple: int
    ) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """Paint parts of lines side by side, and return the column where each begins, and one more.

        A part is a line's number, and the x of its two ends. Each takes
        a multiple of `multiple` columns, of which `gap` or more are empty.
        """
