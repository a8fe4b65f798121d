"""Chooses a synthetic page's size, fonts and house style, and draws its head and foot."""

from collections.abc import Sequence
from functools import cache
from itertools import count
from pathlib import Path
from random import Random

from pss_fast.errors import OptionError
from pss_fast.training.grouping.synthetic import blocks
from pss_fast.training.grouping.synthetic.blocks import Area
from pss_fast.training.grouping.synthetic.canvas import Canvas, Face
from pss_fast.training.grouping.synthetic.wording import LANGUAGES, Wording

FONT_FOLDER = Path("/usr/share/fonts")
# Regular and bold. docs/models/grouping.md names the packages.
SANS_SERIF = (
    "LiberationSans-Regular LiberationSans-Bold",
    "LiberationSansNarrow-Regular LiberationSansNarrow-Bold",
    "NimbusSans-Regular NimbusSans-Bold",
    "DejaVuSansCondensed DejaVuSansCondensed-Bold",
    "Carlito-Regular Carlito-Bold",
    "Lato-Regular Lato-Black",
    "URWGothic-Book URWGothic-Demi",
)
SERIF = (
    "LiberationSerif-Regular LiberationSerif-Bold",
    "NimbusRoman-Regular NimbusRoman-Bold",
    "C059-Roman C059-Bold",
    "P052-Roman P052-Bold",
    "Caladea-Regular Caladea-Bold",
    "URWBookman-Light URWBookman-Demi",
)
_MONOSPACED = (
    "NimbusMonoPS-Regular NimbusMonoPS-Bold",
    "NimbusMonoPS-Bold NimbusMonoPS-Bold",
    "LiberationMono-Regular LiberationMono-Bold",
    "DejaVuSansMono DejaVuSansMono-Bold",
    "Inconsolata Inconsolata",
    "OCRB OCRB",
    "DotGothic16-Regular DotGothic16-Regular",
)
HANDWRITING = "DancingScript-Regular", "DancingScript-Bold", "Z003-MediumItalic"
_LETTER = 765, 990  # pixels, at 90 dpi
# Of the three families of type, how often each kind of document is set in them.
_FAMILIES = {"receipt": (3, 0.3, 7), "letter": (2, 4, 4), "memo": (2, 4, 4), "paper": (1, 9, 0)}
_FAMILIES |= {"news": (1, 9, 0), "email": (7, 1, 2), "advertisement": (5, 5, 0)}
_TRADE = "invoice", "order", "statement", "receipt"


class Composer:
    """Holds one page while it is drawn.

    `house` seeds the style and the letterhead, which sibling templates share. A `sender` above 0
    puts another company into that letterhead.
    """

    def __init__(
        self,
        kind: str,
        house: int,
        layout: int,
        copy: int,
        prose: Sequence[Sequence[str]],
        sender: int = 0,
    ) -> None:
        style = Random(house)
        language = style.choice(("en", "en", *LANGUAGES)) if kind in _TRADE else "en"
        self._seeds, self._parts = (house, layout), count()
        self._language, self._prose = language, prose
        self._sender = f"sender {sender}" if sender else "sender"
        self.kind, self.plan = kind, self.design().random
        self.fill = self._wording(f"{house} {layout} copy {copy}")
        self.has_many_senders = kind in ("invoice", "order") and style.random() < 0.35

        width, height = _LETTER
        size, margin = style.uniform(10.5, 14.5), style.uniform(0.08, 0.15)
        if kind == "receipt":
            width, height, size, margin = 400, 1100, style.uniform(14, 19), 0.05
        elif kind in (*_TRADE, "form"):
            size, margin = style.uniform(9, 13), style.uniform(0.03, 0.1)
            width, height = (height, width) if self.plan.random() < 0.15 else (width, height)
        family = style.choices((SANS_SERIF, SERIF, _MONOSPACED), _FAMILIES.get(kind, (7, 2, 1.5)))[
            0
        ]
        text, bold = (Face(font_file(name), round(size)) for name in style.choice(family).split())
        entry = text
        if kind == "form" or (kind == "invoice" and style.random() < 0.2):
            name = self.fill.random.choice(
                (HANDWRITING if kind == "form" else ()) + _MONOSPACED[:3]
            ).split()[0]
            entry = Face(font_file(name), round(size * (1.45 if name in HANDWRITING else 1.05)))
        self.canvas, self.height = Canvas(width, height), height
        self.area = Area(
            self.canvas,
            self.fill,
            margin * width,
            (1 - 2 * margin) * width,
            text,
            bold,
            entry,
            line=size * style.uniform(1.12, 1.45),
            capitals=style.random() < 0.3,
        )

    def design(self) -> Wording:
        """Returns the random wording for the next part of the template."""
        return self._wording("{} {} {}".format(*self._seeds, next(self._parts)))

    def house(self, part: str) -> Wording:
        return self._wording(f"{self._seeds[0]} {part}")

    def _wording(self, seed: str) -> Wording:
        return Wording(Random(seed), self._language, self._prose)

    def gap(self, most: float = 2) -> float:
        return self.area.line * self.plan.uniform(0.3, most)

    def letterhead(self, area: Area, y: float) -> float:
        sender = self.fill if self.has_many_senders else self.house(self._sender)
        return blocks.letterhead(area, y, self.house("head"), sender)

    def footer(self) -> None:
        design, small = self.house("foot"), self.area.scaled(0.8)
        if design.random.random() < 0.5:
            y = self.height * design.random.uniform(0.88, 0.94)
            y = small.rule(y) if design.random.random() < 0.4 else y
            text = "  ".join([design.company(), *design.address(), design.telephone()])
            small.lines(y, [text], small.text, blocks.alignment(design.random))

    def headed(self, y: float, labels: list[str], values: list[str], tab: float) -> float:
        """Draws the header fields of a memo or an email."""
        area = self.area
        for label, value in zip(labels, values, strict=False):
            area.lines(y, [area.label(label) + ":"], area.bold)
            y = area.part(tab, 1).lines(y, [value], area.text)
            if self.kind == "memo":
                y += area.line * 0.8
        return y


@cache
def font_file(name: str) -> Path:
    for path in FONT_FOLDER.rglob(f"{name}.[ot]tf"):
        return path
    raise OptionError(f"the font {name} is not under {FONT_FOLDER}; see docs/models/grouping.md")
