"""A page and its words -> the last hidden states of a pretrained encoder, through ONNX Runtime."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray
from PIL import Image, ImageOps

from pss_fast.errors import ModelError, cause, needs_extra
from pss_fast.grouping.paper.catalogue import ENCODERS
from pss_fast.pages import Pixels, Word
from pss_fast.runtime import cuda
from pss_fast.runtime.machine import cache_folder
from pss_fast.runtime.models import CARD, find_model
from pss_fast.runtime.neighbours import Vectors
from pss_fast.runtime.network import check_device
from pss_fast.runtime.sessions import CPU, Session

NETWORK, TOKENIZER = "encoder.onnx", "tokenizer.json"
_BOX_GRID = 1000


class States(NamedTuple):
    """A row for each token. An encoder of words alone has none for the image, and the reverse."""

    text: Vectors
    image: Vectors


class PaperEncoder:
    """`weights` is a Hugging Face id or a folder, in place of the published weights."""

    def __init__(
        self, name: str, weights: str | os.PathLike[str] | None = None, device: str = "auto"
    ) -> None:
        check_device(device)
        self.name, self.entry = name, ENCODERS[name]
        folder = find_model(_exported(name, os.fspath(weights or self.entry.repository)), "encode")
        with folder.reading_card() as card:
            self._picture_size = tuple(card["picture_size"])
        # Only when asked: these networks have never run on a GPU.
        self.device = "cuda" if device == "cuda" else "cpu"
        if device == "cuda":
            cuda.load_cuda()
        self._session = Session(folder.path / NETWORK, [cuda.CUDA] * (device == "cuda") + [CPU])
        if self.entry.most_tokens:
            self._tokenizer = _load_tokenizer(folder.path / TOKENIZER, self.entry.most_tokens)

    def states(self, picture: Pixels, words: Sequence[Word]) -> States:
        """One page at a time, so no token is padding, and a plain mean is the masked mean."""
        inputs = self._tokens(words) if self.entry.most_tokens else {}
        if self.entry.colours:
            inputs["pixel_values"] = self._pixels(picture)
        outputs = self._session.run(**{name: value[None] for name, value in inputs.items()})
        nothing = np.zeros((0, next(iter(outputs.values())).shape[-1]), np.float32)
        return States(outputs.get("text", nothing), outputs.get("image", nothing))

    def _tokens(self, words: Sequence[Word]) -> dict[str, NDArray[Any]]:
        encoding = self._tokenizer.encode([word.text for word in words], is_pretokenized=True)
        inputs = {"input_ids": np.array(encoding.ids, np.int64)}
        if self.entry.takes_boxes:
            boxes = np.array(
                [(0,) * 4 if at is None else words[at][1:] for at in encoding.word_ids]
            )
            if (
                not self.entry.colours
            ):  # The first LayoutLM puts its closing token in the far corner.
                boxes[-1] = 1
            inputs["bbox"] = (boxes.clip(0, 1) * _BOX_GRID).astype(np.int64)
        return inputs

    def _pixels(self, picture: Pixels) -> Vectors:
        image, size = Image.fromarray(picture), self._picture_size
        image = ImageOps.pad(image, size) if self.entry.keeps_proportions else image.resize(size)
        mean, deviation = np.array(self.entry.colours, np.float32)[..., None, None]
        return np.asarray((np.asarray(image, np.float32) / 255 - mean) / deviation, np.float32)


def _exported(name: str, weights: str) -> Path:
    """The model folder in the cache, which the first use makes."""
    origin: object = weights
    if (folder := Path(weights)).is_dir():
        files = sorted((file, file.stat().st_mtime_ns) for file in folder.resolve().iterdir())
        origin = files
    path = (
        cache_folder() / "encoders" / f"{name}-{xxhash.xxh3_64_hexdigest(ascii(origin).encode())}"
    )
    if not (path / CARD).exists():
        with needs_extra("encoders"):
            from pss_fast.training.grouping.paper_export import export_encoder
        export_encoder(name, weights, path)
    return path


def _load_tokenizer(path: Path, most_tokens: int) -> Any:
    with needs_extra("encoders"):
        from tokenizers import Tokenizer
    try:
        tokenizer = Tokenizer.from_str(path.read_text("utf-8"))
    except Exception as error:  # The library raises plain exceptions.
        raise ModelError(f"{path} cannot be read: {cause(error)}") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(most_tokens)
    return tokenizer
