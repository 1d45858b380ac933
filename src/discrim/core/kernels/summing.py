"""What a summing kernel does, and the plain one in NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.core.arrays import Floats, Ints, block_rows, cached_rows, pick_rows, spans
from discrim.core.rows import Batch

# These limits choose the quickest way. They change results by rounding alone.

# Wider rows are given to BLAS in longer blocks.
_MOST_NARROW_COLUMNS = 96
# A block that is sorted is so many times the usual length, so that each class has many rows in it.
_SORTED_BLOCK_LENGTH = 2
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


def blocks_of(rows: Ints | slice, size: int) -> Sequence[Ints | slice]:
    """Return a task's rows cut into blocks of `size`: slices of a slice, or parts of an index."""
    if isinstance(rows, slice):
        return spans(rows.start, rows.stop, size)
    return [rows[span] for span in spans(0, len(rows), size)]


def sum_blocks(
    batch: Batch, task: SumTask, anchors: Floats, basis: Floats | None
) -> tuple[Floats, Floats]:
    """Do `SumKernel.sum` for one Gram matrix, a block at a time, with the products by BLAS."""
    n_features = anchors.shape[1]
    block_size = block_rows(n_features)
    if n_features > _MOST_NARROW_COLUMNS:
        # Each wide product has its triangle mirrored and added up: less often in longer blocks.
        block_size *= max(min(4, 1024 // n_features), 1)

    sums = np.zeros(anchors.shape if task.label is None else n_features)
    gram = np.zeros((n_features, n_features))
    for block in blocks_of(task.rows, block_size):
        weights = None if batch.weights is None else batch.weights[block]
        if task.label is None:
            codes = batch.codes[block]
            shifted = _less_anchors(pick_rows(batch.X, block), codes, anchors)
            sums += class_sums(shifted, codes, weights, len(anchors))
        else:
            shifted = np.subtract(pick_rows(batch.X, block), anchors[task.label])
            sums += (np.ones(len(shifted)) if weights is None else weights) @ shifted
        if weights is not None:
            shifted *= np.sqrt(weights)[:, None]
        if basis is not None:
            shifted = shifted @ basis
        gram += shifted.T @ shifted
    return sums, gram


def sum_sorted_blocks(
    batch: Batch, task: SumTask, anchors: Floats, bases: Floats | None
) -> tuple[Floats, Floats]:
    """Do `SumKernel.sum` for a Gram matrix of each class, sorting each block by class.

    The rows are thus read from memory once, and not once for each class. It suits a few classes of
    narrow rows, so that every class has many rows in a block.
    """
    n_classes, n_features = anchors.shape
    sums = np.zeros(anchors.shape)
    grams = np.zeros((n_classes, n_features, n_features))
    labels = np.arange(n_classes, dtype=batch.codes.dtype)
    for block in blocks_of(task.rows, _SORTED_BLOCK_LENGTH * cached_rows(n_features)):
        order = batch.codes[block].argsort(kind="stable")
        codes = batch.codes[block].take(order)
        # Memory is read far sooner in sequence, so the block is copied to the cache, then sorted.
        cached = pick_rows(batch.X, block).copy(order="K")
        shifted = _less_anchors(pick_rows(cached, order), codes, anchors)
        if batch.weights is None:
            root_weights = np.ones(len(codes))
        else:
            root_weights = np.sqrt(batch.weights[block].take(order))
            shifted *= root_weights[:, None]

        start = 0
        for label, stop in enumerate(codes.searchsorted(labels, side="right").tolist()):
            members = shifted[start:stop]
            sums[label] += root_weights[start:stop] @ members
            if bases is not None:
                members = members @ bases[label]
            grams[label] += members.T @ members
            start = stop
    return sums, grams


def _less_anchors(values: Floats, codes: Ints, anchors: Floats) -> Floats:
    """Return a new array of the rows less their classes' anchors, in double precision."""
    # The anchors are laid out in memory as the rows are, so that the subtraction runs along both.
    column_major = isinstance(values, np.ndarray) and values.strides[0] < values.strides[1]
    shifted = anchors.T.take(codes, axis=1).T if column_major else anchors.take(codes, axis=0)
    return np.subtract(values, shifted, out=shifted)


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
