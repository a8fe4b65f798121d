"""Small piles of strips."""

import numpy as np
from PIL import Image, ImageFont

from pss_fast.shreds.simulate.shredder import Damage, shred_page
from pss_fast.shreds.simulate.typeset import Style, typeset

DPI = 150
WORDS = [
    "the",
    "board",
    "has",
    "asked",
    "each",
    "office",
    "to",
    "send",
    "its",
    "annual",
    "report",
    "before",
    "the",
    "end",
    "of",
    "March,",
    "with",
    "a",
    "list",
    "of",
    "open",
    "invoices,",
    "planned",
    "repairs",
    "and",
    "any",
    "questions",
    "from",
    "tenants.",
    "We",
    "expect",
    "few",
    "changes.",
]


def prose(seed, paragraphs=40):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS, random.integers(15, 90))) for _ in range(paragraphs)]


def page(seed, dpi=DPI):
    style = Style(line_points=16, side_mm=2)
    return next(typeset(prose(seed), ImageFont.load_default(10), dpi, style))


def strips_of(seed, damage=None, width=14, dpi=DPI):
    return shred_page(page(seed, dpi), dpi, width, damage or Damage(), np.random.default_rng(seed))


def save_pile(folder, pages, change=lambda image, number: image, suffix="png"):
    """Returns the names of each page's strips."""
    folder.mkdir(exist_ok=True)
    numbers, truth = iter(np.random.default_rng(0).permutation(sum(map(len, pages)))), []
    for strips in pages:
        truth.append([])
        for strip, number in zip(strips, numbers, strict=False):
            truth[-1].append(f"{number}.{suffix}")
            change(Image.fromarray(strip), number).save(folder / truth[-1][-1])
    return truth


def on_backing(strips, colour, gap=12):
    height = max(map(len, strips)) + 2 * gap
    scan = Image.new("RGB", (sum(s.shape[1] + gap for s in strips) + gap, height), colour)
    x = gap
    for strip in map(Image.fromarray, strips):
        scan.paste(strip.convert("RGB"), (x, gap), strip.getchannel("A"))
        x += strip.width + gap
    return scan


def order_of(result):
    return sorted(page.strips for page in result.pages)
