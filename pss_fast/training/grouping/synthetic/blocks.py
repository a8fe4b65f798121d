"""Draws the parts that synthetic documents are made of.

A part takes what is printed on every copy from `design`, and what is filled in from `fill`. It
returns the height at which it ends. Each part has a `design` of its own, so that a longer table
changes nothing in the parts below it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Self

import numpy as np
from PIL import Image, ImageDraw

from pss_fast.pages import Pixels
from pss_fast.training.grouping.synthetic.canvas import Align, Canvas, Face, text_width
from pss_fast.training.grouping.synthetic.wording import VALUE_KINDS, Wording


@dataclass(frozen=True)
class Area:
    """A column of the page, with the house style."""

    canvas: Canvas
    fill: Wording
    left: float
    width: float
    text: Face
    bold: Face
    entry: Face  # of what is filled in
    line: float  # the distance between two lines
    capitals: bool

    def part(self, start: float, end: float) -> Self:
        return replace(self, left=self.left + start * self.width, width=(end - start) * self.width)

    def scaled(self, factor: float) -> Self:
        faces = {name: getattr(self, name).sized(factor) for name in ("text", "bold", "entry")}
        return replace(self, line=self.line * factor, **faces)

    def label(self, text: str) -> str:
        return text.upper() if self.capitals else text

    def lines(self, y: float, lines: Sequence[str], face: Face, align: Align = "left") -> float:
        x = self.left + self.width * {"left": 0, "middle": 0.5, "right": 1}[align]
        for text in lines:
            self.canvas.write(text, x, y, face, align, self.width)
            y += self.line * face.size / self.text.size
        return y

    def rule(self, y: float, thickness: float = 1) -> float:
        self.canvas.fill(self.left, y + 2, self.width, thickness)
        return y + 5 + thickness


def alignment(random: Random) -> Align:
    choices: tuple[Align, ...] = "left", "middle", "right"
    return random.choices(choices, (4, 4, 2))[0]


def picture(random: Random, width: float, height: float) -> Pixels:
    """Returns noise at several scales, which passes for a photograph in a thumbnail."""
    noise, size = np.random.default_rng(random.getrandbits(32)), (int(width) + 1, int(height) + 1)
    ink = np.full(size[::-1], random.uniform(70, 200), np.float32)
    for cells in (3, 7, 16, 50):
        coarse = Image.fromarray(noise.standard_normal((cells, cells), np.float32))
        layer = np.asarray(coarse.resize(size, Image.Resampling.BILINEAR))
        ink += np.tanh(layer * random.choice((1, 2, 12))) * 130 / cells**0.5
    return np.asarray(ink.clip(0, 255), np.uint8)


def logo(random: Random, height: float) -> Pixels:
    size = round(height * random.uniform(1, 2.2)), round(height)
    draw = ImageDraw.Draw(image := Image.new("L", size))
    for shade in (255, *random.choices((0, 120, 255), k=random.randint(1, 4))):
        xs, ys = ((random.uniform(0, 0.45) * s, random.uniform(0.55, 1) * s) for s in size)
        shape = random.choice((draw.ellipse, draw.rectangle))
        style = {"fill": shade} if random.random() < 0.6 else {"outline": shade, "width": 3}
        shape((xs[0], ys[0], xs[1], ys[1]), **style)
    return np.asarray(image)


def letterhead(area: Area, y: float, design: Wording, sender: Wording) -> float:
    """Draws a logo, a company's name and its address.

    Software prints one template for many senders, so `sender` may be the fill.
    """
    random, top = design.random, y
    align, size = alignment(random), random.uniform(1, 2.3)
    logo_height, logo_place = area.line * random.uniform(2, 4.5), random.random()
    has_logo, is_split, ending = random.random() < 0.6, random.random() < 0.3, random.random()
    name = area.label(sender.company())
    details = [*sender.address(), sender.telephone()][: random.randint(0, 3)]
    end = y
    if has_logo:
        mark = logo(sender.random, logo_height)
        is_beside = align != "middle" and not is_split and logo_place < 0.6
        share = {"left": 0, "middle": 0.5, "right": 1}[align]
        x = area.left + (area.width - mark.shape[1]) * (1 - share if is_beside else share)
        area.canvas.paste(mark, x, y)
        end = y + logo_height
        y = y if is_beside else end
    y = area.lines(y, [name], area.bold.sized(size), align)
    small = area.text.sized(0.85)
    if is_split and align == "left":
        y = max(y, area.lines(top, details, small, "right"))
    else:
        y = area.lines(y, details, small, align)
    y = max(y, end)
    return area.rule(y, random.choice((1, 1, 2, 6))) if ending < 0.35 else y


def title(area: Area, y: float, design: Wording, text: str) -> float:
    random = design.random
    face, style = area.bold.sized(random.uniform(1.1, 2.6)), random.random()
    if style < 0.15:
        area.canvas.fill(area.left, y, area.width, 1.4 * face.size, 210)
        area.canvas.write(area.label(text), area.left + 8, y, face, room=area.width, white=True)
        return y + 1.7 * face.size
    if style < 0.25:
        area.canvas.box(area.left, y, area.width, 1.35 * face.size)
    return area.lines(y, [text.upper() if style > 0.5 else text], face, alignment(random))


def party(area: Area, y: float, design: Wording) -> float:
    random, top, fill = design.random, y, area.fill
    if random.random() < 0.6:
        y = area.lines(y, [area.label(design.one("parties")) + ":"], area.bold)
    lines = [fill.company(), fill.name(), *fill.address()]
    area.part(0.02, 1).lines(y, lines[fill.random.randint(0, 1) :], area.entry)
    y += 4.2 * area.line
    if random.random() < 0.25:
        area.canvas.box(area.left - 3, top - 2, area.width * 0.95, y - top)
    return y


def fields(area: Area, y: float, design: Wording, labels: list[str], across: int) -> float:
    random, canvas = design.random, area.canvas
    style = random.choice(("plain", "plain", "tab", "tab", "ruled", "boxed", "stacked", "cells"))
    face, tab = random.choice((area.text, area.bold)), random.uniform(0.4, 0.55)
    height = area.line * (random.uniform(2, 2.4) if style in ("stacked", "cells") else 1)
    height *= random.uniform(1.2, 1.9) if style in ("ruled", "boxed") else 1
    shade = random.choice((0, 0, 45, 70))
    for start in range(0, len(labels), across):
        row = labels[start : start + across]
        for place, label in enumerate(map(area.label, row)):
            cell = area.part(place / len(row), (place + 1) / len(row))
            x, below = cell.left + 3, 0.0
            if style in ("stacked", "cells"):
                canvas.fill(cell.left, y, cell.width, area.line, shade)
                canvas.write(label, x, y, face.sized(0.85), room=cell.width)
                below = area.line
            else:
                x = canvas.write(label + ":", x, y, face, room=cell.width) + 6
                x = max(x, cell.left + min(tab * cell.width, 150)) if style != "plain" else x
            room = cell.left + cell.width - x
            if style == "ruled":
                canvas.fill(x, y + area.line, room - 4, 1)
            elif style in ("boxed", "cells"):
                canvas.box(cell.left, y - 1, cell.width, height)
            value = area.fill.value(random.choice(VALUE_KINDS))
            if area.fill.random.random() < 0.88:
                canvas.write(value, x, y + below, area.entry, room=room)
        y += height
    return y


def table(area: Area, y: float, design: Wording, most_rows: int, most_columns: int) -> float:
    random, canvas, fill = design.random, area.canvas, area.fill
    count = random.randint(max(most_columns // 3, 1), most_columns)
    heads = [*design.some("columns", count), design.one("amount")]
    kinds = [*random.choices(("date", "number", "amount", "count"), k=len(heads) - 1), "amount"]
    widths = [random.uniform(0.8, 1.3) for _ in heads]
    at = random.randint(0, min(2, len(heads) - 1))
    heads.insert(at, design.one("description"))
    kinds.insert(at, "phrase")
    widths.insert(at, random.uniform(1.6, 4.5))
    edges = (area.left + area.width * np.cumsum([0, *widths]) / sum(widths)).tolist()
    head, body = random.choice(["plain", "ruled", "ruled", "grey", "black"]), random.random()
    step, is_fixed = area.line * random.uniform(1, 1.7), random.random() < 0.35
    has_uprights, details = random.random() < 0.4, random.choice((0, 0, 0.4, 1))

    def row(y: float, texts: list[str], face: Face, *, white: bool = False) -> None:
        for text, kind, left, right in zip(texts, kinds, edges, edges[1:], strict=False):
            x, room = (right - 3 if kind == "amount" else left + 3), right - left - 5
            canvas.write(
                text, x, y + 1, face, "right" if kind == "amount" else "left", room, white=white
            )

    top = y
    canvas.fill(area.left, y, area.width, step, {"grey": 55, "black": 205}.get(head, 0))
    row(y, [area.label(text) for text in heads], area.bold, white=head == "black")
    for edge in (y, y + step) if head == "ruled" else ():
        canvas.fill(area.left, edge, area.width, 1)
    y += step
    end = top + step * (most_rows + 1)
    for index in range(round(most_rows ** fill.random.random())):
        canvas.fill(area.left, y, area.width, step, 35 if body > 0.88 and index % 2 else 0)
        row(y, [fill.value(kind) for kind in kinds], area.entry)
        y += step
        if fill.random.random() < details:
            y = area.part(0.1, 0.9).lines(y, [fill.phrase(8)], area.entry.sized(0.85))
        canvas.fill(area.left, y, area.width, 1, 170 if body < 0.35 else 0)
        if y >= end:
            break
    y = max(y, end) if is_fixed else y
    for edge in edges if has_uprights else ():
        canvas.fill(edge, top, 1, y - top)
    if has_uprights:
        canvas.box(area.left, top, area.width, y - top)
    return y


def totals(area: Area, y: float, design: Wording, kind: str) -> float:
    random = design.random
    labels, style = design.some(kind, random.randint(2, 5)), random.random()
    for label in labels:
        face = area.bold if label == labels[-1] else area.text
        if style < 0.25:
            area.canvas.box(area.left - 3, y - 1, area.width + 6, area.line)
        area.lines(y, [area.fill.amount()], face, "right")
        y = area.part(0, 0.65).lines(
            y, [area.label(label)], face, "right" if style > 0.6 else "left"
        )
    return y


def paragraph(area: Area, y: float, words: list[str], indent: float = 0) -> float:
    space, x = text_width(" ", area.text), indent
    line: list[str] = []
    for word in [*words, ""]:
        width = text_width(word, area.text) + space
        if line and (not word or x + width > area.width):
            area.canvas.write(" ".join(line), area.left + indent, y, area.text, room=area.width)
            y, x, indent, line = y + area.line, 0, 0, []
        line.append(word)
        x += width
    return y


def prose(area: Area, y: float, end: float, author: Wording, indent: float, gap: float) -> float:
    per_line = area.width / text_width("average ", area.text) * 1.3
    while (room := (end - y) / area.line) > 1:
        count = round(per_line * min(author.random.uniform(1.2, 8), room - 0.5))
        y = paragraph(area, y, author.words(max(count, 2)), indent) + gap * area.line
    return y


def tick_boxes(area: Area, y: float, design: Wording) -> float:
    across = design.random.randint(1, 5)
    for _ in range(design.random.randint(1, 3)):
        for place, label in enumerate(design.some("choices", across)):
            x = area.left + area.width * place / across
            area.canvas.box(x, y + 2, 9, 9)
            if area.fill.random.random() < 0.3:
                area.canvas.write("X", x + 1, y, area.entry)
            area.canvas.write(label, x + 15, y, area.text)
        y += 1.3 * area.line
    return y


def barcode(area: Area, y: float, design: Wording) -> float:
    height, share = area.line * design.random.uniform(1.2, 3), design.random.uniform(0.4, 0.9)
    bars = np.array(area.fill.random.choices((0, 255), k=round(area.width * share / 2)), np.uint8)
    area.canvas.paste(
        np.tile(bars.repeat(2), (round(height), 1)), area.part((1 - share) / 2, 1).left, y
    )
    return y + height + 4
