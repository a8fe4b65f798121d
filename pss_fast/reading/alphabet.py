"""The symbols that the recogniser tells apart, and the way between them and real text.

Letters that look alike in Latin, Cyrillic and Greek are one symbol. `restore_scripts` gives each
word its script back, from the letters that only one script has.
"""

# ruff: noqa: RUF001 - The letters that look alike are the subject here.

import re
import string
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

_ACCENTED = "àáâãäåæçèéêëìíîïðñòóôõöøùúûüýþÿāăąćċčďđēėęěğġģħīįķĺļľłńņňőœŕřśšşșťțūůűųŵŷźżž"
_CYRILLIC = "абвгдеёжзийклмнопрстуфхцчшщъыьэюяіїєґўђјљњћџѓќѕ"
_GREEK = "αβγδεζηθικλμνξοπρσςτυφχψωάέήίόύώϊϋΐ"
_SIGNS = "€£§°©®«»•№¿¡"


class _Script(NamedTuple):
    letters: str
    twins: str  # Its letters that look exactly like those of another script,
    symbols: str  # and the symbols that stand for them.
    near_twins: str  # Its letters that are often mistaken for those of another,
    mistakes: str  # and what is then read.


_SCRIPTS = (
    _Script(
        string.ascii_letters + _ACCENTED + _ACCENTED.upper() + "ßıİ",
        "",
        "",
        "kMTHBnurbYNRviptaynxuíáéú",
        "кмтнвпигьУИЯνιρταγηχυίάέύ",
    ),
    _Script(
        _CYRILLIC + _CYRILLIC.upper(),
        "АВЕКМНОРСТХІЇЈЅЁаеорсухіїјѕё",
        "ABEKMHOPCTXIÏJSËaeopcyxiïjsë",
        "иптькгУИЯлрфбт",
        "unmbkrYNRлρφδτ",
    ),
    _Script(
        _GREEK + "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩΆΈΉΊΌΎΏ",
        "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧΓΠΦοόκ",
        "ABEZHIKMNOPTYXГПФoóк",
        "νιίρταάγηχυύκωΛτπφ",
        "viíptaáynxuúkwЛтпф",
    ),
)
_LATIN = 0
_TO_SYMBOLS = str.maketrans(
    "".join(script.twins for script in _SCRIPTS) + "‘’‚´`“”„–—‐‑−ºªţŢµ·●▪",
    "".join(script.symbols for script in _SCRIPTS) + "'''''\"\"\"-----°ațȚμ•••",
)
_FROM_SYMBOLS = [str.maketrans(s.symbols + s.mistakes, s.twins + s.near_twins) for s in _SCRIPTS]
_SHARED = {symbol for script in _SCRIPTS for symbol in script.symbols}
# For each script, the letters that prove it.
_OWN_LETTERS = [re.compile(f"[{''.join(sorted(set(s.letters) - _SHARED))}]") for s in _SCRIPTS]
_NOT_LATIN = re.compile("[\u0370-\u04ff]")
_CYRILLIC_WORD, _DISTINCT_SMALL = re.compile("[\u0400-\u04ff]{4,}"), re.compile("[абеё]")
_ROMAN_NUMBER = re.compile(r"\W*[IVX]{2,}\W*")
# Lines to write on and rows of dots are not read.
_LEADERS = re.compile(r"_{2,}|\.{4,}|-{4,}|(?:\. ){3,}\.?|…{2,}")

_PRINTABLE = (
    " " + string.digits + string.punctuation + _SIGNS + "".join(s.letters for s in _SCRIPTS)
)
SYMBOLS = "".join(dict.fromkeys(_PRINTABLE.translate(_TO_SYMBOLS)))
_KNOWN = frozenset(SYMBOLS)


def to_symbols(text: str) -> str | None:
    """Returns what the recogniser should read in a line. None if it has a sign that is unknown.

    Words of other scripts are left out.
    """
    symbols = []
    for letter in _LEADERS.sub(" ", unicodedata.normalize("NFC", text)).translate(_TO_SYMBOLS):
        if letter in _KNOWN:
            symbols.append(letter)
        elif letter.isspace() or _is_of_another_script(letter):
            symbols.append(" ")
        elif _KNOWN.issuperset(plain := unicodedata.normalize("NFKC", letter)):  # a ligature
            symbols.append(plain)
        else:
            return None
    return " ".join("".join(symbols).split())


def _is_of_another_script(letter: str) -> bool:
    return "\u0530" <= letter < "\u1e00" or "\u2e80" <= letter < "\ud800" or letter >= "\uff00"


def restore_scripts(lines: Sequence[str]) -> list[str]:
    """Writes each word of a page in one script. If its letters fit several, its line decides."""
    page = " ".join(lines)
    if not _NOT_LATIN.search(page):
        return list(lines)
    of_page = _script_of(page, _LATIN, lead=1)
    return [_restore_line(line, _script_of(line, of_page, lead=3)) for line in lines]


def _restore_line(line: str, of_line: int) -> str:
    words = (
        word
        if _ROMAN_NUMBER.fullmatch(word)
        else word.translate(_FROM_SYMBOLS[_script_of(word, of_line, lead=2)])
        for word in re.split(r"([ /()-])", line)
    )
    return _CYRILLIC_WORD.sub(_in_one_case, "".join(words))


def _in_one_case(match: re.Match[str]) -> str:
    """Mends a word with stray capitals. Most Cyrillic letters differ from theirs only in size."""
    first, rest = match[0][0], match[0][1:]
    if rest.islower() or match[0].isupper():
        return match[0]
    if not _DISTINCT_SMALL.search(match[0]) and 2 * sum(map(str.isupper, match[0])) > len(match[0]):
        return match[0].upper()
    return first + rest.lower()


def _script_of(text: str, usual: int, lead: int) -> int:
    """Returns the script with the most letters of its own, if it leads the usual one by so many.

    A smaller lead will do if the text cannot be written in the usual script at all.
    """
    counts = [len(letters.findall(text)) for letters in _OWN_LETTERS]
    best = counts.index(max(counts))
    if counts[best] >= counts[usual] + lead:
        return best
    fits_usual = not _OWN_LETTERS[best].search(text.translate(_FROM_SYMBOLS[usual]))
    return usual if fits_usual or counts[usual] else best
