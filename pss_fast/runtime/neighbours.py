"""Computes cosine distances and nearest neighbours with FAISS."""

import logging
import numbers
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pss_fast.errors import InputError, ModelError, OptionError, cause
from pss_fast.runtime.driver import Gpu, find_gpu
from pss_fast.runtime.network import Device, check_device
from pss_fast.runtime.workers import Workers

Vectors = NDArray[np.float32]

# Outside this range, squares lose their precision or overflow in single precision.
_LEAST_SQUARE, _GREATEST_SQUARE = 1e-30, 1e30
# Starting FAISS on a GPU takes about a second, in which a few cores do this many multiplications.
_WORK_FOR_GPU = 1e11
_MOST_NEIGHBOURS_ON_GPU = 2048
# faiss-gpu-cuvs has machine code for these. For later cards it has PTX, which the driver compiles.
_WHEEL_TARGETS, _CUDA_FOR_PTX = ((7, 5), (8, 0), (9, 0)), 13020
_QUERIES_PER_TASK = 1024
EXACT_ROWS = 10_000
_ROWS_PER_CELL, CELLS_SEARCHED = 200, 4

log = logging.getLogger(__name__)


class Neighbours(NamedTuple):
    indexes: NDArray[np.int64]  # for each query, rows counted from 0, the nearest first
    distances: Vectors
    device: str


def as_rows(values: ArrayLike) -> NDArray[Any]:
    """Checks that the values are a row of real numbers for each page, and returns the rows."""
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
    """Returns the cosine distance from each row to the next. For a row of zeros it is 1."""
    vectors, lengths = _with_lengths(rows)
    cosines = _products(vectors[:-1], vectors[1:]) / (lengths[:-1] * lengths[1:])
    # Single precision, so that rounding does not tell equal distances apart.
    return np.asarray(1 - cosines.astype(np.float32).clip(-1, 1), np.float64)


def nearest(
    vectors: ArrayLike, queries: ArrayLike, k: int = 1, *, device: Device = "auto"
) -> Neighbours:
    """Finds the `k` rows of `vectors` nearest to each row of `queries`, by cosine distance."""
    check_device(device)
    rows, asked = as_rows(vectors), as_rows(queries)
    if np.ndim(queries) == 1 and rows.shape[1] > 1:  # a single query
        asked = asked.T
    rows, asked = unit_vectors(rows), unit_vectors(asked)
    if rows.shape[1] != asked.shape[1]:
        raise InputError(
            f"the vectors have {rows.shape[1]} numbers each, and the queries {asked.shape[1]}"
        )
    if not isinstance(k, numbers.Integral) or not 1 <= k <= len(rows):
        raise OptionError(f"k must be from 1 to the number of vectors, {len(rows):,}, not {k!r}")
    if device == "cuda" and k > _MOST_NEIGHBOURS_ON_GPU:  # FAISS would abort the process
        raise OptionError(f"on a GPU, k must be at most {_MOST_NEIGHBOURS_ON_GPU:,}, not {k}")
    pays = rows.size * len(asked) >= _WORK_FOR_GPU and k <= _MOST_NEIGHBOURS_ON_GPU
    used = _choose_device(device, pays)
    cosines, indexes = (_search_gpu if used == "cuda" else _search_cpu)(rows, asked, int(k))
    return Neighbours(indexes, 1 - cosines.clip(-1, 1), used)


def is_searched_exactly(rows: int, searched: int = CELLS_SEARCHED) -> bool:
    """Says whether to compare all pairs of so many rows, and not only those in near cells.

    For each pair, a product of matrices is some four times as quick as a search of cells.
    """
    return rows <= max(EXACT_ROWS, 4 * searched * _ROWS_PER_CELL)


def neighbour_graph(
    rows: Vectors, k: int, searched: int = CELLS_SEARCHED
) -> tuple[Vectors, NDArray[np.int64]]:
    """Finds each row's `k` greatest inner products, its own included, and their rows or -1.

    Of many rows, only those in the `searched` nearest cells are compared.
    """
    if is_searched_exactly(len(rows), searched):
        return _search_cpu(rows, rows, min(k, len(rows)))
    with _faiss() as faiss:
        cells = len(rows) // _ROWS_PER_CELL
        index = faiss.index_factory(rows.shape[1], f"IVF{cells},Flat", faiss.METRIC_INNER_PRODUCT)
        index.cp.niter, index.cp.max_points_per_centroid, index.nprobe = 4, 40, searched
        index.train(rows)
        index.add(rows)
    return _in_parts(lambda _, part: index.search(part, k), rows)


