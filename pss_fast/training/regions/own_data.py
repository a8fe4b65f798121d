"""Trains on a user's labelled screenshots. Importing this loads no torch."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

from pss_fast.errors import InputError, OptionError, needs_extra
from pss_fast.metrics.masks import RegionScores
from pss_fast.pages.inputs import Paths, distinct_paths
from pss_fast.pages.stream import PathLike
from pss_fast.regions.evaluation import score_finder
from pss_fast.regions.finder import RegionFinder
from pss_fast.regions.labelme import class_names, find_labels
from pss_fast.regions.model import DEFAULT_MODEL
from pss_fast.runtime.models import check_replaceable, drafting_model, find_model, move_model
from pss_fast.runtime.network import Device, check_device
from pss_fast.training.common.options import check_epochs

Architecture = Literal["regions", "seg-unet", "unet", "fcn8"]
Optimiser = Literal["adam", "adagrad", "sgd"]

MAX_CHANNELS = 64
_HELD_OUT_EVERY = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RegionReport:
    classes: tuple[str, ...]
    taught: int  # the number of screenshots that were trained on
    held_out: int
    before: RegionScores | None  # on the held-out screenshots, if there are any
    after: RegionScores | None
    was_written: bool = True  # A model that is worse is not, unless that is forced.

    @property
    def is_worse(self) -> bool:
        return bool(self.before and self.after and self.after.mean_iou < self.before.mean_iou)

    def as_json(self) -> dict[str, Any]:
        scores = {"before": self.before, "after": self.after}
        return (
            vars(self)
            | {k: s and s.as_json() for k, s in scores.items()}
            | {"is_worse": self.is_worse}
        )


def train_regions(
    inputs: Paths,
    output: PathLike,
    *,
    model: PathLike = DEFAULT_MODEL,
    fit: Architecture = "regions",
    epochs: int | None = None,
    optimiser: Optimiser | None = None,
    channels: int | None = None,
    force: bool = False,
    device: Device = "auto",
) -> RegionReport:
    """Writes a region model's folder, and returns its scores on held-out screenshots.

    An input is a LabelMe file or a folder of them. Every fifth screenshot is held out.
    `fit="regions"` fine-tunes `model`. The paper's networks start anew, with its settings. `device`
    is where the network trains.
    """
    _check_options(fit, epochs, optimiser, channels, device)
    check_replaceable(folder := Path(output), force)
    files, finder = find_labels(distinct_paths(inputs)), RegionFinder(model)
    if len(classes := class_names(files)) < 2:
        raise InputError("no screenshot has a labelled shape to learn from")
    if set(classes) <= set(finder.classes):  # so that a mask's numbers keep their meaning
        classes = finder.classes
    if all(file.is_prediction for file in files) and not force:
        raise InputError("every file is as regions wrote it, and so no label; correct them first")
    if uncorrected := sum(file.is_prediction for file in files):
        log.warning(
            "%d of %d files are as regions wrote them, so the new model learns its errors too",
            uncorrected,
            len(files),
        )
    if "own_data" in (base := find_model(model, "regions")).card:
        log.warning("%s has been trained before; if on these pages, the scores are too good", model)
    held_out = files[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY]
    training = [file for number, file in enumerate(files, 1) if number % _HELD_OUT_EVERY]
    with needs_extra("train"):
        from pss_fast.training.common.device import choose_device
        from pss_fast.training.regions.fine_tune import Trainer
    trainer = Trainer(base, training, held_out, classes, choose_device(device))
    before = score_finder(finder, held_out) if held_out else None
    log.info("learning %s from %d screenshots", ", ".join(classes), len(training))
    with drafting_model(folder) as draft:
        if fit == "regions":
            trainer.fine_tune(draft, epochs)
        else:
            trainer.train_paper_network(draft, fit, optimiser or "adam", channels, epochs)
        after = score_finder(RegionFinder(draft), held_out) if held_out else None
        report = RegionReport(classes, len(training), len(held_out), before, after)
        # The paper's networks are there to be compared with, and are expected to be worse.
        if report.is_worse and fit == "regions" and not force:
            return replace(report, was_written=False)
        move_model(draft, folder)
    return report


def _check_options(
    fit: str, epochs: int | None, optimiser: str | None, channels: int | None, device: str
) -> None:
    if fit not in get_args(Architecture):
        choices = ", ".join(get_args(Architecture))
        raise OptionError(f"for screenshots, fit must be one of {choices}")
    if optimiser not in (None, *get_args(Optimiser)):
        raise OptionError(f"there is no optimiser {optimiser!r}")
    if fit == "regions" and (optimiser or channels is not None):
        raise OptionError("optimiser and channels are for one of the paper's networks", hint="fit")
    check_epochs(epochs)
    if channels is not None and not 1 <= channels <= MAX_CHANNELS:
        raise OptionError(f"channels run from 1 to {MAX_CHANNELS}")
    check_device(device)
