"""Turns a page's words into hashed terms, which say what is written and where."""

import math
import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pss_fast.pages import Word

# About what OCR reads of a page, so that a text layer and a scan of it give the same terms.
MOST_CHARACTERS = 1700
_LONGEST_WORD, _STEM, _GRAM = 30, 6, 4
_COLUMNS, _ROWS = 8, 5  # in one width of the content box
# The head of a page is the same on every copy. Further down, most of the words are filled in.
_HEAD_DEPTH, _WEIGHT_BELOW = 0.4, 0.3
_SENDER_WORDS, _SENDER_DECAY = 40, 15  # in words, from the top
_NOT_ALPHANUMERIC, _DIGIT, _LETTERS = map(re.compile, (r"[\W_]", r"\d", r"[^\W\d_]+"))


class Bag(NamedTuple):
    """A weighted bag of terms."""

    hashes: NDArray[np.uint32]
    weights: NDArray[np.float32]


class Terms(NamedTuple):
    """The terms of one page, for each of the text features."""

    spelling: Bag  # character 4-grams, most of which survive a misread word
    layout: Bag  # words in their places, with every digit made 0
    genre: NDArray[np.uint32]  # words, their shapes and their order, for the learnt type vector
    vocabulary: NDArray[np.uint32]  # whole words, to look up what they mean
    head: Bag  # character 4-grams of the topmost words, without digits


def extract_terms(words: Sequence[Word]) -> Terms:
    """Extracts the terms of words whose boxes are relative to the content box."""
    spelling: dict[str, float] = {}
    layout: dict[str, float] = {}
    genre, vocabulary = set[str](), set[str]()
    before, before_shape, end = "", "", math.inf
    for word in _from_the_top(words):
        text = unicodedata.normalize("NFKC", word.text[:_LONGEST_WORD])
        bare = _NOT_ALPHANUMERIC.sub("", text.casefold())
        stem, shape = _DIGIT.sub("0", bare[: _STEM + 2]), _word_shape(text)
        weight = _WEIGHT_BELOW + (1 - _WEIGHT_BELOW) * math.exp(-max(word.top, 0) / _HEAD_DEPTH)
        vocabulary.update(_LETTERS.findall(text.casefold()))
        if bare:
            _add_grams(spelling, bare, weight)
            for column, share in _nearest_cells(word.left * _COLUMNS):
                _keep_greater(layout, f"{stem[:_STEM]} {column}", weight * share)
                for row, part in _nearest_cells(word.top * _ROWS):
                    _keep_greater(layout, f"{stem[:_STEM]} {column} {row}", weight * share * part)
        if not -0.02 < word.left - end < 0.04:  # it begins a line, a column or a cell
            before = before_shape = "|"
        zone, side = min(int(word.top * 3), 2), int(word.left * 3)
        genre |= {
            stem,
            f"{before} {stem}",
            f"{stem}@{zone}",
            f"{before_shape}~{shape}@{zone}{side}",
        }
        if before == "|":
            mark = text[-1] if text.endswith((":", ",")) else ""
            genre.add(f"|{stem}{mark}@{zone}")
        before, before_shape, end = stem, shape, word.right
    genre_terms, known_words = (np.unique(hashed(list(terms))) for terms in (genre, vocabulary))
    return Terms(_bag(spelling), _bag(layout), genre_terms, known_words, _head_terms(words))


def _head_terms(words: Sequence[Word]) -> Bag:
    """Extracts the terms of the letterhead. Digits are dropped, as they differ on every copy."""
    terms: dict[str, float] = {}
    texts = (word.text[:_LONGEST_WORD] for word in sorted(words, key=lambda word: word.top))
    letters = (
        "".join(_LETTERS.findall(unicodedata.normalize("NFKC", t).casefold())) for t in texts
    )
    for rank, text in enumerate(islice((t for t in letters if len(t) > 1), _SENDER_WORDS)):
        _add_grams(terms, text, math.exp(-rank / _SENDER_DECAY))
    return _bag(terms)


def _add_grams(terms: dict[str, float], text: str, weight: float) -> None:
    marked = f"<{text}>"
    for at in range(max(len(marked) - _GRAM + 1, 1)):
        _keep_greater(terms, marked[at : at + _GRAM], weight)


def _from_the_top(words: Sequence[Word]) -> Iterator[Word]:
    """Yields the topmost words, up to the limit of characters, in their own order."""
    tops = np.array([word.top for word in words])
    order = tops.argsort(kind="stable")
    lengths = np.array([min(len(word.text), _LONGEST_WORD) + 1 for word in words])[order]
    return (words[at] for at in np.sort(order[lengths.cumsum() <= MOST_CHARACTERS]))


def _word_shape(text: str) -> str:
    """Returns the classes of a word's characters: `Aa:` for `Invoice:`, `0.0` for `12.50`."""
    kinds = (
        "0" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in text
    )
    return re.sub(r"(.)\1+", r"\1", "".join(kinds))[:5]


def _nearest_cells(place: float) -> tuple[tuple[int, float], ...]:
    """Shares a position between two grid cells, so that a small shift makes a small change."""
    first = math.floor(place)
    return (first, math.sqrt(first + 1 - place)), (first + 1, math.sqrt(place - first))


def _keep_greater(terms: dict[str, float], term: str, weight: float) -> None:
    if weight > terms.get(term, 0):
        terms[term] = weight


def _bag(terms: dict[str, float]) -> Bag:
    return Bag(hashed(list(terms)), np.array(list(terms.values()), np.float32))


def hashed(terms: list[str]) -> NDArray[np.uint32]:
    """Returns a 32-bit hash of each term."""
    sums = np.array([zlib.crc32(term.encode(errors="replace")) for term in terms], np.uint32)
    # A CRC is linear, and terms that differ in one character would collide in step.
    mixed = (sums ^ (sums >> 15)) * np.uint32(0x85EBCA6B)
    return np.asarray(mixed ^ (mixed >> 13))
