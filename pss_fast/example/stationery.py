"""Draws one sender's house style: type, margins, letterhead, header, footer and page numbers."""

from random import Random

from pss_fast.example.phrases import Phrases
from pss_fast.example.typeset import FAMILIES, HEIGHT, WIDTH, Style, Typesetter


class Stationery:
    def __init__(self, language: str, house: Random) -> None:
        self._language = language
        words = Phrases(language, house)
        self.sender = words.organisation()
        self.seed = house.random()
        self.letterhead_on_every_page = house.random() < 0.25
        page, page_of = words.one("page"), words.one("page_of")
        self._numbering = house.choice((page_of, page_of, "{0} / {1}", "- {0} -", "{0}", page, ""))
        self._number_at = house.choice((0.5, 0.5, 1, 1, 0)), house.choice((38, 756, 756, 764))
        self._numbers_first_page = "{1}" in self._numbering or house.random() < 0.5
        self._has_running_header = house.random() < 0.45
        self._has_footer = house.random() < 0.35
        margin = house.uniform(45, 95)
        self.style = Style(
            family=house.choices(list(FAMILIES), (5, 4, 1))[0],
            size=house.uniform(9, 12.5),
            leading=house.uniform(1.15, 1.6),
            left=margin,
            right=WIDTH - margin * house.uniform(0.8, 1.3),
            top=house.uniform(115, 135) if self.letterhead_on_every_page else house.uniform(52, 90),
            bottom=HEIGHT - house.uniform(65, 95),
        )

    def letterhead(self, out: Typesetter) -> None:
        style, house = self.style, Random(self.seed)
        align = house.choice((0, 0, 0.5, 1))
        x = style.left + align * (style.right - style.left)
        mark = house.choice(("none", "none", "block", "scroll", "band"))
        mark_x = style.left if align else style.right - 50
        if mark == "block":
            out.box(mark_x, 42, house.uniform(30, 50), house.uniform(25, 50), house.uniform(0, 0.5))
        elif mark == "scroll":
            points = [(mark_x + house.uniform(0, 55), house.uniform(35, 95)) for _ in range(10)]
            out.curve(points, house.uniform(2, 7))
        elif mark == "band":
            out.box(0, 30, WIDTH, house.uniform(40, 70), house.uniform(0.55, 0.88))
        out.text(x, 62, self.sender, house.uniform(1.1, 2.1), bold=True, align=align)
        for row, line in enumerate(Phrases(self._language, house).address()[: house.randint(0, 2)]):
            out.text(x, 78 + 11 * row, line, 0.8, align=align)
        if house.random() < 0.5:
            out.rule(103, house.uniform(0.5, 2.5))

    def add_headers_and_footers(self, out: Typesetter, reference: str) -> None:
        """Fills the margins of all pages, now that their count is known."""
        style, (align, y) = self.style, self._number_at
        for number, page in enumerate(out.pages, 1):
            out.page = page
            if number > 1 and self.letterhead_on_every_page:
                self.letterhead(out)
            elif number > 1 and self._has_running_header:
                x, side = (style.right, 1) if align == 0 else (style.left, 0)
                header = f"{self.sender}, {reference}"[: 22 if align == 0.5 else 60]
                out.text(x, 38, header, 0.8, align=side)
                out.rule(43, 0.4)
            if number > 1 or self._numbers_first_page:
                x = style.left + align * (style.right - style.left)
                top = 24 if y < 100 and self.letterhead_on_every_page else y
                out.text(x, top, self._numbering.format(number, len(out.pages)), 0.85, align=align)
            if self._has_footer:
                out.text(WIDTH / 2, 742, f"{self.sender} - Exampleton", 0.7, align=0.5)
