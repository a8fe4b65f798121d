"""Makes the text of synthetic documents: labels from labels.toml, random values, and prose."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from random import Random

_LABELS = tomllib.loads(Path(__file__).with_name("labels.toml").read_text("utf-8"))
LANGUAGES = tuple(_LABELS)
VALUE_KINDS = "date", "number", "name", "amount", "count", "phrase"


class Wording:
    def __init__(self, random: Random, language: str, prose: Sequence[Sequence[str]]) -> None:
        """Takes the labels of this language. `prose` holds the words of real pages."""
        self.random, self._prose = random, prose
        self._labels: dict[str, str] = _LABELS["en"] | _LABELS[language]

    def all(self, kind: str) -> list[str]:
        return self._labels[kind].split("|")

    def one(self, kind: str) -> str:
        return self.random.choice(self.all(kind))

    def some(self, kind: str, count: int) -> list[str]:
        """Returns some labels of this kind, in the order of their list."""
        labels = self.all(kind)
        return sorted(self.random.sample(labels, min(count, len(labels))), key=labels.index)

    def words(self, count: int) -> list[str]:
        found: list[str] = []
        while len(found) < count:
            page = self.random.choice(self._prose)
            found += page[self.random.randrange(len(page) // 4, len(page)) :]
        return found[:count]

    def phrase(self, most: int = 4) -> str:
        return " ".join(self.words(self.random.randint(1, most)))

    def name(self) -> str:
        """Returns a name of random syllables, so that it is nobody's."""
        pick = self.random.choice
        parts = (
            "".join(pick("bcdfghklmnprstvw") + pick("aeiou") for _ in range(pick((2, 3, 3))))
            for _ in range(2)
        )
        return " ".join(parts).title()

    def company(self) -> str:
        return f"{self.name()} {self.one('company')}"

    def address(self) -> list[str]:
        street, town = self.name().split()
        return [f"{self.count()} {street} {self.one('street')}", f"{town} {self.digits(5)}"]

    def digits(self, length: int) -> str:
        return "".join(self.random.choices("0123456789", k=length))

    def number(self) -> str:
        return self.digits(self.random.randint(5, 8))

    def telephone(self) -> str:
        return f"Tel. {self.digits(3)}-{self.digits(3)}-{self.digits(4)}"

    def date(self) -> str:
        between = self.random.randint
        return f"{between(1, 12):02}/{between(1, 28):02}/{between(1960, 2026)}"

    def long_date(self) -> str:
        between = self.random.randint
        return f"{self.one('months')} {between(1, 28)}, {between(1960, 2026)}"

    def amount(self) -> str:
        return f"{self.random.lognormvariate(4, 1.6):,.2f}"

    def count(self) -> str:
        return str(round(self.random.lognormvariate(1.5, 1.2)) + 1)

    def value(self, kind: str) -> str:
        """Returns a random value of one of the VALUE_KINDS."""
        return str(getattr(self, kind)())
