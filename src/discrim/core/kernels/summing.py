"""Which kernel sums a batch's rows, and the one for NumPy arrays of any shape."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from discrim.core.arrays import Floats, Ints, block_rows, pick_rows, spans
from discrim.core.rows import Batch

TASK_CELLS = 1 << 20
_ONE_HOT_CLASSES = 12
# Loading the compiled kernel takes a few tenths of a second, and BLAS beats it on wider rows.
_LEAST_COMPILED_CELLS, _MOST_COMPILED_COLUMNS = 1 << 20, 96
_MOST_BUFFERED_COLUMNS = 1000


@dataclass(frozen=True)
class SumTask:
    rows: Ints | slice
    label: int | None = None  # If all the rows are of one class, which has its own scatter.
    scatters: int = 1  # Or one for each class, from a kernel that `sorts`.


@dataclass(frozen=True)
class SumKernel:
    """`sum` gives a task's class sums and cross-products, of its rows less their anchors.

    Its last argument is a basis in which to form each product, or None.
    """

    sum: Callable[[Batch, SumTask, Floats, Floats | None], tuple[Floats, Floats]]
    threaded: bool = True  # If not, it has its own parallelism, and takes all the rows at once.
    sorts: bool = False  # Whether it keeps the classes' scatters apart by itself.


def kernel_for(batch: Batch, classes: int, may_compile: bool) -> SumKernel:
    X: Any = batch.X
    if not isinstance(X, np.ndarray):
        return SumKernel(X.sum_rows, threaded=False)
    large = may_compile and X.size >= _LEAST_COMPILED_CELLS
    if large and X.dtype in (np.float64, np.float32) and _compiled():
        if X.shape[1] <= _MOST_COMPILED_COLUMNS:
            return SumKernel(_sum_compiled, sorts=classes * X.shape[1] <= _MOST_BUFFERED_COLUMNS)
        if X.flags.c_contiguous:
            return SumKernel(partial(sum_blocks, shift=_compiled().shifted))
    return SumKernel(sum_blocks)


@cache
def _compiled() -> Any:
    """None where Numba has no build, or nowhere to keep what it compiles."""
    try:
        from discrim.core.kernels import compiled
    except (ImportError, RuntimeError):
        return None
    return compiled


def _sum_compiled(
    batch: Batch, task: SumTask, anchors: Floats, basis: Floats | None
) -> tuple[Floats, Floats]:
    sums, grams = _compiled().sum_rows(batch, task.rows, anchors, basis, task.scatters)
    return sums if task.label is None else sums[task.label], grams


def blocks_of(rows: Ints | slice, size: int) -> Sequence[Ints | slice]:
    if isinstance(rows, slice):
        return spans(rows.start, rows.stop, size)
    return [rows[span] for span in spans(0, len(rows), size)]


def _shifted(
    batch: Batch, block: Ints | slice, anchors: Floats, sums: Floats, label: int | None = None
) -> Floats:
    """The rows less their anchors, times the roots of their weights. It adds them to `sums`."""
    X, codes = batch.X, batch.codes[block]
    values, weights = pick_rows(X, block), None if batch.weights is None else batch.weights[block]
    if label is None:
        by_column = isinstance(X, np.ndarray) and X.strides[0] < X.strides[1]
        shifted = anchors.T.take(codes, axis=1).T if by_column else anchors.take(codes, axis=0)
        np.subtract(values, shifted, out=shifted)
        sums += class_sums(shifted, codes, weights, len(anchors))
    else:
        shifted = np.subtract(values, anchors[label])
        sums[label] += (np.ones(len(codes)) if weights is None else weights) @ shifted
    if weights is not None:
        shifted *= np.sqrt(weights)[:, None]
    return shifted


def sum_blocks(
    batch: Batch,
    task: SumTask,
    anchors: Floats,
    basis: Floats | None,
    shift: Callable[[Batch, Ints | slice, Floats, Floats], Floats] | None = None,
) -> tuple[Floats, Floats]:
    width, shift = anchors.shape[1], shift or partial(_shifted, label=task.label)
    sums, gram = np.zeros(anchors.shape), np.zeros((width, width))
    # Each wide product has its triangle mirrored and added up, which longer blocks do less often.
    size = block_rows(width) * (
        max(min(4, 1024 // width), 1) if width > _MOST_COMPILED_COLUMNS else 1
    )
    for block in blocks_of(task.rows, size):
        shifted = shift(batch, block, anchors, sums)
        if basis is not None:
            shifted = shifted @ basis
        gram += shifted.T @ shifted
    return sums if task.label is None else sums[task.label], gram


def class_sums(block: Floats, codes: Ints, weights: Floats | None, classes: int) -> Floats:
    if classes <= _ONE_HOT_CLASSES or len(codes) * classes <= 1 << 13:
        members = np.arange(classes, dtype=codes.dtype)[:, None] == codes
        return np.asarray(
            (members.astype(np.float64) if weights is None else members * weights) @ block
        )
    return np.asarray(membership(codes, weights, classes) @ block)


def membership(codes: Ints, weights: Floats | None, classes: int) -> Any:
    """Classes × rows, sparse."""
    from scipy.sparse import csc_array

    values = np.ones(len(codes)) if weights is None else weights
    return csc_array((values, codes, np.arange(len(codes) + 1)), shape=(classes, len(codes)))


def class_residuals(X: Floats, codes: Ints) -> Floats:
    """A small sample's rows, less their classes' means."""
    sizes = np.bincount(codes).clip(1)[:, None]
    return np.asarray(X - (class_sums(X, codes, None, len(sizes)) / sizes)[codes])
