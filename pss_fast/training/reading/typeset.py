"""Sets sheets of synthetic lines in many fonts, among the rules, stamps and marks of real paper."""

from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path
from random import Random

import numpy as np
from fontTools.ttLib import TTFont
from PIL import Image, ImageChops, ImageDraw, ImageFont

from pss_fast.errors import OptionError
from pss_fast.pages import Word
from pss_fast.training.reading.recipe import Recipe
from pss_fast.training.reading.wording import invent_words

# A sheet is a band of a page, as wide as the page is long, with type of about 11 points.
EM, WIDTH, HEIGHT = 32, 2300, 620
_DOT_PITCH = 3
_OTHER_SCRIPT_SHARE = 0.07


class Typesetter:
    """Makes sheets from the recipe's fonts and languages."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        fonts = [path for top in recipe.font_folders for path in Path(top).rglob("*.[ot]t[fc]")]
        self._families = [[_family(fonts, name) for name in g.files] for g in recipe.fonts.values()]
        self._other_fonts = {
            language: [file for name in names for file in _family(fonts, name)]
            for language, names in recipe.other_scripts.items()
        }

    def sheet(self, random: Random) -> tuple[Image.Image, list[Word]]:
        """Returns a sheet with black ink on white, and its words."""
        sheet, words = Image.new("L", (WIDTH, HEIGHT)), list[Word]()
        leading = EM * random.choice([1.05, 1.15, 1.2, 1.3, 1.5, 1.8])
        has_grid, baseline = leading > 1.25 * EM and random.random() < 0.3, 2.2 * EM
        while baseline < HEIGHT - 1.5 * EM:
            x = random.uniform(EM, 3 * EM)
            while True:
                piece, found = self._piece(random)
                if x + piece.width > WIDTH - EM:
                    break
                top = round(baseline - 1.5 * EM)
                box = (round(x), top, round(x) + piece.width, top + piece.height)
                sheet.paste(ImageChops.lighter(sheet.crop(box), piece), box)
                words += (
                    Word(
                        text,
                        (box[0] + left) / WIDTH,
                        (baseline - 0.8 * EM) / HEIGHT,
                        (box[0] + right) / WIDTH,
                        (baseline + 0.2 * EM) / HEIGHT,
                    )
                    for text, left, right in found
                )
                x += piece.width + random.uniform(0.6, 1.6) * EM
                if has_grid:
                    foot, rule = baseline + 0.3 * EM, x + random.uniform(0.1, 0.45) * EM
                    ImageDraw.Draw(sheet).line([(rule, foot - leading), (rule, foot)], 255, 2)
            if has_grid:
                foot = baseline + random.uniform(0.15, 0.35) * EM
                ImageDraw.Draw(sheet).line([(EM, foot), (WIDTH - EM, foot)], 255, 2)
            baseline += leading
        for _ in range(random.choice([0, 0, 0, 1, 3])):  # a pen, or the rim of a stamp
            x, y, radius = (
                random.uniform(0, WIDTH),
                random.uniform(0, HEIGHT),
                random.uniform(50, 200),
            )
            angles = random.uniform(0, 360), random.uniform(0, 360)
            ImageDraw.Draw(sheet).arc(
                (x - radius, y - radius, x + radius, y + radius), *angles, 255, 2
            )
        return ImageChops.invert(sheet), words

    def _piece(self, random: Random) -> tuple[Image.Image, list[tuple[str, float, float]]]:
        """Returns one line in white on black, with where its words begin and end."""
        kind = random.random()
        if kind < 0.06:
            return _no_text(random), []
        words, files = self._words_and_fonts(random)
        if kind < 0.1:
            return _dot_matrix(words, files, random)
        picture, places = _set_line(words, files, EM, random)
        if kind < 0.115 and sum(map(str.isalpha, "".join(words))) > 10:
            return picture.rotate(180, translate=(0, EM // 2)), []  # Upside down, it is not read.
        draw, (_, left, _), (_, _, right) = ImageDraw.Draw(picture), places[0], places[-1]
        if kind > 0.94:
            y, reach = 1.5 * EM + random.uniform(1, 6), random.choice([0, 0, EM / 2])
            draw.line([(left - reach, y), (right + reach, y)], 255, random.randint(1, 3))
        elif kind > 0.93:  # on a shaded box
            pitch = random.choice([4, 5, 6])
            xs, ys = range(0, picture.width, pitch), range(EM // 2, 2 * EM - 8, pitch)
            draw.point([(x + y // pitch % 2 * 2, y) for x in xs for y in ys], 255)
        return picture, places

    def _words_and_fonts(self, random: Random) -> tuple[list[str], list[Path]]:
        """Invents a line, and chooses for each word a font that has all its letters."""
        recipe, weights = self._recipe, [group.weight for group in self._recipe.fonts.values()]
        is_other = bool(self._other_fonts) and random.random() < _OTHER_SCRIPT_SHARE
        while True:
            if is_other:
                language = random.choice(list(self._other_fonts))
            else:
                (language,) = random.choices(
                    list(recipe.languages), list(recipe.languages.values())
                )
            words = invent_words(language, random)
            for _ in range(12):
                family = random.choice(random.choices(self._families, weights)[0])
                file = random.choices(family, [_style_weight(file) for file in family])[0]
                choices = [random.choice(self._other_fonts[language]), file] if is_other else [file]
                files = [
                    next((f for f in choices if _letters(f).issuperset(w)), None) for w in words
                ]
                if all(files):
                    return words, [file for file in files if file]


def _family(fonts: list[Path], pattern: str) -> list[Path]:
    files = sorted(path for path in fonts if fnmatchcase(path.name, pattern))
    if not files:
        raise OptionError(f"no font matches {pattern}; install the recipe's fonts")
    return files


@cache
def _style_weight(file: Path) -> float:
    """Returns how often a style is used, beside the regular one of its family."""
    style = (_font(file, EM).getname()[1] or "").lower()
    shares = {
        "italic": 0.25,
        "oblique": 0.25,
        "bold": 0.5,
        "light": 0.3,
        "thin": 0.05,
        "black": 0.2,
        "hairline": 0.02,
    }
    return float(np.prod([share for name, share in shares.items() if name in style]))


@cache
def _letters(file: Path) -> frozenset[str]:
    with TTFont(file, fontNumber=0, lazy=True) as font:
        return frozenset(map(chr, font.getBestCmap() or ()))


@lru_cache(2000)
def _font(file: Path, em: int, *, joins_letters: bool = False) -> ImageFont.FreeTypeFont:
    """Opens a font. Laying out a script whose letters join takes twice as long."""
    return ImageFont.truetype(
        file, em, layout_engine=None if joins_letters else ImageFont.Layout.BASIC
    )


def _set_line(
    words: list[str], files: list[Path], em: int, random: Random, *, is_plain: bool = False
) -> tuple[Image.Image, list[tuple[str, float, float]]]:
    """Sets words on a baseline 1.5 em from the top: evenly, spaced out, or typewritten."""
    style = 1.0 if is_plain or not all(word[0] < "\u0530" for word in words) else random.random()
    tracking = random.uniform(-0.04, 0.16) * em if style < 0.08 else 0
    wobble = random.uniform(0.01, 0.035) * em if 0.08 < style < 0.18 else 0
    space = max(_font(files[0], em).getlength(" "), 0.22 * em) * random.choice(
        [0.85, 1, 1, 1, 1.2, 1.6]
    )
    if "\u2e80" < words[0][0] < "\uac00":  # Chinese and Japanese have no spaces.
        space = 0
    picture, x, places = (
        Image.new("L", (em * (sum(map(len, words)) * 3 // 2 + 9), 2 * em)),
        em / 2,
        [],
    )
    draw = ImageDraw.Draw(picture)
    draw.fontmode = "1" if is_plain else "L"
    for word, file in zip(words, files, strict=True):
        font, left = _font(file, em, joins_letters="\u0530" < word[0] < "\u1e00"), x
        for part in word if tracking or wobble else [word]:
            place = x + random.gauss(0, wobble / 2), 1.5 * em + random.gauss(0, wobble)
            draw.text(place, part, random.randint(190, 255) if wobble else 255, font, "ls")
            x += font.getlength(part) + tracking
        places.append((word, left, x))
        x += space + max(2 * tracking, 0)
    return picture.crop((0, 0, round(places[-1][2] + em / 2), 2 * em)), places


def _dot_matrix(
    words: list[str], files: list[Path], random: Random
) -> tuple[Image.Image, list[tuple[str, float, float]]]:
    """Sets a line in so few pixels that each is one pin of a printer."""
    em = random.randint(10, 13)
    small, places = _set_line(words, files, em, random, is_plain=True)
    dot = [
        [[0, 0, 0], [0, 255, 255], [0, 255, 255]],
        [[90, 220, 90], [220, 255, 220], [90, 220, 90]],
    ]
    dots = np.kron(np.asarray(small) // 255, np.array(random.choice(dot), np.uint8))
    rise = round(1.5 * (em * _DOT_PITCH - EM))
    picture = Image.fromarray(dots).crop((0, rise, dots.shape[1], rise + 2 * EM))
    return picture, [(word, left * _DOT_PITCH, right * _DOT_PITCH) for word, left, right in places]


def _no_text(random: Random) -> Image.Image:
    """Draws what the line finder takes for a line: a signature, a barcode, boxes or blots."""
    picture = Image.new("L", (width := random.randint(2 * EM, 6 * EM), 2 * EM))
    draw, kind, x = ImageDraw.Draw(picture), random.random(), EM / 2
    if kind < 0.35:
        noise = np.random.default_rng(random.getrandbits(32))
        t = np.linspace(0, 1, 200)[:, None]
        loops = [
            np.sin(t * noise.uniform(8, 60, 3) + noise.uniform(0, 7, 3)) @ noise.uniform(1, 7, 3)
            for _ in range(2)
        ]
        path = np.stack([EM / 2 + t[:, 0] * (width - EM) + loops[0], 1.2 * EM + loops[1]], 1)
        for stroke in np.array_split(path, random.randint(1, 4)):
            draw.line(stroke[4:].ravel().tolist(), 255, random.randint(1, 3))
        return picture
    while x < width - 1.3 * EM:
        if kind < 0.5:
            bar = random.choice([1, 1, 3, 5])
            draw.rectangle((x, 0.7 * EM, x + bar, 1.6 * EM), 255)
            x += bar + random.choice([3, 5, 7])
        elif kind < 0.62:
            draw.rectangle((x, 0.8 * EM, x + 0.7 * EM, 1.5 * EM), None, 255, 2)
            x += random.uniform(1, 3) * EM
        else:
            size, top = random.uniform(0.2, 0.9) * EM, random.uniform(0.6, 0.9) * EM
            corners = [
                (x + random.uniform(0, size), top + random.uniform(0, size)) for _ in range(7)
            ]
            draw.polygon(corners, random.choice([255, 255, None]), 255)
            x += size * random.uniform(0.5, 2)
    return picture
