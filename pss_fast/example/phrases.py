"""Makes filler text for generated mail. It reads like business language and means nothing."""

import tomllib
from pathlib import Path
from random import Random

_WORDS = tomllib.loads(Path(__file__).with_name("languages.toml").read_text("utf-8"))
LANGUAGES = tuple(_WORDS)

_TRADES = "Freight Insurance Supplies Engineering Utilities Housing Bank Laboratories Printing"
_PLACES = "Harbour Mill Station Market Bridge Orchard Canal Quarry Meadow Castle"


class Phrases:
    def __init__(self, language: str, random: Random) -> None:
        self._words: dict[str, str] = _WORDS[language]
        self._random = random

    def all(self, kind: str) -> list[str]:
        return self._words[kind].split("|")

    def one(self, kind: str) -> str:
        return self._random.choice(self.all(kind))

    def sentence(self) -> str:
        def clause() -> str:
            parts = ("subjects", "verbs", "objects", "tails")[: self._random.choice((3, 4, 4))]
            return " ".join(map(self.one, parts))

        clauses = [clause() for _ in range(self._random.choice((1, 1, 2)))]
        return _capital(self.one("joints").join(clauses)) + "."

    def paragraph(self) -> str:
        return " ".join(self.sentence() for _ in range(self._random.randint(1, 7)))

    def topic(self) -> str:
        return _capital(self.one("objects").split(" ", 1)[1])

    def organisation(self) -> str:
        prefix = self._random.choice(("Example", "Sample", "Specimen"))
        return f"{prefix} {self._random.choice(_TRADES.split())} {self.one('company')}"

    def mailbox(self) -> str:
        return f"{self._random.choice(_TRADES.lower().split())}@example.org"

    def address(self) -> list[str]:
        name, number = self._random.choice(_PLACES.split()), self._random.randint(1, 240)
        street = self.one("street").format(name=name, number=number)
        return [street, f"Exampleton {self._random.randint(10000, 99999)}"]

    def date(self) -> str:
        day, year = self._random.randint(1, 28), self._random.randint(2015, 2026)
        return f"{day} {self.one('months')} {year}"

    def reference(self) -> str:
        letters = self._random.choice("ABCKMRT") + self._random.choice("DLNPSX")
        return f"{letters}-{self._random.randint(10000, 999999)}"

    def amount(self) -> str:
        return f"{self._random.lognormvariate(5, 1.3):,.2f}"


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
