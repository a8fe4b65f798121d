"""Regions drawn on their screenshot, for a person to check."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from pss_fast.pages.thumbnails import bands
from pss_fast.regions.shapes import Region, colour_of

_TINT = 64  # of 255
_TYPE_SIZE, _LINE = 12, 2  # in CSS pixels
_LEAST_TYPE_SIZE = 9


def draw_overlay(
    image: Image.Image,
    mask: Image.Image,
    regions: Sequence[Region],
    classes: Sequence[str],
    density: float,
) -> None:
    """A name stands on the first region of each class, and again on each further screen."""
    for box in bands(image):
        part = mask.crop(box)
        opacity = Image.frombytes("L", part.size, part.tobytes()).point([0] + [_TINT] * 255)
        image.paste(part.convert(image.mode), box, opacity)
    pen, named = ImageDraw.Draw(image), set()
    for region in regions:
        pen.rectangle(
            region.box, None, colour_of(classes.index(region.label)), max(round(_LINE * density), 1)
        )
    font = ImageFont.load_default(max(_TYPE_SIZE * density, _LEAST_TYPE_SIZE))
    for region in sorted(regions, key=lambda region: region.box[1]):
        left, top = region.box[:2]
        if (screen := (region.label, top // image.width)) not in named:
            named.add(screen)
            colour, name = (
                colour_of(classes.index(region.label)),
                f" {' '.join(region.label.split())} ",
            )
            height = pen.textbbox((0, 0), "Ag", font)[3]
            top = max(top - height, 0)
            pen.rectangle((left, top, left + pen.textlength(name, font), top + height), colour)
            pen.text((left, top), name, "black" if colour[1] > 170 else "white", font)
