"""What a summing kernel does, which one suits a batch, and the plain one in NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from discrim.core.arrays import Floats, Ints, block_rows, pick_rows, spans
from discrim.core.kernels.foreign import ForeignRows
from discrim.core.rows import Batch

# These limits choose the quickest way. They change results by rounding alone.

# Loading the compiled kernel takes a few tenths of a second, which fewer cells do not repay.
_LEAST_COMPILED_CELLS = 1 << 20
# BLAS beats the compiled products on wider rows.
_MOST_COMPILED_COLUMNS = 96
# The compiled kernel buffers a block for each class, up to this many columns in all.
_MOST_BUFFERED_COLUMNS = 1000
# Class sums use a dense matrix of indicators if it has this few classes, or this few cells.
_MOST_ONE_HOT_CLASSES = 12
_MOST_ONE_HOT_CELLS = 1 << 13
# So few cells are added one by one, which is quicker than making a sparse matrix, or importing it.
_MOST_ADDED_CELLS = 1 << 11


@dataclass(frozen=True)
class SumTask:
    """Some rows of a batch, which one call of a kernel sums."""

    rows: Ints | slice
    label: int | None = None  # The class of all these rows, if it has a scatter of its own.
    scatters: int = 1  # How many Gram matrices to form: 1, or n_classes in a kernel that `sorts`.


@dataclass(frozen=True)
class SumKernel:
    """A way to sum rows.

    Attributes
    ----------
    sum : callable
        `sum(batch, task, anchors, basis)` subtracts each row's class's anchor from it, and returns
        the weighted class sums and the weighted Gram matrix of the results. `anchors` and the sums
        have shape (n_classes, n_features), but a task with a `label` gets that class's sums alone.
        The Gram matrix has shape (n_features, n_features), or is a stack of `task.scatters` such.
        If `basis` is not None, the rows are multiplied by it for the Gram matrix, and it is a
        stack too if `task.scatters` exceeds 1.
    threaded : bool
        Whether tasks should be shared among threads. If not, the kernel has its own parallelism,
        and takes all the rows at once.
    sorts : bool
        Whether it can keep the classes' Gram matrices apart, given rows of mixed classes.
    """

    sum: Callable[[Batch, SumTask, Floats, Floats | None], tuple[Floats, Floats]]
    threaded: bool = True
    sorts: bool = False


def kernel_for(batch: Batch, classes: int, may_compile: bool) -> SumKernel:
    """Return the quickest kernel for the kind, size and layout of the batch's X."""
    X = batch.X
    if isinstance(X, ForeignRows):
        return SumKernel(X.sum_rows, threaded=False)
    repays_loading = may_compile and X.size >= _LEAST_COMPILED_CELLS
    if repays_loading and X.dtype in (np.float64, np.float32) and _can_compile():
        from discrim.core.kernels import compiled

        n_features = X.shape[1]
        if n_features <= _MOST_COMPILED_COLUMNS:
            return SumKernel(_sum_compiled, sorts=classes * n_features <= _MOST_BUFFERED_COLUMNS)
        if X.flags.c_contiguous:
            return SumKernel(partial(sum_blocks, shift=compiled.shifted))
    return SumKernel(sum_blocks)


@cache
def _can_compile() -> bool:
    """Load the compiled kernel. Return False if Numba has no build, or nowhere for its cache."""
    try:
        from discrim.core.kernels import compiled  # noqa: F401
    except (ImportError, RuntimeError):
        return False
    return True


def _sum_compiled(
    batch: Batch, task: SumTask, anchors: Floats, basis: Floats | None
) -> tuple[Floats, Floats]:
    """Do `SumKernel.sum` wholly in compiled code."""
    from discrim.core.kernels import compiled

    sums, grams = compiled.sum_rows(batch, task.rows, anchors, basis, task.scatters)
    if task.label is not None:
        sums = sums[task.label]
    return sums, grams


