"""Draws each type of synthetic document. Real templates seldom come with several copies."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pss_fast.pages import Pixels, Word
from pss_fast.training.grouping.synthetic import blocks
from pss_fast.training.grouping.synthetic.blocks import Area
from pss_fast.training.grouping.synthetic.canvas import Face
from pss_fast.training.grouping.synthetic.composer import (
    HANDWRITING,
    SANS_SERIF,
    SERIF,
    Composer,
    font_file,
)


def generate_document(
    kind: str, house: int, layout: int, copy: int, prose: Sequence[Sequence[str]], sender: int = 0
) -> tuple[Pixels, list[Word]]:
    """Returns a page and its words. The same `house` and `layout` give the same template."""
    page = Composer(kind, house, layout, copy, prose, sender)
    KINDS[kind](page)
    return np.invert(page.canvas.ink), page.canvas.words


def _trade(page: Composer) -> None:
    area, plan, y = page.area, page.plan, 35.0
    name = page.design().one(page.kind)

    def some_fields(area: Area, y: float, across: int) -> float:
        design = page.design()
        labels = design.some(
            "trade_fields", across * plan.randint(2 if across < 3 else 1, 6 // across + 1)
        )
        return blocks.fields(area, y, design, labels, across)

    parts: list[Callable[[Area, float], float]] = [
        lambda area, y: blocks.title(area, y, page.design(), name),
        lambda area, y: blocks.party(area, y, page.design()),
        lambda area, y: some_fields(area, y, plan.randint(1, 1 + int(area.width / 200))),
    ]
    parts += plan.choices(parts[1:], k=plan.randint(0, 3))
    plan.shuffle(parts)
    parts.insert(plan.choice((0, 0, 0, 1)), page.letterhead)
    while parts:
        middle, is_pair = plan.uniform(0.4, 0.6), len(parts) > 1 and plan.random() < 0.65
        columns = (area.part(0, middle - 0.03), area.part(middle + 0.03, 1)) if is_pair else (area,)
        y = max(parts.pop(0)(column, y) for column in columns) + page.gap()
    rows = max(round((0.8 * page.height - y) / (1.5 * area.line)), 2)
    y = blocks.table(area, y, page.design(), rows, round(area.width / 95)) + page.gap()
    y = blocks.totals(area.part(plan.uniform(0.5, 0.7), 1), y, page.design(), "totals")
    y = max(y + page.gap(), page.height * plan.choice((0, 0.8)))
    y = area.lines(y, [page.design().one("thanks")], area.text, blocks.alignment(plan))
    small = area.scaled(0.75)
    blocks.prose(small, y, y + small.line * plan.choice((0, 0, 3, 7)), page.design(), 0, 0.3)
    page.footer()


def _receipt(page: Composer) -> None:
    area, plan, fill, y = page.area, page.plan, page.fill, 30.0
    shop, dashes = page.design(), plan.choice("-=*_ .") * 70
    if plan.random() < 0.35:
        mark = blocks.logo(shop.random, area.line * plan.uniform(2, 5))
        area.canvas.paste(mark, 200 - mark.shape[1] / 2, y)
        y += len(mark)
    y = area.lines(y, [shop.company().upper()], area.bold.sized(plan.uniform(1, 1.7)), "middle")
    branch = fill if plan.random() < 0.35 else shop
    details = [*branch.address(), branch.telephone(), f"Reg. {shop.digits(10)}"]
    y = area.lines(
        y, [area.label(line) for line in details[: plan.randint(2, 4)]], area.text, "middle"
    )

    def head(y: float) -> float:
        design = page.design()
        labels = design.some("till_fields", plan.randint(2, 6))
        return blocks.fields(area, y, design, labels, plan.randint(1, 2))

    def items(y: float) -> float:
        if plan.random() < 0.4:
            return blocks.table(area, y, page.design(), 8, 2)
        has_codes, has_counts = plan.random() < 0.4, plan.random() < 0.5
        for _ in range(round(12 ** fill.random.random())):
            count, name = fill.count(), fill.phrase().upper()
            text = f"{count} {name}" if has_counts else name
            area.part(0, 0.75).lines(y, [text], area.text)
            y = (
                area.lines(y + area.line, [fill.digits(11)], area.text) - area.line
                if has_codes
                else y
            )
            y = area.lines(y, [fill.amount()], area.text, "right")
        return y

    def sums(y: float) -> float:
        return blocks.totals(area.part(plan.choice((0, 0.3)), 1), y, page.design(), "till_totals")

    for part in plan.choice(((head, items, sums), (head, items, sums), (items, sums, head))):
        y = part(area.lines(y + page.gap(0.8), [dashes], area.text))
    y = blocks.barcode(area, y + page.gap(), page.design()) if plan.random() < 0.3 else y
    y = area.lines(y + page.gap(), page.design().some("thanks", 3), area.text, "middle")
    # Often the scanner crops to the slip, and so does the frame when it does not.
    page.canvas.ink[round(y) + 30 :] = 0


def _form(page: Composer) -> None:
    area, plan = page.area, page.plan
    y = page.letterhead(area, 35) + page.gap() if plan.random() < 0.5 else 45
    y = blocks.title(area, y, page.design(), page.design().one("form")) + page.gap()
    end = page.height * plan.uniform(0.6, 0.9)
    for part in plan.choices(
        ("fields", "ticks", "notes", "table", "heading"), (6, 2, 2, 1, 2), k=16
    ):
        design, gap = page.design(), page.gap(1.2)
        if y > end:
            break
        if part == "fields":
            across = design.random.randint(1, 4)
            labels = design.some("form_fields", across * design.random.randint(1, 5))
            y = blocks.fields(area, y, design, labels, across)
        elif part == "ticks":
            y = blocks.tick_boxes(area, y, design)
        elif part == "notes":
            y = blocks.paragraph(area.scaled(0.9), y, design.words(design.random.randint(8, 50)))
        elif part == "table":
            y = max(blocks.table(area, y, design, 4, 5), y + 8 * area.line)
        else:
            y = area.lines(area.rule(y, 2), [area.label(design.phrase())], area.bold)
        y += gap


def _letter(page: Composer) -> None:
    area, plan, fill = page.area, page.plan, page.fill
    y = page.letterhead(area.part(-0.04, 1.04), 35) if plan.random() < 0.85 else 100
    indent, side = plan.choice((0, 0, 45)), area.part(plan.choice((0, 0.55)), 1)
    y = side.lines(y + area.line * fill.random.uniform(1, 4), [fill.long_date()], area.text)
    person = fill.name()
    address = [
        person,
        *[fill.phrase(3)] * fill.random.randint(0, 1),
        fill.company(),
        *fill.address(),
    ]
    y = area.lines(y + area.line * fill.random.uniform(1, 3), address, area.text) + area.line
    if fill.random.random() < 0.3:
        y = area.part(0.1, 1).lines(y, [f"Re: {fill.phrase(7)}", ""], area.bold)
    y = area.lines(y, [f"{fill.one('salutations')} {person.split()[1]}:", ""], area.text)
    y = blocks.prose(area, y, y + (800 - y) * fill.random.uniform(0.2, 1), fill, indent, 1)
    y = side.lines(y, [page.design().one("closings")], area.text)
    side.lines(y, [fill.name()], Face(font_file(fill.random.choice(HANDWRITING)), 28))
    y = side.lines(y + 3 * area.line, [fill.name(), fill.phrase(2), ""], area.text)
    area.lines(y, fill.some("enclosures", fill.random.randint(0, 2)), area.text)
    page.footer()


def _memo(page: Composer) -> None:
    area, plan, fill = page.area, page.plan, page.fill
    y = page.letterhead(area, 35) + page.gap() if plan.random() < 0.5 else 70
    if plan.random() < 0.85:
        y = blocks.title(area.scaled(0.8), y, page.design(), page.design().one("memo")) + page.gap(
            3
        )
    values = {"To": fill.name(), "From": fill.name(), "Date": fill.long_date()}
    labels = page.design().all("memo_fields")
    labels = plan.sample(labels, 4) if plan.random() < 0.4 else labels
    if plan.random() < 0.4:
        labels.remove("Date")
        area.lines(
            y,
            [(area.label("Date: ") if plan.randint(0, 1) else "") + values["Date"]],
            area.text,
            "right",
        )
    labels += page.design().some("more_memo_fields", plan.randint(0, 1))
    y = page.headed(y, labels, [values.get(label) or fill.phrase(6) for label in labels], 0.15)
    y = (area.rule(y) if plan.random() < 0.4 else y) + page.gap()
    end = y + (880 - y) * fill.random.uniform(0.15, 1)
    y = blocks.prose(area, y, end, fill, plan.choice((0, 0, 45)), 1)
    area.lines(y + area.line, [fill.name(), *fill.some("enclosures", 1)], area.text)


def _email(page: Composer) -> None:
    page.area = area = page.area.part(-0.05, 1.05).scaled(0.9)
    plan, fill, y = page.plan, page.fill, 60.0
    if plan.random() < 0.65:
        y = area.rule(area.lines(y, [fill.name()], area.bold.sized(1.25)), 3) + area.line / 2
    tab = plan.uniform(0.08, 0.2)
    for index in range(fill.random.choice((1, 1, 2, 3))):
        if index:
            y = area.lines(y + area.line, [fill.one("quoted")], area.text)
        sent = f"{fill.long_date()} {fill.random.randint(1, 12)}:{fill.digits(2)} PM"
        people = ["; ".join(fill.name() for _ in range(fill.random.randint(1, 5))) for _ in "tc"]
        sender, mailbox = fill.name(), fill.name().split()[0].lower()
        if tab > 0.15:
            sender += f" <{mailbox}@example.org>"
        values = [sender, sent, *people, fill.random.choice(("", "RE: ", "FW: ")) + fill.phrase(6)]
        y = page.headed(y, fill.all("mail_fields"), values, tab) + area.line
        y = area.lines(y, fill.some("greetings", fill.random.randint(0, 1)), area.text)
        y = blocks.prose(area, y, y + area.line * 16 ** fill.random.uniform(0.2, 1), fill, 0, 1)


def _columns(page: Composer, area: Area, y: float, end: float, count: int, pictures: float) -> None:
    random = page.fill.random
    area = replace(area, line=area.text.size * 1.15)
    for index in range(count):
        column, at = area.part(index / count, (index + 1) / count - 0.025), y
        while at < end - 2 * area.line:
            if random.random() < pictures:
                height = min(column.width * random.uniform(0.6, 1.3), end - at)
                area.canvas.paste(blocks.picture(random, column.width, height), column.left, at)
                at += height + area.line
            at = blocks.prose(column, at, min(at + random.uniform(100, 500), end), page.fill, 12, 0)
            heading = page.fill.one("sections") if page.kind == "paper" else page.fill.phrase(3)
            at = column.lines(at + area.line / 2, [heading] if at < end - 40 else [], area.bold)


def _paper(page: Composer) -> None:
    area, plan, fill = page.area.scaled(0.82), page.plan, page.fill
    align = blocks.alignment(plan)
    y = area.lines(
        45, [" ".join(fill.some("journal", 4)) + " " + fill.digits(4)], area.text
    ) + page.gap(5)
    heading = [" ".join(fill.words(7)).title() for _ in range(plan.randint(1, 3))]
    y = area.lines(y, heading, area.bold.sized(plan.uniform(1.4, 2)), align) + page.gap()
    y = area.lines(y, [", ".join(fill.name() for _ in range(plan.randint(1, 4)))], area.bold, align)
    y = (
        area.lines(y + page.gap(), [" ".join(fill.some("journal", 5))], area.text, align)
        + page.gap()
    )
    inset = plan.choice((0, 0.1))
    y = blocks.paragraph(
        area.part(inset, 1 - inset), y, ["Abstract", *fill.words(plan.randint(50, 180))]
    )
    _columns(page, area, y + page.gap(3), 920, plan.choice((1, 2, 2, 2, 3)), 0.04)


def _news(page: Composer) -> None:
    area, plan, fill, y = page.area.scaled(page.plan.uniform(0.7, 0.95)), page.plan, page.fill, 50.0
    columns = plan.randint(1, 5)
    if columns < 3 or plan.random() < 0.3:  # a clipping
        area = area.part(0.1, 0.1 + min(columns * plan.uniform(0.22, 0.33), 0.9))
    y = area.lines(y, [" ".join(fill.some("bylines", 2)), fill.long_date()], area.bold) + page.gap(
        4
    )
    end = plan.uniform(450, 940)
    while y < end - 150:
        face = Face(font_file(plan.choice(SANS_SERIF + SERIF).split()[1]), plan.randint(18, 46))
        lines = [" ".join(fill.words(6)).title() for _ in range(plan.randint(1, 3))]
        y = area.lines(y, lines, face, plan.choice(("left", "middle")))
        y = area.lines(y, [f"{fill.one('bylines')} {fill.name()}"], area.bold)
        bottom = min(y + plan.uniform(250, 900), end)
        _columns(page, area, y, bottom, columns, 0.17)
        y = area.rule(bottom + 8)


def _advertisement(page: Composer) -> None:
    area, plan, fill = page.area.part(-0.08, 1.08), page.plan, page.fill
    is_covered, y = plan.random() < 0.4, plan.uniform(20, 90)
    if is_covered:
        area.canvas.paste(blocks.picture(plan, area.width, plan.uniform(600, 920)), area.left, 20)
    while y < 860:
        part = plan.choices(("slogan", "picture", "copy", "logo"), (4, 3, 2, 1))[0]
        start = plan.choice((0, 0, 0.1, 0.4))
        column = area.part(start, plan.uniform(start + 0.5, 1))
        if part == "slogan":
            name = plan.choice((*SANS_SERIF, *SERIF, *HANDWRITING)).split()[-1]
            face = Face(font_file(name), plan.choice((22, 28, 36, 48, 64, 84)))
            for _ in range(plan.randint(1, 3)):
                text = area.label(f"{fill.one('slogans')} {fill.phrase(3)}")
                area.canvas.write(
                    text, column.left + 10, y, face, room=column.width, white=is_covered
                )
                y += 1.15 * face.size
        elif part == "picture":
            height = min(plan.uniform(120, 480), 960 - y)
            area.canvas.paste(blocks.picture(plan, column.width, height), column.left, y)
            y += height
        elif part == "copy":
            y = blocks.paragraph(column, y, fill.words(plan.randint(10, 60)))
        else:
            area.canvas.paste(blocks.logo(plan, 90), column.left, y, white=is_covered)
            y += 90
        y += page.gap(4)


KINDS: dict[str, Callable[[Composer], None]] = {
    "invoice": _trade,
    "order": _trade,
    "statement": _trade,
    "receipt": _receipt,
    "form": _form,
    "letter": _letter,
    "memo": _memo,
    "email": _email,
    "paper": _paper,
    "news": _news,
    "advertisement": _advertisement,
}
