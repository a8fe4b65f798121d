"""Holds the regions of one screenshot, and draws their mask and overlay."""

import base64
import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from pss_fast.errors import InputError, OptionError, PageError
from pss_fast.files.outputs import Inputs
from pss_fast.pages.stream import Item, PathLike
from pss_fast.pages.thumbnails import bands
from pss_fast.regions import labelme
from pss_fast.regions.output import write_files
from pss_fast.regions.screenshot import read_screenshot
from pss_fast.regions.shapes import Region, colour_of, draw_mask, palette_for

_TINT = 64  # of 255
_TYPE_SIZE, _LINE = 12, 2  # in CSS pixels
_LEAST_TYPE_SIZE = 9


@dataclass(frozen=True)
class PageRegions:
    """The regions of one screenshot. It holds no pixels, so the overlay reads them again."""

    source: Item = field(repr=False)
    size: tuple[int, int]
    density: float  # the screenshot's pixels for each CSS pixel
    model: str
    classes: tuple[str, ...]  # by their number in the mask
    regions: list[Region]  # later ones cover earlier ones
    # The mask of a network that labels pixel by pixel, at that network's scale.
    cells: Image.Image | None = field(default=None, repr=False)

    def mask(self) -> Image.Image:
        """Draws the classes as a palette image of the screenshot's size."""
        if self.cells is None:
            return draw_mask(self.regions, self.size, self.classes)
        mask = self.cells.resize(self.size, Image.Resampling.NEAREST)
        mask.putpalette(palette_for(self.classes))
        return mask

    def overlay(self) -> Image.Image:
        """Draws the regions on the screenshot, for a person to check."""
        return self._overlay(self.mask())

    def as_json(self, folder: PathLike = ".") -> dict[str, Any]:
        """Returns LabelMe JSON for a file in this folder. It embeds a screenshot in memory."""
        facts: dict[str, Any] = {"command": "regions", "model": self.model, "density": self.density}
        facts["classes"] = list(self.classes)
        if isinstance(self.source, Path):
            # Real paths, since `..` leads out of the folder that a link points to.
            real = self.source.parent.resolve() / self.source.name
            path = Path(os.path.relpath(real, Path(folder).resolve())).as_posix()
            return labelme.as_json(self.regions, path, None, self.size, **facts)
        self._read().save(file := io.BytesIO(), "PNG", compress_level=1)
        data = base64.b64encode(file.getvalue()).decode()
        return labelme.as_json(self.regions, "screenshot.png", data, self.size, **facts)

    def write(self, folder: PathLike, name: str | None = None, *, force: bool = False) -> Path:
        """Writes `<name>.mask.png`, `.overlay.png` and `.json`, and returns the last's path."""
        files = [self.source] if isinstance(self.source, Path) else []
        name = name or (files[0].stem if files else "screenshot")
        if Path(name).name != name or "\0" in name:
            raise OptionError(f"{name!r} cannot begin a file name")

        def pictures() -> Iterator[Image.Image]:
            yield (mask := self.mask())
            yield self._overlay(mask)

        return write_files(
            Path(folder, name), pictures(), self.as_json(folder), Inputs(files), force
        )

    def _overlay(self, mask: Image.Image) -> Image.Image:
        _draw_overlay(image := self._read(), mask, self.regions, self.classes, self.density)
        return image

    def _read(self) -> Image.Image:
        try:
            image = read_screenshot(self.source)
        except PageError as error:
            raise InputError(str(error)) from error
        if image.size != self.size:
            raise InputError("the screenshot has changed since it was read")
        return image


def _draw_overlay(
    image: Image.Image,
    mask: Image.Image,
    regions: Sequence[Region],
    classes: Sequence[str],
    density: float,
) -> None:
    """Tints and outlines the regions, and names the first of each class on each screenful."""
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
