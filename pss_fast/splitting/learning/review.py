"""Holds the decisions of one review: the operator's answers, and the cuts that follow from them.

The review page and `evaluate` both work through `Review`. Pages count from 0 here, in the order
of the paper.
"""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pss_fast.errors import InputError
from pss_fast.manifest import (
    Manifest,
    apply_review,
    changed_cuts,
    reading_order,
    starts_as_split,
    sure_threshold,
)
from pss_fast.pages import Stream
from pss_fast.reading.recogniser import Recogniser
from pss_fast.runtime.workers import Workers
from pss_fast.splitting.learning.examples import page_features, page_records
from pss_fast.splitting.learning.learner import Learner
from pss_fast.splitting.model import DEFAULT_MODEL, SplittingModel

Flags = NDArray[np.bool_]

MOST_PAGES_TO_LEARN = 20_000
# With any of these, one cut depends on the others or is not the model's, so none may move alone.
_RULES_OVER_CUTS = (
    "count",
    "fixed_pages",
    "min_pages",
    "max_pages",
    "only_separators",
    "barcode_changes",
)
_SAFE_ERRORS, _SAFE_SHARE = 0.5, 0.01


@cache
def review_models() -> tuple[SplittingModel, Recogniser]:
    """Loads the bundled models once, for all the scans of a review."""
    return SplittingModel(DEFAULT_MODEL), Recogniser()


class StreamLearner:
    """A learner for the printed pages of a stream. Making one takes about as long as a split."""

    def __init__(self, manifest: Manifest, stream: Stream, workers: Workers) -> None:
        # Its features only say which pages are alike, so they serve whichever model has split.
        (model, recogniser), order = review_models(), reading_order(manifest)
        reader = None if manifest.get("settings", {}).get("read") is False else recogniser
        records = page_records(model, reader, [stream.pages[n - 1] for n in order], workers)
        indexes, features = page_features(model, records)
        chances = [manifest["pages"][order[index] - 1]["start_probability"] for index in indexes]
        self.indexes = np.array(indexes, np.intp)
        self.learner = Learner(np.array(chances, float), features, len(records[0].vector))


def can_learn(manifest: Manifest) -> bool:
    """Whether an answer may move this split's other cuts."""
    settings = manifest.get("settings", {})
    return (
        manifest.get("method") == "sequence"
        and manifest["page_count"] <= MOST_PAGES_TO_LEARN
        and not any(map(settings.get, _RULES_OVER_CUTS))
        and any(entry["role"] == "content" for entry in manifest["pages"])
    )


