"""Reads and writes LabelMe's JSON, which holds the regions of one image."""

import base64
import json
import math
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

import xxhash

from pss_fast.errors import InputError, PageError, cause, check_format
from pss_fast.files.json_csv import MAX_BYTES, read_json
from pss_fast.pages.files import open_file
from pss_fast.pages.inputs import files_below
from pss_fast.pages.stream import Item
from pss_fast.regions.screenshot import check_size, is_density, screenshot_size
from pss_fast.regions.shapes import BACKGROUND, CLASSES, MAX_CLASSES, Region

FORMAT = 1
OURS = "pss_fast"  # LabelMe keeps keys that it does not know when it saves a file
MAX_SHAPES = 100_000

_FILES_TO_TRY = 20
_FAR = 1e7  # pixels; a shape may reach over the image's edge, but not beyond what Pillow draws
_BUILT_IN = {"_background_": BACKGROUND} | {name: name for name in CLASSES}  # in any case


@dataclass(frozen=True)
class LabelFile:
    """The checked content of one LabelMe file."""

    path: Path
    size: tuple[int, int]
    regions: list[Region]
    image_file: Path | None
    density: float | None  # the image's pixels for each CSS pixel
    mask_classes: tuple[str, ...]  # of the mask beside it, while it is as `regions` wrote it

    @property
    def image(self) -> Item:
        """The image's path, or its bytes, which are read only now so that many files fit."""
        return self.image_file or _image(self.path, read_json(self.path))

    @property
    def is_prediction(self) -> bool:
        return bool(self.mask_classes)

    def absolute(self) -> "LabelFile":
        """Returns a copy with absolute paths, for a worker that has another working folder."""
        image_file = self.image_file and self.image_file.absolute()
        return replace(self, path=self.path.absolute(), image_file=image_file)


def as_json(
    regions: Iterable[Region], image_path: str, data: str | None, size: tuple[int, int], **ours: Any
) -> dict[str, Any]:
    """Returns a LabelMe file's content, with `ours` and a checksum under our own key."""
    shapes: list[dict[str, Any]] = [
        {
            "label": region.label,
            "points": [list(region.box[:2]), list(region.box[2:])],
            "group_id": None,
            "shape_type": "rectangle",
            "flags": {},
        }
        | ({} if region.confidence is None else {"confidence": round(region.confidence, 3)})
        for region in regions
    ]
    content = {
        "version": "5.0.0",
        "flags": {},
        "shapes": shapes,
        "imagePath": image_path,
        "imageData": data,
        "imageHeight": size[1],
        "imageWidth": size[0],
        OURS: {"format": FORMAT, **ours},
    }
    return content | {OURS: {"format": FORMAT, **ours, "checksum": checksum(content)}}


def find_labels(paths: Iterable[str | os.PathLike[str]], *, images: bool = True) -> list[LabelFile]:
    """Reads LabelMe files, and those in folders to any depth. Other JSON there is skipped."""
    found: dict[Path, LabelFile] = {}
    for path in map(Path, paths):
        files = filter(_has_shapes, files_below(path, (".json",))) if path.is_dir() else [path]
        contents = ((file, read_json(file)) for file in files)
        labels = [_parse(f, c, images) for f, c in contents if f == path or _is_labelme(c)]
        if not labels:
            raise InputError(f"{path} holds no LabelMe file")
        found |= {label.path.resolve(): label for label in labels}
    return list(found.values())


def holds_labelme(path: Path) -> bool:
    """Says whether a file or folder holds LabelMe labels, and not those of another job."""
    with suppress(InputError):
        files = files_below(path, (".json",)) if os.path.isdir(path) else [path]  # noqa: PTH112
        return any(map(_has_shapes, files[:_FILES_TO_TRY]))
    return False


def _has_shapes(file: Path) -> bool:
    """Says whether a file looks like LabelMe's.

    It does not parse, so that a damaged label file is reported, and a foreign one is not.
    """
    if file.suffix.lower() != ".json":
        return False
    try:
        with open_file(file) as opened:
            return bool(re.search(rb'"shapes"\s*:', opened.read(MAX_BYTES).replace(b"\0", b"")))
    except OSError as error:
        raise InputError(f"{file}: {cause(error)}") from error


def checksum(content: dict[str, Any]) -> str:
    """Returns a hash of the content, which shows whether someone has corrected it."""
    ours = {key: value for key, value in content[OURS].items() if key != "checksum"}
    return xxhash.xxh3_64_hexdigest(json.dumps(content | {OURS: ours}, sort_keys=True).encode())


def untouched_output_of(content: Any) -> str | None:
    """Returns the command that wrote this, if nobody has changed it since."""
    with suppress(KeyError, TypeError, AttributeError):
        if content[OURS]["checksum"] == checksum(content):
            return str(content[OURS]["command"])
    return None


