"""Finds, loads and writes model folders: ONNX files with a JSON card. Nothing is unpickled."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from pss_fast.errors import ModelError, OutputError, cause, check_format
from pss_fast.runtime.network import Network, Shape

FORMAT = 1
CARD = "card.json"
BUNDLED = Path(__file__).parent.parent / "models"
_FAMILIES = {"split": "pss", "unshred": "shred"}  # how bundled names begin, if not with the job
_SUCCESSORS = {"pss-small-2": "pss-small-3"}  # Profiles and programs may hold a released name.


@dataclass(frozen=True)
class ModelFolder:
    """A model's folder and its card, from which every job loads its networks."""

    path: Path
    card: dict[str, Any]

    @property
    def name(self) -> str:
        with self.reading_card() as card:
            return str(card["name"])

    def network(
        self, file: str, picture_shape: Shape | None, device: str, gpu_shape: Shape | None = None
    ) -> Network:
        """Loads a network that takes pictures. A GPU gets its fp16 twin, if the folder has one."""
        path = self.path / file
        twin = path.with_stem(f"{path.stem}-fp16")
        return Network(path, twin if twin.exists() else path, picture_shape, device, gpu_shape)

    def digest(self, *files: str) -> str:
        """Returns a digest of those of these files that the folder has."""
        paths = (self.path / file for file in files)
        return xxhash.xxh3_64_hexdigest(b"".join(p.read_bytes() for p in paths if p.exists()))

    @contextmanager
    def reading_card(self) -> Iterator[dict[str, Any]]:
        """Yields the card, and turns a missing key or a wrong value into a `ModelError`."""
        try:
            yield self.card
        except KeyError as error:
            raise ModelError(f"{self.path / CARD} lacks {error}") from error
        except (TypeError, ValueError, AttributeError) as error:
            raise ModelError(
                f"{self.path / CARD} is not the card of a model for this job"
            ) from error


def current_name(name: str) -> str:
    """Returns the name of the bundled model that has replaced this one, or else the same name."""
    return _SUCCESSORS.get(name, name)


def find_model(model: str | os.PathLike[str], job: str = "split") -> ModelFolder:
    """Finds a model for this job, by the name of a bundled one or by its folder."""
    bundled = sorted(
        card.parent.name for card in BUNDLED.glob(f"{_FAMILIES.get(job, job)}-*/{CARD}")
    )
    name = current_name(model) if isinstance(model, str) else None
    path = BUNDLED / name if name and name in bundled else Path(model)
    if not os.path.isfile(path / CARD):  # noqa: PTH113 - Path.is_file raises on some names
        raise ModelError(
            f"model {os.fspath(model)!r} is neither bundled ({', '.join(bundled)}) nor a folder "
            f"with a {CARD}"
        )
    try:
        card = json.loads((path / CARD).read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"{path / CARD} cannot be read: {cause(error)}") from error
    check_format(
        card.get("format") if isinstance(card, dict) else None, FORMAT, path / CARD, ModelError
    )
    with (folder := ModelFolder(path, card)).reading_card():
        if card["job"] != job:
            raise ModelError(f"{path} is a model for {card['job']}, not for {job}")
    return folder


def check_replaceable(path: Path, force: bool) -> None:
    """Refuses a folder for a new model unless it is empty or, with `force`, holds a model."""
    try:
        nearest = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise OutputError(f"{nearest} is not a folder that can be written to")
        if not path.exists() or not any(path.iterdir()):
            return
        holds_model = (path / CARD).is_file() and any(path.glob("*.onnx"))
    except OSError as error:
        raise OutputError(f"{path}: {cause(error)}") from error
    if not holds_model:
        raise OutputError(f"{path} is not empty and holds no model; choose another folder")
    if not force:
        raise OutputError(f"{path} holds a model", hint="force-replace")


def write_card(card: dict[str, Any], folder: Path) -> None:
    (folder / CARD).write_text(json.dumps({"format": FORMAT, **card}, indent=2) + "\n")


@contextmanager
def drafting_model(path: Path) -> Iterator[Path]:
    """Yields a scratch folder of the same name and on the same disk. Nothing of it is kept."""
    try:
        was_there = path.exists()
        path.mkdir(parents=True, exist_ok=True)
        try:
            with tempfile.TemporaryDirectory(prefix=".", dir=path) as scratch:
                (draft := Path(scratch, path.resolve().name)).mkdir()
                yield draft.absolute()
        finally:
            if not (was_there or any(path.iterdir())):
                path.rmdir()
    except OSError as error:
        raise OutputError(f"{path}: {cause(error)}") from error


def move_model(draft: Path, path: Path) -> None:
    """Replaces the model in `path`, the card last."""
    for earlier in path.glob("*.onnx"):  # or a GPU would go on running it
        if not (draft / earlier.name).exists():
            earlier.unlink()
    for file in sorted(draft.iterdir(), key=lambda file: file.name == CARD):
        file.replace(path / file.name)


@contextmanager
def writing_model(path: Path, card: dict[str, Any]) -> Iterator[Path]:
    """Yields a scratch folder, whose files move to `path` when all are written."""
    with drafting_model(path) as draft:
        yield draft
        write_card(card, draft)
        move_model(draft, path)