class Review:
    """The state of a review, which is read from a manifest and stored in it again.

    Whether a page is left out is kept apart from the cuts, so putting it back restores them.
    """

    def __init__(self, manifest: Manifest, learner: StreamLearner | None = None) -> None:
        self.order, self._learner = np.array(reading_order(manifest)), learner
        self._index_by_page = self.order.argsort()
        entries = [manifest["pages"][number - 1] for number in self.order.tolist()]
        roles = np.array([entry.get("role_as_split", entry["role"]) for entry in entries])
        settings, stored = manifest.get("settings", {}), manifest.get("review", {})
        documents = [document["pages"] for document in manifest["documents"]]
        listed = [number for pages in documents for number in pages]
        self.is_out = ~self._flags(listed)
        if listed != self.order[~self.is_out].tolist():
            raise InputError(
                "its documents change the order of the pages, which a review would undo"
            )
        self._is_blank, self._is_separator = roles == "blank", roles == "separator"
        self._sure = sure_threshold(manifest)
        self.chances = np.array([entry["start_probability"] for entry in entries], float)
        self.is_doubtful = np.array([bool(entry.get("doubtful")) for entry in entries])
        self._as_split = self._flags(starts_as_split(manifest))
        delivered = [self._indexes(entry["pages"]) for entry in manifest.get("delivered", ())]
        self.is_delivered, self._starts_delivered = self._flags(()), self._flags(())
        for pages in delivered:  # with the blank pages that were dropped inside it
            self.is_delivered[pages[0] : pages[-1] + 1] = self._starts_delivered[pages[0]] = True
        self._is_free = self._free_pages(
            roles == "content", bool(settings.get("duplex") or settings.get("two_pass"))
        )

        self._cuts = self._flags(stored.get("cuts", ()))  # as if no page were left out
        self._joins = self._flags(stored.get("joins", ()))  # no cut, though it follows a separator
        self._answered = dict.fromkeys(self._indexes(stored.get("answered", ())))
        if "cuts" not in stored or self.documents() != documents:  # It was last changed elsewhere.
            self._adopt(manifest, documents)
        if manifest.get("reviewed"):  # Finish has accepted them all.
            self._answered |= dict.fromkeys(np.flatnonzero(self._is_free).tolist())
        self._rescore(moves=False)

    @property
    def starts(self) -> Flags:
        """Whether each page begins a document."""
        starts = (self._cuts | (self._follows_separator() & ~self._joins)) & ~self.is_out
        starts[np.flatnonzero(~self.is_out)[:1]] = True
        # Nothing joins a delivered document, at either end.
        starts |= self._follows_delivered()
        return np.where(self.is_delivered, self._starts_delivered, starts)

    @property
    def doubts(self) -> Flags:
        """Whether each decision is in doubt. One about a page that was left out waits for it."""
        return np.asarray(self.is_doubtful & ~self._is_dropped())

    @property
    def is_answered(self) -> Flags:
        is_answered = np.zeros(len(self.order), bool)
        is_answered[list(self._answered)] = True
        return is_answered

    @property
    def has_moved(self) -> Flags:
        """Whether each cut differs from the split's, though nobody has touched it."""
        return np.asarray(self._is_open() & (self._cuts != self._as_split))

    @property
    def is_as_split(self) -> Flags:
        """Whether each decision is still the split's."""
        return np.asarray(self.starts == self._as_split)

    @property
    def is_as_answered(self) -> Flags:
        """Whether each decision is the operator's, and not that of a page left out since."""
        return np.asarray(self.is_answered & (self.starts == self._cuts))

    @property
    def errors_left(self) -> float:
        """The expected number of wrong decisions."""
        return float(self._error_chances().sum())

    @property
    def is_safe_to_stop(self) -> bool:
        """Whether 99% of the decisions are probably right, and no rule is in doubt."""
        most = max(_SAFE_ERRORS, _SAFE_SHARE * np.count_nonzero(~self._is_blank & ~self.is_out))
        return bool(self.errors_left < most and not (self.doubts & ~self._is_free).any())

    def documents(self) -> list[list[int]]:
        """Returns each document's page numbers."""
        kept = self.order[~self.is_out].tolist()
        bounds = [*np.flatnonzero(self.starts[~self.is_out]).tolist(), len(kept)]
        return [kept[start:end] for start, end in pairwise(bounds)]

    def next_question(self) -> int | None:
        """Returns the page that is most worth a look, or None if no decision is open."""
        if len(by_rules := np.flatnonzero(self.doubts & ~self._is_free)):
            return int(by_rules[0])
        is_open = self._is_open() & ~self.is_out
        if self._learner:
            indexes = self._learner.indexes
            # While there are doubts, the operator expects to be asked one.
            for wanted in (is_open & self.is_doubtful)[indexes], is_open[indexes]:
                if wanted.any():
                    return int(indexes[self._learner.learner.most_useful(wanted)])
        urgency = np.where(is_open, self._error_chances() + self.is_doubtful, -1)
        return int(urgency.argmax()) if is_open.any() else None

    def answer(self, index: int, *, starts: bool) -> None:
        """Records whether a document starts at this page, and rescores the untouched cuts."""
        if not self.is_out[index]:
            self._cuts[index] = starts
            self._joins[index] = not starts and self._follows_separator()[index]
        self._answered.pop(index, None)
        self._answered[index], self.is_doubtful[index] = None, False
        self._rescore()

    def leave_out(self, index: int, *, is_out: bool) -> None:
        """Leaves a page out or puts it back. A printed page that is left out is a separator."""
        self.is_out[index] = is_out

    def store(self, manifest: Manifest) -> None:
        """Writes the decisions into the manifest."""
        doubtful = set(self.order[self.is_doubtful].tolist())
        apply_review(manifest, self.documents(), doubtful)
        stored = manifest["review"]
        stored["answered"] = self.order[list(self._answered)].tolist()
        stored["cuts"] = self.order[self._cuts].tolist()
        stored["joins"] = self.order[self._joins].tolist()

    def _adopt(self, manifest: Manifest, documents: list[list[int]]) -> None:
        """Takes the cuts from the documents. What someone has decided counts as answered."""
        self._cuts = self._flags(pages[0] for pages in documents)
        self._joins = ~self._cuts & np.append(False, self.is_out[:-1])
        first = np.flatnonzero(~self.is_out)[:1]
        self._cuts[first[first > 0]] = False  # so that a blank page can be put back before it
        self._cuts |= self.is_out & ~self._is_blank
        is_unsure = np.maximum(self.chances, 1 - self.chances) < self._sure - 1e-4
        accepted = np.flatnonzero(self._is_free & is_unsure & ~self.is_doubtful).tolist()
        added, removed = changed_cuts(manifest)
        self._answered |= dict.fromkeys([*accepted, *self._indexes(added + removed)])
        self.is_doubtful &= ~self.is_answered

    def _free_pages(self, is_content: Flags, has_backs: bool) -> Flags:
        """Returns the pages whose cuts were the model's to decide, and no rule's."""
        is_free = is_content & (self.chances < 1) & ((self.chances >= 0.5) == self._as_split)
        is_free &= self.chances > 0
        printed = np.flatnonzero(~self._is_blank)
        is_free[printed[:1]] = is_free[printed[1:][self._is_separator[printed[:-1]]]] = False
        is_free &= ~self.is_delivered & ~self._follows_delivered()
        if has_backs:
            is_free[1::2] = False
        return np.asarray(is_free)

    def _rescore(self, *, moves: bool = True) -> None:
        if not self._learner:
            return
        indexes, learner = self._learner.indexes, self._learner.learner
        taught = [index for index in self._answered if self._is_free[index]]
        rows = np.searchsorted(indexes, taught).clip(max=len(indexes) - 1).tolist()
        pairs = zip(rows, taught, strict=True)
        learner.follow([(row, bool(self._cuts[at])) for row, at in pairs if indexes[row] == at])
        if not taught:
            return
        is_open = np.zeros(len(self.order), bool)
        is_open[indexes] = self._is_open()[indexes]
        self.chances[is_open] = learner.chances()[is_open[indexes]]
        if moves:
            self._cuts[is_open] = self.chances[is_open] >= 0.5
            is_unsure = np.maximum(self.chances, 1 - self.chances) < self._sure
            self.is_doubtful[is_open] = is_unsure[is_open]

    def _error_chances(self) -> NDArray[np.float64]:
        wrong = np.where(self._cuts, 1 - self.chances, self.chances)
        by_rules = self.is_doubtful & ~self._is_free
        return np.where(self._is_open(), wrong, by_rules / 2) * ~self._is_dropped()

    def _is_open(self) -> Flags:
        return np.asarray(self._is_free & ~self.is_answered)

    def _is_dropped(self) -> Flags:
        """Returns the printed pages that the operator has left out."""
        return np.asarray(self.is_out & ~self._is_blank & ~self._is_separator)

    def _follows_separator(self) -> Flags:
        """Returns the pages after one that is left out and is printed, or began a document."""
        separates = self.is_out & (~self._is_blank | self._cuts)
        kept, follows = np.flatnonzero(~self.is_out), np.zeros(len(self.order), bool)
        follows[kept] = np.diff(np.cumsum(separates)[kept], prepend=0) > 0
        return follows

    def _follows_delivered(self) -> Flags:
        kept, follows = np.flatnonzero(~self.is_out), np.zeros(len(self.order), bool)
        follows[kept[1:]] = self.is_delivered[kept[:-1]]
        return follows

    def _flags(self, numbers: Iterable[int]) -> Flags:
        by_number = np.zeros(len(self.order) + 1, bool)
        by_number[list(numbers)] = True
        return np.asarray(by_number[self.order])

    def _indexes(self, numbers: Iterable[int]) -> list[int]:
        indexes: list[int] = self._index_by_page[np.array(list(numbers), int) - 1].tolist()
        return indexes
