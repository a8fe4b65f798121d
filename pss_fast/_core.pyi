import numpy as np
from numpy.typing import NDArray

def downscale_bits(
    packed: NDArray[np.uint8], box: tuple[int, int, int, int], width: int, height: int
) -> NDArray[np.uint8]:
    """Shrink `box` (left, top, right, bottom) of packed rows to grey. Set bits are ink."""

def decode_g4(
    data: bytes, width: int, height: int, byte_aligned: bool = False
) -> tuple[NDArray[np.uint8], int]:
    """Return packed rows with black as set bits, and how many of them are sound."""

def shrink_g4(
    strips: list[bytes],
    columns: int,
    rows: int,
    strip_rows: int,
    byte_aligned: bool,
    box: tuple[int, int, int, int],
    width: int,
    height: int,
) -> tuple[NDArray[np.uint8], int]:
    """What `decode_g4` and then `downscale_bits` give, and how many rows are sound."""

def jpeg_block_means(data: bytes) -> NDArray[np.uint8] | None:
    """The JPEG in grey at an eighth of its size. None for a rarer kind, or a damaged one."""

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
    def of_g4(
        strips: list[bytes], columns: int, rows: int, strip_rows: int, byte_aligned: bool
    ) -> tuple[Runs, int]:
        """Decode G4 data, and say how many rows are sound."""
    @staticmethod
    def of_bits(packed: NDArray[np.uint8], width: int) -> Runs:
        """Take packed rows in which ink is set."""
    @staticmethod
    def of_grey(pixels: NDArray[np.uint8]) -> Runs:
        """Threshold a grey picture. The result has four columns for each of the picture's."""
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...
    def inverted(self) -> Runs: ...
    def cropped(self, box: tuple[int, int, int, int]) -> Runs: ...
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
    def paint(
        self, numbers: list[int], gap: int, multiple: int
    ) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """Paint these lines side by side, and return the column at which each begins, and one more.

        Each line takes a multiple of `multiple` columns, of which `gap` or more are empty.
        """
