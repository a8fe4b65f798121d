"""Generates office mail: letters, emails, invoices, statements, memos and reports."""

import io
from collections.abc import Sequence
from random import Random

import pikepdf

from pss_fast.example.phrases import Phrases
from pss_fast.example.stationery import Stationery
from pss_fast.example.typeset import Typesetter


class _Document:
    """Typesets one generated document.

    `house` draws what one sender's documents share, and `random` what differs between them.
    """

    def __init__(self, house_seed: int, languages: Sequence[str], random: Random) -> None:
        self.random, self.house = random, Random(house_seed)
        language = self.house.choice(languages)
        self.words, self.house_words = Phrases(language, random), Phrases(language, self.house)
        self.paper = Stationery(language, self.house)
        self.reference = self.words.reference()
        self.out = Typesetter(self.paper.style)

    def compose(self) -> Typesetter:
        kinds = (self.letter, self.invoice, self.statement, self.email, self.memo, self.report)
        self.house.choices(kinds, (4, 3, 1.5, 1.5, 1, 2))[0]()
        self.paper.add_headers_and_footers(self.out, self.reference)
        return self.out

    def addressed_opening(self) -> None:
        self.paper.letterhead(self.out)
        self.out.y = self.house.uniform(120, 175)
        for line in (self.words.organisation(), *self.words.address()):
            self.out.line(line)
        self.out.y += self.house.uniform(10, 45)

    def heading_fields(self, sender: str, recipient: str) -> None:
        values = sender, recipient, self.words.date(), self.words.topic()
        for field, value in zip(self.words.all("fields"), values, strict=True):
            self.out.line(f"{field}: {value}")
        self.out.rule(self.out.y + 9)
        self.out.y += 20

    def body(self, paragraphs: int, *, headings: bool = False) -> None:
        section = 0
        for _ in range(paragraphs):
            if headings and (section == 0 or self.random.random() < 0.35):
                section += 1
                self.out.make_room(4 * self.out.line_height)
                self.out.line(f"{section}. {self.words.topic()}", 1.15, bold=True)
            self.out.paragraph(self.words.paragraph())
            if self.random.random() < 0.06:
                self.table(self.random.randint(3, 10))

    def table(self, rows: int, *, dated: bool = False) -> None:
        out, style, house = self.out, self.paper.style, Random(self.paper.seed + 1)
        ruled, shaded, repeats, carries = (house.random() < p for p in (0.4, 0.5, 0.7, 0.3))
        pitch = out.line_height * house.uniform(1.05, 1.7)
        columns = [style.right - (style.right - style.left) * share for share in (0.38, 0.2, 0)]

        def row(first: str, *cells: str, is_heading: bool = False) -> None:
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
            is_new_page = out.make_room(pitch)
            if (is_new_page and repeats) or index == 0:
                row(*self.words.all("columns"), is_heading=True)
            if is_new_page and carries:
                row(self.words.one("carried"), "", "", self.words.amount())
            day = f"{1 + 28 * index // rows:02}.  " if dated else ""
            amounts = self.words.amount(), self.words.amount()
            row(day + self.words.one("goods"), str(self.random.randint(1, 40)), *amounts)
        out.y += pitch

    def signature(self, *, by_hand: bool) -> None:
        out = self.out
        out.make_room(5 * out.line_height + 30)
        out.line(self.house_words.one("closings"))
        if by_hand:
            xs = (out.style.left + 7 * i + self.random.uniform(-14, 14) for i in range(1, 17))
            out.curve([(x, out.y + self.random.uniform(0, 42)) for x in xs], 1.1)
            out.y += 32
        out.line(self.house_words.one("departments"))
        out.line(self.paper.sender)

    def annexes(self) -> None:
        """Adds annexes, which look like first pages but belong to this document."""
        for number in range(1, 1 + self.random.choice((0, 0, 0, 0, 1, 1, 2))):
            self.out.new_page()
            self.out.line(f"{self.house_words.one('annex')} {number}", 1.4, bold=True)
            self.out.paragraph(self.words.topic())
            if self.random.random() < 0.5:
                self.table(self.random.randint(5, 40))
            else:
                self.body(self.random.randint(2, 10), headings=True)

    def title(self, kind: str) -> None:
        words = self.house_words.one(kind)
        words = self.house.choice((words, words.upper()))
        self.out.line(words, self.house.uniform(1.3, 2.2), True, self.house.choice((0, 0, 1)))

    def letter(self) -> None:
        self.addressed_opening()
        self.out.line(self.words.date(), align=self.house.choice((0, 1)))
        subject = self.words.all("fields")[-1]
        self.out.line(f"{subject}: {self.words.topic()}, {self.reference}", bold=True)
        self.out.y += self.out.line_height
        self.out.paragraph(self.house_words.one("salutations"))
        by_hand = self.house.random() < 0.7
        self.body(self.random.choice((2, 3, 3, 4, 8, 11, 15, 22)))
        self.signature(by_hand=by_hand)
        self.annexes()

    def invoice(self) -> None:
        self.addressed_opening()
        self.title("invoice")
        self.out.paragraph(f"{self.reference}, {self.words.date()}")
        self.table(self.random.choice((2, 4, 7, 12, 30, 45, 75)))
        self.out.line(f"{self.words.one('total')}: {self.words.amount()}", 1.1, True, 1)
        self.out.paragraph(self.house_words.sentence())

    def statement(self) -> None:
        opening, closing = self.words.all("balance")
        self.addressed_opening()
        self.title("statement")
        self.out.paragraph(f"{self.reference}, {self.words.date()}")
        self.out.line(f"{opening}: {self.words.amount()}", bold=True, align=1)
        self.table(self.random.choice((5, 14, 35, 60, 110)), dated=True)
        self.out.line(f"{closing}: {self.words.amount()}", bold=True, align=1)

    def email(self) -> None:
        if self.paper.letterhead_on_every_page:
            self.paper.letterhead(self.out)
        # The quoted messages of a thread have heading fields too, on whatever page they fall.
        for _ in range(self.random.choice((1, 1, 2, 3, 5))):
            self.heading_fields(self.words.mailbox(), self.words.mailbox())
            self.out.paragraph(self.words.one("salutations"))
            self.body(self.random.randint(1, 4))
            self.signature(by_hand=False)
            self.out.y += 2 * self.out.line_height

    def memo(self) -> None:
        if self.paper.letterhead_on_every_page:
            self.paper.letterhead(self.out)
        self.title("memo")
        self.out.y += 8
        self.heading_fields(self.paper.sender, self.words.organisation())
        self.body(self.random.choice((1, 2, 4, 10, 16)))

    def report(self) -> None:
        if self.paper.letterhead_on_every_page or self.house.random() < 0.4:
            self.paper.letterhead(self.out)
            self.out.y = 130
        has_cover = self.house.random() < 0.25
        align = self.house.choice((0, 0.5, 0.5))
        self.out.y += self.house.uniform(100, 220) if has_cover else self.house.uniform(0, 30)
        self.out.line(self.words.topic(), self.house.uniform(1.4, 2.5), True, align)
        self.out.line(f"{self.paper.sender}, {self.words.date()}", align=align)
        self.out.y += 20
        if has_cover:
            self.out.new_page()
        self.body(self.random.choice((5, 10, 16, 24, 36)), headings=True)
        self.annexes()


def generate_mail(
    documents: int, seed: int, languages: Sequence[str] = ("en",)
) -> tuple[bytes, list[int]]:
    """Generates a born-digital PDF of that many documents. Returns it, and the length of each."""
    random = Random(seed)
    lengths, house_seed = [], 0
    with pikepdf.new() as pdf:
        for index in range(documents):
            # Now and then one sender's template comes twice in a row.
            if index == 0 or random.random() > 0.3:
                house_seed = random.getrandbits(32)
            typeset = _Document(house_seed, languages, random).compose()
            typeset.append_to(pdf)
            lengths.append(len(typeset.pages))
        pdf.save(buffer := io.BytesIO())
    return buffer.getvalue(), lengths
