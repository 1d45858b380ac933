"""Run a rule's function over rows, a block at a time and on all cores."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from discrim.base import threads
from discrim.core.arrays import Floats, ScalarT, balanced_size, ceil_divide, spans
from discrim.core.rows import not_finite_error

_WANTED_TASKS = 64  # Enough to keep many cores busy.
_MOST_BLOCKS_PER_TASK = 32


class NotFinite(ArithmeticError):
    """A block's arithmetic met NaN or infinity. `over_blocks` then finds the cell to blame."""


def finite(values: Floats) -> Floats:
    """Return a block's results as they are, or raise `NotFinite` if their sum is not finite.

    Checking the results costs less than checking the block's cells, and finds the same faults.
    """
    if not math.isfinite(values.sum()):
        raise NotFinite
    return values


def over_blocks(
    X: Floats,
    work: Callable[[Floats], NDArray[ScalarT]],
    size: int,
    columns: Sequence[str],
    order: Literal["C", "F"],
    precision: type[np.floating[Any]] = np.float64,
) -> NDArray[ScalarT]:
    """Return `work`'s results for all rows, of shape (n_samples,) or (n_samples, n_outputs).

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
        The rows, of any numeric dtype.
    work : callable
        Takes a block of rows. It returns an array with the rows along its last axis, of shape
        (n_rows,) or (n_outputs, n_rows), and may raise `NotFinite`.
    size : int
        The most rows in a block.
    columns : sequence of str
        The columns' names, for the error about a cell that is missing or infinite.
    order : {"C", "F"}
        The layout of the result in memory.
    precision : type, default=np.float64
        The dtype of the blocks that `work` is given.
    """

    def run(block: slice) -> NDArray[ScalarT]:
        return work(X[block].astype(precision, copy=False)).T

    try:
        with np.errstate(invalid="ignore", over="ignore"):
            if len(X) <= size:
                return np.asarray(run(slice(None)), order=order)
            return _run_on_threads(run, len(X), size, order)
    except NotFinite:
        raise not_finite_error(X, columns) from None


def _run_on_threads(
    run: Callable[[slice], NDArray[ScalarT]], n_samples: int, size: int, order: Literal["C", "F"]
) -> NDArray[ScalarT]:
    """Return one array of `run`'s results for blocks of at most `size` rows, rows first."""
    first_row = run(slice(0, 1))  # It shows the shape and dtype of the results.
    results = np.empty((n_samples, *first_row.shape[1:]), first_row.dtype, order)

    def fill(task: list[slice]) -> None:
        for block in task:
            results[block] = run(block)

    blocks = spans(0, n_samples, balanced_size(n_samples, size))
    blocks_per_task = min(ceil_divide(len(blocks), _WANTED_TASKS), _MOST_BLOCKS_PER_TASK)
    tasks = [blocks[span] for span in spans(0, len(blocks), blocks_per_task)]
    threads.parallel_map(fill, tasks)
    return results