def class_names(labels: Iterable[LabelFile], first: Sequence[str] = ()) -> tuple[str, ...]:
    """Lists the classes: `first`, then the bundled ones in their order, then the rest sorted."""
    spelling = {name.casefold(): name for name in (BACKGROUND, *first)}
    for file in labels:
        for number, region in enumerate(file.regions, 1):
            if (
                known := spelling.setdefault(region.label.casefold(), region.label)
            ) != region.label:
                raise InputError(
                    f"{file.path}, shape {number}: {region.label!r} is spelled {known!r} "
                    "in another shape, or by the model"
                )
    if len(spelling) > MAX_CLASSES:
        raise InputError(f"the labels name {len(spelling):,} classes; the limit is {MAX_CLASSES}")
    names = set(spelling.values())
    return tuple(dict.fromkeys([*first, *(c for c in CLASSES if c in names), *sorted(names)]))


def _is_labelme(content: Any) -> bool:
    return isinstance(content, dict) and "shapes" in content


def _parse(path: Path, content: Any, needs_image: bool) -> LabelFile:
    if not _is_labelme(content) or not isinstance(shapes := content["shapes"], list):
        raise InputError(f'{path} is not a LabelMe file: it has no list of "shapes"')
    if len(shapes) > MAX_SHAPES:
        raise InputError(f"{path}: a file is limited to {MAX_SHAPES:,} shapes")
    ours = content[OURS] if isinstance(content.get(OURS), dict) else {}
    check_format(ours.get("format", FORMAT), FORMAT, path)
    if (density := ours.get("density")) is not None and not is_density(density):
        raise InputError(f"{path}: {density!r} is not a density")
    stated: Any = content.get("imageWidth"), content.get("imageHeight")
    image = _image(path, content) if needs_image or None in stated else None
    try:
        size = stated if image is None else screenshot_size(image)
        if not all(type(side) is int and side > 0 for side in size):
            raise PageError("imageWidth and imageHeight must be whole numbers above 0")
        check_size(*size)
    except (InputError, PageError) as error:
        raise InputError(f"{path}: its image: {error}") from error
    if None not in stated and stated != size:
        raise InputError(
            f"{path} is for an image of {stated[0]} x {stated[1]}, but {content.get('imagePath')} "
            f"is {size[0]} x {size[1]}" + _misfit(path, shapes, size)
        )
    regions = [_region(shape, f"{path}, shape {n}") for n, shape in enumerate(shapes, 1)]
    mask_classes = tuple(ours["classes"]) if untouched_output_of(content) == "regions" else ()
    return LabelFile(
        path, size, regions, image if isinstance(image, Path) else None, density, mask_classes
    )


def _misfit(path: Path, shapes: list[Any], size: tuple[int, int]) -> str:
    """Returns words that name the first shape outside the image, if there is one."""
    for number, shape in enumerate(shapes, 1):
        region = _region(shape, f"{path}, shape {number}")
        if region.box[2] > size[0] + 1 or region.box[3] > size[1] + 1:
            return f"; shape {number} ({region.label}) is the first to reach outside it"
    return ""


def _image(path: Path, content: dict[str, Any]) -> Item:
    """Returns a label file's image: the copy inside, as in LabelMe, or else its file.

    A file that has moved with its labels is found too.
    """
    if data := content.get("imageData"):
        try:
            return base64.b64decode(data)
        except (ValueError, TypeError) as error:
            raise InputError(f"{path}: imageData is damaged: {cause(error)}") from error
    if not isinstance(name := content.get("imagePath"), str) or not name:
        raise InputError(f"{path} names no image: it has neither imagePath nor imageData")
    windows = PureWindowsPath(name)
    for place in (name, windows.as_posix(), windows.name):
        if os.path.isfile(path.parent / place):  # noqa: PTH113 - Path.is_file raises on some names
            return path.parent / place
    raise InputError(f"{path}: its image {name} is missing")


def _region(shape: Any, where: str) -> Region:
    label = shape.get("label") if isinstance(shape, dict) else None
    if not isinstance(label, str) or not (label := label.strip()):
        raise InputError(f"{where} has no label")
    where, kind, points = f"{where} ({label})", shape.get("shape_type"), shape.get("points")
    if (kind := kind or "polygon") not in ("polygon", "rectangle"):
        raise InputError(f"{where} is a {kind}; only polygons and rectangles are regions")
    if not isinstance(points, list) or not all(map(_is_point, points)):
        raise InputError(f"{where}: its points must be pairs of numbers near the image")
    # X-AnyLabeling, which saves LabelMe's format, gives all four corners of a rectangle.
    if len(points) not in (2, 4) if kind == "rectangle" else len(points) < 3:
        needed = "2" if kind == "rectangle" else "3 or more"
        raise InputError(f"{where}: a {kind} needs {needed} points, and this has {len(points)}")
    label = _BUILT_IN.get(label.casefold(), label)
    region = Region(label, tuple((float(x), float(y)) for x, y in points))
    return Region.of_box(label, region.box) if kind == "rectangle" else region


def _is_point(point: Any) -> bool:
    return (
        isinstance(point, list)
        and len(point) == 2
        and all(type(c) in (int, float) and abs(c) < _FAR and math.isfinite(c) for c in point)
    )