def blocks_of(rows: Ints | slice, size: int) -> Sequence[Ints | slice]:
    """Return a task's rows cut into blocks of `size`: slices of a slice, or parts of an index."""
    if isinstance(rows, slice):
        return spans(rows.start, rows.stop, size)
    return [rows[span] for span in spans(0, len(rows), size)]


def sum_blocks(
    batch: Batch,
    task: SumTask,
    anchors: Floats,
    basis: Floats | None,
    shift: Callable[[Batch, Ints | slice, Floats, Floats], Floats] | None = None,
) -> tuple[Floats, Floats]:
    """Do `SumKernel.sum` a block at a time, with the products by BLAS.

    `shift` may give a quicker function to take the place of `_shift_block`.
    """
    if shift is None:
        shift = partial(_shift_block, label=task.label)
    n_features = anchors.shape[1]
    block_size = block_rows(n_features)
    if n_features > _MOST_COMPILED_COLUMNS:
        # Each wide product has its triangle mirrored and added up: less often in longer blocks.
        block_size *= max(min(4, 1024 // n_features), 1)

    sums = np.zeros(anchors.shape)
    gram = np.zeros((n_features, n_features))
    for block in blocks_of(task.rows, block_size):
        shifted = shift(batch, block, anchors, sums)
        if basis is not None:
            shifted = shifted @ basis
        gram += shifted.T @ shifted
    if task.label is not None:
        sums = sums[task.label]
    return sums, gram


def _shift_block(
    batch: Batch, block: Ints | slice, anchors: Floats, sums: Floats, label: int | None = None
) -> Floats:
    """Return the block's rows less their anchors, times the roots of their weights.

    Their weighted class sums are added to `sums`. `label` is the class, if all are of one.
    """
    X = batch.X
    values = pick_rows(X, block)
    codes = batch.codes[block]
    weights = None if batch.weights is None else batch.weights[block]
    if label is None:
        # The anchors are laid out in memory as X is, so that the subtraction runs along both.
        column_major = isinstance(X, np.ndarray) and X.strides[0] < X.strides[1]
        shifted = anchors.T.take(codes, axis=1).T if column_major else anchors.take(codes, axis=0)
        np.subtract(values, shifted, out=shifted)
        sums += class_sums(shifted, codes, weights, len(anchors))
    else:
        shifted = np.subtract(values, anchors[label])
        sums[label] += (np.ones(len(codes)) if weights is None else weights) @ shifted
    if weights is not None:
        shifted *= np.sqrt(weights)[:, None]
    return shifted


def class_sums(block: Floats, codes: Ints, weights: Floats | None, classes: int) -> Floats:
    """Return the weighted sum of each class's rows in `block`, of shape (n_classes, n_features)."""
    if classes <= _MOST_ONE_HOT_CLASSES or len(codes) * classes <= _MOST_ONE_HOT_CELLS:
        is_member = np.arange(classes, dtype=codes.dtype)[:, None] == codes
        one_hot = is_member.astype(np.float64) if weights is None else is_member * weights
        return np.asarray(one_hot @ block)
    if isinstance(block, np.ndarray) and block.size <= _MOST_ADDED_CELLS:
        weighted = block if weights is None else block * weights[:, None]
        sums = np.zeros((classes, block.shape[1]))
        np.add.at(sums, codes, weighted)
        return sums
    return np.asarray(membership(codes, weights, classes) @ block)


def membership(codes: Ints, weights: Floats | None, classes: int) -> Any:
    """Return each row's weight in its class, as a sparse (n_classes, n_samples) matrix."""
    from scipy.sparse import csc_array

    entries = np.ones(len(codes)) if weights is None else weights
    column_starts = np.arange(len(codes) + 1)
    return csc_array((entries, codes, column_starts), shape=(classes, len(codes)))


def class_residuals(X: Floats, codes: Ints) -> Floats:
    """Return the rows less their classes' unweighted means. It copies X, so it suits a sample."""
    sizes = np.bincount(codes).clip(1)[:, None]
    means = class_sums(X, codes, None, len(sizes)) / sizes
    return np.asarray(X - means[codes])
