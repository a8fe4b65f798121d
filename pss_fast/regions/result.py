"""The regions of one screenshot."""

import base64
import io
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from pss_fast.errors import InputError, OptionError, PageError
from pss_fast.files.outputs import Inputs
from pss_fast.pages.stream import Item, PathLike
from pss_fast.regions import labelme
from pss_fast.regions.output import write_files
from pss_fast.regions.overlay import draw_overlay
from pss_fast.regions.screenshot import read_screenshot
from pss_fast.regions.shapes import Region, draw_mask, palette_for


@dataclass(frozen=True)
class PageRegions:
    """It holds no pixels, so the overlay reads the screenshot again."""

    source: Item = field(repr=False)
    size: tuple[int, int]
    density: float  # the screenshot's pixels for each CSS pixel
    model: str
    classes: tuple[str, ...]  # by their number in the mask
    regions: list[Region]  # later ones cover earlier ones
    # The mask of a network that labels pixel by pixel, at that network's scale.
    cells: Image.Image | None = field(default=None, repr=False)

    def mask(self) -> Image.Image:
        """A palette image of the screenshot's size."""
        if self.cells is None:
            return draw_mask(self.regions, self.size, self.classes)
        mask = self.cells.resize(self.size, Image.Resampling.NEAREST)
        mask.putpalette(palette_for(self.classes))
        return mask

    def overlay(self) -> Image.Image:
        return self._overlay(self.mask())

    def as_json(self, folder: PathLike = ".") -> dict[str, Any]:
        """LabelMe's, for a file in this folder. It holds the screenshot if that is no file."""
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
        """`<name>.mask.png`, `<name>.overlay.png` and `<name>.json`, whose path it returns."""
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
        draw_overlay(image := self._read(), mask, self.regions, self.classes, self.density)
        return image

    def _read(self) -> Image.Image:
        try:
            image = read_screenshot(self.source)
        except PageError as error:
            raise InputError(str(error)) from error
        if image.size != self.size:
            raise InputError("the screenshot has changed since it was read")
        return image
