"""A screenshot of the docs' invented site, with the regions that its DOM gives."""

import json
from pathlib import Path

from PIL import Image

from pss_fast.regions.shapes import Region

SITE = Path(__file__).parent.parent / "docs" / "site"
SHOT = SITE.with_suffix(".png")
BOXES = [
    ("paragraph", 140, 525, 800, 593),
    ("paragraph", 140, 608, 800, 653),
    ("paragraph", 840, 208, 1140, 276),
    ("paragraph", 840, 526, 1140, 593),
    ("paragraph", 140, 707, 1140, 725),
    ("image", 140, 170, 800, 460),
    ("image", 840, 291, 1140, 511),
    ("menu", 140, 100, 1140, 144),
    ("logo", 140, 22, 418, 78),
]
REGIONS = [Region.of_box(label, box) for label, *box in BOXES]


def screenshot(mode="RGB"):
    with Image.open(SHOT) as image:
        return image.convert(mode)


def shape(label, points, kind="rectangle"):
    return {"label": label, "points": points, "shape_type": kind}


def labelled(folder, name="page", shapes=None, **changes):
    """Saves the screenshot and its LabelMe file, and returns that file."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.png").write_bytes(SHOT.read_bytes())
    if shapes is None:
        shapes = [shape(region.label, region.points) for region in REGIONS]
    facts = {"imagePath": f"{name}.png", "imageWidth": 1280, "imageHeight": 800}
    (path := folder / f"{name}.json").write_text(json.dumps({"shapes": shapes} | facts | changes))
    return path
