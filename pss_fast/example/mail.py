"""Generated office mail: letters, invoices, memos and reports in random house styles."""

import io
from random import Random

import pikepdf

from pss_fast.example import phrases
from pss_fast.example.typeset import FAMILIES, HEIGHT, WIDTH, Style, Typesetter

_NUMBERINGS = ("Page {0} of {1}", "Page {0} of {1}", "{0} / {1}", "- {0} -", "{0}", "Page {0}", "")


class _Document:
    """`house` draws what one sender's documents share, and `random` what differs between them."""

    def __init__(self, house_seed: int, random: Random) -> None:
        self.random = random
        self.house = house = Random(house_seed)
        self.sender = phrases.organisation(house)
        self.reference = phrases.reference(random)
        self.letterhead_seed = house.random()
        self.letterhead_on_every_page = house.random() < 0.25
        self.numbering = house.choice(_NUMBERINGS)
        self.number_at = house.choice((0.5, 0.5, 1, 1, 0)), house.choice((38, 756, 756, 764))
        self.numbers_first_page = "{1}" in self.numbering or house.random() < 0.5
        self.has_running_header = house.random() < 0.45
        self.has_footer = house.random() < 0.35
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
        self.out = Typesetter(self.style)

    def compose(self) -> Typesetter:
        kinds = (self.letter, self.invoice, self.memo, self.report)
        self.house.choices(kinds, (4, 3, 1, 2))[0]()
        for number, page in enumerate(self.out.pages, 1):
            self.out.page = page
            self.page_furniture(number)
        return self.out

    def page_furniture(self, number: int) -> None:
        out, style = self.out, self.style
        align, y = self.number_at
        if number > 1 and self.letterhead_on_every_page:
            self.letterhead()
        elif number > 1 and self.has_running_header:
            x, side = (style.right, 1) if align == 0 else (style.left, 0)
            out.text(
                x,
                38,
                f"{self.sender}, {self.reference}"[: 22 if align == 0.5 else 60],
                0.8,
                align=side,
            )
            out.rule(43, 0.4)
        if number > 1 or self.numbers_first_page:
            label = self.numbering.format(number, len(out.pages))
            x = style.left + align * (style.right - style.left)
            out.text(
                x, 24 if y < 100 and self.letterhead_on_every_page else y, label, 0.85, align=align
            )
        if self.has_footer:
            out.text(
                WIDTH / 2, 742, f"{self.sender} - registered office Exampleton", 0.7, align=0.5
            )

    def letterhead(self) -> None:
        out, style, house = self.out, self.style, Random(self.letterhead_seed)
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
        for row, line in enumerate(phrases.address(house)[: house.randint(0, 2)]):
            out.text(x, 78 + 11 * row, line, 0.8, align=align)
        if house.random() < 0.5:
            out.rule(103, house.uniform(0.5, 2.5))

    def addressed_opening(self) -> None:
        self.letterhead()
        self.out.y = self.house.uniform(120, 175)
        for line in (phrases.organisation(self.random), *phrases.address(self.random)):
            self.out.line(line)
        self.out.y += self.house.uniform(10, 45)

    def body(self, paragraphs: int, *, headings: bool) -> None:
        section = 0
        for _ in range(paragraphs):
            if headings and (section == 0 or self.random.random() < 0.35):
                section += 1
                self.out.make_room(4 * self.out.line_height)
                self.out.line(f"{section}. {phrases.topic(self.random)}", 1.15, bold=True)
            self.out.paragraph(phrases.paragraph(self.random))
            if self.random.random() < 0.06:
                self.table(self.random.randint(3, 10))

    def table(self, rows: int) -> None:
        out, style, house = self.out, self.style, Random(self.letterhead_seed + 1)
        ruled, shaded, repeats_heading = (house.random() < share for share in (0.4, 0.5, 0.7))
        pitch = out.line_height * house.uniform(1.05, 1.7)
        columns = [style.right - (style.right - style.left) * share for share in (0.38, 0.2, 0)]

        def row(first: str, cells: tuple[str, ...], is_heading: bool = False) -> None:
            if is_heading and shaded:
                out.box(style.left, out.y + 4, style.right - style.left, pitch, 0.8)
            out.y += pitch
            out.text(style.left + 2, out.y, first, bold=is_heading)
            for x, cell in zip(columns, cells, strict=True):
                out.text(x - 8, out.y, cell, bold=is_heading, align=1)
            if ruled or is_heading:
                out.rule(out.y + 4)

        out.make_room(3 * pitch)
        for index in range(rows):
            if (out.make_room(pitch) and repeats_heading) or index == 0:
                row("Description", ("Qty", "Price", "Amount"), is_heading=True)
            amounts = (phrases.amount(self.random) for _ in range(2))
            row(phrases.article(self.random), (str(self.random.randint(1, 40)), *amounts))
        out.y += pitch

    def signature(self) -> None:
        out = self.out
        out.make_room(5 * out.line_height + 30)
        out.line(self.house.choice(("Yours sincerely,", "Kind regards,", "Yours faithfully,")))
        if self.house.random() < 0.7:
            xs = (self.style.left + 7 * i + self.random.uniform(-14, 14) for i in range(1, 17))
            out.curve([(x, out.y + self.random.uniform(0, 42)) for x in xs], 1.1)
        out.y += 32
        out.line(self.house.choice(("Customer service", "Legal department", "Accounts office")))
        out.line(self.sender)

    def letter(self) -> None:
        self.addressed_opening()
        self.out.line(phrases.date(self.random), align=self.house.choice((0, 1)))
        self.out.line(f"Subject: {phrases.topic(self.random)}, {self.reference}", bold=True)
        self.out.y += self.out.line_height
        self.out.paragraph(self.house.choice(("Dear Sir or Madam,", "Dear customer,")))
        self.body(self.random.choice((2, 3, 3, 4, 8, 11, 15, 22)), headings=False)
        self.signature()

    def invoice(self) -> None:
        self.addressed_opening()
        title = self.house.choice(("Invoice", "INVOICE", "Statement", "Purchase order"))
        self.out.line(title, self.house.uniform(1.3, 2.2), True, self.house.choice((0, 0, 1)))
        self.out.line(f"Number: {self.reference}")
        self.out.paragraph(f"Date: {phrases.date(self.random)}")
        self.table(self.random.choice((2, 4, 7, 12, 30, 45, 75)))
        self.out.line(f"Total due: {phrases.amount(self.random)}", 1.1, bold=True, align=1)
        self.out.paragraph("Please pay within thirty days and quote the number above.")

    def memo(self) -> None:
        if self.letterhead_on_every_page:
            self.letterhead()
        self.out.line(self.house.choice(("MEMORANDUM", "Memo", self.sender)), 1.6, bold=True)
        self.out.y += 8
        self.out.line(f"From: {self.sender}")
        self.out.line(f"To: {phrases.organisation(self.random)}")
        self.out.line(f"Date: {phrases.date(self.random)}")
        self.out.line(f"Subject: {phrases.topic(self.random)}")
        self.out.rule(self.out.y + 9)
        self.out.y += 20
        self.body(self.random.choice((1, 2, 4, 10, 16)), headings=False)

    def report(self) -> None:
        if self.letterhead_on_every_page or self.house.random() < 0.4:
            self.letterhead()
            self.out.y = 130
        has_cover = self.house.random() < 0.25
        align = self.house.choice((0, 0.5, 0.5))
        self.out.y += self.house.uniform(100, 220) if has_cover else self.house.uniform(0, 30)
        self.out.line(phrases.topic(self.random), self.house.uniform(1.4, 2.5), True, align)
        self.out.line(f"{self.sender}, {phrases.date(self.random)}", align=align)
        self.out.y += 20
        if has_cover:
            self.out.new_page()
        self.body(self.random.choice((5, 10, 16, 24, 36)), headings=True)


def generate_mail(documents: int, seed: int) -> tuple[bytes, list[int]]:
    """A born-digital PDF of that many documents, and the length of each."""
    random = Random(seed)
    lengths, house_seed = [], 0
    with pikepdf.new() as pdf:
        for index in range(documents):
            # Now and then one sender's template comes twice in a row.
            if index == 0 or random.random() > 0.3:
                house_seed = random.getrandbits(32)
            typeset = _Document(house_seed, random).compose()
            typeset.append_to(pdf)
            lengths.append(len(typeset.pages))
        pdf.save(buffer := io.BytesIO())
    return buffer.getvalue(), lengths
