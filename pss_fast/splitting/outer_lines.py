"""Reads the first and the last lines of a page whose text layer is missing or of no use."""

import re
from collections.abc import Sequence

from pss_fast.errors import ModelError
from pss_fast.pages import PageRef, TextLine
from pss_fast.pages.bitmap import read_bitmap
from pss_fast.reading.lines import PageLines
from pss_fast.reading.order import rows_of
from pss_fast.reading.pipeline import read_text
from pss_fast.reading.recogniser import Recogniser

_LEAST_DPI = 150
_FIRST_ROWS, _LAST_ROWS = 10, 6
# A row with fewer letters, such as a page number or a blot, is read but not counted.
_LETTERS_OF_A_ROW, _MOST_ROWS = 4, 40
# A smaller text layer may cover only a stamp, or the fields that were typed into a scanned form.
_LINES_OF_A_PAGE, _CHARACTERS_OF_A_PAGE = 8, 300
# A number, a word in a usual pattern of capitals and with a vowel, or a word of another script.
_SOUND_WORD = re.compile(
    r"(?<!\S)[(\"']?(?:\d[\d.,/:-]*|(?=\S*[aeiouyAEIOUY])(?:[A-Z]?[a-z\xdf-\u017f'-]+|[A-Z\xc0-\u017f'-]+)"
    r"|\S*[\u0370-\u1fff\u3040-\ud7ff]\S*)[)\"'.,:;!?]*(?!\S)"
)
_LEAST_SOUND_SHARE = 0.4
_SAMPLE = 600  # characters


def better_than_layer(
    ref: PageRef, layer: Sequence[TextLine], quarter_turns: int, recogniser: Recogniser
) -> list[TextLine] | None:
    """Returns the lines that the reader finds, or None if the text layer says as much."""
    text = " ".join(line.text for line in layer)
    is_sound = _is_sound(text)
    if is_sound and len(layer) >= _LINES_OF_A_PAGE and len(text) >= _CHARACTERS_OF_A_PAGE:
        return None
    try:
        lines = read_outer_lines(ref, quarter_turns, recogniser)
    except ModelError:
        raise
    except Exception:  # Its thumbnail has been decoded, so the page is scored by its look.
        return None
    enough = 1.5 * len(text) if is_sound else 0
    return lines if sum(len(line.text) for line in lines) > enough else None


def read_outer_lines(ref: PageRef, quarter_turns: int, recogniser: Recogniser) -> list[TextLine]:
    """Reads the head and the foot. Lines side by side are joined, as in a PDF's text layer."""
    found = PageLines(read_bitmap(ref, _LEAST_DPI).turned(quarter_turns))
    rows, letters = rows_of(found, range(len(found))), found.letters.tolist()
    head = _first_rows(rows, letters, _FIRST_ROWS)
    outer = head + _first_rows(rows[len(head) :][::-1], letters, _LAST_ROWS)[::-1]
    numbers, readings = read_text(found, [number for row in outer for number in row], recogniser)
    texts = {number: reading.symbols for number, reading in zip(numbers, readings, strict=True)}
    middle = found.slope * found.width / 2
    return [
        TextLine(
            float(found.baseline[read[0]] + middle) / found.height,
            " ".join(word for number in read for word in texts[number].split()),
        )
        for row in outer
        if (read := [number for number in row if number in texts])
    ]


def _first_rows(rows: list[list[int]], letters: list[float], count: int) -> list[list[int]]:
    for end, row in enumerate(rows[:_MOST_ROWS], 1):
        count -= max(letters[number] for number in row) >= _LETTERS_OF_A_ROW
        if not count:
            return rows[:end]
    return rows[:_MOST_ROWS]


def _is_sound(text: str) -> bool:
    """Whether a text layer holds words, and not the output of a broken font or of bad OCR."""
    sample = text[max(len(text) - _SAMPLE, 0) // 2 :][:_SAMPLE]
    sound = sum(map(len, _SOUND_WORD.findall(sample)))
    return sound >= _LEAST_SOUND_SHARE * (len(sample) - sample.count(" "))
