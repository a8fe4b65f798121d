"""Writes a model folder that is another model with an adapter."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pss_fast.runtime.models import writing_model
from pss_fast.splitting.learning.adapter import Adapter
from pss_fast.splitting.model import (
    ADAPTER,
    ENCODER,
    HALF_ENCODER,
    LINEAR_ADAPTER,
    SCORER,
    WEIGHTS,
    SplittingModel,
)


def write_adapted(
    model: SplittingModel, adapter: Adapter, output: Path, report: Mapping[str, Any]
) -> None:
    """Writes the model with these corrections on top of its own. `report` goes into its card."""
    card = model.folder.card
    card = card | {
        "name": output.resolve().name,
        "scorer": card["scorer"] | {"examples": True},
        "own_data": {"from": model.name, "fitted": "scorer", **report},
    }
    with writing_model(output, card) as folder:
        for name in (ENCODER, HALF_ENCODER, SCORER, LINEAR_ADAPTER, WEIGHTS):
            if (model.folder.path / name).exists():  # splitting works without the weights
                shutil.copyfile(model.folder.path / name, folder / name)
        adapter.plus(model.scorer.adapter).save(folder / ADAPTER)
