"""Typesets lines, rules and boxes that flow over letter-size PDF pages."""

import textwrap
from dataclasses import dataclass

import pikepdf
from pikepdf import Dictionary, Name

WIDTH, HEIGHT = 612, 792
# Regular and bold face, and the mean width of a character in ems.
FAMILIES = {
    "sans": ("Helvetica", "Helvetica-Bold", 0.47),
    "serif": ("Times-Roman", "Times-Bold", 0.425),
    "typewriter": ("Courier", "Courier-Bold", 0.6),
}


@dataclass(frozen=True)
class Style:
    family: str
    size: float
    leading: float  # as a multiple of the size
    left: float
    right: float
    top: float
    bottom: float


class Typesetter:
    """Collects the drawing operators of a document's pages.

    Positions are in points from the top left corner. `y` is where the next line goes.
    """

    def __init__(self, style: Style) -> None:
        self.style = style
        self.pages: list[list[bytes]] = []
        self.new_page()

    @property
    def line_height(self) -> float:
        return self.style.size * self.style.leading

    def new_page(self) -> None:
        self.page: list[bytes] = []
        self.pages.append(self.page)
        self.y = self.style.top

    def make_room(self, height: float) -> bool:
        """Begins a new page if `height` does not fit, and says whether it did."""
        is_full = self.y + height > self.style.bottom
        if is_full:
            self.new_page()
        return is_full

    def text(
        self, x: float, y: float, words: str, scale: float = 1, bold: bool = False, align: float = 0
    ) -> None:
        """Draws text at a position. `align` is the share of the line that lies left of x."""
        size = self.style.size * scale
        x -= align * len(words) * size * FAMILIES[self.style.family][2] * (1.1 if bold else 1)
        font = f"/{self.style.family}{int(bold)} {size:.1f} Tf {x:.1f} {HEIGHT - y:.1f} Td"
        string = pikepdf.String(words.encode("cp1252")).unparse()
        self.page.append(b"BT %s %s Tj ET" % (font.encode(), string))

    def line(self, words: str, scale: float = 1, bold: bool = False, align: float = 0) -> None:
        self.make_room(self.line_height * scale)
        self.y += self.line_height * scale
        x = self.style.left + align * (self.style.right - self.style.left)
        self.text(x, self.y, words, scale, bold, align)

    def paragraph(self, words: str) -> None:
        character = self.style.size * FAMILIES[self.style.family][2]
        for line in textwrap.wrap(words, int((self.style.right - self.style.left) / character)):
            self.line(line)
        self.y += self.line_height * 0.7

    def box(self, x: float, y: float, width: float, height: float, grey: float = 0) -> None:
        self.draw(f"{grey:.2f} g {x:.1f} {HEIGHT - y - height:.1f} {width:.1f} {height:.1f} re f")

    def rule(self, y: float, thickness: float = 0.6) -> None:
        self.box(self.style.left, y, self.style.right - self.style.left, thickness)

    def curve(self, points: list[tuple[float, float]], pen: float) -> None:
        """Draws a Bezier path from a starting point and three more points for each segment."""
        pairs = [f"{x:.1f} {HEIGHT - y:.1f}" for x, y in points]
        segments = (" ".join(pairs[i : i + 3]) + " c" for i in range(1, len(pairs) - 2, 3))
        self.draw(f"{pen:.1f} w 1 J 1 j {pairs[0]} m {' '.join(segments)} S")

    def draw(self, operators: str) -> None:
        self.page.append(f"q {operators} Q".encode())

    def append_to(self, pdf: pikepdf.Pdf) -> None:
        fonts = {
            f"/{self.style.family}{bold}": Dictionary(
                Type=Name.Font,
                Subtype=Name.Type1,
                BaseFont=Name("/" + FAMILIES[self.style.family][bold]),  # type: ignore[operator]
                Encoding=Name.WinAnsiEncoding,
            )
            for bold in (0, 1)
        }
        for operators in self.pages:
            page = pdf.add_blank_page(page_size=(WIDTH, HEIGHT))
            page.obj.Resources = Dictionary(Font=Dictionary(fonts))
            page.obj.Contents = pdf.make_stream(b"\n".join(operators))
