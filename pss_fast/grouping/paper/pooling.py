"""Pools hidden states into one vector for each document (the paper's section 3.1)."""

import warnings
from collections.abc import Sequence

import numpy as np

from pss_fast.grouping.paper.catalogue import Pooling
from pss_fast.grouping.paper.encoders import States
from pss_fast.runtime.neighbours import Vectors

KERNEL = 4  # of equation 3, which the paper leaves open
# PCA and the autoencoder need inputs of one length, so a sequence becomes so many means.
_SEGMENTS, _COMPONENTS = 8, 64

Pooled = tuple[Vectors, ...]


def pool(states: States, pooling: Pooling) -> Pooled:
    """Pools one document's hidden states, as far as that can be done without the others."""
    parts = [part for part in states if len(part)]
    if pooling == "mean":
        return (np.concatenate(parts).mean(axis=0),)
    if pooling == "cls":
        return (parts[0][0].copy(),)
    if pooling == "hybrid":
        width = states.image.shape[1] // KERNEL
        greatest = states.image[:, : width * KERNEL].reshape(-1, width, KERNEL).max(axis=2)
        return states.text.mean(axis=0), greatest.mean(axis=0)
    return tuple(map(_segment_means, parts))


def combine(documents: Sequence[Pooled], pooling: Pooling) -> Vectors:
    """Returns one vector for each document. PCA and the autoencoder are fitted to these ones."""
    parts = [np.stack(part) for part in zip(*documents, strict=True)]
    if pooling == "pca" and len(documents) > 1:
        parts = list(map(_principal_components, parts))
    vectors = np.concatenate(parts, axis=1)
    return _bottleneck(vectors) if pooling == "autoencoder" else vectors


def _segment_means(tokens: Vectors) -> Vectors:
    if len(tokens) < _SEGMENTS:
        tokens = tokens.repeat(_SEGMENTS, axis=0)
    return np.concatenate([segment.mean(axis=0) for segment in np.array_split(tokens, _SEGMENTS)])


def _principal_components(rows: Vectors) -> Vectors:
    from sklearn.decomposition import PCA

    with np.errstate(invalid="ignore"):  # documents that are all the same have no variance
        return np.asarray(PCA(min(_COMPONENTS, *rows.shape), random_state=0).fit_transform(rows))


def _bottleneck(rows: Vectors) -> Vectors:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    centred = rows - rows.mean(axis=0)
    scaled = centred / (centred.std() or 1)
    # Small inputs, or thousands of them would saturate the bottleneck in the first steps.
    inputs = scaled / np.float32(np.sqrt(rows.shape[1] / _COMPONENTS))
    network = MLPRegressor(
        hidden_layer_sizes=(_COMPONENTS,), activation="tanh", max_iter=100, random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the budget is fixed
        network.fit(inputs, scaled)
    return np.asarray(np.tanh(inputs @ network.coefs_[0] + network.intercepts_[0]), np.float32)
