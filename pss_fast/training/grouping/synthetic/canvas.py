"""Sets type on an array, quickly enough for thousands of pages, and notes where each word went."""

import re
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pss_fast.pages import Pixels, Word

Align = Literal["left", "middle", "right"]
_ANCHORS = {"left": 0.0, "middle": 0.5, "right": 1.0}


class Face(NamedTuple):
    file: Path
    size: int  # pixels

    def sized(self, factor: float) -> "Face":
        return Face(self.file, max(round(self.size * factor), 7))


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.ink = np.zeros((height, width), np.uint8)
        self.words: list[Word] = []

    def write(
        self,
        text: str,
        x: float,
        y: float,
        face: Face,
        align: Align = "left",
        room: float = 1e9,
        *,
        white: bool = False,
    ) -> float:
        """Draws a line of text, and returns where it ends. What exceeds `room` is left out."""
        glyphs = [_glyph(face, char) for char in text]
        ends = np.cumsum([0, *(glyph.shape[1] for glyph in glyphs)])
        count = int(np.searchsorted(ends, room, "right")) - 1
        if count < 1:
            return x
        x -= _ANCHORS[align] * ends[count]
        self.paste(np.concatenate(glyphs[:count], axis=1), x, y, white=white)
        height, width = self.ink.shape
        top, bottom = y / height, (y + 1.2 * face.size) / height
        for word in re.finditer(r"\S+", text[:count]) if bottom < 1 else ():
            left, right = (float(x + ends[at]) / width for at in word.span())
            self.words.append(Word(word[0], left, top, right, bottom))
        return float(x + ends[count])

    def paste(self, ink: Pixels, x: float, y: float, *, white: bool = False) -> None:
        left, top = max(round(x), 0), max(round(y), 0)
        place = self.ink[top : top + ink.shape[0], left : left + ink.shape[1]]
        part = ink[: place.shape[0], : place.shape[1]]
        place[:] = np.minimum(place, 255 - part) if white else np.maximum(place, part)

    def fill(self, x: float, y: float, width: float, height: float, darkness: int = 230) -> None:
        shape = max(round(height), 1), max(round(width), 1)
        self.paste(np.full(shape, darkness, np.uint8), x, y)

    def box(self, x: float, y: float, width: float, height: float) -> None:
        for edge in (y, y + height):
            self.fill(x, edge, width, 1)
        for edge in (x, x + width):
            self.fill(edge, y, 1, height)


def text_width(text: str, face: Face) -> int:
    return sum(_glyph(face, char).shape[1] for char in text)


@cache
def _font(face: Face) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(face.file, face.size, layout_engine=ImageFont.Layout.BASIC)


@cache
def _glyph(face: Face, char: str) -> Pixels:
    font = _font(face)
    image = Image.new("L", (max(round(font.getlength(char)), 1), round(1.35 * face.size)))
    ImageDraw.Draw(image).text((0, face.size), char, 255, font, anchor="ls")
    return np.asarray(image)
