"""Fits the weights of the evidence in `matching.py`, on the held-out publishers."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import get_args

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp

from pss_fast.grouping.features import Features
from pss_fast.grouping.index import TemplateIndex
from pss_fast.grouping.matching import Evidence, class_evidence, compare, sender_evidence
from pss_fast.grouping.settings import ModelSettings, View, Weights
from pss_fast.grouping.teaching import index_of_classes
from pss_fast.training.grouping.held_out import SYNTHETIC, HeldOut
from pss_fast.training.grouping.trials import some, type_trials

_UNKNOWN_SHARE = 0.07  # of the documents that are classified, those of no taught class
_OTHER_SENDER_SHARE = 0.15  # of the documents that fit a template's layout
_ASKED, _MOST_CLASSES, _SENDER_DRAWS, _ROUNDS = 6, 12, 6, 60
_DECAY = 1e-5
_VIEWS: tuple[View, ...] = get_args(View)

Values = NDArray[np.float64]

log = logging.getLogger(__name__)


def fit_sender(pages: Sequence[HeldOut], features: Features, settings: ModelSettings) -> Weights:
    """Tells a template's own copies from those with another company in the letterhead."""
    random, level, imitations = Random(0), settings.levels["template"], defaultdict(list)
    for row, page in enumerate(pages):
        imitations[page.imitates].append(row)
    tables, is_own, names = [], list[bool](), list[str]()
    for name, copies in _SENDER_DRAWS * list(_families(pages).items()):
        saved = some(copies, random.choice((2, 3, 4, 4)), random)
        index = TemplateIndex("", "template").with_groups(
            features.subset(np.array(saved)), np.zeros(len(saved), int), [""] * len(saved), level
        )
        if not (head := index.templates[0].head):
            continue
        asked = np.array([row for row in copies if row not in saved] + imitations[name])
        for found in compare(index, features.subset(asked), settings):
            if found.view == "words":
                rows = asked[found.rows[found.similarity >= level.words.match]]
                names = list(evidence := sender_evidence(head, features.head[rows]))
                tables.append(_table(evidence, len(rows)))
                is_own += [pages[row].template == name for row in rows]
    if all(is_own):
        return {}
    truth = np.where(is_own, 0, -1)
    evidence_table, allowed = np.concatenate(tables)[:, None], np.ones((len(truth), 1), bool)
    fitted = _fit(evidence_table, allowed, truth, _shares(truth, _OTHER_SENDER_SHARE))
    return dict(zip(names, fitted, strict=True))


def fit_classes(
    pages: Sequence[HeldOut], features: Features, settings: ModelSettings
) -> dict[View, Weights]:
    """Teaches many sets of classes, and fits the weights by which other pages get the right one."""
    random, tables, truths, shares, names = Random(0), [], [], [], list[str]()
    for classes in _sets_of_classes(pages, random):
        for size in 5, random.choice((1, 2, 3, 10)):
            # One class is not taught. Now and then only one or two are.
            *taught, unknown = [
                some(rows, len(rows), random) for rows in some(classes, _MOST_CLASSES, random)
            ]
            taught = taught[: random.choice((1, 2))] if random.random() < 0.15 else taught
            examples = [rows[:-1][:size] for rows in taught]
            asked = [rows[len(own) :][:_ASKED] for rows, own in zip(taught, examples, strict=True)]
            labels = np.repeat(np.arange(len(taught)), list(map(len, examples)))
            known = features.subset(np.concatenate(examples))
            index = index_of_classes("", known, labels, [""] * len(taught), settings)
            asked.append(unknown[:_ASKED])
            truth = np.repeat([*range(len(taught)), -1], list(map(len, asked)))
            table, names = _class_table(index, features.subset(np.concatenate(asked)), settings)
            tables.append(table)
            truths.append(truth)
            shares.append(_shares(truth, _UNKNOWN_SHARE))
    table = np.concatenate(tables)
    fitted = _fit(
        table, np.asarray(table.any(axis=2)), np.concatenate(truths), np.concatenate(shares)
    )
    return {
        view: dict(zip(names, fitted[at * len(names) :], strict=False))
        for at, view in enumerate(_VIEWS)
    }


