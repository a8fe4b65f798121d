"""Corrects the reader's usual mistakes in the words that a pattern spells out.

The reader has no dictionary, so in some type "Invoice" reads as "lnvoice". A pattern's own words
say what is to be expected.
"""

import re
from functools import lru_cache

from pss_fast.splitting.indexing.dates import plain
from pss_fast.splitting.indexing.phrases import PagePhrases, Phrase

# What else a letter is read as.
_LOOK_ALIKES = {
    **dict.fromkeys("iIl", "[iIl1|!]"),
    **dict.fromkeys("oO", "[oO0]"),
    **{letter: f"(?i:{letter})" for letter in "cksuvwxzCKSUVWXZ"},
    "m": "(?:m|rn|nn|n)",
    "n": "[nm]",
    "ß": "[ßB]",
}
_SHORT_WORD, _LONG_WORD = 3, 8  # letters
_NOT_LITERAL = re.compile(r"\\.|\[[^\]]*\]|\(\?P?<\w+>|\(\?[a-zA-Z]+[:)]")
_WORD = re.compile(r"[^\W\d_]{2,}")
# In bold print, the dot of an abbreviation such as "No." is often read as a comma.
_COMMA_FOR_DOT = re.compile(r"(?<=[^\W\d_]),")


def with_words_of(pattern: re.Pattern[str], page: PagePhrases) -> PagePhrases:
    """Returns the page with each near miss of one of the pattern's words corrected."""
    for word, near_miss in _near_misses(pattern):
        page = _replaced(page, near_miss, word)
    return page


def with_dots_for_commas(page: PagePhrases) -> PagePhrases:
    return _replaced(page, _COMMA_FOR_DOT, ".")


@lru_cache(maxsize=256)
def _near_misses(pattern: re.Pattern[str]) -> list[tuple[str, re.Pattern[str]]]:
    words = dict.fromkeys(_WORD.findall(_NOT_LITERAL.sub(" ", pattern.pattern)))
    # A word that the pattern takes as it stands is no miss.
    is_wrong, flags = f"(?!{'|'.join(words)})", pattern.flags & re.IGNORECASE
    return [(word, re.compile(is_wrong + _near(word), flags)) for word in words]


def _near(word: str) -> str:
    """Returns a pattern for what a word may be read as. A long one may also fall apart."""
    letters = (" ?" if len(word) >= _LONG_WORD else "").join(map(_alike, word))
    return rf"\b{letters}\b" if len(word) <= _SHORT_WORD else letters


def _alike(letter: str) -> str:
    return _LOOK_ALIKES.get(letter) or (
        letter if letter.isascii() else f"(?i:{letter}|{plain(letter)})"
    )


def _replaced(page: PagePhrases, wrong: re.Pattern[str], right: str) -> PagePhrases:
    if not wrong.search(page.text):
        return page
    return PagePhrases([_replaced_in(phrase, wrong, right) for phrase in page])


def _replaced_in(phrase: Phrase, wrong: re.Pattern[str], right: str) -> Phrase:
    text, xs, chances = phrase.text, list(phrase.xs), list(phrase.chances)
    for match in reversed(list(wrong.finditer(text))):
        start, end = match.span()
        xs[start:end] = [xs[start + at * (end - start) // len(right)] for at in range(len(right))]
        chances[start:end] = [1.0] * len(right)
        text = text[:start] + right + text[end:]
    return Phrase(text, xs, chances, phrase.baseline, phrase.size)
