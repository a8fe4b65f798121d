"""Fine-tunes an encoder on the user's pages, less the last fifth of each stream's documents."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from pss_fast.errors import InputError, ModelError
from pss_fast.labels import LEFT_OUT, starts_of
from pss_fast.metrics import BoundaryScores, score_boundaries
from pss_fast.pages import Page, PageRef, Size
from pss_fast.pages.parallel import read_in_workers
from pss_fast.reading.recogniser import Recogniser
from pss_fast.runtime.models import drafting_model, move_model, write_card, writing_model
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.learning.examples import label_printed, page_records, score_labelled
from pss_fast.splitting.logistic import sigmoid
from pss_fast.splitting.model import SplittingModel, turn_thumbnail
from pss_fast.splitting.record import PageRecord
from pss_fast.training.splitting import vgg16
from pss_fast.training.splitting.batches import DocumentPool
from pss_fast.training.splitting.corpus import page_traits
from pss_fast.training.splitting.export import export_networks, export_vgg16, new_card
from pss_fast.training.splitting.fit_pictures import (
    Schedule,
    TrainingPages,
    calibration_batches,
    fit_pictures,
)
from pss_fast.training.splitting.labelled_streams import (
    ProcessedStream,
    check_enough,
)
from pss_fast.training.splitting.networks import PictureModel
from pss_fast.training.splitting.report import TrainingReport
from pss_fast.training.splitting.sequence import SplittingNetworks
from pss_fast.training.splitting.stored_networks import load_network

ENCODER_EPOCHS = 10
_RATE, _BATCH_PAGES = 2e-4, 48
_HELD_OUT_EVERY = 5


@dataclass(frozen=True)
class _OwnPages:
    """The printed pages of all streams, end to end."""

    refs: list[PageRef]
    encoded: list[PageRecord]  # by the model that training starts from
    starts: NDArray[np.bool_]
    held_out: NDArray[np.bool_]
    workers: Workers
    recogniser: Recogniser | None

    @classmethod
    def read(
        cls, processed: Iterable[ProcessedStream], workers: Workers, recogniser: Recogniser | None
    ) -> "_OwnPages":
        refs, encoded, starts, places = [], [], [], []
        for stream, pages in processed:
            documents = label_printed(stream.labels, pages)
            kept = np.flatnonzero(documents != LEFT_OUT).tolist()
            refs += [stream.refs[index] for index in kept]
            encoded += [pages[index] for index in kept]
            starts.append(starts_of(documents[kept]))
            places.append(starts[-1].cumsum() / max(starts[-1].sum(), 1))
        is_start, place = np.concatenate(starts), np.concatenate(places)
        check_enough(int(is_start.sum()))
        # The documents nearest to the ends of their streams, so that short streams work too.
        ranks = np.argsort(place[is_start], kind="stable").argsort()
        is_held_out = ranks >= len(ranks) - len(ranks) // _HELD_OUT_EVERY
        held_out = is_held_out[is_start.cumsum() - 1]
        return cls(refs, encoded, is_start, held_out, workers, recogniser)

    def training_part(self, size: Size) -> tuple[list[Page], NDArray[np.bool_]]:
        """Returns the training pages set upright, and which of them start a document."""
        indexes = np.flatnonzero(~self.held_out & [page.error is None for page in self.encoded])
        if not len(indexes):
            raise InputError("none of the pages to learn from can be read")
        refs = [self.refs[index] for index in indexes]
        pages = read_in_workers(refs, size, self.workers)
        upright = [
            replace(page, thumbnail=turn_thumbnail(page.thumbnail, self.encoded[i].quarter_turns))
            for i, page in zip(indexes, pages, strict=True)
        ]
        return upright, starts_of(self.starts.cumsum()[indexes])

    def _score(self, model: SplittingModel, encoded: list[PageRecord]) -> BoundaryScores:
        truth = self.starts[self.held_out]
        if "scorer" in model.folder.card:
            probabilities = sigmoid(score_labelled(model, encoded, truth.cumsum()).logits)
        else:
            probabilities = np.array([page.first_page_chance or 0 for page in encoded])
        return score_boundaries(truth, probabilities >= model.start_threshold)

    def report(self, base: SplittingModel, new: SplittingModel) -> TrainingReport:
        indexes = np.flatnonzero(self.held_out)
        refs = [self.refs[index] for index in indexes]
        before = self._score(base, [self.encoded[index] for index in indexes])
        after = self._score(new, page_records(new, self.recogniser, refs, self.workers))
        unreadable = sum(page.error is not None for page in self.encoded)
        counts = len(self.refs), int(self.starts.sum()), int(self.held_out.sum()), unreadable
        return TrainingReport(*counts, before, after)


def fine_tune_encoder(
    base: SplittingModel,
    recogniser: Recogniser | None,
    processed: Iterable[ProcessedStream],
    output: Path,
    workers: Workers,
    epochs: int | None,
    device: torch.device,
    *,
    keeps_worse: bool,
) -> TrainingReport:
    networks = load_network(base.folder)
    if not isinstance(networks, SplittingNetworks):
        raise ModelError(f"the model {base.name} is a VGG16, which only vgg16 trains", hint="fit")
    own = _OwnPages.read(processed, workers, recogniser)
    pages, starts = own.training_part(base.encoder.size)
    pictures = np.stack([page.thumbnail for page in pages])
    documents = [range(*pair) for pair in pairwise([*np.flatnonzero(starts), len(pages)])]
    training = TrainingPages(
        torch.from_numpy(pictures).to(device),
        torch.tensor([page_traits(page.lines) for page in pages], device=device),
        [DocumentPool(documents, source=0, weight=1, bitonal=mode) for mode in (False, True)],
    )
    steps = math.ceil((epochs or ENCODER_EPOCHS) * len(pages) / _BATCH_PAGES)
    model = PictureModel()
    model.encoder, model.scorer = networks.encoder, networks.scorer.pictures
    fit_pictures(
        model, training, Schedule(steps, _BATCH_PAGES, _RATE, seed=0, freezes_batch_norm=True)
    )

    # An adapter belongs to the vectors that it was fitted to.
    card = base.folder.card | {
        "scorer": base.folder.card["scorer"] | {"adapted": False, "examples": False}
    }
    export = partial(export_networks, networks, calibration_batches(training))
    return _write(export, card, "encoder", base, own, output, keeps_worse)


def fine_tune_vgg16(
    base: SplittingModel,
    processed: Iterable[ProcessedStream],
    output: Path,
    workers: Workers,
    epochs: int | None,
    device: torch.device,
) -> TrainingReport:
    network, epochs = vgg16.Vgg16(fine_tuned=True), epochs or vgg16.PAPER_EPOCHS
    own = _OwnPages.read(processed, workers, None)
    network.load_pretrained()
    pages, starts = own.training_part(Size(vgg16.SIDE, vgg16.SIDE))
    vgg16.fine_tune(network, [page.thumbnail for page in pages], starts, epochs, device)
    card = _vgg16_card(output, epochs)
    return _write(
        partial(export_vgg16, network), card, "vgg16", base, own, output, keeps_worse=True
    )


def save_vgg16(network: vgg16.Vgg16, output: Path, epochs: int) -> None:
    with writing_model(output, _vgg16_card(output, epochs)) as folder:
        export_vgg16(network, folder)


def export_pretrained_vgg16(output: Path) -> None:
    network = vgg16.Vgg16(fine_tuned=False)
    network.load_pretrained()
    save_vgg16(network, output, epochs=0)


def _vgg16_card(output: Path, epochs: int) -> dict[str, Any]:
    architecture = "vgg16-fine-tuned" if epochs else "vgg16"
    training = {"fine_tuned_from": f"{vgg16.CHECKPOINT} (BSD-3-Clause)", "epochs": epochs}
    card = new_card(output.resolve().name, architecture, vgg16.SIDE, vgg16.SIDE)
    return card | {"training": training}


def _write(
    export: Callable[[Path], None],
    card: dict[str, Any],
    fitted: str,
    base: SplittingModel,
    own: _OwnPages,
    output: Path,
    keeps_worse: bool,
) -> TrainingReport:
    """Exports the model, scores the exported files, and publishes them unless they are worse."""
    card = card | {"name": output.resolve().name}
    with drafting_model(output) as draft:
        export(draft)
        write_card(card, draft)
        report = own.report(base, SplittingModel(draft))
        if report.is_worse and not keeps_worse:
            return replace(report, was_written=False)
        write_card(
            card | {"own_data": {"from": base.name, "fitted": fitted, **report.as_json()}}, draft
        )
        move_model(draft, output)
    return report
