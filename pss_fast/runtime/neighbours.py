"""Cosine distances between vectors, from FAISS."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pss_fast.errors import InputError, cause

Vectors = NDArray[np.float32]

# Outside this range, squares lose their precision or overflow in single precision.
_LEAST_SQUARE, _GREATEST_SQUARE = 1e-30, 1e30


def as_rows(values: ArrayLike) -> NDArray[Any]:
    """One row of real numbers for each page."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"the vectors do not form an array: {cause(error)}") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"the vectors must be real numbers, not {array.dtype}")
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"expected a row of numbers for each page, not the shape {array.shape}")
    return array.reshape(len(array), -1)


def check_finite(rows: NDArray[Any]) -> None:
    if len(bad := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
        what = "NaN" if np.isnan(rows[bad[0]]).any() else "an infinite value"
        raise InputError(f"the vector of page {bad[0] + 1} holds {what}")


def neighbour_distances(rows: NDArray[Any]) -> NDArray[np.float64]:
    """Between each row and the next. A row of zeros is at distance 1 from every other."""
    vectors, lengths = _with_lengths(rows)
    cosines = _products(vectors[:-1], vectors[1:]) / (lengths[:-1] * lengths[1:])
    # Single precision, so that rounding does not tell equal distances apart.
    return np.asarray(1 - cosines.astype(np.float32).clip(-1, 1), np.float64)


def unit_vectors(rows: NDArray[Any]) -> Vectors:
    vectors, lengths = _with_lengths(rows)
    return vectors / lengths.astype(np.float32)[:, None]


def _with_lengths(rows: NDArray[Any]) -> tuple[Vectors, NDArray[np.float64]]:
    """The rows in single precision, perhaps scaled, and their lengths; 1 for a row of zeros."""
    with np.errstate(over="ignore"):
        vectors = np.ascontiguousarray(rows, np.float32)
    squares = _products(vectors, vectors)
    extreme = ~((squares > _LEAST_SQUARE) & (squares < _GREATEST_SQUARE))
    if rows[extreme].any():
        check_finite(rows)
        peaks = np.abs(rows.astype(np.float64)).max(axis=1, keepdims=True)
        vectors = np.ascontiguousarray(rows / np.where(peaks, peaks, 1), np.float32)
        squares = _products(vectors, vectors)
    return vectors, np.sqrt(np.where(squares, squares, 1), dtype=np.float64)


def _products(left: Vectors, right: Vectors) -> Vectors:
    """The inner product of each pair of rows."""
    import faiss  # late: its OpenMP runtime clashes with a second one on macOS

    products, indexes = np.empty(len(left), np.float32), np.arange(len(left), dtype=np.int64)
    pointers = map(faiss.swig_ptr, (left, indexes, right, indexes, products))
    faiss.pairwise_indexed_inner_product(left.shape[1], len(left), *pointers)
    return products
