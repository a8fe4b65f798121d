"""A model is a folder of ONNX files with a JSON card. Nothing in it is ever unpickled."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pss_fast.errors import ModelError, cause

FORMAT = 1
CARD = "card.json"
BUNDLED = Path(__file__).parent.parent / "models"


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    card: dict[str, Any]


def find_model(model: str | os.PathLike[str]) -> ModelFolder:
    """`model` is the name of a bundled model, or a folder."""
    bundled = sorted(card.parent.name for card in BUNDLED.glob(f"*/{CARD}"))
    path = BUNDLED / model if model in bundled else Path(model)
    if not os.path.isfile(path / CARD):  # noqa: PTH113 - Path.is_file raises on some names
        raise ModelError(
            f"model {os.fspath(model)!r} is neither bundled ({', '.join(bundled)}) nor a folder "
            f"with a {CARD}"
        )
    try:
        card = json.loads((path / CARD).read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"{path / CARD} cannot be read: {cause(error)}") from error
    version = card.get("format") if isinstance(card, dict) else None
    if version != FORMAT:
        raise ModelError(f"{path / CARD} has format {version}; this version reads format {FORMAT}")
    return ModelFolder(path, card)
