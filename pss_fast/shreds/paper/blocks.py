"""Classifies each block as one of the paper's five types, and packs them as line codes."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.shreds.codes import Codes, packed
from pss_fast.shreds.paper.lines import Blocks

_SPECK = 3  # pixels
_GAP = 0.06  # of a character's size: the least blank paper between two
_SPARSE = 0.15  # the paper's least share of blank lines


class BlockType(IntEnum):
    BLANK = 1
    WHOLE = 2  # part of one character, from edge to edge
    PARTED = 3  # the end of one character and the start of the next
    STARTS = 4  # blank on the left
    ENDS = 5  # blank on the right


class LineCodes(NamedTuple):
    """The block types and their bit codes, with a row for each strip."""

    types: NDArray[np.uint8]
    characters: Codes  # a bit for each line that is not blank
    blanks: Codes
    is_sparse: NDArray[np.bool_]

    @classmethod
    def of(cls, types: NDArray[np.uint8]) -> "LineCodes":
        blank = types == BlockType.BLANK
        is_sparse = blank.mean(1) >= _SPARSE
        return cls(types, packed(~blank), packed(blank), is_sparse)


def margins(blocks: Blocks) -> NDArray[np.float64]:
    """Measures the blank paper left and right of each line's ink, in characters.

    A blank line gives NaN.
    """
    ink, (_, em, width) = blocks.ink, blocks.ink.shape
    first, last = ink.argmax(2), width - 1 - ink[..., ::-1].argmax(2)
    sides = np.where(ink.any(2), [first - blocks.left, blocks.right - last], width).min(2)
    return np.where(ink.sum((1, 2)) > _SPECK, sides / em, np.nan)


def block_types(blocks: Blocks) -> NDArray[np.uint8]:
    """Returns the `BlockType` of each line of a strip."""
    left, right = margins(blocks)
    starts, ends, columns = left > 0, right > 0, blocks.ink.max(1)
    # A mark that touches neither edge takes the type that is commoner in its strip.
    starts &= ~ends | (starts.sum() >= ends.sum())
    span = columns.shape[1] - columns.argmax(1) - columns[:, ::-1].argmax(1)
    is_parted = span - columns.sum(1) >= _GAP * blocks.ink.shape[1]
    kinds = BlockType.BLANK, BlockType.STARTS, BlockType.ENDS, BlockType.PARTED
    tests = np.isnan(left), starts, ends, is_parted
    return np.select(tests, kinds, BlockType.WHOLE).astype(np.uint8)