def _class_table(
    index: TemplateIndex, asked: Features, settings: ModelSettings
) -> tuple[Values, list[str]]:
    """Returns the evidence by document and class, with columns for each view, and its names."""
    parts, names = [], list[str]()
    for found in compare(index, asked, settings):
        evidence = class_evidence(index.templates[found.position], found, asked, settings)
        parts.append((found, _table(evidence, len(found.rows))))
        names = list(evidence)
    table = np.zeros((len(asked.look), _MOST_CLASSES, len(_VIEWS), len(names)))
    for found, values in parts:
        table[found.rows, found.position, _VIEWS.index(found.view)] = values
    return table.reshape(len(table), _MOST_CLASSES, -1), names


def _sets_of_classes(pages: Sequence[HeldOut], random: Random) -> Iterator[list[list[int]]]:
    """Yields the rows of each class, in sets of types, of senders, and of mixtures."""
    sets = [
        [trial.rows[trial.labels == label].tolist() for label in range(trial.labels.max() + 1)]
        for trial in type_trials(pages)
        if trial.kind in ("one publisher each", "varied", "by source")
    ] * 2
    real, synthetic = (defaultdict[str, list[list[int]]](list) for _ in range(2))
    for rows in _families(pages).values():
        (synthetic if pages[rows[0]].publisher == SYNTHETIC else real)[pages[rows[0]].type].append(
            rows
        )
    senders = [rows for families in real.values() for rows in families]
    for _ in range(_ROUNDS):
        alike = random.choices(list(real.values()), [len(f) ** 2 for f in real.values()])[0]
        pairs = some(senders, 12, random)
        sets.append(some(senders, random.choice((3, 5, 8, 12)), random))
        sets.append(some(alike, random.choice((3, 5, 8)), random))
        sets.append([a + b for a, b in zip(pairs[::2], pairs[1::2], strict=False)])
        kinds = some(list(synthetic.values()), 5, random)
        if random.random() < 0.5:
            sets.append([[r for rows in some(kind, 3, random) for r in rows] for kind in kinds])
        elif kinds:
            sets.append(some(kinds[0], 6, random))
    for classes in sets:
        if len(large := [rows for rows in classes if len(rows) > 3]) > 1:
            yield large


def _families(pages: Sequence[HeldOut]) -> dict[str, list[int]]:
    """Returns the rows of each template that has five copies or more."""
    copies = defaultdict(list)
    for row, page in enumerate(pages):
        copies[page.template].append(row)
    return {name: rows for name, rows in copies.items() if name and len(rows) >= 5}


def _table(evidence: Evidence, rows: int) -> Values:
    columns = [np.broadcast_to(value, rows) for value in evidence.values()]
    return np.asarray(np.column_stack(columns), np.float64)


def _shares(truth: NDArray[np.int64], of_none: float) -> Values:
    """Weights the cases, so that those without a right choice make up this share."""
    is_none = truth < 0
    shares: Values = np.where(is_none, of_none / is_none.sum(), (1 - of_none) / (~is_none).sum())
    return shares


def _fit(
    evidence: Values, allowed: NDArray[np.bool_], truth: NDArray[np.int64], shares: Values
) -> list[float]:
    """Fits a conditional logit model, in which "none" (a truth of -1) has log odds of 0."""
    rows, flat, shares = np.arange(len(truth)), evidence[allowed], shares / shares.sum()

    def loss(weights: Values) -> tuple[float, Values]:
        odds = np.full((len(truth), allowed.shape[1] + 1), -np.inf)
        odds[:, :-1][allowed], odds[:, -1] = flat @ weights, 0
        logs = odds - logsumexp(odds, axis=1, keepdims=True)
        errors = np.exp(logs)
        errors[rows, truth] -= 1
        gradient = (errors * shares[:, None])[:, :-1][allowed] @ flat + 2 * _DECAY * weights
        return float(_DECAY * weights @ weights - shares @ logs[rows, truth]), gradient

    found = minimize(loss, np.zeros(flat.shape[1]), jac=True, method="L-BFGS-B")
    log.info("%d cases, with a loss of %.3f", len(truth), found.fun)
    return [round(weight, 1) for weight in found.x.tolist()]
