"""Trains a region model on a user's labelled screenshots, and writes its folder."""

import json
import math
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import torch

from pss_fast.errors import OptionError
from pss_fast.regions.labelme import LabelFile
from pss_fast.regions.model import DENSITY_NETWORK, NETWORK, DensityEstimator, NetworkSpec
from pss_fast.runtime.models import ModelFolder, writing_model
from pss_fast.training.common.export import load_weights
from pss_fast.training.regions import fit_paper, fit_regions
from pss_fast.training.regions.batches import Source
from pss_fast.training.regions.curves import plot_curves
from pss_fast.training.regions.examples import Example, read_examples
from pss_fast.training.regions.export import export_exact, export_int8
from pss_fast.training.regions.fit import CurvePoint
from pss_fast.training.regions.network import RegionNetwork

_EPOCHS, _LEAST_STEPS, _POINTS = 20, 150, 15
_RATE, _RATE_FOR_NEW_CLASSES = 2e-4, 1e-3


class Trainer:
    def __init__(
        self,
        base: ModelFolder,
        training: Sequence[LabelFile],
        held_out: Sequence[LabelFile],
        classes: Sequence[str],
        device: torch.device,
    ) -> None:
        self._base, self._files, self._classes = base, (training, held_out), classes
        self._device = device

    def fine_tune(self, output: Path, epochs: int | None) -> None:
        """Fine-tunes the base model. A class that it knows keeps its weights."""
        with self._base.reading_card() as card:
            known = NetworkSpec.of(card)
        if not known.boxes:
            raise OptionError(f"{self._base.path} is one of the paper's networks, which start anew")
        torch.manual_seed(0)
        load_weights(network := RegionNetwork(len(known.classes)), self._base)
        network.rename_classes(known.classes, self._classes)
        training, held_out = self._examples(fit_regions.SCALE)
        per_epoch = len(training) / fit_regions.BATCH
        steps = math.ceil(epochs * per_epoch if epochs else max(_EPOCHS * per_epoch, _LEAST_STEPS))
        rate = _RATE if set(self._classes) <= set(known.classes) else _RATE_FOR_NEW_CLASSES
        sources = [Source(training, 1)]
        curve = fit_regions.fit_regions(
            network,
            sources,
            self._classes,
            steps,
            rate,
            self._device,
            held_out=held_out,
            report_every=math.ceil(steps / _POINTS),
        )
        spec = fit_regions.network_spec(self._classes)
        with self._writing(output, "regions", "muon", spec, curve, per_epoch) as folder:
            export_int8(network, fit_regions.calibration_batches(sources, self._classes), folder)

    def train_paper_network(
        self, output: Path, name: str, optimiser: str, channels: int | None, epochs: int | None
    ) -> None:
        epochs, channels = epochs or fit_paper.EPOCHS, channels or fit_paper.CHANNELS
        examples = self._examples(fit_paper.SCALE)
        network, spec, curve = fit_paper.fit_paper(
            name, optimiser, channels, examples, self._classes, epochs, self._device
        )
        with self._writing(output, name, optimiser, spec, curve, curve[-1].step / epochs) as folder:
            export_exact(network, folder / NETWORK)

    def _examples(self, scale: float) -> tuple[list[Example], list[Example]]:
        estimate = DensityEstimator(self._base.path / DENSITY_NETWORK).estimate
        training, held_out = (read_examples(files, scale, estimate) for files in self._files)
        return training, held_out

    @contextmanager
    def _writing(
        self,
        output: Path,
        name: str,
        optimiser: str,
        spec: NetworkSpec,
        curve: list[CurvePoint],
        steps_per_epoch: float,
    ) -> Iterator[Path]:
        facts = {
            "screenshots": len(self._files[0]),
            "steps": curve[-1].step,
            "optimiser": optimiser,
        }
        card = {"name": output.resolve().name, "job": "regions", "architecture": name}
        with writing_model(output, card | asdict(spec) | {"own_data": facts}) as folder:
            yield folder
            shutil.copyfile(self._base.path / DENSITY_NETWORK, folder / DENSITY_NETWORK)
            points = {"format": 1, "curve": [point.as_json() for point in curve]}
            (folder / "curves.json").write_text(json.dumps(points) + "\n")
            plot_curves({name: {optimiser: curve}}, steps_per_epoch, folder / "curves.png")
