"""Runs the reader over the cached training pages, so that training sees what a scan gives."""

import json
import logging
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pss_fast.files.atomic import whole_file
from pss_fast.pages import TextLine
from pss_fast.reading import recogniser
from pss_fast.runtime.network import CPU_BATCH
from pss_fast.splitting import outer_lines, typography
from pss_fast.splitting.model import SplittingModel
from pss_fast.splitting.outer_lines import OuterLines, read_outer_lines
from pss_fast.training.common.parallel import map_on_all_cores
from pss_fast.training.splitting.bitmap_pack import load_bitmaps
from pss_fast.training.splitting.picture_pack import PicturePack
from pss_fast.training.splitting.recipe import Recipe, SourceSpec

_SKEW_DEGREES, _SHIFT_PIXELS = 0.6, 3

log = logging.getLogger(__name__)


class ScannedText(NamedTuple):
    """What a split would know of each page of a source, if it read them all."""

    pages: list[OuterLines]
    vectors: NDArray[np.float32]  # by the start model's int8 encoder; none without such a model

    @classmethod
    def load(cls, recipe: Recipe, work: Path, spec: SourceSpec) -> "ScannedText":
        with np.load(_path(recipe, work, spec)) as arrays:
            stored = zip(json.loads(arrays["lines"].tobytes()), arrays["typography"], strict=True)
            pages = [OuterLines([TextLine(*line) for line in page], row) for page, row in stored]
            return cls(pages, arrays["vectors"])


def read_scans(recipe: Recipe, data: Path, work: Path) -> None:
    """Reads and caches the sources that have not been read yet, on all cores."""
    missing = [spec for spec in recipe.sources if not _path(recipe, work, spec).exists()]
    counts = map_on_all_cores(partial(_read_source, recipe, data, work), missing)
    for spec, count in zip(missing, counts, strict=True):
        log.info("%s: read %d lines", spec.name, count)


def _read_source(recipe: Recipe, data: Path, work: Path, spec: SourceSpec) -> int:
    cached, reader = work / "cache" / spec.key, recogniser.Recogniser()
    bitmaps = load_bitmaps(cached.with_suffix(".bitmaps"))
    lines, measures = zip(*(read_outer_lines(bitmap, reader) for bitmap in bitmaps), strict=True)
    vectors = np.empty(0, np.float32)
    if recipe.start_model:
        pack = PicturePack.load(cached.with_suffix(".npz"))
        vectors = _encode(SplittingModel(data / recipe.start_model), pack)
    with whole_file(_path(recipe, work, spec)) as file:
        as_bytes = np.frombuffer(json.dumps(lines).encode(), np.uint8)
        np.savez(file, lines=as_bytes, typography=measures, vectors=vectors)
    return sum(map(len, lines))


def _encode(model: SplittingModel, pack: PicturePack) -> NDArray[np.float32]:
    """Encodes each page a little askew, since no two sheets lie alike in a feeder."""
    random, thumbnails = np.random.default_rng(0), []
    for picture in pack.stored_pictures():
        fed = picture.rotate(
            random.normal(0, _SKEW_DEGREES),
            Image.Resampling.BICUBIC,
            translate=random.integers(-_SHIFT_PIXELS, _SHIFT_PIXELS + 1, 2).tolist(),
            fillcolor=int(np.percentile(np.asarray(picture)[::8, ::8], 80)),
        )
        thumbnails.append(np.asarray(fed.resize(model.encoder.size, Image.Resampling.HAMMING)))
    batches = (thumbnails[at : at + CPU_BATCH] for at in range(0, len(thumbnails), CPU_BATCH))
    return np.concatenate([model.encoder.network.run(np.stack(few))["vectors"] for few in batches])


def _path(recipe: Recipe, work: Path, spec: SourceSpec) -> Path:
    made_by = (
        recogniser.DEFAULT_MODEL,
        outer_lines.NAME,
        typography.NAME,
        Path(recipe.start_model).name,
    )
    return work / "cache" / f"{spec.key} {' '.join(made_by).strip()}.npz"
