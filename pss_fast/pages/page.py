"""The types of what is read from a page, whatever file it came from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]


class Size(NamedTuple):
    width: int
    height: int


class Window(NamedTuple):
    """A part of a page, in shares of its width and height."""

    left: float
    top: float
    right: float
    bottom: float


WHOLE = Window(0.0, 0.0, 1.0, 1.0)


class TextLine(NamedTuple):
    top: float  # 0 at the top of the page and 1 at its foot, as the text itself is oriented
    text: str


class Word(NamedTuple):
    """A word with its box, in shares of the page as a viewer shows it."""

    text: str
    left: float
    top: float
    right: float
    bottom: float

    def turned(self, quarter_turns: int) -> "Word":
        """Returns the word as it lies on the page after `np.rot90` by that many quarter turns."""
        text, left, top, right, bottom = self
        for _ in range(quarter_turns % 4):
            left, top, right, bottom = top, 1 - right, bottom, 1 - left
        return Word(text, left, top, right, bottom)


class TextLayer(NamedTuple):
    words: tuple[Word, ...] = ()
    quarter_turns: int | None = None  # that `np.rot90` needs to set them upright; None if mixed


@dataclass(frozen=True, slots=True)
class Page:
    """A decoded page: its thumbnail and its text layer, or the reason why it is unreadable."""

    # As a viewer shows the page, stretched to the size asked for. It is grey unless colour was
    # asked for and the page is stored in colour; then a third axis holds red, green and blue.
    thumbnail: Pixels
    lines: tuple[TextLine, ...] = ()
    error: str | None = None

    @classmethod
    def unreadable(cls, error: str, size: Size) -> "Page":
        return cls(np.full((size.height, size.width), 255, np.uint8), error=error)