def is_gpu_build() -> bool:
    with _faiss() as faiss:
        return hasattr(faiss, "StandardGpuResources")


def needs_newer_driver(gpu: Gpu) -> bool:
    """Says whether FAISS runs on this card only as PTX, which this driver is too old to compile."""
    is_later = gpu.capability > max(_WHEEL_TARGETS) and not gpu.runs_code_for(_WHEEL_TARGETS)
    return is_later and gpu.cuda_version < _CUDA_FOR_PTX


def has_gpu() -> bool:
    return _gpu_obstacle() is None


def _gpu_obstacle() -> str | None:
    """Returns why FAISS cannot search on a GPU, or None if it can."""
    if not is_gpu_build():
        return "this FAISS is a build for the CPU alone"
    # The driver is asked first: FAISS aborts the process on some of its errors, and if a kernel
    # does not launch.
    try:
        gpu = find_gpu()
    except ModelError as error:
        return str(error)
    if needs_newer_driver(gpu):
        return f"on {gpu}, FAISS needs a driver for CUDA 13.2 or later"
    if gpu.capability < min(_WHEEL_TARGETS) and not gpu.runs_code_for(_WHEEL_TARGETS):
        return f"FAISS has no code for {gpu}; it needs compute capability 7.5 or later"
    with _faiss() as faiss:
        return None if faiss.get_num_gpus() else "FAISS finds no GPU"


def _choose_device(device: Device, gpu_pays: bool) -> str:
    if device == "cpu" or (device == "auto" and not (gpu_pays and is_gpu_build())):
        return "cpu"
    if (obstacle := _gpu_obstacle()) is None:
        return "cuda"
    if device == "cuda":
        raise ModelError(f"device cuda: {obstacle}", hint="doctor")
    log.warning("searching on the CPU: %s", obstacle)
    return "cpu"


def _search_cpu(rows: Vectors, queries: Vectors, k: int) -> tuple[Vectors, NDArray[np.int64]]:
    return _in_parts(
        lambda faiss, part: faiss.knn(part, rows, k, faiss.METRIC_INNER_PRODUCT), queries
    )


def _in_parts(
    search: Callable[[Any, Vectors], Any], queries: Vectors
) -> tuple[Vectors, NDArray[np.int64]]:
    def search_part(start: int) -> Any:
        with _faiss() as faiss:
            return search(faiss, queries[start : start + _QUERIES_PER_TASK])

    with closing(Workers(0).map(search_part, range(0, len(queries), _QUERIES_PER_TASK))) as parts:
        products, indexes = map(np.concatenate, zip(*parts, strict=True))
    return products, indexes


def _search_gpu(rows: Vectors, queries: Vectors, k: int) -> tuple[Vectors, NDArray[np.int64]]:
    with _faiss() as faiss:
        try:
            cosines, indexes = faiss.knn_gpu(
                faiss.StandardGpuResources(), queries, rows, k, metric=faiss.METRIC_INNER_PRODUCT
            )
        except RuntimeError as error:
            raise ModelError(f"FAISS fails on the GPU: {cause(error)}") from error
    return cosines, indexes


def unit_vectors(rows: NDArray[Any]) -> Vectors:
    vectors, lengths = _with_lengths(rows)
    return vectors / lengths.astype(np.float32)[:, None]


def _with_lengths(rows: NDArray[Any]) -> tuple[Vectors, NDArray[np.float64]]:
    """Returns the rows in single precision, perhaps scaled, and their lengths; 1 for zeros."""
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
    """Returns the inner product of each pair of rows."""
    products, indexes = np.empty(len(left), np.float32), np.arange(len(left), dtype=np.int64)
    with _faiss() as faiss:
        pointers = map(faiss.swig_ptr, (left, indexes, right, indexes, products))
        faiss.pairwise_indexed_inner_product(left.shape[1], len(left), *pointers)
    return products


@contextmanager
def _faiss() -> Iterator[Any]:
    """Yields FAISS, held to this thread: OpenMP starts a team per caller, and hangs in a fork."""
    try:
        import faiss  # late: its OpenMP runtime clashes with a second one on macOS

        threads = faiss.omp_get_max_threads()  # a setting of the calling thread
    except (ImportError, AttributeError, OSError, RuntimeError) as error:
        raise ModelError(f"FAISS is broken: {cause(error)}", hint="doctor") from error
    faiss.omp_set_num_threads(1)
    try:
        yield faiss
    finally:
        faiss.omp_set_num_threads(threads)
