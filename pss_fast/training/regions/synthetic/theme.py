"""Holds one synthetic site's random generator, words, colours and fonts."""

import colorsys
import html
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import TypeVar

T = TypeVar("T")
Colour = tuple[float, ...]  # red, green and blue, from 0 to 1

WHITE: Colour = (1, 1, 1)
_BODY_FONTS = (
    *("Liberation Sans",) * 7,
    *("DejaVu Sans",) * 5,
    *("Liberation Serif", "DejaVu Serif", "Open Sans", "Lato", "Roboto", "Carlito", "Noto Sans"),
)
_DISPLAY_FONTS = (
    *("Lobster", "Comfortaa", "Dancing Script", "Quicksand", "Open Sans", "League Spartan"),
    *("Play", "Kaushan Script", "Roboto Slab", "EB Garamond", "URW Gothic", "URW Bookman"),
    *("Liberation Sans Narrow", "Nimbus Sans", "P052", "C059", "Lato", "Liberation Serif"),
)
_CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопярстувшжыз")
_FIRST_HAN, _COMMON_HAN = 0x4E00, 3000


@dataclass(frozen=True)
class Assets:
    """The photos, emblems and words that pages show. Addresses are relative to the pages."""

    photos: Sequence[str]
    emblems: Sequence[str]
    words: Sequence[str]


def css(colour: Colour, opacity: float = 1) -> str:
    red, green, blue = (round(255 * value) for value in colour)
    return f"rgba({red},{green},{blue},{opacity})"


def mixed(colour: Colour, other: Colour, share: float) -> Colour:
    return tuple(a + (b - a) * share for a, b in zip(colour, other, strict=True))


def is_dark(colour: Colour) -> bool:
    return 0.3 * colour[0] + 0.59 * colour[1] + 0.11 * colour[2] < 0.55


def div(style: str, *content: str, region: str = "") -> str:
    mark = f' data-region="{region}"' if region else ""
    return f'<div{mark} style="{style}">{"".join(content)}</div>'


def row(*content: str, gap: int = 10, style: str = "") -> str:
    return div(f"display:flex;gap:{gap}px;{style}", *content)


def only_if(condition: bool, text: str) -> str:
    """Returns the text, or an empty one.

    Unlike in a conditional expression the text is always made, and draws its random numbers. The
    recipe's and the benchmarks' pages depend on that sequence.
    """
    return text if condition else ""


class Theme:
    def __init__(self, seed: int, assets: Assets) -> None:
        self.random, self.assets = Random(seed), assets
        self.is_modern = self.chance(0.25)  # large type and wide bands, not a dense fixed column
        self._is_busy = seed % 2 == 1
        self._hue = self.random.choice([0.58, 0.6, 0.0, *(self.random.random() for _ in range(3))])
        self.main, self.accent = self.colour(self._hue), self.colour()
        self.paper = self.pick(*[WHITE] * 8, self.tint(), self.tint(), self.shade())
        self.font = self.pick(*_BODY_FONTS)
        self.heading_font = self.font if self.chance(0.6) else self.display_font()
        self.size = self.between(14, 19) if self.is_modern else self.between(11, 14)
        self.radius = self.pick(0, 0, 0, 3, 5, 9)
        self.gloss = self.chance(0.1 if self.is_modern else 0.5)
        self.gap = self.between(18, 44) if self.is_modern else self.between(8, 26)
        self._script = self.pick(*["latin"] * 14, "cyrillic", "han")

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def maybe(self, text: str, share: float) -> str:
        """Returns the text with this probability, and otherwise an empty one."""
        return text if self.chance(share) else ""

    def clutter(self, share: float) -> bool:
        """Returns True with this probability on every second site, and never on the others."""
        return self._is_busy and self.chance(share)

    def between(self, least: float, most: float) -> int:
        return round(self.random.uniform(least - 0.499, most + 0.499))

    def pick(self, *options: T) -> T:
        return self.random.choice(options)

    def colour(self, hue: float | None = None) -> Colour:
        spread = self.random.uniform
        saturation = spread(0, 0.1) if self.chance(0.15) else spread(0.4, 1)
        return colorsys.hsv_to_rgb(
            spread(0, 1) if hue is None else hue, saturation, spread(0.25, 0.9)
        )

    def tint(self) -> Colour:
        base = self.pick(self.main, self.accent, (0.4, 0.4, 0.4))
        return mixed(base, WHITE, self.random.uniform(0.78, 0.95))

    def shade(self) -> Colour:
        return mixed(
            self.pick(self.main, (0.4, 0.4, 0.4)), (0, 0, 0), self.random.uniform(0.5, 0.95)
        )

    def strong(self) -> Colour:
        return self.pick(self.main, self.main, self.main, self.accent, self.shade())

    def fill(self, colour: Colour) -> str:
        """Returns the CSS for a background, and for the text and the links on it."""
        lighter = css(mixed(colour, WHITE, 0.3))
        paint = f"linear-gradient({lighter},{css(colour)})" if self.gloss else css(colour)
        return f"background:{paint};{self.ink(colour)}"

    def ink(self, ground: Colour) -> str:
        grey = self.random.uniform(0, 0.4)
        if is_dark(ground):
            text, link = mixed(WHITE, ground, grey), mixed(self.accent, WHITE, 0.75)
        else:
            text, link = (grey,) * 3, mixed(self.pick(self.main, (0, 0.3, 0.8)), (0, 0, 0), 0.15)
        return f"color:{css(text)};--link:{css(link)};"

    def display_font(self) -> str:
        return self.pick(*_DISPLAY_FONTS)

    def photo(self) -> str:
        return self.random.choice(self.assets.photos)

    def emblem(self) -> str:
        return self.random.choice(self.assets.emblems)

    def words(self, least: float, most: float) -> str:
        count = max(self.between(least, most), 1)
        start = self.random.randrange(len(self.assets.words))
        text = " ".join(self.assets.words[start : start + count])
        if self._script == "han":
            han = (self.random.randrange(_COMMON_HAN) for _ in range(2 + len(text) // 3))
            return "".join(chr(_FIRST_HAN + 7 * number) for number in han)
        return html.escape(
            (text.translate(_CYRILLIC) if self._script == "cyrillic" else text).capitalize()
        )

    def name(self, most: int = 2) -> str:
        """Returns a name for a site or a section."""
        options = [self.words(1, 1).strip(".,") for _ in range(3 * self.between(1, most))]
        return " ".join(max(options[i : i + 3], key=len)[:12] for i in range(0, len(options), 3))
