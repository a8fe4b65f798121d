"""Invents the words of synthetic lines: common and rare words, numbers, dates and references."""

# ruff: noqa: RUF001 - Several alphabets are meant.

import re
import string
from functools import cache
from itertools import accumulate
from random import Random

import wordfreq

from pss_fast.reading.alphabet import to_symbols

_VOCABULARY = 30_000
# Under 1, so that rare words and their letters come more often than in real text.
_FREQUENCY_POWER = 0.72
# Letters that wordfreq folds away, or whose languages it lacks, by the letter that they replace.
_RARE_LETTERS = {
    "a": "åäãâāæàá", "c": "ċçćč", "d": "đðď", "e": "ëêēėěè", "g": "ġģğ", "h": "ħ", "i": "ïîīįì",
    "k": "ķ", "l": "ĺļľł", "n": "ņňñń", "o": "õôőøœò", "r": "ŕř", "s": "ßšśș", "t": "þťț",
    "u": "ûůűųùū", "w": "ŵ", "y": "ŷÿý", "z": "żźž", "у": "ў", "г": "ґѓ", "к": "ќ", "е": "ёєэ",
    "л": "љ", "н": "њ", "ч": "ћђџ", "ι": "ϊΐ", "υ": "ϋ",
}  # fmt: skip
_UNACCENTED_CAPITALS = str.maketrans("ΆΈΉΊΌΎΏ", "ΑΕΗΙΟΥΩ")
# 9 is a digit, 1 a small number, A a capital and a a small letter.
_FORMS = [
    *["1", "1", "1", "9", "99", "999", "9999", "99999", "999999", "99999999", "9999999999", "2099"],
    *["1999", "1.", "1)", "(1)", "1.1", "1.1.1", "1/1", "1/1", "-1-", "- 1 -", "[1]", "a)", "(a)"],
    *["99.99.2099", "1/1/2099", "99/99/99", "2099-99-99", "99-99-2099", "1:99", "99:99:99", "A."],
    *["9,99", "99.99", "9,999.99", "9.999,99", "999,99", "$999.99", "€ 99,99", "99,99 €", "£99.99"],
    *["1%", "9.9%", "-99.99", "§ 1", "№ 999", "N° 99", "#99999", "99°", "(999) 999-9999", "A9"],
    *["+99 999 9999999", "AA-99999", "AAA9999", "9999/AA/99", "A99-999/9", "AA99 9999 9999", "AAA"],
    *["9999 AA", "A9A 9AA", "9A9A9999", "AA", "AAAA", "II", "III", "IV", "VI", "XI", "(ii)", "iv."],
]  # fmt: skip
_ADDRESSES = ["www.{0}.{1}", "{0}@{2}.{1}", "https://{0}.{1}/{2}", "{0}_{2}.pdf", "{0}.{2}@{3}.{1}"]
_SIGNS = [*"-–—•|/&:*+=<>©®@~^\\{}[]!;", "•", "-", "|", "..........", "________"]
_BRACKETS = ["()", "()", "()", '""', "“”", "«»", "''", "[]", "¿?", "¡!", "<>"]
_PAGE_OF = {
    "en": "Page {} of {}", "de": "Seite {} von {}", "nl": "Pagina {} van {}",
    "fr": "Page {} sur {}",
    "es": "Página {} de {}", "it": "Pag. {} di {}", "pl": "Strona {} z {}", "ru": "Стр. {} из {}",
    "el": "Σελίδα {} από {}", "zh": "第 {} 页 共 {} 页",
}  # fmt: skip


@cache
def _vocabulary(language: str) -> tuple[list[str], list[float]]:
    frequencies = wordfreq.get_frequency_dict(language, "small")
    words = [
        word
        for word in list(frequencies)[:_VOCABULARY]
        if to_symbols(word) is not None and not re.search(r"\d", word)
    ]
    weights = accumulate(frequencies[word] ** _FREQUENCY_POWER for word in words)
    return [re.sub("σ$", "ς", word) for word in words], list(weights)


def invent_words(language: str, random: Random) -> list[str]:
    """Returns the words of one line."""
    if random.random() < 0.015:
        page = random.randint(1, 14)
        return _PAGE_OF.get(language, "{} / {}").format(page, page + random.randint(0, 9)).split()
    words, weights = _vocabulary(language)
    count = random.choice([1, 1, 2, 2, 3, 3, 4, 5, 6, 7])
    case, numbers = random.random(), random.choice([0.03, 0.03, 0.15, 0.6])
    line = []
    for word in random.choices(words, cum_weights=weights, k=count):
        kind = random.random()
        if kind < numbers:
            line += _fill(random.choice(_FORMS), random).split()
        elif kind > 0.975:
            line.append(random.choice(_SIGNS))
        elif kind > 0.965:
            line.append(_address(random))
        else:
            word = _with_rare_letter(word, random) if random.random() < 0.05 else word
            if case < 0.17:
                word = word.replace("i", "İ" if language == "tr" else "I").upper()
                word = word.translate(_UNACCENTED_CAPITALS)
            elif case < 0.35 or random.random() < (0.12 if line else 0.5):
                word = word.capitalize()
            line.append(_punctuated(word, random))
    return line


def _fill(form: str, random: Random) -> str:
    choices = {"9": string.digits, "A": string.ascii_uppercase, "a": string.ascii_lowercase}
    form = re.sub("(?<![29])1(?!999)", lambda _: "9" * random.choice([1, 1, 2]), form)
    return "".join(random.choice(choices.get(letter, letter)) for letter in form)


def _address(random: Random) -> str:
    words = [word for word in random.choices(_vocabulary("en")[0], k=6) if word.isalpha()] * 3
    form = random.choice(_ADDRESSES)
    return form.format(words[0], random.choice(["com", "org", "de", "nl", "gov"]), *words[1:])


def _with_rare_letter(word: str, random: Random) -> str:
    place = random.randrange(len(word))
    letter = random.choice(_RARE_LETTERS.get(word[place], word[place]))
    return word[:place] + letter + word[place + 1 :]


def _punctuated(word: str, random: Random) -> str:
    if to_symbols(word) == "":  # another script
        return word
    if random.random() < 0.03:
        word = word.join(random.choice(_BRACKETS))
    if random.random() < 0.18:
        word += random.choice(",,,,,.....:::;-?!*/")
    return word
