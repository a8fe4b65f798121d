"""Judges whether a page's text layer is good enough to spare the reader."""

import re
from collections.abc import Sequence

from pss_fast.pages import TextLine

# A smaller text layer may cover only a stamp, or the fields that were typed into a scanned form.
_LINES_OF_A_PAGE, _CHARACTERS_OF_A_PAGE = 8, 300
# A number, amount or code; a word with a vowel and a usual pattern of capitals; another script.
# It stays a string, since a scan without a text layer need not wait for it to be compiled.
_SOUND_WORD = (
    r"(?<!\S)[(\"']?(?:[-+$€£¥#]{0,2}\d[\d.,/:%€-]*|[A-Z]{1,5}[-/]?\d\d[\dA-Z./-]*"
    r"|(?=\S*[aeiouyAEIOUY])(?:[A-Z]?[a-z\xdf-\u017f'-]+|[A-Z\xc0-\u017f'-]+)"
    r"|\S*[\u0370-\u1fff\u3040-\ud7ff]\S*)[)\"'.,:;!?]*(?!\S)"
)
_LEAST_SOUND_SHARE = 0.4
_SAMPLE = 600  # characters


def is_whole(layer: Sequence[TextLine]) -> bool:
    """Whether a text layer is sound, and long enough to be that of the whole page."""
    text = " ".join(line.text for line in layer)
    return len(layer) >= _LINES_OF_A_PAGE and len(text) >= _CHARACTERS_OF_A_PAGE and _is_sound(text)


def says_more(lines: Sequence[TextLine], than: Sequence[TextLine]) -> bool:
    """Whether the reader's lines should take the place of a text layer."""
    text = " ".join(line.text for line in than)
    enough = 1.5 * len(text) if text and _is_sound(text) else 0
    return sum(len(line.text) for line in lines) > enough


def _is_sound(text: str) -> bool:
    """Whether a text layer holds words, and not the output of a broken font or of bad OCR."""
    sample = text[max(len(text) - _SAMPLE, 0) // 2 :][:_SAMPLE]
    sound = sum(map(len, re.findall(_SOUND_WORD, sample)))
    return sound >= _LEAST_SOUND_SHARE * (len(sample) - sample.count(" "))
