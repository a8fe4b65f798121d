"""Draws barcodes, patch bars and words as a printer puts them on paper. Sizes are in pixels."""

import numpy as np
import zxingcpp
from PIL import Image, ImageChops, ImageDraw, ImageOps

from pss_fast.pages import Pixels

# A patch code's bars and gaps, in fiftieths of an inch.
_NARROW, _WIDE, _GAP = 4, 10, 4
_LETTER_WIDTH_MM, _QUIET_MM = 216, 6


def modules(text: str, kind: str) -> Pixels:
    """Draws a barcode with a pixel for each module, and no quiet zone. A linear code is one row."""
    code = zxingcpp.create_barcode(text, zxingcpp.barcode_format_from_str(kind))
    pixels = np.array(code.to_image(add_quiet_zones=False))
    return pixels[:1] if (pixels[0] == pixels[len(pixels) // 2]).all() else pixels


def patch_modules(bars: str = "NWNW") -> Pixels:
    """Draws a patch code as one row of pixels at 50 dpi. The default is Patch T."""
    widths = [width for bar in bars for width in (_WIDE if bar == "W" else _NARROW, _GAP)][:-1]
    return np.repeat(np.arange(len(widths)) % 2 * 255, widths).astype(np.uint8)[None]


def printed(code: Pixels, width: float, height: float) -> Image.Image:
    return Image.fromarray(code).resize((round(width), round(height)), Image.Resampling.BOX)


def with_code(
    sheet: Image.Image, code: Pixels, size_mm: tuple[float, float], at: tuple[float, float]
) -> Image.Image:
    """Puts a code on a sheet of letter size. `at` goes from 0 to 1 across and down the sheet."""
    scale = min(sheet.size) / _LETTER_WIDTH_MM
    label = printed(code, size_mm[0] * scale, size_mm[1] * scale)
    label = ImageOps.expand(label, round(_QUIET_MM * scale), 255)
    room = sheet.width - label.width, sheet.height - label.height
    (sheet := sheet.copy()).paste(label, (round(at[0] * room[0]), round(at[1] * room[1])))
    return sheet


def with_words(
    sheet: Image.Image, text: str, points: float, at: tuple[float, float] = (0.5, 0.5)
) -> Image.Image:
    """Prints text on a sheet of letter size, centred on a place from 0 to 1 across and down."""
    size = points / 72 * 25.4 * min(sheet.size) / _LETTER_WIDTH_MM
    place = at[0] * sheet.width, at[1] * sheet.height
    pen = ImageDraw.Draw(sheet := sheet.copy())
    pen.text(place, text, "black", anchor="mm", align="center", font_size=size)
    return sheet


def on_paper(sheet: Image.Image, colour: tuple[int, int, int]) -> Image.Image:
    """Returns the sheet as it looks on paper of this colour."""
    return ImageChops.multiply(sheet.convert("RGB"), Image.new("RGB", sheet.size, colour))


def faxed(sheet: Image.Image, seed: int = 0) -> Image.Image:
    """Simulates a fax in standard mode: bitonal, with rows twice as high as wide, and specks."""
    grey = np.asarray(sheet.resize((1728, 1078), Image.Resampling.BOX))
    random = np.random.default_rng(seed)
    is_paper = grey > random.integers(100, 170, grey.shape)
    fax = Image.fromarray(is_paper ^ (random.random(grey.shape) < 0.001))
    fax.info["dpi"] = 204, 98
    return fax
