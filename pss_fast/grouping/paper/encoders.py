"""Runs a pretrained encoder on a page and its words, and exports it to ONNX on first use."""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray
from PIL import Image, ImageOps

from pss_fast.errors import ModelError, OptionError, OutputError, PssFastError, cause, needs_extra
from pss_fast.grouping.paper.catalogue import ENCODERS
from pss_fast.pages import Pixels, Word
from pss_fast.runtime import cuda
from pss_fast.runtime.machine import cache_folder
from pss_fast.runtime.models import CARD, find_model
from pss_fast.runtime.neighbours import Vectors
from pss_fast.runtime.network import check_device
from pss_fast.runtime.sessions import CPU, Outputs, Session
from pss_fast.runtime.worker_process import Shared, call_coordinator, is_worker

NETWORK, TOKENIZER = "encoder.onnx", "tokenizer.json"
_BOX_GRID = 1000
_EXPORT_PROGRAM = "pss_fast.training.grouping.paper_export"
_EXPORT_ERRORS = {kind.__name__: kind for kind in (ModelError, OptionError, OutputError)}

log = logging.getLogger(__name__)


class States(NamedTuple):
    """The last hidden states, with a row for each token. Text or image may have no tokens."""

    text: Vectors
    image: Vectors


class PaperEncoder(Shared):
    """A pretrained encoder. `weights` is a Hugging Face id or a folder with other weights for it.

    Workers prepare its inputs, but the coordinator runs the network, as it runs a large `Network`:
    one copy takes up to several gigabytes.
    """

    def __init__(
        self, name: str, weights: str | os.PathLike[str] | None = None, device: str = "auto"
    ) -> None:
        check_device(device)
        self.name, self.spec = name, ENCODERS[name]
        folder = find_model(_exported(name, os.fspath(weights or self.spec.repository)), "encode")
        with folder.reading_card() as card:
            self._picture_size = tuple(card["picture_size"])
        # Only when asked: these networks have never run on a GPU.
        self.device = "cuda" if device == "cuda" else "cpu"
        providers = [CPU]
        if device == "cuda":
            cuda.load_cuda()
            providers = [cuda.CUDA, CPU]
        self._session = Session(folder.path / NETWORK, providers)
        if self.spec.most_tokens:
            self._tokenizer = _load_tokenizer(folder.path / TOKENIZER, self.spec.most_tokens)

    def states(self, picture: Pixels, words: Sequence[Word]) -> States:
        """Encodes one page. So no token is padding, and a plain mean is the masked mean."""
        inputs = self._tokens(words) if self.spec.most_tokens else {}
        if self.spec.colours:
            inputs["pixel_values"] = self._pixels(picture)
        outputs = self._run({name: value[None] for name, value in inputs.items()})
        nothing = np.zeros((0, next(iter(outputs.values())).shape[-1]), np.float32)
        return States(outputs.get("text", nothing), outputs.get("image", nothing))

    def state_for_worker(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def _run(self, inputs: dict[str, NDArray[Any]]) -> Outputs:
        if is_worker():
            return call_coordinator(PaperEncoder._run, self, inputs)
        return self._session.run(**inputs)

    def _tokens(self, words: Sequence[Word]) -> dict[str, NDArray[Any]]:
        encoding = self._tokenizer.encode([word.text for word in words], is_pretokenized=True)
        inputs = {"input_ids": np.array(encoding.ids, np.int64)}
        if self.spec.takes_boxes:
            boxes = np.array(
                [(0,) * 4 if at is None else words[at][1:] for at in encoding.word_ids]
            )
            # The first LayoutLM puts its closing token in the far corner.
            if not self.spec.colours:
                boxes[-1] = 1
            inputs["bbox"] = (boxes.clip(0, 1) * _BOX_GRID).astype(np.int64)
        return inputs

    def _pixels(self, picture: Pixels) -> Vectors:
        image, size = Image.fromarray(picture), self._picture_size
        image = ImageOps.pad(image, size) if self.spec.keeps_proportions else image.resize(size)
        mean, deviation = np.array(self.spec.colours, np.float32)[..., None, None]
        return np.asarray((np.asarray(image, np.float32) / 255 - mean) / deviation, np.float32)


def _exported(name: str, weights: str) -> Path:
    """Returns the encoder's model folder in the cache, and exports it if it is not there."""
    origin: object = weights
    if (folder := Path(weights)).is_dir():
        files = sorted((file, file.stat().st_mtime_ns) for file in folder.resolve().iterdir())
        origin = files
    path = (
        cache_folder() / "encoders" / f"{name}-{xxhash.xxh3_64_hexdigest(ascii(origin).encode())}"
    )
    if not (path / CARD).exists():
        _export(name, weights, path)
    return path


def _export(name: str, weights: str, path: Path) -> None:
    """Runs the export as a program of its own, which keeps torch out of this process."""
    log.info("exporting %s to %s, which is needed only once", weights, path)
    command = [sys.executable, "-P", "-m", _EXPORT_PROGRAM, name, weights, str(path)]
    try:
        program = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
    except (OSError, ValueError) as error:
        raise ModelError(f"{weights} cannot be exported: {cause(error)}") from error
    try:
        _, remarks = program.communicate()
    except BaseException:
        program.terminate()  # on which it removes its scratch files
        program.communicate()
        raise
    if program.returncode:
        raise _export_error(weights, remarks.decode(errors="replace"), program.returncode)


def _export_error(weights: str, remarks: str, exit_code: int) -> PssFastError:
    """Returns the error that the export reported as a line of JSON, or else how it ended."""
    lines = remarks.strip().splitlines()
    for line in reversed(lines):
        with suppress(ValueError, KeyError, TypeError):
            report = json.loads(line)
            return _EXPORT_ERRORS[report["error"]](report["message"])
    reason = lines[-1] if lines and exit_code > 0 else "it was stopped, perhaps for lack of memory"
    return ModelError(f"{weights} cannot be exported: {reason}")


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
