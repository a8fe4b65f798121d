"""Turns a page's text into hashed tokens, which a model weighs, and sketches, which it compares.

Stored models depend on every detail here. A change needs a new name in their card.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from pss_fast.splitting.page_text import PageText

NAME = "tokens-1"
BUCKETS, MAX_TOKENS = 1 << 16, 256
SKETCHES, SKETCH_SIZE = 3, 128  # the opening, the ending, and all longer words

_OPENING_LINES, _ENDING_LINES = 12, 7
_WORDS_PER_LINE, _STEM = 9, 7
# Scripts without spaces are read in pairs of characters.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|\w+")
_DIGIT = re.compile(r"\d")
_REPEATS = re.compile(r"(.)(?=\1)")
_REPEATED_WORDS = re.compile(r"(\S+ )\1+")


class _Kinds(dict[int, str]):
    """A table for `str.translate` that gives each character's class."""

    def __missing__(self, code: int) -> str:
        c = chr(code)
        self[code] = "A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c
        return self[code]


_KINDS = _Kinds()


class TextTokens(NamedTuple):
    tokens: NDArray[np.int32]  # MAX_TOKENS of them, filled up with 0
    sketches: NDArray[np.float32]  # unit rows, whose product is the share of common words


NO_TOKENS = TextTokens(
    np.zeros(MAX_TOKENS, np.int32), np.zeros((SKETCHES, SKETCH_SIZE), np.float32)
)


def tokenise(text: PageText | None) -> TextTokens:
    if text is None:
        return NO_TOKENS
    lines = [line.text for line in text.lines]
    opening = [_words(line) for line in lines[:_OPENING_LINES]]
    ending = [_words(line) for line in lines[-_ENDING_LINES:]]

    tokens = [f"lines {len(lines).bit_length()}"]
    for end, outer in (("top", text.lines[:5]), ("foot", text.lines[:-5:-1])):
        for row, (top, line) in enumerate(outer):
            shape = _shape(line)
            tokens += (f"{end} {shape}", f"{end}{row} at {top * 12:.0f}")
            tokens.append(f"{end}{row} {shape[:2]} {shape[-1:]} {len(line).bit_length()}")
    tokens += (f"title {word}" for words in opening[:3] for word in words)
    tokens += (f"opens {' '.join(words[:2])}" for words in opening)
    tokens += (f"top {word}" for words in opening for word in words)
    tokens += (f"foot {word}" for words in ending for word in words)
    tokens += (f"line {line.partition(' ')[0][:_STEM]}" for line in lines if not line[0].islower())
    hashes = [1 + _hash(token) % (BUCKETS - 1) for token in dict.fromkeys(tokens)][:MAX_TOKENS]

    parts = ({word for words in part for word in words} for part in (opening[:8], ending[-5:]))
    sketches = [*map(_sketch, parts), _sketch(text.words | text.codes)]
    return TextTokens(
        np.array(hashes + [0] * (MAX_TOKENS - len(hashes)), np.int32), np.stack(sketches)
    )


def _words(line: str) -> list[str]:
    return [word[:_STEM] for word in _WORD.findall(_DIGIT.sub("0", line.lower()))[:_WORDS_PER_LINE]]


def _shape(line: str) -> str:
    """Returns a line's pattern of character classes: `Ref. No 12/2020` is `Aa. Aa 0/0`."""
    kinds = _REPEATS.sub("", line[:60].translate(_KINDS))
    return _REPEATED_WORDS.sub(r"\1", kinds + " ")[:-1][:14]


def _hash(token: str) -> int:
    return crc32(token.encode(errors="replace"))


def _sketch(words: Iterable[str]) -> NDArray[np.float32]:
    # Two cells for each word, so that one collision does not pass for a common word.
    hashes = np.array([_hash(word) for word in words], np.uint32).view(np.uint16)
    signs = np.where(hashes >> 15, 1.0, -1.0)
    sketch = np.bincount(hashes % SKETCH_SIZE, signs, SKETCH_SIZE)
    return (sketch / (np.linalg.norm(sketch) or 1)).astype(np.float32)
